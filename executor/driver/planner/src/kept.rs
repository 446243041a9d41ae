//! Rows that are computed once and read many times: caches, checkpoints and tables without files.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::{Result, internal_err};
use datafusion_expr::{LogicalPlan, TableSource};
use firesteel_stage::Repartition;
use tokio::sync::Mutex;

use crate::fragment::Fragment;
use crate::query::Query;

/// Where kept rows lie, and what happens when an executor is lost.
pub enum Keeping {
    /// On the executors. Lost rows are computed again and may differ, but no job sees both versions.
    Cache,
    /// On the executors. Lost rows are computed again, and reading them fails unless they are the
    /// same. The error calls them by this name.
    Sealed(&'static str),
    /// In this new folder, which is removed once nothing can read it. What led to the rows is freed.
    Checkpoint(String),
}

/// The rows of a plan, as a table. They are computed when they are first needed.
pub struct Kept {
    schema: SchemaRef,
    keeping: Keeping,
    state: Mutex<State>,
}

struct State {
    /// Optimised. Only a cache needs it once the rows are there.
    plan: Option<LogicalPlan>,
    rows: Option<Fragment>,
}

impl Kept {
    /// A cache of an optimised plan. The schema has unique names for the plan's columns.
    pub fn new(plan: LogicalPlan, schema: SchemaRef) -> Self {
        let state = State { plan: Some(plan), rows: None };
        Self { schema, keeping: Keeping::Cache, state: state.into() }
    }

    /// The same table, kept in another way than as a cache.
    #[must_use]
    pub fn with(self, keeping: Keeping) -> Self {
        Self { keeping, ..self }
    }

    pub(crate) fn computed(schema: SchemaRef, rows: Fragment) -> Self {
        let state = State { plan: None, rows: Some(rows) };
        Self { schema, keeping: Keeping::Cache, state: state.into() }
    }
}

impl TableSource for Kept {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }
}

impl Query<'_> {
    /// The table's rows, which are computed unless they are there and still valid.
    pub(crate) async fn keep(&self, table: &Kept) -> Result<Fragment> {
        let state = &mut *table.state.lock().await;
        let is_outdated = |rows: &Fragment| {
            rows.stored.as_ref().is_some_and(|stored| stored.shuffle.is_outdated())
        };
        let plan = match (&state.rows, &state.plan) {
            (Some(rows), None) => return Ok(rows.clone()),
            (Some(rows), _) if !is_outdated(rows) => return Ok(rows.clone()),
            (_, Some(plan)) => plan,
            (None, None) => return internal_err!("a kept table has neither rows nor a plan"),
        };
        // The rows outlast this query, so they must not rest on its premises.
        let query = Query::new(self.planner)?;
        let rows = query.prepare(plan).await?;
        let rows = match &table.keeping {
            Keeping::Cache => query.store_partitions(rows).await?,
            Keeping::Sealed(name) => query.seal(rows, name).await?,
            Keeping::Checkpoint(folder) => query.checkpoint(rows, folder).await?,
        };
        state.plan.take_if(|_| !matches!(table.keeping, Keeping::Cache));
        Ok(state.rows.insert(rows).clone())
    }

    async fn seal(&self, rows: Fragment, name: &str) -> Result<Fragment> {
        let partitions = rows.partitions();
        let how = Repartition { reduces: 1, checksums_rows: true, ..Repartition::default() };
        let stored = self.shuffle(rows, how).await?;
        stored.shuffle.seal(name);
        stored.read_by_maps(partitions)
    }
}
