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

/// It may have an alias.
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

/// Each column's name, and its type as a database spells it.
pub fn column_definitions(text: &str) -> Result<Vec<(String, String)>> {
    let spelt = |field: Field| {
        let sized = ["char", "varchar"].iter().find_map(|kind| {
            Some(format!("{kind}({})", field.metadata().get(kind)?.parse::<u32>().ok()?))
        });
        let usual = match types::sql(field.data_type()).as_str() {
            "STRING" => "text".to_owned(),
            "DOUBLE" => "float8".to_owned(),
            "BINARY" => "bytea".to_owned(),
            "TIMESTAMP_NTZ" => "timestamp".to_owned(),
            _ if !types::parts(field.data_type()).is_empty() => {
                return Err(SparkError::unsupported("a nested type in createTableColumnTypes"));
            }
            other => other.to_owned(),
        };
        Ok((field.name().clone(), sized.unwrap_or(usual)))
    };
    whole(text, Position::NOWHERE, |parser| parser.list(Parser::column))?
        .into_iter()
        .map(spelt)
        .collect()
}

/// `name` or `name AS alias`.
pub fn parse_target(text: &str) -> Result<(Vec<String>, Option<String>)> {
    whole(text, Position::NOWHERE, |parser| {
        Ok((parser.dotted_name()?, parser.after("AS", Parser::identifier)?))
    })
}

pub fn parse_table_name(text: &str) -> Result<Vec<String>> {
    whole(text, Position::NOWHERE, |parser| parser.dotted_name())
}

/// A type or a list of columns, in SQL or in Spark's JSON.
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

/// A column's name, in which only dots and backquotes mean anything.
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
