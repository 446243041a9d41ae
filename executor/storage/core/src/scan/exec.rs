//! A scan as a DataFusion operator, each partition of which stands alone.

use crate::files::ahead::{ReadAhead, USUAL_BUDGET};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Weak};

use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{Result, internal_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};

use super::Scan;
use super::partition::PartitionReader;

/// Told of the records and bytes that scans have just read, before any filter.
///
/// A task that wants to know adds one to its `SessionConfig` as an extension.
pub struct ReadProgress(pub Box<dyn Fn(u64, u64) + Send + Sync>);

/// How many bytes a task may hold that it has fetched ahead from an object store.
///
/// An executor adds one to its `SessionConfig` as an extension.
pub struct ReadBudget(pub u64);

/// Reads a scan's partitions, and applies its filters.
#[derive(Debug, Clone)]
pub struct ScanExec {
    scan: Arc<Scan>,
    filters: Vec<Arc<dyn PhysicalExpr>>,
    hints: Vec<Arc<dyn PhysicalExpr>>,
    properties: Arc<PlanProperties>,
    /// The fetches for the tasks that have yet to start, by partition.
    prepared: Arc<Mutex<HashMap<usize, Weak<ReadAhead>>>>,
}

impl ScanExec {
    /// Expressions name the table's columns by index, whatever the projection.
    ///
    /// Exactly the rows that pass the `filters` come out, less any that fail a hint: `hints` are
    /// applied only while they reject enough rows to pay.
    pub fn new(
        scan: Arc<Scan>,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        hints: Vec<Arc<dyn PhysicalExpr>>,
    ) -> Self {
        let properties = properties(&scan, scan.output_schema());
        Self { scan, filters, hints, properties, prepared: Arc::default() }
    }

    /// Gives the output's columns other names. Their types must stay.
    pub fn with_schema(self, schema: SchemaRef) -> Self {
        Self { properties: properties(&self.scan, schema), ..self }
    }

    /// Starts fetching for a task that will run soon. That goes on while the answer is kept.
    pub fn prepare(&self, partition: usize, budget: u64) -> Option<Arc<ReadAhead>> {
        let ahead = self.scan.read_ahead(partition, budget)?;
        self.prepared.lock().insert(partition, Arc::downgrade(&ahead));
        Some(ahead)
    }

    /// The splits, and how to read them.
    pub fn scan(&self) -> &Arc<Scan> {
        &self.scan
    }

    /// The conditions that every row it gives meets.
    pub fn filters(&self) -> &[Arc<dyn PhysicalExpr>] {
        &self.filters
    }

    /// The conditions that it applies only while they pay.
    pub fn hints(&self) -> &[Arc<dyn PhysicalExpr>] {
        &self.hints
    }
}

fn properties(scan: &Scan, schema: SchemaRef) -> Arc<PlanProperties> {
    Arc::new(PlanProperties::new(
        EquivalenceProperties::new(schema),
        Partitioning::UnknownPartitioning(scan.partitions()),
        EmissionType::Incremental,
        Boundedness::Bounded,
    ))
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "ScanExec: {}", self.scan)?;
        self.filters.iter().try_for_each(|filter| write!(f, ", filter={filter}"))?;
        self.hints.iter().try_for_each(|hint| write!(f, ", hint={hint}"))
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        "ScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        use datafusion_common::tree_node::TreeNodeIterator;
        self.filters.iter().chain(&self.hints).apply_until_stop(visit)
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        if partition >= self.scan.partitions() {
            return internal_err!("{} has no partition {partition}", self.scan);
        }
        let progress = context.session_config().get_extension();
        let budget = context.session_config().get_extension::<ReadBudget>();
        let budget = budget.map_or(USUAL_BUDGET, |budget| budget.0);
        let prepared = self.prepared.lock().remove(&partition).and_then(|ahead| ahead.upgrade());
        let ahead = prepared.inspect(|ahead| ahead.set_budget(budget));
        let ahead = ahead.or_else(|| self.scan.read_ahead(partition, budget));
        let reader = PartitionReader::new(self, partition, ahead, progress)?;
        let batches = futures::stream::try_unfold(reader, |mut reader| async {
            Ok(reader.next_batch().await?.map(|batch| (batch, reader)))
        });
        // Some operators poll an input again after it has ended.
        let batches = futures::StreamExt::fuse(batches);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
