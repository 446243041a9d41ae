//! A scan: the splits that a source plans, and how tasks read them.

mod exec;
mod filter;
pub mod metadata;
pub mod packing;
mod partition;
pub mod predicate;
pub mod pruning;
pub mod rows;
mod source;
pub mod window;

use crate::files::ahead::{FetchPlan, Fetches, ReadAhead};
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use bytes::Bytes;
use datafusion_common::{Result, internal_datafusion_err};
use prost::Message;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use exec::{ReadBudget, ReadProgress, ScanExec};
pub use source::{ScanLeaf, ScanSource};

use self::window::Window;
use crate::error::bad_message;

/// A part of a source that one task reads. Only the source knows what it says.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct Split {
    #[prost(bytes = "bytes", tag = 1)]
    description: Bytes,
    /// How much reading it takes.
    #[prost(uint64, tag = 2)]
    pub bytes: u64,
}

impl Split {
    /// A split that takes `bytes` of reading, and that [`Self::description`] gives back.
    pub fn new(description: &impl Serialize, bytes: u64) -> Result<Self> {
        Ok(Self {
            description: serde_json::to_vec(description).map_err(bad_message)?.into(),
            bytes,
        })
    }

    /// What the source put into it.
    pub fn description<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.description).map_err(bad_message)
    }
}

/// Opens a source's splits on an executor. It travels there with the stage's code.
#[typetag::serde]
pub trait SplitOpener: Send + Sync + fmt::Debug {
    /// Starts reading the columns of `table` at the ascending places `needed`. `fetches` is set if
    /// the opener is remote.
    fn open(
        &self,
        split: &Split,
        table: &Schema,
        needed: &[usize],
        fetches: Option<Fetches>,
    ) -> Result<Window>;

    /// Whether some of its splits lie in an object store, so that they are fetched ahead.
    fn is_remote(&self) -> bool {
        false
    }

    /// What reading a split will need from an object store. An error shows when it is opened.
    fn fetch_plan(&self, _split: &Split) -> FetchPlan {
        None
    }

    /// Turns an error into success if the program has chosen to skip the rest of such a split.
    fn pardon(&self, error: datafusion_common::DataFusionError) -> Result<()> {
        Err(error)
    }
}

/// What all the tasks of a scan share.
#[derive(Debug, Serialize, Deserialize)]
pub struct ScanHeader {
    /// What plans call the source.
    pub name: String,
    /// All the source's columns.
    #[serde(with = "crate::schema::as_ipc")]
    pub schema: SchemaRef,
    /// The places of the columns that the scan gives.
    pub projection: Vec<usize>,
    /// An estimate of the rows that pruning left, before any is filtered.
    pub rows: u64,
    /// Reads the splits.
    pub opener: Box<dyn SplitOpener>,
}

/// The plan for reading a source, pruned and cut into partitions. An executor parses only the
/// splits of the tasks that it runs.
#[derive(Debug)]
pub struct Scan {
    header: ScanHeader,
    partitions: Vec<Partition>,
}

#[derive(Clone, Message)]
struct Partition {
    #[prost(message, repeated, tag = 1)]
    splits: Vec<Split>,
}

#[derive(Message)]
struct Encoded {
    #[prost(bytes = "vec", tag = 1)]
    header: Vec<u8>,
    #[prost(message, repeated, tag = 2)]
    partitions: Vec<Partition>,
}

impl Scan {
    /// A scan with a task for each list of splits, or with one that reads nothing.
    pub fn new(header: ScanHeader, mut partitions: Vec<Vec<Split>>) -> Self {
        partitions.resize(partitions.len().max(1), Vec::new());
        Self {
            header,
            partitions: partitions.into_iter().map(|splits| Partition { splits }).collect(),
        }
    }

    /// As it travels to executors.
    pub fn to_bytes(&self) -> Result<Bytes> {
        let header = serde_json::to_vec(&self.header).map_err(bad_message)?;
        Ok(Encoded { header, partitions: self.partitions.clone() }.encode_to_vec().into())
    }

    /// The reverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &Bytes) -> Result<Self> {
        let Encoded { header, partitions } = Encoded::decode(bytes.clone())
            .map_err(|cause| internal_datafusion_err!("a scan is malformed: {cause}"))?;
        Ok(Self { header: serde_json::from_slice(&header).map_err(bad_message)?, partitions })
    }

    /// At least one, even with nothing to read.
    pub fn partitions(&self) -> usize {
        self.partitions.len()
    }

    /// The bytes that each partition reads.
    pub fn input_bytes(&self) -> Vec<u64> {
        let bytes = |partition: &Partition| partition.splits.iter().map(|split| split.bytes).sum();
        self.partitions.iter().map(bytes).collect()
    }

    /// An estimate of the rows that pruning left, before any is filtered.
    pub fn rows(&self) -> u64 {
        self.header.rows
    }

    /// All the source's columns.
    pub fn table_schema(&self) -> &SchemaRef {
        &self.header.schema
    }

    /// Starts fetching a partition's bytes, if they lie in an object store.
    fn read_ahead(self: &Arc<Self>, partition: usize, budget: u64) -> Option<Arc<ReadAhead>> {
        let (scan, count) = (Arc::clone(self), self.partitions.get(partition)?.splits.len());
        let plan =
            move |split| scan.header.opener.fetch_plan(&scan.partitions[partition].splits[split]);
        self.header.opener.is_remote().then(|| ReadAhead::start((0..count).map(plan), budget))
    }

    fn output_schema(&self) -> SchemaRef {
        let ScanHeader { schema, projection, .. } = &self.header;
        let fields = projection.iter().map(|&place| Arc::clone(&schema.fields()[place]));
        Schema::new(fields.collect::<Vec<_>>()).into()
    }
}

impl fmt::Display for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, partitions={}", self.header.name, self.partitions())
    }
}
