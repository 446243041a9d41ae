//! The names and types of a table's columns, found from its files.

use std::collections::HashMap;
use std::ops::Range;

use datafusion_common::Result;

use super::Layout;
use super::reader::Rows;
use super::records::{Fields, Records};
use crate::files::{DataFile, OpenFile};
use crate::guess::Guess;

const SAMPLE_ROWS: usize = 20;
const OTHER_SEPARATORS: [(char, &str); 3] = [(';', ";"), ('\t', "\\t"), ('|', "|")];

/// The first records of a file.
pub struct Head {
    records: Records,
    fields: Fields,
}

impl Head {
    pub fn of(file: &DataFile, layout: &Layout) -> Result<Self> {
        let mut records = Records::new(OpenFile::open(file)?, 0..file.size, layout)?;
        let mut fields = Fields::default();
        while fields.rows() < SAMPLE_ROWS && records.next(&mut fields)? {}
        Ok(Self { records, fields })
    }

    pub fn is_empty(&self) -> bool {
        self.fields.rows() == 0
    }

    pub fn bytes_per_row(&self) -> u64 {
        (self.records.position() / self.fields.rows().max(1) as u64).max(1)
    }

    /// Refuses a file whose first line cannot be giving the columns that the program means.
    pub fn check_shape(&self) -> Result<()> {
        let problem = match self.other_separator() {
            Some(mark) => format!(
                "and those after it hold '{mark}'. Set the option sep to '{mark}' if that separates \
                 the fields, or else to ','"
            ),
            None if self.has_title() => "names too few columns for the lines after it. If it is a \
                                         title, remove it or skip it with the option comment"
                .to_owned(),
            None => return Ok(()),
        };
        Err(self.records.error(self.fields.offset(0), problem))
    }

    fn other_separator(&self) -> Option<&'static str> {
        let fields = &self.fields;
        let has = |row, mark| {
            (0..fields.width(row))
                .any(|at| fields.get(row, at).is_some_and(|own| own.contains(mark)))
        };
        let suspect =
            self.records.layout.separator.is_none() && fields.width(0) == 1 && fields.rows() > 1;
        let is_everywhere = |mark| suspect && (0..fields.rows()).all(|row| has(row, mark));
        OTHER_SEPARATORS.iter().find(|(mark, _)| is_everywhere(*mark)).map(|(_, text)| *text)
    }

    /// Whether most lines have values past the header's last name. Spreadsheets pad a title's line.
    fn has_title(&self) -> bool {
        let fields = &self.fields;
        let filled = |row| (0..fields.width(row)).rposition(|at| fields.get(row, at).is_some());
        let longer = (1..fields.rows()).filter(|&row| filled(row) > filled(0));
        // Only the last column lacks a name.
        let is_named = filled(0).is_some_and(|last| last + 2 == fields.width(0));
        self.records.layout.header && !is_named && 2 * longer.count() >= fields.rows()
    }

    /// A missing name is `_c` and its place. A repeated one gets its place added.
    pub fn names(&self) -> Vec<String> {
        let layout = &self.records.layout;
        let given = |place| self.fields.get(0, place).filter(|name| !name.is_empty());
        let given = |place| given(place).filter(|name| layout.header && *name != layout.null);
        let places = 0..self.fields.width(0);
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

/// The type that each of the first `width` columns has in a range of a file.
pub fn guess(
    file: &DataFile,
    range: Range<u64>,
    layout: &Layout,
    width: usize,
) -> Result<Vec<Guess>> {
    let mut rows = Rows::new(OpenFile::open(file)?, range, layout)?;
    let mut guesses = vec![Guess::Nothing; width];
    while rows.advance()? {
        for (column, guess) in guesses.iter_mut().enumerate() {
            let texts = rows.texts(column).flatten().filter(|text| !text.is_empty());
            *guess = texts.fold(*guess, Guess::with_field);
        }
    }
    Ok(guesses)
}
