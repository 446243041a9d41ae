//! Types as messages. They reach the analyser's own types by way of Spark's JSON.

use arrow::datatypes::DataType;
use firesteel_functions::{Shape, schema};
use firesteel_sql::{Result, SparkError, parse_type};
use serde_json::{Value, json};

use crate::error::present;
use crate::proto::data_type::{self as message, Kind};
use crate::proto::{self};

const DAY_UNITS: [&str; 4] = ["day", "hour", "minute", "second"];
const YEAR_UNITS: [&str; 2] = ["year", "month"];

fn plain_kinds() -> [(&'static str, Kind); 15] {
    [
        ("void", Kind::Null(Default::default())),
        ("binary", Kind::Binary(Default::default())),
        ("boolean", Kind::Boolean(Default::default())),
        ("byte", Kind::Byte(Default::default())),
        ("short", Kind::Short(Default::default())),
        ("integer", Kind::Integer(Default::default())),
        ("long", Kind::Long(Default::default())),
        ("float", Kind::Float(Default::default())),
        ("double", Kind::Double(Default::default())),
        ("string", Kind::String(Default::default())),
        ("date", Kind::Date(Default::default())),
        ("timestamp", Kind::Timestamp(Default::default())),
        ("timestamp_ntz", Kind::TimestampNtz(Default::default())),
        ("interval", Kind::CalendarInterval(Default::default())),
        ("variant", Kind::Variant(Default::default())),
    ]
}

/// The engine's type for a client's, with its nullability. Refuses collations and unknown types.
pub fn read(message: &proto::DataType) -> Result<(DataType, Shape)> {
    Ok(schema::from_json(&described(Some(message))?)?)
}

/// A type as a client takes it.
pub fn write(data_type: &DataType, shape: &Shape) -> proto::DataType {
    from_description(&schema::to_json(data_type, shape))
}

/// The type in Spark's JSON.
fn described(message: Option<&proto::DataType>) -> Result<Value> {
    let interval = |units: &[&str], start: Option<i32>, end: Option<i32>| {
        let unit = |index: Option<i32>, usual: usize| {
            units.get(index.map_or(usual, |index| index as usize)).copied().unwrap_or("?")
        };
        json!(format!("interval {} to {}", unit(start, 0), unit(end.or(start), units.len() - 1)))
    };
    Ok(match present(message.and_then(|message| message.kind.as_ref()), "a type")? {
        Kind::String(string) if !["", "UTF8_BINARY"].contains(&&*string.collation) => {
            return Err(SparkError::unsupported("collations other than UTF8_BINARY"));
        }
        Kind::Char(_) | Kind::VarChar(_) => json!("string"),
        Kind::Decimal(decimal) => {
            json!(format!("decimal({},{})", decimal.precision.unwrap_or(10), decimal.scale()))
        }
        Kind::Time(time) => json!(format!("time({})", time.precision.unwrap_or(6))),
        Kind::YearMonthInterval(fields) => {
            interval(&YEAR_UNITS, fields.start_field, fields.end_field)
        }
        Kind::DayTimeInterval(fields) => interval(&DAY_UNITS, fields.start_field, fields.end_field),
        Kind::Array(array) => {
            json!({"type": "array", "elementType": described(array.element_type.as_deref())?, "containsNull": array.contains_null})
        }
        Kind::Map(map) => json!({
            "type": "map",
            "keyType": described(map.key_type.as_deref())?,
            "valueType": described(map.value_type.as_deref())?,
            "valueContainsNull": map.value_contains_null,
        }),
        Kind::Struct(structure) => {
            let fields = structure.fields.iter().map(|field| {
                let metadata = field.metadata().parse::<Value>().unwrap_or_default();
                Ok(json!({"name": field.name, "type": described(field.data_type.as_ref())?, "nullable": field.nullable, "metadata": metadata}))
            });
            json!({"type": "struct", "fields": fields.collect::<Result<Vec<_>>>()?})
        }
        Kind::Udt(udt) => {
            let mut user_type = json!({"type": "udt", "pyClass": udt.python_class, "sqlType": described(udt.sql_type.as_deref())?});
            match &udt.jvm_class {
                Some(class) => user_type["class"] = json!(class),
                None => user_type["serializedClass"] = json!(udt.serialized_python_class),
            }
            user_type
        }
        Kind::Unparsed(unparsed) => parse_type(&unparsed.data_type_string)
            .map(|(data_type, shape)| schema::to_json(&data_type, &shape))?,
        other => match plain_kinds()
            .iter()
            .find(|(_, kind)| std::mem::discriminant(kind) == std::mem::discriminant(other))
        {
            Some((name, _)) => json!(name),
            None => {
                return Err(SparkError::unsupported(format!(
                    "the type {}",
                    crate::error::variant_name(other)
                )));
            }
        },
    })
}

/// The message for a type in Spark's JSON.
fn from_description(described: &Value) -> proto::DataType {
    let text = |key: &str| described[key].as_str().map(str::to_owned);
    let part = |key: &str| Some(Box::new(from_description(&described[key])));
    let kind = match described["type"].as_str() {
        Some("array") => Some(Kind::Array(Box::new(message::Array {
            element_type: part("elementType"),
            contains_null: described["containsNull"] == true,
            ..Default::default()
        }))),
        Some("map") => Some(Kind::Map(Box::new(message::Map {
            key_type: part("keyType"),
            value_type: part("valueType"),
            value_contains_null: described["valueContainsNull"] == true,
            ..Default::default()
        }))),
        Some("struct") => {
            let fields = described["fields"].as_array().into_iter().flatten().map(|field| {
                message::StructField {
                    name: field["name"].as_str().unwrap_or_default().to_owned(),
                    data_type: Some(from_description(&field["type"])),
                    nullable: field["nullable"] == true,
                    metadata: (field["metadata"] != json!({}))
                        .then(|| field["metadata"].to_string()),
                }
            });
            Some(Kind::Struct(message::Struct { fields: fields.collect(), ..Default::default() }))
        }
        Some(_) => Some(Kind::Udt(Box::new(message::Udt {
            r#type: "udt".to_owned(),
            jvm_class: text("class"),
            python_class: text("pyClass"),
            serialized_python_class: text("serializedClass"),
            sql_type: part("sqlType"),
        }))),
        None => named(described.as_str().unwrap_or_default()),
    };
    proto::DataType { kind }
}

fn named(name: &str) -> Option<Kind> {
    let words: Vec<_> = name.split([' ', '(', ',', ')']).filter(|word| !word.is_empty()).collect();
    let position = |units: &[&str], word: &str| {
        units.iter().position(|unit| *unit == word).map(|index| index as i32)
    };
    Some(match words[..] {
        ["decimal", precision, scale] => Kind::Decimal(message::Decimal {
            precision: precision.parse().ok(),
            scale: scale.parse().ok(),
            ..Default::default()
        }),
        ["time", precision] => {
            Kind::Time(message::Time { precision: precision.parse().ok(), ..Default::default() })
        }
        ["interval", start, ..] => match (position(&YEAR_UNITS, start), words[words.len() - 1]) {
            (start_field @ Some(_), end) => Kind::YearMonthInterval(message::YearMonthInterval {
                start_field,
                end_field: position(&YEAR_UNITS, end),
                ..Default::default()
            }),
            (_, end) => Kind::DayTimeInterval(message::DayTimeInterval {
                start_field: position(&DAY_UNITS, start),
                end_field: position(&DAY_UNITS, end),
                ..Default::default()
            }),
        },
        _ => plain_kinds().into_iter().find(|(plain_name, _)| *plain_name == name)?.1,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_comes_back_from_its_message_with_its_nullability() {
        let (row, shape) = parse_type(
            "a TINYINT NOT NULL, b DECIMAL(12,3), c MAP<STRING, ARRAY<TIMESTAMP_NTZ>>, \
             d INTERVAL HOUR TO SECOND, e INTERVAL MONTH, f STRUCT<g: BINARY NOT NULL>",
        )
        .unwrap();
        let (read_row, read_shape) = read(&write(&row, &shape)).unwrap();
        assert_eq!(read_row, row);
        assert_eq!(schema::to_json(&read_row, &read_shape), schema::to_json(&row, &shape));
    }

    #[test]
    fn a_decimal_without_a_precision_has_ten_digits() {
        let decimal = proto::DataType { kind: Some(Kind::Decimal(Default::default())) };
        assert_eq!(read(&decimal).unwrap().0, DataType::Decimal128(10, 0));
    }

    #[test]
    fn a_collation_and_a_type_of_no_kind_are_refused() {
        let collated = message::String { collation: "UTF8_LCASE".into(), ..Default::default() };
        let refusal = |kind| read(&proto::DataType { kind }).unwrap_err();
        assert!(refusal(Some(Kind::String(collated))).is("UNSUPPORTED_FEATURE"));
        assert!(refusal(None).is("INTERNAL_ERROR"));
    }
}
