//! What a program's options and settings say of the values in Parquet files.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion_common::Result;
use firesteel_functions::{Context, FIELD_ID, Zone, types};
use firesteel_settings::{Settings, known};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde::{Deserialize, Serialize};

use super::footer::Footer;
use super::leaves::used_leaves;
use crate::calendar::{self, Calendar, HYBRID_INT96_KEY, HYBRID_KEY, RebaseMode, VERSION_KEY};
use crate::conform::Times;
use firesteel_storage::Options;
use firesteel_storage::error::{invalid_setting, refusal};

/// What a task must know to read a table's files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReadOptions {
    rebase: RebaseMode,
    int96_rebase: RebaseMode,
    machine_zone: Zone,
    /// If set, the zone whose clock times Impala's `INT96` values are.
    int96_zone: Option<Zone>,
    /// The columns that are found by id, or hold fields that are, with [`FIELD_ID`] on those.
    #[serde(with = "firesteel_storage::schema::as_ipc")]
    identified: SchemaRef,
    ignores_missing_ids: bool,
    /// The columns of which only some struct fields are read, each with only those.
    #[serde(with = "firesteel_storage::schema::as_ipc")]
    narrowed: SchemaRef,
}

impl ReadOptions {
    /// Takes the options for the calendar.
    pub fn new(options: &mut Options, settings: &Settings) -> Result<Self> {
        let mut mode = |option, names| -> Result<RebaseMode> {
            let usual = RebaseMode::of(settings, names)?;
            Ok(options.parse(option, str::parse)?.unwrap_or(usual))
        };
        let flag = |setting| settings.value(setting).map_err(invalid_setting);
        let session_zone = Context::new(settings).map_err(invalid_setting)?.zone;
        Ok(Self {
            rebase: mode("datetimeRebaseMode", known::PARQUET_REBASE_IN_READ)?,
            int96_rebase: mode("int96RebaseMode", known::INT96_REBASE_IN_READ)?,
            machine_zone: calendar::machine_zone()?,
            int96_zone: flag(known::INT96_CONVERSION)?.then_some(session_zone),
            identified: Arc::new(Schema::empty()),
            ignores_missing_ids: flag(known::PARQUET_IGNORES_MISSING_IDS)?,
            narrowed: Arc::new(Schema::empty()),
        })
    }

    /// Finds by id those of the table's fields that have a [`FIELD_ID`].
    pub fn with_ids(self, columns: &[Field]) -> Self {
        let identified = columns.iter().filter(|column| has_key(column, FIELD_ID)).cloned();
        Self { identified: Arc::new(Schema::new(identified.collect::<Vec<_>>())), ..self }
    }

    /// Reads of these columns only the struct fields that they have here, unless ids find those.
    pub fn only_fields(&self, mut columns: Vec<Field>) -> Self {
        columns.retain(|column| self.identified.field_with_name(column.name()).is_err());
        Self { narrowed: Arc::new(Schema::new(columns)), ..self.clone() }
    }

    /// The column chunks of a file that are read for one of the table's columns.
    pub(super) fn leaves(&self, footer: &Footer, column: &Field) -> Result<Vec<usize>> {
        let Some(place) = self.find(footer, column)? else { return Ok(Vec::new()) };
        let (stored, all) = (footer.fields[place].data_type(), footer.leaves[place].clone());
        Ok(match self.narrowed.fields().find(column.name()) {
            Some((_, used)) => used_leaves(stored, used.data_type(), all),
            None => all.collect(),
        })
    }

    /// A column of the table as files are searched for it.
    pub(super) fn sought<'a>(&'a self, column: &'a Field) -> &'a Field {
        self.identified.field_with_name(column.name()).unwrap_or(column)
    }

    /// The place in a file of one of the table's columns, if it has it.
    pub(super) fn find(&self, footer: &Footer, column: &Field) -> Result<Option<usize>> {
        let sought = self.sought(column);
        if has_key(sought, FIELD_ID)
            && !self.ignores_missing_ids
            && !footer.fields.iter().any(|field| has_key(field, PARQUET_FIELD_ID_META_KEY))
        {
            let message = format!(
                "Cannot read {}: the schema has field ids, and the file has none. Remove them from \
                 the schema, or set {} to true to read nulls.",
                footer.location,
                known::PARQUET_IGNORES_MISSING_IDS
            );
            return Err(refusal("FAILED_READ_FILE.NO_HINT", message));
        }
        crate::conform::find(&footer.fields, sought, &footer.location)
    }

    /// How a file counts time.
    pub(super) fn times(&self, footer: &Footer) -> Times {
        let calendar = |marker, usual| {
            Calendar::of_file(|key| footer.key(key), marker, usual, self.machine_zone)
        };
        let writer = footer.metadata.file_metadata().created_by().unwrap_or_default();
        let stores_utc = writer.starts_with("parquet-mr") || footer.key(VERSION_KEY).is_some();
        Times {
            calendar: calendar(HYBRID_KEY, self.rebase),
            int96_calendar: calendar(HYBRID_INT96_KEY, self.int96_rebase),
            int96_zone: self.int96_zone.filter(|_| !stores_utc),
            ..Times::default()
        }
    }
}

/// Whether the field, or any within it, has this key in its metadata.
fn has_key(field: &Field, key: &str) -> bool {
    field.metadata().contains_key(key)
        || types::parts(field.data_type()).iter().any(|part| has_key(part, key))
}

/// The settings that choose a column's type where a file lacks Spark's own schema.
#[derive(Clone, Copy)]
pub struct Inference {
    pub binary_as_string: bool,
    pub infers_ntz: bool,
    pub nanos_as_long: bool,
}

impl Inference {
    /// As the session's settings say.
    pub fn new(settings: &Settings) -> Result<Self> {
        let flag = |setting| settings.value(setting).map_err(invalid_setting);
        Ok(Self {
            binary_as_string: flag(known::PARQUET_BINARY_AS_STRING)?,
            infers_ntz: flag(known::PARQUET_INFERS_NTZ)?,
            nanos_as_long: flag(known::PARQUET_NANOS_AS_LONG)?,
        })
    }
}
