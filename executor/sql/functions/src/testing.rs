//! Plans functions over constants and evaluates them, for the unit tests.
//!
//! Results are compared as the text that `show()` prints, and errors as `error CONDITION`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{DFSchema, Result, ScalarValue};
use datafusion_expr::{Expr, col, lit};
use datafusion_physical_expr::aggregate::AggregateExprBuilder;
use itertools::Itertools;

use crate::{Context, SparkError, Typed, Zone, cast, physical, schema, text, types};

/// The untyped `NULL`.
pub const NULL: ScalarValue = ScalarValue::Null;

/// What a test may pass as an argument: a Rust constant, or an expression that it has planned.
pub trait Argument {
    fn typed(self) -> Typed;
}

macro_rules! constants {
    ($($constant:ty),*) => {$(
        impl Argument for $constant {
            fn typed(self) -> Typed {
                Typed::literal(self)
            }
        }
    )*};
}
constants!(bool, i8, i16, i32, i64, f32, f64, &str, ScalarValue);

impl Argument for Typed {
    fn typed(self) -> Typed {
        self
    }
}

impl Argument for Result<Typed> {
    fn typed(self) -> Typed {
        self.unwrap()
    }
}

/// Plans a call of the function with this name, with the default settings.
macro_rules! call {
    ($name:expr $(, $argument:expr)*) => {
        $crate::Context::default()
            .call($name, vec![$($crate::testing::Argument::typed($argument)),*])
    };
}
pub(crate) use call;

/// The [`answer`] of a [`call`].
macro_rules! eval {
    ($($call:tt)*) => { $crate::testing::answer($crate::testing::call!($($call)*)) };
}
pub(crate) use eval;

/// The settings with ANSI mode off.
pub fn legacy() -> Context {
    Context { ansi: false, ..Context::default() }
}

/// Plans a cast to the type with this name.
pub fn cast_in(context: &Context, value: impl Argument, to: &str) -> Result<Typed> {
    cast(context, value.typed(), &schema::from_json(&to.into())?.0)
}

/// A constant of the type with this name, from its text.
pub fn constant(text: &str, data_type: &str) -> Typed {
    let value = cast_in(&Context::default(), text, data_type).unwrap().constant().unwrap();
    Typed::literal(value.unwrap())
}

/// The value of a constant expression, or the class of the error that it raises.
pub fn answer(planned: Result<Typed>) -> String {
    let shown = planned.and_then(|value| {
        let cells = value.constant()?.unwrap().to_array()?;
        text::show_column(&cells, &value.shape, Zone::UTC)
    });
    match shown {
        Ok(cells) => cells.value(0).to_owned(),
        Err(error) => {
            let condition = SparkError::find(&error).and_then(|cause| cause.condition.as_deref());
            let condition = condition.unwrap_or_else(|| panic!("{error}"));
            format!("error {}", condition.split('.').next().unwrap())
        }
    }
}

/// The [`answer`] and its type, as in `1.5: double`.
pub fn typed_answer(planned: Result<Typed>) -> String {
    let value = planned.unwrap();
    let data_type = types::name(&value.data_type);
    format!("{}: {data_type}", answer(Ok(value)))
}

/// Computes an aggregate function over one column that has these rows, and gives it as a constant.
pub fn aggregate(name: &str, rows: impl IntoIterator<Item = Typed>) -> Result<Typed> {
    let values = rows.into_iter().map(|row| row.constant().unwrap().unwrap());
    let batch = RecordBatch::try_from_iter([("value", ScalarValue::iter_to_array(values)?)])?;
    let schema = DFSchema::try_from(batch.schema())?;
    let planned = call!(name, Typed::of(col("value"), batch.column(0).data_type().clone()))?;
    let compute = |expr: Expr| {
        let Expr::AggregateFunction(call) = &expr else { return Ok(Transformed::no(expr)) };
        let arguments: Vec<_> =
            call.params.args.iter().map(|argument| physical(argument, &schema)).try_collect()?;
        let columns = arguments.iter().map(|argument| argument.evaluate(&batch));
        let columns: Vec<_> =
            columns.map(|column| column?.into_array(batch.num_rows())).try_collect()?;
        let function = AggregateExprBuilder::new(Arc::clone(&call.func), arguments)
            .schema(batch.schema())
            .alias(name)
            .with_ignore_nulls(call.params.null_treatment.is_some())
            .build()?;
        let mut accumulator = function.create_accumulator()?;
        accumulator.update_batch(&columns)?;
        Ok(Transformed::yes(lit(accumulator.evaluate()?)))
    };
    Ok(Typed { expr: planned.expr.transform_up(compute)?.data, ..planned })
}
