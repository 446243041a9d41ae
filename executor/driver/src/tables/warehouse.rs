//! The databases and tables that outlast an application: a JSON file for each, in `_catalog`.

use std::collections::{BTreeMap, BTreeSet};

use arrow::datatypes::{Field, Fields};
use firesteel_functions::{Shape, schema};
use firesteel_settings::{Settings, known};
use firesteel_sources::{Location, Storage};
use firesteel_sql::tree::Files;
use firesteel_sql::{Result, SqlError};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Facts, Kind};
use crate::catalog::{DEFAULT_DATABASE, Place};

const FORMAT_VERSION: u32 = 1;
/// Stands for a database, which may have no tables.
const DATABASE: &str = "database";

#[derive(Clone)]
pub struct Warehouse {
    root: String,
    storage: Storage,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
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

fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|own| own.is_alphanumeric() || own == '_')
}

fn checked(name: &str) -> Result<&str> {
    let message = || {
        format!("`{name}` is no valid name for a table or a database. Use letters, digits and _.")
    };
    is_plain(name)
        .then_some(name)
        .ok_or_else(|| SqlError::new("INVALID_SCHEMA_OR_RELATION_NAME", message()))
}

/// Where Spark would keep it.
pub fn table_folder(root: &str, Place { database, key }: &Place) -> Result<String> {
    let database =
        database.as_deref().filter(|own| *own != DEFAULT_DATABASE).map(checked).transpose()?;
    let within = database.map_or(String::new(), |own| format!("{own}.db"));
    Ok(Location::parse(root)?.child(&within).child(checked(key)?).to_string())
}

impl Warehouse {
    pub fn of(settings: &Settings) -> Result<Option<Self>> {
        let root = settings.text(known::WAREHOUSE).map(Location::parse).transpose()?;
        Ok(root.map(|root| Self { root: root.to_string(), storage: Storage::new(settings) }))
    }

    fn path(&self, database: &str, name: &str) -> Result<String> {
        Ok(format!("{}/_catalog/{}/{name}", self.root, checked(database)?))
    }

    /// Each database, with the names of its tables.
    pub fn contents(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let files = self.storage.files(&format!("{}/_catalog", self.root))?;
        let pairs = files.iter().filter_map(|path| {
            path.rsplit('/').next_tuple().map(|(file, database)| (database.to_owned(), file))
        });
        let tables = |files: Vec<&str>| {
            files.iter().filter_map(|own| own.strip_suffix(".json")).map(str::to_owned).collect()
        };
        Ok(pairs
            .into_group_map()
            .into_iter()
            .map(|(database, files)| (database, tables(files)))
            .collect())
    }

    pub fn set_database(&self, name: &str, exists: bool) -> Result<()> {
        firesteel_sources::fence::wait();
        Ok(if exists {
            self.storage.put(&self.path(name, DATABASE)?, Vec::new())
        } else {
            self.storage.remove(&self.path(name, "")?)
        }?)
    }

    pub(crate) fn load(&self, database: &str, name: &str) -> Result<Option<Facts>> {
        let Some(path) =
            self.path(database, &format!("{name}.json")).ok().filter(|_| is_plain(name))
        else {
            return Ok(None);
        };
        let Some(content) = self.storage.read(&path)? else { return Ok(None) };
        let unreadable = |cause: &dyn std::fmt::Display| {
            SqlError::new("FAILED_READ_FILE", format!("Cannot read {path}: {cause}."))
        };
        let Record {
            version,
            format,
            location,
            is_managed,
            options,
            columns,
            partitioned_by,
            partitions,
            properties,
            comment,
        } = serde_json::from_slice(&content).map_err(|cause| unreadable(&cause))?;
        if version > FORMAT_VERSION {
            return Err(unreadable(&"a later release of Firesteel wrote it"));
        }
        let field = |own: Column| {
            let field = Field::new(own.name, schema::from_json(&own.r#type)?.0, own.nullable);
            Ok::<_, SqlError>(field.with_metadata(
                own.metadata.into_iter().collect::<std::collections::HashMap<_, _>>(),
            ))
        };
        let columns = columns
            .map(|all| all.into_iter().map(field).collect::<Result<Fields>>())
            .transpose()?;
        let is_absolute = location.starts_with('/') || location.contains("://");
        let paths = vec![if is_absolute { location } else { format!("{}/{location}", self.root) }];
        let files = Files { format, paths, options };
        Ok(Some(Facts {
            files,
            columns,
            partitioned_by,
            partitions,
            properties,
            comment,
            is_managed,
            ..Facts::default()
        }))
    }

    /// A database's table is not kept, and nor are the keys to a store, since they are secrets.
    pub(crate) fn store(&self, database: &str, name: &str, facts: Option<&Facts>) -> Result<()> {
        firesteel_sources::fence::wait();
        let path = || self.path(database, &format!("{}.json", checked(name)?));
        let Some(facts) = facts.filter(|own| matches!(own.kind(), Kind::Files | Kind::Delta))
        else {
            return path().map_or(Ok(()), |own| Ok(self.storage.remove(&own)?));
        };
        let column = |field: &std::sync::Arc<Field>| Column {
            name: field.name().clone(),
            r#type: schema::to_json(
                &firesteel_functions::types::plain(field.data_type()),
                &Shape::default(),
            ),
            nullable: field.is_nullable(),
            metadata: field
                .metadata()
                .iter()
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        };
        let (
            Facts { files, partitioned_by, partitions, properties, comment, is_managed, .. },
            location,
        ) = (facts.clone(), facts.files.paths.concat());
        let record = Record {
            version: FORMAT_VERSION,
            format: files.format,
            location: location
                .strip_prefix(&format!("{}/", self.root))
                .unwrap_or(&location)
                .to_owned(),
            is_managed,
            options: files
                .options
                .into_iter()
                .filter(|(name, _)| !name.starts_with("fs."))
                .collect(),
            columns: facts.columns.as_ref().map(|all| all.iter().map(column).collect()),
            partitioned_by,
            partitions,
            properties,
            comment,
        };
        Ok(self
            .storage
            .put(&path()?, serde_json::to_vec_pretty(&record).map_err(SqlError::plain)?)?)
    }
}
