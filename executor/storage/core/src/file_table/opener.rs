//! How a task opens a range of a table's file.

use crate::files::SMALL_FILE;
use crate::files::ahead::{Extent, FetchPlan, Fetches, Need, Object};
use crate::store::Store;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion_common::{DataFusionError, Result};
use serde::{Deserialize, Serialize};

use super::Decoding;
use crate::files::folders::FolderColumns;
use crate::files::{Access, DataFile, OpenFile};
use crate::scan::rows::Needed;
use crate::scan::window::{Dictionary, Window};
use crate::scan::{Split, SplitOpener};

/// A file, the range of it that a split reads, and in an object store the bytes which that takes.
pub(super) type FileSplit = (DataFile, Range<u64>, Vec<Extent>);

/// Each of its splits is a [`FileSplit`].
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FileOpener {
    pub decoding: Arc<dyn Decoding>,
    pub access: Access,
    pub folder_columns: FolderColumns,
    pub is_remote: bool,
}

#[typetag::serde]
impl SplitOpener for FileOpener {
    fn open(
        &self,
        split: &Split,
        table: &Schema,
        needed: &[usize],
        fetches: Option<Fetches>,
    ) -> Result<Window> {
        let Self { decoding, access, folder_columns, .. } = self;
        let (file, range, _): FileSplit = split.description()?;
        let mut constants = vec![None; table.fields().len()];
        for (place, value) in folder_columns.values(table, std::slice::from_ref(&file))? {
            constants[place] = Some(Dictionary::constant(value));
        }
        let stored = needed.iter().copied().filter(|place| folder_columns.is_in_files(*place));
        let needed = Needed::new(table, stored.collect())?;
        let opened = OpenFile::open_with(&file, &access.storage, fetches)?;
        let reader =
            decoding.reader(opened, range.clone(), (table, folder_columns.stored), &needed)?;
        let bytes = if decoding.has_row_groups() { 0..file.size } else { range };
        Ok(Window::new(reader, constants, Some((file, bytes))))
    }

    fn is_remote(&self) -> bool {
        self.is_remote
    }

    fn fetch_plan(&self, split: &Split) -> FetchPlan {
        let (file, range, planned): FileSplit = split.description().ok()?;
        let Ok(Store::Remote(bucket)) = self.access.storage.of(&file.location) else { return None };
        let extents = match file.size <= SMALL_FILE {
            true => vec![Extent { group: 0, range: 0..file.size, need: Need::Once }],
            false => self.decoding.extents(&file, range, planned),
        };
        Some((Object { bucket, file }, extents))
    }

    fn pardon(&self, error: DataFusionError) -> Result<()> {
        self.access.pardon::<()>(Err(error)).map(drop)
    }
}
