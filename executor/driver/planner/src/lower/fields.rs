//! Finds which fields of a table's structs a plan uses, so that a scan can leave the others null.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_common::{DFSchema, JoinType, Result};
use datafusion_expr::{Expr, LogicalPlan, TableScan};
use firesteel_functions::{ops, types};
use firesteel_sql::plan::Custom;
use itertools::Itertools;

/// What a plan needs of a value. For an array, it is what the plan needs of each element.
#[derive(Clone, PartialEq)]
enum Usage {
    Whole,
    /// Whether it is null, and the fields at these places.
    Fields(BTreeMap<usize, Usage>),
}

const NO_FIELD: Usage = Usage::Fields(BTreeMap::new());

impl Usage {
    fn add(&mut self, more: Self) {
        match (self, more) {
            (Self::Fields(fields), Self::Fields(more)) => {
                for (place, usage) in more {
                    fields.entry(place).or_insert(NO_FIELD).add(usage);
                }
            }
            (usage, _) => *usage = Self::Whole,
        }
    }

    /// The field without the fields within it that are not used.
    fn narrow(&self, field: &Field) -> Field {
        let narrower = match (self, field.data_type()) {
            (Self::Fields(_), DataType::List(element)) => {
                DataType::List(self.narrow(element).into())
            }
            (Self::Fields(used), whole @ DataType::Struct(fields)) if types::is_struct(whole) => {
                DataType::Struct(
                    used.iter().map(|(at, usage)| usage.narrow(&fields[*at])).collect(),
                )
            }
            (_, whole) => whole.clone(),
        };
        field.clone().with_data_type(narrower)
    }
}

/// The usage of each of a table's columns, by the address of its scan in the plan.
#[derive(Default)]
pub(super) struct UsedFields(HashMap<usize, Vec<Usage>>);

impl UsedFields {
    pub(super) fn of(plan: &LogicalPlan) -> Result<Self> {
        let has_struct = |field: &FieldRef| types::holds(field.data_type(), types::is_struct);
        let scans_structs = |node: &LogicalPlan| match node {
            LogicalPlan::TableScan(scan) => {
                Ok(scan.projected_schema.fields().iter().any(has_struct)
                    || !scan.filters.is_empty()
                        && scan.source.schema().fields().iter().any(has_struct))
            }
            _ => Ok(false),
        };
        let mut found = Self::default();
        if plan.exists(scans_structs)? {
            found.visit(plan, vec![Usage::Whole; plan.schema().fields().len()])?;
        }
        Ok(found)
    }

    /// The table's columns of which the plan uses only some fields, each with only those.
    pub(super) fn narrowed(&self, scan: &TableScan) -> Vec<Field> {
        let Some(usages) = self.0.get(&std::ptr::from_ref(scan).addr()) else { return Vec::new() };
        let narrower = |(usage, column): (&Usage, &Arc<Field>)| {
            Some(usage.narrow(column)).filter(|narrow| narrow != column.as_ref())
        };
        usages.iter().zip(scan.source.schema().fields()).filter_map(narrower).collect()
    }

    /// `outputs` is the usage of each of the plan's columns.
    #[recursive::recursive]
    fn visit(&mut self, plan: &LogicalPlan, outputs: Vec<Usage>) -> Result<()> {
        let inputs = plan.inputs();
        match plan {
            LogicalPlan::TableScan(scan) => return self.scan(scan, outputs),
            LogicalPlan::Union(_) => {
                return inputs.iter().try_for_each(|input| self.visit(input, outputs.clone()));
            }
            _ => {}
        }
        let schemas = inputs.iter().map(|input| input.schema().as_ref()).collect_vec();
        let mut columns = Columns::unused(&schemas);
        match plan {
            LogicalPlan::Projection(projection) => {
                for (expr, usage) in projection.expr.iter().zip(outputs) {
                    columns.note(expr, usage)?;
                }
            }
            _ => {
                match passed_on(plan, columns.usages.len()) {
                    Some(sources) => {
                        for (source, usage) in sources.into_iter().zip(outputs) {
                            columns.usages[source].add(usage);
                        }
                    }
                    None => columns.usages.fill(Usage::Whole),
                }
                // An `Unnest` takes its arrays apart, and uses nothing of their elements.
                if !matches!(plan, LogicalPlan::Unnest(_)) {
                    for expr in plan.expressions() {
                        columns.note(&expr, Usage::Whole)?;
                    }
                }
            }
        }
        let mut usages = columns.usages.into_iter();
        inputs.iter().try_for_each(|input| {
            self.visit(input, usages.by_ref().take(input.schema().fields().len()).collect())
        })
    }

    fn scan(&mut self, scan: &TableScan, outputs: Vec<Usage>) -> Result<()> {
        let table =
            DFSchema::try_from_qualified_schema(scan.table_name.clone(), &scan.source.schema())?;
        let schemas = [&table];
        let mut columns = Columns::unused(&schemas);
        let address = std::ptr::from_ref(scan).addr();
        // Two parts of a plan may share one scan.
        if let Some(earlier) = self.0.remove(&address) {
            columns.usages = earlier;
        }
        for (place, usage) in outputs.into_iter().enumerate() {
            let place = scan.projection.as_ref().map_or(place, |places| places[place]);
            columns.usages[place].add(usage);
        }
        scan.filters.iter().try_for_each(|filter| columns.note(filter, Usage::Whole))?;
        self.0.insert(address, columns.usages);
        Ok(())
    }
}

/// For each of an operator's leading columns, the place among the `width` columns of its inputs of
/// the one that it passes on. `None` if it may use them in ways that its expressions do not show.
fn passed_on(plan: &LogicalPlan, width: usize) -> Option<Vec<usize>> {
    let count = match plan {
        LogicalPlan::Aggregate(_) => 0,
        LogicalPlan::Filter(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::Repartition(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::SubqueryAlias(_)
        | LogicalPlan::Window(_) => width,
        LogicalPlan::Join(join) => match join.join_type {
            JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full => width,
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => {
                join.left.schema().fields().len()
            }
            _ => return None,
        },
        LogicalPlan::Unnest(unnest) if unnest.struct_type_columns.is_empty() => {
            return Some(unnest.dependency_indices.clone());
        }
        _ => Custom::of(plan)?.operation.keeps_input().then_some(width)?,
    };
    Some((0..count).collect())
}

/// The columns of an operator's inputs, in a row.
struct Columns<'a> {
    schemas: &'a [&'a DFSchema],
    usages: Vec<Usage>,
}

impl<'a> Columns<'a> {
    fn unused(schemas: &'a [&'a DFSchema]) -> Self {
        let width = schemas.iter().map(|schema| schema.fields().len()).sum();
        Self { schemas, usages: vec![NO_FIELD; width] }
    }

    /// Adds what is needed of the columns to give that `usage` of the expression.
    #[recursive::recursive]
    fn note(&mut self, expr: &Expr, usage: Usage) -> Result<()> {
        match expr {
            Expr::Column(column) => {
                let mut start = 0;
                for schema in self.schemas {
                    if let Some(place) = schema.maybe_index_of_column(column) {
                        self.usages[start + place].add(usage.clone());
                    }
                    start += schema.fields().len();
                }
                Ok(())
            }
            Expr::Alias(alias) => self.note(&alias.expr, usage),
            Expr::IsNull(value) | Expr::IsNotNull(value) => self.note(value, NO_FIELD),
            _ if let Some((holder, place)) = ops::as_field(expr) => {
                self.note(holder, Usage::Fields([(place, usage)].into()))
            }
            _ => {
                let noted = expr.apply_children(|operand| {
                    self.note(operand, Usage::Whole).map(|()| TreeNodeRecursion::Continue)
                });
                noted.map(drop)
            }
        }
    }
}
