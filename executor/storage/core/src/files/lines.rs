//! The lines of text that start within a range of a file.

use std::fmt::Display;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::sync::Arc;

use datafusion_common::{DataFusionError, Result};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE};
use serde::{Deserialize, Serialize};

use super::codec::Codec;
use super::{DataFile, OpenFile, Section};
use crate::Options;
use crate::scan::window::WINDOW_ROWS;

const MAX_LINE_BYTES: usize = 1 << 30;

/// How a text file's bytes become lines.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct LineFormat {
    encoding: Option<String>,
    /// If unset, `\n`, `\r` and both together each end a line.
    pub separator: Option<String>,
    /// Whether a record may span lines, so that a file cannot be cut.
    pub spans_lines: bool,
}

impl LineFormat {
    /// Takes the options `encoding`, `charset` and `lineSep`.
    pub fn new(options: &mut Options, spans_lines: bool) -> Result<Self> {
        let known =
            |name: &str| encoding(name).map(|_| name.to_owned()).ok_or("it is no known encoding");
        let filled = |text: &str| (!text.is_empty()).then(|| text.to_owned()).ok_or("it is empty");
        let charset = options.parse("charset", known)?;
        let encoding = options.parse("encoding", known)?.or(charset);
        Ok(Self { encoding, separator: options.parse("lineSep", filled)?, spans_lines })
    }

    /// The encoding of a file with no byte order mark.
    pub fn encoding(&self) -> &'static Encoding {
        self.encoding.as_deref().and_then(encoding).unwrap_or(UTF_8)
    }

    /// Whether a range of the file's bytes can be read alone.
    pub fn can_cut(&self, file: &DataFile) -> bool {
        !self.spans_lines
            && self.separator.as_ref().is_none_or(|separator| separator == "\n")
            && Codec::of_file(file.location.name()) == Codec::None
    }
}

/// By Java's name for it.
fn encoding(name: &str) -> Option<&'static Encoding> {
    match name.to_lowercase().as_str() {
        "utf-16" => Some(UTF_16BE),
        other => Encoding::for_label_no_replacement(other.replace('_', "-").as_bytes())
            .or_else(|| Encoding::for_label_no_replacement(other.as_bytes())),
    }
}

/// The bytes of the whole lines that start within the range, or all of a compressed file's.
pub fn line_bytes(
    file: &Arc<OpenFile>,
    range: Range<u64>,
    any_ending: bool,
) -> io::Result<Box<dyn BufRead + Send>> {
    let start = |offset| line_start(file, offset, any_ending);
    let section = Section::new(file, start(range.start)?..start(range.end)?);
    Codec::of_file(file.listed.location.name()).reader(section)
}

/// Where a split that is cut at `offset` starts. As in Hadoop, that is past the next line break.
fn line_start(file: &Arc<OpenFile>, offset: u64, any_ending: bool) -> io::Result<u64> {
    let (mut position, mut last) = (offset, 0);
    for next in Section::new(file, offset..if offset == 0 { 0 } else { file.size() }).bytes() {
        let next = next?;
        if last == b'\n' || any_ending && last == b'\r' && next != b'\n' {
            break;
        }
        (position, last) = (position + 1, next);
    }
    Ok(position)
}

/// Decodes a range of a file, and cuts it into lines.
pub struct Lines {
    /// The file that it reads.
    pub file: Arc<OpenFile>,
    separator: Option<String>,
    input: Box<dyn BufRead + Send>,
    /// `None` once the input has ended.
    decoder: Option<Decoder>,
    /// The encoding that the bytes after `text` do not fit.
    misfit: Option<&'static Encoding>,
    text: String,
    /// How much of `text` has been given out, and how much of it holds no line's end.
    used: usize,
    searched: usize,
    range: Range<u64>,
    decoded: u64,
    /// With no separator: the endings of the first line and of the last one given out.
    endings: (Option<&'static str>, &'static str),
    /// Of the lines given out.
    pub count: u64,
    /// How many bytes it holds in search of a line's end, and how an error names them.
    pub limit: (usize, &'static str),
}

impl Lines {
    /// Starts reading the lines that begin within `range`.
    pub fn new(file: &Arc<OpenFile>, mut range: Range<u64>, format: &LineFormat) -> Result<Self> {
        let mut encoding = format.encoding();
        if range != (0..file.size()) {
            let start = file.read(0..file.size().min(3)).map_err(|cause| file.error(cause))?;
            encoding = Encoding::for_bom(&start).map_or(encoding, |(marked, _)| marked);
            if !encoding.is_ascii_compatible() {
                range = 0..if range.start == 0 && range.end > 0 { file.size() } else { 0 };
            }
        }
        let input = line_bytes(file, range.clone(), format.separator.is_none());
        Ok(Self {
            file: Arc::clone(file),
            separator: format.separator.clone(),
            input: input.map_err(|cause| file.error(cause))?,
            decoder: Some(encoding.new_decoder()),
            misfit: None,
            text: String::new(),
            used: 0,
            searched: 0,
            range,
            decoded: 0,
            endings: (None, ""),
            count: 0,
            limit: (MAX_LINE_BYTES, "1 GiB"),
        })
    }

    /// Adds to `text`, unless the input has ended.
    fn decode(&mut self) -> Result<bool> {
        if let Some(encoding) = self.misfit {
            let name = encoding.name();
            let remedy = "Save the file as UTF-8, or set the option encoding";
            let within = self.text[self.used..].matches('\n').count() as u64;
            return Err(self.error(self.count + within, format!("is not {name} text. {remedy}")));
        }
        let Some(decoder) = &mut self.decoder else { return Ok(false) };
        if self.text.len() - self.used > self.limit.0 {
            return Err(self.error(self.count, format!("starts a record of over {}", self.limit.1)));
        }
        self.text.drain(..self.used);
        (self.searched, self.used) = (self.searched.saturating_sub(self.used), 0);
        let bytes = self.input.fill_buf().map_err(|cause| self.file.error(cause))?;
        let (bytes, is_last) = (&bytes[..bytes.len().min(256 << 10)], bytes.is_empty());
        self.text.reserve(bytes.len() + 16);
        let (outcome, read) =
            decoder.decode_to_string_without_replacement(bytes, &mut self.text, is_last);
        self.input.consume(read);
        self.decoded += read as u64;
        match outcome {
            DecoderResult::Malformed(..) => self.misfit = Some(decoder.encoding()),
            DecoderResult::InputEmpty if is_last => self.decoder = None,
            _ => {}
        }
        Ok(true)
    }

    /// The next line within `text`, if all of it is there.
    fn cut(&mut self) -> Option<Range<usize>> {
        let (from, has_ended) = (self.searched.max(self.used), self.decoder.is_none());
        let rest = &self.text.as_bytes()[from..];
        let found = match &self.separator {
            Some(separator) => {
                memchr::memmem::find(rest, separator.as_bytes()).map(|at| (at, separator.len()))
            }
            None => memchr::memchr2(b'\n', b'\r', rest).and_then(|at| match &rest[at..] {
                [b'\r'] if !has_ended && self.misfit.is_none() => None,
                [b'\r', b'\n', ..] => Some((at, 2)),
                _ => Some((at, 1)),
            }),
        };
        let last = (has_ended && self.used < self.text.len()).then_some((rest.len(), 0));
        let Some((at, ending)) = found.or(last) else {
            self.searched =
                self.text.len().saturating_sub(self.separator.as_ref().map_or(1, String::len));
            return None;
        };
        self.count += 1;
        let ending_text = match rest[at..at + ending] {
            [b'\r'] => "\r",
            [b'\r', b'\n'] => "\r\n",
            _ => "\n",
        };
        self.endings = (self.endings.0.or(Some(ending_text)), ending_text);
        Some(std::mem::replace(&mut self.used, from + at + ending)..from + at)
    }

    fn next_span(&mut self) -> Result<Option<Range<usize>>> {
        loop {
            match self.cut() {
                None if self.decode()? => {}
                span => return Ok(span),
            }
        }
    }

    /// The next line without its ending, or `None` at the end.
    pub fn next_line(&mut self) -> Result<Option<&str>> {
        Ok(self.next_span()?.map(|span| &self.text[span]))
    }

    /// What the last line's ending becomes within a quoted value. As in Spark, the kind that ended
    /// the first line becomes `\n`, and the others stay.
    pub fn quoted_ending(&self) -> &str {
        match (&self.separator, self.endings) {
            (Some(separator), _) => separator,
            (_, (Some("\r"), "\r\n")) => "\n\n",
            (_, (first, last)) if first == Some(last) => "\n",
            (_, (_, last)) => last,
        }
    }

    /// Some lines, and none only at the end.
    pub fn window(&mut self) -> Result<Vec<&str>> {
        let first = self.next_span()?;
        let spans: Vec<_> =
            first.into_iter().chain(std::iter::from_fn(|| self.cut())).take(WINDOW_ROWS).collect();
        Ok(spans.into_iter().map(|span| &self.text[span]).collect())
    }

    /// All the text that is left.
    pub fn rest(&mut self) -> Result<String> {
        while self.decode()? {}
        self.text.drain(..std::mem::take(&mut self.used));
        self.searched = 0;
        Ok(std::mem::take(&mut self.text))
    }

    /// The share of the range that has been read, from 0 to 1.
    pub fn progress(&self) -> f64 {
        (self.decoded as f64 / (self.range.end - self.range.start).max(1) as f64).min(1.0)
    }

    /// An error in the line that has `before` lines of the range before it.
    pub fn error(&self, before: u64, problem: impl Display) -> DataFusionError {
        let earlier =
            line_bytes(&self.file, 0..self.range.start, true).into_iter().flat_map(Read::bytes);
        let (line, _) =
            earlier.map_while(Result::ok).fold((before + 1, 0), |(line, last), byte| {
                (line + u64::from(byte == b'\r' || (byte == b'\n' && last != b'\r')), byte)
            });
        self.file.error(format!("line {line} {problem}."))
    }
}
