//! Sends functions to executors.
//!
//! One of DataFusion's travels as its name alone. One of ours also takes its rules and its result's
//! type, as an Arrow schema.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use datafusion_expr::{AggregateUDF, ScalarUDF, WindowUDF};

use crate::aggregate::Sum;
use crate::context::Rules;
use crate::kernel::KernelCall;

pub fn encode_scalar(function: &ScalarUDF) -> Result<Vec<u8>> {
    let call = function.inner().downcast_ref::<KernelCall>();
    call.map_or(Ok(Vec::new()), |call| encode(call.rules, &call.returns))
}

pub fn decode_scalar(name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
    if bytes.is_empty() {
        return find(name, datafusion_functions::all_default_functions(), ScalarUDF::name);
    }
    let (rules, returns) = decode(bytes)?;
    KernelCall::udf(name, rules, returns)
}

pub fn encode_aggregate(function: &AggregateUDF) -> Result<Vec<u8>> {
    let sum = function.inner().downcast_ref::<Sum>();
    sum.map_or(Ok(Vec::new()), |sum| encode(sum.rules, &sum.returns))
}

pub fn decode_aggregate(name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
    if bytes.is_empty() {
        return find(
            name,
            datafusion_functions_aggregate::all_default_aggregate_functions(),
            AggregateUDF::name,
        );
    }
    decode(bytes).map(|(rules, returns)| Sum::udaf(rules, returns))
}

/// Every window function is DataFusion's.
pub fn encode_window(_: &WindowUDF) -> Result<Vec<u8>> {
    Ok(Vec::new())
}

pub fn decode_window(name: &str, _: &[u8]) -> Result<Arc<WindowUDF>> {
    find(name, datafusion_functions_window::all_default_window_functions(), WindowUDF::name)
}

fn find<F>(name: &str, all: Vec<Arc<F>>, name_of: fn(&F) -> &str) -> Result<Arc<F>> {
    let found = all.into_iter().find(|function| name_of(function) == name);
    found.ok_or_else(|| internal_datafusion_err!("this executor has no function {name}"))
}

fn malformed(cause: impl std::fmt::Display) -> DataFusionError {
    internal_datafusion_err!("a function's encoding is malformed: {cause}")
}

fn encode(rules: Rules, returns: &DataType) -> Result<Vec<u8>> {
    let field =
        Field::new(serde_json::to_string(&rules).map_err(malformed)?, returns.clone(), true);
    Ok(StreamWriter::try_new(Vec::new(), &Schema::new(vec![field]))?.into_inner()?)
}

fn decode(bytes: &[u8]) -> Result<(Rules, DataType)> {
    let schema = StreamReader::try_new(bytes, None)?.schema();
    let field = schema.fields().first().ok_or_else(|| malformed("it has no field"))?;
    Ok((serde_json::from_str(field.name()).map_err(malformed)?, field.data_type().clone()))
}
