//! Window functions. Each is DataFusion's, with Spark's type.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::expr::WindowFunction;
use datafusion_expr::{Expr, WindowFunctionDefinition, WindowUDF, lit};
use datafusion_functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};

use crate::error::refuse;
use crate::registry::{Call, Definition, Family, Kind, Modifiers, computed, planned};
use crate::{Typed, coerce, ops};

const fn window(signature: &'static str, plan: fn(Call) -> Result<Typed>) -> Definition {
    planned(signature, plan).of_kind(Kind::Window)
}

pub const FAMILY: Family = (
    "Windows",
    &[
        window("row_number()", |call| {
            Ok(numbering(&call, row_number::row_number_udwf(), Vec::new()))
        }),
        window("RANK()", |call| Ok(numbering(&call, rank::rank_udwf(), Vec::new()))),
        window("DENSE_RANK()", |call| Ok(numbering(&call, rank::dense_rank_udwf(), Vec::new()))),
        window("ntile(int = 1)", |call| {
            Ok(numbering(&call, ntile::ntile_udwf(), vec![positive(&call, 0)?]))
        }),
        window("PERCENT_RANK()", |call| {
            Ok(apply(&call, rank::percent_rank_udwf(), Vec::new(), DataType::Float64))
        }),
        window("cume_dist()", |call| {
            Ok(apply(&call, cume_dist::cume_dist_udwf(), Vec::new(), DataType::Float64))
        }),
        window("lag(any, int = 1, any?)", |call| shifted(call, lead_lag::lag_udwf()))
            .shown(with_default),
        window("lead(any, int = 1, any?)", |call| shifted(call, lead_lag::lead_udwf()))
            .shown(with_default),
        window("counter_diff(numeric, any timestamp?)", counter_diff),
        window("nth_value(any, int, boolean?)", |mut call| {
            call.modifiers.ignore_nulls =
                call.flag(2)?.then_some(true).or(call.modifiers.ignore_nulls);
            let arguments = vec![call.arguments[0].expr.clone(), positive(&call, 1)?];
            Ok(apply(&call, nth_value::nth_value_udwf(), arguments, call.data_type(0)))
        })
        .shown(|name, texts| {
            let nulls =
                if texts.get(2).is_some_and(|flag| flag == "true") { " ignore nulls" } else { "" };
            format!("{name}({}){nulls}", texts[..2].join(", "))
        }),
        computed("counter_step", |input| {
            let negative = input.reader::<bool>(1)?;
            match (0..input.rows).any(|row| negative.get(row) == Some(true)) {
                true => {
                    refuse("COUNTER_DIFF_NEGATIVE_COUNTER_VALUE", "A counter cannot be negative.")
                }
                false => input.full(0),
            }
        })
        .sees_nulls(),
    ],
);

pub fn call(
    function: WindowFunctionDefinition,
    arguments: Vec<Expr>,
    modifiers: &Modifiers,
) -> Expr {
    let mut call = WindowFunction::new(function, arguments);
    if let Some(over) = modifiers.over.clone() {
        call.params.partition_by = over.partition_by;
        call.params.order_by = over.order_by;
        call.params.window_frame = over.frame;
    }
    call.params.filter = modifiers.filter.clone().map(|filter| Box::new(filter.expr));
    call.params.null_treatment = modifiers.null_treatment();
    call.into()
}

fn apply(of: &Call, function: Arc<WindowUDF>, arguments: Vec<Expr>, returns: DataType) -> Typed {
    Typed::of(call(function.into(), arguments, &of.modifiers), returns)
}

fn numbering(call: &Call, function: Arc<WindowUDF>, arguments: Vec<Expr>) -> Typed {
    apply(call, function, arguments, DataType::UInt64).converted(&DataType::Int32)
}

fn positive(call: &Call, index: usize) -> Result<Expr> {
    match call.constant(index)? {
        ScalarValue::Int32(Some(number @ 1..)) => Ok(lit(i64::from(number))),
        other => {
            let message = format!("`{}` needs a positive number, not {other}.", call.name());
            refuse("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", message)
        }
    }
}

fn shifted(mut call: Call, function: Arc<WindowUDF>) -> Result<Typed> {
    let (returns, offset) = (call.data_type(0), call.constant(1)?.cast_to(&DataType::Int64)?);
    let [value, _] = call.take()?;
    let mut arguments = vec![value.expr, lit(offset)];
    if let Some(default) = call.arguments.pop() {
        let default = coerce(call.context, default, &returns)?;
        let Some(constant) = default.constant()? else {
            // Shifting a marker tells a missing row from a null value.
            let marker = match call.modifiers.null_treatment() {
                Some(_) => arguments[0].clone(),
                None => lit(true),
            };
            let marker = self::call(
                function.clone().into(),
                vec![marker, arguments[1].clone()],
                &call.modifiers,
            );
            let missing = Typed::of(marker.is_null(), DataType::Boolean);
            return ops::case(
                call.context,
                vec![(missing, default)],
                Some(apply(&call, function, arguments, returns)),
            );
        };
        arguments.push(lit(constant));
    }
    Ok(apply(&call, function, arguments, returns))
}

/// The rise since the last value, or null where the counter has started again.
fn counter_diff(mut call: Call) -> Result<Typed> {
    use ops::BinaryOp::{And, Eq, GtEq, Lt, Subtract};
    let (context, [value]) = (call.context, call.take()?);
    call.modifiers.ignore_nulls = Some(true);
    let previous =
        |operand: Typed| apply(&call, lead_lag::lag_udwf(), vec![operand.expr], operand.data_type);
    let operate = |op, left: &Typed, right| ops::binary(context, op, left.repeated()?, right);
    let mut goes_on = operate(GtEq, &value, previous(value.clone()))?;
    if let Some(start) = call.arguments.first() {
        let counted =
            ops::case(context, vec![(ops::is_not_null(value.clone()), start.clone())], None)?;
        let same = context
            .call("coalesce", [operate(Eq, start, previous(counted))?, Typed::literal(true)])?;
        goes_on = operate(And, &goes_on, same)?;
    }
    let rise = ops::case(
        context,
        vec![(goes_on, operate(Subtract, &value, previous(value.clone()))?)],
        None,
    )?;
    let rise = crate::cast(context, rise, &value.data_type)?;
    context.rules().kernel(
        "counter_step",
        [rise, operate(Lt, &value, Typed::literal(0))?],
        value.data_type,
    )
}

fn with_default(name: &str, texts: &[String]) -> String {
    format!("{name}({}{})", texts.join(", "), if texts.len() < 3 { ", NULL" } else { "" })
}
