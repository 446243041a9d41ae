//! Files of text, with a row for each line or for each file, and what CSV and JSON share with them.

mod records;
mod writer;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::StringViewArray;
use arrow::datatypes::Field;
use datafusion_common::Result;
use firesteel_functions::types;

pub use records::{BadRecords, Mode, Spelling, Tally};
pub use writer::WriteOptions;

use crate::Decoding;
use firesteel_storage::file_table::Survey;
use firesteel_storage::files::OpenFile;
use firesteel_storage::files::lines::{LineFormat, Lines};
use firesteel_storage::scan::rows::{RowReader, Rows};

pub fn survey(Survey { given, options, .. }: Survey) -> Result<(Decoding, Vec<Field>)> {
    let whole = options.flag("wholetext")?.unwrap_or(false);
    let fields = given.unwrap_or_else(|| vec![Field::new("value", types::STRING, true)]);
    Ok((Decoding::Text(LineFormat::new(options, whole)?), fields))
}

pub struct Reader {
    lines: Lines,
    whole: bool,
}

impl Reader {
    pub fn new(file: &Arc<OpenFile>, range: Range<u64>, format: &LineFormat) -> Result<Self> {
        Ok(Self { lines: Lines::new(file, range, format)?, whole: format.spans_lines })
    }
}

impl RowReader for Reader {
    fn next(&mut self) -> Result<Option<Rows>> {
        let rows = match self.whole {
            true => StringViewArray::from_iter_values(
                Some(self.lines.rest()?).filter(|text| !text.is_empty()),
            ),
            false => StringViewArray::from_iter_values(self.lines.window()?),
        };
        let count = arrow::array::Array::len(&rows);
        Ok((count > 0).then(|| (count, vec![Arc::new(rows) as _])))
    }

    fn progress(&self) -> f64 {
        self.lines.progress()
    }
}
