//! The files that a table's paths stand for, in the order of their names.

use std::cell::Cell;
use std::collections::HashSet;

use datafusion_common::Result;
use firesteel_functions::{Zone, parse};
use globset::{GlobBuilder, GlobMatcher};

use super::{DataFile, sink_log};
use crate::error::refusal;
use crate::options::Options;
use crate::store::{Entry, Links, Location, Storage, Store};
use crate::write::journal;

/// A volume's own folder, which is neither data nor ours to remove.
pub const LOST_AND_FOUND: &str = "lost+found";

/// The files that some paths stand for.
#[derive(Default)]
pub struct Listing {
    /// In the order of the paths, and then of their names.
    pub files: Vec<DataFile>,
    /// The folders that were named, and those of the files that were.
    pub roots: HashSet<Location>,
    /// The folders whose own names, and their parents', give no columns.
    pub bases: HashSet<Location>,
    /// Whether every subfolder is read, and none gives a column.
    pub recursive: bool,
    /// Whether a file was left out only because it is empty.
    pub has_empty_files: bool,
}

/// Lists paths as a reader's options say.
#[derive(Default)]
pub struct Lister {
    name_filter: Option<GlobMatcher>,
    base: Option<Location>,
    recursive: bool,
    modified_after: Option<i64>,
    modified_before: Option<i64>,
    /// Whether files of no bytes are listed.
    pub keeps_empty_files: bool,
    /// Whether a path is a table's folder, which is no pattern and need not exist yet.
    pub is_table: bool,
    /// Whether a streaming sink's folder has only the files that its log lists.
    pub follows_sink_log: bool,
}

impl Lister {
    /// Takes the options that choose files. `zone` is that of the times in them.
    pub fn new(options: &mut Options, zone: Zone) -> Result<Self> {
        let time = |text: &str| parse::timestamp(text, zone).ok_or("expected YYYY-MM-DDTHH:mm:ss");
        Ok(Self {
            name_filter: options.parse("pathGlobFilter", glob)?,
            base: options.take("basePath").map(|path| Location::parse(&path)).transpose()?,
            recursive: options.flag("recursiveFileLookup")?.unwrap_or(false),
            modified_after: options.parse("modifiedAfter", time)?,
            modified_before: options.parse("modifiedBefore", time)?,
            ..Self::default()
        })
    }

    /// Lists files, folders and patterns. Refuses a path that matches nothing, unless it is a
    /// table's.
    pub fn list(&self, paths: &[String], storage: &Storage) -> Result<Listing> {
        let mut listing = Listing { recursive: self.recursive, ..Listing::default() };
        for path in paths {
            let pattern = Location::parse(path)?;
            let store = storage.of(&pattern)?;
            let roots = match self.is_table {
                true => vec![store.look_up(&pattern)?.unwrap_or(Entry::Folder(pattern.clone()))],
                false => expand(&store, &pattern)?,
            };
            if roots.is_empty() {
                let message = format!("Path does not exist: {}.", pattern.uri(1));
                return Err(refusal("PATH_NOT_FOUND", message));
            }
            for root in roots {
                let (folder, files) = match root {
                    Entry::File(file) => (file.location.parent().unwrap_or_default(), vec![file]),
                    Entry::Folder(folder) => {
                        // As in Spark, the log counts only for a folder that is named alone.
                        let follows_log =
                            self.follows_sink_log && paths.len() == 1 && folder == pattern;
                        let (mut files, has_log) = visible_files(&store, &folder)?;
                        if follows_log && has_log {
                            let list = || Ok(visible_files(&store, &folder)?.0);
                            files = sink_log::committed(&store, &folder, list)?;
                        }
                        (folder, files)
                    }
                };
                listing.bases.insert(self.base_of(&folder)?);
                listing.roots.insert(folder);
                for file in files.into_iter().filter(|file| self.wants(file)) {
                    match file.size > 0 || self.keeps_empty_files {
                        true => listing.files.push(file),
                        false => listing.has_empty_files = true,
                    }
                }
            }
        }
        Ok(listing)
    }

    fn wants(&self, file: &DataFile) -> bool {
        self.name_filter.as_ref().is_none_or(|filter| filter.is_match(file.location.name()))
            && self.modified_after.is_none_or(|time| file.modified > time)
            && self.modified_before.is_none_or(|time| file.modified < time)
    }

    fn base_of(&self, folder: &Location) -> Result<Location> {
        match &self.base {
            Some(base) if folder.below(base).is_none() => {
                let reason = format!("it does not hold {folder}");
                Err(crate::options::invalid("basePath", &base.to_string(), reason))
            }
            base => Ok(base.as_ref().unwrap_or(folder).clone()),
        }
    }
}

/// The characters that make a part of a path a pattern.
pub const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Compiles a pattern for one part of a path, in Hadoop's syntax.
pub fn glob(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(pattern).empty_alternates(true).build()?.compile_matcher())
}

/// What exists of the paths that a pattern matches. A wildcard never matches a hidden name.
fn expand(store: &Store, pattern: &Location) -> Result<Vec<Entry>> {
    let mut matches = vec![(pattern.root(), None)];
    for part in pattern.key().split('/') {
        if !part.contains(WILDCARDS) {
            matches = matches.iter().map(|(parent, _)| (parent.child(part), None)).collect();
            continue;
        }
        let invalid = |cause| refusal("INVALID_PATH", format!("Cannot use {pattern}: {cause}"));
        let matcher = glob(part).map_err(invalid)?;
        let is_match = |name: &str| !is_hidden(name) && matcher.is_match(name);
        for (parent, _) in std::mem::take(&mut matches) {
            let mut children = store.children(&parent)?;
            if journal::settle_any(store, children.iter().map(Entry::location))? {
                children = store.children(&parent)?;
            }
            children.retain(|child| is_match(child.location().name()));
            matches
                .extend(children.into_iter().map(|child| (child.location().clone(), Some(child))));
        }
    }
    matches.sort_by(|left, right| left.0.cmp(&right.0));
    let found = matches
        .into_iter()
        .map(|(place, known)| known.map_or_else(|| store.look_up(&place), |entry| Ok(Some(entry))));
    found.filter_map(Result::transpose).collect()
}

/// With whether a folder named like a streaming sink's log was passed over.
fn visible_files(store: &Store, folder: &Location) -> Result<(Vec<DataFile>, bool)> {
    let has_log = Cell::new(false);
    let enters = |name: &str| {
        has_log.set(has_log.get() || name == sink_log::FOLDER);
        !is_hidden(name)
    };
    loop {
        let mut files = store.tree(folder, Links::Followed, &enters)?;
        // Until a publish is finished, the folder holds part of the old files or part of the new.
        if !journal::settle_any(store, files.iter().map(|file| &file.location))? {
            files.retain(|file| !is_hidden(file.location.name()));
            return Ok((files, has_log.get()));
        }
    }
}

fn is_hidden(name: &str) -> bool {
    (name.starts_with('_') && !name.contains('='))
        || name.starts_with('.')
        || name.ends_with("._COPYING_")
        || name == LOST_AND_FOUND
}
