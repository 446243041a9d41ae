//! Functions that give rows: `explode` and its kin, and Python's table functions.

use std::sync::Arc;

use datafusion_expr::{Expr, LogicalPlan};
use firesteel_functions::generators::{self, is_generator};
use firesteel_functions::types;

use super::expression::Names;
use super::scope::Attribute;
use super::{Analyser, Resolved, build, table};
use crate::tree::{Call, Expression, ExpressionKind, PythonFunction, Relation, RelationKind};
use crate::{Result, SparkError};

/// Arrays of one length, each of which gives a column.
pub struct Generator {
    pub arrays: Vec<Expr>,
    pub outputs: Vec<Attribute>,
    /// Whether a null or empty array still gives a row.
    outer: bool,
}

impl Analyser<'_> {
    /// Whether the relation is a function that gives rows, with or without an alias.
    pub(super) fn is_call(&self, relation: &Relation) -> bool {
        match &relation.kind {
            RelationKind::Alias { input, .. } | RelationKind::Tagged { input, .. } => {
                self.is_call(input)
            }
            RelationKind::TableFunction(call) => {
                is_generator(&call.name) || self.table_function(call).is_some()
            }
            _ => false,
        }
    }

    fn table_function(&self, call: &Call) -> Option<Arc<PythonFunction>> {
        call.python.clone().or_else(|| self.catalog.function(&call.name, true))
    }

    /// The generator that an item of a `SELECT` is, if it is one.
    pub(super) fn generator_item(
        &mut self,
        item: &Expression,
        names: Names,
    ) -> Result<Option<Generator>> {
        let value = if let ExpressionKind::Alias { value, .. } = &item.kind { value } else { item };
        match &value.kind {
            ExpressionKind::Call(call) if is_generator(&call.name) && call.python.is_none() => self
                .node(item.at, |analyser| {
                    let mut generator = analyser.generator(call, names, false)?;
                    table::rename(&mut generator.outputs, &call.name, item.aliases()).map_err(
                        |error| SparkError::new("UDTF_ALIAS_NUMBER_MISMATCH", error.message),
                    )?;
                    Ok(Some(generator))
                }),
            _ => Ok(None),
        }
    }

    pub(super) fn lateral_view(
        &mut self,
        input: Resolved,
        call: &Relation,
        outer: bool,
    ) -> Result<Resolved> {
        let kept = input.attributes.len();
        self.node(call.at, |analyser| match &call.kind {
            RelationKind::Alias { input: call, name, columns } => {
                let mut rows = analyser.lateral_view(input, call, outer)?;
                table::rename(&mut rows.attributes[kept..], name, columns)?;
                Ok(rows)
            }
            RelationKind::Tagged { input: call, plan_id } => {
                let mut rows = analyser.lateral_view(input, call, outer)?;
                let made =
                    Resolved { attributes: rows.attributes.split_off(kept), plan: rows.plan }
                        .tagged(*plan_id);
                Ok(Resolved {
                    plan: made.plan,
                    attributes: [rows.attributes, made.attributes].concat(),
                })
            }
            RelationKind::TableFunction(call)
                if let Some(function) = analyser.table_function(call) =>
            {
                match outer {
                    true => {
                        Err(SparkError::unsupported("an outer join with a Python table function"))
                    }
                    false => analyser.python_table(input, &function, &call.arguments),
                }
            }
            RelationKind::TableFunction(call) => {
                let generator =
                    analyser.generator(call, Names::of(&input.attributes, "A generator"), outer)?;
                let attributes = [input.attributes, generator.outputs.clone()].concat();
                Ok(Resolved { plan: analyser.generate(input.plan, generator)?, attributes })
            }
            _ => Err(SparkError::unsupported("a lateral view of anything but a generator")),
        })
    }

    fn generator(&mut self, call: &Call, names: Names, outer: bool) -> Result<Generator> {
        let (name, outer) = (&call.name, outer || call.name.ends_with("_outer"));
        if !is_generator(name) {
            let message =
                format!("The table function `{name}` does not exist, or Firesteel lacks it.");
            return Err(SparkError::new("UNRESOLVABLE_TABLE_VALUED_FUNCTION", message));
        }
        let arguments: Vec<_> =
            call.arguments.iter().map(|argument| argument.without_keyword().clone()).collect();
        let arguments =
            self.expressions(&arguments, names)?.into_iter().map(|term| term.value).collect();
        let column = |(name, array): (String, firesteel_functions::Typed)| {
            let output = self.attribute(&name, &types::part(&array.data_type, 0));
            (Attribute { shape: array.shape.part(0).or_null(outer), ..output }, array.expr)
        };
        let columns = generators::columns(&{ self.context }, name, arguments);
        let (outputs, arrays) = columns?.into_iter().map(column).unzip();
        Ok(Generator { arrays, outputs, outer })
    }

    pub(super) fn generate(
        &mut self,
        plan: LogicalPlan,
        mut generator: Generator,
    ) -> Result<LogicalPlan> {
        self.count_operators(1, &plan)?;
        let plan = self.add_operators(plan, &mut generator.arrays)?;
        let names = generator.outputs.into_iter().map(|output| output.column);
        build::unnest(plan, generator.arrays.into_iter().zip(names).collect(), generator.outer)
    }
}
