//! Which rows reach each random value in an operator's expressions.
//!
//! In Spark each call of `rand` has a generator of its own, which advances only for the rows that
//! evaluate the call. Here a call is a column, so it is given the condition that those rows meet.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{BinaryExpr, Case, Expr, Operator, lit};
use firesteel_functions::is_marker;
use firesteel_functions::random::Draw;

use super::build;
use super::decorrelate::is_correlated;
use crate::Result;

/// Takes a marker whose arguments have been replaced, and the conditions that rows meet on their way
/// to it, outermost first. Gives what replaces it.
type Replace<'a> = dyn FnMut(Expr, &[Expr]) -> Result<Expr> + 'a;

/// Whether the expression has a call of `rand` or its kin.
pub fn holds_draw(expr: &Expr) -> bool {
    build::contains(expr, |part| Draw::of(part).is_some())
}

/// The numbers of the calls in the expression. Only a copy of it has the same.
pub fn serials(expr: &Expr) -> HashSet<u64> {
    let found = RefCell::new(HashSet::new());
    build::contains(expr, |part| {
        found.borrow_mut().extend(Draw::serial(part));
        false
    });
    found.into_inner()
}

/// Replaces each marker in the expressions, innermost first. A draw comes to `replace` with an
/// argument that keeps it from the rows that do not reach it. Its copies, which an alias or a
/// function such as `nullif` makes, all get the one replacement.
pub fn replace_markers(
    exprs: Vec<&mut Expr>,
    mut replace: impl FnMut(Expr) -> Result<Expr>,
) -> Result<()> {
    // For each draw, the conditions that lead to every copy of it.
    let mut shared = HashMap::<u64, Vec<Expr>>::new();
    for expr in exprs.iter().filter(|expr| holds_draw(expr)) {
        visit(Expr::clone(expr), &mut Vec::new(), &mut |marker, conditions| {
            if let Some(serial) = Draw::serial(&marker) {
                let known = shared.entry(serial).or_insert_with(|| conditions.to_vec());
                let alike = known.iter().take_while(|condition| conditions.contains(condition));
                known.truncate(alike.count());
            }
            Ok(marker)
        })?;
    }
    let mut drawn = HashMap::<u64, Expr>::new();
    for expr in exprs {
        *expr = visit(std::mem::take(expr), &mut Vec::new(), &mut |marker, conditions| {
            let Some(serial) = Draw::serial(&marker) else { return replace(marker) };
            if let Some(column) = drawn.get(&serial) {
                return Ok(column.clone());
            }
            let needed = conditions.iter().take(shared.get(&serial).map_or(0, Vec::len));
            let column = replace(restricted(marker, needed))?;
            drawn.insert(serial, column.clone());
            Ok(column)
        })?;
    }
    Ok(())
}

/// The draw for only the rows that meet the conditions, each tested only where the earlier ones hold.
fn restricted<'a>(mut draw: Expr, conditions: impl Iterator<Item = &'a Expr>) -> Expr {
    // A draw cannot be computed apart for each row of an outer query.
    let stops: Vec<_> = conditions
        .take_while(|condition| !is_correlated(condition))
        .map(|condition| (Box::new(!condition.clone()), Box::new(lit(false))))
        .collect();
    if let Expr::ScalarFunction(call) = &mut draw
        && !stops.is_empty()
    {
        let is_reached = Expr::Case(Case::new(None, stops, Some(Box::new(lit(true)))));
        // `shuffle` draws nothing for a null array.
        call.args = vec![match call.args.pop() {
            Some(array) => build::only_if(is_reached, array),
            None => is_reached,
        }];
    }
    draw
}

/// Goes through `expr` in Spark's order of evaluation. No condition is ever null.
fn visit(mut expr: Expr, conditions: &mut Vec<Expr>, replace: &mut Replace) -> Result<Expr> {
    if !holds_draw(&expr) {
        let replaced = expr.transform_up(|part| match is_marker(&part) {
            true => Ok(Transformed::yes(replace(part, &[])?)),
            false => Ok(Transformed::no(part)),
        });
        return Ok(replaced?.data);
    }
    let enclosing = conditions.len();
    if let Expr::Case(Case { expr: None, when_then_expr, else_expr }) = &mut expr {
        for (test, result) in when_then_expr {
            **test = visit(std::mem::take(test), conditions, replace)?;
            conditions.push(Expr::clone(test).is_true());
            **result = visit(std::mem::take(result), conditions, replace)?;
            conditions.pop();
            conditions.push(Expr::clone(test).is_not_true());
        }
        if let Some(result) = else_expr {
            **result = visit(std::mem::take(result), conditions, replace)?;
        }
    } else {
        let goes_on = continuation(&expr);
        swap_division(&mut expr);
        let operands = expr.map_children(|operand| {
            let operand = visit(operand, conditions, replace)?;
            let test = goes_on.filter(|_| operand.as_literal().is_none());
            conditions.extend(test.map(|test| test(operand.clone())));
            Ok(Transformed::yes(operand))
        });
        expr = operands?.data;
        swap_division(&mut expr);
    }
    conditions.truncate(enclosing);
    if is_marker(&expr) { replace(expr, conditions) } else { Ok(expr) }
}

/// What one operand must be for the next to be evaluated. `None` if all always are.
fn continuation(expr: &Expr) -> Option<fn(Expr) -> Expr> {
    match expr {
        Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => Some(Expr::is_not_false),
        Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }) => Some(Expr::is_not_true),
        Expr::BinaryExpr(BinaryExpr { op, .. }) if op.returns_null_on_null() => {
            Some(Expr::is_not_null)
        }
        Expr::ScalarFunction(call) if call.func.is_strict() => Some(Expr::is_not_null),
        _ => None,
    }
}

/// Spark evaluates the divisor first.
fn swap_division(expr: &mut Expr) {
    if let Expr::ScalarFunction(call) = expr
        && matches!(call.func.name(), "divide" | "remainder")
    {
        call.args.reverse();
    }
}
