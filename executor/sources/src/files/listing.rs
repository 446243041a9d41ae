//! The files that a table's paths stand for, in the order of their names.

use std::collections::HashSet;

use datafusion_common::Result;
use globset::{GlobBuilder, GlobMatcher};

use super::{DataFile, Location, blocking};
use crate::error::{io_failure, refusal};
use crate::options::Options;
use crate::write::staging;

/// Deeper folders are taken for a loop of symbolic links.
const MAX_DEPTH: usize = 32;

pub struct Listing {
    pub files: Vec<DataFile>,
    /// The folders whose own names, and their parents', give no columns.
    pub bases: HashSet<Location>,
    /// Whether every subfolder is read, and none gives a column.
    pub recursive: bool,
}

pub struct Lister {
    name_filter: Option<GlobMatcher>,
    base: Option<Location>,
    recursive: bool,
    min_size: u64,
}

enum Entry {
    File(Location, u64),
    Folder(Location),
}

impl Lister {
    pub fn new(options: &mut Options) -> Result<Self> {
        options.only("ignoreCorruptFiles", "false")?;
        options.only("ignoreMissingFiles", "false")?;
        Ok(Self {
            name_filter: options.parse("pathGlobFilter", glob)?,
            base: options.take("basePath").map(|path| Location::parse(&path)).transpose()?,
            recursive: options.flag("recursiveFileLookup")?.unwrap_or(false),
            min_size: 1,
        })
    }

    pub fn with_empty_files(self) -> Self {
        Self { min_size: 0, ..self }
    }

    pub async fn list(&self, paths: &[String]) -> Result<Listing> {
        let mut listing =
            Listing { files: Vec::new(), bases: HashSet::new(), recursive: self.recursive };
        for path in paths {
            let pattern = Location::parse(path)?;
            let roots = expand(&pattern).await?;
            if roots.is_empty() {
                let message = format!("Path does not exist: file:{pattern}.");
                return Err(refusal("PATH_NOT_FOUND", message));
            }
            for root in roots {
                listing.bases.insert(self.base_of(&root)?);
                self.walk(root, &mut listing.files).await?;
            }
        }
        Ok(listing)
    }

    fn base_of(&self, root: &Entry) -> Result<Location> {
        match (&self.base, root) {
            (Some(base), _) if root.location().is_within(base) => Ok(base.clone()),
            (Some(base), _) => {
                let reason = format!("it does not hold {}", root.location());
                Err(crate::options::invalid("basePath", &base.to_string(), reason))
            }
            (None, Entry::Folder(folder)) => Ok(folder.clone()),
            (None, Entry::File(file, _)) => Ok(file.parent().unwrap_or_else(Location::root)),
        }
    }

    async fn walk(&self, root: Entry, files: &mut Vec<DataFile>) -> Result<()> {
        let mut pending = vec![(root, 0)];
        while let Some((entry, depth)) = pending.pop() {
            match entry {
                Entry::File(location, size) => {
                    let wanted = |filter: &GlobMatcher| filter.is_match(location.name());
                    if size >= self.min_size && self.name_filter.as_ref().is_none_or(wanted) {
                        files.push(DataFile { location, size, folder_values: Vec::new() });
                    }
                }
                Entry::Folder(folder) if depth == MAX_DEPTH => {
                    let message = format!("{folder} is more than {MAX_DEPTH} folders deep.");
                    return Err(refusal("INVALID_PATH", message));
                }
                Entry::Folder(folder) => {
                    let children = visible_entries(&folder).await?;
                    pending.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
                }
            }
        }
        Ok(())
    }
}

impl Entry {
    fn location(&self) -> &Location {
        match self {
            Self::File(location, _) | Self::Folder(location) => location,
        }
    }
}

fn glob(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(pattern).empty_alternates(true).build()?.compile_matcher())
}

/// What exists of the paths that a pattern matches. A wildcard never matches a hidden name.
async fn expand(pattern: &Location) -> Result<Vec<Entry>> {
    let mut matches = vec![Location::root()];
    for part in pattern.parts() {
        if !part.contains(['*', '?', '[', '{', '\\']) {
            matches = matches.iter().map(|parent| parent.child(part)).collect();
            continue;
        }
        let invalid = |cause| refusal("INVALID_PATH", format!("Cannot use {pattern}: {cause}"));
        let matcher = glob(part).map_err(invalid)?;
        for parent in std::mem::take(&mut matches) {
            if let Some(Entry::Folder(folder)) = look_up(parent).await? {
                let entries = visible_entries(&folder).await?;
                let children = entries.iter().map(Entry::location);
                matches.extend(children.filter(|child| matcher.is_match(child.name())).cloned());
            }
        }
    }
    let mut found = Vec::new();
    for location in matches {
        found.extend(look_up(location).await?);
    }
    Ok(found)
}

async fn look_up(location: Location) -> Result<Option<Entry>> {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    // A store knows of no empty folder, and opening a pipe would wait for its writer.
    match tokio::fs::metadata(location.local()).await {
        Ok(facts) if facts.is_dir() => Ok(Some(Entry::Folder(location))),
        Ok(facts) if facts.is_file() => Ok(Some(Entry::File(location, facts.len()))),
        Ok(_) => Err(refusal("INVALID_PATH", format!("{location} is not a file or a folder."))),
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
        Err(cause) => Err(io_failure("read", &location, cause)),
    }
}

async fn visible_entries(folder: &Location) -> Result<Vec<Entry>> {
    let mut found = entries(folder).await?;
    if found.iter().any(|entry| staging::is_publishing(entry.location().name())) {
        // The folder holds part of the old files or part of the new.
        let target = folder.clone();
        blocking(move || staging::settle(&target)).await?;
        found = entries(folder).await?;
    }
    found.retain(|entry| !is_hidden(entry.location().name()));
    found.sort_by(|left, right| left.location().cmp(right.location()));
    Ok(found)
}

async fn entries(folder: &Location) -> Result<Vec<Entry>> {
    let (store, key) = folder.in_store()?;
    let listed = store.list_with_delimiter(Some(&key)).await;
    let listed = listed.map_err(|cause| io_failure("list", folder, cause))?;
    let child = |key: &object_store::path::Path| folder.child(key.filename().unwrap_or_default());
    let files = listed.objects.iter().map(|file| Entry::File(child(&file.location), file.size));
    Ok(files.chain(listed.common_prefixes.iter().map(child).map(Entry::Folder)).collect())
}

fn is_hidden(name: &str) -> bool {
    (name.starts_with('_') && !name.contains('='))
        || name.starts_with('.')
        || name.ends_with("._COPYING_")
        || name == staging::LOST_AND_FOUND
}
