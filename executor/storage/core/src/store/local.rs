//! A file system, on this machine or mounted.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use bytes::Bytes;

use super::{Entry, Links, Location};
use crate::files::DataFile;

/// Deeper folders are taken for a loop of symbolic links.
const MAX_DEPTH: usize = 32;

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

fn entry(location: Location, facts: &Metadata) -> Entry {
    let modified = facts.mtime() * 1_000_000 + facts.mtime_nsec() / 1000;
    match facts.is_dir() {
        true => Entry::Folder(location),
        false => {
            Entry::File(DataFile { location, size: facts.len(), modified, ..Default::default() })
        }
    }
}

pub fn look_up(location: &Location) -> io::Result<Option<Entry>> {
    match unless_missing(fs::metadata(location.local()))? {
        // Opening a pipe would wait for its writer.
        Some(facts) if !facts.is_dir() && !facts.is_file() => {
            Err(io::Error::other("it is not a file or a folder"))
        }
        facts => Ok(facts.map(|facts| entry(location.clone(), &facts))),
    }
}

pub fn children(folder: &Location) -> io::Result<Vec<Entry>> {
    entries(folder, Links::Followed)
}

fn entries(folder: &Location, links: Links) -> io::Result<Vec<Entry>> {
    let mut found = Vec::new();
    for child in unless_missing(fs::read_dir(folder.local()))?.into_iter().flatten() {
        let child = child?;
        let follows = links == Links::Followed && child.file_type()?.is_symlink();
        let facts = if follows { fs::metadata(child.path()) } else { child.metadata() };
        let location = folder.child(&child.file_name().to_string_lossy());
        found.extend(unless_missing(facts)?.map(|facts| entry(location, &facts)));
    }
    Ok(found)
}

pub fn tree(
    folder: &Location,
    links: Links,
    enters: &dyn Fn(&str) -> bool,
) -> io::Result<Vec<DataFile>> {
    let (mut files, mut pending) = (Vec::new(), vec![(folder.clone(), 0)]);
    while let Some((folder, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            return Err(io::Error::other(format!("it is more than {MAX_DEPTH} folders deep")));
        }
        for entry in entries(&folder, links)? {
            match entry {
                Entry::File(file) => files.push(file),
                Entry::Folder(inner) if enters(inner.name()) => pending.push((inner, depth + 1)),
                Entry::Folder(_) => {}
            }
        }
    }
    Ok(files)
}

pub fn read(file: &Location) -> io::Result<Option<Bytes>> {
    Ok(unless_missing(fs::read(file.local()))?.map(Bytes::from))
}

/// Makes a file's content, or a folder's names, outlast a crash of the machine.
pub fn sync(location: &Location) -> io::Result<()> {
    File::open(location.local())?.sync_all()
}

pub fn put(file: &Location, content: Vec<u8>, replaces: bool) -> io::Result<bool> {
    let folder = file.parent().unwrap_or_default();
    fs::create_dir_all(folder.local())?;
    // Hard links and renames that do not replace are each missing from some volumes.
    let lock = File::open(folder.local())?;
    lock.lock()?;
    if !replaces && fs::exists(file.local())? {
        return Ok(false);
    }
    let draft = folder.child(".draft");
    fs::write(draft.local(), content)?;
    sync(&draft)?;
    fs::rename(draft.local(), file.local())?;
    lock.sync_all().map(|()| true)
}

pub fn touch(file: &Location) -> io::Result<()> {
    File::options().write(true).open(file.local())?.set_modified(SystemTime::now())
}

pub fn remove(folder: &Location, files: &[Location]) -> io::Result<()> {
    let mut emptied = BTreeSet::new();
    for file in files {
        unless_missing(fs::remove_file(file.local()))?;
        let parents = std::iter::successors(file.parent(), Location::parent);
        emptied.extend(parents.take_while(|parent| parent != folder));
    }
    // Those that still hold something stay.
    emptied.iter().rev().for_each(|inner| drop(fs::remove_dir(inner.local())));
    Ok(())
}

pub fn remove_tree(location: &Location) -> io::Result<()> {
    let removed = match location.local().is_dir() {
        true => fs::remove_dir_all(location.local()),
        false => fs::remove_file(location.local()),
    };
    unless_missing(removed).map(drop)
}
