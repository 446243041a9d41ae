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
/// In a field's metadata: its [`Shape::metadata`] and its [`Shape::user_type`], as JSON.
const ATTACHED: &str = "spark.metadata";
const USER_TYPE: &str = "spark.udt";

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
    /// and what [`chars::declare`] and [`Self::declare`] note.
    pub fn declared(field: &Field) -> Self {
        let parts = types::parts(field.data_type()).iter().map(|part| Self::declared(part));
        let noted = |key| field.metadata().get(key).map(|text| text.to_string());
        let mut entries: serde_json::Map<_, _> =
            noted(ATTACHED).and_then(|json| json.parse().ok()).unwrap_or_default();
        let texts =
            [("comment", noted("comment")), (chars::DECLARED_TYPE, chars::declared_type(field))];
        entries
            .extend(texts.into_iter().filter_map(|(key, text)| Some((key.into(), text?.into()))));
        Self {
            nullable: field.is_nullable(),
            parts: parts.collect(),
            metadata: (!entries.is_empty()).then(|| Value::from(entries).to_string().into()),
            user_type: noted(USER_TYPE).and_then(|json| json.parse().ok()).map(Arc::new),
        }
    }

    /// The fields of a row of this shape, which note at every depth what [`Self::declared`] needs
    /// to give the shape again. Only nullability is left as `row` has it.
    pub fn declare(&self, row: &DataType) -> Fields {
        let declared = self.annotate(row, &|shape, field| {
            let notes = [
                (ATTACHED, shape.metadata.as_deref().map(str::to_owned)),
                (USER_TYPE, shape.user_type.as_ref().map(|json| json.to_string())),
                (FIELD_ID, shape.field_id()),
                ("comment", shape.comment()),
            ];
            let notes = notes.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text?)));
            chars::declare(
                field.with_metadata(notes.collect::<HashMap<_, _>>()),
                shape.declared_type(),
            )
        });
        types::parts(&declared).into()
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
        self.annotate(data_type, &|shape, field| {
            let ids = shape.field_id().map(|id| (key.to_owned(), id)).into_iter();
            field.with_metadata(ids.collect::<HashMap<_, _>>())
        })
    }

    fn field_id(&self) -> Option<String> {
        Some(self.metadata.as_ref()?.parse::<Value>().ok()?[FIELD_ID].as_i64()?.to_string())
    }

    /// The type with `note` applied to each field within it, at any depth, and to that field's shape.
    fn annotate(&self, data_type: &DataType, note: &dyn Fn(&Self, Field) -> Field) -> DataType {
        let part = |(place, field): (usize, &FieldRef)| {
            let shape = self.part(place);
            let inner = shape.annotate(field.data_type(), note);
            Arc::new(note(&shape, Field::clone(field)).with_data_type(inner))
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

    /// The same, but nullable at every depth, as whatever is read from files is.
    pub fn loosened(self) -> Self {
        Self { nullable: true, parts: self.parts.into_iter().map(Self::loosened).collect(), ..self }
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
