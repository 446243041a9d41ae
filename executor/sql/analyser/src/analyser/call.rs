//! Resolves calls of operators and functions.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::Expr;
use firesteel_functions::ops::{self, BinaryOp, UnaryOp};
use firesteel_functions::{
    Function, Kind, Modifiers, Typed, cast, chars, generators, lookup, types,
};
use itertools::Itertools;

use super::expression::{Names, Precedence, Term, origin};
use super::{Analyser, build, operators, subquery};
use crate::optimiser::negations;
use crate::tree::{Call, ExpressionKind, PythonFunction};
use crate::{CATALOG, Position, Result, SparkError, parse_type};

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

/// Each function, its value for a row of a file, and its value for a row that the query has made.
const OF_FILES: [(&str, &str, &str); 3] = [
    ("input_file_name", "regexp_replace(_metadata.file_path, '^file:/', 'file:///')", "''"),
    ("input_file_block_start", "_metadata.file_block_start", "-1L"),
    ("input_file_block_length", "_metadata.file_block_length", "-1L"),
];

/// The name of every built-in function, operators aside.
pub fn function_names() -> impl Iterator<Item = String> {
    const RESOLVED_HERE: &str = "between collations current_catalog current_database current_path current_schema current_user div grouping \
        grouping_id ilike in isnotnull isnull like not range session_user struct user version";
    let resolved_here = RESOLVED_HERE
        .split(' ')
        .chain(generators::NAMES)
        .chain(OF_FILES.map(|(name, ..)| name))
        .map(str::to_owned);
    resolved_here.chain(firesteel_functions::functions().map(|function| function.name()))
}

fn function(name: &str) -> Result<Function> {
    if generators::is_generator(name) {
        let message = format!("{name} must be a whole item of a SELECT, or in a LATERAL VIEW.");
        return Err(SparkError::new("UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS", message));
    }
    lookup(name).ok_or_else(|| {
        let message = format!("The function `{name}` does not exist, or Firesteel lacks it.");
        SparkError::new("UNRESOLVED_ROUTINE", message)
    })
}

fn misplaced(what: &str, names: Names) -> SparkError {
    let condition = match (names.clause, what) {
        ("WHERE", "aggregate") => "INVALID_WHERE_CONDITION",
        ("GROUP BY", "aggregate") => "GROUP_BY_AGGREGATE",
        _ => "UNSUPPORTED_EXPR_FOR_OPERATOR",
    };
    SparkError::new(condition, format!("{} cannot hold {what} functions.", names.clause))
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
        if let Some((name, field, otherwise)) =
            OF_FILES.iter().find(|(name, ..)| *name == call.name && call.arguments.is_empty())
        {
            let field = if self.shows_files && !self.reads_tables { otherwise } else { field };
            let mut value = self.expression(&crate::compose(field, [])?, names)?.value;
            value.shape.nullable = false;
            return Ok(Term::new(value, format!("{name}()")));
        }
        let python = call.python.clone().or_else(|| self.catalog.function(&call.name, false));
        let kind = match &python {
            Some(function) if function.is_aggregate() => Kind::Aggregate,
            Some(_) => Kind::Scalar,
            None => lookup(&call.name).map_or(Kind::Scalar, |function| function.kind()),
        };
        if kind != Kind::Scalar {
            return self.aggregate_or_window(call, kind, python, names);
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
            return Err(SparkError::new(
                "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                message,
            ));
        }
        let (arguments, modifiers) = self.arguments(call, python.is_some(), names)?;
        if let Some(function) = python {
            let text = format!("{}({})", function.name, modifiers.texts.join(", "));
            return Ok(Term::new(
                self.python_call(&function, &call.arguments, arguments, modifiers)?,
                text,
            ));
        }
        if call.name == "struct" {
            return self.structure(arguments);
        }
        let term = self.scalar(
            &call.name,
            arguments.into_iter().map(|term| term.value).collect(),
            modifiers,
            at,
        )?;
        let name =
            matches!(call.name.as_str(), "window" | "session_window").then(|| call.name.clone());
        Ok(Term { name, value: term.value.placed(|| origin(&term.text, at)), ..term })
    }

    fn arguments(
        &mut self,
        call: &Call,
        is_python: bool,
        names: Names,
    ) -> Result<(Vec<Term>, Modifiers)> {
        let (mut terms, mut modifiers) = (Vec::<Term>::new(), Modifiers::default());
        let builtin = lookup(&call.name).filter(|_| !is_python);
        for argument in &call.arguments {
            match (&argument.kind, builtin) {
                (ExpressionKind::Lambda { parameters, body }, Some(function)) => {
                    let (term, lambda) =
                        self.lambda(function, &terms, (parameters, body), names)?;
                    terms.push(term);
                    modifiers.lambdas.push(lambda);
                }
                (ExpressionKind::Named { name, value }, _) if is_python => {
                    let term = self.expression(value, names)?;
                    terms.push(Term { text: format!("{name} => {}", term.text), ..term });
                }
                (_, Some(function)) if function.takes_type(terms.len()) => {
                    let term = self.expression(argument, names)?;
                    let Some(ScalarValue::Utf8View(Some(text))) = term.value.constant()? else {
                        return Err(SparkError::new(
                            "INVALID_SCHEMA.NON_STRING_LITERAL",
                            "A schema must be a constant string.",
                        ));
                    };
                    terms.push(Term { value: Typed::null(&parse_type(&text)?.0)?, ..term });
                }
                // These name a struct's field otherwise than they name a column.
                (ExpressionKind::Cast { .. }, Some(_)) => {
                    terms.push(Term { name: None, ..self.expression(argument, names)? });
                }
                (ExpressionKind::Extract { index, .. }, Some(_))
                    if let ExpressionKind::Literal(ScalarValue::Utf8View(name)) = &index.kind =>
                {
                    terms.push(Term { name: name.clone(), ..self.expression(argument, names)? });
                }
                _ => terms.extend(self.expressions(std::slice::from_ref(argument), names)?),
            }
        }
        (modifiers.names, modifiers.texts) =
            terms.iter().map(|term| (term.name.clone(), term.text.clone())).unzip();
        Ok((terms, modifiers))
    }

    fn scalar(
        &mut self,
        name: &str,
        mut values: Vec<Typed>,
        modifiers: Modifiers,
        at: Position,
    ) -> Result<Term> {
        if let "=" | "<" | "<=" | ">" | ">=" | "<=>" | "equal_null" | "in" = name {
            chars::align(&mut values)?;
        }
        let texts = &modifiers.texts.clone()[..];
        let context = &self.context;
        let plain = || format!("{name}({})", texts.join(", "));
        let mut rest = values.into_iter();
        let mut next = || rest.next().unwrap_or_else(|| Typed::literal(ScalarValue::Null));
        let (value, text) = match (name, texts) {
            (_, [left, right]) if let Some(op) = binary_operator(name) => {
                let operands = [next(), next()];
                let text = op
                    .display([left, right], operands.each_ref().map(|operand| &operand.data_type));
                let [left, right] = operands;
                (ops::binary(context, op, left, right)?, text)
            }
            (_, [operand]) if let Some(op) = unary_operator(name) => {
                (ops::unary(context, op, next())?, op.display(operand))
            }
            ("isnull", [operand]) => (ops::is_null(next()), format!("({operand} IS NULL)")),
            ("is unknown" | "is not unknown", [operand]) => {
                match (ops::condition(context, next())?, name) {
                    (value, "is unknown") => (ops::is_null(value), format!("({operand} IS NULL)")),
                    (value, _) => (ops::is_not_null(value), format!("({operand} IS NOT NULL)")),
                }
            }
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
                    .map_err(|_| SparkError::new("INVALID_ESC", "ESCAPE takes one character."))?;
                let text = match (name, escape) {
                    ("ilike", _) => format!("ilike({value}, {pattern})"),
                    (_, None | Some('\\')) => format!("{value} LIKE {pattern}"),
                    (_, Some(escape)) => format!("{value} LIKE {pattern} ESCAPE '{escape}'"),
                };
                (ops::like(context, next(), next(), escape, name == "ilike")?, text)
            }
            ("likeany" | "likeall" | "notlikeany" | "notlikeall", [text, ..]) => {
                let (value, join) =
                    (next(), if name.ends_with("any") { BinaryOp::Or } else { BinaryOp::And });
                let tests = rest.map(|pattern| {
                    let test = ops::like(context, value.repeated()?, pattern, None, false)?;
                    if name.starts_with("not") {
                        ops::unary(context, UnaryOp::Not, test)
                    } else {
                        Ok(test)
                    }
                });
                let all =
                    tests.tree_reduce(|left, right| ops::binary(context, join, left?, right?));
                (all.unwrap_or(Ok(Typed::literal(false)))?.or_null(true), format!("{name}({text})"))
            }
            ("grouping", [_]) => (self.grouping(next().expr, at), plain()),
            ("grouping_id", _) => {
                (self.grouping_id(rest.map(|key| key.expr).collect(), at), plain())
            }
            ("distributed_sequence_id", _) => (operators::index(), plain()),
            (_, []) if let Some((shown, value)) = self.fact(name) => {
                (Typed::literal(value.as_str()), format!("{shown}()"))
            }
            _ => (
                function(name)?.build(context, rest.collect(), modifiers)?,
                function(name)?.display(texts, false),
            ),
        };
        let expr = negations::push(value.expr, subquery::negation);
        Ok(Term::new(Typed { expr, ..value }, text))
    }

    /// For a function that tells of the session: the name that Spark shows for it, and its value.
    fn fact<'n>(&self, name: &'n str) -> Option<(&'n str, String)> {
        let user = || {
            ["SPARK_USER", "USER"]
                .iter()
                .find_map(|variable| std::env::var(variable).ok())
                .unwrap_or("spark".to_owned())
        };
        Some(match name {
            "current_catalog" => (name, CATALOG.to_owned()),
            "current_database" | "current_schema" => ("current_schema", self.catalog.database()),
            "current_path" => (
                name,
                format!("system.builtin,system.session,{CATALOG}.{}", self.catalog.database()),
            ),
            "current_user" | "session_user" | "user" => (name, user()),
            "version" => {
                (name, format!("{} firesteel-{}", crate::SPARK_VERSION, env!("CARGO_PKG_VERSION")))
            }
            _ => return None,
        })
    }

    fn aggregate_or_window(
        &mut self,
        call: &Call,
        kind: Kind,
        python: Option<Arc<PythonFunction>>,
        names: Names,
    ) -> Result<Term> {
        let name = &call.name;
        let windowed = call.over.is_some();
        if !windowed && kind == Kind::Window {
            let message = format!("The window function `{name}` needs an OVER clause.");
            return Err(SparkError::new("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", message));
        }
        if windowed && call.distinct {
            let message = "A window function cannot be DISTINCT.";
            return Err(SparkError::new("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", message));
        }
        if !windowed
            && names.clause == "WHERE"
            && let Some(term) = self.outer_aggregate(call, names)?
        {
            return Ok(term);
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
        let (arguments, mut texts) = match counts_rows {
            true => (vec![Term::new(Typed::literal(1), "1".to_owned())], vec!["1".to_owned()]),
            false => self
                .arguments(call, python.is_some(), inner)
                .map(|(terms, modifiers)| (terms, modifiers.texts))?,
        };
        let mut values = arguments.iter().map(|term| term.value.clone()).collect_vec();
        match (name.as_str(), &mut values[..]) {
            _ if python.is_some() => {}
            // Spark takes these arguments, and ranks by the window's order all the same.
            ("rank" | "dense_rank" | "percent_rank", _) => {
                values.clear();
                texts.clear();
            }
            ("avg" | "mean" | "sum" | "try_avg" | "try_sum", [time])
                if time.data_type == types::timestamp() =>
            {
                *time = cast(&self.context, time.clone(), &DataType::Float64)?;
            }
            _ => {}
        }
        let mut text = match &python {
            Some(function) => format!("{}({})", function.name, texts.join(", ")),
            None => function(name)?.display(&texts, call.distinct),
        };
        let mut modifiers = Modifiers {
            distinct: call.distinct,
            ignore_nulls: call.ignore_nulls,
            ..Modifiers::default()
        };
        if let Some(key) = &call.within_group {
            let order = self.expression(&key.value, inner)?;
            let direction = match (matches!(name.as_str(), "listagg" | "string_agg"), key.ascending)
            {
                (true, true) => " ASC NULLS FIRST",
                (true, false) => " DESC NULLS LAST",
                (false, true) => "",
                (false, false) => " DESC",
            };
            text = text
                .strip_prefix("string_agg")
                .map_or(text.clone(), |rest| format!("listagg{rest}"));
            text += &format!(" WITHIN GROUP (ORDER BY {}{direction})", order.text);
            modifiers.within_group = Some((order.value, key.ascending));
        }
        if let Some(filter) = &call.filter {
            let filter = self.expression(filter, inner)?;
            text += &format!(" FILTER (WHERE {})", filter.text);
            modifiers.filter = Some(ops::condition(&self.context, filter.value)?);
        }
        if let Some(window) = &call.over {
            let description = self.over(window, name, kind, &texts, names, &mut modifiers)?;
            text += &format!(" OVER ({description})");
        } else {
            check_aggregated(values.iter().chain(&modifiers.filter))?;
        }
        let value = match python {
            Some(function) => self.python_call(&function, &call.arguments, arguments, modifiers)?,
            None => function(name)?.build(&self.context, values, modifiers)?,
        };
        Ok(Term::new(value, text))
    }
}

fn check_aggregated<'a>(inputs: impl Iterator<Item = &'a Typed> + Clone) -> Result<()> {
    let holds = |wanted: fn(&Expr) -> bool| {
        inputs.clone().any(|input| build::contains(&input.expr, wanted))
    };
    if holds(is_aggregate) || holds(is_window) {
        let message =
            "An aggregate function cannot hold another, or a window function. Use a subquery.";
        return Err(SparkError::new("NESTED_AGGREGATE_FUNCTION", message));
    }
    // Such a call belongs to the outer query.
    if holds(|expr| matches!(expr, Expr::OuterReferenceColumn(..))) {
        return Err(SparkError::unsupported("an outer query's column in an aggregate function"));
    }
    Ok(())
}
