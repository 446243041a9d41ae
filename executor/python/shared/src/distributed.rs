//! The files and archives that an application gives to all its processes.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firesteel_errors::SparkError;
use firesteel_settings::{Setting, Settings, known};
use firesteel_storage::{Location, raw};
use flate2::read::MultiGzDecoder;
use serde::{Deserialize, Serialize};

/// A file or an archive from `--files`, `--py-files`, `--archives`, `addFile` and the like.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distributed {
    /// Its absolute path on the driver, or its URL until it has been fetched.
    pub path: PathBuf,
    /// What it is called in the folder of files.
    pub name: String,
    /// Whether it is an archive, and becomes a folder.
    pub unpack: bool,
}

impl Distributed {
    /// Reads a path or a URL, which may end in `#name`. Refuses one that names no file or an
    /// unknown kind of store.
    pub fn parse(text: &str, unpack: bool) -> Result<Self> {
        let (source, name) =
            text.split_once('#').map_or((text, None), |(source, name)| (source, Some(name)));
        let path: PathBuf = match source.split_once(":/") {
            None => std::path::absolute(source)?,
            Some(("file" | "local", rest)) => Path::new("/").join(rest),
            Some(_) => Location::parse(source).map_err(SparkError::from)?.to_string().into(),
        };
        let name = Path::new(name.unwrap_or(source))
            .file_name()
            .with_context(|| format!("{text} names no file"))?;
        Ok(Self { name: name.to_string_lossy().into(), path, unpack })
    }

    /// The same file on this machine. One in an object store is first downloaded into `folder`.
    pub fn fetched(self, settings: &Settings, folder: &Path) -> Result<Self> {
        if self.path.is_absolute() {
            return Ok(self);
        }
        let (url, copy) = (
            self.path.to_string_lossy(),
            folder.join(self.path.to_string_lossy().replace(":/", "")),
        );
        fs::create_dir_all(copy.parent().unwrap_or(folder))?;
        raw::download(&url, settings, &mut File::create(&copy)?).map_err(SparkError::from)?;
        Ok(Self { path: copy, ..self })
    }

    /// The files and archives that the settings list. Those in object stores go into `scratch`.
    pub fn listed_in(settings: &Settings, scratch: &Path) -> Result<Vec<Self>> {
        let lists = [(known::FILES, false), (known::PYTHON_FILES, false), (known::ARCHIVES, true)];
        let files = lists.into_iter().flat_map(|(list, unpack)| {
            entries(settings, list)
                .map(move |entry| Self::parse(entry, unpack)?.fetched(settings, scratch))
        });
        files.collect()
    }

    /// The names of the listed archives of modules, which belong on Python's path.
    pub fn includes(settings: &Settings) -> Result<Vec<String>> {
        let files = entries(settings, known::PYTHON_FILES).map(|entry| Self::parse(entry, false));
        let names = files.collect::<Result<Vec<_>>>()?.into_iter().map(|file| file.name);
        Ok(names.filter(|name| !name.ends_with(".py")).collect())
    }

    /// Copies or unpacks `content`, which is the file or a copy of it, into `root` under its name.
    /// Refuses an archive that is neither zip nor tar.
    pub fn install(&self, content: &Path, root: &Path) -> Result<()> {
        let install = || -> io::Result<()> {
            let (mut content, scratch) = (File::open(content)?, tempfile::tempdir_in(root)?);
            let new = scratch.path().join("new");
            let is = |extension| self.path.to_string_lossy().to_lowercase().ends_with(extension);
            if !self.unpack {
                io::copy(&mut content, &mut File::create(&new)?)?;
                // As in Spark, any file can be run, as with `pipe`.
                fs::set_permissions(&new, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            } else if is(".zip") || is(".jar") {
                zip::ZipArchive::new(content)?.extract(&new)?;
            } else if is(".tar.gz") || is(".tgz") {
                tar::Archive::new(MultiGzDecoder::new(content)).unpack(&new)?;
            } else if is(".tar") {
                tar::Archive::new(content).unpack(&new)?;
            } else {
                return Err(io::Error::other(
                    "an archive must end in .zip, .jar, .tar, .tar.gz or .tgz",
                ));
            }
            fs::rename(new, root.join(&self.name))
        };
        install().with_context(|| format!("cannot add {}", self.path.display()))
    }
}

fn entries(settings: &Settings, list: Setting<String>) -> impl Iterator<Item = &str> {
    let entries = settings.text(list).unwrap_or_default().split(',').map(str::trim);
    entries.filter(|entry| !entry.is_empty())
}
