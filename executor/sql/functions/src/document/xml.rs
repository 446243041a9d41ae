//! Functions that read and write one XML record.

use arrow::array::Array;
use arrow::datatypes::DataType;
use itertools::Itertools;

use super::conform::{parse_all, plan};
use super::node::Node;
use super::options::Options;
use super::{MAX_DEPTH, infer};
use crate::error::error;
use crate::registry::{Family, computed, first_only, total};
use crate::types;

const OPTIONS: &str = "rowtag attributeprefix valuetag excludeattribute ignoresurroundingspaces";

pub const FAMILY: Family = (
    "JSON, CSV and XML",
    &[
        computed("from_xml(string, type, map?)", |input| {
            let options = Options::of(input, 2)?;
            parse_all(input, &options, true, |text| (parse(text, &options), true))
        })
        .sees_nulls()
        .planned_by(|call| plan(call, OPTIONS, types::is_struct))
        .shown(first_only),
        total("to_xml(struct, map?)", |input| {
            let (options, values) = (Options::of(input, 1)?, input.full(0)?);
            let nodes = Node::all(&values, options.zone)?;
            input.each_row(|row| {
                values.is_valid(row).then(|| {
                    element(options.get("rowtag", "ROW"), &nodes[row], &options, "").join("\n")
                })
            })
        })
        .planned_by(|mut call| Options::checked(&mut call, 1, OPTIONS).and(call.run(types::STRING)))
        .shown(first_only),
        computed("schema_of_xml(string, map?)", |input| {
            let options = Options::of(input, 1)?;
            input.map(|text| {
                let guess = |value: &str| infer::guess(value, DataType::Int64, &options);
                let record = parse(text, &options)
                    .ok_or_else(|| error("MALFORMED_RECORD_IN_PARSING", "The text is no XML."));
                record.map(|root| {
                    infer::describe(&infer::of(&root, &types::STRING, &guess), "STRUCT", "STRING")
                })
            })
        })
        .planned_by(|mut call| Options::checked(&mut call, 1, OPTIONS).and(call.run(types::STRING)))
        .shown(first_only),
    ],
);

fn parse(text: &str, options: &Options) -> Option<Node<'static>> {
    match content(roxmltree::Document::parse(text).ok()?.root_element(), options, 0)? {
        Node::Null => Some(Node::Object(Vec::new())),
        root => Some(root),
    }
}

/// An element with only text is that text, and elements of one name are a list.
fn content(element: roxmltree::Node, options: &Options, depth: usize) -> Option<Node<'static>> {
    let text_of = |text: &str| {
        Node::Text(
            if options.flag("ignoresurroundingspaces", true) { text.trim() } else { text }
                .to_owned()
                .into(),
        )
    };
    let attributes = element.attributes().filter(|_| !options.flag("excludeattribute", false));
    let prefix = options.get("attributeprefix", "_");
    let mut entries = attributes
        .map(|attribute| (format!("{prefix}{}", attribute.name()), text_of(attribute.value())))
        .collect_vec();
    for child in element.children().filter(roxmltree::Node::is_element) {
        entries.push((
            child.tag_name().name().to_owned(),
            content(child, options, (depth < MAX_DEPTH).then_some(depth + 1)?)?,
        ));
    }
    let texts =
        element.children().filter(roxmltree::Node::is_text).filter_map(|child| child.text());
    let mut texts = texts.filter(|text| !text.trim().is_empty()).map(text_of);
    if entries.is_empty() {
        return Some(texts.next().unwrap_or_default());
    }
    entries.extend(texts.map(|text| (options.get("valuetag", "_VALUE").to_owned(), text)));
    let mut named = indexmap::IndexMap::<_, Vec<_>>::new();
    entries.into_iter().for_each(|(name, value)| named.entry(name).or_default().push(value));
    let entry = |(name, mut all): (String, Vec<_>)| {
        (name.into(), if all.len() == 1 { all.remove(0) } else { Node::List(all) })
    };
    Some(Node::Object(named.into_iter().map(entry).collect()))
}

/// The lines of the XML element for a value.
fn element(name: &str, node: &Node, options: &Options, indent: &str) -> Vec<String> {
    let escaped = |leaf: &Node| {
        crate::text::written(|out| options.spell(leaf, out))
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    };
    let entries = match node {
        Node::Null => return Vec::new(),
        Node::List(elements) => {
            let wrapped = |child: &Node<'_>| match child {
                Node::List(_) => element(
                    name,
                    &Node::Object(vec![("item".into(), child.clone())]),
                    options,
                    indent,
                ),
                _ => element(name, child, options, indent),
            };
            return elements.iter().flat_map(wrapped).collect();
        }
        Node::Object(entries) => entries.iter().filter(|(_, value)| *value != Node::Null),
        _ => return vec![format!("{indent}<{name}>{}</{name}>", escaped(node))],
    };
    let (mut open, mut text, mut lines) = (format!("{indent}<{name}"), String::new(), Vec::new());
    for (key, value) in entries {
        match key.strip_prefix(options.get("attributeprefix", "_")) {
            _ if key == options.get("valuetag", "_VALUE") => text = escaped(value),
            Some(attribute) => {
                open += &format!(" {attribute}=\"{}\"", escaped(value).replace('"', "&quot;"))
            }
            None => lines.extend(element(key, value, options, &format!("{indent}    "))),
        }
    }
    match (lines.is_empty(), text.is_empty()) {
        (true, true) => vec![open + "/>"],
        (true, _) => vec![format!("{open}>{text}</{name}>")],
        _ => [vec![format!("{open}>{text}")], lines, vec![format!("{indent}</{name}>")]].concat(),
    }
}
