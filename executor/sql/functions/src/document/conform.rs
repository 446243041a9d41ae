//! Brings a parsed document to the type that a call of `from_json` or its kin asks for.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use super::node::{Node, array_of};
use super::options::{Options, spell};
use super::variant;
use crate::error::refuse;
use crate::interval::IntervalType;
use crate::kernel::Input;
use crate::registry::Call;
use crate::types::{self, Width};
use crate::{Typed, Zone, calendar, parse};

/// The call `from_x(text, type, options)`.
pub fn plan(mut call: Call, known_options: &str, takes: fn(&DataType) -> bool) -> Result<Typed> {
    Options::checked(&mut call, 2, known_options)?;
    let returns = call.data_type(1);
    let has_other_keys = |part: &DataType| {
        matches!(part, DataType::Map(..)) && types::part(part, 0) != types::STRING
    };
    if !takes(&returns) || types::holds(&returns, has_other_keys) {
        let message = format!("`{}` cannot give a {}.", call.name(), types::sql(&returns));
        return refuse("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA", message);
    }
    call.run(returns)
}

pub struct Conformer<'o> {
    pub options: &'o Options,
    /// Whether every single value is text, as in CSV and XML.
    pub textual: bool,
    /// Whether a number that becomes a string stays as it was written, as in a file.
    pub exact: bool,
    /// Whether a field has been left null because it did not fit.
    pub partial: bool,
}

/// `read` gives a text's document, or `None` if it is malformed, and whether all of it is well formed.
pub fn parse_all<'a>(
    input: &Input<'a>,
    options: &Options,
    textual: bool,
    read: impl Fn(&'a str) -> (Option<Node<'a>>, bool),
) -> Result<ArrayRef> {
    let (texts, fields) = (input.reader::<&str>(0)?, types::parts(input.returns));
    let corrupt = options.get("columnnameofcorruptrecord", "_corrupt_record");
    let convert = |row| {
        let Some(text) = texts.get(row) else { return Ok(Node::Null) };
        let ((document, is_whole), mut conformer) =
            (read(text), Conformer { options, textual, exact: false, partial: false });
        let node = document.and_then(|root| conformer.conform(root, input.returns));
        if is_whole && node.is_some() && !conformer.partial {
            return Ok(node.unwrap_or_default());
        }
        if options.fails_fast() {
            let message =
                format!("This does not fit the schema, and the mode is FAILFAST: {text:.200}");
            return refuse("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", message);
        }
        let mut node =
            node.or(
                types::is_struct(input.returns).then(|| Node::List(vec![Node::Null; fields.len()]))
            );
        if let (Some(Node::List(values)), Some(at)) =
            (&mut node, fields.iter().position(|field| field.name() == corrupt))
        {
            values[at] = Node::Text(text.into());
        }
        Ok(node.unwrap_or_default())
    };
    let nodes: Vec<_> = (0..input.rows).map(convert).try_collect()?;
    array_of(&nodes.iter().collect_vec(), input.returns, input.rules)
}

impl Conformer<'_> {
    pub fn conform<'a>(&mut self, node: Node<'a>, to: &DataType) -> Option<Node<'a>> {
        use DataType::*;
        Some(match (node, to) {
            (node, &types::VARIANT) => Node::Bytes(variant::encode(&node).ok()?.into()),
            (Node::Null, _) => Node::Null,
            (Node::List(elements), List(element)) => Node::List(
                elements
                    .into_iter()
                    .map(|child| self.conform(child, element.data_type()))
                    .collect::<Option<_>>()?,
            ),
            (node, List(_)) if self.textual => self.conform(Node::List(vec![node]), to)?,
            (Node::List(mut repeated), _) if self.textual => self.conform(repeated.pop()?, to)?,
            (Node::Object(entries), Map(..)) => {
                let entry = |(key, value)| {
                    Some((key, self.conform(value, types::parts(to)[1].data_type())?))
                };
                Node::Object(entries.into_iter().map(entry).collect::<Option<_>>()?)
            }
            (Node::Object(entries), Struct(fields)) if types::is_struct(to) => {
                let mut values = vec![Node::Null; fields.len()];
                for (name, value) in entries {
                    if let Some(at) = fields.iter().position(|field| *field.name() == name) {
                        let value = self.conform(value, fields[at].data_type());
                        self.partial |= value.is_none();
                        values[at] = value.unwrap_or_default();
                    }
                }
                Node::List(values)
            }
            (Node::Text(text), _) if self.textual && types::is_struct(to) => {
                let name = self.options.get("valuetag", "_VALUE").to_owned();
                self.conform(Node::Object(vec![(name.into(), Node::Text(text))]), to)?
            }
            (node @ Node::Object(_), _) if self.textual => self.conform(
                node.field(self.options.get("valuetag", "_VALUE")).cloned().unwrap_or_default(),
                to,
            )?,
            (node @ Node::Text(_), Utf8View) | (node @ Node::Boolean(_), Boolean) => node,
            (node, Utf8View) => {
                let leaf = |scalar: &Node, out: &mut String| match scalar {
                    Node::Number(written) if self.exact => {
                        *out += written;
                        false
                    }
                    other => spell(other, out),
                };
                Node::Text(super::json::written(&node, &leaf).into())
            }
            (Node::Double(number), Float32 | Float64) => Node::Double(number),
            (Node::Number(seconds), Timestamp(_, Some(_))) => {
                Node::Integer(seconds.parse::<i64>().ok()?.checked_mul(calendar::SECOND)?)
            }
            (Node::Number(written), _) => number(written, to)?,
            (Node::Text(text), _) if to.is_numeric() => {
                let is_special = text.ends_with(['N', 'y', 'F']) && to.is_floating();
                number(&text, to)
                    .filter(|_| self.textual || is_special || matches!(to, Decimal128(..)))?
            }
            (Node::Text(text), Boolean) if self.textual => {
                Node::Boolean(text.to_lowercase().parse().ok()?)
            }
            (Node::Text(text), BinaryView) if self.textual => {
                Node::Bytes(text.as_bytes().to_vec().into())
            }
            (Node::Text(text), BinaryView) => {
                Node::Bytes(crate::scalar::from_base64(&text)?.into())
            }
            (Node::Text(text), _) => time(&text, to, self.options)?,
            _ => return None,
        })
    }
}

fn number(text: &str, to: &DataType) -> Option<Node<'static>> {
    Some(match to {
        DataType::Float32 => Node::Float(parse::float(text)?),
        DataType::Float64 => Node::Double(parse::double(text)?),
        DataType::Decimal128(precision, scale) => {
            let read = |text: &str| parse::decimal(text, *precision, *scale);
            Node::Decimal(read(text).or_else(|| read(&text.replace(',', "")))?, *scale as u8)
        }
        _ if to.is_integer() => Node::Integer(Width::of(to).fit(text.parse().ok()?)?),
        _ => return None,
    })
}

pub fn time(text: &str, to: &DataType, options: &Options) -> Option<Node<'static>> {
    let by_pattern = |kind, zone| options.pattern(kind).map(|pattern| pattern.parse(text, zone));
    Some(match to {
        DataType::Date32 => Node::Date(match by_pattern(0, Zone::UTC) {
            Some(time) => calendar::split(time?).0,
            None => parse::date(text)?,
        }),
        DataType::Timestamp(_, None) => Node::Timestamp(
            by_pattern(1, Zone::UTC).unwrap_or_else(|| parse::timestamp_ntz(text))?,
            false,
        ),
        DataType::Timestamp(..) => Node::Timestamp(
            by_pattern(2, options.zone).unwrap_or_else(|| parse::timestamp(text, options.zone))?,
            true,
        ),
        _ => Node::Integer(IntervalType::of(to)?.parse(text)?),
    })
}
