//! Cutting a range of a file into records and fields.

use std::ops::Range;
use std::sync::Arc;

use datafusion_common::Result;
use firesteel_functions::records::{Cells, Dialect, Options};

use super::Layout;
use firesteel_storage::files::OpenFile;
use firesteel_storage::files::lines::Lines;
use firesteel_storage::scan::window::WINDOW_ROWS;

const MAX_RECORD_BYTES: usize = 64 << 20;
const WINDOW_BYTES: usize = 1 << 20;

/// A window of the records that start within a range.
pub struct Records {
    pub lines: Lines,
    pub options: Options,
    pub cells: Cells,
    /// For each record, how many lines of the range come before it.
    pub starts: Vec<u64>,
    /// If set, the text of each record.
    pub texts: Option<Vec<String>>,
    dialect: Dialect,
    max_columns: usize,
    closes_quotes: bool,
    /// Whether a quoted value may hold line breaks.
    spans_lines: bool,
}

impl Records {
    pub fn new(file: &Arc<OpenFile>, range: Range<u64>, layout: &Layout) -> Result<Self> {
        let options = layout.spelling.compile()?;
        let mut lines = Lines::new(file, range, &layout.lines)?;
        // With room for the start of the line's ending. `next` makes the exact check.
        lines.limit = (MAX_RECORD_BYTES + 1024, "64 MiB");
        Ok(Self {
            lines,
            max_columns: layout.max_columns,
            closes_quotes: layout.closes_quotes,
            dialect: Dialect::of(&options, false)?,
            options,
            cells: Cells::default(),
            starts: Vec::new(),
            texts: None,
            spans_lines: layout.lines.spans_lines,
        })
    }

    /// Those that are data. If the range has the header, that is the current window.
    pub fn of_data(file: &Arc<OpenFile>, range: Range<u64>, layout: &Layout) -> Result<Self> {
        let mut records = Self::new(file, range.clone(), layout)?;
        if layout.header
            && (range.start == 0 || !Self::new(file, 0..range.start, layout)?.take(1)?)
        {
            records.take(1)?;
        }
        Ok(records)
    }

    /// Moves to the next window, and says whether it has rows.
    pub fn advance(&mut self) -> Result<bool> {
        self.take(WINDOW_ROWS)
    }

    pub fn take(&mut self, most: usize) -> Result<bool> {
        self.cells.clear();
        self.starts.clear();
        self.texts.iter_mut().for_each(Vec::clear);
        while self.starts.len() < most && self.cells.bytes() < WINDOW_BYTES && self.next()? {}
        Ok(!self.starts.is_empty())
    }

    fn next(&mut self) -> Result<bool> {
        let before = self.cells.bytes();
        let (mut start, mut in_quotes, mut text) = (self.lines.count, None, String::new());
        while let Some(mut line) = self.lines.next_line()? {
            if in_quotes.is_none() {
                // Files that were joined have a byte order mark within them.
                line = line.trim_start_matches('\u{feff}');
                if self.dialect.skips(line) {
                    start += 1;
                    continue;
                }
            }
            if self.cells.bytes() - before + line.len() > MAX_RECORD_BYTES {
                return Err(self.lines.error(start, "starts a record of over 64 MiB"));
            }
            text += if self.texts.is_some() { line } else { "" };
            in_quotes = self.cells.add(line, in_quotes, &self.dialect);
            if self.cells.take_unescaped_quote() {
                let problem = "has an unescaped quote, and unescapedQuoteHandling is RAISE_ERROR";
                return Err(self.lines.error(start, problem));
            }
            match (in_quotes, self.spans_lines) {
                (None, _) => return self.end_record(start, text),
                (Some(_), true) => {
                    let ending = self.lines.quoted_ending();
                    self.cells.extend_open(ending);
                    text += ending;
                }
                (Some(_), false) => break,
            }
        }
        let Some(open) = in_quotes else { return Ok(false) };
        if self.closes_quotes {
            self.cells.close(open);
            return self.end_record(start, text);
        }
        let breaks = "If values hold line breaks, set the option multiLine to true. ";
        let problem = format!(
            "opens a quote that it does not close. {}If a backslash is plain text, set the option \
             escape to '\"'. If quotes are, set the option quote to ''. If the record is \
             malformed, set the option mode",
            if self.spans_lines { "" } else { breaks }
        );
        Err(self.lines.error(start, problem))
    }

    /// Counts the record that has just been cut. `start` lines come before it.
    fn end_record(&mut self, start: u64, text: String) -> Result<bool> {
        let most = self.max_columns;
        if self.cells.width(self.starts.len()) > most {
            let problem =
                format!("has over {most} fields. If it should, raise the option maxColumns");
            return Err(self.lines.error(start, problem));
        }
        self.starts.push(start);
        if let Some(texts) = &mut self.texts {
            texts.push(text);
        }
        Ok(true)
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = Option<&str>> {
        (0..self.starts.len()).map(move |row| self.dialect.value(self.cells.get(row, column)))
    }
}
