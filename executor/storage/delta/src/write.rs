//! The driver's side of a write to a table: what tasks are told, and the columns that they store.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema};
use bytes::Bytes;
use datafusion_common::Result;
use delta_kernel::committer::FileSystemCommitter;
use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::schema::StructType;
use delta_kernel::transaction::create_table::{CreateTableTransaction, create_table};
use delta_kernel::transaction::data_layout::DataLayout;
use delta_kernel::transaction::{Transaction as KernelTransaction, UpdateTableOperation};
use delta_kernel::{KernelResult, SnapshotRef};
use firesteel_functions::{Shape, Zone, schema, types};
use firesteel_settings::Settings;

use crate::{Log, Operation, StatisticsSpec, Version};
use firesteel_formats::ParquetEncoding;
use firesteel_storage::Options;
use firesteel_storage::error::refusal;
use firesteel_storage::options::Direction;
use firesteel_storage::schema::position;
use firesteel_storage::table::WRITE_CONFLICT;
use firesteel_storage::write::staging::Staging;
use firesteel_storage::write::{FileSpec, Transaction, task_spec};

use crate::statistics::WithStatistics;

const ENGINE: &str = concat!("Firesteel/", env!("CARGO_PKG_VERSION"));

/// Dropping it uncommitted leaves the table as it was.
pub struct DeltaWrite {
    pub(super) plan: Plan,
    pub(super) staging: Staging,
    pub spec: Bytes,
    /// Whether its rows were computed from the table's. It then conflicts with any change of those.
    pub reads_table: bool,
    /// The partition columns' names in the log, and their types.
    pub(super) partitions: Vec<(String, DataType)>,
}

/// What a commit says besides its files.
pub(super) struct Plan {
    pub log: Log,
    /// The version that the write builds on, unless it creates the table.
    pub read: Option<Version>,
    pub columns: Fields,
    pub partitioned_by: Vec<String>,
    pub properties: BTreeMap<String, String>,
    pub transaction: Option<Transaction>,
}

impl Plan {
    fn new(
        log: &Log,
        read: Option<&Version>,
        (columns, partitioned_by): (Fields, Vec<String>),
        properties: BTreeMap<String, String>,
        transaction: Option<Transaction>,
    ) -> Self {
        let (log, read) = (log.clone(), read.cloned());
        Self { log, read, columns, partitioned_by, properties, transaction }
    }

    fn schema(&self) -> KernelResult<StructType> {
        let row = Field::new("", DataType::Struct(self.columns.clone()), false);
        let described = schema::to_json(&types::plain(row.data_type()), &Shape::declared(&row));
        Ok(serde_json::from_value(described)?)
    }

    /// Whether it would create a table that another writer has created meanwhile.
    pub fn is_forestalled(&self) -> Result<bool> {
        Ok(self.read.is_none() && self.log.latest()?.is_some())
    }

    pub fn creation(&self) -> KernelResult<CreateTableTransaction> {
        let mut builder = create_table(&self.log.url, Arc::new(self.schema()?), ENGINE, true)
            .with_table_properties(self.properties.clone());
        if !self.partitioned_by.is_empty() {
            builder = builder.with_data_layout(DataLayout::partitioned(&self.partitioned_by));
        }
        builder.build(&*self.log.engine, Box::new(FileSystemCommitter::new()))
    }

    /// It adds the columns that the snapshot lacks.
    pub fn update(
        &self,
        snapshot: &SnapshotRef,
        operation: Operation,
        is_blind: bool,
    ) -> KernelResult<KernelTransaction> {
        let kind = match operation {
            Operation::Write => UpdateTableOperation::Write,
            Operation::Delete => UpdateTableOperation::Delete,
            Operation::Update => UpdateTableOperation::Update,
            Operation::Merge => UpdateTableOperation::Merge,
            Operation::AddColumns => UpdateTableOperation::AlterTable,
        };
        let mut builder =
            Arc::clone(snapshot).update_table(kind, ENGINE, operation != Operation::AddColumns);
        let (known, wanted) = (snapshot.schema().fields().len(), self.schema()?);
        for field in wanted.fields().skip(known) {
            builder = builder.add_column(field.clone());
        }
        if is_blind && operation == Operation::Write && wanted.fields().len() <= known {
            builder = builder.with_blind_append();
        }
        builder.build(&*self.log.engine, Box::new(FileSystemCommitter::new()))
    }

    /// The kernel refuses here what it will not write, before any task runs.
    fn layout(&self) -> KernelResult<(StructType, Vec<Vec<String>>, Vec<String>)> {
        let state = match &self.read {
            Some(read) => self.update(&read.snapshot, Operation::Write, false)?.write_state()?,
            None => self.creation()?.write_state()?,
        };
        let schema = self.schema()?;
        let nothing = |name: &String| {
            let field = schema.fields().find(|field| types::same_name(field.name(), name))?;
            Some((name.clone(), delta_kernel::expressions::Scalar::Null(field.data_type().clone())))
        };
        let mut context = state.write_context_builder();
        if !self.partitioned_by.is_empty() {
            context = context
                .with_partition_values(self.partitioned_by.iter().filter_map(nothing).collect());
        }
        let stored = StructType::clone(context.build()?.physical_data_schema());
        let columns = state.stats_columns().iter().map(|column| column.path().to_vec()).collect();
        let logged = |name: &String| {
            let known = self.read.as_ref().map(|read| read.snapshot.table_configuration());
            let place = position(&self.columns, name).unwrap_or_default();
            let stored = known.and_then(|partitions| {
                Some(partitions.physical_schema().fields().nth(place)?.name().clone())
            });
            stored.unwrap_or_else(|| self.columns[place].name().clone())
        };
        Ok((stored, columns, self.partitioned_by.iter().map(logged).collect()))
    }
}

impl Log {
    /// Commits a new table with no rows, or new columns.
    pub fn define(
        &self,
        read: Option<&Version>,
        definition: (Fields, Vec<String>),
        properties: BTreeMap<String, String>,
        settings: &Settings,
    ) -> Result<()> {
        let operation = if read.is_some() { Operation::AddColumns } else { Operation::Write };
        let write = self.begin_definition(read, definition, properties, settings)?;
        write.commit(&[], operation, &crate::Change::Nothing)
    }

    /// The write that [`Self::define`] commits. It has no tasks.
    pub fn begin_definition(
        &self,
        read: Option<&Version>,
        definition: (Fields, Vec<String>),
        properties: BTreeMap<String, String>,
        settings: &Settings,
    ) -> Result<DeltaWrite> {
        let plan = Plan::new(self, read, definition, properties, None);
        check_types(&plan.columns)?;
        let staging = Staging::begin(self.store.clone(), self.root.clone(), settings)?;
        Ok(DeltaWrite {
            plan,
            staging,
            spec: Bytes::new(),
            reads_table: false,
            partitions: Vec::new(),
        })
    }

    /// Tasks will give the columns, which are those of `read` and then any new ones. `None` if the
    /// write's transaction has already been made.
    pub fn begin(
        &self,
        read: Option<&Version>,
        definition: (Fields, Vec<String>),
        properties: BTreeMap<String, String>,
        (mut options, transaction): (Options, Option<Transaction>),
        settings: &Settings,
    ) -> Result<Option<DeltaWrite>> {
        let given = (options.clone(), transaction.clone());
        let plan = Plan::new(self, read, definition, properties, transaction);
        if read.map(|version| version.covers(plan.transaction.as_ref())).transpose()? == Some(true)
        {
            return Ok(None);
        }
        let rows = Arc::new(Schema::new(
            types::parts(&types::plain(&DataType::Struct(plan.columns.clone()))).to_vec(),
        ));
        let parquet = ParquetEncoding::new(&mut options, settings)?;
        let mut spec = FileSpec::new(
            &self.access.storage,
            Arc::clone(&rows),
            &plan.partitioned_by,
            &mut options,
            settings,
            |_, _, _| Ok(Box::new(parquet.clone())),
        )?;
        options.finish(&crate::options::RULES, Direction::Writing)?;
        check_types(&plan.columns)?;
        // The kernel needs the folder to be there.
        let staging = Staging::begin(self.store.clone(), self.root.clone(), settings)?;
        let (stored, columns, logged) = plan.layout().or_else(|cause| {
            Err(if plan.is_forestalled()? { plan.conflict("created") } else { self.failure(cause) })
        })?;
        if plan.layout().is_ok_and(|(again, ..)| again != stored) {
            // Where columns are mapped, each transaction draws new names for new ones.
            let definition = (plan.columns, plan.partitioned_by);
            self.define(read, definition.clone(), plan.properties, settings)?;
            return match read {
                None => self.begin(
                    Some(&self.existing()?),
                    definition,
                    BTreeMap::new(),
                    given,
                    settings,
                ),
                Some(_) => {
                    Err(refusal(WRITE_CONFLICT, "The table has gained its new columns. Try again."))
                }
            };
        }
        let in_files: Schema = (&stored).try_into_arrow()?;
        if in_files.fields().len() == rows.fields().len() {
            // Some tables, such as those for Iceberg's readers, keep partition columns in files too.
            spec.columns = (0..rows.fields().len()).collect();
        }
        let statistics = StatisticsSpec { columns, schema: stored };
        spec.encoding = Box::new(WithStatistics { parquet, statistics });
        (spec.stored, spec.zone, spec.writes_empty_file) = (in_files.into(), Zone::UTC, false);
        spec.folders.iter_mut().zip(logged).for_each(|((name, _), logged)| *name = logged);
        let partitions = spec
            .folders
            .iter()
            .map(|(name, at)| (name.clone(), rows.field(*at).data_type().clone()))
            .collect();
        let spec = task_spec(&spec.at(&staging.area))?;
        Ok(Some(DeltaWrite { plan, staging, spec, reads_table: false, partitions }))
    }
}

fn check_types(columns: &Fields) -> Result<()> {
    if let Some(column) = columns.iter().find(|column| has_user_type(&Shape::declared(column))) {
        let message = format!(
            "Writing the user-defined type of `{}` to a Delta table is not supported. Store its \
             values, as vector_to_array or unwrap_udt gives them.",
            column.name()
        );
        return Err(refusal("DELTA_UNSUPPORTED_DATA_TYPES", message));
    }
    let Some(field) = columns.iter().find(|column| types::holds(column.data_type(), is_unwritable))
    else {
        return Ok(());
    };
    let (name, type_name) = (field.name(), types::sql(field.data_type()));
    Err(refusal(
        "DELTA_UNSUPPORTED_DATA_TYPES",
        format!("Writing the {type_name} column `{name}` to a Delta table is not supported."),
    ))
}

fn has_user_type(shape: &Shape) -> bool {
    shape.user_type.is_some() || shape.parts.iter().any(has_user_type)
}

fn is_unwritable(data_type: &DataType) -> bool {
    [DataType::Null, types::VARIANT, types::CALENDAR_INTERVAL].contains(data_type)
        || firesteel_functions::interval::IntervalType::of(data_type).is_some()
}
