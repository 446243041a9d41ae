//! Folders of plain files as a table format.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Fields};
use bytes::Bytes;
use datafusion_common::Result;
use firesteel_settings::Settings;

use super::{FileFormat, FileTable, Framing, LineParser};
use crate::FileWrite;
use crate::table::{
    Capabilities, Rows, Snapshot, TableFormat, TableSpec, TableWrite, WriteRequest,
};

/// Tables that are nothing but files of one format, in folders that name their partitions.
pub struct PlainFiles<F>(pub F);

impl<F: FileFormat> TableFormat for PlainFiles<F> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn is_named(&self, name: &str) -> bool {
        self.0.is_named(name)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    fn load(&self, table: &TableSpec, settings: &Settings) -> Result<Arc<dyn Snapshot>> {
        Ok(Arc::new(Listing(FileTable::open(&self.0, table, settings)?.into())))
    }

    fn begin_write(
        &self,
        request: WriteRequest,
        settings: &Settings,
    ) -> Result<Option<Box<dyn TableWrite>>> {
        Ok(FileWrite::begin(&self.0, request, settings)?.map(|write| Box::new(write) as _))
    }

    fn check_columns(&self, columns: &[FieldRef]) -> Result<()> {
        self.0.check_types(columns)
    }
}

struct Listing(Arc<FileTable>);

impl Snapshot for Listing {
    fn columns(&self) -> Result<Fields> {
        Ok(self.0.shape().declare(&DataType::Struct(self.0.columns().into())))
    }

    fn partition_columns(&self) -> Vec<String> {
        self.0.partition_columns()
    }

    fn rows(&self) -> Result<Rows> {
        Ok(Rows { source: self.0.clone(), places: None })
    }

    fn line_parser(&self, framing: Framing) -> Result<Bytes> {
        LineParser::spec(&self.0, framing)
    }

    /// As the folders are named, which is not always how their values would be spelt.
    fn partitions(&self) -> Result<BTreeSet<String>> {
        Ok(self.0.folders())
    }
}
