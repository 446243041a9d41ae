//! Serialises the functions of a plan, so that executors can run it.
//!
//! A DataFusion function travels as its name alone. A function of this crate travels as an Arrow
//! schema: the first field has the result's type, and its name holds the other details as JSON.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use datafusion_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use datafusion_physical_expr::PhysicalExpr;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::aggregate::{Approximate, Fold, Sum};
use crate::context::Rules;
use crate::kernel::{KernelCall, Lambda};

/// A call's rules and origin, and each lambda's arity, first captured argument and body.
type Details = (Rules, Option<Arc<str>>, Vec<(usize, usize, Vec<u8>)>);

/// The bytes that [`decode_scalar`] needs besides the function's name: none for a DataFusion
/// function. `encode_body` serialises the body of each lambda.
pub fn encode_scalar(
    function: &ScalarUDF,
    encode_body: impl Fn(&Arc<dyn PhysicalExpr>) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let Some(call) = function.inner().downcast_ref::<KernelCall>() else { return Ok(Vec::new()) };
    let lambdas = call
        .lambdas
        .iter()
        .map(|lambda| Ok((lambda.arity, lambda.first_captured, encode_body(&lambda.body)?)));
    let details: Details = (call.rules, call.origin.clone(), lambdas.collect::<Result<_>>()?);
    let schemas =
        call.lambdas.iter().map(|lambda| DataType::Struct(lambda.schema.fields().clone()));
    encode(&details, [call.returns.clone()].into_iter().chain(schemas))
}

/// Restores a function from its name and what [`encode_scalar`] gave. Fails for an unknown name or
/// malformed bytes.
pub fn decode_scalar(
    name: &str,
    bytes: &[u8],
    decode_body: impl Fn(&[u8], &Schema) -> Result<Arc<dyn PhysicalExpr>>,
) -> Result<Arc<ScalarUDF>> {
    if bytes.is_empty() {
        return find(name, datafusion_functions::all_default_functions(), ScalarUDF::name);
    }
    let ((rules, origin, lambdas), types): (Details, _) = decode(bytes)?;
    let lambdas =
        lambdas.into_iter().zip(&types[1..]).map(|((arity, first_captured, body), input_type)| {
            let schema = Arc::new(Schema::new(crate::types::parts(input_type).to_vec()));
            Ok(Lambda { arity, first_captured, body: decode_body(&body, &schema)?, schema })
        });
    let lambdas = lambdas.collect::<Result<_>>()?;
    Ok(Arc::new(
        KernelCall { origin, lambdas, ..KernelCall::new(name, rules, types[0].clone())? }.into(),
    ))
}

/// The bytes that [`decode_aggregate`] needs besides the function's name: none for a DataFusion
/// function.
pub fn encode_aggregate(function: &AggregateUDF) -> Result<Vec<u8>> {
    if let Some(fold) = function.inner().downcast_ref::<Fold>() {
        return encode(&fold.summary, [DataType::Null]);
    }
    if let Some(approximate) = function.inner().downcast_ref::<Approximate>() {
        return encode(&approximate.percentiles, [DataType::Null]);
    }
    let sum = function.inner().downcast_ref::<Sum>();
    sum.map_or(Ok(Vec::new()), |sum| encode(&sum.rules, [sum.returns.clone()]))
}

/// Restores an aggregate function from its name and what [`encode_aggregate`] gave. Fails for an
/// unknown name or malformed bytes.
pub fn decode_aggregate(name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
    match name {
        _ if bytes.is_empty() => {
            let all = datafusion_functions_aggregate::all_default_aggregate_functions();
            find(name, all, AggregateUDF::name)
        }
        Approximate::NAME => decode(bytes).map(|(percentiles, _)| Approximate::udaf(percentiles)),
        Fold::NAME => decode(bytes).map(|(summary, _)| Fold::udaf(summary)),
        _ => decode(bytes).map(|(rules, types)| Sum::udaf(rules, types[0].clone())),
    }
}

/// Finds a window function by name, or fails. All of them are DataFusion's, so none needs bytes.
pub fn decode_window(name: &str) -> Result<Arc<WindowUDF>> {
    find(name, datafusion_functions_window::all_default_window_functions(), WindowUDF::name)
}

fn find<F>(name: &str, all: Vec<Arc<F>>, name_of: fn(&F) -> &str) -> Result<Arc<F>> {
    let found = all.into_iter().find(|function| name_of(function) == name);
    found.ok_or_else(|| internal_datafusion_err!("this executor has no function {name}"))
}

fn malformed(cause: impl std::fmt::Display) -> DataFusionError {
    internal_datafusion_err!("a function's encoding is malformed: {cause}")
}

fn encode(details: &impl Serialize, types: impl IntoIterator<Item = DataType>) -> Result<Vec<u8>> {
    let mut details = serde_json::to_string(details).map_err(malformed)?;
    let fields = types
        .into_iter()
        .map(|data_type| Field::new(std::mem::take(&mut details), data_type, true));
    let schema = Schema::new(fields.collect::<Vec<_>>());
    Ok(StreamWriter::try_new(Vec::new(), &schema)?.into_inner()?)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, Vec<DataType>)> {
    let schema = StreamReader::try_new(bytes, None)?.schema();
    let first = schema.fields().first().ok_or_else(|| malformed("it has no field"))?;
    let types = schema.fields().iter().map(|field| field.data_type().clone());
    Ok((serde_json::from_str(first.name()).map_err(malformed)?, types.collect()))
}
