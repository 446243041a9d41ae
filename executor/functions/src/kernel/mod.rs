//! Kernels: the functions over arrays that compute what DataFusion's expressions cannot.

mod input;
mod output;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ListArray, UInt32Array, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue, internal_err};
use datafusion_expr::expr::ScalarFunction;
use datafusion_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
pub use input::{Input, Reader, Value};
pub use output::Output;

use crate::context::{Mode, Rules};
use crate::{Typed, registry};

pub type Kernel = fn(&Input) -> Result<ArrayRef>;

/// What the optimiser may assume of a kernel.
#[derive(Debug, Clone, Copy)]
pub struct Traits {
    /// A null argument gives null.
    pub strict: bool,
    /// Some row may raise an error.
    pub can_fail: bool,
    /// The same arguments may give another result.
    pub volatile: bool,
}

/// Whether the function may raise an error for some row.
pub fn can_fail(function: &ScalarUDF) -> bool {
    let Some(call) = function.inner().downcast_ref::<KernelCall>() else { return false };
    match (call.name, &call.returns) {
        (
            "add" | "subtract" | "multiply",
            DataType::Decimal128(..38, _) | DataType::Float32 | DataType::Float64,
        ) => false,
        ("cast", DataType::Utf8View) => false,
        ("add" | "subtract" | "multiply" | "divide" | "remainder" | "cast", _) => {
            call.rules.mode == Mode::Ansi
        }
        _ => call.traits.can_fail,
    }
}

/// A kernel with the settings and the result's type of one call.
#[derive(Debug)]
pub struct KernelCall {
    name: &'static str,
    kernel: Kernel,
    traits: Traits,
    signature: Signature,
    pub rules: Rules,
    pub returns: DataType,
}

impl KernelCall {
    pub fn udf(name: &str, rules: Rules, returns: DataType) -> Result<Arc<ScalarUDF>> {
        let Some((name, kernel, traits)) = registry::kernel(name) else {
            return internal_err!("there is no kernel {name}");
        };
        let signature = Signature::user_defined(if traits.volatile {
            Volatility::Volatile
        } else {
            Volatility::Immutable
        });
        Ok(Arc::new(Self { name, kernel, traits, signature, rules, returns }.into()))
    }

    fn identity(&self) -> (&str, Rules, &DataType) {
        (self.name, self.rules, &self.returns)
    }
}

impl PartialEq for KernelCall {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for KernelCall {}

impl Hash for KernelCall {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl ScalarUDFImpl for KernelCall {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn is_strict(&self) -> bool {
        self.traits.strict
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        Ok(given.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_constant = !self.traits.volatile
            && call.args.iter().all(|value| matches!(value, ColumnarValue::Scalar(_)));
        if call.number_rows == 0 {
            return Ok(new_empty_array(&self.returns).into());
        }
        let arrays =
            call.args.into_iter().map(|value| value.into_array(1)).collect::<Result<Vec<_>>>()?;
        let rows = if is_constant { 1 } else { call.number_rows };
        let input = Input { arrays: &arrays, rows, rules: self.rules, returns: &self.returns };
        let result = (self.kernel)(&input)?;
        Ok(if is_constant {
            ScalarValue::try_from_array(&result, 0)?.into()
        } else {
            result.into()
        })
    }
}

impl Rules {
    /// Calls a kernel on arguments that already have the types it reads.
    pub(crate) fn kernel(
        self,
        name: &str,
        arguments: impl IntoIterator<Item = Typed>,
        returns: DataType,
    ) -> Result<Typed> {
        let function = KernelCall::udf(name, self, returns.clone())?;
        let arguments = arguments.into_iter().map(|argument| argument.expr).collect();
        Ok(Typed::of(Expr::ScalarFunction(ScalarFunction::new_udf(function, arguments)), returns))
    }
}

/// The same lists, holding no element that is outside them or under a null.
pub fn compact(lists: &ListArray) -> Result<ListArray> {
    let ends = lists.value_offsets();
    let span = |row: usize| {
        if lists.is_valid(row) { ends[row] as u32..ends[row + 1] as u32 } else { 0..0 }
    };
    let offsets = OffsetBuffer::<i32>::from_lengths((0..lists.len()).map(|row| span(row).len()));
    if offsets[lists.len()] as usize == lists.values().len() {
        return Ok(lists.clone());
    }
    let values = take(
        lists.values(),
        &UInt32Array::from_iter_values((0..lists.len()).flat_map(span)),
        None,
    )?;
    list(offsets, values, lists.nulls().cloned())
}

pub fn list(
    offsets: OffsetBuffer<i32>,
    values: ArrayRef,
    nulls: Option<arrow::buffer::NullBuffer>,
) -> Result<ListArray> {
    let field = arrow::datatypes::Field::new_list_field(values.data_type().clone(), true);
    Ok(ListArray::try_new(Arc::new(field), offsets, values, nulls)?)
}
