//! A tree that holds one value of any type, and its conversion to and from Arrow arrays.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, LargeBinaryArray, NullArray, StructArray, new_null_array,
};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use super::variant;
use crate::context::Rules;
use crate::kernel::{Input, Lists, Reader, Value};
use crate::{Zone, text, types};

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Node<'a> {
    #[default]
    Null,
    Boolean(bool),
    /// A number of JSON's, as it is written.
    Number(&'a str),
    Integer(i64),
    /// An unscaled value and its scale.
    Decimal(i128, u8),
    Float(f32),
    Double(f64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    Date(i32),
    /// Microseconds since 1970, and whether they are an instant rather than a local time.
    Timestamp(i64, bool),
    List(Vec<Self>),
    Object(Vec<(Cow<'a, str>, Self)>),
}

impl<'a> Node<'a> {
    /// Each row of an array. A map becomes an object, and a value that no node fits becomes its text.
    pub fn all(values: &ArrayRef, zone: Zone) -> Result<Vec<Node<'static>>> {
        use DataType::*;
        fn each<'a, T: Value<'a>>(
            values: &'a ArrayRef,
            make: impl Fn(T) -> Node<'static>,
        ) -> Result<Vec<Node<'static>>> {
            let reader = Reader::new(values)?;
            Ok((0..values.len()).map(|row| reader.get(row).map_or(Node::Null, &make)).collect())
        }
        let rows = |make: &mut dyn FnMut(usize) -> Node<'static>| {
            Ok((0..values.len())
                .map(|row| if values.is_valid(row) { make(row) } else { Node::Null })
                .collect())
        };
        match values.data_type() {
            Null => Ok(vec![Node::Null; values.len()]),
            Boolean => each(values, Node::Boolean),
            Int8 | Int16 | Int32 | Int64 => each(values, Node::Integer),
            Decimal128(_, scale) => each(values, |unscaled| Node::Decimal(unscaled, *scale as u8)),
            Float32 => each(values, |number: f64| Node::Float(number as f32)),
            Float64 => each(values, Node::Double),
            Utf8View => each(values, |text: &str| Node::Text(text.to_owned().into())),
            BinaryView => each(values, |bytes: &[u8]| Node::Bytes(bytes.to_vec().into())),
            Date32 => each(values, Node::Date),
            Timestamp(_, time_zone) => {
                each(values, |time| Node::Timestamp(time, time_zone.is_some()))
            }
            &types::VARIANT => {
                let decoded = values
                    .as_binary::<i64>()
                    .iter()
                    .map(|bytes| bytes.map_or(Ok(Node::Null), variant::decode));
                decoded.map_ok(Node::owned).collect()
            }
            List(_) => {
                let lists = Lists::of(values)?;
                let mut elements = Self::all(&lists.elements, zone)?.into_iter();
                rows(&mut |row| {
                    Node::List(
                        elements
                            .by_ref()
                            .take(lists.span(row).map_or(0, |span| span.len()))
                            .collect(),
                    )
                })
            }
            Map(..) => {
                let maps = Lists::of(values)?;
                let (keys, mut items) =
                    (text::to_strings(maps.part(0), zone)?, Self::all(maps.part(1), zone)?);
                let mut entry =
                    |at: usize| (keys.value(at).to_owned().into(), std::mem::take(&mut items[at]));
                rows(&mut |row| {
                    Node::Object(maps.span(row).into_iter().flatten().map(&mut entry).collect())
                })
            }
            Struct(fields) if types::is_struct(values.data_type()) => {
                let mut columns: Vec<_> = values
                    .as_struct()
                    .columns()
                    .iter()
                    .map(|column| Self::all(column, zone))
                    .try_collect()?;
                rows(&mut |row| {
                    let named = fields.iter().zip(&mut columns);
                    Node::Object(
                        named
                            .map(|(field, column)| {
                                (field.name().clone().into(), std::mem::take(&mut column[row]))
                            })
                            .collect(),
                    )
                })
            }
            _ => Self::all(&(Arc::new(text::to_strings(values, zone)?) as ArrayRef), zone),
        }
    }

    pub fn owned(self) -> Node<'static> {
        match self {
            Self::Null => Node::Null,
            Self::Boolean(truth) => Node::Boolean(truth),
            Self::Number(written) => super::infer::number(written),
            Self::Integer(number) => Node::Integer(number),
            Self::Decimal(unscaled, scale) => Node::Decimal(unscaled, scale),
            Self::Float(number) => Node::Float(number),
            Self::Double(number) => Node::Double(number),
            Self::Text(text) => Node::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Node::Bytes(bytes.into_owned().into()),
            Self::Date(date) => Node::Date(date),
            Self::Timestamp(time, instant) => Node::Timestamp(time, instant),
            Self::List(elements) => Node::List(elements.into_iter().map(Self::owned).collect()),
            Self::Object(entries) => Node::Object(
                entries
                    .into_iter()
                    .map(|(name, value)| (name.into_owned().into(), value.owned()))
                    .collect(),
            ),
        }
    }

    pub fn elements(&self) -> Option<&[Self]> {
        if let Self::List(elements) = self { Some(elements) } else { None }
    }

    pub fn entries(&self) -> Option<&[(Cow<'a, str>, Self)]> {
        if let Self::Object(entries) = self { Some(entries) } else { None }
    }

    /// An object's value for a name. If the name repeats, the last value.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.entries()?.iter().rfind(|(key, _)| key == name).map(|(_, value)| value)
    }
}

/// An array of nodes that already have the type `to`. A struct is a list of its fields, and a
/// variant is its bytes.
pub fn array_of(nodes: &[&Node], to: &DataType, rules: Rules) -> Result<ArrayRef> {
    use DataType::*;
    let input = Input { arrays: &[], rows: nodes.len(), rules, returns: to, lambdas: &[] };
    macro_rules! each {
        ($($pattern:pat => $value:expr),*) => {
            input.each_row(|row| match nodes[row] { $($pattern => Some($value),)* _ => None })
        };
    }
    let runs = |length: fn(&Node) -> Option<usize>| {
        let nothing: ArrayRef = Arc::new(NullArray::new(1));
        Lists::gather(&nothing, nodes.len(), |row, picks| {
            Ok(length(nodes[row]).map(|count| picks.resize(picks.len() + count, None)))
        })
    };
    match to {
        Null => Ok(new_null_array(to, nodes.len())),
        Boolean => each!(Node::Boolean(truth) => *truth),
        Float32 | Float64 => {
            each!(Node::Float(number) => f64::from(*number), Node::Double(number) => *number)
        }
        Decimal128(..) => each!(Node::Decimal(unscaled, _) => *unscaled),
        Utf8View => each!(Node::Text(text) => &**text),
        BinaryView => each!(Node::Bytes(bytes) => &**bytes),
        Date32 => each!(Node::Date(date) => *date),
        &types::VARIANT => {
            let bytes = nodes
                .iter()
                .map(|node| if let Node::Bytes(encoded) = node { Some(&**encoded) } else { None });
            Ok(Arc::new(bytes.collect::<LargeBinaryArray>()))
        }
        List(element) => {
            let elements = nodes.iter().filter_map(|node| node.elements()).flatten().collect_vec();
            runs(|node| Some(node.elements()?.len()))?
                .with_elements(array_of(&elements, element.data_type(), rules)?, to)
        }
        Map(..) => {
            let entries = nodes.iter().filter_map(|node| node.entries()).flatten();
            let keys: ArrayRef = Arc::new(
                entries
                    .clone()
                    .map(|(key, _)| Some(&**key))
                    .collect::<arrow::array::StringViewArray>(),
            );
            let values = array_of(
                &entries.map(|(_, value)| value).collect_vec(),
                &types::part(to, 1),
                rules,
            )?;
            let input = Input { rules: Rules { last_key_wins: true, ..rules }, ..input };
            crate::scalar::build_maps(
                &input,
                &runs(|node| Some(node.entries()?.len()))?,
                &keys,
                &values,
            )
        }
        Struct(fields) if types::is_struct(to) => {
            let column = |(place, field): (usize, &arrow::datatypes::FieldRef)| {
                let cells = nodes.iter().map(|node| {
                    node.elements().and_then(|row| row.get(place)).unwrap_or(&Node::Null)
                });
                array_of(&cells.collect_vec(), field.data_type(), rules)
            };
            let (columns, nulls) = (
                fields.iter().enumerate().map(column).try_collect()?,
                nodes.iter().map(|node| node.elements().is_some()),
            );
            Ok(Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                columns,
                Some(nulls.collect()),
                nodes.len(),
            )?))
        }
        _ => each!(Node::Integer(number) => *number, Node::Timestamp(time, _) => *time),
    }
}
