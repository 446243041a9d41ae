//! Puts a query's rows into files, a Delta table or a database.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use bytes::Bytes;
use firesteel_functions::StorePolicy;
use firesteel_functions::types::same_name;
use firesteel_planner::Spread;
use firesteel_sql::tree::{Expression, Files};
use firesteel_sql::{Frame, Result, SparkError, column_definitions};
use firesteel_storage::postgres::PostgresWrite;
use firesteel_storage::{Destination, FileWrite, Format, Replace, SaveMode};
use itertools::Itertools;

use super::handle::{options, targets};
use super::{Kind, kind_of};
use crate::Run;

/// A write, as a program asks for it.
#[derive(Clone)]
pub struct Save {
    pub target: Files,
    pub mode: SaveMode,
    pub partitioned_by: Vec<String>,
    /// An overwrite replaces only the rows with these values in the first partition columns.
    pub fixed: Vec<(String, Option<String>)>,
    /// Or only the rows that meet this.
    pub replace_where: Option<Expression>,
    /// For a Delta table that the write creates.
    pub properties: BTreeMap<String, String>,
    /// The casts that may bring the rows to the types of a Delta table that exists.
    pub policy: StorePolicy,
}

/// Makes a write's staged rows visible.
pub(super) type Commit<'a> = Box<dyn FnOnce() -> Result<()> + 'a>;

/// Is called once a write's rows are staged, with the partition folders of its plain files. It
/// commits the write together with whatever the catalog must learn, or refuses to.
pub(super) type Committer<'a> = &'a dyn Fn(BTreeSet<String>, Commit) -> Result<()>;

impl Save {
    /// What a DataFrame writer does with a path.
    pub fn new(target: Files, mode: SaveMode, partitioned_by: Vec<String>) -> Self {
        let (fixed, replace_where, properties) = Default::default();
        let policy = StorePolicy::Lossless;
        Self { target, mode, partitioned_by, fixed, replace_where, properties, policy }
    }

    pub(super) fn destination(&self, frame: &Frame) -> Destination {
        let fields = frame.columns().map(|(name, own, _)| Field::new(name, own.clone(), true));
        Destination {
            path: self.target.paths.concat(),
            schema: Arc::new(Schema::new(fields.collect_vec())),
            shape: firesteel_functions::Shape::default()
                .with_parts(frame.columns().map(|(.., shape)| shape.clone()).collect_vec()),
            partitioned_by: self.partitioned_by.clone(),
            mode: self.mode,
            options: options(&self.target),
        }
    }
}

impl Run<'_> {
    /// Writes to a path or a database, and leaves the catalog alone.
    pub fn save(&self, frame: &Arc<Frame>, save: &Save) -> Result<()> {
        self.write(frame, save, &|_, commit| commit())
    }

    /// `committer` is not called if the mode or the transaction says that there is nothing to do.
    pub(super) fn write(
        &self,
        frame: &Arc<Frame>,
        save: &Save,
        committer: Committer,
    ) -> Result<()> {
        let committer = &self.recording(&save.target, committer);
        match kind_of(&save.target) {
            Kind::Delta => self.save_delta(frame, save, committer),
            _ if save.replace_where.is_some() => {
                Err(SparkError::unsupported("replacing some rows of anything but a Delta table"))
            }
            Kind::Database => self.save_in_database(frame, save, committer),
            _ => self.save_files(frame, save, committer),
        }
    }

    /// The committer, after which the listings and caches of `target` are stale. So they are after a
    /// failure, which may have come too late to stop the write or have been caused by another's.
    pub(super) fn recording<'a>(
        &'a self,
        target: &'a Files,
        committer: Committer<'a>,
    ) -> impl Fn(BTreeSet<String>, Commit) -> Result<()> + 'a {
        move |folders, commit| {
            let committed = committer(folders, commit);
            self.changes().record(&targets(target));
            committed
        }
    }

    fn save_files(&self, frame: &Frame, save: &Save, committer: Committer) -> Result<()> {
        let format = Format::named(&save.target.format)?;
        super::location::only_path(&save.target)?;
        let mut destination = save.destination(frame);
        let replace = Replace::chosen(save.fixed.clone(), &mut destination, self.settings())?;
        let Some(write) = FileWrite::begin(format, destination, replace, self.settings())? else {
            return Ok(());
        };
        let manifests = self.stage(frame, write.spec.clone(), &save.partitioned_by, None)?;
        committer(FileWrite::folders(&manifests)?, Box::new(|| Ok(write.publish(&manifests)?)))
    }

    fn save_in_database(&self, frame: &Frame, save: &Save, committer: Committer) -> Result<()> {
        let mut destination = save.destination(frame);
        let fields = frame
            .columns()
            .map(|(name, data_type, shape)| Field::new(name, data_type.clone(), shape.nullable));
        destination.schema = Arc::new(Schema::new(fields.collect_vec()));
        let custom = destination.options.take("createTableColumnTypes");
        let custom = custom.map(|text| column_definitions(&text)).transpose()?.unwrap_or_default();
        let Some(write) = PostgresWrite::begin(destination, &custom, self.settings())? else {
            return Ok(());
        };
        let manifests = match write.spec.clone() {
            Some(spec) => self.stage(frame, spec, &[], write.max_tasks)?,
            None => vec![write.pass(self.collect(frame)?)?],
        };
        committer(BTreeSet::new(), Box::new(|| Ok(write.publish(&manifests)?)))
    }

    /// Runs the tasks of a write, and gives the winners' manifests.
    pub(super) fn stage(
        &self,
        frame: &Frame,
        spec: Bytes,
        partitioned_by: &[String],
        max_tasks: Option<usize>,
    ) -> Result<Vec<Bytes>> {
        let keys = frame
            .columns()
            .positions(|(name, ..)| partitioned_by.iter().any(|column| same_name(column, name)));
        self.wait(self.planner.write(
            &self.plan(frame)?,
            spec,
            Spread { keys: keys.collect(), max_tasks },
        ))
    }
}
