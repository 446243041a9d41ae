//! Casts to and from variants.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, LargeBinaryBuilder, StringViewArray};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use super::{Encoder, decode, encode};
use crate::cast::convert;
use crate::context::{Mode, Rules};
use crate::document::node::{Node, array_of};
use crate::document::{infer, json, options};
use crate::error::error;
use crate::{Zone, calendar, text, types};

/// Whether values of the type can be in a variant, with or without objects.
pub fn can_hold(data_type: &DataType, objects: bool) -> bool {
    let parts = types::parts(data_type);
    match data_type {
        DataType::Map(..) => {
            objects
                && types::part(data_type, 0) == types::STRING
                && can_hold(parts[1].data_type(), objects)
        }
        DataType::Struct(_) if !objects || !types::is_struct(data_type) => false,
        _ => {
            *data_type != types::CALENDAR_INTERVAL
                && parts.iter().all(|part| can_hold(part.data_type(), objects))
        }
    }
}

pub fn cast_to(rules: Rules, values: &ArrayRef) -> Result<ArrayRef> {
    let (nodes, nulls) = (Node::all(values, rules.zone)?, values.logical_nulls());
    let (mut encoder, mut all) = (Encoder::default(), LargeBinaryBuilder::new());
    for (row, node) in nodes.iter().enumerate() {
        let is_valid = nulls.as_ref().is_none_or(|all| all.is_valid(row));
        all.append_option(is_valid.then(|| encoder.encode(node)).transpose()?);
    }
    Ok(Arc::new(all.finish()))
}

pub fn cast_from(rules: Rules, values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let nodes = values.as_binary::<i64>().iter().map(|bytes| bytes.map(decode).transpose());
    cast_nodes(rules, nodes.try_collect()?, to)
}

pub fn cast_nodes(rules: Rules, nodes: Vec<Option<Node>>, to: &DataType) -> Result<ArrayRef> {
    let cast = nodes
        .into_iter()
        .map(|node| node.map_or(Ok(Node::Null), |node| cast_node(rules, node, to)));
    array_of(&cast.collect::<Result<Vec<_>>>()?.iter().collect_vec(), to, rules)
}

fn cast_node<'a>(rules: Rules, node: Node<'a>, to: &DataType) -> Result<Node<'a>> {
    use DataType::*;
    let parts = types::parts(to);
    let cast = match (node, to) {
        (node, &types::VARIANT) => return Ok(Node::Bytes(encode(&node)?.into())),
        (node @ Node::Null, _)
        | (node @ Node::Text(_), Utf8View)
        | (node @ Node::Integer(_), Int64) => return Ok(node),
        (node @ Node::Double(_), Float64) | (node @ Node::Boolean(_), Boolean) => return Ok(node),
        (Node::Integer(number), Int32) if i32::try_from(number).is_ok() => {
            return Ok(Node::Integer(number));
        }
        (node @ (Node::List(_) | Node::Object(_)), Utf8View) => {
            return Ok(Node::Text(written(&node, rules.zone).into()));
        }
        (Node::List(elements), List(element)) => {
            return Ok(Node::List(
                elements
                    .into_iter()
                    .map(|child| cast_node(rules, child, element.data_type()))
                    .try_collect()?,
            ));
        }
        (Node::Object(entries), Map(..)) => {
            let entries = entries
                .into_iter()
                .map(|(key, value)| Ok((key, cast_node(rules, value, parts[1].data_type())?)));
            return entries.collect::<Result<_>>().map(Node::Object);
        }
        (node @ Node::Object(_), Struct(_)) => {
            let fields = parts.iter().map(|field| {
                node.field(field.name()).map_or(Ok(Node::Null), |value| {
                    cast_node(rules, value.clone(), field.data_type())
                })
            });
            return Ok(Node::List(fields.try_collect()?));
        }
        (node, _) => {
            let from = infer::of(&node, &types::VARIANT, &|_| types::STRING);
            let (tries, allowed) = (
                Rules { mode: Mode::Try, ..rules },
                !from.is_nested() && crate::cast::is_allowed(Mode::Ansi, &from, to),
            );
            let cast = allowed
                .then(|| convert(tries, &array_of(&[&node], &from, rules)?, to))
                .transpose()?;
            let cast = cast
                .filter(|array| array.is_valid(0))
                .map(|array| Node::all(&array, rules.zone))
                .transpose()?;
            rules.mode.always().check(cast.and_then(|mut nodes| nodes.pop()), || {
                let message = format!(
                    "The variant {:.200} cannot be cast to {}.",
                    written(&node, rules.zone),
                    types::sql(to)
                );
                error("INVALID_VARIANT_CAST", message)
            })?
        }
    };
    Ok(cast.unwrap_or_default())
}

pub fn to_json(values: &ArrayRef, zone: Zone) -> Result<StringViewArray> {
    let texts = values
        .as_binary::<i64>()
        .iter()
        .map(|bytes| bytes.map(|bytes| Ok(written(&decode(bytes)?, zone))).transpose());
    texts.collect()
}

fn written(node: &Node, zone: Zone) -> String {
    json::written(node, &|leaf, out| {
        match *leaf {
            Node::Date(date) => text::date(out, date),
            Node::Timestamp(time, false) => text::timestamp(out, time),
            Node::Timestamp(time, true) => {
                text::timestamp(out, zone.local(time));
                let minutes = zone.offset(time) / calendar::MINUTE;
                let (sign, minutes) = (if minutes < 0 { '-' } else { '+' }, minutes.abs());
                text::put(out, format_args!("{sign}{:02}:{:02}", minutes / 60, minutes % 60));
            }
            Node::Decimal(unscaled, scale @ 1..) => {
                text::decimal(out, unscaled, scale.into());
                out.truncate(out.trim_end_matches('0').trim_end_matches('.').len());
                return false;
            }
            _ => return options::spell(leaf, out),
        }
        true
    })
}
