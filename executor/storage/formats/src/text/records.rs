//! The options that CSV and JSON share: how values are spelt, and what becomes of a bad record.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, StringViewArray};
use arrow::compute::filter;
use arrow::datatypes::FieldRef;
use datafusion_common::Result;
use firesteel_functions::{Zone, records, types};
use firesteel_settings::{Settings, known};
use serde::{Deserialize, Serialize};

use firesteel_storage::Options;
use firesteel_storage::error::refusal;
use firesteel_storage::files::lines::Lines;
use firesteel_storage::scan::rows::Rows;

/// The options that the functions for CSV and JSON text also take.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spelling(BTreeMap<String, String>, Zone);

impl Spelling {
    /// `flags` and `texts` are the names of those that the format adds.
    pub fn new(options: &mut Options, flags: &str, texts: &str, zone: Zone) -> Result<Self> {
        options.only("locale", &["en-US", "en_US", "en"])?;
        let mut given = BTreeMap::new();
        for name in flags.split_whitespace() {
            given.extend(options.flag(name)?.map(|value| (name.to_lowercase(), value.to_string())));
        }
        for name in
            texts.split_whitespace().chain(["dateFormat", "timestampFormat", "timestampNTZFormat"])
        {
            given.extend(options.take(name).map(|value| (name.to_lowercase(), value)));
        }
        let spelling = Self(given, zone);
        spelling.compile().map(|_| spelling)
    }

    pub fn compile(&self) -> Result<records::Options> {
        records::Options::from_map(self.0.clone(), self.1)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    Permissive,
    DropMalformed,
    FailFast,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BadRecords {
    /// `None` is permissive, without the program having asked.
    pub mode: Option<Mode>,
    /// The column that takes a bad record's text, if the table has it.
    pub column: String,
}

impl BadRecords {
    pub fn new(options: &mut Options, settings: &Settings) -> Result<Self> {
        let mode = options.parse("mode", |text| match text.to_uppercase().as_str() {
            "PERMISSIVE" => Ok(Mode::Permissive),
            "DROPMALFORMED" => Ok(Mode::DropMalformed),
            "FAILFAST" => Ok(Mode::FailFast),
            _ => Err("expected PERMISSIVE, DROPMALFORMED or FAILFAST"),
        })?;
        let usual = settings.text(known::CORRUPT_RECORD_COLUMN).unwrap_or_default();
        Ok(Self {
            mode,
            column: options.take("columnNameOfCorruptRecord").unwrap_or(usual.to_owned()),
        })
    }

    pub fn place(&self, fields: &[FieldRef]) -> Result<Option<usize>> {
        match fields.iter().position(|field| *field.name() == self.column) {
            Some(at) if *fields[at].data_type() != types::STRING => Err(refusal(
                "INVALID_CORRUPT_RECORD_TYPE",
                format!("The column `{}` must be a STRING.", self.column),
            )),
            place => Ok(place),
        }
    }
}

/// Applies the mode to the windows of a split, and logs how many records it affected.
pub struct Tally {
    mode: Mode,
    /// Among the needed columns.
    corrupt_column: Option<usize>,
    count: u64,
    first: Option<(u64, String)>,
}

impl Tally {
    pub fn new(rules: &BadRecords, needed: &[FieldRef]) -> Result<Self> {
        Ok(Self {
            mode: rules.mode.unwrap_or(Mode::Permissive),
            corrupt_column: rules.place(needed)?,
            count: 0,
            first: None,
        })
    }

    pub fn keeps_text(&self) -> bool {
        self.corrupt_column.is_some()
    }

    /// `line` counts the lines of the split before it.
    pub fn note(&mut self, line: u64, problem: impl FnOnce() -> String) {
        self.count += 1;
        self.first.get_or_insert_with(|| (line, problem()));
    }

    /// `columns` lacks the one for bad records. `bad` has those rows, ascending, with their texts.
    pub fn apply(
        &self,
        rows: usize,
        mut columns: Vec<ArrayRef>,
        bad: &[(usize, impl AsRef<str>)],
    ) -> Result<Rows> {
        let mut texts = vec![None; if bad.is_empty() && !self.keeps_text() { 0 } else { rows }];
        bad.iter().for_each(|(row, text)| texts[*row] = Some(text.as_ref()));
        if let Some(place) = self.corrupt_column {
            columns.insert(place, Arc::new(StringViewArray::from(texts.clone())));
        }
        if self.mode != Mode::DropMalformed || bad.is_empty() {
            return Ok((rows, columns));
        }
        let kept: BooleanArray = texts.iter().map(|text| Some(text.is_none())).collect();
        Ok((
            kept.true_count(),
            columns.iter().map(|column| filter(column, &kept)).collect::<Result<_, _>>()?,
        ))
    }

    pub fn check(&self, lines: &Lines) -> Result<()> {
        match &self.first {
            Some((line, problem)) if self.mode == Mode::FailFast => {
                Err(lines.error(*line, format!("{problem}, and the mode is FAILFAST")))
            }
            _ => Ok(()),
        }
    }

    pub fn report(&mut self, lines: &Lines) {
        if let Some((_, problem)) = self.first.take() {
            let (count, path) = (self.count, &lines.file.listed.location);
            let fate = if self.mode == Mode::DropMalformed {
                "were dropped"
            } else {
                "have nulls for what does not fit"
            };
            tracing::warn!("{count} malformed records of {path} {fate}; the first {problem}");
        }
    }
}
