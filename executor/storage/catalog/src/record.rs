//! A table's record in a warehouse. Every later release must read what this writes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use arrow::datatypes::{Field, FieldRef, Fields};
use firesteel_functions::{Shape, schema, types};
use firesteel_settings::{redact, redact_property};
use firesteel_sql::tree::DataSource;
use firesteel_sql::{Result, SparkError};
use firesteel_storage::Storage;
use serde::{Deserialize, Serialize};

use crate::TableMetadata;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    version: u32,
    /// The records of release 0.1.0 have neither of these.
    #[serde(default)]
    id: Option<String>,
    #[serde(default)]
    revision: u64,
    format: String,
    /// Within the warehouse if it is relative, so that a warehouse can be moved.
    location: String,
    is_managed: bool,
    options: BTreeMap<String, String>,
    columns: Option<Vec<Column>>,
    partitioned_by: Option<Vec<String>>,
    partitions: Option<BTreeSet<String>>,
    properties: BTreeMap<String, String>,
    comment: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Column {
    name: String,
    /// In Spark's JSON.
    r#type: serde_json::Value,
    nullable: bool,
    metadata: BTreeMap<String, String>,
}

impl Column {
    fn of(field: &FieldRef) -> Self {
        let (shape, metadata) = (Shape::declared(field).loosened(), field.metadata().iter());
        let metadata = metadata.map(|(key, value)| (key.clone(), value.clone()));
        Self {
            name: field.name().clone(),
            r#type: schema::to_json(&types::plain(field.data_type()), &shape),
            nullable: field.is_nullable(),
            metadata: metadata.collect(),
        }
    }

    /// As in Spark, a table of plain files takes NULL in every column.
    fn into_field(self) -> Result<Field> {
        let (data_type, shape) = schema::from_json(&self.r#type)?;
        let row = Shape::default()
            .with_parts([shape])
            .declare(&types::structure([(self.name, data_type)]));
        let field = Field::clone(&row[0]);
        Ok(field.with_metadata(self.metadata.into_iter().collect::<HashMap<_, _>>()))
    }
}

/// Options or properties as they may be printed or stored: without the values that look secret.
pub fn redacted(pairs: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    pairs.iter().map(|(key, value)| (key.clone(), redact_property(key, value).into())).collect()
}

impl Record {
    /// Also gives the options that the record leaves out: secrets, and the keys to a store.
    pub fn of(table: &TableMetadata, root: &str) -> (Self, BTreeMap<String, String>) {
        let (location, shown) = (table.files.paths.concat(), redacted(&table.files.options));
        let (options, withheld) =
            table.files.options.clone().into_iter().partition(|(name, value)| {
                !Storage::is_key(name) && shown.get(name) == Some(value)
            });
        let record = Self {
            version: FORMAT_VERSION,
            id: table.id.clone(),
            revision: table.revision,
            format: table.files.format.clone(),
            location: location.strip_prefix(&format!("{root}/")).unwrap_or(&location).to_owned(),
            is_managed: table.is_managed,
            options,
            columns: table.columns.as_ref().map(|all| all.iter().map(Column::of).collect()),
            partitioned_by: table.partitioned_by.clone(),
            partitions: table.partitions.clone(),
            properties: redacted(&table.properties),
            comment: table.comment.as_deref().map(|comment| redact(comment).into()),
        };
        (record, withheld)
    }

    /// Refuses the record of a later format. `path` is for errors.
    pub fn parse(content: &[u8], path: &str) -> Result<Self> {
        let record: Self = serde_json::from_slice(content).map_err(|e| unreadable(path, e))?;
        if record.version > FORMAT_VERSION {
            return Err(unreadable(path, "a later release of Firesteel wrote it"));
        }
        Ok(record)
    }

    pub fn into_table(self, root: &str) -> Result<TableMetadata> {
        let is_absolute = self.location.starts_with('/') || self.location.contains("://");
        let path = if is_absolute { self.location } else { format!("{root}/{}", self.location) };
        let columns = self.columns.map(|all| all.into_iter().map(Column::into_field));
        Ok(TableMetadata {
            id: self.id,
            revision: self.revision,
            files: DataSource { format: self.format, paths: vec![path], options: self.options },
            columns: columns.map(Iterator::collect::<Result<Fields>>).transpose()?,
            partitioned_by: self.partitioned_by,
            partitions: self.partitions,
            properties: self.properties,
            comment: self.comment,
            is_managed: self.is_managed,
            held: Default::default(),
        })
    }
}

pub(crate) fn unreadable(path: &str, cause: impl std::fmt::Display) -> SparkError {
    SparkError::new("FAILED_READ_FILE", format!("Cannot read {path}: {cause}."))
}
