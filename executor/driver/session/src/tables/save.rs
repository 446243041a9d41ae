//! Puts a query's rows into a table of any format: begins the write, runs its tasks and commits it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::datatypes::{Field, Fields};
use firesteel_catalog::{TableMetadata, redacted};
use firesteel_functions::StorePolicy;
use firesteel_functions::types::same_name;
use firesteel_planner::Spread;
use firesteel_sql::tree::{DataSource, Expression, FieldMatch};
use firesteel_sql::{Frame, Position, Result, SparkError, parse_expression};
use firesteel_storage::table::{
    CommitRequest, RewrittenFiles, TableWrite, WRITE_CONFLICT, WriteIntent, WriteRequest, only_path,
};
use firesteel_storage::write::Transaction;
use firesteel_storage::{Location, Options, Replace, SaveMode};
use itertools::Itertools;

use super::conform::Rules;
use super::{named_by, tables_of};
use crate::Run;

/// A write, as a program asks for it.
#[derive(Clone)]
pub struct Save {
    pub(super) target: DataSource,
    pub(super) mode: SaveMode,
    pub(super) intent: WriteIntent,
    pub(super) partitioned_by: Vec<String>,
    /// An overwrite replaces only the rows with these values in the first partition columns.
    pub(super) fixed: Vec<(String, Option<String>)>,
    /// Or only the rows that meet this.
    pub(super) replace_where: Option<Expression>,
    /// Whether an overwrite is static, whatever the options and the settings say.
    pub(super) is_static: bool,
    /// For a table that the write creates, and that keeps them itself.
    pub(super) properties: BTreeMap<String, String>,
    /// The casts that may bring the rows to the columns that the write asks for.
    pub(super) policy: StorePolicy,
}

/// Makes a write's staged rows visible.
pub(super) type Commit<'a> = Box<dyn FnOnce() -> Result<()> + 'a>;

/// Is called once a write's rows are staged, with the partition folders of its plain files. It
/// commits the write together with whatever the catalog must learn, or refuses to.
pub(super) type Committer<'a> = &'a dyn Fn(BTreeSet<String>, Commit) -> Result<()>;

/// The committer of a write that the catalog need not learn of.
pub(super) const JUST_COMMIT: Committer = &|_, commit| commit();

impl Save {
    /// What a DataFrame writer does with a path or a database.
    pub fn new(target: DataSource, mode: SaveMode, partitioned_by: Vec<String>) -> Self {
        let (fixed, replace_where, is_static, properties) = Default::default();
        let (intent, policy) = (WriteIntent::Save, StorePolicy::Lossless);
        Self {
            target,
            mode,
            intent,
            partitioned_by,
            fixed,
            replace_where,
            is_static,
            properties,
            policy,
        }
    }
}

impl Run<'_> {
    /// Writes to a path or a database, and leaves the catalog alone.
    pub fn save(&self, frame: &Arc<Frame>, save: &Save) -> Result<()> {
        self.write(frame, save, JUST_COMMIT)
    }

    /// Refuses `clusterBy` for a format whose tables would remember it. As in Spark, plain files
    /// take no notice of it.
    pub fn check_clustering(&self, target: &DataSource) -> Result<()> {
        match self.capabilities(target) {
            Ok(capabilities) if capabilities.is_versioned => {
                Err(SparkError::unsupported(format!("clusterBy for a {} table", target.format)))
            }
            _ => Ok(()),
        }
    }

    /// The partitions that the write removes, if it is an overwrite.
    pub(super) fn replaced(&self, save: &Save) -> Result<Replace> {
        let mut options = Options::from_iter(&save.target.options);
        let is_dynamic = Replace::is_dynamic(&mut options, self.settings())? && !save.is_static;
        let may_have_open = match save.partitioned_by.len() {
            0 => self.capabilities(&save.target)?.keeps_definition,
            count => save.fixed.len() < count,
        };
        Ok(if is_dynamic && may_have_open {
            Replace::Written
        } else {
            Replace::Under(save.fixed.clone())
        })
    }

    pub(super) fn write_request(&self, save: &Save, columns: Fields) -> Result<WriteRequest> {
        let mut table = TableMetadata::of(save.target.clone(), None).spec();
        let transaction = Transaction::of(&mut table.parse_options())?;
        table.options.retain(|name, _| !["txnappid", "txnversion"].contains(&name.as_str()));
        Ok(WriteRequest {
            table,
            columns,
            partitioned_by: save.partitioned_by.clone(),
            mode: save.mode,
            intent: save.intent,
            replace: self.replaced(save)?,
            properties: redacted(&save.properties),
            transaction,
        })
    }

    /// `committer` is not called if the mode or the transaction says that there is nothing to do.
    pub(super) fn write(
        &self,
        frame: &Arc<Frame>,
        save: &Save,
        committer: Committer,
    ) -> Result<()> {
        let format = self.format(&save.target)?;
        if save.replace_where.is_some() && !format.capabilities().changes_rows {
            let what = format!("replacing some rows of a {} table", format.name());
            return Err(SparkError::unsupported(what));
        }
        let written = self.retrying(WRITE_CONFLICT, || self.write_once(frame, save, committer));
        written.map_err(|error| named_by(format, error))
    }

    fn write_once(&self, frame: &Arc<Frame>, save: &Save, committer: Committer) -> Result<()> {
        let format = self.format(&save.target)?;
        let capabilities = format.capabilities();
        let column = |(column, (.., shape)): (&Arc<Field>, (_, _, &firesteel_functions::Shape))| {
            Field::clone(column).with_nullable(shape.nullable || !capabilities.is_remote)
        };
        let columns = frame.table_columns().iter().zip(frame.columns()).map(column).collect();
        let request = self.write_request(save, columns)?;
        let Some(write) = format.begin_write(request, self.settings())? else { return Ok(()) };
        if !capabilities.keeps_definition {
            let folder = Location::parse(only_path(&save.target.paths)?)?;
            let storage = self.storage(&save.target);
            self.formats()
                .iter()
                .try_for_each(|other| other.check_foreign_write(&storage, &folder))?;
        }
        let rows = match write.columns() {
            Some(columns) => {
                let by_name = FieldMatch::NameOrNull;
                self.conformed(
                    frame,
                    columns,
                    Rules { columns: by_name, fields: by_name, policy: save.policy },
                )?
            }
            None => Arc::clone(frame),
        };
        let condition = write.condition().map(|text| parse_expression(text, Position::NOWHERE));
        match condition.transpose()?.or(save.replace_where.clone()) {
            Some(condition) if let Some(base) = write.base()? => {
                self.replace_where(&save.target, write, base, (&rows, condition), committer)
            }
            _ => self.finish_write(&save.target, write, Some(&rows), None, committer),
        }
    }

    /// Runs the tasks of a write, if it has `rows`, and commits it.
    ///
    /// The target's listings and caches are stale afterwards. So they are after a failed commit,
    /// which may have come too late to stop the write or have been caused by another's.
    pub(super) fn finish_write(
        &self,
        target: &DataSource,
        write: Box<dyn TableWrite>,
        rows: Option<&Arc<Frame>>,
        rewritten: Option<RewrittenFiles>,
        committer: Committer,
    ) -> Result<()> {
        let targets = self.targets(target);
        let read = rows.map(|rows| tables_of(&rows.plan, &|_| None)).transpose()?;
        let mut read = read.iter().flatten().flat_map(|table| &table.targets);
        let reads_table = read.any(|source| targets.contains(source));
        let manifests = &rows.map_or(Ok(Vec::new()), |rows| self.stage(&*write, rows))?;
        let request = CommitRequest { manifests, reads_table, rewritten };
        let committed =
            committer(write.folders(manifests)?, Box::new(|| Ok(write.commit(request)?)));
        self.changes().record(&targets);
        committed
    }

    /// Gives the manifests of the winning attempts.
    fn stage(&self, write: &dyn TableWrite, rows: &Frame) -> Result<Vec<bytes::Bytes>> {
        let Some(spec) = write.task_spec() else {
            return Ok(vec![write.write_in_driver(self.collect(rows)?)?]);
        };
        let is_key = |name| write.partition_columns().iter().any(|column| same_name(column, name));
        let keys = rows.columns().positions(|(name, ..)| is_key(name)).collect();
        let spread = Spread { keys, max_tasks: write.max_tasks() };
        self.wait(self.planner.write(&self.plan(rows)?, spec, spread))
    }
}
