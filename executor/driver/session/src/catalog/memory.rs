//! A catalog that lasts as long as its application.

use std::collections::{BTreeMap, BTreeSet};

use firesteel_sql::Result;
use parking_lot::{Mutex, MutexGuard};

use super::{
    Catalog, Claim, DEFAULT_DATABASE, Definition, Move, TableIdent, no_database, not_empty,
};

#[derive(Default)]
pub(crate) struct MemoryCatalog {
    /// Without `default`.
    databases: Mutex<BTreeSet<String>>,
    entries: Mutex<BTreeMap<TableIdent, Definition>>,
    /// Whoever changes either holds this. Readers do not wait for it.
    changing: Mutex<()>,
}

impl MemoryCatalog {
    /// Keeps the application's other threads from changing the catalog.
    pub(super) fn lock(&self) -> MutexGuard<'_, ()> {
        self.changing.lock()
    }

    /// The caller holds the [lock](Self::lock).
    pub(super) fn set(&self, ident: &TableIdent, definition: Option<Definition>) {
        match definition {
            Some(definition) => self.entries.lock().insert(ident.clone(), definition),
            None => self.entries.lock().remove(ident),
        };
    }

    /// The caller holds the [lock](Self::lock).
    pub(super) fn remove_database(&self, name: &str) {
        self.databases.lock().remove(name);
    }
}

impl Catalog for MemoryCatalog {
    fn databases(&self) -> Result<BTreeSet<String>> {
        Ok(self.databases.lock().iter().cloned().chain([DEFAULT_DATABASE.to_owned()]).collect())
    }

    fn has_database(&self, name: &str) -> Result<bool> {
        Ok(name == DEFAULT_DATABASE || self.databases.lock().contains(name))
    }

    fn create_database(&self, name: &str) -> Result<bool> {
        Ok(name != DEFAULT_DATABASE && self.databases.lock().insert(name.to_owned()))
    }

    fn drop_database(&self, name: &str) -> Result<()> {
        let _changing = self.lock();
        if !self.entries(name)?.is_empty() {
            return Err(not_empty(name));
        }
        self.remove_database(name);
        Ok(())
    }

    fn entries(&self, database: &str) -> Result<BTreeMap<String, Definition>> {
        let all = self.entries.lock();
        let within = all.iter().filter(|(ident, _)| ident.database == database);
        Ok(within.map(|(ident, definition)| (ident.name.clone(), definition.clone())).collect())
    }

    fn load(&self, ident: &TableIdent) -> Result<Option<Definition>> {
        Ok(self.entries.lock().get(ident).cloned())
    }

    fn claim(&self, ident: &TableIdent) -> Result<Box<dyn Claim + '_>> {
        let _changing = self.lock();
        if !self.has_database(&ident.database)? {
            return Err(no_database(&ident.database));
        }
        let entry = self.load(ident)?;
        Ok(Box::new(MemoryClaim { catalog: self, ident: ident.clone(), entry, _changing }))
    }
}

struct MemoryClaim<'a> {
    catalog: &'a MemoryCatalog,
    ident: TableIdent,
    entry: Option<Definition>,
    _changing: MutexGuard<'a, ()>,
}

impl Claim for MemoryClaim<'_> {
    fn entry(&self) -> Option<&Definition> {
        self.entry.as_ref()
    }

    fn store(&self, definition: Option<Definition>) -> Result<()> {
        self.catalog.set(&self.ident, definition);
        Ok(())
    }

    fn rename(&self, to: &TableIdent, definition: Definition, folder: Option<Move>) -> Result<()> {
        folder.iter().try_for_each(Move::carry_out)?;
        self.catalog.set(to, Some(definition));
        self.store(None)
    }
}
