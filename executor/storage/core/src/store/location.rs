//! From the path that a program wrote to a place in a store.

use std::fmt;
use std::path::Path;

use datafusion_common::Result;
use serde::{Deserialize, Serialize};

use crate::error::{io_failure, refusal};

const SCHEMES: [&str; 6] = ["s3a", "s3", "s3n", "gs", "abfss", "abfs"];
const MAX_KEY_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 4095;

/// An absolute path, or a bucket's URL and a key. It means the same to the driver and the executors.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location(String);

impl Location {
    /// Takes a path, which may be relative, or a URL. As in Hadoop, `%` is not an escape.
    pub fn parse(text: &str) -> Result<Self> {
        let (root, path) = match text.split_once(":/").filter(|(scheme, _)| !scheme.contains('/')) {
            None if text.is_empty() => return Err(refusal("INVALID_PATH", "The path is empty.")),
            None => {
                let absolute =
                    std::path::absolute(text).map_err(|e| io_failure("find", text, e))?;
                (String::new(), absolute.to_string_lossy().into_owned())
            }
            Some((scheme, rest)) => match (scheme.to_lowercase(), rest.strip_prefix('/')) {
                (scheme, _) if scheme == "file" => (String::new(), rest.to_owned()),
                (scheme, Some(rest)) if SCHEMES.contains(&&*scheme) => {
                    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
                    if bucket.is_empty() || bucket.contains(':') {
                        let message = "A URL must name its bucket, and must not hold a key.";
                        return Err(refusal("INVALID_PATH", message));
                    }
                    (format!("{scheme}://{bucket}"), key.to_owned())
                }
                _ => {
                    let message = format!(
                        "Cannot use {text}: '{scheme}' is not supported. Use a local path, or \
                         s3a://, gs:// or abfss://."
                    );
                    return Err(refusal("UNSUPPORTED_FILE_SYSTEM", message));
                }
            },
        };
        Ok(path.split('/').fold(Self(root), |place, part| match part {
            "" | "." => place,
            ".." => place.parent().unwrap_or(place),
            _ => place.child(part),
        }))
    }

    /// Whether the text is neither an absolute path nor a URL.
    pub fn is_relative(text: &str) -> bool {
        !text.starts_with('/')
            && text.split_once(":/").is_none_or(|(scheme, _)| scheme.contains('/'))
    }

    /// Such as `s3a://name`.
    pub fn bucket(&self) -> Option<&str> {
        let start = self.0.find("://").filter(|_| !self.0.starts_with('/'))? + 3;
        Some(self.0[start..].find('/').map_or(&self.0, |end| &self.0[..start + end]))
    }

    /// The top of its bucket or file system.
    pub fn root(&self) -> Self {
        Self(self.bucket().unwrap_or_default().to_owned())
    }

    /// Whether it lies in a container of Azure's.
    pub(crate) fn is_on_azure(&self) -> bool {
        self.bucket().is_some_and(|url| url.starts_with("abfs"))
    }

    /// Within its bucket or its file system, with no slash at either end.
    pub fn key(&self) -> &str {
        self.0[self.bucket().map_or(0, str::len)..].trim_start_matches('/')
    }

    /// The name may have slashes, or be empty.
    pub fn child(&self, name: &str) -> Self {
        if name.is_empty() { self.clone() } else { Self(format!("{}/{name}", self.0)) }
    }

    /// The folder that holds it. `None` for a root.
    pub fn parent(&self) -> Option<Self> {
        let (parent, _) = self.0.rsplit_once('/').filter(|_| !self.key().is_empty())?;
        Some(Self(parent.to_owned()))
    }

    /// The last part of its path.
    pub fn name(&self) -> &str {
        self.key().rsplit('/').next().unwrap_or_default()
    }

    /// The rest of its path, if it is the folder or lies within it.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(&folder.0)?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether a change at or below `written` can change the files of this path, which may be a pattern.
    pub fn overlaps(&self, written: &Self) -> bool {
        // `s3://` and `s3a://` name the same bucket.
        let bucket = |path: &Self| Some(path.bucket()?.split_once("://")?.1.to_owned());
        let agree = |(part, name): (&str, &str)| {
            let pattern = || crate::files::listing::glob(part);
            part == name
                || part.is_empty()
                || name.is_empty()
                || part.contains(crate::files::listing::WILDCARDS)
                    && pattern().map_or(true, |pattern| pattern.is_match(name))
        };
        bucket(self) == bucket(written)
            && self.key().split('/').zip(written.key().split('/')).all(agree)
    }

    /// Refuses a place that its store could not make.
    pub fn check_length(&self) -> Result<()> {
        let longest = self.key().split('/').map(str::len).max().unwrap_or(0);
        let (what, bytes, most) = match self.bucket() {
            Some(_) => ("key", self.key().len(), MAX_KEY_BYTES),
            None if longest > MAX_NAME_BYTES => ("name", longest, MAX_NAME_BYTES),
            None => ("path", self.0.len(), MAX_PATH_BYTES),
        };
        if bytes <= most {
            return Ok(());
        }
        let message = format!(
            "Cannot write {:.300}: a {what} may have {most} bytes, not {bytes}. Partition by \
             shorter values.",
            self.0
        );
        Err(refusal("INVALID_PATH", message))
    }

    /// Its path, if it lies on a file system.
    pub fn local(&self) -> &Path {
        Path::new(if self.0.is_empty() { "/" } else { &self.0 })
    }

    /// As Spark shows a file: escaped, with `file:` and this many slashes before a local path.
    pub fn uri(&self, slashes: usize) -> String {
        use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
        const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'?');
        let key = utf8_percent_encode(self.key(), ESCAPED);
        match self.bucket() {
            Some(bucket) => format!("{bucket}/{key}"),
            None => format!("file:{}{key}", "/".repeat(slashes)),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.local().display().fmt(f)
    }
}
