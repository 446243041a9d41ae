//! The pieces of SQL that a DataFrame program passes as strings.

use arrow::datatypes::{DataType, Field};
use firesteel_functions::{Shape, schema, types};

use super::Parser;
use super::lexer::Kind;
use crate::tree::Expression;
use crate::{Position, Result, SparkError};

fn whole<T>(text: &str, at: Position, parse: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
    let mut parser = Parser::new(text, at)?;
    let parsed = parse(&mut parser)?;
    if parser.peek().kind == Kind::End {
        Ok(parsed)
    } else {
        Err(parser.expected("the end of the text"))
    }
}

/// Parses one expression, which may have an alias, as `expr` and `selectExpr` take it. `at` is
/// where the text starts.
pub fn parse_expression(text: &str, at: Position) -> Result<Expression> {
    whole(text, at, |parser| parser.named_expression())
}

/// An expression in which `:a`, `:b` and so on stand for the `parts`.
pub fn compose<const N: usize>(text: &str, parts: [Expression; N]) -> Result<Expression> {
    whole(text, Position::NOWHERE, |parser| {
        parser.parameters.named = ('a'..).map(String::from).zip(parts).collect();
        parser.named_expression()
    })
}

/// Parses a list of columns such as `a VARCHAR(9), b INT`. The length of a `CHAR` or a `VARCHAR` is
/// in its field's metadata, under `char` or `varchar`.
pub fn parse_columns(text: &str) -> Result<Vec<Field>> {
    whole(text, Position::NOWHERE, |parser| parser.list(Parser::column))
}

/// Parses the target of a `mergeInto`, `name` or `name AS alias`, into the name's parts and the
/// alias.
pub fn parse_target(text: &str) -> Result<(Vec<String>, Option<String>)> {
    whole(text, Position::NOWHERE, |parser| {
        Ok((parser.dotted_name()?, parser.after("AS", Parser::identifier)?))
    })
}

/// Splits a table's dotted name into its parts, without their backquotes. Refuses any other text.
pub fn parse_table_name(text: &str) -> Result<Vec<String>> {
    whole(text, Position::NOWHERE, |parser| parser.dotted_name())
}

/// Parses a type, in SQL or in Spark's JSON. A list of columns such as `a INT, b STRING` gives a
/// struct.
pub fn parse_type(text: &str) -> Result<(DataType, Shape)> {
    if let Ok(described) = text.parse::<serde_json::Value>() {
        return Ok(schema::from_json(&described)?);
    }
    let declared =
        whole(text, Position::NOWHERE, |parser| parser.declared_type()).or_else(|_| {
            whole(text, Position::NOWHERE, |parser| {
                Ok(DataType::Struct(parser.list(Parser::field)?.into()))
            })
        })?;
    Ok((types::plain(&declared), Shape::declared(&Field::new("", declared, true))))
}

/// Splits a column's name, as `col` takes it, into its parts. Only dots and backquotes mean
/// anything, and a misplaced one is refused.
pub fn parse_column_name(text: &str) -> Result<Vec<String>> {
    let invalid = || {
        SparkError::new(
            "INVALID_ATTRIBUTE_NAME_SYNTAX",
            format!("The name {text} has a misplaced backquote or dot."),
        )
    };
    let (mut parts, mut rest) = (Vec::new(), text);
    loop {
        let end = match rest.starts_with('`') {
            true => super::lexer::quoted_length(rest, false).ok_or_else(invalid)?,
            false => rest.find(['.', '`']).unwrap_or(rest.len()),
        };
        parts.push(match rest[..end].strip_prefix('`') {
            Some(quoted) => quoted[..quoted.len() - 1].replace("``", "`"),
            None if end == 0 && !text.is_empty() => return Err(invalid()),
            None => rest[..end].to_owned(),
        });
        if end == rest.len() {
            return Ok(parts);
        }
        rest = rest[end..].strip_prefix('.').ok_or_else(invalid)?;
    }
}
