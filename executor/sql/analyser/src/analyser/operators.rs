//! Turns the markers in expressions into the operators that compute them. Subqueries have their own file.

use arrow::datatypes::DataType;
use datafusion_expr::{
    Expr, ExprSchemable, LogicalPlan, WindowFrame, WindowFrameBound, WindowFrameUnits,
};
use firesteel_functions::ops::{self, BinaryOp};
use firesteel_functions::random::Draw;
use firesteel_functions::time_window::{Session, Spread};
use firesteel_functions::{Marker, Modifiers, Over, Typed, lookup};

use super::select::PositionedExpr;
use super::{Analyser, build};
use crate::plan::{Custom, Operation, PythonWork};
use crate::{Position, Result, SparkError};

#[derive(Debug, PartialEq, Eq, Hash)]
struct Index;

/// A row's number among all rows, from 0.
pub fn index() -> Typed {
    Marker::call(Index, DataType::Int64, Vec::new()).never_null()
}

pub fn is_draw(expr: &Expr) -> bool {
    Draw::of(expr).is_some() || Marker::<Index>::of(expr).is_some()
}

impl Analyser<'_> {
    /// The plan with the column `name`, which holds the marker's value.
    pub(super) fn add_marked(
        &mut self,
        plan: LogicalPlan,
        marker: &Expr,
        name: &str,
    ) -> Result<LogicalPlan> {
        let made = vec![(name.to_owned(), marker.get_type(plan.schema())?)];
        let (operation, arguments) = if let Some((draw, arguments)) = Draw::of(marker) {
            (Operation::Draw(*draw), arguments)
        } else if let Some((work, arguments)) = Marker::<PythonWork>::of(marker) {
            (Operation::Python(work.clone()), arguments)
        } else if let Some((Spread, [array])) = Marker::of(marker) {
            return build::unnest(plan, vec![(array.clone(), name.to_owned())], false);
        } else if let Some((Session, bounds)) = Marker::of(marker) {
            let bounds = bounds.iter().zip(["start", "end"]).map(|(bound, name)| {
                Ok([Typed::literal(name), build::typed(bound.clone(), &plan)?])
            });
            let span =
                self.builtin("named_struct", bounds.collect::<Result<Vec<_>>>()?.concat())?;
            return build::extend(plan, vec![span.expr.alias(name)]);
        } else {
            (Operation::Index, &[][..])
        };
        Ok(Custom::plan(plan, operation, arguments.to_vec(), made)?)
    }

    pub(super) fn over_window(&self, function: &str, value: Typed, over: Over) -> Result<Typed> {
        let function = lookup(function).ok_or_else(|| SparkError::unsupported(function))?;
        Ok(function.build(
            &self.context,
            vec![value],
            Modifiers { over: Some(over), ..Modifiers::default() },
        )?)
    }

    /// Among rows with equal other keys, joins those whose spans of time touch into one session.
    /// The `keys` are those to be computed, and the `columns` name all of them.
    pub(super) fn merge_sessions(
        &mut self,
        plan: LogicalPlan,
        keys: &mut [Expr],
        columns: &[Expr],
    ) -> Result<LogicalPlan> {
        let bounds_of = |key: &Expr| {
            Marker::<Session>::of(&key.clone().unalias()).map(|(_, arguments)| arguments.to_vec())
        };
        let Some((position, mut bounds)) =
            keys.iter().enumerate().find_map(|(at, key)| Some((at, bounds_of(key)?)))
        else {
            return Ok(plan);
        };
        let name = std::mem::take(&mut keys[position]).qualified_name().1;
        let plan = self.add_operators(plan, keys.iter_mut().chain(&mut bounds))?;
        let plan = build::filter(plan, vec![bounds[1].clone().gt(bounds[0].clone())])?;
        let others =
            keys.iter().map(|key| key.clone().unalias()).filter(|key| key.any_column_refs());
        let others = others.chain(
            columns
                .iter()
                .filter(|expr| {
                    expr.try_as_col().is_some_and(|column| plan.schema().has_column(column))
                })
                .cloned(),
        );
        let (others, start, end) = (
            Vec::from_iter(others),
            build::typed(bounds[0].clone(), &plan)?,
            build::typed(bounds[1].clone(), &plan)?,
        );
        let over = |units, last, partition_by| Over {
            partition_by,
            order_by: vec![bounds[0].clone().sort(true, true)],
            frame: WindowFrame::new_bounds(
                units,
                WindowFrameBound::Preceding(super::window::UNBOUNDED),
                last,
            ),
        };
        let earlier =
            over(WindowFrameUnits::Rows, WindowFrameBound::Preceding(1_u64.into()), others.clone());
        let is_first = ops::binary(
            &self.context,
            BinaryOp::Gt,
            start.clone(),
            self.over_window("max", end.clone(), earlier)?,
        )?;
        let number = self.over_window(
            "count_if",
            is_first,
            over(WindowFrameUnits::Range, WindowFrameBound::CurrentRow, others.clone()),
        )?;
        let whole = over(
            WindowFrameUnits::Rows,
            WindowFrameBound::Following(super::window::UNBOUNDED),
            [others, vec![number.expr]].concat(),
        );
        let (start, end) =
            (self.over_window("min", start, whole.clone())?, self.over_window("max", end, whole)?);
        keys[position] = self
            .builtin(
                "named_struct",
                vec![Typed::literal("start"), start, Typed::literal("end"), end],
            )?
            .expr
            .alias(name);
        self.windows(
            plan,
            &mut [PositionedExpr { expr: &mut keys[position], at: Position::NOWHERE }],
        )
    }
}
