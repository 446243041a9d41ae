//! Variants that a Parquet writer has shredded: parts of each lie in typed columns.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, LargeBinaryBuilder, ListArray};
use arrow::datatypes::DataType;
use datafusion_common::{DataFusionError, Result};

use super::encoding::{self, Encoder};
use crate::Zone;
use crate::document::node::Node;
use crate::error::error;

/// The variants of a struct that has `metadata`, and `value` or `typed_value` or both.
///
/// Its leaves must have Spark's types. A row whose parts contradict each other is an error.
pub fn unshred(stored: &ArrayRef) -> Result<ArrayRef> {
    let metadata = bytes(stored, "metadata")?.ok_or_else(malformed)?;
    let (mut parts, mut encoder) = (Parts::of(stored)?, Encoder::default());
    let mut variants = LargeBinaryBuilder::new();
    for row in 0..stored.len() {
        if stored.is_null(row) {
            variants.append_null();
            continue;
        }
        let names = metadata.is_valid(row).then(|| metadata.value(row)).ok_or_else(malformed)?;
        match parts.value(row) {
            Some(whole) if !parts.is_typed(row) => {
                variants.append_value(encoding::joined(names, whole))
            }
            _ => {
                let node = parts.take(row, names)?.ok_or_else(malformed)?;
                variants.append_value(encoder.encode(&node)?);
            }
        }
    }
    Ok(Arc::new(variants.finish()))
}

fn malformed() -> DataFusionError {
    error("MALFORMED_VARIANT", "A shredded variant's columns do not make one value.")
}

fn bytes<'a>(group: &'a ArrayRef, name: &str) -> Result<Option<&'a BinaryViewArray>> {
    let column = group.as_struct_opt().ok_or_else(malformed)?.column_by_name(name);
    column.map(|column| column.as_binary_view_opt().ok_or_else(malformed)).transpose()
}

/// The columns that hold one value in each row: a whole variant, a field or an element.
struct Parts<'a> {
    group: &'a ArrayRef,
    /// What does not fit the typed columns, in the variant encoding.
    values: Option<&'a BinaryViewArray>,
    typed: Option<(&'a ArrayRef, Typed<'a>)>,
}

enum Typed<'a> {
    Scalars(Vec<Node<'static>>),
    Lists(&'a ListArray, Box<Parts<'a>>),
    Objects(Vec<(&'a str, Parts<'a>)>),
}

impl<'a> Parts<'a> {
    fn of(group: &'a ArrayRef) -> Result<Self> {
        let values = bytes(group, "value")?;
        let typed = |column: &'a ArrayRef| -> Result<_> {
            let typed = match column.data_type() {
                DataType::List(_) => {
                    let lists = column.as_list();
                    Typed::Lists(lists, Self::of(lists.values())?.into())
                }
                DataType::Struct(fields) => {
                    let members = fields.iter().zip(column.as_struct().columns());
                    let members = members
                        .map(|(field, member)| Ok((field.name().as_str(), Self::of(member)?)));
                    Typed::Objects(members.collect::<Result<_>>()?)
                }
                DataType::Map(..) => return Err(malformed()),
                _ => Typed::Scalars(Node::all(column, Zone::UTC)?),
            };
            Ok((column, typed))
        };
        let typed = group.as_struct().column_by_name("typed_value").map(typed).transpose()?;
        Ok(Self { group, values, typed })
    }

    fn value(&self, row: usize) -> Option<&'a [u8]> {
        self.values.filter(|values| values.is_valid(row)).map(|values| values.value(row))
    }

    fn is_typed(&self, row: usize) -> bool {
        self.typed.as_ref().is_some_and(|(column, _)| column.is_valid(row))
    }

    /// `None` if the row has no such value. Each row may be taken once.
    fn take<'m>(&mut self, row: usize, metadata: &'m [u8]) -> Result<Option<Node<'m>>>
    where
        'a: 'm,
    {
        if self.group.is_null(row) {
            return Err(malformed());
        }
        let decode = |value| encoding::read(value, metadata, 0).ok_or_else(malformed);
        let (rest, is_typed) = (self.value(row).map(decode).transpose()?, self.is_typed(row));
        let Some((_, typed)) = self.typed.as_mut().filter(|_| is_typed) else { return Ok(rest) };
        Ok(Some(match typed {
            Typed::Scalars(nodes) => std::mem::take(&mut nodes[row]),
            Typed::Lists(lists, elements) => {
                let span =
                    lists.value_offsets()[row] as usize..lists.value_offsets()[row + 1] as usize;
                let element = |at| elements.take(at, metadata)?.ok_or_else(malformed);
                Node::List(span.map(element).collect::<Result<_>>()?)
            }
            Typed::Objects(members) => {
                let mut entries = match rest {
                    None => Vec::new(),
                    Some(Node::Object(entries)) => entries,
                    Some(_) => return Err(malformed()),
                };
                if entries.iter().any(|(key, _)| members.iter().any(|(name, _)| key == name)) {
                    return Err(malformed());
                }
                for (name, member) in members {
                    entries.extend(member.take(row, metadata)?.map(|node| ((*name).into(), node)));
                }
                Node::Object(entries)
            }
        }))
    }
}
