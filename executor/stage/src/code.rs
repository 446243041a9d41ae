//! A stage as the bytes that go from the driver to each executor.

use std::sync::Arc;

use bytes::Bytes;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::TaskContext;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalPlanDecodeContext, PhysicalProtoConverterExtension};
use datafusion_proto::protobuf::PhysicalPlanNode;
use prost::Message;

use crate::codec::{Codec, decode_message};
use crate::nesting::Converter;
use crate::{KeySet, KeySource, Repartition};

/// Where a stage's rows go.
#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Sink {
    /// Into the task's map output.
    #[prost(message, tag = 1)]
    Shuffle(Repartition),
    /// To the driver, as blocks.
    #[prost(message, tag = 2)]
    Driver(()),
    /// Into a table's or a folder's files, by the write's task spec. The driver gets each task's
    /// manifest.
    #[prost(bytes = "bytes", tag = 3)]
    Files(Bytes),
    /// Into a checkpoint's files, by a `PartSpec` as JSON. The driver gets two chunks from each task:
    /// its manifest, and its number of rows.
    #[prost(bytes = "bytes", tag = 6)]
    Checkpoint(Bytes),
}

#[derive(Clone, PartialEq, prost::Message)]
struct StageCode {
    #[prost(oneof = "Sink", tags = "1, 2, 3, 6")]
    sink: Option<Sink>,
    #[prost(message, required, tag = 4)]
    plan: PhysicalPlanNode,
    /// They are loaded first; the plan's key filters refer to them by position.
    #[prost(message, repeated, tag = 5)]
    key_sources: Vec<KeySource>,
}

/// The bytes from which executors run `plan` into `sink`. Refuses a plan with an operator or a
/// function that cannot be sent.
pub fn encode_stage(plan: &Arc<dyn ExecutionPlan>, sink: Sink) -> Result<Bytes> {
    let codec = Codec::default();
    let plan = Converter::default().execution_plan_to_proto(plan, &codec)?;
    let code = StageCode { sink: Some(sink), plan, key_sources: codec.into_key_sources() };
    Ok(code.encode_to_vec().into())
}

/// A stage that an executor has received. Its plan can be built once its key sources are loaded.
pub struct ReceivedStage {
    /// Where the plan's rows go.
    pub sink: Sink,
    /// The shuffles whose keys the plan's scans are filtered by.
    pub key_sources: Vec<KeySource>,
    plan: PhysicalPlanNode,
}

impl ReceivedStage {
    /// Reads the bytes that [`encode_stage`] gave, and refuses any others.
    pub fn decode(code: &[u8]) -> Result<Self> {
        let StageCode { sink, plan, key_sources } = decode_message(code)?;
        let sink = sink.ok_or_else(|| internal_datafusion_err!("a stage has no sink"))?;
        Ok(Self { sink, key_sources, plan })
    }

    /// Builds the plan, given a set for each key source, in order.
    ///
    /// If `is_measured`, each operator has a [`Step::Measured`](crate::Step::Measured) above it.
    pub fn plan(
        &self,
        key_sets: Vec<KeySet>,
        is_measured: bool,
        context: &TaskContext,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let key_sets = key_sets.into_iter().map(Arc::new).collect();
        let codec = Codec::with_keys(self.key_sources.clone(), key_sets);
        let converter = if is_measured { Converter::measuring() } else { Converter::default() };
        converter
            .proto_to_execution_plan(&self.plan, &PhysicalPlanDecodeContext::new(context, &codec))
    }
}
