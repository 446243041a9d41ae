//! Types in Spark's JSON, which is how PySpark writes a schema.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::Result;
use serde_json::{Value, json};

use crate::error::{error, unsupported};
use crate::interval::IntervalType;
use crate::{Shape, types};

/// Writes a type as `DataType.jsonValue()` does, with the nullability and metadata of `shape`.
pub fn to_json(data_type: &DataType, shape: &Shape) -> Value {
    let part = |index| to_json(&types::part(data_type, index), &shape.part(index));
    match data_type {
        _ if let Some(user_type) = &shape.user_type => Value::clone(user_type),
        DataType::List(_) => {
            json!({"type": "array", "elementType": part(0), "containsNull": shape.part(0).nullable})
        }
        DataType::Map(..) => {
            json!({"type": "map", "keyType": part(0), "valueType": part(1), "valueContainsNull": shape.part(1).nullable})
        }
        _ if types::is_struct(data_type) => {
            let fields = types::parts(data_type).iter().enumerate().map(|(index, field)| {
                let Shape { nullable, metadata, .. } = shape.part(index);
                let metadata = metadata.and_then(|text| text.parse().ok()).unwrap_or(json!({}));
                json!({"name": field.name(), "type": part(index), "nullable": nullable, "metadata": metadata})
            });
            json!({"type": "struct", "fields": fields.collect::<Vec<_>>()})
        }
        DataType::Int8 => json!("byte"),
        DataType::Int16 => json!("short"),
        DataType::Int32 => json!("integer"),
        DataType::Int64 => json!("long"),
        _ => json!(types::name(data_type)),
    }
}

/// Reads what [`to_json`] writes. Fails for malformed JSON, an unknown type or a collation.
pub fn from_json(described: &Value) -> Result<(DataType, Shape)> {
    let malformed = || {
        error("INVALID_JSON_DATA_TYPE", format!("This is no type: {:.200}", described.to_string()))
    };
    if let Some(name) = described.as_str() {
        return named(name).map_or_else(
            || unsupported(format!("the type {name}")),
            |data_type| Ok((data_type, Shape::default())),
        );
    }
    let part = |of: &Value, key: &str, flag: &str| -> Result<_> {
        let (data_type, shape) = from_json(&of[key])?;
        Ok((data_type, Shape { nullable: of[flag] != false, ..shape }))
    };
    let (data_type, parts) = match described["type"].as_str().ok_or_else(malformed)? {
        "array" => part(described, "elementType", "containsNull")
            .map(|(element, shape)| (types::array(element), vec![shape]))?,
        "map" => {
            let (key, value) = (
                from_json(&described["keyType"])?,
                part(described, "valueType", "valueContainsNull")?,
            );
            (types::map(key.0, value.0), vec![key.1, value.1])
        }
        "struct" => {
            let (mut fields, mut parts) = (Vec::new(), Vec::new());
            for field in described["fields"].as_array().ok_or_else(malformed)? {
                let ((data_type, shape), metadata) =
                    (part(field, "type", "nullable")?, &field["metadata"]);
                if metadata.get("__COLLATIONS").is_some() {
                    return unsupported("collations other than UTF8_BINARY");
                }
                let has_metadata = metadata.as_object().is_some_and(|entries| !entries.is_empty());
                fields.push((field["name"].as_str().ok_or_else(malformed)?.to_owned(), data_type));
                parts.push(Shape {
                    metadata: has_metadata.then(|| metadata.to_string().into()),
                    ..shape
                });
            }
            (types::structure(fields), parts)
        }
        "udt" => {
            let (data_type, shape) = from_json(&described["sqlType"])?;
            return Ok((
                data_type,
                Shape { user_type: Some(Arc::new(described.clone())), ..shape },
            ));
        }
        _ => return Err(malformed()),
    };
    Ok((data_type, Shape::default().with_parts(parts)))
}

fn named(name: &str) -> Option<DataType> {
    if let Some(interval) = IntervalType::named(name) {
        return Some(interval.data_type());
    }
    match name.trim_end_matches(')').split_once('(') {
        Some(("decimal", sizes)) => {
            let (precision, scale) = sizes.split_once(',')?;
            types::decimal(precision.trim().parse().ok()?, scale.trim().parse().ok()?).ok()
        }
        Some(("char" | "varchar", _)) => Some(types::STRING),
        _ => types::named(name),
    }
}
