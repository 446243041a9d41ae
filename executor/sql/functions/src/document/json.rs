//! Functions of JSON text.

use arrow::array::Array;
use arrow::datatypes::DataType;
use itertools::Itertools;

use super::conform::{parse_all, plan};
use super::infer;
use super::json_text::{SYNTAX_OPTIONS, parse, parse_with, write};
use super::node::Node;
use super::options::{Options, spell};
use super::printer::Printer;
use crate::registry::{Family, computed, first_only, total};
use crate::{text, types};

const OPTIONS: &str = "ignorenullfields";

pub const FAMILY: Family = (
    "JSON, CSV and XML",
    &[
        computed("from_json(string, type, map?)", |input| {
            let wants_objects = types::is_struct(&types::part(input.returns, 0))
                && matches!(input.returns, DataType::List(_));
            let options = Options::of(input, 2)?;
            parse_all(input, &options, false, |text| match parse_with(text, &options) {
                None if text.trim().is_empty() => (Some(Node::Null), true),
                Some(own @ Node::Object(_)) if wants_objects => (Some(Node::List(vec![own])), true),
                document => (document.filter(|own| *own != Node::Null), true),
            })
        })
        .sees_nulls()
        .planned_by(|call| {
            plan(call, SYNTAX_OPTIONS, |to| !types::parts(to).is_empty() || *to == types::VARIANT)
        })
        .shown(|name, texts| match texts.get(1).and_then(|to| to.get(..4)) {
            Some(start) if start.eq_ignore_ascii_case("map<") => "entries".to_owned(),
            _ => first_only(name, texts),
        }),
        total("to_json(any, map?)", |input| {
            let (options, values) = (Options::of(input, 1)?, input.full(0)?);
            let printer = Printer::new(&values, &options)?;
            input.write_each(|row, out| values.is_valid(row).then(|| printer.json(row, out)))
        })
        .planned_by(|mut call| {
            Options::checked(&mut call, 1, OPTIONS)?;
            match call.data_type(0) {
                DataType::List(_) | DataType::Map(..) | DataType::Struct(_) | types::VARIANT => {
                    call.run(types::STRING)
                }
                other => call.wrong_type(&other),
            }
        })
        .shown(first_only),
        computed("schema_of_json(string, map?)", |input| {
            let options = Options::of(input, 1)?;
            input.map(|text| {
                let document = parse_with(text, &options).ok_or_else(|| {
                    crate::error::error("INVALID_JSON_DATA", "The text is no JSON.")
                });
                document.map(|own| {
                    infer::describe(
                        &super::json_rows::type_of_json(&own, &options),
                        "STRUCT",
                        "STRING",
                    )
                })
            })
        })
        .planned_by(|mut call| {
            Options::checked(&mut call, 1, SYNTAX_OPTIONS).and(call.run(types::STRING))
        })
        .shown(first_only),
        total("get_json_object(string, string) -> string", |input| {
            let texts = input.reader::<&str>(0)?;
            input.map_compiled(
                1,
                |path| Ok(steps(path)),
                |steps, row| {
                    let document = parse(texts.get(row)?, true)?;
                    match follow(&document, steps.as_ref()?)? {
                        Node::Null => None,
                        Node::Text(text) => Some(text.into_owned()),
                        found => Some(written(&found, &spell)),
                    }
                },
            )
        }),
        total("json_fields", |input| {
            let (texts, names) = (input.reader::<&str>(0)?, input.readers::<&str>(1)?);
            input.each_row(|row| {
                let document =
                    texts.get(row).and_then(|text| parse(text, true)).unwrap_or_default();
                let value = |name: Option<&str>| match document.field(name?)? {
                    Node::Null => None,
                    Node::Text(text) => Some(text.to_string()),
                    other => Some(written(other, &spell)),
                };
                Some(names.iter().map(|own| value(own.get(row))).collect_vec())
            })
        })
        .sees_nulls(),
        total("json_array_length(string) -> int", |input| {
            input.map(|text| Some(parse(text, true)?.elements()?.len() as i32))
        }),
        total("json_object_keys(string) -> array of string", |input| {
            input.map(|text| {
                Some(
                    parse(text, true)?
                        .entries()?
                        .iter()
                        .map(|(name, _)| name.to_string())
                        .collect_vec(),
                )
            })
        }),
    ],
);

pub fn written(node: &Node, leaf: &impl Fn(&Node, &mut String) -> bool) -> String {
    text::written(|out| write(out, node, leaf))
}

#[derive(PartialEq)]
pub enum Step {
    Field(String),
    Index(usize),
    Every,
}

/// Reads a path such as `$.a['b c'][0][*]`.
pub fn steps(path: &str) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (path.strip_prefix('$')?, Vec::new());
    while !rest.is_empty() {
        let step;
        (step, rest) = if let Some(name) = rest.strip_prefix('.') {
            let (name, rest) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
            (Step::Field(Some(name).filter(|own| !own.is_empty())?.into()), rest)
        } else if let Some(quote) = ["['", "[\""].into_iter().find(|own| rest.starts_with(own)) {
            let (name, rest) = rest[2..].split_once(&quote[1..])?;
            (Step::Field(name.into()), rest.strip_prefix(']')?)
        } else {
            let (index, rest) = rest.strip_prefix('[')?.split_once(']')?;
            (if index == "*" { Step::Every } else { Step::Index(index.parse().ok()?) }, rest)
        };
        steps.push(step);
    }
    Some(steps)
}

fn follow<'a>(node: &Node<'a>, steps: &[Step]) -> Option<Node<'a>> {
    matches(node, steps, false)
}

/// Outside any other `[*]`, one that matches a single value gives that value and no list.
fn matches<'a>(node: &Node<'a>, steps: &[Step], in_list: bool) -> Option<Node<'a>> {
    match steps {
        [] => Some(node.clone()),
        [Step::Field(name), rest @ ..] => {
            let mut named =
                node.entries()?.iter().filter(|(own, value)| own == name && *value != Node::Null);
            named.find_map(|(_, value)| matches(value, rest, in_list))
        }
        [Step::Index(index), rest @ ..] => matches(
            node.elements()?.get(*index)?,
            rest,
            in_list || rest.first() == Some(&Step::Every),
        ),
        [Step::Every, rest @ ..] => {
            let mut found =
                node.elements()?.iter().filter_map(|own| matches(own, rest, true)).collect_vec();
            match found.len() {
                0 => None,
                1 if !in_list && !matches!(found[0], Node::Text(_)) => found.pop(),
                1 if !in_list => Some(Node::Text(written(&found[0], &spell).into())),
                _ => Some(Node::List(found)),
            }
        }
    }
}
