//! Finds what a name stands for: a temporary view, else an entry of the catalog, else a path.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Fields;
use datafusion_expr::LogicalPlan;
use firesteel_functions::types::same_name;
use firesteel_sql::tree::PythonFunction;
use firesteel_sql::{CATALOG, Frame, Namespace, QueryView, Result, SparkError, View};

use crate::Run;
use firesteel_catalog::{Claim, Entry, NamespaceIdent, TableIdent, TableMetadata};

use crate::tables::TableHandle;

/// The database of the views that all of an application's sessions see.
pub(crate) const GLOBAL_TEMP: &str = "global_temp";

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

impl From<Entry> for Definition {
    fn from(entry: Entry) -> Self {
        match entry {
            Entry::Table(table) => Self::Table(table),
            Entry::View(view) => Self::QueryView(view),
        }
    }
}

/// Where a name was found. The names are in lower case.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ident {
    Temporary(String),
    /// In the database `global_temp`.
    Global(String),
    Catalog(TableIdent),
}

/// One name that a query used, and what it stood for.
#[derive(Clone)]
pub(crate) struct Binding {
    pub name: Vec<String>,
    namespace: Namespace,
    pub ident: Ident,
    definition: Definition,
    /// Of a table. They can change while it stays the same table.
    columns: Option<Fields>,
}

pub(crate) fn not_found(name: &[String]) -> SparkError {
    let message = format!("The table or view `{}` cannot be found.", name.join("`.`"));
    SparkError::new("TABLE_OR_VIEW_NOT_FOUND", message)
}

/// The entry of the catalog that a name means, whether or not a temporary view hides it.
fn qualified(name: &[String], current: &str) -> Option<TableIdent> {
    let (name, levels) = name.split_last()?;
    let namespace = match levels {
        [] => NamespaceIdent::parse(current),
        [catalog, within @ ..] if !within.is_empty() && same_name(catalog, CATALOG) => {
            NamespaceIdent::new(within)
        }
        _ => NamespaceIdent::new(levels),
    };
    Some(TableIdent { namespace, name: name.to_lowercase() })
}

impl Run<'_> {
    /// The entry of the catalog that a name means in the current database. It need not exist.
    pub(crate) fn table_ident(&self, name: &[String]) -> Result<TableIdent> {
        qualified(name, &self.session.database()).ok_or_else(|| not_found(name))
    }

    /// Asks the catalog once for each request, and again after the request has taken a claim.
    pub(crate) fn load(&self, ident: &TableIdent) -> Result<Option<Entry>> {
        if let Some(known) = self.loaded.lock().get(ident) {
            return Ok(known.clone());
        }
        let entry = self.catalog.load(ident)?;
        self.loaded.lock().insert(ident.clone(), entry.clone());
        Ok(entry)
    }

    /// Runs `change` with the sole right to change an entry.
    pub(crate) fn change_entry<T>(
        &self,
        ident: &TableIdent,
        change: impl FnOnce(&dyn Claim) -> Result<T>,
    ) -> Result<T> {
        firesteel_storage::fence::wait();
        let outcome = self.catalog.claim(ident).and_then(|claim| change(&*claim));
        self.loaded.lock().clear();
        outcome
    }

    fn find_in(&self, name: &[String], within: &Namespace) -> Result<Option<(Ident, Definition)>> {
        let Some(ident) = qualified(name, &within.database) else { return Ok(None) };
        let is_seen = within.temporary_views.as_ref().is_none_or(|seen| seen.contains(&ident.name));
        if name.len() == 1
            && is_seen
            && let Some(view) = self.session.state.lock().views.get(&ident.name)
        {
            return Ok(Some((Ident::Temporary(ident.name), view.definition.clone())));
        }
        if ident.namespace.is(GLOBAL_TEMP) {
            let view = self.session.application.global_views.lock().get(&ident.name).cloned();
            return Ok(view.map(|view| (Ident::Global(ident.name), view.definition)));
        }
        Ok(self.load(&ident)?.map(|entry| (Ident::Catalog(ident), entry.into())))
    }

    /// The view or table of that name, if there is one.
    pub(crate) fn try_find(&self, name: &[String]) -> Result<Option<(Ident, Definition)>> {
        self.find_in(name, &Namespace { database: self.session.database(), temporary_views: None })
    }

    pub(crate) fn find(&self, name: &[String]) -> Result<(Ident, Definition)> {
        self.try_find(name)?.ok_or_else(|| not_found(name))
    }

    /// Also gives every name that `analyse` used, at any depth.
    pub(crate) fn noting_names<T>(
        &self,
        analyse: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Vec<Binding>)> {
        let outer = self.bindings.lock().replace(Vec::new());
        let outcome = analyse();
        let noted = std::mem::replace(&mut *self.bindings.lock(), outer);
        Ok((outcome?, noted.unwrap_or_default()))
    }

    fn bind(&self, name: &[String], namespace: &Namespace) -> Result<Option<Binding>> {
        let Some((ident, definition)) = self.find_in(name, namespace)? else { return Ok(None) };
        let columns = self.handle_of(&ident, &definition).map(|handle| self.layout(&handle));
        let columns = columns.transpose()?.map(|layout| layout.columns);
        let (name, namespace) = (name.to_vec(), namespace.clone());
        Ok(Some(Binding { name, namespace, ident, definition, columns }))
    }

    /// Whether each name still stands for the same thing, with the same columns.
    pub(crate) fn still_hold(&self, bindings: &[Binding]) -> Result<bool> {
        for old in bindings {
            let is_same = |new: Binding| {
                new.definition.is_same(&old.definition) && new.columns == old.columns
            };
            if !self.bind(&old.name, &old.namespace)?.is_some_and(is_same) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl firesteel_sql::Catalog for Run<'_> {
    fn is_cached(&self, frame: &firesteel_sql::Frame) -> bool {
        self.session.storage_level(frame).is_some()
    }

    fn view(
        &self,
        name: &[String],
        namespace: &Namespace,
        options: BTreeMap<String, String>,
    ) -> Result<Option<View>> {
        let Some((ident, definition)) = self.find_in(name, namespace)? else {
            let read = |files| self.read(files, None, Vec::new()).map(View::Relation);
            return self.path_table(name, &options).map(read).transpose();
        };
        let cached = if options.is_empty() { self.cached_table(&ident)? } else { None };
        if self.bindings.lock().is_some() {
            let inner = cached.iter().flat_map(|cached| cached.bindings.iter().cloned());
            let used: Vec<_> = self.bind(name, namespace)?.into_iter().chain(inner).collect();
            self.bindings.lock().get_or_insert_default().extend(used);
        }
        if let Some(cached) = cached {
            return Ok(Some(View::Relation(cached.frame.relation())));
        }
        Ok(Some(match (self.handle_of(&ident, &definition), definition) {
            (Some(handle), _) if options.is_empty() => View::Relation(self.rows_of(&handle)?),
            (Some(handle), _) if !handle.table.is_held() => {
                let mut table = TableMetadata::clone(&handle.table);
                let differs = |(key, value): &(&String, &String)| {
                    table.files.options.get(*key).is_some_and(|stored| stored != *value)
                };
                if let Some((key, _)) =
                    options.iter().find(differs).filter(|_| table.columns.is_some())
                {
                    let message = format!(
                        "The table `{}` has another value for the option {key}. Leave it out.",
                        name.join("`.`")
                    );
                    return Err(SparkError::new("INVALID_OPTIONS", message));
                }
                table.files.options.extend(options);
                View::Relation(self.rows_of(&self.reader_handle(table, Vec::new()))?)
            }
            (_, Definition::QueryView(view)) if options.is_empty() => View::Query(view),
            (_, Definition::FrameView(frame)) if options.is_empty() => {
                View::Relation(frame.relation())
            }
            _ => {
                let what = format!("time travel or options for `{}`", name.join("`.`"));
                return Err(SparkError::unsupported(what));
            }
        }))
    }

    fn function(&self, name: &str, table: bool) -> Option<Arc<PythonFunction>> {
        self.session.state.lock().functions.get(&(name.to_owned(), table)).cloned()
    }

    fn database(&self) -> String {
        self.session.database()
    }

    fn run(&self, plan: LogicalPlan) -> Result<Vec<RecordBatch>> {
        self.wait(self.planner.collect(&plan))
    }
}
