//! The catalog: databases, and the tables and views in them, which all sessions share.
//!
//! Other applications may share it too. So nothing is written back from an earlier read: a change
//! takes a [`Claim`], and starts from the entry as it is then.

mod memory;
mod record;
mod warehouse;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::{fmt, fs, io};

use firesteel_sql::{Frame, QueryView, Result, SparkError};
use firesteel_storage::Location;
use serde::{Deserialize, Serialize};

use crate::tables::{TableHandle, TableMetadata};

pub(crate) use memory::MemoryCatalog;
pub(crate) use record::redacted;
pub(crate) use warehouse::{Warehouse, WithheldOptions, database_folder, table_folder};

pub(crate) const DEFAULT_DATABASE: &str = "default";
pub(crate) const GLOBAL_TEMP: &str = "global_temp";

/// The name of a table or a view in the catalog. Both parts are in lower case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TableIdent {
    pub database: String,
    pub name: String,
}

impl fmt::Display for TableIdent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`.`{}`", self.database, self.name)
    }
}

/// What a name stands for.
#[derive(Clone)]
pub(crate) enum Definition {
    Table(Arc<TableMetadata>),
    /// `CREATE VIEW … AS query`
    QueryView(Arc<QueryView>),
    /// `CREATE VIEW … USING format`
    SourceView(Arc<TableHandle>),
    /// A DataFrame's `createTempView`
    FrameView(Arc<Frame>),
}

impl Definition {
    pub fn table(&self) -> Option<&Arc<TableMetadata>> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    /// Whether one statement created both. A table stays the same when it is altered.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Table(left), Self::Table(right)) => left.is_same(right),
            (Self::QueryView(left), Self::QueryView(right)) => Arc::ptr_eq(left, right),
            (Self::SourceView(left), Self::SourceView(right)) => Arc::ptr_eq(left, right),
            (Self::FrameView(left), Self::FrameView(right)) => Arc::ptr_eq(left, right),
            _ => false,
        }
    }
}

/// Keeps databases and their entries. `None` and `false` mean absence, and an outage is an error.
pub(crate) trait Catalog: Send + Sync {
    /// The names of all databases, `default` among them.
    fn databases(&self) -> Result<BTreeSet<String>>;

    fn has_database(&self, name: &str) -> Result<bool>;

    /// Says whether it is new.
    fn create_database(&self, name: &str) -> Result<bool>;

    /// Refuses a database that has an entry.
    fn drop_database(&self, name: &str) -> Result<()>;

    /// A database's tables and views by name. A database that does not exist has none.
    fn entries(&self, database: &str) -> Result<BTreeMap<String, Definition>>;

    /// The entry as it is now.
    fn load(&self, ident: &TableIdent) -> Result<Option<Definition>>;

    /// Waits for the sole right to change an entry. Refuses a database that does not exist.
    /// The caller may read the catalog while it holds the claim, but not take another.
    fn claim(&self, ident: &TableIdent) -> Result<Box<dyn Claim + '_>>;
}

/// The right to change one entry. Until it is dropped, nobody else changes the catalog.
pub(crate) trait Claim {
    /// The entry as it was when the claim was taken.
    fn entry(&self) -> Option<&Definition>;

    /// Sets the entry, or with `None` removes it.
    fn store(&self, definition: Option<Definition>) -> Result<()>;

    /// Removes the entry, stores `definition` under the free name `to`, and moves the folder. After a
    /// failure or a crash, all or none of that has happened.
    fn rename(&self, to: &TableIdent, definition: Definition, folder: Option<Move>) -> Result<()>;
}

/// A managed table's folder on a file system, and its place under the table's new name.
#[derive(Serialize, Deserialize)]
pub(crate) struct Move {
    pub from: Location,
    pub to: Location,
}

impl Move {
    /// Safe to repeat. A table that has never had rows has no folder.
    fn carry_out(&self) -> Result<()> {
        let parent = self.to.parent().unwrap_or_default();
        let moved = fs::create_dir_all(parent.local())
            .and_then(|()| fs::rename(self.from.local(), self.to.local()))
            .and_then(|()| fs::File::open(parent.local())?.sync_all());
        match moved {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(SparkError::plain(format!("Cannot move {} to {}: {cause}", self.from, self.to)))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) fn no_database(name: &str) -> SparkError {
    SparkError::new("SCHEMA_NOT_FOUND", format!("The database `{name}` cannot be found."))
}

fn not_empty(name: &str) -> SparkError {
    SparkError::new("SCHEMA_NOT_EMPTY", format!("The database `{name}` is not empty. Use CASCADE."))
}

pub(crate) fn already_exists(name: impl fmt::Display) -> SparkError {
    let message = format!("{name} already exists. Drop it, or replace it.");
    SparkError::new("TABLE_OR_VIEW_ALREADY_EXISTS", message)
}
