//! What every format needs of a schema: names that ignore case, and a form that travels.

use std::collections::HashSet;

use arrow::datatypes::{FieldRef, Schema};
use datafusion_common::Result;
use firesteel_functions::types::same_name;

use crate::error::refusal;

pub fn position(fields: &[FieldRef], name: &str) -> Option<usize> {
    fields.iter().position(|field| same_name(field.name(), name))
}

pub fn check_unique_names(schema: &Schema) -> Result<()> {
    let mut seen = HashSet::new();
    match schema.fields().iter().find(|field| !seen.insert(field.name().to_lowercase())) {
        Some(field) => Err(refusal(
            "COLUMN_ALREADY_EXISTS",
            format!("There is more than one column named `{}`. Rename one.", field.name()),
        )),
        None => Ok(()),
    }
}

/// Serde for a schema, as an Arrow stream with no rows.
pub mod as_ipc {
    use arrow::datatypes::SchemaRef;
    use arrow::ipc::{reader::StreamReader, writer::StreamWriter};
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    pub fn serialize<S: Serializer>(schema: &SchemaRef, out: S) -> Result<S::Ok, S::Error> {
        let bytes = StreamWriter::try_new(Vec::new(), schema).and_then(StreamWriter::into_inner);
        out.serialize_bytes(&bytes.map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<SchemaRef, D::Error> {
        let bytes = Vec::<u8>::deserialize(input)?;
        Ok(StreamReader::try_new(&bytes[..], None).map_err(de::Error::custom)?.schema())
    }
}
