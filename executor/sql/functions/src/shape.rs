//! What Spark's schema says of a value besides its type: nullability, metadata and user-defined
//! types.
//!
//! Every Arrow type here is nullable throughout, so that equal Spark types are equal Arrow types.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use serde_json::Value;

use crate::{chars, types};

/// The metadata key of a field's id in Parquet files.
pub const FIELD_ID: &str = "parquet.field.id";
/// The metadata keys under which a field stores [`Shape::metadata`] and [`Shape::user_type`].
const ATTACHED: &str = "spark.metadata";
const USER_TYPE: &str = "spark.udt";

/// The nullability, metadata and user-defined type of a value and of each value nested in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shape {
    /// Whether Spark reports that the value may be null.
    pub nullable: bool,
    /// The shapes of an array's element, a map's key and value, or a struct's fields. A missing one
    /// counts as nullable.
    pub parts: Vec<Shape>,
    /// The JSON that a program has attached to a column or a field.
    pub metadata: Option<Arc<str>>,
    /// The value's user-defined type, in Spark's JSON. The data is stored as that type's `sqlType`.
    pub user_type: Option<Arc<serde_json::Value>>,
}

impl Default for Shape {
    fn default() -> Self {
        Self::new(true)
    }
}

impl Shape {
    /// A shape with no metadata, whose nested values are all nullable.
    pub fn new(nullable: bool) -> Self {
        Self { nullable, parts: Vec::new(), metadata: None, user_type: None }
    }

    /// Reads the shape of a stored field from its `nullable` flags and its metadata, which may hold
    /// a `comment` and what [`chars::declare`] and [`Self::declare`] wrote.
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

    /// The fields of the struct `row`, with this shape written into their metadata at every depth,
    /// so that [`Self::declared`] can read it back. Nullability is left as `row` has it.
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

    /// The column's comment, if its metadata has one.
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

    /// Copies each nested field's Parquet id from [`Self::metadata`] into the Arrow field's
    /// metadata, under `key`, so that Parquet columns can be matched by id.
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

    /// The shape of one nested value, numbered as in [`Self::parts`]. Nullable if it is unknown.
    pub fn part(&self, index: usize) -> Self {
        self.parts.get(index).cloned().unwrap_or_default()
    }

    /// Replaces the shapes of the nested values.
    pub fn with_parts(self, parts: impl Into<Vec<Self>>) -> Self {
        Self { parts: parts.into(), ..self }
    }

    /// Makes the shape nullable at every depth, as Spark does for whatever is read from files.
    pub fn loosened(self) -> Self {
        Self { nullable: true, parts: self.parts.into_iter().map(Self::loosened).collect(), ..self }
    }

    /// Makes the value nullable if `nullable` is true, and otherwise changes nothing.
    pub fn or_null(self, nullable: bool) -> Self {
        Self { nullable: self.nullable || nullable, ..self }
    }

    /// The shape of a value that may have either shape: nullable wherever one of them is. The
    /// metadata is that of `self`.
    pub fn merge(self, other: &Self) -> Self {
        let parts = self.parts.into_iter().zip(&other.parts).map(|(part, other)| part.merge(other));
        Self { nullable: self.nullable || other.nullable, parts: parts.collect(), ..self }
    }

    /// The shape of a value that may be any of these, such as the result of a `CASE`. An untyped
    /// `NULL` makes it nullable, but leaves the nested values as they are.
    pub fn common<'a>(all: impl IntoIterator<Item = (&'a Self, &'a DataType)>) -> Self {
        let (void, typed): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|(_, data_type)| data_type.is_null());
        let Some((first, first_type)) = typed.first() else { return Self::new(!void.is_empty()) };
        let part = |index: usize| {
            let has_it =
                typed.iter().filter(|(_, data_type)| index < types::parts(data_type).len());
            let parts: Vec<_> = has_it
                .map(|(shape, data_type)| (shape.part(index), types::part(data_type, index)))
                .collect();
            let nullable = parts.iter().any(|(shape, _)| shape.nullable);
            Self {
                nullable,
                metadata: first.part(index).metadata,
                ..Self::common(
                    parts.iter().map(|(shape, data_type)| (shape, data_type)).collect::<Vec<_>>(),
                )
            }
        };
        Self {
            nullable: !void.is_empty() || typed.iter().any(|(shape, _)| shape.nullable),
            parts: (0..types::parts(first_type).len()).map(part).collect(),
            metadata: None,
            user_type: first.user_type.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow::datatypes::{DataType, Field};
    use serde_json::json;

    use super::Shape;
    use crate::testing::{NULL, call, cast_in};
    use crate::{Context, schema};

    #[test]
    fn an_array_is_never_null_and_its_elements_are_nullable_if_one_is() {
        let shape = call!("array", 1, NULL).unwrap().shape;
        assert_eq!((shape.nullable, shape.part(0).nullable), (false, true));
        assert!(!call!("array", 1, 2).unwrap().shape.part(0).nullable);
    }

    #[test]
    fn coalesce_is_nullable_only_if_all_its_arguments_are() {
        assert!(!call!("coalesce", NULL, 1).unwrap().shape.nullable);
        assert!(call!("coalesce", NULL, NULL).unwrap().shape.nullable);
    }

    #[test]
    fn a_cast_from_a_string_is_nullable_and_a_widening_one_is_not() {
        assert!(cast_in(&Context::default(), "1", "int").unwrap().shape.nullable);
        assert!(!cast_in(&Context::default(), 1, "bigint").unwrap().shape.nullable);
    }

    #[test]
    fn a_null_without_a_type_does_not_make_nested_values_nullable() {
        let array = call!("array", 1).unwrap();
        let null = (&Shape::default(), &DataType::Null);
        let common = Shape::common([null, (&array.shape, &array.data_type)]);
        assert_eq!((common.nullable, common.part(0).nullable), (true, false));
    }

    #[test]
    fn a_schema_in_json_keeps_its_nullability_and_metadata() {
        let array = json!({"type": "array", "elementType": "long", "containsNull": false});
        let field = json!({"name": "a", "type": array, "nullable": false, "metadata": {"k": 1}});
        let described = json!({"type": "struct", "fields": [field]});
        let (data_type, shape) = schema::from_json(&described).unwrap();
        assert_eq!(schema::to_json(&data_type, &shape), described);
    }

    #[test]
    fn a_comment_survives_in_a_stored_fields_metadata() {
        let column = Shape { metadata: Some(r#"{"comment":"why"}"#.into()), ..Shape::default() };
        let row = DataType::Struct(vec![Field::new("a", DataType::Int32, true)].into());
        let fields = Shape::default().with_parts([column]).declare(&row);
        assert_eq!(Shape::declared(&fields[0]).comment().as_deref(), Some("why"));
    }
}
