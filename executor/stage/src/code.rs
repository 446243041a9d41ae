//! A stage as the bytes that go from the driver to each executor.

use std::sync::Arc;

use bytes::Bytes;
use datafusion_common::Result;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::PhysicalProtoConverterExtension;
use datafusion_proto::protobuf::PhysicalPlanNode;
use prost::Message;

use crate::codec::Codec;
use crate::nesting::Converter;
use crate::{KeySource, Repartition};

/// Where a stage's rows go.
#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Sink {
    #[prost(message, tag = 1)]
    Shuffle(Repartition),
    /// To the driver, as blocks.
    #[prost(message, tag = 2)]
    Driver(()),
    /// Into files, by a publisher's spec. The driver gets each task's manifest.
    #[prost(bytes = "bytes", tag = 3)]
    Files(Bytes),
    /// Into a checkpoint's files, by a `PartSpec` as JSON. The driver gets two chunks from each task:
    /// its manifest, and its number of rows.
    #[prost(bytes = "bytes", tag = 6)]
    Checkpoint(Bytes),
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct StageCode {
    #[prost(oneof = "Sink", tags = "1, 2, 3, 6")]
    pub(crate) sink: Option<Sink>,
    #[prost(message, required, tag = 4)]
    pub(crate) plan: PhysicalPlanNode,
    /// They are loaded first; the plan's key filters refer to them by position.
    #[prost(message, repeated, tag = 5)]
    pub(crate) key_sources: Vec<KeySource>,
}

pub fn encode_stage(plan: &Arc<dyn ExecutionPlan>, sink: Sink) -> Result<Bytes> {
    let codec = Codec::default();
    let plan = Converter::default().execution_plan_to_proto(plan, &codec)?;
    let code = StageCode { sink: Some(sink), plan, key_sources: codec.into_key_sources() };
    Ok(code.encode_to_vec().into())
}
