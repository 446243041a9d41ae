//! A session's temporary views.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::{Fields, Schema};
use datafusion_expr::TableSource;
use firesteel_settings::Settings;
use firesteel_sources::{FileTable, Format};
use firesteel_sql::tree::Files;
use firesteel_sql::{Catalog, QueryView, Result, SqlError, View};
use tokio::runtime::Handle;

pub enum Definition {
    Query(Arc<QueryView>),
    /// The files are listed once, and again only after the session has cause to.
    Files {
        files: Files,
        schema: Option<Fields>,
        listed: OnceCell<Arc<FileTable>>,
    },
}

/// By name, in lower case.
#[derive(Default)]
pub struct Views(BTreeMap<String, Definition>);

impl Views {
    pub fn create(&mut self, name: &str, definition: Definition, replace: bool) -> Result<()> {
        if !replace && self.0.contains_key(&name.to_lowercase()) {
            let message = format!("The view `{name}` already exists. Use CREATE OR REPLACE.");
            return Err(SqlError::new("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", message));
        }
        self.0.insert(name.to_lowercase(), definition);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.0.remove(&name.to_lowercase()).map(drop).ok_or_else(|| not_found(name))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// A view over a query may reach any files, so refreshing one refreshes all.
    pub fn refresh(&mut self, name: &str) -> Result<()> {
        match self.0.get_mut(&name.to_lowercase()).ok_or_else(|| not_found(name))? {
            Definition::Files { listed, .. } => drop(listed.take()),
            Definition::Query(_) => self.forget_listings(|_| true),
        }
        Ok(())
    }

    pub fn forget_listings(&mut self, is_stale: impl Fn(&FileTable) -> bool) {
        for definition in self.0.values_mut() {
            if let Definition::Files { listed, .. } = definition
                && listed.get().is_some_and(|table| is_stale(table))
            {
                listed.take();
            }
        }
    }
}

fn not_found(name: &str) -> SqlError {
    SqlError::new("TABLE_OR_VIEW_NOT_FOUND", format!("The view `{name}` cannot be found."))
}

/// What one statement can name.
pub struct Scope<'a> {
    pub views: &'a Views,
    pub settings: &'a Settings,
}

impl Scope<'_> {
    /// The analyser is not asynchronous, so this blocks.
    pub fn open(&self, files: &Files, schema: Option<&Fields>) -> Result<Arc<FileTable>> {
        let table = FileTable::open(
            Format::named(&files.format)?,
            std::slice::from_ref(&files.path),
            schema.map(|fields| Arc::new(Schema::new(fields.clone()))),
            files.options.iter().collect(),
            self.settings,
        );
        Ok(Arc::new(tokio::task::block_in_place(|| Handle::current().block_on(table))?))
    }
}

impl Catalog for Scope<'_> {
    fn view(&self, name: &str) -> Result<Option<View>> {
        Ok(match self.views.0.get(&name.to_lowercase()) {
            None => None,
            Some(Definition::Query(view)) => Some(View::Query(Arc::clone(view))),
            Some(Definition::Files { files, schema, listed }) => {
                let table =
                    listed.get().cloned().map_or_else(|| self.open(files, schema.as_ref()), Ok)?;
                Some(View::Table(listed.get_or_init(|| table).clone()))
            }
        })
    }

    fn files(&self, format: &str, path: &str) -> Result<Option<Arc<dyn TableSource>>> {
        // Anything else is more likely a database's name than a path.
        if Format::named(format).is_err() && !path.contains('/') {
            return Ok(None);
        }
        let files =
            Files { format: format.to_owned(), path: path.to_owned(), options: BTreeMap::new() };
        Ok(Some(self.open(&files, None)?))
    }
}
