//! Creating, choosing and dropping databases.

use std::fs;

use firesteel_sql::tree::{IfExists, ObjectKind};
use firesteel_sql::{Result, SparkError};

use crate::Run;
use crate::catalog::{DEFAULT_DATABASE, GLOBAL_TEMP, TableIdent, database_folder, no_database};

impl Run<'_> {
    /// The names of all databases, in order.
    pub fn databases(&self) -> Result<Vec<String>> {
        Ok(Vec::from_iter(self.catalog.databases()?))
    }

    /// Refuses a database that does not exist. Its name is in lower case, as in all that follow.
    pub(crate) fn require_database(&self, name: &str) -> Result<()> {
        self.catalog.has_database(name)?.then_some(()).ok_or_else(|| no_database(name))
    }

    pub(crate) fn use_database(&self, name: String) -> Result<()> {
        self.require_database(&name)?;
        self.session.state.lock().database = name;
        Ok(())
    }

    pub(crate) fn create_database(&self, name: &str, if_exists: IfExists) -> Result<()> {
        if name == GLOBAL_TEMP {
            let message = format!("The name `{name}` is reserved for global temporary views.");
            return Err(SparkError::new("RESERVED_DATABASE_NAME", message));
        }
        if self.catalog.create_database(name)? || if_exists == IfExists::Keep {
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
        if !self.catalog.has_database(name)? {
            return if if_exists { Ok(()) } else { Err(no_database(name)) };
        }
        if cascade {
            for table in self.catalog.entries(name)?.into_keys() {
                let ident = TableIdent { database: name.to_owned(), name: table };
                self.drop_entry(&ident, ObjectKind::Table)?;
            }
        }
        self.catalog.drop_database(name)?;
        // Its folder goes only if it is empty: an external table may have files there.
        let folder = self.tables_folder()?.and_then(|root| database_folder(&root, name).ok());
        if let Some(folder) = folder.filter(|folder| folder.bucket().is_none()) {
            let _ = fs::remove_dir(folder.local());
        }
        Ok(())
    }
}
