//! Puts a query's rows into files, a Delta table or a database.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use bytes::Bytes;
use firesteel_functions::types::same_name;
use firesteel_planner::Spread;
use firesteel_sources::postgres::PostgresWrite;
use firesteel_sources::{Destination, FileWrite, Format, Replace, SaveMode};
use firesteel_sql::tree::{Expression, Files};
use firesteel_sql::{Frame, Result, SqlError, column_definitions};
use itertools::Itertools;

use super::read::{as_files, only_path, options};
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
}

impl Save {
    pub fn new(target: Files, mode: SaveMode, partitioned_by: Vec<String>) -> Self {
        Self {
            target,
            mode,
            partitioned_by,
            fixed: Vec::new(),
            replace_where: None,
            properties: BTreeMap::new(),
        }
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
    /// Gives the partition folders that plain files went into.
    pub fn save(&self, frame: &Arc<Frame>, save: &Save) -> Result<BTreeSet<String>> {
        match kind_of(&save.target) {
            Kind::Delta => self.save_delta(frame, save).map(|()| BTreeSet::new()),
            _ if save.replace_where.is_some() => {
                Err(SqlError::unsupported("replacing some rows of anything but a Delta table"))
            }
            Kind::Database => self.save_in_database(frame, save).map(|()| BTreeSet::new()),
            _ => self.save_files(frame, save),
        }
    }

    fn save_files(&self, frame: &Frame, save: &Save) -> Result<BTreeSet<String>> {
        let (format, path) = (Format::named(&save.target.format)?, only_path(&save.target)?);
        let mut destination = save.destination(frame);
        let replace = Replace::chosen(save.fixed.clone(), &mut destination, self.settings())?;
        let Some(write) = FileWrite::begin(format, destination, replace, self.settings())? else {
            return Ok(BTreeSet::new());
        };
        let published = write_with(
            write,
            |write| self.stage(frame, write.spec.clone(), &save.partitioned_by, None),
            FileWrite::publish,
        );
        self.session
            .forget_listings(|table| as_files(table).is_some_and(|own| own.is_affected_by(path)));
        published
    }

    fn save_in_database(&self, frame: &Frame, save: &Save) -> Result<()> {
        let mut destination = save.destination(frame);
        let fields =
            frame.columns().map(|(name, own, shape)| Field::new(name, own.clone(), shape.nullable));
        destination.schema = Arc::new(Schema::new(fields.collect_vec()));
        let custom = destination
            .options
            .take("createTableColumnTypes")
            .map(|own| column_definitions(&own))
            .transpose()?;
        let Some(write) =
            PostgresWrite::begin(destination, &custom.unwrap_or_default(), self.settings())?
        else {
            return Ok(());
        };
        let stage = |write: &PostgresWrite| match write.spec.clone() {
            Some(spec) => self.stage(frame, spec, &[], write.max_tasks),
            None => Ok(vec![write.pass(self.collect(frame)?)?]),
        };
        write_with(write, stage, PostgresWrite::publish)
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
            .positions(|(name, ..)| partitioned_by.iter().any(|own| same_name(own, name)));
        self.wait(self.planner.write(
            &self.plan(frame)?,
            spec,
            Spread { keys: keys.collect(), max_tasks },
        ))
    }
}

fn write_with<W, T>(
    write: W,
    stage: impl FnOnce(&W) -> Result<Vec<Bytes>>,
    publish: impl FnOnce(W, &[Bytes]) -> datafusion_common::Result<T>,
) -> Result<T> {
    let manifests = stage(&write)?;
    Ok(publish(write, &manifests)?)
}
