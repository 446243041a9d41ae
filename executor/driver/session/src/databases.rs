//! Creating, choosing and dropping databases.

use std::fs;

use firesteel_sql::tree::{IfExists, ObjectKind};
use firesteel_sql::{Result, SparkError};

use crate::Run;
use crate::names::GLOBAL_TEMP;
use firesteel_catalog::{
    DEFAULT_DATABASE, NamespaceIdent, TableIdent, database_folder, no_database,
};

impl Run<'_> {
    /// The names of all databases, in order.
    pub fn databases(&self) -> Result<Vec<String>> {
        Ok(self.catalog.namespaces()?.iter().map(ToString::to_string).collect())
    }

    /// Refuses a database that does not exist.
    pub(crate) fn require_database(&self, name: &NamespaceIdent) -> Result<()> {
        self.catalog.has_namespace(name)?.then_some(()).ok_or_else(|| no_database(name))
    }

    pub(crate) fn use_database(&self, name: String) -> Result<()> {
        self.require_database(&NamespaceIdent::parse(&name))?;
        self.session.state.lock().database = name;
        Ok(())
    }

    pub(crate) fn create_database(&self, name: &str, if_exists: IfExists) -> Result<()> {
        if name == GLOBAL_TEMP {
            let message = format!("The name `{name}` is reserved for global temporary views.");
            return Err(SparkError::new("RESERVED_DATABASE_NAME", message));
        }
        if self.catalog.create_namespace(&NamespaceIdent::parse(name))?
            || if_exists == IfExists::Keep
        {
            return Ok(());
        }
        Err(SparkError::new(
            "SCHEMA_ALREADY_EXISTS",
            format!("The database `{name}` already exists."),
        ))
    }

    pub(crate) fn drop_database(&self, name: &str, if_exists: bool, cascade: bool) -> Result<()> {
        if name == DEFAULT_DATABASE {
            let message = format!("The database `{name}` cannot be dropped.");
            return Err(SparkError::new("UNSUPPORTED_FEATURE.DROP_DATABASE", message));
        }
        let name = &NamespaceIdent::parse(name);
        if !self.catalog.has_namespace(name)? {
            return if if_exists { Ok(()) } else { Err(no_database(name)) };
        }
        if cascade {
            for table in self.catalog.entries(name)?.into_keys() {
                let ident = TableIdent { namespace: name.clone(), name: table };
                self.drop_entry(&ident, ObjectKind::Table)?;
            }
        }
        self.catalog.drop_namespace(name)?;
        // Its folder goes only if it is empty: an external table may have files there.
        let folder = self.tables_folder()?.and_then(|root| database_folder(&root, name).ok());
        if let Some(folder) = folder.filter(|folder| folder.bucket().is_none()) {
            let _ = fs::remove_dir(folder.local());
        }
        Ok(())
    }
}
