//! Writing CSV, JSON and plain text: a line for each row.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use datafusion_common::Result;
use encoding_rs::{Encoding as Charset, UTF_16BE, UTF_16LE};
use firesteel_functions::records;
use firesteel_settings::{Settings, known};
use serde::{Deserialize, Serialize};

use super::Spelling;
use firesteel_storage::Options;
use firesteel_storage::error::refusal;
use firesteel_storage::files::codec::{Codec, Compressor};
use firesteel_storage::files::lines::LineFormat;
use firesteel_storage::write::{Encode, Encoder, Encoding};

use crate::{Format, csv};

/// Text waits until there is enough to compress well.
const PIECE_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct WriteOptions {
    format: Format,
    spelling: Spelling,
    lines: LineFormat,
    codec: Codec,
    /// Of a file's name, without its dot or its codec's.
    extension: String,
}

impl WriteOptions {
    pub fn new(format: Format, options: &mut Options, settings: &Settings) -> Result<Self> {
        let (flags, texts) = match format {
            Format::Csv => (format!("{} header quoteAll escapeQuotes", csv::FLAGS), csv::TEXTS),
            Format::Json => ("ignoreNullFields".to_owned(), ""),
            _ => (String::new(), ""),
        };
        if let Some(usual) =
            settings.text(known::JSON_IGNORES_NULLS).filter(|_| format == Format::Json)
        {
            options.or_set("ignoreNullFields", usual);
        }
        let (older, zone) = (options.parse("codec", Codec::named)?, options.zone(settings)?);
        let codec = options.parse("compression", Codec::named)?.or(older).unwrap_or_default();
        let spelling = Spelling::new(options, &flags, texts, zone)?;
        if format == Format::Csv {
            records::Dialect::of(&spelling.compile()?, true)?;
        }
        let letters = |text: &str| match !text.is_empty() && text.chars().all(char::is_alphanumeric)
        {
            true => Ok(text.to_owned()),
            false => Err("expected letters, such as tsv"),
        };
        let extension = match format {
            Format::Csv => options.parse("extension", letters)?.unwrap_or("csv".to_owned()),
            Format::Text => "txt".to_owned(),
            _ => format.to_string(),
        };
        Ok(Self { format, spelling, lines: LineFormat::new(options, false)?, codec, extension })
    }

    fn writer(&self, schema: &SchemaRef) -> Result<Writer> {
        let (options, ending) =
            (self.spelling.compile()?, self.lines.separator.clone().unwrap_or("\n".into()));
        let mut text = String::new();
        if options.flag("header", false) {
            records::write_csv_header(schema.fields(), &options, &mut text)?;
            text += &ending;
        }
        let (encoding, compressor) = (self.lines.encoding(), self.codec.compressor()?);
        Ok(Writer { format: self.format, options, ending, encoding, compressor, text })
    }
}

pub struct Writer {
    format: Format,
    options: records::Options,
    ending: String,
    encoding: &'static Charset,
    compressor: Compressor,
    text: String,
}

impl Encode for Writer {
    fn write(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        match self.format {
            Format::Csv => records::write_csv(batch, &self.options, &self.ending, &mut self.text)?,
            Format::Json => {
                records::write_json(batch, &self.options, &self.ending, &mut self.text)?
            }
            _ => {
                let lines = batch.column(0).as_string_view().iter();
                self.text.extend(lines.flat_map(|line| [line.unwrap_or_default(), &self.ending]));
            }
        }
        if self.text.len() < PIECE_BYTES { Ok(()) } else { self.flush(out) }
    }

    fn held(&self) -> usize {
        self.text.capacity()
    }

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let text = std::mem::take(&mut self.text);
        let bytes = match self.encoding {
            charset if charset == UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            charset if charset == UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            charset => match charset.encode(&text) {
                (bytes, _, false) => bytes,
                _ => {
                    let message = format!(
                        "The rows hold a character that {} lacks. Write UTF-8.",
                        charset.name()
                    );
                    return Err(refusal("MALFORMED_CHARACTER_CODING", message));
                }
            },
        };
        Ok(self.compressor.write(&bytes, out)?)
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<Option<Bytes>> {
        self.flush(out)?;
        Ok(self.compressor.finish(out).map(|()| None)?)
    }
}

#[typetag::serde(name = "text")]
impl Encoding for WriteOptions {
    fn extension(&self) -> String {
        format!(".{}{}", self.extension, self.codec.extension())
    }

    fn encoder(&self, schema: &SchemaRef) -> Result<Encoder> {
        Ok(Box::new(self.writer(schema)?))
    }
}
