//! Cutting a range of a file into records and fields.
//!
//! CSV crates drop every escape character, where Spark keeps those that escape nothing: `"C:\tmp"`.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use datafusion_common::{DataFusionError, Result};

use super::Layout;
use crate::files::{OpenFile, Section};

const MAX_RECORD_BYTES: usize = 64 << 20;
const BUFFER_BYTES: usize = 64 << 10;

/// The fields of some records, with their quotes and escapes undone.
#[derive(Default)]
pub struct Fields {
    text: String,
    /// `None` is a field with nothing in it, not even quotes.
    spans: Vec<Option<Range<u32>>>,
    /// Where each record starts in the file, and which spans are its own.
    records: Vec<(u64, Range<usize>)>,
}

impl Fields {
    pub fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
        self.records.clear();
    }

    pub fn rows(&self) -> usize {
        self.records.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.spans.len()
    }

    pub fn width(&self, row: usize) -> usize {
        self.records[row].1.len()
    }

    pub fn offset(&self, row: usize) -> u64 {
        self.records[row].0
    }

    pub fn get(&self, row: usize, column: usize) -> Option<&str> {
        let span = self.spans[self.records[row].1.clone()].get(column)?.as_ref()?;
        Some(&self.text[span.start as usize..span.end as usize])
    }

    fn end_field(&mut self, start: usize, quoted: bool) {
        let filled = quoted || start < self.text.len();
        self.spans.push(filled.then_some(start as u32..self.text.len() as u32));
    }
}

/// Reads the records that start within a range. `\n`, `\r` and both together each end a line.
pub struct Records {
    pub layout: Layout,
    file: Arc<OpenFile>,
    input: BufReader<Section>,
    position: u64,
    end: u64,
    line: Vec<u8>,
}

impl Records {
    pub fn new(file: Arc<OpenFile>, range: Range<u64>, layout: &Layout) -> Result<Self> {
        let position = range.start.saturating_sub(1);
        let section = Section { file: Arc::clone(&file), range: position..file.size };
        let input = BufReader::with_capacity(BUFFER_BYTES, section);
        let mut records =
            Self { layout: layout.clone(), file, input, position, end: range.end, line: vec![] };
        if range.start > 0 {
            records.read_line(position)?;
        }
        Ok(records)
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// Adds the next record to `out`, and says whether there was one.
    pub fn next(&mut self, out: &mut Fields) -> Result<bool> {
        while self.position < self.end {
            let (start, first) = (self.position, out.spans.len());
            let mut in_quotes = None;
            loop {
                let ending = self.read_line(start)?;
                let line = std::str::from_utf8(&self.line).map_err(|_| {
                    self.error(start, "is not UTF-8 text. Save the file as UTF-8, uncompressed")
                })?;
                let line =
                    if in_quotes.is_none() { line.trim_start_matches('\u{feff}') } else { line };
                let is_comment = self.layout.comment.is_some_and(|mark| line.starts_with(mark));
                if in_quotes.is_none() && (is_comment || line.trim_ascii().is_empty()) {
                    break;
                }
                in_quotes = split(line, in_quotes, &self.layout, out);
                match (in_quotes, ending) {
                    (None, _) => {
                        out.records.push((start, first..out.spans.len()));
                        return Ok(true);
                    }
                    (Some(_), Some(ending)) if self.layout.multi_line => out.text.push(ending),
                    (Some(_), _) => return Err(self.error(start, self.unclosed_quote())),
                }
            }
        }
        Ok(false)
    }

    fn unclosed_quote(&self) -> String {
        let breaks = "If values hold line breaks, set the option multiLine to true. ";
        format!(
            "opens a quote that it does not close. {}If a backslash is plain text, set the option \
             escape to '\"'. If quotes are, set the option quote to ''",
            if self.layout.multi_line { "" } else { breaks }
        )
    }

    /// Fills `line`, and gives the character that ended it. Its record began at `record_start`.
    fn read_line(&mut self, record_start: u64) -> Result<Option<char>> {
        self.line.clear();
        loop {
            let buffer = self.input.fill_buf().map_err(|cause| self.file.error(cause))?;
            let found = memchr::memchr2(b'\n', b'\r', buffer);
            let ending = found.map(|at| char::from(buffer[at]));
            self.line.extend_from_slice(&buffer[..found.unwrap_or(buffer.len())]);
            let used = found.map_or(buffer.len(), |at| at + 1);
            self.input.consume(used);
            self.position += used as u64;
            if self.position - record_start > MAX_RECORD_BYTES as u64 {
                let limit = MAX_RECORD_BYTES >> 20;
                return Err(
                    self.error(record_start, format!("starts a record of over {limit} MiB"))
                );
            }
            if ending == Some('\r') && matches!(self.input.fill_buf(), Ok([b'\n', ..])) {
                self.input.consume(1);
                self.position += 1;
                return Ok(Some('\n'));
            }
            if ending.is_some() || used == 0 {
                return Ok(ending);
            }
        }
    }

    /// An error in the line that holds the byte at `offset`.
    pub fn error(&self, offset: u64, problem: impl Display) -> DataFusionError {
        let before = BufReader::new(Section { file: Arc::clone(&self.file), range: 0..offset });
        let (line, _) = before.bytes().map_while(Result::ok).fold((1, 0), |(line, last), byte| {
            (line + u64::from(byte == b'\r' || (byte == b'\n' && last != b'\r')), byte)
        });
        self.file.error(format!("line {line} {problem}."))
    }
}

/// Adds a line's fields. If it ends inside quotes, gives where that field's text starts.
fn split(line: &str, mut open: Option<usize>, layout: &Layout, out: &mut Fields) -> Option<usize> {
    let separator = layout.separator();
    let is_space = |next: char| next <= ' ' && !separator.starts_with(next);
    let mut rest = line;
    loop {
        if open.is_none() && layout.trim_start {
            rest = rest.trim_start_matches(is_space);
        }
        let (whole, start) = (rest, open.unwrap_or(out.text.len()));
        if open.is_none()
            && let Some(inside) = layout.quote.and_then(|quote| rest.strip_prefix(quote))
        {
            (open, rest) = (Some(start), inside);
        }
        let quoted = open.take().is_some();
        if quoted {
            match unquote(rest, layout, &mut out.text) {
                Some(after) => rest = after,
                None => return Some(start),
            }
        }
        let end = find(rest, separator);
        let mut plain = &rest[..end.unwrap_or(rest.len())];
        if quoted && !plain.trim_matches(is_space).is_empty() {
            // Text follows the closing quote, so the quotes were part of the value.
            out.text.truncate(start);
            plain = &whole[..whole.len() - rest.len() + plain.len()];
        } else if quoted || layout.trim_end {
            plain = plain.trim_end_matches(is_space);
        }
        out.text.push_str(plain);
        out.end_field(start, quoted);
        rest = &rest[end? + separator.len()..];
    }
}

fn find(text: &str, separator: &str) -> Option<usize> {
    match separator.as_bytes() {
        [only] => text.bytes().position(|byte| byte == *only),
        _ => text.find(separator),
    }
}

/// Copies text up to the closing quote, and gives what follows that quote.
fn unquote<'a>(text: &'a str, layout: &Layout, out: &mut String) -> Option<&'a str> {
    let is_mark = |next: char| Some(next) == layout.quote || Some(next) == layout.escape;
    let mut rest = text;
    while let Some(at) = rest.find(is_mark) {
        out.push_str(&rest[..at]);
        let mut after = rest[at..].chars();
        let (mark, alone) = (after.next()?, after.as_str());
        let is_quote = Some(mark) == layout.quote;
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
