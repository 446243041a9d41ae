//! A catalog that lasts as long as its application.

use std::collections::{BTreeMap, BTreeSet};

use firesteel_sql::Result;
use parking_lot::{Mutex, MutexGuard};

use crate::{
    Catalog, Claim, DEFAULT_DATABASE, Entry, Move, NamespaceIdent, TableIdent, no_database,
    not_empty,
};

/// Its databases have one level, and its entries go when it is dropped.
#[derive(Default)]
pub struct MemoryCatalog {
    /// Without `default`.
    namespaces: Mutex<BTreeSet<NamespaceIdent>>,
    entries: Mutex<BTreeMap<TableIdent, Entry>>,
    /// Whoever changes either holds this. Readers do not wait for it.
    changing: Mutex<()>,
}

impl MemoryCatalog {
    /// Keeps the application's other threads from changing the catalog.
    pub(crate) fn lock(&self) -> MutexGuard<'_, ()> {
        self.changing.lock()
    }

    /// The caller holds the [lock](Self::lock).
    pub(crate) fn set(&self, ident: &TableIdent, entry: Option<Entry>) {
        match entry {
            Some(entry) => self.entries.lock().insert(ident.clone(), entry),
            None => self.entries.lock().remove(ident),
        };
    }

    /// The caller holds the [lock](Self::lock).
    pub(crate) fn remove_namespace(&self, name: &NamespaceIdent) {
        self.namespaces.lock().remove(name);
    }
}

impl Catalog for MemoryCatalog {
    fn namespaces(&self) -> Result<BTreeSet<NamespaceIdent>> {
        Ok(self
            .namespaces
            .lock()
            .iter()
            .cloned()
            .chain([NamespaceIdent::parse(DEFAULT_DATABASE)])
            .collect())
    }

    fn has_namespace(&self, name: &NamespaceIdent) -> Result<bool> {
        Ok(name.is(DEFAULT_DATABASE) || self.namespaces.lock().contains(name))
    }

    fn create_namespace(&self, name: &NamespaceIdent) -> Result<bool> {
        Ok(name.only_level()? != DEFAULT_DATABASE && self.namespaces.lock().insert(name.to_owned()))
    }

    fn drop_namespace(&self, name: &NamespaceIdent) -> Result<()> {
        let _changing = self.lock();
        if !self.entries(name)?.is_empty() {
            return Err(not_empty(name));
        }
        self.remove_namespace(name);
        Ok(())
    }

    fn entries(&self, namespace: &NamespaceIdent) -> Result<BTreeMap<String, Entry>> {
        let all = self.entries.lock();
        let within = all.iter().filter(|(ident, _)| ident.namespace == *namespace);
        Ok(within.map(|(ident, entry)| (ident.name.clone(), entry.clone())).collect())
    }

    fn load(&self, ident: &TableIdent) -> Result<Option<Entry>> {
        Ok(self.entries.lock().get(ident).cloned())
    }

    fn claim(&self, ident: &TableIdent) -> Result<Box<dyn Claim + '_>> {
        let _changing = self.lock();
        if !self.has_namespace(&ident.namespace)? {
            return Err(no_database(&ident.namespace));
        }
        let entry = self.load(ident)?;
        Ok(Box::new(MemoryClaim { catalog: self, ident: ident.clone(), entry, _changing }))
    }
}

struct MemoryClaim<'a> {
    catalog: &'a MemoryCatalog,
    ident: TableIdent,
    entry: Option<Entry>,
    _changing: MutexGuard<'a, ()>,
}

impl Claim for MemoryClaim<'_> {
    fn entry(&self) -> Option<&Entry> {
        self.entry.as_ref()
    }

    fn store(&self, entry: Option<Entry>) -> Result<()> {
        self.catalog.set(&self.ident, entry);
        Ok(())
    }

    fn rename(&self, to: &TableIdent, entry: Entry, folder: Option<Move>) -> Result<()> {
        folder.iter().try_for_each(Move::carry_out)?;
        self.catalog.set(to, Some(entry));
        self.store(None)
    }
}
