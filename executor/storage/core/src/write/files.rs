//! The driver's side of a write of plain files.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use datafusion_common::Result;
use firesteel_functions::Shape;
use firesteel_settings::{Settings, known};

use super::journal::{self, Journal};
use super::output::Written;
use super::staging::{self, Staging, StagingArea};
use super::{Encoding, FileSpec, Spec, Transaction, read_manifests};
use crate::error::refusal;
use crate::store::{Entry, Location, Storage, Store};
use crate::{Format, Options};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SaveMode {
    Append,
    Overwrite,
    ErrorIfExists,
    Ignore,
}

/// Where rows go, and how.
#[derive(Clone)]
pub struct Destination {
    pub path: String,
    /// Of the rows that tasks will give.
    pub schema: SchemaRef,
    /// Of those rows, as a struct's.
    pub shape: Shape,
    pub partitioned_by: Vec<String>,
    pub mode: SaveMode,
    pub options: Options,
}

/// What an overwrite removes.
pub enum Replace {
    /// The folder of these values of the first partition columns: with none, everything.
    Under(Vec<(String, Option<String>)>),
    /// The folders that get new files.
    Written,
    /// These folders, by their paths within the destination.
    Folders(BTreeSet<String>),
}

impl Replace {
    /// As the program's options and settings ask.
    pub fn chosen(
        fixed: Vec<(String, Option<String>)>,
        destination: &mut Destination,
        settings: &Settings,
    ) -> Result<Self> {
        let parse = |mode: &str| match mode.to_uppercase().as_str() {
            "STATIC" => Ok(false),
            "DYNAMIC" => Ok(true),
            _ => Err("expected static or dynamic"),
        };
        let usual = settings.value_as(known::OVERWRITE_MODE, parse);
        let usual = usual.map_err(crate::error::invalid_setting)?;
        let is_dynamic =
            destination.options.parse("partitionOverwriteMode", parse)?.unwrap_or(usual);
        let has_open = fixed.len() < destination.partitioned_by.len();
        Ok(if is_dynamic && has_open { Self::Written } else { Self::Under(fixed) })
    }
}

/// Dropping it unpublished leaves the folder as it was.
pub struct FileWrite {
    pub(crate) staging: Staging,
    pub spec: Bytes,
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
                || !children.iter().all(|own| own.location().name().starts_with(staging::PREFIX))
        }
        found => found.is_some(),
    })
}

/// Refuses a folder whose files a log lists. New files would never show there, and an overwrite
/// would remove what the log names.
fn check_plain(StagingArea { store, target, .. }: &StagingArea, mode: SaveMode) -> Result<()> {
    let is_partition = |folder: &&Location| folder.name().contains('=');
    let outer = |folder: &Location| Some(folder).filter(is_partition)?.parent();
    for folder in std::iter::successors(Some(target.clone()), outer) {
        if store.look_up(&folder.child(crate::delta::LOG))?.is_some() {
            let message = format!("{folder} is a Delta table. Write to it with the format delta.");
            return Err(refusal("DELTA_INVALID_FORMAT", message));
        }
    }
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
        format: Format,
        destination: Destination,
        replace: Replace,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let Destination { path, schema, shape, partitioned_by, mode, mut options } = destination;
        let (storage, transaction) =
            (Storage::with_options(settings, &mut options), Transaction::of(&mut options)?);
        let mut spec =
            FileSpec::new(&storage, Arc::clone(&schema), &partitioned_by, &mut options, settings)?;
        spec.encoding = Encoding::new(format, &spec.stored, options, settings)?;
        if let Encoding::Parquet(parquet) = &mut spec.encoding {
            let parts: Vec<_> = spec.columns.iter().map(|place| shape.part(*place)).collect();
            parquet.describe(&spec.stored, &Shape::default().with_parts(parts));
        }
        let write = Self::stage(&storage, &path, mode, transaction, settings)?;
        write.iter().try_for_each(|write| check_plain(&write.staging.area, mode))?;
        write
            .map(|write| {
                Ok(Self {
                    spec: Spec::Files(spec.at(&write.staging.area).into()).to_bytes()?,
                    replace,
                    ..write
                })
            })
            .transpose()
    }

    pub(crate) fn stage(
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

    /// The partition folders that the winning attempts have files for.
    pub fn folders(manifests: &[Bytes]) -> Result<BTreeSet<String>> {
        Ok(folders_of(&read_manifests(manifests)?))
    }

    /// Publishes the files of the winning attempts.
    pub fn publish(self, manifests: &[Bytes]) -> Result<()> {
        let files: Vec<Written> = read_manifests(manifests)?;
        let replaces: Vec<String> = match self.replace {
            _ if self.mode != SaveMode::Overwrite => Vec::new(),
            Replace::Under(fixed) => {
                vec![crate::files::folders::path(fixed.iter().map(|(name, own)| (name, own)))]
            }
            Replace::Written => folders_of(&files).into_iter().collect(),
            Replace::Folders(folders) => folders.into_iter().collect(),
        };
        replaces.iter().try_for_each(|own| self.staging.area.target.child(own).check_length())?;
        let (id, is_first) = (self.staging.area.id.clone(), self.mode == SaveMode::ErrorIfExists);
        Journal { id, files, replaces, is_first, transaction: self.transaction }
            .publish(self.staging)
    }
}
