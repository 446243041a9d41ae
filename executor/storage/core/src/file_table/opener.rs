//! How a task opens a range of a table's file.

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

/// Each of its splits is a file and a range of that.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FileOpener {
    pub decoding: Arc<dyn Decoding>,
    pub access: Access,
    pub folder_columns: FolderColumns,
}

#[typetag::serde]
impl SplitOpener for FileOpener {
    fn open(&self, split: &Split, table: &Schema, needed: &[usize]) -> Result<Window> {
        let Self { decoding, access, folder_columns } = self;
        let (file, range): (DataFile, Range<u64>) = split.description()?;
        let mut constants = vec![None; table.fields().len()];
        for (place, value) in folder_columns.values(table, std::slice::from_ref(&file))? {
            constants[place] = Some(Dictionary::constant(value));
        }
        let stored = needed.iter().copied().filter(|place| folder_columns.is_in_files(*place));
        let needed = Needed::new(table, stored.collect())?;
        let opened = OpenFile::open(&file, &access.storage)?;
        let reader =
            decoding.reader(opened, range.clone(), (table, folder_columns.stored), &needed)?;
        let bytes = if decoding.has_row_groups() { 0..file.size } else { range };
        Ok(Window::new(reader, constants, Some((file, bytes))))
    }

    fn pardon(&self, error: DataFusionError) -> Result<()> {
        self.access.pardon::<()>(Err(error)).map(drop)
    }
}
