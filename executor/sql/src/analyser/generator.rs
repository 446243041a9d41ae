//! Functions that make rows out of arrays: `explode`, `posexplode` and `inline`.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::{Column, NullHandling, UnnestOptions};
use datafusion_expr::{Expr, LogicalPlan, Unnest};
use firesteel_functions::ops::{self, BinaryOp};
use firesteel_functions::{Typed, types};

use super::expression::Names;
use super::scope::Attribute;
use super::{Analyser, Resolved, build, table};
use crate::tree::{Expression, ExpressionKind, Relation, RelationKind};
use crate::{Result, SqlError};

/// Arrays of one length, each of which gives a column.
pub struct Generator {
    pub arrays: Vec<Expr>,
    pub outputs: Vec<Attribute>,
    /// Whether a null or empty array still gives a row.
    outer: bool,
}

pub fn is_generator(name: &str) -> bool {
    matches!(name.strip_suffix("_outer").unwrap_or(name), "explode" | "posexplode" | "inline")
}

/// Whether the relation is a generator, with or without an alias.
pub fn is_call(relation: &Relation) -> bool {
    match &relation.kind {
        RelationKind::Alias { input, .. } => is_call(input),
        kind => matches!(kind, RelationKind::TableFunction { name, .. } if is_generator(name)),
    }
}

impl Analyser<'_> {
    /// The generator that an item of a `SELECT` is, if it is one.
    pub(super) fn generator_item(
        &mut self,
        item: &Expression,
        names: Names,
    ) -> Result<Option<Generator>> {
        let (value, aliases) = match &item.kind {
            ExpressionKind::Alias { value, names } => (&**value, &names[..]),
            _ => (item, &[][..]),
        };
        match &value.kind {
            ExpressionKind::Call(call) if is_generator(&call.name) => {
                self.node(item.at, |analyser| {
                    let mut generator = analyser.generator(&call.name, &call.arguments, names)?;
                    table::rename(&mut generator.outputs, &call.name, aliases)?;
                    Ok(Some(generator))
                })
            }
            _ => Ok(None),
        }
    }

    pub(super) fn lateral_view(
        &mut self,
        input: Resolved,
        call: &Relation,
        outer: bool,
    ) -> Result<Resolved> {
        let Resolved { plan, mut attributes } = input;
        let mut generator = self.generator_table(call, Names::of(&attributes, "A generator"))?;
        generator.outer |= outer;
        attributes.extend_from_slice(&generator.outputs);
        Ok(Resolved { plan: self.generate(plan, generator)?, attributes })
    }

    fn generator_table(&mut self, call: &Relation, names: Names) -> Result<Generator> {
        self.node(call.at, |analyser| match &call.kind {
            RelationKind::Alias { input, name, columns } => {
                let mut generator = analyser.generator_table(input, names)?;
                table::rename(&mut generator.outputs, name, columns)?;
                Ok(generator)
            }
            RelationKind::TableFunction { name, arguments } => {
                analyser.generator(name, arguments, names)
            }
            _ => Err(SqlError::unsupported("a lateral view of anything but a generator")),
        })
    }

    fn generator(
        &mut self,
        name: &str,
        arguments: &[Expression],
        names: Names,
    ) -> Result<Generator> {
        if !is_generator(name) {
            let message =
                format!("The table function `{name}` does not exist, or Firesteel lacks it.");
            return Err(SqlError::new("UNRESOLVABLE_TABLE_VALUED_FUNCTION", message));
        }
        let [argument] = arguments else {
            let message = format!("`{name}` takes one argument, not {}.", arguments.len());
            return Err(SqlError::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
        };
        let array = self.expression(argument, names)?.value;
        let mismatch = |wanted: &str| {
            let message = format!("`{name}` takes {wanted}, not {}.", types::sql(&array.data_type));
            SqlError::new("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message)
        };
        let DataType::List(element) = &array.data_type else { return Err(mismatch("an array")) };
        let mut columns = Vec::new();
        if !name.starts_with("inline") {
            if name.starts_with("pos") {
                columns.push(("pos", DataType::Int32, self.positions(array.clone())?));
            }
            columns.push(("col", element.data_type().clone(), array.clone()));
        } else if let DataType::Struct(fields) = element.data_type() {
            for field in fields {
                let values = ops::field(&self.context, array.clone(), field.name())?;
                columns.push((field.name(), field.data_type().clone(), values));
            }
        } else {
            return Err(mismatch("an array of structs"));
        }
        let (outputs, arrays) = columns
            .into_iter()
            .map(|(name, to, array)| (self.attribute(name, &to), array.expr))
            .unzip();
        Ok(Generator { arrays, outputs, outer: name.ends_with("_outer") })
    }

    /// The indexes of an array's elements, or null if it has none.
    fn positions(&self, array: Typed) -> Result<Typed> {
        let context = &self.context;
        let size = self.builtin("size", vec![array])?;
        let last = ops::binary(context, BinaryOp::Subtract, size.clone(), Typed::literal(1))?;
        let any = ops::binary(context, BinaryOp::Gt, size, Typed::literal(0))?;
        Ok(ops::case(
            context,
            vec![(any, self.builtin("sequence", vec![Typed::literal(0), last])?)],
            None,
        )?)
    }

    pub(super) fn generate(
        &mut self,
        plan: LogicalPlan,
        mut generator: Generator,
    ) -> Result<LogicalPlan> {
        let plan = self.join_subqueries(plan, &mut generator.arrays)?;
        let names = || generator.outputs.iter().map(|output| &output.column);
        let arrays =
            generator.arrays.into_iter().zip(names()).map(|(array, name)| array.alias(name));
        let input = Arc::new(build::extend(plan, arrays.collect())?);
        let nulls =
            if generator.outer { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
        let options = UnnestOptions::new().with_null_handling(nulls);
        Ok(LogicalPlan::Unnest(Unnest::try_new(
            input,
            names().map(Column::new_unqualified).collect(),
            options,
        )?))
    }
}
