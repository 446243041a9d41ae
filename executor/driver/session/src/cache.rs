//! Cached DataFrames: wherever a plan holds one's plan, it reads the kept rows instead.
//!
//! After the application writes to a table that a cache was computed from, the cache's next use
//! computes it again.

use firesteel_storage::Location;
use firesteel_storage::table::Resource;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion_common::TableReference;
use datafusion_common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion_expr::LogicalPlan;
use firesteel_planner::Kept;
use firesteel_sql::plan::RecursiveTable;
use firesteel_sql::tree::Name;
use firesteel_sql::{Frame, Result, check_size};
use itertools::Itertools;
use parking_lot::Mutex;

use crate::changes::{ChangeLog, Mark, Target};
use crate::names::Definition;
use crate::names::{Binding, Ident};
use crate::rows::scan_as;
use crate::tables::{TableHandle, tables_of};
use crate::{Run, Session};

/// What the names of the scans of kept rows start with.
pub(crate) const CACHED_SCAN: &str = "cached#";

/// It is only reported back. Rows stay in files on the executors, and so in the page cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StorageLevel {
    /// Whether rows may be kept on disk.
    pub disk: bool,
    /// Whether rows may be kept in memory.
    pub memory: bool,
    /// Only reported back to the program.
    pub off_heap: bool,
    /// Only reported back to the program.
    pub deserialized: bool,
    /// Only reported back to the program.
    pub replication: i32,
}

impl Default for StorageLevel {
    fn default() -> Self {
        Self { disk: true, memory: true, off_heap: false, deserialized: true, replication: 1 }
    }
}

/// One cached plan.
pub(crate) struct Cached {
    plan: LogicalPlan,
    level: StorageLevel,
    /// The tables that the plan reads.
    tables: Vec<Arc<TableHandle>>,
    /// With the moment up to which changes have been looked at. A change removes the rows.
    rows: Mutex<(Mark, Option<Rows>)>,
}

#[derive(Clone)]
struct Rows {
    table: Arc<Kept>,
    /// A scan of the table, with the cached plan's columns.
    replacement: Arc<LogicalPlan>,
}

/// A table or a view that was cached by name. Each use of the name gives this frame, whose plan is
/// cached, for as long as the names in it mean the same.
#[derive(Clone)]
pub(crate) struct CachedTable {
    pub frame: Arc<Frame>,
    pub bindings: Arc<[Binding]>,
}

impl Cached {
    /// Columns have unique names, so unequal plans mostly differ in their schemas.
    fn is_of(&self, plan: &LogicalPlan) -> bool {
        self.plan.schema() == plan.schema() && self.plan == *plan
    }

    /// Drops the rows if one of the tables has changed, and has that table listed again.
    fn catch_up(&self, changes: &ChangeLog) {
        let (now, (checked, rows)) = (changes.now(), &mut *self.rows.lock());
        for table in self.tables.iter().filter(|it| changes.has_changed(&it.targets, *checked)) {
            table.catch_up(changes);
            *rows = None;
        }
        *checked = now;
    }
}

fn check_uncached_size(plan: &LogicalPlan, caches: &[Arc<Cached>]) -> Result<()> {
    check_size(plan, |node| caches.iter().any(|cached| cached.is_of(node)))
}

impl Run<'_> {
    /// The session's caches, none of which has stale rows.
    pub(crate) fn caches(&self) -> Vec<Arc<Cached>> {
        let caches = self.session.state.lock().caches.clone();
        caches.iter().for_each(|cached| cached.catch_up(self.changes()));
        caches
    }

    /// A cache that no session has yet. It reads the other `caches` wherever it can.
    pub(crate) fn new_cache(
        &self,
        plan: &LogicalPlan,
        level: Option<StorageLevel>,
        caches: &[Arc<Cached>],
    ) -> Result<Arc<Cached>> {
        check_uncached_size(plan, caches)?;
        let known = |node: &LogicalPlan| {
            caches.iter().find(|cached| cached.is_of(node)).map(|cached| cached.tables.clone())
        };
        let (tables, rows) = (tables_of(plan, &known)?, (self.changes().now(), None).into());
        let cached = Cached { plan: plan.clone(), level: level.unwrap_or_default(), tables, rows };
        self.rows_in(&cached, caches)?;
        Ok(cached.into())
    }

    /// Plans the rows if there are none. They are computed when they are first read.
    fn rows_in(&self, cached: &Cached, caches: &[Arc<Cached>]) -> Result<Rows> {
        static MADE: AtomicU64 = AtomicU64::new(1);
        let (checked, rows) = cached.rows.lock().clone();
        if let Some(rows) = rows {
            return Ok(rows);
        }
        let others = caches.iter().filter(|other| !std::ptr::eq(&***other, cached)).cloned();
        let optimised = self.optimise(cached.plan.clone(), &others.collect_vec())?;
        let columns = cached.plan.schema();
        let table = Arc::new(Kept::new(optimised, Arc::clone(columns.inner())));
        let name = format!("{CACHED_SCAN}{}", MADE.fetch_add(1, Ordering::Relaxed));
        let places = (0..columns.fields().len()).collect_vec();
        let replacement = scan_as(TableReference::bare(name), table.clone(), &places, columns)?;
        let rows = Rows { table, replacement: replacement.into() };
        *cached.rows.lock() = (checked, Some(rows.clone()));
        Ok(rows)
    }

    /// The plan, with a scan of kept rows in place of each part that is cached.
    pub(crate) fn with_cached(
        &self,
        plan: LogicalPlan,
        caches: &[Arc<Cached>],
    ) -> Result<LogicalPlan> {
        check_uncached_size(&plan, caches)?;
        if caches.is_empty() {
            return Ok(plan);
        }
        let replace = |node| {
            Ok(match caches.iter().find(|cached| cached.is_of(&node)) {
                Some(cached) => {
                    let scan = LogicalPlan::clone(&self.rows_in(cached, caches)?.replacement);
                    Transformed::new(scan, true, TreeNodeRecursion::Jump)
                }
                None => RecursiveTable::rewrite(node, |plan| self.with_cached(plan, caches))?,
            })
        };
        Ok(plan.transform_down_with_subqueries(replace)?.data)
    }

    /// A frame that is cached already keeps its level. If `eager`, the rows are computed now.
    pub fn cache(&self, frame: &Frame, level: Option<StorageLevel>, eager: bool) -> Result<()> {
        let caches = self.caches();
        let cached = match caches.iter().find(|cached| cached.is_of(&frame.plan)) {
            Some(cached) => Arc::clone(cached),
            None => {
                let cached = self.new_cache(&frame.plan, level, &caches)?;
                Arc::clone(self.session.state.lock().caches.push_mut(cached))
            }
        };
        if eager {
            self.wait(self.planner.keep(&self.rows_in(&cached, &caches)?.table))?;
        }
        Ok(())
    }

    /// `CACHE TABLE`
    pub fn cache_table(&self, name: Name, level: Option<StorageLevel>, eager: bool) -> Result<()> {
        let (ident, definition) = self.find(&name)?;
        let frame = match (definition, self.cached_table(&ident)?) {
            (Definition::FrameView(frame), _) | (_, Some(CachedTable { frame, .. })) => frame,
            _ => {
                let (frame, bindings) = self.noting_names(|| self.table(name))?;
                let cached = CachedTable { frame: Arc::clone(&frame), bindings: bindings.into() };
                self.session.state.lock().cached_tables.insert(ident, cached);
                frame
            }
        };
        self.cache(&frame, level, eager)
    }

    /// Uncaches a table that has been dropped, replaced or given columns, or a view over such a one.
    pub(crate) fn cached_table(&self, ident: &Ident) -> Result<Option<CachedTable>> {
        let cached = self.session.state.lock().cached_tables.get(ident).cloned();
        if let Some(cached) = &cached
            && !self.still_hold(&cached.bindings)?
        {
            self.session.uncache_table(ident);
            return Ok(None);
        }
        Ok(cached)
    }

    /// The frame that is cached, or would be, for a name.
    pub(crate) fn cached_frame(&self, name: &[String]) -> Result<Option<Arc<Frame>>> {
        Ok(match self.find(name)? {
            (_, Definition::FrameView(frame)) => Some(frame),
            (ident, _) => self.cached_table(&ident)?.map(|cached| cached.frame),
        })
    }

    /// Whether the table or view of that name is cached.
    pub fn is_cached(&self, name: Name) -> Result<bool> {
        let frame = self.cached_frame(&name)?;
        Ok(frame.is_some_and(|frame| self.session.storage_level(&frame).is_some()))
    }

    /// `REFRESH TABLE`: lists the files of a table, or of a view's tables, again, for caches too.
    pub(crate) fn refresh(&self, name: Name) -> Result<()> {
        let (ident, definition) = self.find(&name)?;
        let tables = match self.handle_of(&ident, &definition) {
            Some(handle) => vec![handle],
            None => tables_of(&self.table(name)?.plan, &|_| None)?,
        };
        for table in tables {
            self.changes().record(&table.targets);
            table.catch_up(self.changes());
        }
        Ok(())
    }

    /// The same for every table, view and cache with files at or below a path.
    pub fn refresh_path(&self, path: &str) -> Result<()> {
        self.changes().record(&[Target::Stored(Resource::Path(Location::parse(path)?))]);
        Ok(())
    }
}

impl Session {
    /// With no frame, all of them.
    pub fn uncache(&self, frame: Option<&Frame>) {
        let is_meant = |cached: &mut Arc<Cached>| frame.is_none_or(|it| cached.is_of(&it.plan));
        let state = &mut *self.state.lock();
        for cached in state.caches.extract_if(.., is_meant) {
            // Its DataFrame goes on to read the files as they were after the last write.
            cached.catch_up(&self.application.changes);
            state.cached_tables.retain(|_, table| !cached.is_of(&table.frame.plan));
        }
    }

    pub(crate) fn uncache_table(&self, ident: &Ident) {
        let cached = self.state.lock().cached_tables.remove(ident);
        cached.iter().for_each(|cached| self.uncache(Some(&cached.frame)));
    }

    /// `None` unless the frame is cached.
    pub fn storage_level(&self, frame: &Frame) -> Option<StorageLevel> {
        let state = self.state.lock();
        state.caches.iter().find(|cached| cached.is_of(&frame.plan)).map(|cached| cached.level)
    }
}
