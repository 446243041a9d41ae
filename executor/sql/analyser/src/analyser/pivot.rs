//! `PIVOT` and `UNPIVOT`.

use arrow::datatypes::DataType;
use datafusion_expr::{Expr, Operator, lit};
use firesteel_functions::ops::{self, BinaryOp};
use firesteel_functions::{Typed, cast, coerce, common_type_without_strings, types};
use itertools::Itertools;

use super::call::is_aggregate;
use super::expression::{Names, Term};
use super::scope::Attribute;
use super::select::PositionedExpr;
use super::{Analyser, Resolved, build};
use crate::plan::Expand;
use crate::tree::{Expression, ExpressionKind, Pivot, Unpivot};
use crate::{Result, SparkError};

/// The visible columns that none of the terms uses.
fn unused<'a>(columns: &[Attribute], terms: impl IntoIterator<Item = &'a Term>) -> Vec<Attribute> {
    let used = terms.into_iter().flat_map(|term| term.value.expr.column_refs()).collect_vec();
    let is_unused =
        |column: &&Attribute| !column.hidden && used.iter().all(|used| used.name != column.column);
    columns.iter().filter(is_unused).cloned().collect()
}

impl Analyser<'_> {
    pub(super) fn pivot(&mut self, pivot: &Pivot) -> Result<Resolved> {
        let Resolved { plan, attributes: columns } = self.relation(&pivot.input)?;
        let names = Names::of(&columns, "PIVOT");
        let pivoted = self.expressions(&pivot.columns, names)?;
        let aggregates =
            self.expressions(&pivot.aggregates, Names { aggregates: true, ..names })?;
        if let Some(plain) =
            aggregates.iter().find(|term| !build::contains(&term.value.expr, is_aggregate))
        {
            let message =
                format!("PIVOT needs an aggregate function, which {} is not.", plain.text);
            return Err(SparkError::new("AGGREGATE_EXPRESSION_REQUIRED_FOR_PIVOT", message));
        }
        let keys = match &pivot.keys {
            Some(keys) => self.expressions(keys, names)?,
            None => unused(&columns, pivoted.iter().chain(&aggregates))
                .iter()
                .map(Attribute::term)
                .collect(),
        };
        // Spark then leaves a cell with no rows null, even for a count.
        let empty_is_null = aggregates
            .iter()
            .map(|term| &term.value.data_type)
            .all(|to| to.is_numeric() || *to == DataType::Boolean);
        let mut items =
            keys.iter().map(|key| (key.column_name().to_owned(), key.value.clone())).collect_vec();
        for value in &pivot.values {
            let (label, condition) = self.pivot_value(value, &pivoted)?;
            for aggregate in &aggregates {
                let mut expr = aggregate.value.expr.clone();
                if empty_is_null {
                    expr = build::only_if(self.count_rows()?.gt(lit(0_i64)), expr);
                }
                let conditions = build::count(&expr, is_aggregate) * build::size(&condition);
                self.count_nodes(build::size(&expr) + conditions)?;
                build::restrict(&mut expr, &condition)?;
                let name = match aggregates.len() {
                    1 => label.clone(),
                    _ => format!("{label}_{}", aggregate.column_name()),
                };
                items
                    .push((name, Typed { expr, ..aggregate.value.clone() }.or_null(empty_is_null)));
            }
        }
        let at = pivot.aggregates[0].at;
        let mut exprs = items
            .iter_mut()
            .map(|(_, value)| PositionedExpr { expr: &mut value.expr, at })
            .collect_vec();
        let plan = self.aggregate(plan, &columns, keys.clone(), None, &mut exprs)?;
        let plan = self.add_operators(plan, items.iter_mut().map(|(_, value)| &mut value.expr))?;
        let mut rows = self.named_projection(plan, items)?;
        rows.attributes.iter_mut().zip(keys).for_each(|(column, key)| column.lineage = key.lineage);
        Ok(rows)
    }

    /// The name of a value's columns, and the condition that its rows meet.
    fn pivot_value(&mut self, value: &Expression, pivoted: &[Term]) -> Result<(String, Expr)> {
        let (parts, alias) = match &value.kind {
            ExpressionKind::Alias { value, names } => (value.clone().into_row(), names.first()),
            _ => (value.clone().into_row(), None),
        };
        if parts.len() != pivoted.len() {
            let message = format!("Each value of this PIVOT needs {} parts.", pivoted.len());
            return Err(value.at.error("PIVOT_VALUE_DATA_TYPE_MISMATCH", message));
        }
        let parts = self.expressions(&parts, Names::of(&[], "PIVOT"))?;
        let (mut labels, mut conditions) = (Vec::new(), Vec::new());
        for (part, column) in parts.into_iter().zip(pivoted) {
            let text = cast(&self.context, part.value.clone(), &types::STRING)?.constant()?;
            let text = text.ok_or_else(|| {
                value.at.error("NON_LITERAL_PIVOT_VALUES", "PIVOT takes constant values.")
            })?;
            labels.push(text.try_as_str().flatten().unwrap_or("null").to_owned());
            let wanted = cast(&self.context, part.value, &column.value.data_type)?;
            conditions.push(
                ops::binary(&self.context, BinaryOp::NullSafeEq, column.value.clone(), wanted)?
                    .expr,
            );
        }
        let label =
            if labels.len() == 1 { labels.remove(0) } else { format!("{{{}}}", labels.join(", ")) };
        Ok((
            alias.cloned().unwrap_or(label),
            build::balanced(Operator::And, conditions).unwrap_or_default(),
        ))
    }

    pub(super) fn unpivot(&mut self, unpivot: &Unpivot) -> Result<Resolved> {
        let Resolved { plan, attributes: columns } = self.relation(&unpivot.input)?;
        let mut groups = Vec::new();
        for (_, sources) in &unpivot.groups {
            let sources = self.expressions(sources, Names::of(&columns, "UNPIVOT"))?;
            if sources.len() != unpivot.value_names.len() {
                let message = format!(
                    "Each entry of this UNPIVOT needs {} columns.",
                    unpivot.value_names.len()
                );
                return Err(SparkError::new("UNPIVOT_VALUE_SIZE_MISMATCH", message));
            }
            groups.push(sources);
        }
        let kept = match &unpivot.kept {
            Some(kept) => self.expressions(kept, Names::of(&columns, "UNPIVOT"))?,
            None => unused(&columns, groups.iter().flatten()).iter().map(Attribute::term).collect(),
        };
        if groups.is_empty() {
            groups = unused(&columns, &kept).iter().map(|column| vec![column.term()]).collect();
        }
        if groups.is_empty() {
            return Err(SparkError::new(
                "UNPIVOT_REQUIRES_VALUE_COLUMNS",
                "No column is left to unpivot.",
            ));
        }
        let width: usize = kept.iter().map(|term| build::size(&term.value.expr)).sum();
        self.count_cells(groups.len() * width)?;
        let mut rows = Vec::new();
        for (index, sources) in groups.iter().enumerate() {
            let label = unpivot.groups.get(index).and_then(|(label, _)| label.clone());
            let label = label.unwrap_or_else(|| sources.iter().map(Term::column_name).join("_"));
            rows.push(
                kept.iter()
                    .map(|term| term.value.expr.clone())
                    .chain([Typed::literal(label.as_str()).expr])
                    .collect_vec(),
            );
        }
        let passed = |term: &Term| Attribute {
            lineage: term.lineage.clone(),
            ..self.attribute_for(term.column_name(), &term.value)
        };
        let mut attributes = kept.iter().map(passed).collect_vec();
        attributes.push(self.attribute_for(&unpivot.label_name, &Typed::literal("")));
        let mut present = Vec::new();
        for (index, name) in unpivot.value_names.iter().enumerate() {
            let values = || groups.iter().map(|sources| sources[index].value.clone());
            let types = values().map(|value| value.data_type).collect_vec();
            let to = common_type_without_strings(&self.context, &types).ok_or_else(|| {
                let message = format!("The columns that make `{name}` have no common type.");
                SparkError::new("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", message)
            })?;
            for (row, value) in rows.iter_mut().zip(values()) {
                row.push(coerce(&self.context, value, &to)?.expr);
            }
            let mut output = self.attribute(name, &to);
            output.shape.nullable = values().any(|value| value.shape.nullable);
            present.extend((!unpivot.include_nulls).then(|| output.expr().is_not_null()));
            attributes.push(output);
        }
        let fields =
            attributes.iter().map(|column| (column.column.clone(), column.data_type.clone(), true));
        let plan = self.add_operators(plan, rows.iter_mut().flatten())?;
        let plan = Expand::plan(plan, rows, build::schema(fields)?);
        let plan = build::filter(plan, Vec::from_iter(build::balanced(Operator::Or, present)))?;
        Ok(Resolved { plan, attributes })
    }
}
