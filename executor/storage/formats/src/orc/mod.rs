//! Reading ORC files.

mod extents;
mod stripe;
mod tail;
mod values;

use std::error::Error;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, FieldRef, Fields, Schema};
use datafusion_common::Result;
use firesteel_functions::Zone;
use firesteel_settings::known;
use serde::{Deserialize, Serialize};

use crate::Decoding;
use crate::calendar::{java_zone, machine_zone};
use crate::conform::{Times, by_name, unsupported_type};
use firesteel_storage::file_table::Survey;
use firesteel_storage::files::OpenFile;
use firesteel_storage::scan::rows::{Needed, RowReader, Rows};
use firesteel_storage::schema::position;
use stripe::Batches;
use tail::{StripeInfo, Tail};
use values::Meaning;

const POSITIONAL: &str = "orc.force.positional.evolution";

type Decoded<T> = Result<T, Box<dyn Error>>;

/// What a task must know to read a table's files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReadOptions {
    /// Whether columns go by position even where a file names them.
    is_positional: bool,
    machine_zone: Zone,
}

/// The decoder panics on many a corrupt file.
fn guarded<T>(file: &OpenFile, work: impl FnOnce() -> Decoded<T>) -> Result<T> {
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("it is corrupt".into()));
    outcome.map_err(|cause| file.error(format!("it is not a whole ORC file ({cause})")))
}

pub fn survey(survey: Survey) -> Result<(Decoding, Vec<Field>)> {
    let merges =
        survey.options.flag_or("mergeSchema", survey.settings, known::ORC_MERGES_SCHEMAS)?;
    survey.options.or_hadoop(POSITIONAL, survey.settings);
    let is_positional = survey.options.flag(POSITIONAL)? == Some(true);
    let fields = survey.declared(merges, |file| {
        let tail = guarded(file, || Tail::read(file))?;
        let row = &tail.types()[0];
        let field =
            |(name, column): (&String, &u32)| match values::spark_type(tail.types(), *column) {
                Ok(data_type) => Ok(Field::new(name, data_type, true)),
                Err(stored) => Err(unsupported_type(name, stored, &file.listed.location)),
            };
        row.names.iter().zip(&row.children).map(field).collect()
    })?;
    Ok((Decoding::Orc(ReadOptions { is_positional, machine_zone: machine_zone()? }), fields))
}

pub struct Reader {
    file: Arc<OpenFile>,
    tail: Tail,
    stripes: std::vec::IntoIter<StripeInfo>,
    batches: Option<Batches>,
    /// The numbers of the file's columns that are read, each with its name in the table.
    columns: Vec<(u32, String)>,
    needed: Fields,
    machine_zone: Zone,
}

impl Reader {
    /// Reads the stripes that start within `range`. `table` has the columns that files may hold.
    pub fn new(
        file: Arc<OpenFile>,
        range: Range<u64>,
        options: &ReadOptions,
        table: &[FieldRef],
        needed: &Needed,
    ) -> Result<Self> {
        let tail = guarded(&file, || Tail::read(&file))?;
        let (row, mut stripes) = (&tail.types()[0], tail.stripes().to_vec());
        stripes.retain(|stripe| range.contains(&stripe.offset));
        let mut names = row.names.clone();
        // Hive keeps the names in its metastore, and numbers a file's columns.
        if options.is_positional || names.iter().all(|name| name.starts_with("_col")) {
            if names.len() > table.len() {
                return Err(file.error(format!(
                    "its {} columns go by position, and the schema has only {}",
                    names.len(),
                    table.len()
                )));
            }
            names = table.iter().map(|field| field.name().clone()).collect();
        }
        let columns = row.children.iter().copied().zip(names);
        let columns: Vec<_> =
            columns.filter(|(_, name)| position(&needed.fields, name).is_some()).collect();
        let numbers: Vec<_> = columns.iter().map(|(column, _)| *column).collect();
        guarded(&file, || extents::expect(&file, &tail, &stripes, &numbers))?;
        Ok(Self {
            file,
            tail,
            stripes: stripes.into_iter(),
            batches: None,
            columns,
            needed: needed.fields.clone(),
            machine_zone: options.machine_zone,
        })
    }

    fn batch(&mut self) -> Decoded<Option<RecordBatch>> {
        loop {
            if let Some(batches) = &mut self.batches
                && let Some(stored) = batches.next()?
            {
                let writer_zone = match batches.writer_zone.as_str() {
                    "" => self.machine_zone,
                    name => java_zone(name),
                };
                return self.understood(&stored, writer_zone).map(Some);
            }
            let Some(stripe) = self.stripes.next() else { return Ok(None) };
            self.file.enter_group(stripe.offset);
            let columns: Vec<_> = self.columns.iter().map(|(column, _)| *column as usize).collect();
            self.batches = Some(Batches::open(&self.file, &self.tail, stripe, &columns)?);
        }
    }

    /// With Spark's values, and the table's names.
    fn understood(&self, stored: &RecordBatch, writer_zone: Zone) -> Decoded<RecordBatch> {
        let meaning = Meaning {
            types: self.tail.types(),
            is_hybrid: self.tail.is_hybrid(),
            writer_zone,
            machine_zone: self.machine_zone,
        };
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for ((column, name), values) in self.columns.iter().zip(stored.columns()) {
            let values = meaning.of(values, *column)?;
            fields.push(Field::new(name, values.data_type().clone(), true));
            columns.push(values);
        }
        let rows = RecordBatchOptions::new().with_row_count(Some(stored.num_rows()));
        Ok(RecordBatch::try_new_with_options(Schema::new(fields).into(), columns, &rows)?)
    }
}

impl RowReader for Reader {
    fn next(&mut self) -> Result<Option<Rows>> {
        let file = Arc::clone(&self.file);
        let batch = guarded(&file, || self.batch())?;
        batch.map(|batch| by_name(&batch, &self.needed, &Times::default(), &file)).transpose()
    }
}
