//! The cells of a line of CSV, read and written.
//!
//! CSV crates drop every escape character, where Spark keeps those that escape nothing: `"C:\tmp"`.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use datafusion_common::Result;
use itertools::Itertools;

use super::options::Options;
use super::printer::Printer;
use crate::error::refuse;
use crate::{text, types};

/// What becomes of a quoted cell in which text follows a quote: `unescapedQuoteHandling`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum UnescapedQuote {
    /// The cell is plain text, quotes and all, up to the next separator.
    StopAtDelimiter,
    /// That quote is text, and the cell goes on to one that ends it.
    StopAtClosingQuote,
    /// The separators before that quote count after all, and it is dropped.
    BackToDelimiter,
    /// The cell is null, up to the next separator.
    SkipValue,
    RaiseError,
}

impl UnescapedQuote {
    fn named(name: &str) -> Result<Self> {
        Ok(match name.to_uppercase().as_str() {
            "STOP_AT_DELIMITER" => Self::StopAtDelimiter,
            "STOP_AT_CLOSING_QUOTE" => Self::StopAtClosingQuote,
            "BACK_TO_DELIMITER" => Self::BackToDelimiter,
            "SKIP_VALUE" => Self::SkipValue,
            "RAISE_ERROR" => Self::RaiseError,
            _ => {
                let message = "The option unescapedQuoteHandling must be STOP_AT_DELIMITER, \
                               STOP_AT_CLOSING_QUOTE, BACK_TO_DELIMITER, SKIP_VALUE or RAISE_ERROR.";
                return refuse("INVALID_OPTIONS", message);
            }
        })
    }
}

/// The options that say how CSV is split into cells, quoted and escaped.
pub struct Dialect {
    separator: String,
    quote: Option<char>,
    escape: Option<char>,
    comment: Option<char>,
    trims_start: bool,
    trims_end: bool,
    null: String,
    /// What stands for an empty string, or what an empty pair of quotes stands for.
    empty: String,
    quotes_all: bool,
    escapes_quotes: bool,
    unescaped_quote: UnescapedQuote,
}

impl Dialect {
    /// Reads the options, with Spark's defaults for writing if `writes` and otherwise for reading.
    /// Fails for an invalid separator, quote or escape.
    pub fn of(options: &Options, writes: bool) -> Result<Self> {
        let character = |name, usual| match options.get(name, usual).chars().at_most_one() {
            Ok(only) => Ok(only.filter(|mark| *mark != '\0')),
            Err(_) => {
                refuse("INVALID_OPTIONS", format!("The option {name} must be one character."))
            }
        };
        let separator = options.get("sep", options.get("delimiter", ","));
        if separator.is_empty() || separator.contains(['\r', '\n']) {
            return refuse(
                "INVALID_OPTIONS",
                "The option sep needs a character, and no line break.",
            );
        }
        let escape = character("escape", "\\")?;
        if character("chartoescapequoteescaping", "")?.is_some_and(|given| Some(given) != escape) {
            let message = "The option charToEscapeQuoteEscaping must be the same as escape.";
            return refuse("UNSUPPORTED_OPTION", message);
        }
        Ok(Self {
            unescaped_quote: UnescapedQuote::named(
                options.get("unescapedquotehandling", "STOP_AT_DELIMITER"),
            )?,
            separator: separator.replace("\\t", "\t").replace("\\u0001", "\u{1}"),
            quote: character("quote", "\"")?,
            escape,
            comment: character("comment", "")?,
            trims_start: options.flag("ignoreleadingwhitespace", writes),
            trims_end: options.flag("ignoretrailingwhitespace", writes),
            null: options.get("nullvalue", "").to_owned(),
            empty: options.get("emptyvalue", if writes { "\"\"" } else { "" }).to_owned(),
            quotes_all: options.flag("quoteall", false),
            escapes_quotes: options.flag("escapequotes", true),
        })
    }

    pub(super) fn refuses_unescaped_quotes(&self) -> bool {
        self.unescaped_quote == UnescapedQuote::RaiseError
    }

    /// Whether a reader ignores the line, because it is blank or a comment.
    #[inline]
    pub fn skips(&self, line: &str) -> bool {
        line.trim_ascii().is_empty() || self.comment.is_some_and(|mark| line.starts_with(mark))
    }

    /// The value of a cell from [`Cells::get`], after `emptyValue` and `nullValue`. `None` is null.
    #[inline]
    pub fn value<'a>(&'a self, cell: Option<&'a str>) -> Option<&'a str> {
        cell.map(|text| if text.is_empty() { &self.empty } else { text })
            .filter(|text| *text != self.null)
    }

    pub(super) fn write(&self, place: usize, cell: Option<&str>, out: &mut String) {
        let holds_marks = |text: &str, quote: char| {
            text.contains(['\n', '\r'])
                || find(text, &self.separator).is_some()
                || if self.escapes_quotes { text.contains(quote) } else { text.starts_with(quote) }
        };
        // One pass over its bytes clears most cells.
        let separator = self.separator.bytes().next();
        let quote = self.quote.map(|mark| mark.encode_utf8(&mut [0; 4]).as_bytes()[0]);
        let is_plain = |byte: u8| byte >= b' ' && Some(byte) != separator && Some(byte) != quote;
        *out += if place > 0 { &self.separator } else { "" };
        let text = cell.unwrap_or(&self.null);
        let text = if self.trims_start { text.trim_ascii_start() } else { text };
        let text = if self.trims_end { text.trim_ascii_end() } else { text };
        let needs_quotes = |quote: &char| {
            self.quotes_all
                || !text.bytes().all(is_plain) && holds_marks(text, *quote)
                || place == 0 && self.comment.is_some_and(|mark| text.starts_with(mark))
        };
        match self.quote.filter(needs_quotes) {
            _ if cell.is_some() && text.is_empty() => *out += &self.empty,
            None => *out += text,
            Some(quote) => {
                out.push(quote);
                for next in text.chars() {
                    let is_mark = next == quote || Some(next) == self.escape;
                    out.extend(
                        is_mark.then(|| self.escape.unwrap_or(quote)).into_iter().chain([next]),
                    );
                }
                out.push(quote);
            }
        }
    }
}

pub struct RowWriter<'a> {
    dialect: Dialect,
    columns: Vec<Printer<'a>>,
    scratch: String,
}

impl<'a> RowWriter<'a> {
    pub fn new(columns: &[ArrayRef], options: &'a Options) -> Result<Self> {
        let column = |values: &ArrayRef| match values.data_type() {
            nested if nested.is_nested() || *nested == types::BINARY => {
                let shown: ArrayRef = Arc::new(text::show(values, options.zone)?);
                Printer::new(
                    &arrow::compute::nullif(&shown, &arrow::compute::is_null(values)?)?,
                    options,
                )
            }
            _ => Printer::new(values, options),
        };
        let columns = columns.iter().map(column).try_collect()?;
        Ok(Self { dialect: Dialect::of(options, true)?, columns, scratch: String::new() })
    }

    pub fn write(&mut self, row: usize, out: &mut String) {
        for (place, column) in self.columns.iter().enumerate() {
            self.dialect.write(place, column.plain(row, &mut self.scratch), out);
        }
    }
}

/// The cells of some records, with their quotes and escapes undone.
#[derive(Default)]
pub struct Cells {
    text: String,
    /// `None` is a cell with nothing in it, not even quotes.
    spans: Vec<Option<Range<u32>>>,
    /// Where each record's spans end.
    ends: Vec<usize>,
    has_refused_quote: bool,
}

impl Cells {
    /// Forgets all records, and keeps the memory for the next.
    pub fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
        self.ends.clear();
    }

    /// Roughly how large the records are: their text, and one byte for each cell.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.text.len() + self.spans.len()
    }

    #[inline]
    fn record(&self, row: usize) -> &[Option<Range<u32>>] {
        &self.spans[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    /// How many cells a record has. Panics if there is no such record.
    #[inline]
    pub fn width(&self, row: usize) -> usize {
        self.record(row).len()
    }

    /// A cell's text, or `None` if the cell is missing, or empty and without quotes.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> Option<&str> {
        let span = self.record(row).get(column)?.as_ref()?;
        Some(&self.text[span.start as usize..span.end as usize])
    }

    fn end_cell(&mut self, start: usize, quoted: bool) {
        let filled = quoted || start < self.text.len();
        self.spans.push(filled.then_some(start as u32..self.text.len() as u32));
    }

    /// Whether, since the last call, a line has had a quote that the dialect makes an error.
    pub fn take_unescaped_quote(&mut self) -> bool {
        std::mem::take(&mut self.has_refused_quote)
    }

    /// Appends text, such as a line break, to the quoted cell that [`Self::add`] left open.
    pub fn extend_open(&mut self, text: &str) {
        self.text += text;
    }

    /// Ends the open cell and its record. `open` is what [`Self::add`] gave.
    pub fn close(&mut self, open: usize) {
        self.end_cell(open, true);
        self.ends.push(self.spans.len());
    }

    /// Splits a line and adds its cells as a record.
    ///
    /// If the line ends inside quotes, gives where that cell's text starts. Pass that as `open`
    /// with the next line to continue the record, or to [`Self::close`].
    pub fn add(&mut self, line: &str, open: Option<usize>, dialect: &Dialect) -> Option<usize> {
        let is_plain = open.is_none()
            && !(dialect.trims_start || dialect.trims_end)
            && dialect.quote.is_none_or(|quote| !line.contains(quote));
        let open = match dialect.separator.as_bytes() {
            [separator] if is_plain => {
                let (base, mut start) = (self.text.len() as u32, 0);
                self.text += line;
                let ends = line.bytes().positions(|byte| byte == *separator).chain([line.len()]);
                for end in ends.map(|end| end as u32) {
                    self.spans.push((start < end).then_some(base + start..base + end));
                    start = end + 1;
                }
                None
            }
            _ => self.split(line, open, dialect),
        };
        self.ends.extend(open.is_none().then_some(self.spans.len()));
        open
    }

    fn split(&mut self, line: &str, mut open: Option<usize>, dialect: &Dialect) -> Option<usize> {
        let separator = dialect.separator.as_str();
        let is_space = |next: char| next <= ' ' && !separator.starts_with(next);
        let mut rest = line;
        loop {
            if open.is_none() && dialect.trims_start {
                rest = rest.trim_start_matches(is_space);
            }
            let start = open.unwrap_or(self.text.len());
            if open.is_none()
                && let Some(inside) = dialect.quote.and_then(|quote| rest.strip_prefix(quote))
            {
                (open, rest) = (Some(start), inside);
            }
            let quoted = open.take().is_some();
            if quoted {
                match unquote(rest, dialect, &mut self.text) {
                    Some(after) => rest = after,
                    None => return Some(start),
                }
            }
            let end = find(rest, separator);
            let mut plain = &rest[..end.unwrap_or(rest.len())];
            if quoted && !plain.trim_matches(is_space).is_empty() {
                open = self.pass_unescaped_quote(start, plain, dialect);
                if open.is_some() {
                    continue;
                }
            } else {
                if quoted || dialect.trims_end {
                    plain = plain.trim_end_matches(is_space);
                }
                self.text.push_str(plain);
                self.end_cell(start, quoted);
            }
            rest = &rest[end? + separator.len()..];
        }
    }

    /// Deals with a quote within the cell at `start`, which `plain` follows up to a separator.
    /// Either ends the cell after `plain`, or gives the start of one that is open before `plain`.
    #[cold]
    fn pass_unescaped_quote(
        &mut self,
        start: usize,
        plain: &str,
        dialect: &Dialect,
    ) -> Option<usize> {
        let quote = dialect.quote?;
        match dialect.unescaped_quote {
            UnescapedQuote::StopAtClosingQuote => {
                self.text.push(quote);
                return Some(start);
            }
            UnescapedQuote::BackToDelimiter if !plain.starts_with(|next| next <= ' ') => {
                let mut start = start;
                while let Some(length) = find(&self.text[start..], &dialect.separator) {
                    self.spans.push(Some(start as u32..(start + length) as u32));
                    start += length + dialect.separator.len();
                }
                return Some(start);
            }
            UnescapedQuote::StopAtDelimiter | UnescapedQuote::BackToDelimiter => {
                self.text.insert(start, quote);
                self.text.push(quote);
                self.text += if dialect.trims_end { plain.trim_ascii_end() } else { plain };
            }
            UnescapedQuote::SkipValue => self.text.truncate(start),
            UnescapedQuote::RaiseError => self.has_refused_quote = true,
        }
        self.end_cell(start, false);
        None
    }
}

fn find(text: &str, separator: &str) -> Option<usize> {
    match separator.as_bytes() {
        [only] => text.bytes().position(|byte| byte == *only),
        _ => text.find(separator),
    }
}

/// Copies text up to the closing quote, and gives what follows that quote.
fn unquote<'a>(text: &'a str, dialect: &Dialect, out: &mut String) -> Option<&'a str> {
    let is_mark = |next: char| Some(next) == dialect.quote || Some(next) == dialect.escape;
    let mut rest = text;
    while let Some(at) = rest.find(is_mark) {
        out.push_str(&rest[..at]);
        let mut after = rest[at..].chars();
        let (mark, alone) = (after.next()?, after.as_str());
        let is_quote = Some(mark) == dialect.quote;
        match after.next() {
            Some(next) if next == mark || (!is_quote && is_mark(next)) => {
                out.push(next);
                rest = after.as_str();
            }
            _ if is_quote => return Some(alone),
            _ => {
                out.push(mark);
                rest = alone;
            }
        }
    }
    out.push_str(rest);
    None
}
