//! The options that say how a CSV file is written.

use datafusion_common::Result;
use firesteel_functions::Zone;
use serde::{Deserialize, Serialize};

use crate::options::Options;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layout {
    /// `None` is a comma that the program did not ask for.
    pub separator: Option<String>,
    pub quote: Option<char>,
    pub escape: Option<char>,
    pub comment: Option<char>,
    pub header: bool,
    pub multi_line: bool,
    pub trim_start: bool,
    pub trim_end: bool,
    pub null: String,
    /// Whether a value that does not fit its column is an error, and not null.
    pub fail_fast: bool,
    pub zone: Zone,
}

impl Layout {
    pub fn new(options: &mut Options, zone: Zone) -> Result<Self> {
        for name in ["encoding", "charset"] {
            options.parse(name, |text| match text.to_uppercase().as_str() {
                "UTF-8" | "UTF8" => Ok(()),
                _ => Err("only UTF-8 is supported"),
            })?;
        }
        let delimiter = options.parse("delimiter", separator)?;
        let fail_fast = options.parse("mode", |text| match text.to_uppercase().as_str() {
            "PERMISSIVE" => Ok(false),
            "FAILFAST" => Ok(true),
            _ => Err("expected PERMISSIVE or FAILFAST"),
        })?;
        Ok(Self {
            separator: options.parse("sep", separator)?.or(delimiter),
            quote: options.parse("quote", character)?.unwrap_or(Some('"')),
            escape: options.parse("escape", character)?.unwrap_or(Some('\\')),
            comment: options.parse("comment", character)?.flatten(),
            header: options.flag("header")?.unwrap_or(false),
            multi_line: options.flag("multiLine")?.unwrap_or(false),
            trim_start: options.flag("ignoreLeadingWhiteSpace")?.unwrap_or(false),
            trim_end: options.flag("ignoreTrailingWhiteSpace")?.unwrap_or(false),
            null: options.take("nullValue").unwrap_or_default(),
            fail_fast: fail_fast.unwrap_or(false),
            zone,
        })
    }

    pub fn separator(&self) -> &str {
        self.separator.as_deref().unwrap_or(",")
    }
}

fn separator(text: &str) -> Result<String, &'static str> {
    match text.is_empty() || text.contains(['\r', '\n']) {
        true => Err("expected at least one character, and no line break"),
        false => Ok(text.replace("\\t", "\t")),
    }
}

/// One character, or none to turn the feature off.
fn character(text: &str) -> Result<Option<char>, &'static str> {
    match text.chars().count() {
        0 | 1 => Ok(text.chars().next().filter(|&only| only != '\0')),
        _ => Err("expected one character"),
    }
}
