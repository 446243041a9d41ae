//! Resolves calls of operators and functions.

use datafusion_common::ScalarValue;
use datafusion_expr::Expr;
use firesteel_functions::ops::{self, BinaryOp, UnaryOp};
use firesteel_functions::{Function, Kind, Modifiers, Typed, lookup};
use itertools::Itertools;

use super::expression::{Names, Precedence, Term};
use super::{Analyser, build, generator};
use crate::tree::{Call, ExpressionKind};
use crate::{Position, Result, SqlError};

pub fn is_aggregate(expr: &Expr) -> bool {
    matches!(expr, Expr::AggregateFunction(_))
}

pub fn is_window(expr: &Expr) -> bool {
    matches!(expr, Expr::WindowFunction(_))
}

fn binary_operator(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "+" => BinaryOp::Add,
        "-" => BinaryOp::Subtract,
        "*" => BinaryOp::Multiply,
        "/" => BinaryOp::Divide,
        "div" => BinaryOp::IntegerDivide,
        "%" => BinaryOp::Remainder,
        "&" => BinaryOp::BitAnd,
        "|" => BinaryOp::BitOr,
        "^" => BinaryOp::BitXor,
        "<<" => BinaryOp::ShiftLeft,
        ">>" => BinaryOp::ShiftRight,
        ">>>" => BinaryOp::ShiftRightUnsigned,
        "=" => BinaryOp::Eq,
        "<" => BinaryOp::Lt,
        "<=" => BinaryOp::LtEq,
        ">" => BinaryOp::Gt,
        ">=" => BinaryOp::GtEq,
        "<=>" => BinaryOp::NullSafeEq,
        _ => return None,
    })
}

fn unary_operator(name: &str) -> Option<UnaryOp> {
    Some(match name {
        "unary -" => UnaryOp::Minus,
        "unary +" => UnaryOp::Plus,
        "~" => UnaryOp::BitNot,
        "not" => UnaryOp::Not,
        _ => return None,
    })
}

fn function(name: &str) -> Result<Function> {
    if generator::is_generator(name) {
        let message = format!("{name} must be a whole item of a SELECT, or in a LATERAL VIEW.");
        return Err(SqlError::new("UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS", message));
    }
    lookup(name).ok_or_else(|| {
        let message = format!("The function `{name}` does not exist, or Firesteel lacks it.");
        SqlError::new("UNRESOLVED_ROUTINE", message)
    })
}

fn misplaced(what: &str, names: Names) -> SqlError {
    let condition = match (names.clause, what) {
        ("WHERE", "aggregate") => "INVALID_WHERE_CONDITION",
        ("GROUP BY", "aggregate") => "GROUP_BY_AGGREGATE",
        _ => "UNSUPPORTED_EXPR_FOR_OPERATOR",
    };
    SqlError::new(condition, format!("{} cannot hold {what} functions.", names.clause))
}

impl Analyser<'_> {
    /// Calls a function that the analyser itself needs.
    pub(super) fn builtin(&self, name: &str, arguments: Vec<Typed>) -> Result<Typed> {
        Ok(function(name)?.build(&self.context, arguments, Modifiers::default())?)
    }

    pub(super) fn count_rows(&self) -> Result<Expr> {
        Ok(self.builtin("count", vec![Typed::literal(1)])?.expr)
    }

    pub(super) fn call(&mut self, call: &Call, names: Names, at: Position) -> Result<Term> {
        let kind = lookup(&call.name).map_or(Kind::Scalar, |function| function.kind());
        if kind != Kind::Scalar {
            return self.aggregate_or_window(call, kind, names);
        }
        let modifiers = [
            (call.distinct, "DISTINCT"),
            (call.filter.is_some(), "FILTER"),
            (call.ignore_nulls.is_some(), "IGNORE NULLS or RESPECT NULLS"),
            (call.within_group.is_some(), "WITHIN GROUP"),
            (call.over.is_some(), "OVER"),
        ];
        if let Some((_, syntax)) = modifiers.iter().find(|(given, _)| *given) {
            function(&call.name)?;
            let message = format!("The function `{}` does not take {syntax}.", call.name);
            return Err(SqlError::new(
                "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                message,
            ));
        }
        let arguments = self.expressions(&call.arguments, names)?;
        if call.name == "struct" {
            return self.structure(arguments);
        }
        let (values, texts): (Vec<_>, Vec<_>) =
            arguments.into_iter().map(|a| (a.value, a.text)).unzip();
        self.scalar(&call.name, values, &texts, at)
    }

    fn scalar(
        &mut self,
        name: &str,
        values: Vec<Typed>,
        texts: &[String],
        at: Position,
    ) -> Result<Term> {
        let context = &self.context;
        let plain = || format!("{name}({})", texts.join(", "));
        let mut rest = values.into_iter();
        let mut next = || rest.next().unwrap_or_else(|| Typed::literal(ScalarValue::Null));
        let (value, text) = match (name, texts) {
            (_, [left, right]) if let Some(op) = binary_operator(name) => {
                let operands = [next(), next()];
                let text = op.display([left, right], operands.each_ref().map(|own| &own.data_type));
                let [left, right] = operands;
                (ops::binary(context, op, left, right)?, text)
            }
            (_, [operand]) if let Some(op) = unary_operator(name) => {
                (ops::unary(context, op, next())?, op.display(operand))
            }
            ("isnull", [operand]) => (ops::is_null(next()), format!("({operand} IS NULL)")),
            ("isnotnull", [operand]) => {
                (ops::is_not_null(next()), format!("({operand} IS NOT NULL)"))
            }
            ("between", [_, _, _]) => (ops::between(context, next(), next(), next())?, plain()),
            ("in", [value, list @ ..]) => {
                let text = format!("({value} IN ({}))", list.join(", "));
                (ops::in_list(context, next(), rest.collect())?, text)
            }
            ("like" | "ilike", [value, pattern, escape @ ..]) if escape.len() < 2 => {
                let escape = escape.first().map(|text| text.chars().exactly_one()).transpose();
                let escape = escape
                    .map_err(|_| SqlError::new("INVALID_ESC", "ESCAPE takes one character."))?;
                let text = match (name, escape) {
                    ("ilike", _) => format!("ilike({value}, {pattern})"),
                    (_, None | Some('\\')) => format!("{value} LIKE {pattern}"),
                    (_, Some(escape)) => format!("{value} LIKE {pattern} ESCAPE '{escape}'"),
                };
                (ops::like(context, next(), next(), escape, name == "ilike")?, text)
            }
            ("grouping", [_]) => (self.grouping(next().expr, at), plain()),
            ("grouping_id", _) => {
                (self.grouping_id(rest.map(|key| key.expr).collect(), at), plain())
            }
            _ => (self.builtin(name, rest.collect())?, function(name)?.display(texts, false)),
        };
        Ok(Term::new(value, text))
    }

    fn structure(&self, fields: Vec<Term>) -> Result<Term> {
        let text = format!("struct({})", fields.iter().map(|field| &field.text).join(", "));
        let arguments = fields.into_iter().enumerate().flat_map(|(index, field)| {
            let name = field.name.unwrap_or_else(|| format!("col{}", index + 1));
            [Typed::literal(name.as_str()), field.value]
        });
        Ok(Term::new(self.builtin("named_struct", arguments.collect())?, text))
    }

    fn aggregate_or_window(&mut self, call: &Call, kind: Kind, names: Names) -> Result<Term> {
        let name = &call.name;
        let windowed = call.over.is_some();
        if !windowed && kind == Kind::Window {
            let message = format!("The window function `{name}` needs an OVER clause.");
            return Err(SqlError::new("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", message));
        }
        if windowed && call.distinct {
            let message = "A window function cannot be DISTINCT.";
            return Err(SqlError::new("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", message));
        }
        if !if windowed { names.windows } else { names.aggregates } {
            return Err(misplaced(if windowed { "window" } else { "aggregate" }, names));
        }
        let inner = match windowed {
            true => names,
            false => Names { precedence: Precedence::Column, ..names },
        };
        let counts_rows = name == "count"
            && !call.distinct
            && matches!(&call.arguments[..], [only]
                if matches!(&only.kind, ExpressionKind::Star { qualifier, .. } if qualifier.is_empty()));
        let arguments = match counts_rows {
            true => vec![Term::new(Typed::literal(1), "1".to_owned())],
            false => self.expressions(&call.arguments, inner)?,
        };
        let (values, texts): (Vec<_>, Vec<_>) =
            arguments.into_iter().map(|a| (a.value, a.text)).unzip();
        let function = function(name)?;
        let mut text = function.display(&texts, call.distinct);
        let mut modifiers = Modifiers {
            distinct: call.distinct,
            ignore_nulls: call.ignore_nulls,
            ..Modifiers::default()
        };
        if let Some(key) = &call.within_group {
            let order = self.expression(&key.value, inner)?;
            let direction = if key.ascending { "" } else { " DESC" };
            text += &format!(" WITHIN GROUP (ORDER BY {}{direction})", order.text);
            modifiers.within_group = Some((order.value, key.ascending));
        }
        if let Some(filter) = &call.filter {
            let filter = self.expression(filter, inner)?;
            text += &format!(" FILTER (WHERE {})", filter.text);
            modifiers.filter = Some(ops::condition(&self.context, filter.value)?);
        }
        if let Some(window) = &call.over {
            let (over, description) = self.over(window, name, kind, &texts, names)?;
            text += &format!(" OVER ({description})");
            modifiers.over = Some(over);
        } else {
            check_aggregated(values.iter().chain(&modifiers.filter))?;
        }
        Ok(Term::new(function.build(&self.context, values, modifiers)?, text))
    }
}

fn check_aggregated<'a>(inputs: impl Iterator<Item = &'a Typed> + Clone) -> Result<()> {
    let holds = |wanted: fn(&Expr) -> bool| {
        inputs.clone().any(|input| build::contains(&input.expr, wanted))
    };
    if holds(is_aggregate) || holds(is_window) {
        let message =
            "An aggregate function cannot hold another, or a window function. Use a subquery.";
        return Err(SqlError::new("NESTED_AGGREGATE_FUNCTION", message));
    }
    // Such a call belongs to the outer query.
    if holds(|expr| matches!(expr, Expr::OuterReferenceColumn(..))) {
        return Err(SqlError::unsupported("an outer query's column in an aggregate function"));
    }
    Ok(())
}
