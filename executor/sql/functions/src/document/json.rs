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
                Some(object @ Node::Object(_)) if wants_objects => {
                    (Some(Node::List(vec![object])), true)
                }
                document => (document.filter(|node| *node != Node::Null), true),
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
                document.map(|root| {
                    infer::describe(
                        &super::json_rows::type_of_json(&root, &options),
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
                Some(names.iter().map(|name| value(name.get(row))).collect_vec())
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
            (Step::Field(Some(name).filter(|name| !name.is_empty())?.into()), rest)
        } else if let Some(quote) =
            ["['", "[\""].into_iter().find(|opening| rest.starts_with(opening))
        {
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
                node.entries()?.iter().filter(|(key, value)| key == name && *value != Node::Null);
            named.find_map(|(_, value)| matches(value, rest, in_list))
        }
        [Step::Index(index), rest @ ..] => matches(
            node.elements()?.get(*index)?,
            rest,
            in_list || rest.first() == Some(&Step::Every),
        ),
        [Step::Every, rest @ ..] => {
            let mut found = node
                .elements()?
                .iter()
                .filter_map(|element| matches(element, rest, true))
                .collect_vec();
            match found.len() {
                0 => None,
                1 if !in_list && !matches!(found[0], Node::Text(_)) => found.pop(),
                1 if !in_list => Some(Node::Text(written(&found[0], &spell).into())),
                _ => Some(Node::List(found)),
            }
        }
    }
}

#[cfg(test)]
mod tests {

    use crate::testing::{NULL, call, constant, eval};

    #[test]
    fn to_json_leaves_out_null_fields_but_not_null_elements_or_map_values() {
        let row = call!(
            "named_struct",
            "a",
            NULL,
            "b",
            call!("array", 1.5, NULL, f64::NAN),
            "c",
            call!("map", "k", NULL)
        );
        assert_eq!(eval!("to_json", row), r#"{"b":[1.5,null,"NaN"],"c":{"k":null}}"#);
    }

    #[test]
    fn to_json_writes_a_year_with_four_digits() {
        let row = call!("named_struct", "f", constant("0001-02-03", "date"));
        assert_eq!(eval!("to_json", row), r#"{"f":"0001-02-03"}"#);
    }

    #[test]
    fn functions_of_paths_take_raw_control_characters_but_not_nan() {
        assert_eq!(eval!("get_json_object", "{\"a\":\"x\ty\"}", "$.a"), "x\ty");
        assert_eq!(eval!("json_array_length", "[\"\n\"]"), "1");
        assert_eq!(eval!("get_json_object", r#"{"a":NaN,"b":1}"#, "$.b"), "NULL");
    }

    #[test]
    fn from_json_gives_a_row_of_nulls_for_a_malformed_record() {
        let row = crate::types::structure([("a".to_owned(), crate::types::STRING)]);
        assert_eq!(eval!("from_json", "{\"a\":\"x\ty\"}", crate::Typed::null(&row)), "{NULL}");
    }
}
