//! From a tree to its rows.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_expr::LogicalPlan;
use firesteel_jobs::Seal;
use firesteel_planner::{Keeping, Kept, Opened, Page};
use firesteel_settings::known;
use firesteel_sql::tree::{Relation, Statement};
use firesteel_sql::{
    Frame, Parameters, Result, StatementText, optimise, parse_statement, substitute,
};

use crate::cache::Cached;
use crate::{Run, Table, positional, source};

impl Run<'_> {
    /// Parses a statement, after replacing its `${variables}` unless the settings forbid that.
    pub fn parse(&self, statement: StatementText, parameters: Parameters) -> Result<Statement> {
        let text = match self.settings().value(known::SUBSTITUTE)? {
            false => statement.text.to_owned(),
            true => substitute(statement, self.settings())?,
        };
        parse_statement(&text, statement.at, parameters)
    }

    /// Resolves a tree's names and types against this session.
    pub fn analyse(&self, tree: Relation) -> Result<Arc<Frame>> {
        Frame::analyse(tree, self, self.context)
    }

    /// Runs the frame and gives all its rows in order. The columns have the frame's types, but not
    /// its names.
    pub fn collect(&self, frame: &Frame) -> Result<Vec<RecordBatch>> {
        match frame.local_rows() {
            Some(rows) => Ok(vec![rows.clone()]),
            None => self.wait(self.planner.collect(&self.plan(frame)?)),
        }
    }

    /// As [`Self::collect`], but hands rows to `give` while later ones are computed, and returns
    /// the last rows itself. A small or quick result is returned whole.
    ///
    /// `give` may block, which holds the query back, and its error ends the query.
    pub fn stream(
        &self,
        frame: &Frame,
        mut give: impl FnMut(Vec<RecordBatch>) -> Result<()>,
    ) -> Result<Vec<RecordBatch>> {
        if let Some(rows) = frame.local_rows() {
            return Ok(vec![rows.clone()]);
        }
        let mut pages = self.wait(self.planner.stream(&self.plan(frame)?))?;
        loop {
            match self.wait(pages.next_page())? {
                Page { batches, is_last: true } => return Ok(batches),
                Page { batches, is_last: false } => give(batches)?,
            }
        }
    }

    /// Runs the frame and gives all its rows as text.
    pub fn show(&self, frame: &Frame) -> Result<Table> {
        Table::of_rows(
            frame.columns().map(|(name, ..)| name.to_owned()).collect(),
            &frame.columns().map(|(.., shape)| shape).collect::<Vec<_>>(),
            &self.collect(frame)?,
            self.context.zone,
        )
    }

    /// Runs every stage of the frame but the last, which an RDD's tasks will compute.
    pub fn open(&self, frame: &Frame) -> Result<Opened> {
        self.wait(self.planner.open(&self.plan(frame)?))
    }

    /// The same rows, for a table that only the executors hold. If some are lost and do not come out
    /// the same when they are computed again, reading them fails.
    pub fn keep(&self, frame: &Frame, eager: bool) -> Result<Relation> {
        self.keep_as(frame, Keeping::Sealed("a table without files"), eager)
    }

    /// The same rows, computed once: now if `eager`, or else when they are first read.
    pub(crate) fn keep_as(&self, frame: &Frame, keeping: Keeping, eager: bool) -> Result<Relation> {
        let table = Kept::new(self.plan(frame)?, positional(&frame.row_type().0)).with(keeping);
        if eager {
            self.wait(self.planner.keep(&table))?;
        }
        Ok(source(table, frame.row_type()))
    }

    /// Lets several queries read a cached frame and be sure of the same rows, while the seals are held.
    pub(crate) fn seal_cached(&self, frame: &Frame, name: &str) -> Result<Vec<Seal>> {
        let plan = self.optimise(frame.plan.clone(), &self.caches())?;
        self.wait(self.planner.seal_caches(&plan, name))
    }

    /// Also computes what is observed of the frame, from the very rows that the plan then reads.
    pub(crate) fn plan(&self, frame: &Frame) -> Result<LogicalPlan> {
        let mut cache = self.caches();
        for observation in &frame.observations {
            cache.insert(0, self.new_cache(&observation.rows, None, &cache)?);
            let metrics = self.wait(
                self.planner.collect(&self.optimise(observation.metrics.plan.clone(), &cache)?),
            )?;
            self.observed
                .lock()
                .extend(metrics.into_iter().map(|row| (Arc::clone(observation), row)));
        }
        self.optimise(frame.query()?.plan, &cache)
    }

    pub(crate) fn optimise(&self, plan: LogicalPlan, cache: &[Arc<Cached>]) -> Result<LogicalPlan> {
        optimise(self.refreshed(self.with_cached(plan, cache)?)?, self.context.now)
    }
}
