//! Replaces `${name}` with a setting's value before a statement is parsed.

use std::borrow::Cow;

use firesteel_settings::{Settings, hide_if_secret};
use itertools::Itertools;

use super::check_length;
use super::script::{Piece, StatementText, pieces};
use crate::{Result, SparkError};

const SETTING_PREFIXES: [&str; 4] = ["spark:", "sparkconf:", "hivevar:", "hiveconf:"];
/// Values may refer to other settings, so a few short ones can stand for a vast text.
const MAX_REFERENCES: usize = 100_000;
const MAX_NESTING: usize = 32;

/// The statement's text, with each `${name}` replaced by that setting's value and each
/// `${env:NAME}` by that variable's. A name that is not set is an error, except in a comment: Spark
/// puts nothing in its place, which turns `'${root}/out'` into another folder to overwrite.
pub fn substitute(statement: StatementText, settings: &Settings) -> Result<String> {
    let StatementText { text, at } = statement;
    let mut expansion = Expansion { settings, text: String::new(), references: 0 };
    for (is_comment, run) in &pieces(text).chunk_by(|(piece, _)| *piece == Piece::Comment) {
        let range = run.map(|(_, range)| range).reduce(|all, next| all.start..next.end);
        let range = range.unwrap_or_default();
        if is_comment {
            expansion.text += &text[range];
        } else if let Err((offset, error)) = expansion.add(&text[range.clone()], 0) {
            return Err(error.or_at(at.after(&text[..range.start + offset])));
        }
    }
    Ok(expansion.text)
}

struct Expansion<'a> {
    settings: &'a Settings,
    text: String,
    references: usize,
}

impl<'a> Expansion<'a> {
    /// An error comes with the offset of its reference.
    fn add(&mut self, text: &str, nesting: usize) -> Result<(), (usize, SparkError)> {
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            self.push(before)?;
            let length =
                after.find(|next: char| next == '}' || next == '{' || next.is_whitespace());
            let (name, tail) = after.split_at(length.unwrap_or(after.len()));
            let Some(tail) = tail.strip_prefix('}').filter(|_| !name.is_empty()) else {
                self.text.extend(["${", name]);
                rest = tail;
                continue;
            };
            let offset = text.len() - rest.len() + before.len();
            let value = self.value(name, nesting).map_err(|error| (offset, error))?;
            self.add(&value, nesting + 1).map_err(|(_, error)| (offset, error))?;
            rest = tail;
        }
        self.push(rest)
    }

    fn push(&mut self, text: &str) -> Result<(), (usize, SparkError)> {
        check_length(self.text.len() + text.len()).map_err(|error| (0, error))?;
        self.text += text;
        Ok(())
    }

    fn value(&mut self, name: &str, nesting: usize) -> Result<Cow<'a, str>> {
        self.references += 1;
        if nesting > MAX_NESTING || self.references > MAX_REFERENCES {
            let message = format!("${{{name}}} refers to itself, or to too many other settings.");
            return Err(SparkError::new("INVALID_CONF_VALUE", message));
        }
        let key = SETTING_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix));
        let value = match name.strip_prefix("env:") {
            Some(variable) => std::env::var(variable).ok().map(Cow::Owned),
            None => self.settings.get(key.unwrap_or(name)).map(Cow::Borrowed),
        };
        // The value may end up in a plan or an error, where nothing else marks it as a secret.
        value.iter().for_each(|value| hide_if_secret(key.unwrap_or(name), value));
        value.ok_or_else(|| {
            SparkError::new("UNRESOLVED_VARIABLE", format!("${{{name}}} is not set."))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Position;

    fn expanded(text: &str) -> Result<String, String> {
        let settings =
            Settings::from_iter([("a", "1"), ("b", "${hivevar:a}2"), ("loop", "${loop}")]);
        substitute(StatementText { text, at: Position::START }, &settings)
            .map_err(|e| e.to_string())
    }

    #[test]
    fn references_are_replaced_in_quotes_and_values_but_not_in_comments() {
        let text = "SELECT '${b}', ${a} /* ${none} */, '${ a}', '${}'";
        assert_eq!(expanded(text).unwrap(), "SELECT '12', 1 /* ${none} */, '${ a}', '${}'");
    }

    #[test]
    fn an_unset_or_endless_reference_is_an_error_at_its_place() {
        let unset = "line 2, column 3: [UNRESOLVED_VARIABLE] ${none} is not set.";
        assert_eq!(expanded("SELECT\n '${none}'").unwrap_err(), unset);
        assert!(expanded("SELECT ${loop}").unwrap_err().contains("refers to itself"));
    }
}
