//! The rows of an array as JSON, or as the cells of CSV.

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use super::json_text::{write, write_string};
use super::node::Node;
use super::options::Options;
use crate::kernel::Lists;
use crate::{text, types};

pub struct Printer<'o> {
    options: &'o Options,
    nulls: Option<NullBuffer>,
    values: Values<'o>,
}

enum Values<'o> {
    Texts(StringViewArray),
    /// A variant spells its values in its own way.
    Json(StringViewArray),
    List(Lists, Box<Printer<'o>>),
    Map(Lists, StringViewArray, Box<Printer<'o>>),
    /// Each field with its name, in quotes and with the colon.
    Struct {
        fields: Vec<(String, Printer<'o>)>,
        keeps_nulls: bool,
    },
    Other(Vec<Node<'static>>),
}

impl<'o> Printer<'o> {
    pub fn new(array: &ArrayRef, options: &'o Options) -> Result<Self> {
        let boxed = |part| Self::new(part, options).map(Box::new);
        let values = match array.data_type() {
            DataType::Utf8View => Values::Texts(array.as_string_view().clone()),
            &types::VARIANT => Values::Json(text::to_strings(array, options.zone)?),
            DataType::List(_) => {
                let lists = Lists::of(array)?;
                let elements = Self::new(&lists.elements, options)?;
                Values::List(lists, Box::new(elements))
            }
            DataType::Map(..) => {
                let maps = Lists::of(array)?;
                let (keys, items) =
                    (text::to_strings(maps.part(0), options.zone)?, boxed(maps.part(1))?);
                Values::Map(maps, keys, items)
            }
            data_type @ DataType::Struct(fields) if types::is_struct(data_type) => {
                let fields =
                    fields.iter().zip(array.as_struct().columns()).map(|(field, column)| {
                        let mut name = String::new();
                        write_string(&mut name, field.name());
                        Self::new(column, options).map(|printer| (name + ":", printer))
                    });
                let keeps_nulls = !options.flag("ignorenullfields", true);
                Values::Struct { fields: fields.try_collect()?, keeps_nulls }
            }
            _ => Values::Other(Node::all(array, options.zone)?),
        };
        Ok(Self { options, nulls: array.logical_nulls(), values })
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    pub fn json(&self, row: usize, out: &mut String) {
        match &self.values {
            _ if self.is_null(row) => *out += "null",
            Values::Texts(texts) => write_string(out, texts.value(row)),
            Values::Json(texts) => *out += texts.value(row),
            Values::List(lists, elements) => {
                enclose(out, ['[', ']'], lists.span(row).unwrap_or_default(), |at, out| {
                    elements.json(at, out)
                });
            }
            Values::Map(maps, keys, items) => {
                enclose(out, ['{', '}'], maps.span(row).unwrap_or_default(), |at, out| {
                    write_string(out, keys.value(at));
                    out.push(':');
                    items.json(at, out);
                });
            }
            Values::Struct { fields, keeps_nulls } => {
                let shown = fields.iter().filter(|(_, field)| *keeps_nulls || !field.is_null(row));
                enclose(out, ['{', '}'], shown, |(name, field), out| {
                    *out += name;
                    field.json(row, out);
                });
            }
            Values::Other(nodes) => {
                write(out, &nodes[row], &|leaf, out| self.options.spell(leaf, out))
            }
        }
    }

    /// A value that is not nested, without quotes. `scratch` may hold it.
    pub fn plain<'a>(&'a self, row: usize, scratch: &'a mut String) -> Option<&'a str> {
        match &self.values {
            _ if self.is_null(row) => None,
            Values::Texts(texts) | Values::Json(texts) => Some(texts.value(row)),
            Values::Other(nodes) => {
                scratch.clear();
                self.options.spell(&nodes[row], scratch);
                Some(scratch)
            }
            _ => None,
        }
    }
}

pub(super) fn enclose<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(T, &mut String),
) {
    out.push(open);
    for (place, item) in items.into_iter().enumerate() {
        if place > 0 {
            out.push(',');
        }
        write(item, out);
    }
    out.push(close);
}
