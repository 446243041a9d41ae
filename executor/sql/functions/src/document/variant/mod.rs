//! Functions of variants.

mod cast;
mod encoding;
mod shredded;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, LargeBinaryArray, LargeBinaryBuilder};
use arrow::datatypes::DataType;
pub use cast::{can_hold, cast_from, cast_to, to_json};
use datafusion_common::Result;
use encoding::Encoder;
pub use encoding::{decode, encode, halves, joined};
use itertools::Itertools;
pub use shredded::unshred;

use super::json::{Step, steps};
use super::node::{Node, array_of};
use super::{MAX_DEPTH, infer, json_text};
use crate::error::{error, refuse};
use crate::kernel::{Budget, Input};
use crate::registry::{Call, Family, computed};
use crate::{Typed, types};

/// An index past an array's end fills the gap with nulls.
const MAX_INDEX_SUM: usize = 6_250_000;

pub const FAMILY: Family = (
    "Variants",
    &[
        computed("parse_json|try_parse_json(string) -> variant", |input| {
            let texts = input.reader::<&str>(0)?;
            variants(input, |row| {
                let Some(text) = texts.get(row) else { return Ok(None) };
                let malformed = || {
                    error(
                        "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
                        format!("This is no JSON of at most {MAX_DEPTH} levels: {text:.200}"),
                    )
                };
                json_text::parse(text, false).ok_or_else(malformed).map(Some)
            })
        }),
        computed("to_variant_object(any)", |input| cast_to(input.rules, &input.full(0)?))
            .planned_by(|call| match call.data_type(0) {
                given if given.is_nested() && can_hold(&given, true) => call.run(types::VARIANT),
                other => refuse(
                    "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
                    format!("No variant can hold a {}.", types::sql(&other)),
                ),
            }),
        computed("is_variant_null(variant) -> boolean", |input| {
            let values = Variants::of(input, 0);
            input.each_row(|row| values.bytes(row).is_some_and(encoding::is_null))
        })
        .sees_nulls(),
        computed("is_valid_variant(variant) -> boolean", |input| {
            let values = input.full(0)?;
            Ok(Arc::new(
                values
                    .as_binary::<i64>()
                    .iter()
                    .map(|bytes| Some(decode(bytes?).is_ok()))
                    .collect::<arrow::array::BooleanArray>(),
            ))
        }),
        computed("schema_of_variant(variant) -> string", |input| {
            let (values, mut last) =
                (Variants::of(input, 0), (DataType::Null, describe(&DataType::Null)));
            input.each_row(|row| -> Result<_> {
                let Some(node) = values.get(row)? else { return Ok(None) };
                if !has_type(&node, &last.0) {
                    let data_type = type_of(&node);
                    last = (data_type.clone(), describe(&data_type));
                }
                Ok(Some(last.1.clone()))
            })
        }),
        computed("variant_get|try_variant_get(variant, string, type?)", |input| {
            let (values, texts) = (Variants::of(input, 0), input.reader::<&str>(1)?);
            let (mut nodes, mut last) = (Vec::new(), ("$", Vec::new()));
            for row in 0..input.rows {
                if let Some(text) = texts.get(row).filter(|text| *text != last.0) {
                    last = (text, path(text)?);
                }
                let bytes = texts.get(row).and(values.bytes(row));
                nodes.push(bytes.map_or(Ok(None), |bytes| encoding::decode_at(bytes, &last.1))?);
            }
            cast::cast_nodes(input.rules, nodes, input.returns)
        })
        .sees_nulls()
        .planned_by(|call| {
            let returns =
                call.arguments.get(2).map_or(types::VARIANT, |target| target.data_type.clone());
            if can_hold(&returns, true) { call.run(returns) } else { call.wrong_type(&returns) }
        })
        .shown(|name, texts| format!("{name}({})", texts[..2].join(", "))),
        computed("variant_entries", |input| {
            let entry = |(at, (name, value)): (usize, (Node<'static>, Node))| -> Result<_> {
                Ok(Node::List(vec![
                    Node::Integer(at as i64),
                    name,
                    Node::Bytes(encode(&value)?.into()),
                ]))
            };
            let entries = |node| match node {
                Some(Node::List(all)) => {
                    all.into_iter().map(|value| (Node::Null, value)).collect_vec()
                }
                Some(Node::Object(all)) => {
                    all.into_iter().map(|(name, value)| (Node::Text(name).owned(), value)).collect()
                }
                _ => Vec::new(),
            };
            let values = Variants::of(input, 0);
            let lists = (0..input.rows).map(|row| {
                entries(values.get(row)?)
                    .into_iter()
                    .enumerate()
                    .map(entry)
                    .try_collect()
                    .map(Node::List)
            });
            array_of(
                &lists.collect::<Result<Vec<_>>>()?.iter().collect_vec(),
                input.returns,
                input.rules,
            )
        })
        .sees_nulls(),
        computed("variant_strip_nulls(variant, boolean = true) -> variant", |input| {
            let (values, in_arrays) = (Variants::of(input, 0), input.reader::<bool>(1)?);
            variants(input, |row| {
                Ok(values
                    .get(row)?
                    .zip(in_arrays.get(row))
                    .map(|(node, arrays)| stripped(node, arrays)))
            })
        }),
        computed("variant_delete(variant, string, string...) -> variant", |input| {
            let (values, paths) = (Variants::of(input, 0), input.readers::<&str>(1)?);
            variants(input, |row| {
                let Some(mut node) = values.get(row)? else { return Ok(None) };
                for text in paths.iter().filter_map(|reader| reader.get(row)) {
                    let (last, above) = below_root(text)?;
                    match (find(&mut node, &above), last) {
                        (Some(Node::Object(entries)), Step::Field(name)) => {
                            entries.retain(|(key, _)| *key != name)
                        }
                        (Some(Node::List(elements)), Step::Index(at)) if at < elements.len() => {
                            drop(elements.remove(at))
                        }
                        _ => {}
                    }
                }
                Ok(Some(node))
            })
        })
        .sees_nulls(),
        computed("variant_set|try_variant_set(variant, string, any, boolean = true)", |input| {
            let creates = input.reader::<bool>(3)?;
            edit(input, |node, text, value, row| {
                let (last, mut path) = below_root(text)?;
                path.push(last);
                let creates = creates.get(row) == Some(true);
                if creates {
                    check_indexes(&path)?;
                }
                if let Some(place) = reach(node, &path, creates)? {
                    *place = value;
                }
                Ok(())
            })
        })
        .planned_by(with_variant),
        computed("variant_insert|try_variant_insert(variant, string, any)", |input| {
            edit(input, |node, text, value, _| {
                let (last, above) = below_root(text)?;
                check_indexes(above.iter().chain([&last]))?;
                let is_new = find(node, &above).is_none();
                let Some(parent) = reach(node, &above, true)? else { return Ok(()) };
                match (&mut *parent, &last) {
                    (Node::List(elements), Step::Index(at)) if *at < elements.len() => {
                        elements.insert(*at, value)
                    }
                    (Node::Object(entries), Step::Field(name)) => {
                        entries.push((name.clone().into(), value))
                    }
                    _ => *child(parent, &last, true, is_new)?.ok_or_else(mismatch)?.0 = value,
                }
                Ok(())
            })
        })
        .planned_by(with_variant),
        computed("variant_array_append|try_variant_array_append(variant, string, any)", |input| {
            edit(input, |node, text, value, _| match reach(node, &path(text)?, false)? {
                Some(Node::List(elements)) => {
                    elements.push(value);
                    Ok(())
                }
                Some(_) => Err(mismatch()),
                None => Ok(()),
            })
        })
        .planned_by(with_variant),
    ],
);

fn with_variant(mut call: Call) -> Result<Typed> {
    call.arguments[2] = crate::cast(call.context, call.arguments[2].clone(), &types::VARIANT)?;
    call.run(types::VARIANT)
}

/// An argument, decoded a row at a time.
struct Variants<'a>(&'a LargeBinaryArray);

impl<'a> Variants<'a> {
    fn of(input: &Input<'a>, index: usize) -> Self {
        Self(input.arrays[index].as_binary())
    }

    fn bytes(&self, row: usize) -> Option<&'a [u8]> {
        let row = row.min(self.0.len() - 1);
        self.0.is_valid(row).then(|| self.0.value(row))
    }

    fn get(&self, row: usize) -> Result<Option<Node<'a>>> {
        self.bytes(row).map(decode).transpose()
    }
}

fn variants<'a>(
    input: &Input,
    mut make: impl FnMut(usize) -> Result<Option<Node<'a>>>,
) -> Result<ArrayRef> {
    let (mut encoder, mut all) = (Encoder::default(), LargeBinaryBuilder::new());
    let budget = Budget::default();
    for row in 0..input.rows {
        let bytes = make(row).and_then(|node| node.map(|node| encoder.encode(&node)).transpose());
        let bytes = input.rules.mode.rescue(bytes)?.flatten();
        budget.spend(bytes.map_or(0, <[u8]>::len))?;
        all.append_option(bytes);
    }
    Ok(Arc::new(all.finish()))
}

fn edit<'a>(
    input: &Input<'a>,
    change: impl Fn(&mut Node<'a>, &str, Node<'a>, usize) -> Result<()>,
) -> Result<ArrayRef> {
    let (targets, paths, values) =
        (Variants::of(input, 0), input.reader::<&str>(1)?, Variants::of(input, 2));
    variants(input, |row| match (targets.get(row)?, paths.get(row), values.get(row)?) {
        (Some(mut node), Some(path), Some(value)) => {
            change(&mut node, path, value, row).map(|()| Some(node))
        }
        _ => Ok(None),
    })
}

fn type_of(node: &Node) -> DataType {
    infer::of(node, &types::VARIANT, &|_| types::STRING)
}

/// Whether [`type_of`] is sure to give that type. Rows mostly have the type of the last.
fn has_type(node: &Node, known: &DataType) -> bool {
    match (node, known) {
        (Node::List(all), DataType::List(element)) => {
            !all.is_empty() && all.iter().all(|child| has_type(child, element.data_type()))
        }
        (Node::Object(all), DataType::Struct(fields)) => {
            let mut pairs = all.iter().zip(fields);
            all.len() == fields.len()
                && pairs.all(|((name, value), field)| {
                    name == field.name() && has_type(value, field.data_type())
                })
        }
        (Node::List(_) | Node::Object(_), _) => false,
        _ => type_of(node) == *known,
    }
}

fn describe(data_type: &DataType) -> String {
    infer::describe(data_type, "OBJECT", "VOID")
}

/// The kernel of `schema_of_variant_agg`: the schema that fits all variants of each array.
pub fn common_schema(input: &Input) -> Result<ArrayRef> {
    let lists = input.lists(0)?;
    input.each_row(|row| {
        let mut nodes = lists
            .span(row)
            .into_iter()
            .flatten()
            .map(|at| decode(lists.elements.as_binary::<i64>().value(at)));
        nodes
            .fold_ok(DataType::Null, |all, node| match has_type(&node, &all) {
                true => all,
                false => infer::merge(all, type_of(&node), &types::VARIANT),
            })
            .map(|data_type| describe(&data_type))
    })
}

fn path(text: &str) -> Result<Vec<Step>> {
    let message = match steps(text).filter(|steps| !steps.contains(&Step::Every)) {
        Some(steps) if steps.len() <= MAX_DEPTH => return Ok(steps),
        Some(_) => format!("A path into a variant may have at most {MAX_DEPTH} steps."),
        None => format!("'{text}' is no path into a variant, as $.a[0] is."),
    };
    refuse("INVALID_VARIANT_GET_PATH", message)
}

/// For a path along which whatever is missing will be made.
fn check_indexes<'s>(path: impl IntoIterator<Item = &'s Step>) -> Result<()> {
    let indexes = path.into_iter().map(|step| if let Step::Index(at) = step { *at } else { 0 });
    if indexes.fold(0, usize::saturating_add) <= MAX_INDEX_SUM {
        return Ok(());
    }
    let message =
        format!("The indexes of a path that adds to a variant may total at most {MAX_INDEX_SUM}.");
    refuse("COLLECTION_SIZE_LIMIT_EXCEEDED", message)
}

/// The last step, and those before it.
fn below_root(text: &str) -> Result<(Step, Vec<Step>)> {
    let mut steps = path(text)?;
    steps.pop().map_or_else(
        || refuse("INVALID_VARIANT_PATH", "The path must lead into the variant."),
        |last| Ok((last, steps)),
    )
}

fn mismatch() -> datafusion_common::DataFusionError {
    error("VARIANT_PATH_TYPE_MISMATCH", "The path meets a value of another kind.")
}

fn find<'n, 'a>(node: &'n mut Node<'a>, path: &[Step]) -> Option<&'n mut Node<'a>> {
    reach(node, path, false).ok().flatten()
}

fn reach<'n, 'a>(
    mut node: &'n mut Node<'a>,
    path: &[Step],
    creates: bool,
) -> Result<Option<&'n mut Node<'a>>> {
    let mut is_new = false;
    for step in path {
        let Some(next) = child(node, step, creates, is_new)? else { return Ok(None) };
        (node, is_new) = next;
    }
    Ok(Some(node))
}

/// The member, and whether it had to be made. A node that `is_new` can still become either container.
fn child<'n, 'a>(
    node: &'n mut Node<'a>,
    step: &Step,
    creates: bool,
    is_new: bool,
) -> Result<Option<(&'n mut Node<'a>, bool)>> {
    if is_new {
        *node = if let Step::Field(_) = step {
            Node::Object(Vec::new())
        } else {
            Node::List(Vec::new())
        };
    }
    match (node, step) {
        (Node::Object(entries), Step::Field(name)) => {
            let at = entries.iter().position(|(key, _)| key == name).unwrap_or(entries.len());
            let made = creates && at == entries.len();
            entries.extend(made.then(|| (name.clone().into(), Node::Null)));
            Ok(entries.get_mut(at).map(|(_, value)| (value, made)))
        }
        (Node::List(elements), Step::Index(at)) => {
            let made = creates && *at >= elements.len();
            if made {
                elements.resize(at + 1, Node::Null);
            }
            Ok(elements.get_mut(*at).map(|element| (element, made)))
        }
        _ => Err(mismatch()),
    }
}

fn stripped(node: Node, arrays: bool) -> Node {
    match node {
        Node::List(all) => Node::List(
            all.into_iter()
                .filter(|element| !arrays || *element != Node::Null)
                .map(|element| stripped(element, arrays))
                .collect(),
        ),
        Node::Object(all) => Node::Object(
            all.into_iter()
                .filter(|(_, value)| *value != Node::Null)
                .map(|(name, value)| (name, stripped(value, arrays)))
                .collect(),
        ),
        other => other,
    }
}

#[cfg(test)]
mod tests {

    use super::{Node, decode, encode, halves};
    use crate::testing::{call, eval};

    #[test]
    fn an_objects_keys_are_sorted() {
        let variant = || call!("parse_json", r#"{"b": [], "a": 1}"#);
        assert_eq!(eval!("to_json", variant()), r#"{"a":1,"b":[]}"#);
        assert_eq!(eval!("schema_of_variant", variant()), "OBJECT<a: BIGINT, b: ARRAY<VOID>>");
    }

    #[test]
    fn a_decimal_loses_its_trailing_zeros() {
        assert_eq!(eval!("schema_of_variant", call!("parse_json", "2.50")), "DECIMAL(2,1)");
    }

    #[test]
    fn a_path_leads_to_a_value_or_to_null() {
        let found = |json: &str| eval!("variant_get", call!("parse_json", json), "$.b[1].z");
        assert_eq!(found(r#"{"b": [1, {"z": 2}], "a": null}"#), "2");
        assert_eq!(found(r#"{"b": {"1": 2}}"#), "NULL");
    }

    #[test]
    fn the_metadata_does_not_claim_to_be_sorted() {
        let bytes = encode(&Node::Object(vec![("a".into(), Node::Integer(1))])).unwrap();
        assert_eq!(halves(&bytes), (&[1, 1, 0, 1, b'a'][..], &[2, 1, 0, 0, 2, 12, 1][..]));
    }

    #[test]
    fn every_date_and_timestamp_is_read_back() {
        for time in [Node::Date(i32::MAX), Node::Timestamp(i64::MAX, true)] {
            assert_eq!(decode(&encode(&time).unwrap()).unwrap(), time);
        }
    }
}
