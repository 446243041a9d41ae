//! The names and types of a table's columns, found from its files.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion_common::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Layout;
use super::records::Records;
use crate::Decoding;
use firesteel_storage::file_table::{Inference, Survey};
use firesteel_storage::files::{DataFile, OpenFile};
use firesteel_storage::guess::Guess;

const SAMPLE_ROWS: usize = 20;
const OTHER_SEPARATORS: [(char, &str); 3] = [(';', ";"), ('\t', "\\t"), ('|', "|")];

pub fn survey(survey: Survey) -> Result<(Decoding, Vec<Field>)> {
    let mut layout = Layout::new(survey.options, survey.settings, survey.zone)?;
    layout.closes_quotes |=
        survey.given.iter().flatten().any(|field| *field.name() == layout.bad.column);
    let infers_types = survey.options.flag("inferSchema")?.unwrap_or(false);
    firesteel_functions::records::Dialect::of(&layout.spelling.compile()?, false)?;
    let head_of = |file: &DataFile| {
        let mut records =
            Records::new(&OpenFile::open(file, &survey.access.storage)?, 0..file.size, &layout)?;
        Ok(records.take(SAMPLE_ROWS)?.then_some(Head { records, is_header: layout.header }))
    };
    let heads =
        survey.files.iter().map(|file| survey.access.pardon(head_of(file)).map(Option::flatten));
    let head = heads.filter_map(Result::transpose).next().transpose()?;
    if let Some(head) = &head {
        layout.bytes_per_row =
            (head.records.cells.bytes() / head.records.starts.len()).max(1) as u64;
        if survey.given.as_ref().is_none_or(|fields| fields.len() > 1) {
            head.check_shape()?;
        }
    }
    let decoding = Decoding::Csv(layout.clone().into());
    if let Some(fields) = survey.given {
        return Ok((decoding, fields));
    }
    let names = head.as_ref().map(Head::names).unwrap_or_default();
    let inference = CsvInference { layout: layout.clone(), width: names.len() };
    let found: Vec<Vec<Guess>> =
        if infers_types { survey.infer(&decoding, inference)? } else { Vec::new() };
    let field = |(column, name): (usize, &String)| {
        Field::new(
            name,
            found
                .iter()
                .fold(Guess::Nothing, |all, guesses| all.merge(guesses[column]))
                .data_type(),
            true,
        )
    };
    Ok((decoding, names.iter().enumerate().map(field).collect()))
}

/// Its findings have a guess for each column.
#[derive(Serialize, Deserialize)]
struct CsvInference {
    layout: Layout,
    width: usize,
}

#[typetag::serde]
impl Inference for CsvInference {
    fn infer(&self, file: &Arc<OpenFile>, range: Range<u64>) -> Result<Value> {
        let mut records = Records::of_data(file, range, &self.layout)?;
        let mut guesses = vec![Guess::Nothing; self.width];
        while records.advance()? {
            for (column, guess) in
                guesses.iter_mut().enumerate().filter(|(_, guess)| **guess != Guess::String)
            {
                let texts = records.column(column).flatten().filter(|text| !text.is_empty());
                *guess = texts.fold(*guess, |guess, text| guess.with_field(text, &records.options));
            }
        }
        Ok(json!(guesses))
    }
}

/// The first records of a file.
struct Head {
    records: Records,
    is_header: bool,
}

impl Head {
    /// Refuses a file whose first line cannot be giving the columns that the program means.
    fn check_shape(&self) -> Result<()> {
        let problem = match self.other_separator() {
            _ if self.holds(0, '\0') && self.records.options.get("sep", "") != "\0" => {
                "is not UTF-8 text. Save the file as UTF-8, or set the option encoding".to_owned()
            }
            Some(mark) => format!(
                "and those after it hold '{mark}'. Set the option sep to '{mark}' if that separates \
                 the fields, or else to ','"
            ),
            None if self.has_title() => "names too few columns for the lines after it. If it is a \
                                         title, remove it or skip it with the option comment"
                .to_owned(),
            None => return Ok(()),
        };
        Err(self.records.lines.error(self.records.starts[0], problem))
    }

    fn holds(&self, row: usize, mark: char) -> bool {
        let cells = &self.records.cells;
        (0..cells.width(row)).any(|at| cells.get(row, at).is_some_and(|cell| cell.contains(mark)))
    }

    fn other_separator(&self) -> Option<&'static str> {
        let Records { cells, options, starts, .. } = &self.records;
        let is_unset = ["sep", "delimiter"].iter().all(|name| options.get(name, "").is_empty());
        let suspect = is_unset && cells.width(0) == 1 && starts.len() > 1;
        let is_everywhere = |mark| suspect && (0..starts.len()).all(|row| self.holds(row, mark));
        OTHER_SEPARATORS.iter().find(|(mark, _)| is_everywhere(*mark)).map(|(_, text)| *text)
    }

    /// Whether most lines have values past the header's last name. Spreadsheets pad a title's line.
    fn has_title(&self) -> bool {
        let (cells, rows) = (&self.records.cells, self.records.starts.len());
        let filled = |row| (0..cells.width(row)).rposition(|at| cells.get(row, at).is_some());
        let longer = (1..rows).filter(|&row| filled(row) > filled(0));
        // Only the last column lacks a name.
        let is_named = filled(0).is_some_and(|last| last + 2 == cells.width(0));
        self.is_header && !is_named && 2 * longer.count() >= rows
    }

    /// A missing name is `_c` and its place. A repeated one gets its place added.
    fn names(&self) -> Vec<String> {
        let given = |place| {
            self.records.column(place).next()?.filter(|name| self.is_header && !name.is_empty())
        };
        let places = 0..self.records.cells.width(0);
        let mut uses = HashMap::<String, usize>::new();
        for name in places.clone().filter_map(given) {
            *uses.entry(name.to_lowercase()).or_default() += 1;
        }
        let name = |place| match given(place) {
            None => format!("_c{place}"),
            Some(name) if uses[&name.to_lowercase()] > 1 => format!("{name}{place}"),
            Some(name) => name.to_owned(),
        };
        places.map(name).collect()
    }
}
