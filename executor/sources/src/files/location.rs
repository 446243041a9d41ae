//! From the path that a program wrote to a place in a store.

use std::fmt;
use std::path::{Component, PathBuf};
use std::sync::LazyLock;

use datafusion_common::Result;
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use serde::{Deserialize, Serialize};

use crate::error::{io_failure, refusal};

/// The absolute path of a file or folder, which means the same to the driver and the executors.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location(String);

impl Location {
    /// Takes a path, which may be relative, or a `file:` URL. As in Hadoop, `%` is not an escape.
    pub fn parse(text: &str) -> Result<Self> {
        let path = match text.split_once(":/") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => format!("/{rest}"),
            Some((scheme, _)) if !scheme.contains('/') => {
                let message =
                    format!("Cannot use {text}: '{scheme}' is not supported. Use a local path.");
                return Err(refusal("UNSUPPORTED_FILE_SYSTEM", message));
            }
            _ if text.is_empty() => return Err(refusal("INVALID_PATH", "The path is empty.")),
            _ => text.to_owned(),
        };
        let absolute = std::path::absolute(path).map_err(|e| io_failure("find", text, e))?;
        let mut normal = PathBuf::new();
        for part in absolute.components() {
            match part {
                Component::ParentDir => drop(normal.pop()),
                _ => normal.push(part),
            }
        }
        Ok(Self(normal.to_string_lossy().trim_end_matches('/').to_owned()))
    }

    pub fn root() -> Self {
        Self(String::new())
    }

    pub fn child(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('/').map(|(parent, _)| Self(parent.to_owned()))
    }

    pub fn name(&self) -> &str {
        self.parts().next_back().unwrap_or_default()
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|part| !part.is_empty())
    }

    pub fn is_within(&self, folder: &Self) -> bool {
        self.local().starts_with(folder.local())
    }

    /// The store that holds it, and its key there.
    pub fn in_store(&self) -> Result<(&'static dyn ObjectStore, Path)> {
        static LOCAL: LazyLock<LocalFileSystem> = LazyLock::new(LocalFileSystem::new);
        let key = Path::parse(&self.0).map_err(|e| refusal("INVALID_PATH", e.to_string()))?;
        Ok((&*LOCAL, key))
    }

    pub fn local(&self) -> &std::path::Path {
        std::path::Path::new(if self.0.is_empty() { "/" } else { &self.0 })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.local().display().fmt(f)
    }
}
