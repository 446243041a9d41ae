//! What every format needs of a schema: names that ignore case, and a form that travels.

use std::collections::HashSet;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema};
use datafusion_common::Result;
use firesteel_functions::types::{self, same_name};

use crate::error::refusal;

/// The place of the field with this name, in any case.
pub fn position(fields: &[FieldRef], name: &str) -> Option<usize> {
    fields.iter().position(|field| same_name(field.name(), name))
}

/// The table's columns, and then those that only `given` has, which take NULL.
pub fn widened(table: &Fields, given: &Fields) -> Fields {
    let new = given.iter().filter(|column| position(table, column.name()).is_none());
    table.iter().cloned().chain(new.map(nullable)).collect()
}

/// The column, taking NULL at every depth. A map's keys never do.
pub fn nullable(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::List(element) => DataType::List(nullable(element)),
        DataType::Map(entry, sorted) => {
            let parts = types::parts(field.data_type());
            let pair = DataType::Struct(vec![parts[0].clone(), nullable(&parts[1])].into());
            DataType::Map(Field::clone(entry).with_data_type(pair).into(), *sorted)
        }
        row if types::is_struct(row) => {
            DataType::Struct(types::parts(row).iter().map(nullable).collect())
        }
        other => other.clone(),
    };
    Field::clone(field).with_data_type(data_type).with_nullable(true).into()
}

/// Refuses two columns whose names differ only in case.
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

    /// Writes a schema as Arrow's IPC bytes.
    pub fn serialize<S: Serializer>(schema: &SchemaRef, out: S) -> Result<S::Ok, S::Error> {
        let bytes = StreamWriter::try_new(Vec::new(), schema).and_then(StreamWriter::into_inner);
        out.serialize_bytes(&bytes.map_err(ser::Error::custom)?)
    }

    /// The reverse of [`serialize`].
    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<SchemaRef, D::Error> {
        let bytes = Vec::<u8>::deserialize(input)?;
        Ok(StreamReader::try_new(&bytes[..], None).map_err(de::Error::custom)?.schema())
    }
}
