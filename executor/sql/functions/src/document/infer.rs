//! The type that fits a document.

use std::collections::BTreeMap;

use arrow::datatypes::DataType;
use itertools::Itertools;

use super::conform::time;
use super::node::Node;
use super::options::Options;
use crate::decimal::{Digits, digit_count};
use crate::{parse, types};

/// A number of JSON's, as exactly as a node can hold it.
pub fn number(written: &str) -> Node<'static> {
    if let Ok(whole) = written.parse() {
        return Node::Integer(whole);
    }
    let scale = written.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let decimal = || {
        parse::decimal(written, 38, scale as i8)
            .map(|unscaled| Node::Decimal(unscaled, scale as u8))
    };
    let exact = (scale <= 38 && !written.contains(['e', 'E'])).then(decimal).flatten();
    exact.unwrap_or_else(|| Node::Double(written.parse().unwrap_or(f64::NAN)))
}

/// The type of a value in CSV or XML.
pub fn guess(text: &str, smallest: DataType, options: &Options) -> DataType {
    let is_date = text.len() == 10 || options.pattern(0).is_some();
    match text {
        _ if text.parse::<i32>().is_ok() => smallest,
        _ if text.parse::<i64>().is_ok() => DataType::Int64,
        _ if text.parse::<i128>().is_ok() => of(&number(text), &types::STRING, &|_| types::STRING),
        _ if parse::double(text).is_some() => DataType::Float64,
        _ if is_date && time(text, &DataType::Date32, options).is_some() => DataType::Date32,
        _ if time(text, &types::timestamp(), options).is_some() => types::timestamp(),
        _ if text.to_lowercase().parse::<bool>().is_ok() => DataType::Boolean,
        _ => types::STRING,
    }
}

/// `mixed` is the type of values that have none in common.
pub fn of(node: &Node, mixed: &DataType, of_text: &dyn Fn(&str) -> DataType) -> DataType {
    let inner = |child| of(child, mixed, of_text);
    match node {
        Node::Null => DataType::Null,
        Node::Boolean(_) => DataType::Boolean,
        Node::Number(written) if written.contains('.') => DataType::Float64,
        Node::Number(written) => of(&number(written), mixed, of_text),
        Node::Integer(_) => DataType::Int64,
        Node::Decimal(unscaled, scale) => {
            DataType::Decimal128(digit_count(*unscaled).max(*scale), *scale as i8)
        }
        Node::Float(_) => DataType::Float32,
        Node::Double(_) => DataType::Float64,
        Node::Text(text) => of_text(text),
        Node::Bytes(_) => types::BINARY,
        Node::Date(_) => DataType::Date32,
        Node::Timestamp(_, true) => types::timestamp(),
        Node::Timestamp(..) => types::TIMESTAMP_NTZ,
        Node::List(elements) => types::array(
            elements
                .iter()
                .map(inner)
                .fold(DataType::Null, |all, element_type| merge(all, element_type, mixed)),
        ),
        Node::Object(entries) => {
            by_name(entries.iter().map(|(name, value)| (name.to_string(), inner(value))), mixed)
        }
    }
}

pub fn by_name(fields: impl Iterator<Item = (String, DataType)>, mixed: &DataType) -> DataType {
    let mut sorted = BTreeMap::new();
    for (name, data_type) in fields {
        let known = sorted.remove(&name).unwrap_or(DataType::Null);
        sorted.insert(name, merge(known, data_type, mixed));
    }
    types::structure(sorted)
}

pub fn merge(left: DataType, right: DataType, mixed: &DataType) -> DataType {
    use DataType::*;
    match (&left, &right) {
        _ if left == right => left,
        (Null, _) => right,
        (_, Null) => left,
        (List(ours), List(theirs)) => {
            types::array(merge(ours.data_type().clone(), theirs.data_type().clone(), mixed))
        }
        (Struct(ours), Struct(theirs)) => by_name(
            ours.iter()
                .chain(theirs)
                .map(|field| (field.name().clone(), field.data_type().clone())),
            mixed,
        ),
        _ if let (Some(ours), Some(theirs)) = (Digits::find(&left), Digits::find(&right)) => {
            if ours.whole().max(theirs.whole()) + ours.scale.max(theirs.scale) > 38 {
                Float64
            } else {
                ours.wider(theirs).data_type()
            }
        }
        _ if left.is_numeric() && right.is_numeric() => Float64,
        _ if types::is_time(&left) && types::is_time(&right) => types::timestamp(),
        _ => mixed.clone(),
    }
}

/// As a schema's text, with these words for a struct and for a null.
pub fn describe(data_type: &DataType, structure: &str, void: &str) -> String {
    let inner = |part: &DataType| describe(part, structure, void);
    match data_type {
        DataType::Null => void.to_owned(),
        DataType::List(element) => format!("ARRAY<{}>", inner(element.data_type())),
        DataType::Struct(fields) => {
            let mut fields = fields.iter().map(|field| {
                format!("{}: {}", types::quoted_if_needed(field.name()), inner(field.data_type()))
            });
            format!("{structure}<{}>", fields.join(", "))
        }
        other => types::sql(other),
    }
}
