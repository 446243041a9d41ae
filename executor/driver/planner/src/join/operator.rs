//! Builds the operator for a join whose sides are in place.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion_common::{DFSchema, JoinSide, JoinType, NullEquality, Result};
use datafusion_expr::Expr;
use datafusion_physical_expr::expressions::col;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::joins::utils::{ColumnIndex, JoinFilter, build_join_schema};
use datafusion_physical_plan::joins::{HashJoinExecBuilder, NestedLoopJoinExec, PartitionMode};
use firesteel_jobs::Determinism;
use firesteel_stage::{Step, StepExec};
use itertools::Itertools;

use crate::estimate::Estimate;
use crate::fragment::{Fragment, Layout, physical};
use crate::lower::mentions;
use crate::tree::{Join, Name};

/// What DataFusion calls the column that a mark join adds.
const MARK: &str = "mark";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    /// The build side is one partition, which all tasks on an executor share.
    Broadcast,
    /// Each task joins its own partition of both sides.
    Partitioned,
}

/// Joins left and right into `columns`, with side `build` held in memory.
pub(super) fn joined(
    build: usize,
    sides: [Fragment; 2],
    join: &Join,
    method: Method,
    columns: &[Name],
) -> Result<Fragment> {
    let (build_side, probe_side) = (&sides[build], &sides[1 - build]);
    let schemas = [build_side.schema(), probe_side.schema()];
    let kind = if build == 0 { join.kind } else { join.kind.swap() };
    let filter = join.filter.as_ref().map(|filter| join_filter(filter, &schemas[0], &schemas[1]));
    let filter = filter.transpose()?;
    let (whole, _) = build_join_schema(&schemas[0], &schemas[1], &kind);
    let produced =
        columns.iter().map(|name| if *name == join.mark { MARK } else { name }.to_owned());
    let produced = produced.collect_vec();
    let projection: Vec<_> = produced.iter().map(|name| whole.index_of(name)).try_collect()?;
    let projection = (!projection.is_empty()).then_some(projection);

    let (left, right) = (build_side.plan.clone(), probe_side.plan.clone());
    let (mut plan, spilling): (Arc<dyn ExecutionPlan>, _) = if join.keys.is_empty() {
        let plan = NestedLoopJoinExec::try_new(left, right, filter, &kind, projection)?;
        (Arc::new(plan), Some(Step::NestedLoop(())))
    } else {
        let on = join
            .keys
            .iter()
            .map(|pair| Ok((col(&pair[build], &schemas[0])?, col(&pair[1 - build], &schemas[1])?)));
        let builder = HashJoinExecBuilder::new(left, right, on.collect::<Result<_>>()?, kind)
            .with_filter(filter)
            .with_projection(projection)
            .with_partition_mode(match method {
                Method::Broadcast => PartitionMode::CollectLeft,
                Method::Partitioned => PartitionMode::Partitioned,
            })
            .with_null_equality(match join.nulls_match {
                true => NullEquality::NullEqualsNull,
                false => NullEquality::NullEqualsNothing,
            });
        (builder.build_exec()?, (method == Method::Partitioned).then_some(Step::SpillableJoin(())))
    };

    let mut lineage = probe_side.lineage.clone();
    lineage.add(build_side.lineage.clone());
    join.filter.iter().for_each(|filter| lineage.evaluate(filter));
    if let Some(step) = spilling {
        lineage.apply(Determinism::Unordered);
        plan = StepExec::over(step, plan);
    }
    let estimate = Estimate::of_join([&sides[0].estimate, &sides[1].estimate], join);
    let layout = layout(&sides[if join.kind == JoinType::Inner { 1 - build } else { 0 }], join);
    let output = Fragment { layout, ..Fragment::new(plan, estimate, lineage) };
    if produced == columns { output } else { output.rename(&produced, columns)? }.keep(columns)
}

/// Rows stay where `side` had them, and after an inner join, equal keys tell their place as well.
fn layout(side: &Fragment, join: &Join) -> Option<Layout> {
    let mut layout = side.layout.clone().filter(|_| join.kind != JoinType::Full)?;
    for equal in layout.keys.iter_mut().filter(|_| join.kind == JoinType::Inner) {
        for pair in &join.keys {
            if pair.iter().any(|key| equal.contains(key)) {
                equal.extend(pair.clone());
            }
        }
    }
    Some(layout)
}

fn join_filter(predicate: &Expr, left: &Schema, right: &Schema) -> Result<JoinFilter> {
    let (mut indices, mut fields) = (Vec::new(), Vec::new());
    for (side, schema) in [(JoinSide::Left, left), (JoinSide::Right, right)] {
        for (index, field) in schema.fields().iter().enumerate() {
            if mentions(predicate, field.name()) {
                indices.push(ColumnIndex { index, side });
                fields.push(Field::clone(field).with_nullable(true));
            }
        }
    }
    let schema = DFSchema::try_from(Schema::new(fields))?;
    Ok(JoinFilter::new(physical(predicate, &schema)?, indices, Arc::clone(schema.inner())))
}
