//! One value of any type, and the way between such values and arrays.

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
    /// With its scale.
    Decimal(i128, u8),
    Float(f32),
    Double(f64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    Date(i32),
    /// With whether it is an instant.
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
            Utf8View => each(values, |own: &str| Node::Text(own.to_owned().into())),
            BinaryView => each(values, |own: &[u8]| Node::Bytes(own.to_vec().into())),
            Date32 => each(values, Node::Date),
            Timestamp(_, own) => each(values, |time| Node::Timestamp(time, own.is_some())),
            &types::VARIANT => {
                let decoded = values
                    .as_binary::<i64>()
                    .iter()
                    .map(|own| own.map_or(Ok(Node::Null), variant::decode));
                decoded.map_ok(Node::owned).collect()
            }
            List(_) => {
                let lists = Lists::of(values)?;
                let mut elements = Self::all(&lists.elements, zone)?.into_iter();
                rows(&mut |row| {
                    Node::List(
                        elements
                            .by_ref()
                            .take(lists.span(row).map_or(0, |own| own.len()))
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
                    .map(|own| Self::all(own, zone))
                    .try_collect()?;
                rows(&mut |row| {
                    let named = fields.iter().zip(&mut columns);
                    Node::Object(
                        named
                            .map(|(field, own)| {
                                (field.name().clone().into(), std::mem::take(&mut own[row]))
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
            Self::Boolean(own) => Node::Boolean(own),
            Self::Number(own) => super::infer::number(own),
            Self::Integer(own) => Node::Integer(own),
            Self::Decimal(own, scale) => Node::Decimal(own, scale),
            Self::Float(own) => Node::Float(own),
            Self::Double(own) => Node::Double(own),
            Self::Text(own) => Node::Text(own.into_owned().into()),
            Self::Bytes(own) => Node::Bytes(own.into_owned().into()),
            Self::Date(own) => Node::Date(own),
            Self::Timestamp(own, instant) => Node::Timestamp(own, instant),
            Self::List(own) => Node::List(own.into_iter().map(Self::owned).collect()),
            Self::Object(own) => Node::Object(
                own.into_iter()
                    .map(|(name, own)| (name.into_owned().into(), own.owned()))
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

    /// Of a name that repeats, the last.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.entries()?.iter().rfind(|(own, _)| own == name).map(|(_, value)| value)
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
            Ok(length(nodes[row]).map(|own| picks.resize(picks.len() + own, None)))
        })
    };
    match to {
        Null => Ok(new_null_array(to, nodes.len())),
        Boolean => each!(Node::Boolean(own) => *own),
        Float32 | Float64 => each!(Node::Float(own) => f64::from(*own), Node::Double(own) => *own),
        Decimal128(..) => each!(Node::Decimal(own, _) => *own),
        Utf8View => each!(Node::Text(own) => &**own),
        BinaryView => each!(Node::Bytes(own) => &**own),
        Date32 => each!(Node::Date(own) => *own),
        &types::VARIANT => {
            let bytes = nodes
                .iter()
                .map(|node| if let Node::Bytes(own) = node { Some(&**own) } else { None });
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
                let own = nodes.iter().map(|node| {
                    node.elements().and_then(|own| own.get(place)).unwrap_or(&Node::Null)
                });
                array_of(&own.collect_vec(), field.data_type(), rules)
            };
            let (columns, nulls) = (
                fields.iter().enumerate().map(column).try_collect()?,
                nodes.iter().map(|own| own.elements().is_some()),
            );
            Ok(Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                columns,
                Some(nulls.collect()),
                nodes.len(),
            )?))
        }
        _ => each!(Node::Integer(own) => *own, Node::Timestamp(own, _) => *own),
    }
}
