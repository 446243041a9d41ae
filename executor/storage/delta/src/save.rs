//! What a write's mode and options mean for a Delta table.

use std::collections::BTreeMap;

use arrow::datatypes::{Field, FieldRef, Fields};
use bytes::Bytes;
use datafusion_common::Result;
use firesteel_errors::SparkError;
use firesteel_functions::types;
use firesteel_settings::Settings;
use firesteel_storage::error::refusal;
use firesteel_storage::schema::widened;
use firesteel_storage::table::{CommitRequest, Rows, TableWrite, WriteIntent, WriteRequest};
use firesteel_storage::{Replace, SaveMode};
use itertools::Itertools;

use crate::write::DeltaWrite;
use crate::{Change, Log, Operation, Version};

/// A write that has begun, with what its commit removes unless the driver names files.
pub struct Save {
    pub write: DeltaWrite,
    pub operation: Operation,
    pub change: Change<'static>,
    /// The option `replaceWhere`.
    pub condition: Option<String>,
}

/// Whether both have the same names and types, whatever else they declare.
pub fn are_alike(left: &Fields, right: &Fields) -> bool {
    let essence = |column: &FieldRef| (column.name().clone(), types::plain(column.data_type()));
    left.iter().map(essence).eq(right.iter().map(essence))
}

/// With `in_part`, the options ask for an overwrite that keeps the table.
pub fn begin(request: WriteRequest, in_part: bool, settings: &Settings) -> Result<Option<Save>> {
    let WriteRequest { table, columns, partitioned_by, mode, properties, transaction, .. } =
        request;
    let mut options = table.parse_options();
    let log = Log::new(table.only_path()?, &mut options, settings)?;
    let merges = options.flag_or("mergeSchema", settings, crate::options::AUTO_MERGE)?;
    let overwrites = mode == SaveMode::Overwrite;
    let redefines = overwrites && request.intent == WriteIntent::Define && !in_part;
    let overwrites_schema =
        options.flag("overwriteSchema")? == Some(true) && overwrites || redefines;
    let condition = options.take("replaceWhere").filter(|_| overwrites);
    let save = |write: Option<_>, change| {
        Ok(write.map(|write| Save { write, operation: Operation::Write, change, condition }))
    };
    let Some(read) = log.latest()? else {
        let change = if mode == SaveMode::Append { Change::Nothing } else { Change::Everything };
        let definition = (columns, partitioned_by);
        return save(
            log.begin(None, definition, properties, (options, transaction), settings)?,
            change,
        );
    };
    check_partitioning(&read, &partitioned_by)?;
    match mode {
        SaveMode::Ignore => return Ok(None),
        SaveMode::ErrorIfExists if !read.covers(transaction.as_ref())? => {
            let path = table.only_path()?;
            let message = format!("{path} already exists. Set the mode to append or overwrite.");
            return Err(refusal("DELTA_PATH_EXISTS", message));
        }
        _ => {}
    }
    let present = read.columns()?;
    if overwrites_schema && !are_alike(&present, &columns) {
        let what = "overwriteSchema with other columns. Add columns with mergeSchema, or write a new table";
        return Err(SparkError::unsupported(what).into());
    }
    let all = widened(&present, &columns);
    if let Some(new) = all.get(present.len()).filter(|_| !merges).map(|column| Field::name(column))
    {
        let message =
            format!("The table has no column `{new}`. Set the option mergeSchema to add it.");
        return Err(refusal("DELTA_METADATA_MISMATCH", message));
    }
    let partitioned_by = read.partition_columns().to_vec();
    let change = match request.replace {
        _ if !overwrites => Change::Nothing,
        Replace::Written if !redefines && !partitioned_by.is_empty() => Change::Partitions,
        _ => Change::Everything,
    };
    let definition = (all, partitioned_by);
    save(
        log.begin(Some(&read), definition, BTreeMap::new(), (options, transaction), settings)?,
        change,
    )
}

/// Refuses partition columns that are given, and are not the table's.
fn check_partitioning(read: &Version, asked: &[String]) -> Result<()> {
    let [has, asked] = [read.partition_columns(), asked].map(|names| names.iter().join(", "));
    if asked.is_empty() || has.to_lowercase() == asked.to_lowercase() {
        return Ok(());
    }
    let message = format!("The table is partitioned by ({has}), not ({asked}).");
    Err(refusal("DELTA_METADATA_MISMATCH", message))
}

impl TableWrite for Save {
    fn task_spec(&self) -> Option<Bytes> {
        Some(self.write.spec.clone())
    }

    fn columns(&self) -> Option<&Fields> {
        self.write.plan.read.as_ref().map(|_| &self.write.plan.columns)
    }

    fn partition_columns(&self) -> &[String] {
        &self.write.plan.partitioned_by
    }

    fn condition(&self) -> Option<&str> {
        self.condition.as_deref()
    }

    fn base(&self) -> Result<Option<(Fields, Rows)>> {
        let base = |read: &Version| Ok((read.columns()?, read.content()?.into()));
        self.write.plan.read.as_ref().map(base).transpose()
    }

    fn commit(mut self: Box<Self>, request: CommitRequest) -> Result<()> {
        self.write.reads_table = request.reads_table;
        let change = match request.rewritten {
            Some(files) => Change::Files(files.paths, files.is_affected_by),
            None => self.change,
        };
        self.write.commit(request.manifests, self.operation, &change)
    }
}
