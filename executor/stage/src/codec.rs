//! Teaches DataFusion's protobuf our plan nodes and functions.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use bytes::Bytes;
use datafusion_common::{Result, internal_datafusion_err, internal_err};
use datafusion_execution::TaskContext;
use datafusion_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::{self, PhysicalExprNode};
use firesteel_functions::codec as functions;
use firesteel_storage::{Scan, ScanExec};
use parking_lot::Mutex;
use prost::Message;

use crate::nesting::Converter;
use crate::{KeyFilter, KeySet, KeySource, Step, StepExec};

/// A step or a scan.
#[derive(Message)]
struct Node {
    #[prost(
        oneof = "Step",
        tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 16, 17, 18, 22, 23"
    )]
    step: Option<Step>,
    #[prost(message, optional, tag = 20)]
    scan: Option<ScanNode>,
    #[prost(message, required, tag = 21)]
    schema: protobuf::Schema,
}

#[derive(Message)]
struct ScanNode {
    #[prost(bytes = "bytes", tag = 1)]
    scan: Bytes,
    #[prost(message, repeated, tag = 2)]
    filters: Vec<PhysicalExprNode>,
    #[prost(message, repeated, tag = 3)]
    hints: Vec<HintNode>,
}

#[derive(Message)]
struct HintNode {
    #[prost(message, required, tag = 1)]
    key: PhysicalExprNode,
    #[prost(uint32, tag = 2)]
    source: u32,
}

/// Encoding gathers the key sources that a plan needs; decoding is given their loaded sets.
#[derive(Debug, Default)]
pub(crate) struct Codec {
    key_sources: Mutex<Vec<KeySource>>,
    key_sets: Vec<Arc<KeySet>>,
}

impl Codec {
    pub(crate) fn with_keys(sources: Vec<KeySource>, key_sets: Vec<Arc<KeySet>>) -> Self {
        Self { key_sources: Mutex::new(sources), key_sets }
    }

    pub(crate) fn into_key_sources(self) -> Vec<KeySource> {
        self.key_sources.into_inner()
    }

    fn encode_scan(
        &self,
        scan: &ScanExec,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<ScanNode> {
        let encode = |expr| converter.physical_expr_to_proto(expr, self);
        let hints = scan.hints().iter().map(|hint| {
            let Some(KeyFilter { key, source, .. }) = hint.downcast_ref() else {
                return internal_err!("{hint} is no key filter");
            };
            let key = encode(key)?;
            let mut sources = self.key_sources.lock();
            sources.push(KeySource::clone(source));
            Ok(HintNode { key, source: sources.len() as u32 - 1 })
        });
        Ok(ScanNode {
            scan: scan.scan().to_bytes()?,
            filters: scan.filters().iter().map(encode).collect::<Result<_>>()?,
            hints: hints.collect::<Result<_>>()?,
        })
    }

    fn decode_scan(
        &self,
        node: &ScanNode,
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<ScanExec> {
        let scan = Arc::new(Scan::from_bytes(&node.scan)?);
        let context = PhysicalPlanDecodeContext::new(context, self);
        let decode = |expr| converter.proto_to_physical_expr(expr, scan.table_schema(), &context);
        let filters = node.filters.iter().map(decode).collect::<Result<_>>()?;
        let hints = node.hints.iter().map(|hint| {
            let source = Arc::new(self.key_sources.lock()[hint.source as usize].clone());
            let set = self.key_sets.get(hint.source as usize).cloned();
            Ok(Arc::new(KeyFilter { key: decode(&hint.key)?, source, set })
                as Arc<dyn PhysicalExpr>)
        });
        let hints = hints.collect::<Result<_>>()?;
        Ok(ScanExec::new(scan, filters, hints))
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let step = plan.downcast_ref::<StepExec>().map(|exec| exec.step().clone());
        let scan = plan.downcast_ref().map(|scan| self.encode_scan(scan, converter)).transpose()?;
        if step.is_none() && scan.is_none() {
            return internal_err!("{} cannot be sent to executors", plan.name());
        }
        bytes.extend(Node { step, scan, schema: encode_schema(&plan.schema())? }.encode_to_vec());
        Ok(())
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let node: Node = decode_message(bytes)?;
        let schema = decode_schema(&node.schema)?;
        match (node.step, node.scan) {
            (Some(step), _) => Ok(StepExec::plan(step, schema, inputs.first().cloned())),
            (_, Some(scan)) => {
                Ok(Arc::new(self.decode_scan(&scan, context, converter)?.with_schema(schema)))
            }
            _ => internal_err!("the driver sent an operator that this executor does not know"),
        }
    }

    fn try_encode_udf(&self, function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        let body =
            |body: &_| Ok(Converter::default().physical_expr_to_proto(body, self)?.encode_to_vec());
        functions::encode_scalar(function, body).map(|encoded| bytes.extend(encoded))
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        functions::decode_scalar(name, bytes, |body, schema| {
            let context = TaskContext::default();
            let context = PhysicalPlanDecodeContext::new(&context, self);
            Converter::default().proto_to_physical_expr(&decode_message(body)?, schema, &context)
        })
    }

    fn try_encode_udaf(&self, function: &AggregateUDF, bytes: &mut Vec<u8>) -> Result<()> {
        functions::encode_aggregate(function).map(|encoded| bytes.extend(encoded))
    }

    fn try_decode_udaf(&self, name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
        functions::decode_aggregate(name, bytes)
    }

    fn try_decode_udwf(&self, name: &str, _: &[u8]) -> Result<Arc<WindowUDF>> {
        functions::decode_window(name)
    }
}

pub(crate) fn decode_message<T: Message + Default>(bytes: &[u8]) -> Result<T> {
    T::decode(bytes)
        .map_err(|error| internal_datafusion_err!("a stage's code is malformed: {error}"))
}

pub(crate) fn encode_schema(schema: &Schema) -> Result<protobuf::Schema> {
    Ok(schema.try_into()?)
}

pub(crate) fn decode_schema(schema: &protobuf::Schema) -> Result<SchemaRef> {
    Ok(Arc::new(schema.try_into()?))
}
