//! Grouping, with or without grouping sets.
//!
//! The keys of an `Aggregate` node are plain columns, and its functions have aliases.

use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, ExprSchemable, LogicalPlan, lit, when};
use firesteel_functions::{Typed, ops};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::call::{is_aggregate, is_window};
use super::expression::{Names, Term};
use super::scope::Attribute;
use super::select::{PositionedExpr, ordinal};
use super::{Analyser, build};
use crate::plan::Expand;
use crate::tree::Grouping;
use crate::{Position, Result, SparkError};

/// A call of `grouping` or `grouping_id`: a constant for each grouping set, so one more key.
pub struct GroupingCall {
    output: Attribute,
    /// Empty for all the keys.
    keys: Vec<Expr>,
    at: Position,
}

/// Gives each distinct expression one column.
#[derive(Default)]
pub struct Extracted(IndexMap<Expr, String>);

impl Extracted {
    pub fn get(&self, expr: &Expr) -> Option<Expr> {
        self.0.get(expr).map(|name| build::column(name))
    }

    pub fn column(&mut self, expr: &Expr, name: impl FnOnce() -> String) -> Expr {
        self.get(expr).unwrap_or_else(|| {
            let name = name();
            let column = build::column(&name);
            self.0.insert(expr.clone(), name);
            column
        })
    }

    pub fn aliased(self) -> Vec<Expr> {
        self.0.into_iter().map(|(expr, name)| expr.alias(name)).collect()
    }
}

impl Analyser<'_> {
    pub(super) fn grouping(&mut self, key: Expr, at: Position) -> Typed {
        self.grouping_call(vec![key], &DataType::Int8, at)
    }

    pub(super) fn grouping_id(&mut self, keys: Vec<Expr>, at: Position) -> Typed {
        self.grouping_call(keys, &DataType::Int64, at)
    }

    fn grouping_call(&mut self, keys: Vec<Expr>, data_type: &DataType, at: Position) -> Typed {
        let same = |call: &&GroupingCall| call.keys == keys && call.output.data_type == *data_type;
        if let Some(call) = self.groupings.iter().find(same) {
            return call.output.value();
        }
        let output =
            self.attribute_for("grouping", &Typed::new(Expr::default(), data_type.clone(), false));
        let value = output.value();
        self.groupings.push(GroupingCall { output, keys, at });
        value
    }

    /// Fails if there is a call that no grouping sets have answered.
    pub(super) fn refuse_groupings(&self) -> Result<()> {
        let message = "grouping and grouping_id need GROUPING SETS, ROLLUP or CUBE.";
        let first = self.groupings.first();
        first.map_or(Ok(()), |call| Err(call.at.error("UNSUPPORTED_GROUPING_EXPRESSION", message)))
    }

    pub(super) fn grouping_keys(
        &mut self,
        grouping: Option<&Grouping>,
        names: Names,
    ) -> Result<Vec<Term>> {
        let is_computed =
            |term: &Term| build::contains(&term.value.expr, |e| is_aggregate(e) || is_window(e));
        let keys = match grouping {
            None => return Ok(Vec::new()),
            Some(Grouping::All) => {
                return Ok(names.items.iter().filter(|item| !is_computed(item)).cloned().collect());
            }
            Some(Grouping::Keys(keys) | Grouping::Sets { keys, .. }) => keys,
        };
        let names = Names { items: names.items, ..Names::of(names.columns, "GROUP BY") };
        let resolve = |key: &crate::tree::Expression| {
            let (term, condition) = match ordinal(key, names.items, names.clause)? {
                Some(item) => (self.copied(item)?, "GROUP_BY_POS_AGGREGATE"),
                None => (self.expression(key, names)?, "GROUP_BY_AGGREGATE"),
            };
            if is_computed(&term) {
                let message =
                    format!("GROUP BY cannot hold {}, an aggregate or window function.", term.text);
                return Err(key.at.error(condition, message));
            }
            Ok(term)
        };
        keys.iter().map(resolve).collect()
    }

    /// Groups `plan`, whose columns are `input`, and rewrites `exprs` over the result.
    pub(super) fn aggregate(
        &mut self,
        plan: LogicalPlan,
        input: &[Attribute],
        terms: Vec<Term>,
        sets: Option<&[Vec<usize>]>,
        exprs: &mut [PositionedExpr],
    ) -> Result<LogicalPlan> {
        let (mut keys, mut computed, mut key_columns) =
            (Extracted::default(), Vec::new(), Vec::new());
        for term in terms {
            key_columns.push(keys.column(&term.value.expr, || {
                match ops::normalize(term.value.clone()).expr {
                    Expr::Column(column) if sets.is_none() => column.name,
                    expr => {
                        let name = self.column_name(&term.text);
                        computed.push(expr.alias(&name));
                        name
                    }
                }
            }));
        }
        let mut calls = Extracted::default();
        for PositionedExpr { expr, at } in exprs {
            let ungrouped = |name: &str| {
                let column = input.iter().find(|column| column.column == name);
                column.map_or(Ok(None), |column| {
                    Err(not_grouped(column, keys.0.is_empty()).or_at(*at))
                })
            };
            build::replace(expr, |part| match part {
                _ if let Some(key) = keys.get(part) => Ok(Some(key)),
                Expr::AggregateFunction(call) => {
                    Ok(Some(calls.column(part, || self.column_name(call.func.name()))))
                }
                Expr::Column(column) => ungrouped(&column.name),
                _ => Ok(None),
            })?;
        }
        let mut calls = calls.aliased();
        if calls.is_empty() && keys.0.is_empty() && sets.is_none() {
            calls.push(self.count_rows()?.alias(self.column_name("count")));
        }
        let plan = self.merge_sessions(plan, &mut computed, &key_columns)?;
        let plan = self.add_operators(plan, computed.iter_mut().chain(&mut calls))?;
        let plan = build::extend(plan, computed)?;
        let (plan, groups) = match sets {
            Some(sets) => {
                let sets =
                    sets.iter().map(|set| set.iter().map(|index| &key_columns[*index]).collect());
                self.expand(plan, &keys, sets.collect(), &calls)?
            }
            None => (plan, key_columns.into_iter().unique().collect()),
        };
        self.group(plan, groups, calls)
    }

    /// Repeats each row for every set, with nulls for the keys outside it. Gives the keys to group by.
    fn expand(
        &mut self,
        plan: LogicalPlan,
        keys: &Extracted,
        sets: Vec<IndexSet<&Expr>>,
        calls: &[Expr],
    ) -> Result<(LogicalPlan, Vec<Expr>)> {
        let inputs = calls.iter().flat_map(Expr::column_refs).sorted().dedup().collect_vec();
        self.count_cells(sets.len() * (keys.0.len() + self.groupings.len() + inputs.len()))?;
        let mut fields = Vec::new();
        let mut rows = vec![Vec::new(); sets.len()];
        let mut add = |name: &str, data_type: &DataType, value: &dyn Fn(usize) -> Result<Expr>| {
            fields.push((name.to_owned(), data_type.clone(), true));
            rows.iter_mut()
                .enumerate()
                .try_for_each(|(set, row)| value(set).map(|value| row.push(value)))?;
            Ok::<_, SparkError>(build::column(name))
        };
        // The set's number keeps its nulls apart from the data's, and from a repeat of the set.
        let mut groups =
            vec![add(&self.column_name("set"), &DataType::Int32, &|set| Ok(lit(set as i32)))?];
        for name in keys.0.values() {
            let key = build::column(name);
            let data_type = key.get_type(plan.schema())?;
            let null = lit(ScalarValue::try_new_null(&data_type)?);
            let value =
                |set: usize| Ok(if sets[set].contains(&key) { &key } else { &null }.clone());
            groups.push(add(name, &data_type, &value)?);
        }
        for GroupingCall { output, keys: asked, at } in std::mem::take(&mut self.groupings) {
            let all = || keys.0.values().map(|name| build::column(name)).collect_vec();
            let asked: Option<Vec<_>> = match asked.is_empty() {
                true => Some(all()),
                false => asked.iter().map(|key| keys.get(key)).collect(),
            };
            let (condition, message) = match output.data_type {
                DataType::Int8 => {
                    ("GROUPING_COLUMN_MISMATCH", "grouping takes one of the grouping keys.")
                }
                _ => (
                    "GROUPING_ID_COLUMN_MISMATCH",
                    "grouping_id takes all the grouping keys (64 at most) in order, or none.",
                ),
            };
            let fits = |asked: &Vec<Expr>| {
                output.data_type == DataType::Int8 || *asked == all() && asked.len() <= 64
            };
            let asked = asked.filter(fits).ok_or_else(|| at.error(condition, message))?;
            let value = |set: usize| {
                let bits = asked
                    .iter()
                    .fold(0_i64, |bits, key| bits << 1 | i64::from(!sets[set].contains(key)));
                Ok(lit(ScalarValue::from(bits).cast_to(&output.data_type)?))
            };
            groups.push(add(&output.column, &output.data_type, &value)?);
        }
        for column in inputs {
            let passed = Expr::Column(column.clone());
            add(&column.name, &passed.get_type(plan.schema())?, &|_| Ok(passed.clone()))?;
        }
        Ok((Expand::plan(plan, rows, build::schema(fields)?), groups))
    }
}

/// The column of `plan` that an aliased aggregate function gives. Where that is null for want of a
/// group, the function's value over no rows.
pub fn or_empty_value(call: &Expr, plan: &LogicalPlan) -> Result<Expr> {
    let result = build::column(&call.qualified_name().1);
    let Expr::AggregateFunction(call) = call.clone().unalias() else { return Ok(result) };
    let empty = call.func.default_value(&result.get_type(plan.schema())?)?;
    if empty.is_null() {
        return Ok(result);
    }
    Ok(when(result.clone().is_null(), lit(empty)).otherwise(result)?)
}

fn not_grouped(column: &Attribute, no_keys: bool) -> SparkError {
    let condition = if no_keys { "MISSING_GROUP_BY" } else { "MISSING_AGGREGATION" };
    let message = format!(
        "The column `{}` is neither in GROUP BY nor inside an aggregate function such as any_value.",
        column.name
    );
    SparkError::new(condition, message)
}
