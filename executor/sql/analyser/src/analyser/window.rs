//! `OVER` clauses, and the nodes that compute window functions.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::{
    Cast, Expr, LogicalPlan, SortExpr, Window, WindowFrame, WindowFrameBound, WindowFrameUnits,
};
use firesteel_functions::interval::{self, IntervalType, Unit};
use firesteel_functions::types::same_name;
use firesteel_functions::{Kind, Modifiers, Over, Typed, cast, ops, types};
use indexmap::IndexMap;
use itertools::Itertools;

use super::aggregate::Extracted;
use super::call::is_window;
use super::expression::{Names, Term};
use super::select::PositionedExpr;
use super::{Analyser, build};
use crate::tree::{self, Bound, Expression, Frame};
use crate::{Result, SparkError};

pub const UNBOUNDED: ScalarValue = ScalarValue::UInt64(None);

fn invalid_frame(message: &str) -> SparkError {
    SparkError::new("DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE", message)
}

fn ordering(call: &Expr) -> Option<(Vec<Expr>, Vec<SortExpr>)> {
    match call {
        Expr::Alias(alias) => ordering(&alias.expr),
        Expr::WindowFunction(call) => {
            Some((call.params.partition_by.clone(), call.params.order_by.clone()))
        }
        _ => None,
    }
}

impl Analyser<'_> {
    /// Gives `modifiers` the window of a call to `function`, and gives its text.
    pub(super) fn over(
        &mut self,
        window: &tree::Window,
        function: &str,
        kind: Kind,
        arguments: &[String],
        names: Names,
        modifiers: &mut Modifiers,
    ) -> Result<String> {
        let spec = match window {
            tree::Window::Inline(spec) => spec,
            tree::Window::Named(name) => {
                let found =
                    self.environment.windows.iter().rfind(|(known, _)| same_name(known, name));
                let message = format!("No WINDOW clause defines `{name}`.");
                &found
                    .ok_or_else(|| SparkError::new("MISSING_WINDOW_SPECIFICATION", message))?
                    .1
                    .clone()
            }
        };
        let mut text = Vec::new();
        let partition = self.expressions(&spec.partition_by, names)?;
        if !partition.is_empty() {
            text.push(format!("PARTITION BY {}", partition.iter().map(|key| &key.text).join(", ")));
        }
        let (mut order, mut order_text) = (Vec::new(), Vec::new());
        for key in &spec.order_by {
            let Term { value, text, .. } = self.expression(&key.value, names)?;
            let direction = if key.ascending { "ASC" } else { "DESC" };
            order_text.push(format!(
                "{text} {direction} NULLS {}",
                if key.nulls_first { "FIRST" } else { "LAST" }
            ));
            order.push(super::select::orderable(value)?);
        }
        if !order.is_empty() {
            text.push(format!("ORDER BY {}", order_text.join(", ")));
        } else if kind == Kind::Window {
            let message = format!("The window of `{function}` needs an ORDER BY.");
            return Err(SparkError::new("WINDOW_FUNCTION_FRAME_NOT_ORDERED", message));
        }
        let fixed = kind == Kind::Window && function != "nth_value";
        let default = Frame {
            rows: order.is_empty() || fixed && function != "cume_dist",
            start: Bound::Preceding(None),
            end: if order.is_empty() { Bound::Following(None) } else { Bound::CurrentRow },
        };
        let (mut frame, mut frame_text) =
            self.frame(spec.frame.as_ref().unwrap_or(&default), &mut order)?;
        let usual = self.frame(&default, &mut order)?.0;
        if let "lag" | "lead" = function {
            let offset = arguments.get(1).map_or(Ok(1), |text| text.parse::<i64>()).unwrap_or(1);
            let offset = if function == "lag" { offset.saturating_neg() } else { offset };
            frame_text = format!("ROWS BETWEEN {offset} FOLLOWING AND {offset} FOLLOWING");
            let row = match offset.unsigned_abs().into() {
                distance if offset < 0 => WindowFrameBound::Preceding(distance),
                distance => WindowFrameBound::Following(distance),
            };
            // A frame may spell the one row that the function reads.
            if frame == WindowFrame::new_bounds(WindowFrameUnits::Rows, row.clone(), row) {
                frame = usual.clone();
            }
        }
        if fixed && frame != usual {
            let message = format!("`{function}` does not take this window frame.");
            return Err(SparkError::new("WINDOW_FUNCTION_AND_FRAME_MISMATCH", message));
        }
        text.push(frame_text);
        let sort = |(value, key): (Typed, &tree::SortKey)| {
            SortExpr::new(value.expr, key.ascending, key.nulls_first)
        };
        modifiers.partition = partition.into_iter().map(|key| ops::normalize(key.value)).collect();
        modifiers.over = Some(Over {
            partition_by: modifiers.partition.iter().map(|key| key.expr.clone()).collect(),
            order_by: order.into_iter().zip(&spec.order_by).map(sort).collect(),
            frame,
        });
        Ok(text.join(" "))
    }

    fn frame(&mut self, frame: &Frame, order: &mut [Typed]) -> Result<(WindowFrame, String)> {
        let whole =
            matches!((&frame.start, &frame.end), (Bound::Preceding(None), Bound::Following(None)));
        if !frame.rows && !whole && order.is_empty() {
            let message = "A RANGE frame needs an ORDER BY.";
            return Err(SparkError::new("DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER", message));
        }
        let (start, start_text) = self.bound(&frame.start, frame.rows, order)?;
        let (end, end_text) = self.bound(&frame.end, frame.rows, order)?;
        let backwards = match (&start, &end) {
            (WindowFrameBound::Following(from), _) if from.is_null() => true,
            (_, WindowFrameBound::Preceding(to)) if to.is_null() => true,
            _ if start.is_unbounded() || end.is_unbounded() => false,
            (WindowFrameBound::Preceding(from), WindowFrameBound::Preceding(to)) => from < to,
            (WindowFrameBound::Following(from), WindowFrameBound::Following(to)) => from > to,
            (WindowFrameBound::Following(_), WindowFrameBound::Preceding(_)) => true,
            _ => false,
        };
        if backwards {
            let message = "The window frame ends before it starts.";
            return Err(SparkError::new(
                "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON",
                message,
            ));
        }
        let units =
            if frame.rows || whole { WindowFrameUnits::Rows } else { WindowFrameUnits::Range };
        let text = format!(
            "{} BETWEEN {start_text} AND {end_text}",
            if frame.rows { "ROWS" } else { "RANGE" }
        );
        Ok((WindowFrame::new_bounds(units, start, end), text))
    }

    fn bound(
        &mut self,
        bound: &Bound,
        rows: bool,
        order: &mut [Typed],
    ) -> Result<(WindowFrameBound, String)> {
        let (distance, preceding) = match bound {
            Bound::CurrentRow => {
                return Ok((WindowFrameBound::CurrentRow, "CURRENT ROW".to_owned()));
            }
            Bound::Preceding(distance) => (distance, true),
            Bound::Following(distance) => (distance, false),
        };
        let (value, text, negative) = match distance {
            Some(distance) => self.distance(distance, rows, order)?,
            None => (UNBOUNDED, "UNBOUNDED".to_owned(), false),
        };
        let text = format!("{text} {}", if preceding { "PRECEDING" } else { "FOLLOWING" });
        Ok((
            if preceding != negative {
                WindowFrameBound::Preceding(value)
            } else {
                WindowFrameBound::Following(value)
            },
            text,
        ))
    }

    /// A bound's distance in the form that DataFusion adds to the sort key, which it may widen.
    /// Also its text, and whether it was negative.
    fn distance(
        &mut self,
        distance: &Expression,
        rows: bool,
        order: &mut [Typed],
    ) -> Result<(ScalarValue, String, bool)> {
        let Term { value, text, .. } =
            self.expression(distance, Names::of(&[], "A window frame"))?;
        let negative = value.constant()?.is_some_and(|amount| match interval::amount_of(&amount) {
            Some(amount) => amount < 0,
            None => ScalarValue::new_zero(&value.data_type).is_ok_and(|zero| amount < zero),
        });
        let value = if negative { self.builtin("abs", vec![value])? } else { value };
        let constant = |to: &DataType| {
            let amount = cast(&self.context, value.clone(), to)?
                .constant()?
                .filter(|amount| !amount.is_null());
            amount.ok_or_else(|| invalid_frame("A frame's bound must be a constant."))
        };
        let given = &value.data_type;
        let amount = match order {
            _ if rows && given.is_integer() => {
                constant(&DataType::Int64)?.cast_to(&DataType::UInt64)?
            }
            _ if rows => {
                return Err(invalid_frame("The bound of a ROWS frame must be a whole number."));
            }
            [key] if key.data_type.is_integer() && given.is_numeric() => {
                *key = cast(&self.context, key.clone(), &DataType::Int64)?;
                constant(&DataType::Int64)?
            }
            [key] if key.data_type.is_numeric() && given.is_numeric() => constant(&key.data_type)?,
            [key] if key.data_type == DataType::Date32 && given.is_integer() => {
                let ScalarValue::Int32(Some(days)) = constant(&DataType::Int32)? else {
                    return Err(invalid_frame("A frame's bound must be a constant."));
                };
                ScalarValue::new_interval_mdn(0, days, 0)
            }
            [key]
                if key.data_type.is_temporal()
                    && let Some(units) = IntervalType::of(given) =>
            {
                const DAY: i64 = 86_400_000_000;
                let amount = interval::amount_of(&constant(given)?).unwrap_or_default();
                // DataFusion would cut a date minus some hours back to a date.
                if key.data_type == DataType::Date32 && amount % DAY != 0 {
                    let expr =
                        Expr::Cast(Cast::new(Box::new(key.expr.clone()), types::TIMESTAMP_NTZ));
                    *key = Typed::new(expr, types::TIMESTAMP_NTZ, true);
                }
                match units.start {
                    Unit::Year | Unit::Month => ScalarValue::new_interval_mdn(amount as i32, 0, 0),
                    _ => {
                        ScalarValue::new_interval_mdn(0, (amount / DAY) as i32, amount % DAY * 1000)
                    }
                }
            }
            [_] => {
                let message =
                    "The bound of this RANGE frame does not suit the type of its ORDER BY.";
                return Err(SparkError::new("DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE", message));
            }
            _ => {
                let message = "A RANGE frame with a distance needs exactly one ORDER BY key.";
                return Err(SparkError::new("DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER", message));
            }
        };
        Ok((amount, text, negative))
    }

    /// Computes the window functions in `exprs`, inner ones first, and puts columns in their place.
    pub(super) fn windows(
        &mut self,
        mut plan: LogicalPlan,
        exprs: &mut [PositionedExpr],
    ) -> Result<LogicalPlan> {
        loop {
            let mut calls = Extracted::default();
            for placed in exprs.iter_mut() {
                build::replace(placed.expr, |part| {
                    let Expr::WindowFunction(call) = part else { return Ok(None) };
                    let holds_another = build::contains(part, |inner| {
                        is_window(inner) && !std::ptr::eq(inner, part)
                    });
                    Ok((!holds_another)
                        .then(|| calls.column(part, || self.column_name(call.fun.name()))))
                })?;
            }
            let mut calls = calls.aliased();
            if calls.is_empty() {
                return Ok(plan);
            }
            plan = self.add_operators(plan, &mut calls)?;
            // DataFusion computes what a run of windows has in common below the whole run.
            if let LogicalPlan::Window(_) = plan {
                let columns = build::columns(&plan);
                plan = build::project(plan, columns)?;
            }
            // The functions of one node share its partitions and order.
            let mut nodes = IndexMap::<_, Vec<Expr>>::new();
            for call in calls {
                nodes.entry(ordering(&call)).or_default().push(call);
            }
            self.count_operators(nodes.len(), &plan)?;
            for calls in nodes.into_values() {
                plan = LogicalPlan::Window(Window::try_new(calls, Arc::new(plan))?);
            }
        }
    }

    /// Numbers the rows of each partition from 1. Gives the plan and the number, a BIGINT.
    pub(super) fn number_rows(
        &mut self,
        plan: LogicalPlan,
        partition_by: Vec<Expr>,
        order_by: Vec<SortExpr>,
    ) -> Result<(LogicalPlan, Expr)> {
        let start = WindowFrameBound::Preceding(UNBOUNDED);
        let frame =
            WindowFrame::new_bounds(WindowFrameUnits::Rows, start, WindowFrameBound::CurrentRow);
        let mut expr = self
            .over_window("count", Typed::literal(1), Over { partition_by, order_by, frame })?
            .expr;
        let plan = self
            .windows(plan, &mut [PositionedExpr { expr: &mut expr, at: crate::Position::START }])?;
        Ok((plan, expr))
    }
}
