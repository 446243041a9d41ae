//! The lambdas of higher-order functions.

use std::sync::Arc;

use firesteel_functions::types::same_name;
use firesteel_functions::{Function, LambdaBody, Typed};

use super::expression::{Names, Term};
use super::{Analyser, Attribute, build};
use crate::tree::Expression;
use crate::{Result, SparkError, optimiser};

const VARIABLE: &str = "namedlambdavariable()";

impl Analyser<'_> {
    /// A lambda that follows the arguments `before`.
    pub(super) fn lambda(
        &mut self,
        function: Function,
        before: &[Term],
        (parameters, body): (&[String], &Expression),
        names: Names,
    ) -> Result<(Term, LambdaBody)> {
        let before: Vec<_> = before.iter().map(|term| term.value.clone()).collect();
        let offered = function.lambda_parameters(&self.context, &before)?;
        let may_leave_index = matches!(function.name().as_str(), "transform" | "filter");
        let wanted =
            if matches!(function.name().as_str(), "exists" | "forall") { 1 } else { offered.len() };
        if parameters.len() != wanted && !(may_leave_index && parameters.len() == 1) {
            let message = format!(
                "This lambda of `{}` takes {wanted} parameters, not {}.",
                function.name(),
                parameters.len()
            );
            return Err(SparkError::new("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", message));
        }
        let variables: Vec<Attribute> = parameters
            .iter()
            .zip(offered)
            .map(|(name, value)| self.attribute_for(name, &value))
            .collect();
        let enclosing = self.environment.lambda_parameters.len();
        self.environment.lambda_parameters.extend_from_slice(&variables);
        let term = self.expression(body, names);
        self.environment.lambda_parameters.truncate(enclosing);
        let Term { value, text, .. } = term?;
        let in_reach = names.columns.iter().chain(&self.environment.lambda_parameters);
        let in_reach = itertools::Itertools::unique_by(in_reach, |column| &column.column);
        let outer = build::schema(
            in_reach.map(|column| (column.column.clone(), column.data_type.clone(), true)),
        )?;
        let body = Typed { expr: optimiser::guard(value.expr.clone())?, ..value.clone() };
        let text =
            format!("lambdafunction({text}{})", format!(", {VARIABLE}").repeat(variables.len()));
        let parameters =
            variables.into_iter().map(|variable| (variable.column, variable.data_type)).collect();
        Ok((Term::new(value, text), LambdaBody { parameters, body, outer: Arc::clone(&outer) }))
    }

    pub(super) fn lambda_parameter(&self, name: &str) -> Option<Term> {
        let found = self
            .environment
            .lambda_parameters
            .iter()
            .rfind(|variable| same_name(&variable.name, name))?;
        Some(Term { text: VARIABLE.to_owned(), ..Term::named(found.value(), name) })
    }
}
