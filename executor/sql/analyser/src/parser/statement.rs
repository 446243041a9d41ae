//! Whole statements.

use super::lexer::{Kind, comment_length, is_word_character};
use super::{Parameters, Parser, check_length};
use crate::tree::{Relation, RelationKind, Statement};
use crate::{Position, Result};

/// The first words of Spark's statements that have no counterpart here.
const OTHER_STATEMENTS: [&str; 25] = [
    "ADD", "ALTER", "ANALYZE", "BEGIN", "CACHE", "CALL", "CLEAR", "COMMENT", "CREATE", "DECLARE",
    "DROP", "EXECUTE", "INSERT", "LIST", "LOAD", "MSCK", "OPTIMIZE", "REFRESH", "REPLACE", "SHOW",
    "TRUNCATE", "UNCACHE", "RESTORE", "USE", "VACUUM",
];

/// Parses one statement, without its semicolon, that starts at `at` in its script.
pub fn parse_statement(text: &str, at: Position, parameters: Parameters) -> Result<Statement> {
    check_length(text.len())?;
    // What follows these two is plain text, which need not be made of tokens.
    let (first, rest) = first_word(text);
    if first.eq_ignore_ascii_case("RESET") {
        return Ok(Statement::Reset(setting_key(rest, at)?));
    }
    if first.eq_ignore_ascii_case("SET") && !first_word(rest).0.eq_ignore_ascii_case("TIME") {
        return set(rest, at);
    }
    let mut parser = Parser { parameters, ..Parser::new(text, at)? };
    let statement = parser.statement()?;
    while parser.eat(";") {}
    match parser.peek().kind {
        Kind::End => Ok(statement),
        _ => Err(parser.expected("the end of the statement")),
    }
}

/// The first word after any comments, and what follows it.
fn first_word(text: &str) -> (&str, &str) {
    let mut text = text.trim_start();
    while (text.starts_with("--") || text.starts_with("/*"))
        && let Some(length) = comment_length(text)
    {
        text = text[length..].trim_start();
    }
    text.split_at(text.find(|c| !is_word_character(c) && c != '.').unwrap_or(text.len()))
}

fn without_backquotes(text: &str) -> Option<&str> {
    text.strip_prefix('`')?.strip_suffix('`')
}

fn setting_key(text: &str, at: Position) -> Result<Option<String>> {
    let text = text.trim();
    let plain = text.chars().all(|c| is_word_character(c) || ".:-".contains(c));
    let Some(key) = without_backquotes(text).or(plain.then_some(text)) else {
        let message = "Expected 'SET', 'SET key', 'SET key=value', 'RESET' or 'RESET key'. \
                       Put a key with special characters in backquotes.";
        return Err(at.error("INVALID_SET_SYNTAX", message));
    };
    Ok((!key.is_empty()).then(|| key.to_owned()))
}

fn set(text: &str, at: Position) -> Result<Statement> {
    let (word, rest) = first_word(text);
    let word = word.to_uppercase();
    if ["VAR", "VARIABLE", "CATALOG"].contains(&&*word) && !first_word(rest).0.is_empty() {
        return Err(at.unsupported(format!("SET {word}")));
    }
    let Some((key, value)) = text.split_once('=') else {
        return Ok(Statement::ShowSetting(setting_key(text, at)?.filter(|key| key != "-v")));
    };
    let key = setting_key(key, at)?;
    let key = key.ok_or_else(|| at.error("INVALID_SET_SYNTAX", "SET needs a key before '='."))?;
    let value = value.trim();
    Ok(Statement::Set { key, value: without_backquotes(value).unwrap_or(value).to_owned() })
}

impl Parser<'_> {
    fn statement(&mut self) -> Result<Statement> {
        let at = self.at();
        if self.eat("SET TIME ZONE") {
            self.refuse(&["INTERVAL"])?;
            let key = "spark.sql.session.timeZone".to_owned();
            let value = match self.eat("LOCAL") {
                true => firesteel_functions::Zone::machine().to_string(),
                false => self.string()?,
            };
            return Ok(Statement::Set { key, value });
        }
        if self.eat("EXPLAIN") {
            self.refuse(&["CODEGEN", "COST"])?;
            let extended = self.choose(&[("EXTENDED", true), ("FORMATTED", false)]) == Some(true);
            return match self.query_or_insert()? {
                Statement::Query(query) | Statement::InsertDirectory { query, .. } => {
                    Ok(Statement::Explain { query, extended })
                }
                _ => Err(at.unsupported("EXPLAIN of this statement")),
            };
        }
        if self.ahead(2).is_identifier() && self.eat_any(&["DESCRIBE HISTORY", "DESC HISTORY"]) {
            return Ok(Statement::ShowTable(self.dotted_name()?, crate::tree::Aspect::History));
        }
        if self.eat_any(&["DESCRIBE", "DESC"]) {
            let others = ["DATABASE", "SCHEMA", "NAMESPACE", "DETAIL", "FUNCTION"];
            let other = others.into_iter().find(|word| self.sees(word));
            if let Some(word) = other.filter(|_| self.ahead(1).is_identifier()) {
                return Err(self.at().unsupported(format!("DESCRIBE {word}")));
            }
            return Ok(Statement::Describe(self.described()?));
        }
        self.definition()?.map_or_else(|| self.query_or_insert(), Ok)
    }

    fn described(&mut self) -> Result<Relation> {
        if self.eat("QUERY") || self.sees("(") || self.starts_query(0) && !self.sees("TABLE") {
            return self.query();
        }
        self.eat("TABLE");
        self.eat_any(&["EXTENDED", "FORMATTED"]);
        let at = self.at();
        Ok(RelationKind::Table(self.dotted_name()?).at(at))
    }

    fn query_or_insert(&mut self) -> Result<Statement> {
        let (has_with, with) = (self.sees("WITH"), self.common_tables()?);
        // Their conditions would not see the clause, and might read a table of the same name.
        if has_with && self.peek().is_any(&["UPDATE", "DELETE"]) {
            return Err(self.at().unsupported("WITH before UPDATE or DELETE"));
        }
        if self.eat("INSERT") {
            return self.insert(with);
        }
        if self.peek().is_any(&["MERGE", "UPDATE", "DELETE"]) {
            return self
                .change(with)?
                .ok_or_else(|| self.expected("MERGE INTO, UPDATE or DELETE FROM"));
        }
        if self.peek().is_any(&OTHER_STATEMENTS) {
            let words = format!("{} {}", self.peek().text, self.ahead(1).text);
            return Err(self.at().unsupported(format!("the statement {}", words.trim_end())));
        }
        Ok(Statement::Query(with(self.query()?)))
    }
}
