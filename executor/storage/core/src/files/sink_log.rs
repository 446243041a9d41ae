//! The log in which a streaming sink lists the files of the batches that it has committed.

use std::collections::{BTreeMap, HashMap};

use datafusion_common::Result;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::DataFile;
use crate::error::{io_failure, malformed};
use crate::store::pending::in_parallel;
use crate::store::{Location, Store};

/// The log's folder within the sink's.
pub const FOLDER: &str = "_spark_metadata";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Logged {
    /// A URI.
    path: String,
    size: u64,
    is_dir: bool,
    /// In milliseconds.
    modification_time: i64,
}

/// Those of the folder's files that its log lists: all of them, if it has none.
///
/// `list` is called after the log is read, so that it finds every file that was committed by then.
/// A logged file that is gone stays in the result, and fails the scan that needs it.
pub fn committed(
    store: &Store,
    folder: &Location,
    list: impl FnOnce() -> Result<Vec<DataFile>>,
) -> Result<Vec<DataFile>> {
    let log = folder.child(FOLDER);
    if store.look_up(&log)?.is_none() {
        return list();
    }
    let batches = in_parallel(&batches(store, &log)?, store.lanes(), |batch| read(store, batch))?;
    // The log has whole paths, and the folder may since have been moved or mounted elsewhere.
    let relative = |file: DataFile| Some((file.location.below(folder)?.to_owned(), file));
    let present: HashMap<_, _> = list()?.into_iter().filter_map(relative).collect();
    let file = |logged: Logged| {
        let path = percent_decode_str(&logged.path).decode_utf8_lossy();
        let mut endings = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        if let Some(file) = endings.find_map(|ending| present.get(ending)) {
            return Ok(file.clone());
        }
        let location = Location::parse(&path)?;
        if location.below(folder).is_none() {
            return Err(malformed(&log, format!("it lists {location}, which {folder} lacks")));
        }
        let modified = logged.modification_time.saturating_mul(1000);
        Ok(DataFile { location, size: logged.size, modified, ..DataFile::default() })
    };
    batches.into_iter().flatten().filter(|logged| !logged.is_dir).map(file).collect()
}

/// The last file that sums up all before it, and those after it.
fn batches(store: &Store, log: &Location) -> Result<Vec<Location>> {
    let (mut batches, mut first) = (BTreeMap::new(), 0);
    for entry in store.children(log)? {
        let name = entry.location().name();
        let compacted = name.strip_suffix(".compact");
        if let Ok(number) = compacted.unwrap_or(name).parse::<u64>() {
            first = if compacted.is_some() { first.max(number) } else { first };
            batches.insert(number, entry.location().clone());
        }
    }
    let batch = |(expected, (number, file))| match expected == number {
        true => Ok(file),
        false => Err(malformed(log, format!("it lacks batch {expected}"))),
    };
    (first..).zip(batches.split_off(&first)).map(batch).collect()
}

fn read(store: &Store, batch: &Location) -> Result<Vec<Logged>> {
    let bytes = store.read(batch)?.ok_or_else(|| io_failure("read", batch, "it is gone"))?;
    let entries = bytes.strip_prefix(b"v1").filter(|rest| rest.is_empty() || rest[0] == b'\n');
    let entries = entries.ok_or_else(|| malformed(batch, "it is no sink's log of version 1"))?;
    let entries = serde_json::Deserializer::from_slice(entries).into_iter();
    entries.collect::<Result<_, _>>().map_err(|cause| malformed(batch, cause))
}
