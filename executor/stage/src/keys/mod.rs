//! Filters that cross stages: a scan skips rows whose key the other side of a join does not have.
//!
//! Each executor builds the set of keys from a finished shuffle, so the keys never pass through the
//! driver, and a set is recomputed like any other broadcast.

mod set;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_expr::ColumnarValue;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_proto::protobuf;

use crate::ReadShuffle;
use crate::codec::{decode_schema, encode_schema};
pub use set::KeySet;

/// The join keys of one side of a join: one column of a whole shuffle.
#[derive(Clone, PartialEq, prost::Message)]
pub struct KeySource {
    #[prost(message, required, tag = 1)]
    read: ReadShuffle,
    #[prost(message, required, tag = 2)]
    key: protobuf::Schema,
}

impl KeySource {
    /// Takes a `read` of one partition, whose only column is the one in `key`.
    pub fn new(read: ReadShuffle, key: &Schema) -> Result<Self> {
        Ok(Self { read, key: encode_schema(key)? })
    }

    /// The read that yields the keys.
    pub fn read(&self) -> &ReadShuffle {
        &self.read
    }

    /// The schema of what [`Self::read`] yields: the key column alone.
    pub fn schema(&self) -> Result<SchemaRef> {
        decode_schema(&self.key)
    }
}

/// A scan's filter that is false for a row whose key is null or surely absent from a [`KeySource`].
#[derive(Debug, Clone)]
pub struct KeyFilter {
    pub(crate) key: Arc<dyn PhysicalExpr>,
    pub(crate) source: Arc<KeySource>,
    /// The source's keys. Only executors have them.
    pub(crate) set: Option<Arc<KeySet>>,
}

impl KeyFilter {
    /// Tests the values of `key` against `source`. It can be evaluated only on an executor.
    pub fn new(key: Arc<dyn PhysicalExpr>, source: KeySource) -> Self {
        Self { key, source: Arc::new(source), set: None }
    }
}

impl PhysicalExpr for KeyFilter {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, _: &Schema) -> Result<bool> {
        Ok(false)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let set = self.set.as_ref();
        let set = set.ok_or_else(|| internal_datafusion_err!("{self} was not loaded"))?;
        let keys = self.key.evaluate(batch)?.into_array(batch.num_rows())?;
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(set.may_contain(&keys)?, None))))
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        vec![&self.key]
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn PhysicalExpr>>,
    ) -> Result<Arc<dyn PhysicalExpr>> {
        Ok(Arc::new(Self { key: children.swap_remove(0), ..Arc::unwrap_or_clone(self) }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for KeyFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in shuffle {}", self.key, self.source.read.shuffle)
    }
}

impl PartialEq for KeyFilter {
    fn eq(&self, other: &Self) -> bool {
        self.key.eq(&other.key) && self.source == other.source
    }
}

impl Eq for KeyFilter {}

impl Hash for KeyFilter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}
