//! Lets plans and expressions of any depth through protobuf.
//!
//! prost refuses messages nested 100 deep, and lifting that would lift it for every service too.
//! So every few levels a subtree is wrapped as bytes, which are decoded on their own.

use std::cell::Cell;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion_common::Result;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::projection::ProjectionExec;
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr_with_converter;
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalPlanNodeExt,
    PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::physical_expr_node::ExprType;
use datafusion_proto::protobuf::physical_plan_node::PhysicalPlanType;
use datafusion_proto::protobuf::{
    PhysicalExprNode, PhysicalExtensionExprNode, PhysicalExtensionNode, PhysicalPlanNode,
};
use prost::Message;

use crate::codec::decode_message;
use crate::{Step, StepExec};

const LEVELS_PER_MESSAGE: usize = 12;
const WRAPPER: &str = "firesteel.subtree";

#[derive(Default)]
pub(crate) struct Converter {
    depth: Cell<usize>,
    /// The number of the next operator, if those that are decoded are to be measured.
    measured: Cell<Option<u32>>,
}

impl Converter {
    pub(crate) fn measuring() -> Self {
        Self { measured: Cell::new(Some(0)), ..Self::default() }
    }

    fn descend<T: Message>(
        &self,
        convert: impl FnOnce() -> Result<T>,
        wrap: impl FnOnce(Vec<u8>) -> T,
    ) -> Result<T> {
        let depth = self.depth.get() + 1;
        self.depth.set(depth);
        let node = convert()?;
        self.depth.set(depth - 1);
        Ok(if depth.is_multiple_of(LEVELS_PER_MESSAGE) { wrap(node.encode_to_vec()) } else { node })
    }
}

impl PhysicalProtoConverterExtension for Converter {
    #[recursive::recursive]
    fn execution_plan_to_proto(
        &self,
        plan: &Arc<dyn ExecutionPlan>,
        codec: &dyn PhysicalExtensionCodec,
    ) -> Result<PhysicalPlanNode> {
        let convert =
            || PhysicalPlanNode::try_from_physical_plan_with_converter(plan.clone(), codec, self);
        self.descend(convert, |node| {
            let wrapper =
                PhysicalExtensionNode { node, inputs: vec![], plan_name: Some(WRAPPER.into()) };
            PhysicalPlanNode { physical_plan_type: Some(PhysicalPlanType::Extension(wrapper)) }
        })
    }

    #[recursive::recursive]
    fn proto_to_execution_plan(
        &self,
        proto: &PhysicalPlanNode,
        context: &PhysicalPlanDecodeContext<'_>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        match &proto.physical_plan_type {
            Some(PhysicalPlanType::Extension(node)) if node.plan_name() == WRAPPER => {
                self.proto_to_execution_plan(&decode_message(&node.node)?, context)
            }
            _ => {
                let plan = self.default_proto_to_execution_plan(proto, context)?;
                let Some(number) = self.measured.get() else {
                    let is_projection = plan.downcast_ref::<ProjectionExec>().is_some();
                    return Ok(if is_projection {
                        StepExec::over(Step::Project(()), plan)
                    } else {
                        plan
                    });
                };
                self.measured.set(Some(number + 1));
                Ok(StepExec::over(Step::Measured(number), plan))
            }
        }
    }

    #[recursive::recursive]
    fn physical_expr_to_proto(
        &self,
        expr: &Arc<dyn PhysicalExpr>,
        codec: &dyn PhysicalExtensionCodec,
    ) -> Result<PhysicalExprNode> {
        let convert = || serialize_physical_expr_with_converter(expr, codec, self);
        self.descend(convert, |expr| {
            let wrapper =
                PhysicalExtensionExprNode { expr, inputs: vec![], expr_name: Some(WRAPPER.into()) };
            PhysicalExprNode { expr_id: None, expr_type: Some(ExprType::Extension(wrapper)) }
        })
    }

    #[recursive::recursive]
    fn proto_to_physical_expr(
        &self,
        proto: &PhysicalExprNode,
        schema: &Schema,
        context: &PhysicalPlanDecodeContext<'_>,
    ) -> Result<Arc<dyn PhysicalExpr>> {
        match &proto.expr_type {
            Some(ExprType::Extension(node)) if node.expr_name() == WRAPPER => {
                self.proto_to_physical_expr(&decode_message(&node.expr)?, schema, context)
            }
            _ => self.default_proto_to_physical_expr(proto, schema, context),
        }
    }
}
