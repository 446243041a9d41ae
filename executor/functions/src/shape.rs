//! What Spark reports of a value besides its type. Only the padding of a `CHAR` depends on it.
//!
//! Every Arrow type here is nullable throughout, so that equal Spark types are equal Arrow types.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use serde_json::Value;

use crate::{chars, types};

/// In a field's metadata: its id in Parquet files.
pub const FIELD_ID: &str = "parquet.field.id";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shape {
    pub nullable: bool,
    /// Of an array's element, a map's key and value, or a struct's fields. A missing one is nullable.
    pub parts: Vec<Shape>,
    /// The JSON that a program has attached to a column or a field.
    pub metadata: Option<Arc<str>>,
    /// A user-defined type in Spark's JSON. Its values have the type beneath it.
    pub user_type: Option<Arc<serde_json::Value>>,
}

impl Default for Shape {
    fn default() -> Self {
        Self::new(true)
    }
}

impl Shape {
    pub fn new(nullable: bool) -> Self {
        Self { nullable, parts: Vec::new(), metadata: None, user_type: None }
    }

    /// Of a field whose `nullable` flags mean what they say. Its metadata may hold a `comment`,
    /// and what [`chars::declare`] notes.
    pub fn declared(field: &Field) -> Self {
        let parts = types::parts(field.data_type()).iter().map(|part| Self::declared(part));
        let comment = field.metadata().get("comment").map(|text| text.to_string());
        let entries = [("comment", comment), (chars::DECLARED_TYPE, chars::declared_type(field))];
        let entries =
            entries.into_iter().filter_map(|(key, text)| Some((key.into(), text?.into())));
        let entries: serde_json::Map<_, _> = entries.collect();
        let metadata =
            (!entries.is_empty()).then(|| serde_json::Value::from(entries).to_string().into());
        Self { parts: parts.collect(), metadata, ..Self::new(field.is_nullable()) }
    }

    pub fn comment(&self) -> Option<String> {
        self.metadata_text("comment")
    }

    /// The type of a table's column as it was declared, if that has a `CHAR` or a `VARCHAR`.
    pub fn declared_type(&self) -> Option<String> {
        self.metadata_text(chars::DECLARED_TYPE)
    }

    fn metadata_text(&self, key: &str) -> Option<String> {
        Some(self.metadata.as_ref()?.parse::<serde_json::Value>().ok()?[key].as_str()?.to_owned())
    }

    /// The type with the ids that its fields have in [`Self::metadata`], each under `key` in that
    /// field's own metadata. Those are the ids by which Parquet columns can be found.
    pub fn with_field_ids(&self, data_type: &DataType, key: &str) -> DataType {
        let part = |(place, field): (usize, &FieldRef)| {
            let shape = self.part(place);
            let metadata = shape.metadata.as_ref().and_then(|json| json.parse::<Value>().ok());
            let id = metadata.and_then(|json| json[FIELD_ID].as_i64());
            let ids = id.map(|id| (key.to_owned(), id.to_string())).into_iter();
            let marked = field.as_ref().clone().with_metadata(ids.collect::<HashMap<_, _>>());
            Arc::new(marked.with_data_type(shape.with_field_ids(field.data_type(), key)))
        };
        let parts: Fields = types::parts(data_type).iter().enumerate().map(part).collect();
        match data_type {
            _ if parts.is_empty() => data_type.clone(),
            DataType::List(_) => DataType::List(Arc::clone(&parts[0])),
            DataType::Map(entry, sorted) => {
                DataType::Map(Field::new_struct(entry.name(), parts, false).into(), *sorted)
            }
            _ => DataType::Struct(parts),
        }
    }

    pub fn part(&self, index: usize) -> Self {
        self.parts.get(index).cloned().unwrap_or_default()
    }

    pub fn with_parts(self, parts: impl Into<Vec<Self>>) -> Self {
        Self { parts: parts.into(), ..self }
    }

    pub fn or_null(self, nullable: bool) -> Self {
        Self { nullable: self.nullable || nullable, ..self }
    }

    /// Of a value that has one of the two shapes.
    pub fn merge(self, other: &Self) -> Self {
        let parts = self.parts.into_iter().zip(&other.parts).map(|(own, other)| own.merge(other));
        Self { nullable: self.nullable || other.nullable, parts: parts.collect(), ..self }
    }

    /// Of a value that has any of the shapes. A `NULL` with no type says nothing of the parts.
    pub fn common<'a>(all: impl IntoIterator<Item = (&'a Self, &'a DataType)>) -> Self {
        let (void, typed): (Vec<_>, Vec<_>) = all.into_iter().partition(|(_, own)| own.is_null());
        let Some((first, own)) = typed.first() else { return Self::new(!void.is_empty()) };
        let part = |index: usize| {
            let has_it = typed.iter().filter(|(_, own)| index < types::parts(own).len());
            let parts: Vec<_> =
                has_it.map(|(shape, own)| (shape.part(index), types::part(own, index))).collect();
            let nullable = parts.iter().any(|(shape, _)| shape.nullable);
            Self {
                nullable,
                metadata: first.part(index).metadata,
                ..Self::common(parts.iter().map(|(shape, own)| (shape, own)).collect::<Vec<_>>())
            }
        };
        Self {
            nullable: !void.is_empty() || typed.iter().any(|(shape, _)| shape.nullable),
            parts: (0..types::parts(own).len()).map(part).collect(),
            metadata: None,
            user_type: first.user_type.clone(),
        }
    }
}
