//! What outlasts a statement, and one statement's view of it.

use firesteel_storage::table::TableFormats;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use bytes::Bytes;
use firesteel_functions::Context;
use firesteel_jobs::Jobs;
use firesteel_planner::Planner;
use firesteel_settings::{Settings, known};
use firesteel_sql::tree::PythonFunction;
use firesteel_sql::{Observation, Result, SparkError};
use firesteel_storage::{Location, Storage};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::cache::{Cached, CachedTable};
use firesteel_catalog::{
    Catalog, DEFAULT_DATABASE, Entry, MemoryCatalog, TableIdent, Warehouse, WithheldOptions,
};

use crate::changes::ChangeLog;
use crate::names::{Binding, Ident};
use crate::settings;
use crate::tables::TableHandle;
use crate::views::TemporaryViews;

/// The table formats and the catalog that an application uses.
#[derive(Clone)]
pub struct Extensions {
    /// By default, those that are built in.
    pub formats: TableFormats,
    /// If set, it takes the place of the warehouse's catalog and of the one in memory.
    pub catalog: Option<Arc<dyn Catalog>>,
}

impl Default for Extensions {
    fn default() -> Self {
        Self { formats: firesteel_registry::built_in(), catalog: None }
    }
}

/// What sessions share.
pub struct Application {
    /// Submits the application's jobs to the scheduler.
    pub jobs: Jobs,
    /// What a session starts with, and `RESET` goes back to.
    pub(crate) settings: Settings,
    pub(crate) extensions: Extensions,
    /// The first settings that name a warehouse give it to the whole application.
    pub(crate) warehouse: OnceLock<Location>,
    /// The whole catalog, or with a warehouse what that cannot keep.
    transient: Arc<MemoryCatalog>,
    withheld: Arc<WithheldOptions>,
    pub(crate) global_views: Mutex<TemporaryViews>,
    pub(crate) handles: Mutex<BTreeMap<TableIdent, Arc<TableHandle>>>,
    pub(crate) changes: ChangeLog,
    runtime: Handle,
}

/// Whether the program has called `enableHiveSupport()`, and so expects its tables to last.
pub(crate) fn asks_for_hive(settings: &Settings) -> Result<bool> {
    let parse = |name: &str| match name {
        "hive" => Ok(true),
        "in-memory" => Ok(false),
        _ => Err("expected hive or in-memory"),
    };
    Ok(settings.value_as(known::CATALOG_IMPLEMENTATION, parse)?)
}

impl Application {
    /// Its jobs are followed on the caller's runtime.
    pub fn new(jobs: Jobs, settings: Settings) -> Arc<Self> {
        Self::with_extensions(jobs, settings, Extensions::default())
    }

    /// The same, with other formats or another catalog than the usual ones.
    pub fn with_extensions(jobs: Jobs, settings: Settings, extensions: Extensions) -> Arc<Self> {
        let (warehouse, transient, withheld, global_views, handles, changes) = Default::default();
        let runtime = Handle::current();
        Arc::new(Self {
            jobs,
            settings,
            extensions,
            warehouse,
            transient,
            withheld,
            global_views,
            handles,
            changes,
            runtime,
        })
    }

    /// The catalog, reached with the keys in these settings.
    fn catalog(&self, settings: &Settings) -> Result<Arc<dyn Catalog>> {
        let for_hive = asks_for_hive(settings)?.then(|| settings.text(known::TABLES_FOLDER));
        let named = settings.text(known::WAREHOUSE);
        if let Some(root) = named.or(for_hive.flatten()).filter(|_| self.warehouse.get().is_none())
        {
            let _ = self.warehouse.set(Location::parse(root)?);
        }
        if let Some(catalog) = &self.extensions.catalog {
            return Ok(Arc::clone(catalog));
        }
        let (transient, withheld) = (Arc::clone(&self.transient), Arc::clone(&self.withheld));
        let Some(root) = self.warehouse.get().cloned() else { return Ok(transient) };
        Ok(Arc::new(Warehouse { root, storage: Storage::new(settings), transient, withheld }))
    }
}

/// A `SparkSession`: its settings, temporary views, functions and caches.
pub struct Session {
    /// What it shares with the application's other sessions.
    pub application: Arc<Application>,
    pub(crate) state: Mutex<State>,
}

#[derive(Clone)]
pub(crate) struct State {
    pub settings: Settings,
    pub views: TemporaryViews,
    pub database: String,
    /// By name in lower case, and by whether it gives a table.
    pub functions: BTreeMap<(String, bool), Arc<PythonFunction>>,
    pub caches: Vec<Arc<Cached>>,
    pub cached_tables: BTreeMap<Ident, CachedTable>,
}

/// How one request's jobs run.
#[derive(Clone, Default)]
pub struct RequestOptions {
    /// In place of the application's.
    pub jobs: Option<Jobs>,
    /// Cancelling it stops the request and its jobs.
    pub cancel: CancellationToken,
    /// What Python workers apply before they run the request's functions.
    pub python_prelude: Bytes,
}

/// One request, with the settings and the time at which it began.
pub struct Run<'a> {
    /// The session that it belongs to.
    pub session: &'a Session,
    /// What functions need of its settings and its time.
    pub context: Context,
    /// The metrics of the observed DataFrames that it has computed.
    pub observed: Mutex<Vec<(Arc<Observation>, RecordBatch)>>,
    pub(crate) planner: Planner,
    pub(crate) catalog: Arc<dyn Catalog>,
    /// What the catalog has answered so far.
    pub(crate) loaded: Mutex<BTreeMap<TableIdent, Option<Entry>>>,
    /// While set, it gathers the names that are looked up.
    pub(crate) bindings: Mutex<Option<Vec<Binding>>>,
    pub(crate) waiter: Waiter,
}

/// Waits for work on behalf of one request, until that is cancelled.
#[derive(Clone)]
pub(crate) struct Waiter {
    runtime: Handle,
    cancel: CancellationToken,
}

impl Waiter {
    pub(crate) fn wait<T>(
        &self,
        work: impl Future<Output = datafusion_common::Result<T>>,
    ) -> Result<T> {
        let outcome = self.runtime.block_on(self.cancel.run_until_cancelled(work));
        Ok(outcome.ok_or_else(|| {
            SparkError::new("OPERATION_CANCELED", "The operation has been cancelled.")
        })??)
    }
}

impl Session {
    /// A session with the application's settings, in the database `default`.
    pub fn new(application: Arc<Application>) -> Self {
        let (settings, (views, functions, caches, cached_tables)) =
            (application.settings.clone(), Default::default());
        let state = State {
            settings,
            views,
            database: DEFAULT_DATABASE.to_owned(),
            functions,
            caches,
            cached_tables,
        };
        Self { application, state: state.into() }
    }

    /// Another session with what this one has now.
    pub fn fork(&self) -> Self {
        Self { application: Arc::clone(&self.application), state: self.state.lock().clone().into() }
    }

    /// Begins a request. Refuses settings that are invalid or not supported.
    pub fn run(
        &self,
        RequestOptions { jobs, cancel, python_prelude }: RequestOptions,
    ) -> Result<Run<'_>> {
        let (settings, jobs) =
            (self.settings(), jobs.unwrap_or_else(|| self.application.jobs.clone()));
        settings::check(&settings)?;
        let context = Context::new(&settings)?;
        Ok(Run {
            session: self,
            context,
            observed: Mutex::default(),
            catalog: self.application.catalog(&settings)?,
            loaded: Mutex::default(),
            bindings: Mutex::default(),
            planner: Planner { runner: Arc::new(jobs), settings, python_prelude },
            waiter: Waiter { runtime: self.application.runtime.clone(), cancel },
        })
    }

    /// The current database.
    pub fn database(&self) -> String {
        self.state.lock().database.clone()
    }

    /// The settings that are set. They always name a time zone, so that executors use the driver's.
    pub fn settings(&self) -> Settings {
        let mut settings = self.state.lock().settings.clone();
        if settings.text(known::TIME_ZONE).is_none() {
            settings.set(known::TIME_ZONE.key, firesteel_functions::Zone::machine().to_string());
        }
        settings
    }

    /// With no value, the setting is as if it had never been set.
    pub fn set(&self, key: &str, value: Option<&str>) -> Result<()> {
        settings::check_changeable(key)?;
        settings::check_each(&Settings::from_iter(value.map(|value| (key, value))))?;
        let settings = &mut self.state.lock().settings;
        match value {
            Some(value) => settings.set(key, value),
            None => settings.unset(key),
        }
        Ok(())
    }

    /// Gives SQL a Python function under this name, in place of any that had it.
    pub fn register(&self, name: &str, function: Arc<PythonFunction>) {
        self.state.lock().functions.insert((name.to_lowercase(), function.is_table()), function);
    }
}

impl Run<'_> {
    /// The session's settings as they were when the request began.
    pub fn settings(&self) -> &Settings {
        &self.planner.settings
    }

    pub(crate) fn changes(&self) -> &ChangeLog {
        &self.session.application.changes
    }

    pub(crate) fn wait<T>(
        &self,
        work: impl Future<Output = datafusion_common::Result<T>>,
    ) -> Result<T> {
        self.waiter.wait(work)
    }
}
