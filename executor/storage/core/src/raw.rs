//! Files as plain bytes, for programs that decode and encode them themselves.

use std::collections::HashSet;
use std::io::{BufRead, Read};
use std::sync::Arc;

use bytes::Bytes;
use datafusion_common::Result;
use firesteel_settings::Settings;
use serde::{Deserialize, Serialize};

use crate::error::refusal;
use crate::files::codec::{Codec, Compressor};
use crate::files::lines::line_bytes;
use crate::files::listing::Lister;
use crate::files::{DataFile, OpenFile, Section};
use crate::store::pending::in_parallel;
use crate::store::{Entry, Location, Storage, WAITING_LANES};
use crate::write::output::{Output, Written};
use crate::write::{self, FileWrite, SaveMode, staging};

/// A file, and how a task reaches it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    file: DataFile,
    storage: Storage,
    compressed: bool,
}

impl Listed {
    /// In bytes.
    pub fn size(&self) -> u64 {
        self.file.size
    }

    /// The last part of its path.
    pub fn name(&self) -> &str {
        self.file.location.name()
    }

    /// All its bytes, as they are stored.
    pub fn whole(self) -> Extent {
        Extent { start: 0, end: self.size(), file: self, text: false }
    }
}

/// Each file that the paths stand for, empty ones too.
pub fn list(paths: &[String], settings: &Settings) -> Result<Vec<Listed>> {
    let (mut lister, storage) = (Lister::default(), Storage::new(settings));
    lister.keeps_empty_files = true;
    let listed = |file: DataFile| Listed {
        compressed: Codec::of_file(file.location.name()) != Codec::None,
        storage: if file.location.bucket().is_some() {
            storage.clone()
        } else {
            Storage::default()
        },
        file,
    };
    let mut files = lister.list(paths, &storage)?.files;
    // A bucket lists the marker of an empty folder as it does an empty file.
    let doubtful = files.iter().filter(|file| file.size == 0 && file.location.bucket().is_some());
    let doubtful: Vec<_> = doubtful.map(|file| file.location.clone()).collect();
    let found =
        in_parallel(&doubtful, WAITING_LANES, |location| storage.of(location)?.look_up(location))?;
    let markers =
        doubtful.iter().zip(found).filter(|(_, entry)| !matches!(entry, Some(Entry::File(_))));
    let markers: HashSet<_> = markers.map(|(location, _)| location).collect();
    files.retain(|file| !markers.contains(&file.location));
    Ok(files.into_iter().map(listed).collect())
}

/// Copies one file, from any store.
pub fn download(path: &str, settings: &Settings, to: &mut impl std::io::Write) -> Result<()> {
    let Ok([Listed { file, storage, .. }]) =
        <[_; 1]>::try_from(list(&[path.to_owned()], settings)?)
    else {
        return Err(refusal("INVALID_PATH", format!("{path} is not one file.")));
    };
    let file = OpenFile::open(&file, &storage)?;
    std::io::copy(&mut Section::new(&file, 0..file.size()), to)
        .map(drop)
        .map_err(|cause| file.error(cause))
}

/// Part of a file.
#[derive(Debug, Deserialize)]
pub struct Extent {
    file: Listed,
    start: u64,
    end: u64,
    /// Takes the whole lines that start within the range, and undoes any compression.
    text: bool,
}

/// Reads the bytes of an [`Extent`] in pieces.
pub struct Reader {
    file: Arc<OpenFile>,
    input: Box<dyn BufRead + Send>,
}

impl Reader {
    /// Opens the extent's file.
    pub fn open(Extent { file, start, end, text }: Extent) -> Result<Self> {
        let file = OpenFile::open(&file.file, &file.storage)?;
        let input = match text {
            true => line_bytes(&file, start..end, true).map_err(|cause| file.error(cause))?,
            false => Box::new(Section::new(&file, start..end)),
        };
        Ok(Self { file, input })
    }

    /// Fewer than `most` bytes only at the end.
    pub fn next(&mut self, most: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(most);
        let read = (&mut self.input).take(most as u64).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(|cause| self.file.error(cause))
    }
}

/// What a task must know to write its file of a new folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PartSpec {
    storage: Storage,
    target: Location,
    staging: Location,
    codec: Codec,
}

/// Starts a folder of one file for each partition. `codec` is Hadoop's class for it.
pub fn new_folder(
    path: &str,
    codec: Option<&str>,
    settings: &Settings,
) -> Result<(FileWrite, PartSpec)> {
    let named =
        |name| Codec::named(name).map_err(|reason| crate::options::invalid("codec", name, reason));
    let (codec, storage) =
        (codec.map(named).transpose()?.unwrap_or_default(), Storage::new(settings));
    let write = FileWrite::stage(&storage, path, SaveMode::ErrorIfExists, None, settings)?;
    let write =
        write.ok_or_else(|| datafusion_common::internal_datafusion_err!("a write was skipped"))?;
    let area = &write.staging.area;
    let spec = PartSpec { storage, target: area.target.clone(), staging: area.folder(), codec };
    Ok((write, spec))
}

/// One attempt's file.
pub struct Part {
    target: Location,
    output: Output,
    compressor: Compressor,
}

impl Part {
    /// Starts the file of one attempt at a partition.
    pub fn create(spec: &PartSpec, partition: u32, attempt: u64) -> Result<Self> {
        let path = format!("part-{partition:05}{}", spec.codec.extension());
        let written = Written { path, staged: attempt.to_string(), ..Written::default() };
        let output =
            Output::new(&spec.storage.of(&spec.target)?, &spec.target, &spec.staging, written);
        let mut part =
            Self { target: spec.target.clone(), output, compressor: spec.codec.compressor()? };
        // An empty file is not valid in every codec.
        part.write(&[]).map(|()| part)
    }

    /// Adds bytes to the file.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.compressor.write(bytes, &mut self.output.buffer)?;
        self.output.drain().map_err(|cause| staging::failure(&self.target, cause))
    }

    /// Gives the attempt's manifest.
    pub fn finish(mut self) -> Result<Bytes> {
        self.compressor.finish(&mut self.output.buffer)?;
        let written = self.output.close().and_then(|closing| closing.wait());
        write::manifest(&[written.map_err(|cause| staging::failure(&self.target, cause))?])
    }
}
