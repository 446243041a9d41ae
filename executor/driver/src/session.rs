//! What outlasts a statement, and one statement's view of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use firesteel_functions::Context;
use firesteel_jobs::Jobs;
use firesteel_planner::Planner;
use firesteel_settings::{Settings, known};
use firesteel_sql::tree::PythonFunction;
use firesteel_sql::{Observation, Result, SqlError};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::cache::Cached;
use crate::catalog::{DEFAULT_DATABASE, Entries, GLOBAL_TEMP};
use crate::settings;

/// What sessions share.
pub struct Application {
    pub jobs: Jobs,
    /// What a session starts with, and `RESET` goes back to.
    pub(crate) settings: Settings,
    /// By name, in lower case.
    pub(crate) databases: Mutex<BTreeMap<String, Entries>>,
    pub(crate) warehouse: Mutex<Option<crate::tables::warehouse::Warehouse>>,
    runtime: Handle,
}

impl Application {
    /// Its jobs are followed on the caller's runtime.
    pub fn new(jobs: Jobs, settings: Settings) -> Arc<Self> {
        let databases = BTreeMap::from(
            [DEFAULT_DATABASE, GLOBAL_TEMP].map(|name| (name.to_owned(), Entries::new())),
        );
        Arc::new(Self {
            jobs,
            settings,
            databases: databases.into(),
            warehouse: Mutex::default(),
            runtime: Handle::current(),
        })
    }
}

pub struct Session {
    pub application: Arc<Application>,
    pub(crate) state: Mutex<State>,
}

#[derive(Clone)]
pub(crate) struct State {
    pub settings: Settings,
    pub views: Entries,
    pub database: String,
    /// By name in lower case, and by whether it gives a table.
    pub functions: BTreeMap<(String, bool), Arc<PythonFunction>>,
    pub cache: Vec<Cached>,
}

/// How one request's jobs run.
#[derive(Clone, Default)]
pub struct Terms {
    /// In place of the application's.
    pub jobs: Option<Jobs>,
    pub cancel: CancellationToken,
    pub python_prelude: Bytes,
}

/// One request, with the settings and the time at which it began.
pub struct Run<'a> {
    pub session: &'a Session,
    pub context: Context,
    /// The metrics of the observed DataFrames that it has computed.
    pub observed: Mutex<Vec<(Arc<Observation>, RecordBatch)>>,
    pub(crate) planner: Planner,
    cancel: CancellationToken,
}

impl Session {
    pub fn new(application: Arc<Application>) -> Self {
        let (settings, (views, functions, cache)) =
            (application.settings.clone(), Default::default());
        let state =
            State { settings, views, database: DEFAULT_DATABASE.to_owned(), functions, cache };
        Self { application, state: state.into() }
    }

    /// Another session with what this one has now.
    pub fn fork(&self) -> Self {
        Self { application: Arc::clone(&self.application), state: self.state.lock().clone().into() }
    }

    pub fn run(&self, Terms { jobs, cancel, python_prelude }: Terms) -> Result<Run<'_>> {
        let (settings, jobs) =
            (self.settings(), jobs.unwrap_or_else(|| self.application.jobs.clone()));
        settings::check(&settings)?;
        self.open_warehouse(&settings)?;
        let context = Context::new(&settings)?;
        Ok(Run {
            session: self,
            context,
            observed: Mutex::default(),
            planner: Planner { jobs, settings, python_prelude },
            cancel,
        })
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

    pub fn register(&self, name: &str, function: Arc<PythonFunction>) {
        self.state.lock().functions.insert((name.to_lowercase(), function.is_table()), function);
    }
}

impl Run<'_> {
    pub fn settings(&self) -> &Settings {
        &self.planner.settings
    }

    pub(crate) fn wait<T>(
        &self,
        work: impl Future<Output = datafusion_common::Result<T>>,
    ) -> Result<T> {
        let outcome =
            self.session.application.runtime.block_on(self.cancel.run_until_cancelled(work));
        Ok(outcome.ok_or_else(|| {
            SqlError::new("OPERATION_CANCELED", "The operation has been cancelled.")
        })??)
    }
}
