//! JSON files: an object on each line, or with `multiLine` any number of them or an array of them.

use firesteel_functions::records::JsonInference;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use datafusion_common::{Result, internal_datafusion_err};
use firesteel_functions::records::{self, JsonRows};
use firesteel_functions::types;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Decoding;
use crate::text::{BadRecords, Mode, Spelling, Tally};
use firesteel_storage::file_table::{Inference, Survey};
use firesteel_storage::files::OpenFile;
use firesteel_storage::files::lines::{LineFormat, Lines};
use firesteel_storage::scan::rows::{Needed, RowReader, Rows};
use firesteel_storage::scan::window::WINDOW_ROWS;

const INFERENCE_FLAGS: &str = "primitivesAsString prefersDecimal dropFieldIfAllNull inferTimestamp";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layout {
    pub lines: LineFormat,
    spelling: Spelling,
    bad: BadRecords,
    /// Whether the program has left it open if a record is one line.
    checks_shape: bool,
}

pub fn survey(survey: Survey) -> Result<(Decoding, Vec<Field>)> {
    let options = &mut *survey.options;
    let (multi_line, bad) =
        (options.flag("multiLine")?, BadRecords::new(options, survey.settings)?);
    // Every record is looked at.
    options.take("samplingRatio");
    let flags = format!("{INFERENCE_FLAGS} {}", records::JSON_SYNTAX);
    let layout = Layout {
        lines: LineFormat::new(options, multi_line == Some(true))?,
        spelling: Spelling::new(options, &flags, "", survey.zone)?,
        checks_shape: multi_line.is_none() && bad.mode.is_none(),
        bad,
    };
    let decoding = Decoding::Json(layout.clone().into());
    if let Some(fields) = survey.given {
        return Ok((decoding, fields));
    }
    let mut all = JsonInference::default();
    for parts in survey.infer::<Vec<TypePart>>(&decoding, layout.clone())? {
        all.add_type(TypePart::join(&mut parts.into_iter())?.1);
    }
    let row = all.finish();
    let row = records::settle_json(&row, &layout.spelling.compile()?).unwrap_or(DataType::Null);
    Ok((decoding, types::parts(&row).iter().map(|field| Field::clone(field)).collect()))
}

/// An inferred type travels as a flat list of these, since it may nest deeper than a message can.
#[derive(Serialize, Deserialize)]
enum TypePart {
    Leaf(String, String),
    /// Its element follows.
    Array(String),
    /// So many fields follow.
    Struct(String, usize),
}

impl TypePart {
    fn list(name: &str, data_type: &DataType, parts: &mut Vec<Self>) {
        let name = name.to_owned();
        parts.push(match data_type {
            DataType::List(_) => Self::Array(name),
            DataType::Struct(fields) => Self::Struct(name, fields.len()),
            leaf => Self::Leaf(name, leaf.to_string()),
        });
        for field in types::parts(data_type) {
            Self::list(field.name(), field.data_type(), parts);
        }
    }

    /// The name and the type with which `parts` starts.
    fn join(parts: &mut impl Iterator<Item = Self>) -> Result<(String, DataType)> {
        Ok(match parts.next().ok_or_else(|| internal_datafusion_err!("a type is cut short"))? {
            Self::Leaf(name, leaf) => (name, leaf.parse()?),
            Self::Array(name) => (name, types::array(Self::join(parts)?.1)),
            Self::Struct(name, count) => {
                let fields = (0..count).map(|_| Self::join(parts)).collect::<Result<Vec<_>>>()?;
                (name, types::structure(fields))
            }
        })
    }
}

#[typetag::serde(name = "JsonInference")]
impl Inference for Layout {
    fn infer(&self, file: &Arc<OpenFile>, range: Range<u64>) -> Result<Value> {
        let mut parts = Vec::new();
        TypePart::list("", &row_type(file, range, self)?, &mut parts);
        Ok(json!(parts))
    }
}

fn row_type(file: &Arc<OpenFile>, range: Range<u64>, layout: &Layout) -> Result<DataType> {
    let (mut texts, options) = (Texts::new(file, range, layout)?, layout.spelling.compile()?);
    let mut row = JsonInference::default();
    while let Some((first, window)) = texts.window()? {
        let mut bad = (first..).zip(window).filter(|(_, text)| !row.add(text, &options));
        let first_bad = bad.next().map(|(line, _)| line);
        bad.for_each(drop);
        match (first_bad, layout.bad.mode) {
            (None, _) | (_, Some(Mode::DropMalformed)) => {}
            (Some(line), Some(Mode::FailFast)) => {
                return Err(texts.lines.error(line, "is no JSON object, and the mode is FAILFAST"));
            }
            _ => row.add_type(types::structure([(layout.bad.column.clone(), types::STRING)])),
        }
    }
    Ok(row.finish())
}

/// The texts of a split's records.
struct Texts {
    lines: Lines,
    /// With `multiLine`: the file, and its records that have yet to be read.
    whole: Option<(String, std::vec::IntoIter<Range<usize>>)>,
}

impl Texts {
    fn new(file: &Arc<OpenFile>, range: Range<u64>, layout: &Layout) -> Result<Self> {
        let options = layout.spelling.compile()?;
        if layout.checks_shape && range.start == 0 {
            check_shape(&mut Lines::new(file, 0..file.size(), &layout.lines)?, &options)?;
        }
        let mut lines = Lines::new(file, range, &layout.lines)?;
        let whole = layout.lines.spans_lines.then(|| lines.rest()).transpose()?.map(|text| {
            let spans = records::json_spans(&text, &options)
                .unwrap_or_else(|| std::iter::once(0..text.len()).collect());
            (text, spans.into_iter())
        });
        Ok(Self { lines, whole })
    }

    /// With the count of the lines before the first.
    fn window(&mut self) -> Result<Option<(u64, Vec<&str>)>> {
        let (first, window) = match &mut self.whole {
            Some((text, spans)) => (0, spans.take(WINDOW_ROWS).map(|span| &text[span]).collect()),
            None => (self.lines.count, self.lines.window()?),
        };
        Ok((!window.is_empty()).then_some((first, window)))
    }
}

/// Spark takes each line of an indented document for a bad record.
fn check_shape(lines: &mut Lines, options: &records::Options) -> Result<()> {
    let mut next = || -> Result<Option<String>> {
        while let Some(line) = lines.next_line()? {
            if !line.trim_ascii().is_empty() {
                return Ok(Some(line.trim_ascii().to_owned()));
            }
        }
        Ok(None)
    };
    let Some(first) = next()?.filter(|line| records::json_spans(line, options).is_none()) else {
        return Ok(());
    };
    let problem = match next()? {
        _ if first.contains('\0') => {
            "is not UTF-8 text. Save the file as UTF-8, or set the option encoding"
        }
        Some(second)
            if first.starts_with('[')
                || first.starts_with('{') && (!second.starts_with('{') || first.ends_with('[')) =>
        {
            "starts a value that it does not end. If values span lines, set the option multiLine to true, or else to false"
        }
        _ => return Ok(()),
    };
    Err(lines.error(lines.count.saturating_sub(2), problem))
}

pub struct Reader {
    texts: Texts,
    options: records::Options,
    /// Those that are parsed, without the one for bad records.
    fields: Fields,
    /// Whether all are parsed only to find the bad records.
    shows_none: bool,
    tally: Tally,
}

impl Reader {
    pub fn new(
        file: &Arc<OpenFile>,
        range: Range<u64>,
        layout: &Layout,
        table: &[FieldRef],
        needed: &Needed,
    ) -> Result<Self> {
        let tally = Tally::new(&layout.bad, &needed.fields)?;
        let shows_none = tally.keeps_text() && needed.fields.len() == 1;
        let parsed = if shows_none { table } else { &needed.fields };
        let fields =
            parsed.iter().filter(|field| *field.name() != layout.bad.column).cloned().collect();
        Ok(Self {
            texts: Texts::new(file, range, layout)?,
            options: layout.spelling.compile()?,
            fields,
            shows_none,
            tally,
        })
    }
}

impl RowReader for Reader {
    fn next(&mut self) -> Result<Option<Rows>> {
        let spans_lines = self.texts.whole.is_some();
        let Some((first, window)) = self.texts.window()? else {
            self.tally.report(&self.texts.lines);
            return Ok(None);
        };
        let (mut rows, mut bad) = (JsonRows::new(&self.fields, &self.options), Vec::new());
        for (line, text) in (first..).zip(window) {
            let before = rows.count();
            if let Err(problem) = rows.push(text) {
                self.tally.note(if spans_lines { 0 } else { line }, || problem.to_string());
                bad.extend((before..rows.count()).map(|row| (row, text)));
            }
        }
        let columns = if self.shows_none { Vec::new() } else { rows.columns()? };
        let rows = self.tally.apply(rows.count(), columns, &bad)?;
        self.tally.check(&self.texts.lines).map(|()| Some(rows))
    }

    fn progress(&self) -> f64 {
        self.texts.lines.progress()
    }
}
