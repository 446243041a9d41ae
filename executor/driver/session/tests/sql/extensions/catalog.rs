//! A catalog whose namespaces have any number of levels.

use std::collections::{BTreeMap, BTreeSet};

use firesteel_catalog::{
    Catalog, Claim, DEFAULT_DATABASE, Entry, Move, NamespaceIdent, TableIdent,
};
use firesteel_sql::{Result, SparkError};
use parking_lot::{Mutex, MutexGuard};

#[derive(Default)]
pub struct NestedCatalog {
    namespaces: Mutex<BTreeSet<NamespaceIdent>>,
    entries: Mutex<BTreeMap<TableIdent, Entry>>,
    turn: Mutex<()>,
}

impl NestedCatalog {
    pub fn names(&self) -> Vec<String> {
        self.entries.lock().keys().map(TableIdent::to_string).collect()
    }
}

impl Catalog for NestedCatalog {
    fn namespaces(&self) -> Result<BTreeSet<NamespaceIdent>> {
        Ok(&*self.namespaces.lock() | &[NamespaceIdent::parse(DEFAULT_DATABASE)].into())
    }

    fn create_namespace(&self, namespace: &NamespaceIdent) -> Result<bool> {
        Ok(self.namespaces.lock().insert(namespace.clone()))
    }

    fn drop_namespace(&self, _: &NamespaceIdent) -> Result<()> {
        Err(SparkError::unsupported("DROP DATABASE"))
    }

    fn entries(&self, namespace: &NamespaceIdent) -> Result<BTreeMap<String, Entry>> {
        let all = self.entries.lock().clone().into_iter();
        let within = all.filter(|(ident, _)| ident.namespace == *namespace);
        Ok(within.map(|(ident, entry)| (ident.name, entry)).collect())
    }

    fn load(&self, ident: &TableIdent) -> Result<Option<Entry>> {
        Ok(self.entries.lock().get(ident).cloned())
    }

    fn claim(&self, ident: &TableIdent) -> Result<Box<dyn Claim + '_>> {
        let _turn = self.turn.lock();
        Ok(Box::new(Turn { catalog: self, ident: ident.clone(), entry: self.load(ident)?, _turn }))
    }
}

struct Turn<'a> {
    catalog: &'a NestedCatalog,
    ident: TableIdent,
    entry: Option<Entry>,
    _turn: MutexGuard<'a, ()>,
}

impl Claim for Turn<'_> {
    fn entry(&self) -> Option<&Entry> {
        self.entry.as_ref()
    }

    fn store(&self, entry: Option<Entry>) -> Result<()> {
        let mut entries = self.catalog.entries.lock();
        entries.remove(&self.ident);
        entries.extend(entry.map(|entry| (self.ident.clone(), entry)));
        Ok(())
    }

    fn rename(&self, _: &TableIdent, _: Entry, _: Option<Move>) -> Result<()> {
        Err(SparkError::unsupported("RENAME"))
    }
}
