//! `UNION`, `INTERSECT` and `EXCEPT`.

use arrow::datatypes::DataType;
use datafusion_expr::{Expr, JoinType, LogicalPlan};
use firesteel_functions::{Shape, coerce, common_type, ops, types};

use super::scope::Attribute;
use super::{Analyser, Resolved, build};
use crate::Result;
use crate::tree::{Relation, SetOperator};

/// Whether two types are equal but for what their structs call their fields.
fn differ_only_in_names(left: &DataType, right: &DataType) -> bool {
    let (ours, theirs) = (types::parts(left), types::parts(right));
    let mut pairs = ours.iter().zip(theirs);
    left == right
        || !ours.is_empty()
            && ours.len() == theirs.len()
            && std::mem::discriminant(left) == std::mem::discriminant(right)
            && pairs
                .all(|(ours, theirs)| differ_only_in_names(ours.data_type(), theirs.data_type()))
}

impl Analyser<'_> {
    pub(super) fn set_operation(
        &mut self,
        operator: SetOperator,
        all: bool,
        inputs: &[Relation],
    ) -> Result<Resolved> {
        let keeps_rows = all && operator == SetOperator::Union;
        let mut left = vec![self.relation(&inputs[0])?.visible()?];
        let mut types: Vec<_> =
            left[0].attributes.iter().map(|column| column.data_type.clone()).collect();
        for input in &inputs[1..] {
            let right = self.relation(input)?.visible()?;
            let wider = self.widen(operator, &types, &right.attributes, input)?;
            // Each operation casts its own two inputs: a later one sees the earlier one's result.
            if left.len() > 1 && wider != types {
                left = vec![self.union(left, &types, keeps_rows)?];
            }
            types = wider;
            left.push(right);
            if operator != SetOperator::Union {
                left = vec![self.compare(operator, all, left, &types)?];
            }
        }
        match operator {
            SetOperator::Union => self.union(left, &types, keeps_rows),
            _ => Ok(left.remove(0)),
        }
    }

    fn widen(
        &self,
        operator: SetOperator,
        types: &[DataType],
        columns: &[Attribute],
        input: &Relation,
    ) -> Result<Vec<DataType>> {
        if columns.len() != types.len() {
            let message = format!(
                "This query has {} columns, but the one before it has {}.",
                columns.len(),
                types.len()
            );
            return Err(input.at.error("NUM_COLUMNS_MISMATCH", message));
        }
        let widen = |(known, column): (&DataType, &Attribute)| {
            if operator == SetOperator::Union && differ_only_in_names(known, &column.data_type) {
                return Ok(known.clone());
            }
            common_type(&self.context, &[known.clone(), column.data_type.clone()]).ok_or_else(
                || {
                    let (here, before) = (types::sql(&column.data_type), types::sql(known));
                    let message = format!(
                        "The column `{}` is {here} here, but {before} in the query before.",
                        column.name
                    );
                    input.at.error("INCOMPATIBLE_COLUMN_TYPE", message)
                },
            )
        };
        types.iter().zip(columns).map(widen).collect()
    }

    /// The input's columns in the given types, and normalised if rows are to be compared.
    fn conform(&self, input: &Resolved, types: &[DataType], compared: bool) -> Result<Vec<Expr>> {
        let conform = |(column, to): (&Attribute, _)| {
            let value = coerce(&self.context, column.value(), to)?;
            if compared && !types::is_orderable(to) {
                let message = format!("Rows with a {} cannot be compared.", types::sql(to));
                return Err(crate::SparkError::new(
                    "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE",
                    message,
                ));
            }
            Ok(if compared { ops::normalize(value) } else { value }.expr)
        };
        input.attributes.iter().zip(types).map(conform).collect()
    }

    fn columns_like(&mut self, input: &Resolved, types: &[DataType]) -> Vec<Attribute> {
        input
            .attributes
            .iter()
            .zip(types)
            .map(|(column, to)| Attribute {
                column: self.column_name(&column.name),
                data_type: to.clone(),
                ..column.clone()
            })
            .collect()
    }

    fn union(&mut self, inputs: Vec<Resolved>, types: &[DataType], all: bool) -> Result<Resolved> {
        let mut attributes = self.columns_like(&inputs[0], types);
        for (index, column) in attributes.iter_mut().enumerate() {
            let all = inputs.iter().map(|input| &input.attributes[index]);
            column.shape = Shape {
                metadata: column.shape.metadata.take(),
                ..Shape::common(all.map(|column| (&column.shape, &column.data_type)))
            };
        }
        let names: Vec<_> = attributes.iter().map(|column| column.column.clone()).collect();
        let branch =
            |input: Resolved| self.conform(&input, types, !all).map(|exprs| (input.plan, exprs));
        let plan = build::union(inputs.into_iter().map(branch).collect::<Result<_>>()?, &names)?;
        Ok(Resolved { plan: if all { plan } else { distinct(plan)? }, attributes })
    }

    /// A semi or anti join of two inputs. To count duplicates, it numbers the copies of each row.
    fn compare(
        &mut self,
        operator: SetOperator,
        all: bool,
        inputs: Vec<Resolved>,
        types: &[DataType],
    ) -> Result<Resolved> {
        let mut sides = Vec::new();
        for input in inputs {
            let attributes = self.columns_like(&input, types);
            let exprs = self.conform(&input, types, true)?.into_iter().zip(&attributes);
            let exprs = exprs.map(|(expr, column)| expr.alias(&column.column)).collect();
            let mut plan = build::project(input.plan, exprs)?;
            if all {
                let row = build::columns(&plan);
                plan = self.number_rows(plan, row, Vec::new())?.0;
            }
            sides.push(Resolved { plan, attributes });
        }
        let (mut left, right) = (sides.remove(0), sides.remove(0));
        for (column, other) in left.attributes.iter_mut().zip(&right.attributes) {
            column.shape.nullable &= other.shape.nullable || operator == SetOperator::Except;
        }
        let pairs = build::columns(&left.plan).into_iter().zip(build::columns(&right.plan));
        let conditions = pairs.map(|(left, right)| build::null_safe_equal(left, right)).collect();
        let kind = if operator == SetOperator::Intersect {
            JoinType::LeftSemi
        } else {
            JoinType::LeftAnti
        };
        let kept = if all { left.plan } else { distinct(left.plan)? };
        Resolved {
            plan: build::join(kept, right.plan, kind, conditions)?,
            attributes: left.attributes,
        }
        .visible()
    }
}

fn distinct(plan: LogicalPlan) -> Result<LogicalPlan> {
    let row = build::columns(&plan);
    build::aggregate(plan, row, Vec::new())
}
