//! Placeholders for calls that need an operator, such as `rand()` or a Python function.

use std::fmt::Debug;
use std::hash::Hash;

use arrow::datatypes::DataType;
use datafusion_common::{Result, internal_err};
use datafusion_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use crate::Typed;

const NAME: &str = "pending";

/// A placeholder in an expression, which the analyser later replaces with an operator's column. `T`
/// describes the call. Evaluating one is an internal error.
///
/// It has the form of a function, so whatever rewrites an expression rewrites its arguments too.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Marker<T> {
    what: T,
    returns: DataType,
    signature: Signature,
}

/// Whether the expression itself is a [`Marker`] of any kind.
pub fn is_marker(expr: &Expr) -> bool {
    matches!(expr, Expr::ScalarFunction(call) if call.name() == NAME)
}

impl<T: Debug + Eq + Hash + Send + Sync + 'static> Marker<T> {
    /// A nullable placeholder of type `returns` for the call that `what` describes.
    pub fn call(what: T, returns: DataType, arguments: Vec<Typed>) -> Typed {
        // Volatile, so that nothing takes it for a constant.
        let signature = Signature::user_defined(Volatility::Volatile);
        let function = ScalarUDF::from(Self { what, returns: returns.clone(), signature });
        Typed::of(
            function.call(arguments.into_iter().map(|argument| argument.expr).collect()),
            returns,
        )
    }

    /// The description and the arguments of `expr`, if it is a marker of this kind.
    pub fn of(expr: &Expr) -> Option<(&T, &[Expr])> {
        let Expr::ScalarFunction(call) = expr else { return None };
        Some((&call.func.inner().downcast_ref::<Self>()?.what, &call.args))
    }
}

impl<T: Debug + Eq + Hash + Send + Sync + 'static> ScalarUDFImpl for Marker<T> {
    fn name(&self) -> &str {
        NAME
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        Ok(given.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns.clone())
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        internal_err!("{:.100} has not been made an operator", format!("{:?}", self.what))
    }
}
