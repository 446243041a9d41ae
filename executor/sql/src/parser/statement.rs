//! Whole statements.

use std::collections::BTreeMap;

use super::lexer::{Kind, is_word_character};
use super::{Parser, SYNTAX_ERROR};
use crate::tree::{Files, Relation, RelationKind, Statement, ViewDefinition};
use crate::{Position, Result};

/// The first words of Spark's statements that have no counterpart here.
const OTHER_STATEMENTS: [&str; 25] = [
    "ADD", "ALTER", "ANALYZE", "BEGIN", "CACHE", "CALL", "CLEAR", "COMMENT", "CREATE", "DECLARE",
    "DELETE", "DROP", "EXECUTE", "INSERT", "LIST", "LOAD", "MERGE", "MSCK", "REFRESH", "REPLACE",
    "SHOW", "TRUNCATE", "UNCACHE", "UPDATE", "USE",
];

/// Parses one statement, without its semicolon, that starts at `at` in its script.
pub fn parse_statement(text: &str, at: Position) -> Result<Statement> {
    // What follows these two is plain text, which need not be made of tokens.
    let (first, rest) = first_word(text);
    if first.eq_ignore_ascii_case("RESET") {
        return Ok(Statement::Reset(setting_key(rest, at)?));
    }
    if first.eq_ignore_ascii_case("SET") && !first_word(rest).0.eq_ignore_ascii_case("TIME") {
        return set(rest, at);
    }
    let mut parser = Parser::new(text, at)?;
    let statement = parser.statement()?;
    match parser.peek().kind {
        Kind::End => Ok(statement),
        _ => Err(parser.expected("the end of the statement")),
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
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
            self.refuse(&["LOCAL", "INTERVAL"])?;
            let key = "spark.sql.session.timeZone".to_owned();
            return Ok(Statement::Set { key, value: self.string()? });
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
        if self.eat_any(&["DESCRIBE", "DESC"]) {
            return Ok(Statement::Describe(self.described()?));
        }
        if self.eat_any(&["DROP VIEW", "DROP TABLE"]) {
            let if_exists = self.eat("IF EXISTS");
            return Ok(Statement::DropView { name: self.view_name()?, if_exists });
        }
        if self.eat("REFRESH TABLE") {
            return Ok(Statement::Refresh { name: self.view_name()? });
        }
        if self.eat_any(&["SHOW VIEWS", "SHOW TABLES"]) {
            return Ok(Statement::ShowViews);
        }
        if let Some(replace) = self.choose(&[("CREATE OR REPLACE", true), ("CREATE", false)]) {
            if !self.eat_any(&["TEMPORARY VIEW", "TEMP VIEW"]) {
                return Err(self.refuse_create(at));
            }
            return self.create_view(replace);
        }
        self.query_or_insert()
    }

    fn refuse_create(&mut self, at: Position) -> crate::SqlError {
        const OBJECTS: [&str; 6] = ["TABLE", "VIEW", "FUNCTION", "DATABASE", "SCHEMA", "INDEX"];
        let Some(last) = (0..3).find(|index| self.ahead(*index).is_any(&OBJECTS)) else {
            return self.expected("'TEMPORARY VIEW'");
        };
        let words: Vec<_> = (0..=last).map(|index| self.ahead(index).text).collect();
        let words = words.join(" ").to_uppercase();
        at.unsupported(format!("CREATE {words}; it has CREATE TEMPORARY VIEW"))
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

    fn view_name(&mut self) -> Result<String> {
        let name = self.identifier()?;
        if self.sees(".") {
            let message = "The name of a temporary view has one part.";
            return Err(self.at().error("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", message));
        }
        Ok(name)
    }

    fn create_view(&mut self, replace: bool) -> Result<Statement> {
        if self.sees("IF NOT EXISTS") {
            return Err(self.at().error(SYNTAX_ERROR, "A temporary view takes no IF NOT EXISTS."));
        }
        let name = self.view_name()?;
        let typed = self.sees("(") && !self.ahead(2).is_any(&[",", ")", "COMMENT"]);
        let definition = if typed || self.sees("USING") {
            let schema = typed.then(|| self.tuple(Self::field)).transpose()?.map(Into::into);
            ViewDefinition::Files { files: self.files(None)?, schema }
        } else {
            let column = |parser: &mut Self| {
                let name = parser.identifier()?;
                parser.after("COMMENT", Self::string)?;
                Ok(name)
            };
            let columns = if self.sees("(") { self.tuple(column)? } else { Vec::new() };
            self.after("COMMENT", Self::string)?;
            self.expect("AS")?;
            ViewDefinition::Query { query: self.query()?, columns }
        };
        Ok(Statement::CreateView { name, replace, definition })
    }

    fn query_or_insert(&mut self) -> Result<Statement> {
        let with = self.common_tables()?;
        self.refuse(&["INSERT OVERWRITE LOCAL DIRECTORY"])?;
        if self.eat("INSERT OVERWRITE DIRECTORY") {
            let path = (self.peek().kind == Kind::String).then(|| self.string()).transpose()?;
            self.refuse(&["STORED AS", "ROW FORMAT"])?;
            let target = self.files(path)?;
            return Ok(Statement::InsertDirectory { target, query: with(self.query()?) });
        }
        if self.peek().is_any(&OTHER_STATEMENTS) {
            let words = format!("{} {}", self.peek().text, self.ahead(1).text);
            return Err(self.at().unsupported(format!("the statement {}", words.trim_end())));
        }
        Ok(Statement::Query(with(self.query()?)))
    }

    /// `USING format OPTIONS (…)`. The path is an option unless it stood before.
    fn files(&mut self, path: Option<String>) -> Result<Files> {
        let at = self.at();
        self.expect("USING")?;
        let format = self.dotted_name()?.join(".").to_lowercase();
        let mut options = BTreeMap::new();
        for (key, value) in self.after("OPTIONS", |p| p.tuple(Self::option))?.unwrap_or_default() {
            if options.insert(key.to_lowercase(), value).is_some() {
                return Err(at.error("DUPLICATE_KEY", format!("Found duplicate keys `{key}`.")));
            }
        }
        match (path, options.remove("path")) {
            (Some(path), None) | (None, Some(path)) => Ok(Files { format, path, options }),
            _ => Err(at.error(SYNTAX_ERROR, "Give the path of the files exactly once.")),
        }
    }

    fn option(&mut self) -> Result<(String, String)> {
        let quoted = self.peek().kind == Kind::String;
        let key = match quoted {
            true => super::lexer::unescape(self.advance().text),
            false => self.dotted_name()?.join("."),
        };
        self.eat("=");
        let bare = self.peek().kind == Kind::Number || self.peek().is_any(&["TRUE", "FALSE"]);
        Ok((key, if bare { self.advance().text.to_lowercase() } else { self.string()? }))
    }
}
