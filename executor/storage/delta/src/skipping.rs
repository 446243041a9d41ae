//! What the log's statistics say of a column in each file, so that a scan opens only the files it needs.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringViewArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use firesteel_functions::{Zone, parse};
use firesteel_storage::files::DataFile;
use firesteel_storage::scan::pruning::Knowledge;
use serde::Deserialize;
use serde_json::Value;

/// Writers cut times to the millisecond, and print a zone's offset only to the minute.
const SLACK_MICROS: i64 = 60_000_000;
/// 1901. Before that, writers differ in their calendars.
const FIRST_SURE_DAY: i64 = -25_202;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Summary {
    min_values: HashMap<String, Value>,
    max_values: HashMap<String, Value>,
    null_count: HashMap<String, Value>,
}

/// Bounds that hold whichever program wrote them. `column` has its physical name.
pub fn summarise(files: &[DataFile], column: &Field) -> Knowledge {
    let (mut least, mut greatest, mut nulls) = (Vec::new(), Vec::new(), Vec::new());
    for file in files {
        let parsed = file.summary.as_deref().and_then(|text| serde_json::from_str(text).ok());
        let mut summary: Summary = parsed.unwrap_or_default();
        least.push(summary.min_values.remove(column.name()).unwrap_or_default());
        greatest.push(summary.max_values.remove(column.name()).unwrap_or_default());
        nulls.push(summary.null_count.get(column.name()).and_then(Value::as_u64));
    }
    let of = column.data_type();
    match bounds(&least, of, false).zip(bounds(&greatest, of, true)) {
        Some((min, max)) => Knowledge::Bounds { min, max, nulls: nulls.into() },
        None => Knowledge::Nothing,
    }
}

/// `None` for a type whose values JSON does not keep exactly.
fn bounds(values: &[Value], of: &DataType, is_upper: bool) -> Option<ArrayRef> {
    let numbers = |read: &dyn Fn(&Value) -> Option<i64>| {
        cast(&values.iter().map(read).collect::<Int64Array>(), of).ok()
    };
    match of {
        _ if of.is_integer() => numbers(&Value::as_i64),
        DataType::Date32 => numbers(&|value| {
            parse::date(value.as_str()?).map(i64::from).filter(|day| *day >= FIRST_SURE_DAY)
        }),
        DataType::Timestamp(..) => numbers(&|value| {
            let micros = parse::timestamp(value.as_str()?, Zone::UTC)?;
            let slack = if is_upper { SLACK_MICROS } else { -SLACK_MICROS };
            micros.checked_add(slack).filter(|_| micros / 86_400_000_000 >= FIRST_SURE_DAY)
        }),
        // A long string is cut short, so the greatest value may go on with anything.
        DataType::Utf8View => {
            let ending = if is_upper { "\u{10ffff}\u{10ffff}" } else { "" };
            let texts = values.iter().map(|value| {
                Some(format!("{}{ending}", value.as_str().filter(|text| text.is_ascii())?))
            });
            Some(Arc::new(texts.collect::<StringViewArray>()))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use arrow::util::display::array_value_to_string;
    use firesteel_functions::types;

    use super::*;

    fn range(of: DataType, min: &str, max: &str) -> Option<[String; 2]> {
        let summary =
            format!(r#"{{"numRecords":1,"minValues":{{"c":{min}}},"maxValues":{{"c":{max}}}}}"#);
        let file = DataFile { summary: Some(summary.into()), ..DataFile::default() };
        let known = summarise(&[file], &Field::new("c", of, true));
        known
            .bounds()
            .map(|(min, max)| [min, max].map(|bound| array_value_to_string(bound, 0).unwrap()))
    }

    #[test]
    fn bounds_allow_for_what_writers_cut_off() {
        assert_eq!(range(DataType::Int32, "-1", "7").unwrap(), ["-1", "7"]);
        let [min, max] = range(types::STRING, r#""ab""#, r#""cd""#).unwrap();
        assert!(min == "ab" && *max > *"cdzzz" && *max < *"ce");
        let time = r#""2024-01-31T10:00:00.123+01:00""#;
        let widened = ["2024-01-31T08:59:00.123", "2024-01-31T09:01:00.123"];
        assert_eq!(range(types::TIMESTAMP_NTZ, time, time).unwrap(), widened);
    }

    #[test]
    fn what_may_be_inexact_gives_no_bound() {
        assert_eq!(
            range(DataType::Date32, r#""1500-01-01""#, r#""2024-01-31""#).unwrap(),
            ["", "2024-01-31"]
        );
        assert_eq!(range(DataType::Int64, "1.5", "null").unwrap(), ["", ""]);
        assert_eq!(range(DataType::Decimal128(38, 2), "1.25", "2.5"), None);
    }
}
