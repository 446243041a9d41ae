//! The driver's side of a write of plain files.

use std::collections::BTreeSet;

use arrow::datatypes::Schema;
use bytes::Bytes;
use datafusion_common::Result;
use firesteel_functions::Shape;
use firesteel_settings::{Settings, known};

use super::journal::{self, Journal};
use super::output::Written;
use super::staging::{self, Staging, StagingArea};
use super::{FileSpec, Transaction, read_manifests, task_spec};
use crate::Options;
use crate::error::refusal;
use crate::file_table::FileFormat;
use crate::options::Direction;
use crate::store::{Entry, Location, Storage, Store};
use crate::table::{CommitRequest, TableWrite, WriteRequest};

/// What a write does if its destination exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SaveMode {
    /// Adds its rows.
    Append,
    /// Replaces rows with its own.
    Overwrite,
    /// Fails.
    ErrorIfExists,
    /// Does nothing.
    Ignore,
}

/// What an overwrite removes.
#[derive(Clone)]
pub enum Replace {
    /// The folder of these values of the first partition columns: with none, everything.
    Under(Vec<(String, Option<String>)>),
    /// The folders that get new files.
    Written,
    /// These folders, by their paths within the destination.
    Folders(BTreeSet<String>),
}

impl Replace {
    /// Whether the writer's option, or else the setting, asks for a dynamic overwrite.
    pub fn is_dynamic(options: &mut Options, settings: &Settings) -> Result<bool> {
        let parse = |mode: &str| match mode.to_uppercase().as_str() {
            "STATIC" => Ok(false),
            "DYNAMIC" => Ok(true),
            _ => Err("expected static or dynamic"),
        };
        let usual = settings.value_as(known::OVERWRITE_MODE, parse);
        let usual = usual.map_err(crate::error::invalid_setting)?;
        Ok(options.parse("partitionOverwriteMode", parse)?.unwrap_or(usual))
    }
}

/// Dropping it unpublished leaves the folder as it was.
pub struct FileWrite {
    /// Where its attempts leave their files.
    pub staging: Staging,
    spec: Bytes,
    partitioned_by: Vec<String>,
    mode: SaveMode,
    replace: Replace,
    transaction: Option<Transaction>,
}

/// Whether it holds more than what failed writes have left.
pub fn exists(store: &Store, target: &Location) -> Result<bool> {
    Ok(match store.look_up(target)? {
        Some(Entry::Folder(_)) => {
            let children = store.children(target)?;
            children.is_empty()
                || !children
                    .iter()
                    .all(|child| child.location().name().starts_with(staging::PREFIX))
        }
        found => found.is_some(),
    })
}

/// Refuses to append to a streaming sink's folder, where the new files would never show.
fn check_sink(StagingArea { store, target, .. }: &StagingArea, mode: SaveMode) -> Result<()> {
    if mode == SaveMode::Append && store.look_up(&target.child("_spark_metadata"))?.is_some() {
        let message = format!("A stream writes to {target}, and readers see only its files.");
        return Err(refusal("INVALID_PATH", message));
    }
    Ok(())
}

fn folders_of(files: &[Written]) -> BTreeSet<String> {
    files.iter().filter_map(|file| Some(file.path.rsplit_once('/')?.0.to_owned())).collect()
}

impl FileWrite {
    /// `None` if the mode or the transaction says that there is nothing to do.
    pub fn begin(
        format: &dyn FileFormat,
        request: WriteRequest,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let (schema, mut options) = (request.schema(), request.table.parse_options());
        let WriteRequest { table, columns, partitioned_by, mode, replace, transaction, .. } =
            request;
        let storage = Storage::with_options(settings, &mut options);
        let encoding = |stored: &Schema, places: &[usize], options: &mut Options| {
            let parts = places.iter().map(|place| Shape::declared(&columns[*place]));
            let shape = Shape::default().with_parts(parts.collect::<Vec<_>>());
            format.check_types(stored.fields())?;
            format.encoding(stored, &shape, options, settings)
        };
        let spec =
            FileSpec::new(&storage, schema, &partitioned_by, &mut options, settings, encoding)?;
        options.finish(&format.option_rules(), Direction::Writing)?;
        let Some(write) = Self::stage(&storage, table.only_path()?, mode, transaction, settings)?
        else {
            return Ok(None);
        };
        check_sink(&write.staging.area, mode)?;
        let spec = task_spec(&spec.at(&write.staging.area))?;
        Ok(Some(Self { spec, partitioned_by, replace, ..write }))
    }

    /// Takes a lease on the folder. `None` if the mode or the transaction says that there is
    /// nothing to do.
    pub fn stage(
        storage: &Storage,
        path: &str,
        mode: SaveMode,
        transaction: Option<Transaction>,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let target = Location::parse(path)?;
        let store = storage.of(&target)?;
        journal::settle(&store, &target)?;
        match mode {
            _ if journal::is_made(&store, &target, transaction.as_ref())? => return Ok(None),
            SaveMode::Ignore if exists(&store, &target)? => return Ok(None),
            SaveMode::ErrorIfExists if exists(&store, &target)? => {
                return Err(journal::already_exists(&target));
            }
            _ => {}
        }
        let staging = Staging::begin(store, target, settings)?;
        Ok(Some(Self {
            staging,
            spec: Bytes::new(),
            partitioned_by: Vec::new(),
            mode,
            replace: Replace::Under(Vec::new()),
            transaction,
        }))
    }

    /// Removes the files of some folders within `path`, as an overwrite with no rows would.
    pub fn clear(
        storage: &Storage,
        path: &str,
        folders: BTreeSet<String>,
        settings: &Settings,
    ) -> Result<()> {
        let write = Self::stage(storage, path, SaveMode::Overwrite, None, settings)?;
        let replace = Replace::Folders(folders);
        write.map_or(Ok(()), |write| Self { replace, ..write }.publish(&[]))
    }

    /// Publishes the files of the winning attempts.
    pub fn publish(self, manifests: &[Bytes]) -> Result<()> {
        let files: Vec<Written> = read_manifests(manifests)?;
        let replaces: Vec<String> = match self.replace {
            _ if self.mode != SaveMode::Overwrite => Vec::new(),
            Replace::Under(fixed) => {
                vec![crate::files::folders::path(fixed.iter().map(|(name, value)| (name, value)))]
            }
            Replace::Written => folders_of(&files).into_iter().collect(),
            Replace::Folders(folders) => folders.into_iter().collect(),
        };
        replaces
            .iter()
            .try_for_each(|folder| self.staging.area.target.child(folder).check_length())?;
        let (id, is_first) = (self.staging.area.id.clone(), self.mode == SaveMode::ErrorIfExists);
        Journal { id, files, replaces, is_first, transaction: self.transaction }
            .publish(self.staging)
    }
}

impl TableWrite for FileWrite {
    fn task_spec(&self) -> Option<Bytes> {
        Some(self.spec.clone())
    }

    fn partition_columns(&self) -> &[String] {
        &self.partitioned_by
    }

    fn folders(&self, manifests: &[Bytes]) -> Result<BTreeSet<String>> {
        Ok(folders_of(&read_manifests(manifests)?))
    }

    fn commit(self: Box<Self>, request: CommitRequest) -> Result<()> {
        self.publish(request.manifests)
    }
}
