//! The operators that only DataFrames have.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use datafusion_expr::{Expr, JoinType, LogicalPlan, Sort, SortExpr, lit};
use firesteel_functions::random::{Draw, Seed};
use firesteel_functions::time_window::Spread;
use firesteel_functions::types::same_name;
use firesteel_functions::{Marker, Typed, cast, partition_hash};
use itertools::Itertools;

use super::expression::Names;
use super::frame::Observation;
use super::relation::check_partitions;
use super::{Analyser, Resolved, build};
use crate::plan::{Custom, Operation};
use crate::tree::{
    Expression, ExpressionKind, FrameOperation, Placement, Relation, RelationKind, SortKey,
};
use crate::{Position, Result, SparkError};

/// From so many columns on, it pays to pass them on as they are when others are added.
const WIDE_COLUMNS: usize = 16;

fn is_unresolved(error: &SparkError) -> bool {
    error.is("UNRESOLVED_COLUMN") || error.is("CANNOT_RESOLVE_DATAFRAME_COLUMN")
}

impl Analyser<'_> {
    pub(super) fn frame_operation(
        &mut self,
        input: &Relation,
        operation: &FrameOperation,
        at: Position,
    ) -> Result<Resolved> {
        let (rows, outer_queries) = (self.relation(input)?, self.environment.outer.len());
        let error = match self.operate(rows, operation, at) {
            Err(error)
                if matches!(operation, FrameOperation::Filter(_) | FrameOperation::Sort { .. }) =>
            {
                error
            }
            outcome => return outcome,
        };
        self.environment.outer.truncate(outer_queries);
        self.groupings.clear();
        // The second try builds the same operators again.
        let reached = std::mem::replace(&mut self.deepest, self.depth);
        let mut below = input;
        let again = loop {
            below = match (&below.kind, operation) {
                (RelationKind::Analysed(frame), _) => &frame.tree,
                (RelationKind::Tagged { input, .. }, _) => input,
                (RelationKind::Aggregate { .. }, FrameOperation::Filter(condition)) => {
                    break self.select(
                        &RelationKind::Having {
                            input: below.clone().into(),
                            condition: condition.clone(),
                        }
                        .at(at),
                    );
                }
                (RelationKind::Aggregate { .. }, FrameOperation::Sort { keys, .. }) => {
                    break self.select(
                        &RelationKind::Sort { input: below.clone().into(), keys: keys.clone() }
                            .at(at),
                    );
                }
                _ if is_unresolved(&error) => {
                    break self.widened(input).and_then(|rows| self.operate(rows, operation, at));
                }
                _ => return Err(error),
            };
        };
        self.deepest = self.deepest.max(reached);
        again.and_then(Resolved::visible).map_err(|_| error)
    }

    /// Resolves the relation anew, keeping within reach the columns that it drops.
    fn widened(&mut self, relation: &Relation) -> Result<Resolved> {
        use FrameOperation::{Drop, Filter, Select, WithColumns};
        match &relation.kind {
            RelationKind::Analysed(frame)
                if let RelationKind::Tagged { input, .. } = &frame.tree.kind
                    && let RelationKind::Frame { .. } = input.kind =>
            {
                let context = std::mem::replace(&mut self.context, frame.context);
                let rows = self.widened(&frame.tree);
                self.context = context;
                rows
            }
            RelationKind::Tagged { input, plan_id } => Ok(self.widened(input)?.tagged(*plan_id)),
            RelationKind::Frame {
                input,
                operation:
                    operation @ (Select(_)
                    | WithColumns(_)
                    | Drop { .. }
                    | Filter(_)
                    | FrameOperation::Sort { .. }),
            } => {
                let rows = self.widened(input)?;
                self.keeps_dropped = true;
                let rows = self.operate(rows, operation, relation.at);
                self.keeps_dropped = false;
                rows
            }
            _ => self.relation(relation),
        }
    }

    fn operate(
        &mut self,
        rows: Resolved,
        operation: &FrameOperation,
        at: Position,
    ) -> Result<Resolved> {
        let names = Names::of(&rows.attributes, "WHERE");
        let shown = || rows.attributes.iter().filter(|column| !column.hidden).enumerate();
        let plan = match operation {
            FrameOperation::Select(items) => return self.project(rows, items, at),
            FrameOperation::WithColumns(added) => {
                let name =
                    |item: &'_ Expression| item.aliases().first().cloned().unwrap_or_default();
                let added = added.iter().map(|item| (name(item), item)).collect_vec();
                if let Some((name, _)) =
                    added.iter().duplicates_by(|(name, _)| name.to_lowercase()).next()
                {
                    return Err(SparkError::new(
                        "COLUMN_ALREADY_EXISTS",
                        format!("The column `{name}` is given twice."),
                    ));
                }
                let is_new = |name: &str| !shown().any(|(_, column)| same_name(name, &column.name));
                if rows.attributes.len() >= WIDE_COLUMNS
                    && added.iter().all(|(name, _)| is_new(name))
                    && let Some(rows) = self.append(&rows, &added, at)?
                {
                    return Ok(rows);
                }
                let replaced = shown().map(|(index, column)| {
                    match added.iter().find(|(name, _)| same_name(name, &column.name)) {
                        Some((_, item)) => (*item).clone(),
                        None => ExpressionKind::Column(index).at(at),
                    }
                });
                let new = added.iter().filter(|(name, _)| is_new(name));
                let items = replaced.chain(new.map(|(_, item)| (*item).clone())).collect_vec();
                return self.project(rows, &items, at);
            }
            FrameOperation::Drop { names: unwanted, columns } => {
                let mut dropped = Vec::new();
                for column in columns {
                    match self.expression(column, names) {
                        Err(error) if !is_unresolved(&error) => return Err(error),
                        term => dropped.extend(term.map(|term| term.value.expr)),
                    }
                }
                let kept = shown().filter(|(_, column)| {
                    !dropped.contains(&column.expr())
                        && !unwanted.iter().any(|name| same_name(name, &column.name))
                });
                let items =
                    kept.map(|(index, _)| ExpressionKind::Column(index).at(at)).collect_vec();
                return self.project(rows, &items, at);
            }
            FrameOperation::Filter(condition) => {
                let condition = self.condition(condition, names)?;
                self.filter(rows.plan, condition)?
            }
            FrameOperation::Sort { keys, global } => {
                let (plan, keys, order) = self.ordering(rows.plan, keys, names)?;
                let sort = |(key, options): (Expr, SortOptions)| {
                    SortExpr::new(key, !options.descending, options.nulls_first)
                };
                match global {
                    true => LogicalPlan::Sort(Sort {
                        expr: keys.into_iter().zip(order).map(sort).collect(),
                        input: Arc::new(plan),
                        fetch: None,
                    }),
                    false => Custom::plan(plan, Operation::SortWithin(order), keys, Vec::new())?,
                }
            }
            FrameOperation::Place(Placement::Hash(keys, count))
                if keys.is_empty() || count.is_none() =>
            {
                return self.repartition(rows, *count, keys);
            }
            FrameOperation::Place(placement) => self.place(rows.plan, placement, names)?,
            FrameOperation::Sample { bounds, with_replacement, seed } => {
                self.sample(rows.plan, *bounds, *with_replacement, *seed)?
            }
            FrameOperation::Parse { parser, row } => {
                let lines = shown().take(1).map(|(_, column)| column.expr()).collect();
                let fields = firesteel_functions::types::parts(row).iter();
                let attributes = fields
                    .map(|field| self.attribute(field.name(), field.data_type()))
                    .collect_vec();
                let made = attributes.iter().map(|it| (it.column.clone(), it.data_type.clone()));
                let operation = Operation::Parse(parser.clone());
                let plan = Custom::plan(rows.plan, operation, lines, made.collect())?;
                return Ok(Resolved { plan, attributes });
            }
            FrameOperation::Tail(count) => {
                Custom::plan(rows.plan, Operation::Tail(*count), Vec::new(), Vec::new())?
            }
            FrameOperation::Zip(other) => return self.zip(rows, other),
            FrameOperation::Observe { name, metrics } => {
                let input =
                    Resolved { plan: rows.plan.clone(), attributes: rows.attributes.clone() };
                let metrics = self.summarise(input, metrics, at)?.query()?;
                self.observations.push(Arc::new(Observation {
                    name: name.clone(),
                    rows: rows.plan.clone(),
                    metrics,
                }));
                rows.plan
            }
            FrameOperation::Apply { function, keys, other, barrier } => {
                return self.apply_python(
                    rows,
                    function,
                    keys.as_deref(),
                    other.as_ref(),
                    *barrier,
                );
            }
        };
        Ok(Resolved { plan, attributes: rows.attributes })
    }

    /// Adds columns, and passes the others on without resolving each again. `None` if that would
    /// not give what a projection of them all gives.
    fn append(
        &mut self,
        rows: &Resolved,
        added: &[(String, &Expression)],
        at: Position,
    ) -> Result<Option<Resolved>> {
        if self.keeps_dropped || rows.attributes.iter().any(|column| column.hidden) {
            return Ok(None);
        }
        let items = added.iter().map(|(_, item)| (*item).clone()).collect_vec();
        let input = Resolved { plan: rows.plan.clone(), attributes: rows.attributes.clone() };
        self.count_cells(rows.attributes.len())?;
        self.keeps_dropped = true;
        let mut output = self.project(input, &items, at)?;
        // An aggregate passes nothing on.
        let Some(first) = output.attributes.iter().position(|column| column.dropped) else {
            return Ok(None);
        };
        output.attributes.rotate_left(first);
        for column in &mut output.attributes {
            (column.hidden, column.dropped) = (false, false);
        }
        Ok(Some(output))
    }

    fn ordering(
        &mut self,
        plan: LogicalPlan,
        keys: &[SortKey],
        names: Names,
    ) -> Result<(LogicalPlan, Vec<Expr>, Vec<SortOptions>)> {
        let (names, mut exprs) = (Names { clause: "ORDER BY", windows: true, ..names }, Vec::new());
        for key in keys {
            exprs.push(super::select::orderable(self.expression(&key.value, names)?.value)?.expr);
        }
        let mut placed = exprs
            .iter_mut()
            .map(|expr| super::select::PositionedExpr { expr, at: keys[0].value.at })
            .collect_vec();
        let plan = self.windows(plan, &mut placed)?;
        let plan = self.add_operators(plan, &mut exprs)?;
        Ok((
            plan,
            exprs,
            keys.iter().map(|key| SortOptions::new(!key.ascending, key.nulls_first)).collect(),
        ))
    }

    /// A count of partitions is met with Spark's hash, so that rows lie where they would there.
    fn place(
        &mut self,
        plan: LogicalPlan,
        placement: &Placement,
        names: Names,
    ) -> Result<LogicalPlan> {
        let (number, count) = match placement {
            Placement::Coalesce(count) => {
                return Ok(Custom::plan(
                    plan,
                    Operation::Coalesce(*count),
                    Vec::new(),
                    Vec::new(),
                )?);
            }
            Placement::Range(keys, count) => {
                count.map_or(Ok(()), check_partitions)?;
                let (plan, keys, order) = self.ordering(plan, keys, names)?;
                return Ok(Custom::plan(plan, Operation::Ranges(order, *count), keys, Vec::new())?);
            }
            Placement::Direct(number, count) => (self.expression(number, names)?.value, *count),
            Placement::Hash(keys, count) => {
                let keys = self.expressions(keys, names)?.into_iter().map(|key| key.value);
                (partition_hash(&self.context, keys.collect())?, count.unwrap_or(1))
            }
        };
        check_partitions(count)?;
        let number =
            self.builtin("zeroifnull", vec![cast(&self.context, number, &DataType::Int32)?])?;
        let mut number = self.builtin("pmod", vec![number, Typed::literal(count as i32)])?.expr;
        let plan = self.add_operators(plan, [&mut number])?;
        Ok(Custom::plan(plan, Operation::Place(count), vec![number], Vec::new())?)
    }

    fn sample(
        &mut self,
        plan: LogicalPlan,
        (low, high): (f64, f64),
        with_replacement: bool,
        seed: i64,
    ) -> Result<LogicalPlan> {
        const ROUNDING: f64 = 1e-6;
        if !(-ROUNDING..=if with_replacement { 1e6 } else { 1.0 + ROUNDING })
            .contains(&(high - low))
        {
            return Err(SparkError::new(
                "INVALID_FRACTION_OF_SAMPLE",
                format!("A sample cannot take the fraction {}.", high - low),
            ));
        }
        if with_replacement {
            let copies = self.builtin(
                "array_repeat",
                vec![Typed::literal(true), Draw::Poisson(seed, (high - low).to_bits()).call()],
            )?;
            return self.add_operators(
                plan,
                [&mut Marker::call(Spread, DataType::Boolean, vec![copies]).expr],
            );
        }
        let draw = Draw::Uniform(Seed::new(seed)).call().expr;
        self.filter(plan, draw.clone().gt_eq(lit(low)).and(draw.lt(lit(high))))
    }

    fn zip(&mut self, left: Resolved, right: &Relation) -> Result<Resolved> {
        let right = self.relation(right)?;
        fn source(mut plan: &LogicalPlan) -> &LogicalPlan {
            let adds_column =
                |custom: &Custom| custom.operation.keeps_input() && !custom.made.is_empty();
            while let [input] = plan.inputs()[..]
                && (matches!(plan, LogicalPlan::Projection(_))
                    || Custom::of(plan).is_some_and(adds_column))
            {
                plan = input;
            }
            plan
        }
        if source(&left.plan) != source(&right.plan) {
            return Err(SparkError::new(
                "ZIP_PLANS_NOT_MERGEABLE",
                "zip takes two projections of the same DataFrame.",
            ));
        }
        let (left, right) = (left.visible()?, self.renewed(right.visible()?)?);
        let [ours, theirs] = [left.plan, right.plan].map(|plan| {
            let mut index = super::operators::index().expr;
            self.add_operators(plan, [&mut index]).map(|plan| (plan, index))
        });
        let ((left_plan, ours), (right_plan, theirs)) = (ours?, theirs?);
        let joined =
            build::join(left_plan, right_plan, JoinType::Inner, vec![ours.clone().eq(theirs)])?;
        let plan = LogicalPlan::Sort(Sort {
            expr: vec![ours.sort(true, true)],
            input: Arc::new(joined),
            fetch: None,
        });
        Ok(Resolved { plan, attributes: [left.attributes, right.attributes].concat() })
    }
}
