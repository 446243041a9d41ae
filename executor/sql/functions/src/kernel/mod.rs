//! Kernels: the functions over arrays that compute what DataFusion's expressions cannot.

mod input;
mod lambda;
mod limits;
mod lists;
mod output;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::DataType;
use datafusion_common::{DataFusionError, Result, ScalarValue, internal_err};
use datafusion_expr::expr::ScalarFunction;
use datafusion_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
pub use input::{Input, Reader, Value};
pub use lambda::{Lambda, LambdaBody};
pub use limits::{
    Budget, MAX_BYTES, append, check_batch_size, check_elements, check_size, elements_in,
    take_checked,
};
pub use lists::{ElementPool, Lists, added, keys, map_children, place};
pub use output::Output;

const MAX_NAMED_NODES: usize = 32;

use crate::context::{Mode, Rules};
use crate::{SparkError, Typed, registry};

pub type Kernel = fn(&Input) -> Result<ArrayRef>;

const ORIGIN: &str = " It arose in ";

/// What the optimiser may assume of a kernel.
#[derive(Debug, Clone, Copy)]
pub struct KernelProperties {
    /// A null argument gives null.
    pub strict: bool,
    /// Some row may raise an error.
    pub can_fail: bool,
    /// The same arguments may give another result.
    pub volatile: bool,
}

/// Whether the function may raise an error for some row, so that the optimiser must not evaluate it
/// on rows that the query would not. False for functions from other crates.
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
        _ => call.properties.can_fail,
    }
}

/// A kernel with the settings and the result's type of one call.
#[derive(Debug, Clone)]
pub struct KernelCall {
    pub name: &'static str,
    pub kernel: Kernel,
    pub properties: KernelProperties,
    pub signature: Signature,
    pub rules: Rules,
    pub returns: DataType,
    pub lambdas: Vec<Lambda>,
    /// The text of the query that made the call, for errors. Calls that differ only in this are
    /// equal.
    pub origin: Option<Arc<str>>,
}

impl KernelCall {
    pub fn new(name: &str, rules: Rules, returns: DataType) -> Result<Self> {
        let Some((name, kernel, properties)) = registry::kernel(name) else {
            return internal_err!("there is no kernel {name}");
        };
        let signature = Signature::user_defined(if properties.volatile {
            Volatility::Volatile
        } else {
            Volatility::Immutable
        });
        Ok(Self {
            name,
            kernel,
            properties,
            signature,
            rules,
            returns,
            lambdas: Vec::new(),
            origin: None,
        })
    }

    fn identity(&self) -> (&str, Rules, &DataType, &[Lambda]) {
        (self.name, self.rules, &self.returns, &self.lambdas)
    }

    pub fn call(self, arguments: impl IntoIterator<Item = Typed>) -> Typed {
        let (returns, mut nullable) = (self.returns.clone(), false);
        let arguments =
            arguments.into_iter().inspect(|argument| nullable |= argument.shape.nullable);
        let call = ScalarFunction::new_udf(
            Arc::new(self.into()),
            arguments.map(|argument| argument.expr).collect(),
        );
        Typed::new(Expr::ScalarFunction(call), returns, nullable)
    }

    fn placed(&self, error: DataFusionError) -> DataFusionError {
        match (SparkError::find(&error), &self.origin) {
            (Some(cause), Some(origin)) if cause.parameter("expression").is_none() => {
                let message = format!("{}{ORIGIN}{origin}.", cause.message);
                SparkError { message, ..cause.clone() }.with_parameter("expression", origin).into()
            }
            _ => error,
        }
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

    /// DataFusion names every part of an expression whenever it asks for a type, which for a long sum
    /// would take minutes. Columns have aliases, so none of these names is seen.
    fn schema_name(&self, arguments: &[Expr]) -> Result<String> {
        let name = |argument: &Expr| match crate::typed::is_larger(argument, MAX_NAMED_NODES)? {
            true => Ok("…".into()),
            false => Ok(argument.schema_name().to_string()),
        };
        let names = arguments.iter().map(name).collect::<Result<Vec<_>>>()?;
        Ok(format!("{}({})", self.name, names.join(",")))
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn is_strict(&self) -> bool {
        self.properties.strict
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        Ok(given.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_constant = !self.properties.volatile
            && call.args.iter().all(|value| matches!(value, ColumnarValue::Scalar(_)));
        if call.number_rows == 0 {
            return Ok(new_empty_array(&self.returns).into());
        }
        let arrays =
            call.args.into_iter().map(|value| value.into_array(1)).collect::<Result<Vec<_>>>()?;
        let rows = if is_constant { 1 } else { call.number_rows };
        let input = Input {
            arrays: &arrays,
            rows,
            rules: self.rules,
            returns: &self.returns,
            lambdas: &self.lambdas,
        };
        let result = (self.kernel)(&input).map_err(|error| self.placed(error))?;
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
        Ok(KernelCall::new(name, self, returns)?.call(arguments))
    }
}

impl Typed {
    /// Makes errors of the outermost call say where in the query they arose. `origin` gives that
    /// text, and is called only if the call can fail and has no origin yet.
    pub fn placed(mut self, origin: impl FnOnce() -> String) -> Self {
        if let Expr::ScalarFunction(call) = &mut self.expr
            && can_fail(&call.func)
            && let Some(kernel @ KernelCall { origin: None, .. }) = call.func.inner().downcast_ref()
        {
            call.func =
                Arc::new(KernelCall { origin: Some(origin().into()), ..kernel.clone() }.into());
        }
        self
    }
}
