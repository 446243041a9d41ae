//! The options that say how a CSV file is written.

use datafusion_common::Result;
use firesteel_functions::Zone;
use firesteel_settings::Settings;
use serde::{Deserialize, Serialize};

use crate::text::{BadRecords, Spelling};
use firesteel_storage::files::lines::LineFormat;
use firesteel_storage::options::{Options, invalid};

/// The options of readers and writers alike.
pub const FLAGS: &str = "ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace";
pub const TEXTS: &str = "sep delimiter quote escape charToEscapeQuoteEscaping comment nullValue \
    emptyValue nanValue positiveInf negativeInf";
const STRAY_QUOTES: &str = "unescapedQuoteHandling";
const USUAL_MAX_COLUMNS: usize = 20_480;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layout {
    pub lines: LineFormat,
    pub spelling: Spelling,
    pub bad: BadRecords,
    pub header: bool,
    /// Whether each file's header must have the table's names.
    pub checks_header: bool,
    /// Whether a record has too few or too many fields only for a scan that reads every column.
    pub prunes_columns: bool,
    /// Whether a quote that is left open ends with its record, as in Spark. Otherwise it is an error.
    pub closes_quotes: bool,
    pub max_columns: usize,
    /// Of the first file with any.
    pub bytes_per_row: u64,
}

impl Layout {
    pub fn new(options: &mut Options, settings: &Settings, zone: Zone) -> Result<Self> {
        let multi_line = options.flag("multiLine")?.unwrap_or(false);
        let mut lines = LineFormat::new(options, multi_line)?;
        lines.separator.take_if(|ending| ["\n", "\r\n"].contains(&ending.as_str()));
        let (flags, texts) = (format!("{FLAGS} preferDate"), format!("{TEXTS} {STRAY_QUOTES}"));
        let stray_quotes = options.clone().take(STRAY_QUOTES);
        if let Some(choice) = &stray_quotes
            && multi_line
            && choice.eq_ignore_ascii_case("BACK_TO_DELIMITER")
        {
            return Err(invalid(STRAY_QUOTES, choice, "that is not supported with multiLine"));
        }
        let bad = BadRecords::new(options, settings)?;
        Ok(Self {
            lines,
            spelling: Spelling::new(options, &flags, &texts, zone)?,
            prunes_columns: options.flag("columnPruning")?.unwrap_or(!multi_line),
            closes_quotes: bad.mode.is_some() || stray_quotes.is_some(),
            bad,
            header: options.flag("header")?.unwrap_or(false),
            checks_header: options.flag("enforceSchema")? == Some(false),
            max_columns: options
                .parse("maxColumns", str::parse::<usize>)?
                .unwrap_or(USUAL_MAX_COLUMNS),
            bytes_per_row: 1,
        })
    }
}
