//! One call of a function, as its planner sees it.

use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue, internal_datafusion_err};
use datafusion_expr::{Expr, SortExpr, WindowFrame};

use super::{Function, Kind};
use crate::context::Rules;
use crate::error::{error, refuse};
use crate::{Context, LambdaBody, Typed, types};

/// The clauses that may go with a call of an aggregate or window function.
#[derive(Debug, Clone, Default)]
pub struct Modifiers {
    /// Whether the arguments follow `DISTINCT`.
    pub distinct: bool,
    /// True for `IGNORE NULLS`, false for `RESPECT NULLS`, and `None` for neither.
    pub ignore_nulls: Option<bool>,
    /// The key of `WITHIN GROUP (ORDER BY key)`, and whether it ascends.
    pub within_group: Option<(Typed, bool)>,
    /// The condition of `FILTER (WHERE …)`.
    pub filter: Option<Typed>,
    /// The window of `OVER (…)`.
    pub over: Option<Over>,
    /// The partition keys of `over`, with their types.
    pub partition: Vec<Typed>,
    /// The lambdas among the arguments, in order. Each one's body also stands in the argument list.
    pub lambdas: Vec<LambdaBody>,
    /// The name that each argument would give a column, if it has one of its own.
    pub names: Vec<Option<String>>,
    /// The text of each argument, as a generated column name would have it.
    pub texts: Vec<String>,
}

/// A resolved `OVER` clause.
#[derive(Debug, Clone)]
pub struct Over {
    /// The keys of `PARTITION BY`.
    pub partition_by: Vec<Expr>,
    /// The keys of `ORDER BY`.
    pub order_by: Vec<SortExpr>,
    /// The rows around the current one that the function sees.
    pub frame: WindowFrame,
}

pub(crate) struct Call<'a> {
    pub context: &'a Context,
    pub function: Function,
    pub arguments: Vec<Typed>,
    pub modifiers: Modifiers,
}

impl Call<'_> {
    pub fn name(&self) -> &'static str {
        self.function.name
    }

    pub fn data_type(&self, index: usize) -> DataType {
        self.arguments[index].data_type.clone()
    }

    /// Takes the first arguments away.
    pub fn take<const N: usize>(&mut self) -> Result<[Typed; N]> {
        let taken: Vec<_> = self.arguments.drain(..N.min(self.arguments.len())).collect();
        taken
            .try_into()
            .map_err(|_| internal_datafusion_err!("{} has too few arguments", self.name()))
    }

    /// The value of an argument that may not vary.
    pub fn constant(&self, index: usize) -> Result<ScalarValue> {
        self.arguments[index].constant()?.ok_or_else(|| {
            let message = format!(
                "Argument {} of `{}` must be a constant.",
                index + 1,
                self.function.usage()
            );
            error("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", message)
        })
    }

    pub fn wrong_type<T>(&self, given: &DataType) -> Result<T> {
        let message =
            format!("`{}` cannot take a value of type {}.", self.name(), types::sql(given));
        refuse("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message)
    }

    /// The settings for the call's kernel. A `try_` function gives null in place of an error.
    pub fn rules(&self) -> Rules {
        if self.name().starts_with("try_") { self.context.trying() } else { self.context.rules() }
    }

    /// Checks and casts the arguments by a signature that only the planner could choose.
    pub fn rebind(self, signature: &'static str) -> Result<Self> {
        Ok(Self {
            arguments: super::Signature::read(signature).bind(
                self.context,
                &self.function,
                self.arguments,
            )?,
            ..self
        })
    }

    /// Calls the function's own kernel.
    pub fn run(self, returns: DataType) -> Result<Typed> {
        self.rules().kernel(self.name(), self.arguments, returns)
    }

    /// The text of an argument that may not vary or be null.
    pub fn text(&self, index: usize) -> Result<String> {
        match self.constant(index)? {
            ScalarValue::Utf8View(Some(text)) => Ok(text),
            _ => refuse(
                "DATATYPE_MISMATCH.UNEXPECTED_NULL",
                format!(
                    "Argument {} of `{}` must be a string that is not NULL.",
                    index + 1,
                    self.name()
                ),
            ),
        }
    }

    /// Whether the call has this argument, and it is true.
    pub fn flag(&self, index: usize) -> Result<bool> {
        Ok(index < self.arguments.len() && self.constant(index)? == ScalarValue::from(true))
    }

    /// `same` in a signature is the type of the first argument.
    pub fn run_as_declared(self) -> Result<Typed> {
        let returns = match self.function.signature().returns {
            "same" => Some(self.data_type(0)),
            name if let Some(element) = name.strip_prefix("array of ") => {
                types::named(element).map(types::array)
            }
            name => types::named(name),
        };
        let returns = returns
            .ok_or_else(|| internal_datafusion_err!("{} has no result type", self.name()))?;
        self.run(returns)
    }

    pub fn refuse_syntax<T>(&self, syntax: &str) -> Result<T> {
        let message = format!("The function `{}` does not take {syntax}.", self.name());
        refuse("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", message)
    }

    pub(super) fn check_modifiers(&self) -> Result<()> {
        const SKIP_NULLS: [&str; 11] = [
            "collect_list",
            "array_agg",
            "collect_set",
            "first",
            "first_value",
            "last",
            "last_value",
            "any_value",
            "nth_value",
            "lag",
            "lead",
        ];
        const ORDERED: [&str; 5] =
            ["percentile_cont", "percentile_disc", "mode", "listagg", "string_agg"];
        match &self.modifiers {
            Modifiers { ignore_nulls: Some(_), .. } if !SKIP_NULLS.contains(&self.name()) => {
                self.refuse_syntax("IGNORE NULLS or RESPECT NULLS")
            }
            Modifiers { within_group: Some(_), .. } if !ORDERED.contains(&self.name()) => {
                self.refuse_syntax("WITHIN GROUP")
            }
            Modifiers { filter: Some(_), .. } if self.function.kind() != Kind::Aggregate => {
                self.refuse_syntax("FILTER")
            }
            _ => Ok(()),
        }
    }
}
