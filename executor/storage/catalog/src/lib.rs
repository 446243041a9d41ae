//! Catalogs: namespaces, and the tables and views in them, which all sessions share.
//!
//! Other applications may share it too. So nothing is written back from an earlier read: a change
//! takes a [`Claim`], and starts from the entry as it is then.

#![deny(missing_docs)]

mod ident;
mod memory;
mod record;
mod table;
mod warehouse;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::{fmt, fs, io};

use firesteel_sql::{QueryView, Result, SparkError};
use firesteel_storage::Location;
use serde::{Deserialize, Serialize};

pub use ident::{NamespaceIdent, TableIdent};
pub use memory::MemoryCatalog;
pub use record::redacted;
pub use table::{HeldRows, TableMetadata};
pub use warehouse::{Warehouse, WithheldOptions, database_folder, table_folder};

/// The namespace that every catalog has.
pub const DEFAULT_DATABASE: &str = "default";

/// What a catalog has under a name.
#[derive(Clone)]
pub enum Entry {
    /// `CREATE TABLE`
    Table(Arc<TableMetadata>),
    /// `CREATE VIEW`
    View(Arc<QueryView>),
}

impl Entry {
    /// `None` for a view.
    pub fn table(&self) -> Option<&Arc<TableMetadata>> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    /// Whether one statement created both. A table stays the same when it is altered.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Table(left), Self::Table(right)) => left.is_same(right),
            (Self::View(left), Self::View(right)) => Arc::ptr_eq(left, right),
            _ => false,
        }
    }
}

/// Keeps namespaces and their entries. `None` and `false` mean absence, and an outage is an error.
/// Every method may block.
pub trait Catalog: Send + Sync {
    /// All namespaces at any depth, `default` among them.
    fn namespaces(&self) -> Result<BTreeSet<NamespaceIdent>>;

    /// Whether the namespace exists.
    fn has_namespace(&self, namespace: &NamespaceIdent) -> Result<bool> {
        Ok(self.namespaces()?.contains(namespace))
    }

    /// Creates the namespace unless it exists, and says whether it is new. Refuses a name that the
    /// catalog cannot hold, such as one of too many levels.
    fn create_namespace(&self, namespace: &NamespaceIdent) -> Result<bool>;

    /// Removes the namespace. Refuses one that has an entry.
    fn drop_namespace(&self, namespace: &NamespaceIdent) -> Result<()>;

    /// A namespace's tables and views by name. One that does not exist has none.
    fn entries(&self, namespace: &NamespaceIdent) -> Result<BTreeMap<String, Entry>>;

    /// The entry as it is now.
    fn load(&self, ident: &TableIdent) -> Result<Option<Entry>>;

    /// Waits for the sole right to change an entry. Refuses a namespace that does not exist.
    /// The caller may read the catalog while it holds the claim, but not take another.
    fn claim(&self, ident: &TableIdent) -> Result<Box<dyn Claim + '_>>;
}

/// The right to change one entry. Until it is dropped, nobody else changes the catalog.
pub trait Claim {
    /// The entry as it was when the claim was taken.
    fn entry(&self) -> Option<&Entry>;

    /// Sets the entry, or with `None` removes it.
    fn store(&self, entry: Option<Entry>) -> Result<()>;

    /// Removes the entry, stores `entry` under the free name `to`, and moves the folder. After a
    /// failure or a crash, all or none of that has happened.
    fn rename(&self, to: &TableIdent, entry: Entry, folder: Option<Move>) -> Result<()>;
}

/// A managed table's folder on a file system, and its place under the table's new name.
#[derive(Serialize, Deserialize)]
pub struct Move {
    /// Where it is.
    pub from: Location,
    /// Where it goes. Nothing is there.
    pub to: Location,
}

impl Move {
    /// Moves the folder. Safe to repeat. A table that has never had rows has no folder.
    pub fn carry_out(&self) -> Result<()> {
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

/// The error for a namespace that does not exist.
pub fn no_database(name: &NamespaceIdent) -> SparkError {
    SparkError::new("SCHEMA_NOT_FOUND", format!("The database `{name}` cannot be found."))
}

/// The error for dropping a namespace that has an entry.
pub fn not_empty(name: &NamespaceIdent) -> SparkError {
    SparkError::new("SCHEMA_NOT_EMPTY", format!("The database `{name}` is not empty. Use CASCADE."))
}

/// The error for creating a table or a view whose name is taken.
pub fn already_exists(name: impl fmt::Display) -> SparkError {
    let message = format!("{name} already exists. Drop it, or replace it.");
    SparkError::new("TABLE_OR_VIEW_ALREADY_EXISTS", message)
}
