//! Delta Lake as a table format.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::datatypes::Fields;
use datafusion_common::{Result, internal_datafusion_err};
use firesteel_settings::Settings;
use firesteel_storage::error::refusal;
use firesteel_storage::table::{
    Capabilities, HistoryEntry, RowOperation, Rows, Snapshot, TableFormat, TableSpec, TableWrite,
    WRITE_CONFLICT, WriteRequest,
};
use firesteel_storage::{Location, SaveMode, Storage};

use crate::save::{self, Save};
use crate::{Change, LOG, Log, Operation, Version};

/// Tables with a Delta log, under the name `delta`.
pub struct DeltaFormat;

/// Delta's names for the driver's conditions.
const CONDITIONS: [(&str, &str); 5] = [
    (WRITE_CONFLICT, "DELTA_CONCURRENT_WRITE"),
    ("INCOMPATIBLE_DATA_FOR_TABLE.LOSSY_CAST", "DELTA_FAILED_TO_MERGE_FIELDS"),
    ("MERGE_CARDINALITY_VIOLATION", "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE"),
    ("REPLACE_WHERE_MISMATCH", "DELTA_REPLACE_WHERE_MISMATCH"),
    ("COLUMN_ASSIGNED_TWICE", "DELTA_CONFLICT_SET_COLUMN"),
];

impl TableFormat for DeltaFormat {
    fn name(&self) -> &'static str {
        "delta"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            keeps_definition: true,
            is_remote: false,
            is_versioned: true,
            evolves_columns: true,
            changes_rows: true,
        }
    }

    fn load(&self, table: &TableSpec, settings: &Settings) -> Result<Arc<dyn Snapshot>> {
        let mut options = table.parse_options();
        Ok(Arc::new(Log::new(table.only_path()?, &mut options, settings)?.chosen(options)?))
    }

    fn evolves_in_merge(&self, settings: &Settings) -> Result<bool> {
        settings
            .value(crate::options::AUTO_MERGE)
            .map_err(firesteel_storage::error::invalid_setting)
    }

    fn travels_in_time(&self, table: &TableSpec) -> bool {
        ["versionasof", "timestampasof"].iter().any(|name| table.options.contains_key(*name))
    }

    fn begin_write(
        &self,
        request: WriteRequest,
        settings: &Settings,
    ) -> Result<Option<Box<dyn TableWrite>>> {
        let in_part = self.overwrites_in_part(&request.table.options);
        Ok(save::begin(request, in_part, settings)?.map(|write| Box::new(write) as _))
    }

    fn begin_create(
        &self,
        request: WriteRequest,
        settings: &Settings,
    ) -> Result<Option<Box<dyn TableWrite>>> {
        let log =
            Log::new(request.table.only_path()?, &mut request.table.parse_options(), settings)?;
        match (log.latest()?, request.mode) {
            (None, _) => {
                let definition = (request.columns, request.partitioned_by);
                let write = log.begin_definition(None, definition, request.properties, settings)?;
                let (operation, change) = (Operation::Write, Change::Nothing);
                Ok(Some(Box::new(Save { write, operation, change, condition: None })))
            }
            (_, SaveMode::Overwrite) => self.begin_write(request, settings),
            (Some(found), mode)
                if mode != SaveMode::Ignore
                    && !save::are_alike(&found.columns()?, &request.columns) =>
            {
                let message = "The Delta table that is there has other columns.";
                Err(refusal("DELTA_CREATE_TABLE_SCHEME_MISMATCH", message))
            }
            _ => Ok(None),
        }
    }

    /// New files would never show there, and an overwrite would remove what the log names.
    fn check_foreign_write(&self, storage: &Storage, folder: &Location) -> Result<()> {
        let is_partition = |folder: &&Location| folder.name().contains('=');
        let outer = |folder: &Location| Some(folder).filter(is_partition)?.parent();
        for folder in std::iter::successors(Some(folder.clone()), outer) {
            if storage.exists(&folder.child(LOG))? {
                let message =
                    format!("{folder} is a Delta table. Write to it with the format delta.");
                return Err(refusal("DELTA_INVALID_FORMAT", message));
            }
        }
        Ok(())
    }

    fn overwrites_in_part(&self, options: &BTreeMap<String, String>) -> bool {
        let partial = ["replacewhere", "partitionoverwritemode", "mergeschema"];
        partial.iter().any(|name| options.contains_key(*name))
    }

    fn options_of_one_write(&self) -> &'static [&'static str] {
        &["overwriteschema", "replacewhere", "mergeschema", "compression"]
    }

    fn condition(&self, usual: &str) -> Option<&'static str> {
        CONDITIONS.iter().find(|(name, _)| *name == usual).map(|(_, name)| *name)
    }
}

impl Snapshot for Version {
    fn columns(&self) -> Result<Fields> {
        Self::columns(self)
    }

    fn partition_columns(&self) -> Vec<String> {
        Self::partition_columns(self).to_vec()
    }

    fn rows(&self) -> Result<Rows> {
        Ok(self.content()?.into())
    }

    fn version(&self) -> Option<String> {
        Some(format!("{}@{}", self.table_id(), self.number()))
    }

    fn partitions(&self) -> Result<BTreeSet<String>> {
        Ok(self.content()?.table.partitions())
    }

    fn properties(&self) -> Option<BTreeMap<String, String>> {
        Some(Self::properties(self).collect())
    }

    fn history(&self) -> Result<Vec<HistoryEntry>> {
        self.commits()
    }

    fn add_columns(&self, columns: Fields, settings: &Settings) -> Result<()> {
        let definition = (columns, Self::partition_columns(self).to_vec());
        self.log.define(Some(self), definition, BTreeMap::new(), settings)
    }

    fn begin_rewrite(
        &self,
        columns: Fields,
        operation: RowOperation,
        settings: &Settings,
    ) -> Result<Box<dyn TableWrite>> {
        let definition = (columns, Self::partition_columns(self).to_vec());
        let write = self.log.begin(
            Some(self),
            definition,
            BTreeMap::new(),
            Default::default(),
            settings,
        )?;
        let write = write.ok_or_else(|| internal_datafusion_err!("a rewrite was skipped"))?;
        let operation = match operation {
            RowOperation::Delete => Operation::Delete,
            RowOperation::Update => Operation::Update,
            RowOperation::Merge => Operation::Merge,
        };
        Ok(Box::new(Save { write, operation, change: Change::Nothing, condition: None }))
    }
}
