//! The types that Avro has and Spark reads as others.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray, UInt32Array, UnionArray};
use arrow::compute::{cast, interleave, take};
use arrow::datatypes::{DataType, Field};
use arrow::error::ArrowError;
use serde_json::Value;

use firesteel_storage::nested::map_leaves;

/// Spark reads these as the types beneath them.
const IGNORED_LOGICAL_TYPES: [&str; 3] = ["uuid", "time-millis", "duration"];

/// Removes from a schema the logical types that Spark does not act on.
pub fn simplify(schema: &mut Value) {
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(simplify),
        Value::Object(entries) => {
            let logical = entries.get("logicalType").and_then(Value::as_str);
            if logical.is_some_and(|name| IGNORED_LOGICAL_TYPES.contains(&name)) {
                entries.remove("logicalType");
            }
            entries.values_mut().for_each(simplify);
        }
        _ => {}
    }
}

/// The array with Spark's type for each union within it.
///
/// That is the wider of two integers or of two floats, and otherwise a struct with a field for each
/// member, of which one is set.
pub fn without_unions(values: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    map_leaves(values, &|leaf| leaf.as_union_opt().map_or_else(|| Ok(Arc::clone(leaf)), flattened))
}

fn flattened(union: &UnionArray) -> Result<ArrayRef, ArrowError> {
    use DataType::{Float32, Float64, Int32, Int64};
    let (mut ids, mut members) = (Vec::new(), Vec::new());
    for (id, field) in union.fields().iter().filter(|(_, field)| !field.data_type().is_null()) {
        let offset = |row| (union.type_id(row) == id).then(|| union.value_offset(row) as u32);
        let offsets: UInt32Array = (0..union.len()).map(offset).collect();
        members.push((field, take(&without_unions(union.child(id))?, &offsets, None)?));
        ids.push(id);
    }
    let kinds: Vec<_> = members.iter().map(|(field, _)| field.data_type()).collect();
    let wider = match kinds[..] {
        [] => return Ok(arrow::array::new_null_array(&DataType::Null, union.len())),
        [_] => return Ok(members.swap_remove(0).1),
        [Int32, Int64] | [Int64, Int32] => Int64,
        [Float32, Float64] | [Float64, Float32] => Float64,
        _ => {
            let field = |(place, (_, member)): (usize, &(_, ArrayRef))| {
                Field::new(format!("member{place}"), member.data_type().clone(), true)
            };
            let fields = members.iter().enumerate().map(field).collect();
            let is_set = union.type_ids().iter().map(|id| ids.contains(id)).collect();
            let members = members.into_iter().map(|(_, member)| member).collect();
            return Ok(Arc::new(StructArray::try_new(fields, members, Some(is_set))?));
        }
    };
    let (first, second) = (cast(&members[0].1, &wider)?, cast(&members[1].1, &wider)?);
    let source = |row| (usize::from(union.type_id(row) == ids[1]), row);
    interleave(&[&*first, &*second], &(0..union.len()).map(source).collect::<Vec<_>>())
}
