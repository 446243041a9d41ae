//! A catalog that outlasts applications: a JSON record for each table, in the folder `_catalog`.
//!
//! Every change holds the lock of that folder. A rename takes several steps, so it first writes
//! them down, and whoever takes the lock next finishes them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use firesteel_sql::{Result, SparkError};
use firesteel_storage::{Location, Lock, Storage};
use itertools::Itertools;
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::record::{Record, unreadable};
use crate::{
    Catalog, Claim, DEFAULT_DATABASE, Entry, MemoryCatalog, Move, NamespaceIdent, TableIdent,
    no_database, not_empty,
};

const CATALOG: &str = "_catalog";
const RENAMING: &str = "_catalog.renaming";
/// Stands for a database, which may have no tables.
const DATABASE: &str = "database";

/// The options that records leave out, by table id. They last as long as the application.
pub type WithheldOptions = Mutex<BTreeMap<String, BTreeMap<String, String>>>;

/// The catalog in a warehouse's folder. Its databases have one level.
pub struct Warehouse {
    /// The folder.
    pub root: Location,
    /// How to reach it.
    pub storage: Storage,
    /// Has what no record can hold: views, and tables that are in a database or on the executors.
    pub transient: Arc<MemoryCatalog>,
    /// The secrets of its tables' options.
    pub withheld: Arc<WithheldOptions>,
}

#[derive(Serialize, Deserialize)]
struct Renaming {
    from: TableIdent,
    to: TableIdent,
    record: Record,
    folder: Option<Move>,
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|next| next.is_alphanumeric() || next == '_')
}

fn checked(name: &str) -> Result<&str> {
    if is_plain(name) && name != CATALOG {
        return Ok(name);
    }
    let message =
        format!("`{name}` is no valid name for a table or a database. Use letters, digits and _.");
    Err(SparkError::new("INVALID_SCHEMA_OR_RELATION_NAME", message))
}

/// Where Spark keeps a database's managed tables.
pub fn database_folder(root: &Location, database: &NamespaceIdent) -> Result<Location> {
    Ok(match database.only_level()? {
        DEFAULT_DATABASE => root.clone(),
        name => root.child(&format!("{}.db", checked(name)?)),
    })
}

/// Where Spark keeps a managed table's files.
pub fn table_folder(root: &Location, ident: &TableIdent) -> Result<Location> {
    Ok(database_folder(root, &ident.namespace)?.child(checked(&ident.name)?))
}

fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec_pretty(value).map_err(SparkError::plain)
}

impl Warehouse {
    fn records_of(&self, database: &NamespaceIdent) -> Result<Location> {
        Ok(self.root.child(CATALOG).child(checked(database.only_level()?)?))
    }

    fn path(&self, TableIdent { namespace, name }: &TableIdent) -> Result<String> {
        Ok(format!("{}/{}.json", self.records_of(namespace)?, checked(name)?))
    }

    fn entry(&self, content: &Bytes, path: &str) -> Result<Entry> {
        let mut table = Record::parse(content, path)?.into_table(&self.root.to_string())?;
        let withheld = table.id.as_ref().and_then(|id| self.withheld.lock().get(id).cloned());
        table.files.options.extend(withheld.into_iter().flatten());
        Ok(Entry::Table(table.into()))
    }

    /// `None` for what only the application keeps.
    fn record(&self, entry: &Entry) -> Option<Record> {
        let table = entry.table().filter(|table| !table.files.paths.is_empty())?;
        let (record, withheld) = Record::of(table, &self.root.to_string());
        self.withheld
            .lock()
            .extend(table.id.clone().zip((!withheld.is_empty()).then_some(withheld)));
        Some(record)
    }

    fn lock(&self) -> Result<(MutexGuard<'_, ()>, Lock)> {
        let locks = (self.transient.lock(), self.storage.lock(&self.root.child(CATALOG))?);
        let path = self.root.child(RENAMING).to_string();
        if let Some(content) = self.storage.read(&path)? {
            let renaming = serde_json::from_slice(&content).map_err(|e| unreadable(&path, e))?;
            self.finish(&renaming)?;
        }
        Ok(locks)
    }

    /// Safe to repeat. If the folder cannot be moved, the table keeps its old name.
    fn finish(&self, Renaming { from, to, record, folder }: &Renaming) -> Result<()> {
        let moved = folder.iter().try_for_each(Move::carry_out);
        if moved.is_ok() || !folder.iter().any(|folder| folder.from.local().exists()) {
            self.storage.put(&self.path(to)?, to_json(record)?)?;
            self.storage.remove(&self.path(from)?)?;
        }
        self.storage.remove(&self.root.child(RENAMING).to_string())?;
        moved
    }

    /// Until a rename is finished, a record may name a folder that has moved. Only those of a file
    /// system move.
    fn await_renaming(&self) -> Result<()> {
        if self.root.bucket().is_none() && self.storage.exists(&self.root.child(RENAMING))? {
            drop(self.lock()?);
        }
        Ok(())
    }
}

impl Catalog for Warehouse {
    fn namespaces(&self) -> Result<BTreeSet<NamespaceIdent>> {
        let stored = self.storage.names(&self.root.child(CATALOG))?;
        let stored = stored
            .into_iter()
            .filter(|name| is_plain(name))
            .map(|name| NamespaceIdent::new(&[name]));
        Ok(stored.chain(self.transient.namespaces()?).collect())
    }

    fn has_namespace(&self, name: &NamespaceIdent) -> Result<bool> {
        let is_stored = || self.records_of(name).map_or(Ok(false), |it| self.storage.exists(&it));
        Ok(self.transient.has_namespace(name)? || is_stored()?)
    }

    fn create_namespace(&self, name: &NamespaceIdent) -> Result<bool> {
        let (marker, (_changing, lock)) = (self.records_of(name)?.child(DATABASE), self.lock()?);
        let is_new = !self.has_namespace(name)?;
        if is_new {
            lock.confirm()?;
            self.storage.put(&marker.to_string(), Vec::new())?;
        }
        Ok(is_new)
    }

    fn drop_namespace(&self, name: &NamespaceIdent) -> Result<()> {
        let (_changing, lock) = self.lock()?;
        if !self.entries(name)?.is_empty() {
            return Err(not_empty(name));
        }
        lock.confirm()?;
        self.transient.remove_namespace(name);
        Ok(self.storage.remove(&self.records_of(name)?.to_string())?)
    }

    fn entries(&self, database: &NamespaceIdent) -> Result<BTreeMap<String, Entry>> {
        let mut entries = self.transient.entries(database)?;
        let Ok(folder) = self.records_of(database) else { return Ok(entries) };
        self.await_renaming()?;
        let files = self.storage.names(&folder)?;
        let names = files.iter().filter_map(|file| file.strip_suffix(".json")).collect_vec();
        let paths = names.iter().map(|name| format!("{folder}/{name}.json")).collect_vec();
        for ((name, path), content) in names.iter().zip(&paths).zip(self.storage.read_all(&paths)?)
        {
            if let Some(content) = content {
                entries.entry((*name).to_owned()).or_insert(self.entry(&content, path)?);
            }
        }
        Ok(entries)
    }

    fn load(&self, ident: &TableIdent) -> Result<Option<Entry>> {
        let transient = self.transient.load(ident)?;
        let (None, Ok(path)) = (&transient, self.path(ident)) else { return Ok(transient) };
        self.await_renaming()?;
        self.storage.read(&path)?.map(|content| self.entry(&content, &path)).transpose()
    }

    fn claim(&self, ident: &TableIdent) -> Result<Box<dyn Claim + '_>> {
        let (_changing, lock) = self.lock()?;
        let entry = self.load(ident)?;
        if entry.is_none() && !self.has_namespace(&ident.namespace)? {
            return Err(no_database(&ident.namespace));
        }
        let is_stored = entry.is_some() && self.transient.load(ident)?.is_none();
        let ident = ident.clone();
        Ok(Box::new(WarehouseClaim { warehouse: self, ident, entry, is_stored, lock, _changing }))
    }
}

struct WarehouseClaim<'a> {
    warehouse: &'a Warehouse,
    ident: TableIdent,
    entry: Option<Entry>,
    /// Whether the entry has a record.
    is_stored: bool,
    lock: Lock,
    _changing: MutexGuard<'a, ()>,
}

impl Claim for WarehouseClaim<'_> {
    fn entry(&self) -> Option<&Entry> {
        self.entry.as_ref()
    }

    fn store(&self, entry: Option<Entry>) -> Result<()> {
        let Self { warehouse, ident, .. } = self;
        let record = entry.as_ref().and_then(|entry| warehouse.record(entry));
        self.lock.confirm()?;
        match &record {
            Some(record) => warehouse.storage.put(&warehouse.path(ident)?, to_json(record)?)?,
            None if self.is_stored => warehouse.storage.remove(&warehouse.path(ident)?)?,
            None => {}
        }
        warehouse.transient.set(ident, entry.filter(|_| record.is_none()));
        Ok(())
    }

    fn rename(&self, to: &TableIdent, entry: Entry, folder: Option<Move>) -> Result<()> {
        let Self { warehouse, ident, .. } = self;
        let Some(record) = warehouse.record(&entry) else {
            warehouse.transient.set(to, Some(entry));
            return self.store(None);
        };
        // Steps that can never be finished would stop every later change.
        warehouse.path(to).and(warehouse.path(ident))?;
        let renaming = Renaming { from: ident.clone(), to: to.clone(), record, folder };
        self.lock.confirm()?;
        warehouse.storage.put(&warehouse.root.child(RENAMING).to_string(), to_json(&renaming)?)?;
        warehouse.finish(&renaming)?;
        warehouse.transient.set(ident, None);
        Ok(())
    }
}
