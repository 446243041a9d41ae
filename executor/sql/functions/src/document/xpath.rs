//! XPath 1.0.

use arrow::array::ArrayRef;
use datafusion_common::{DataFusionError, Result};
use sxd_document::Package;
use sxd_xpath::nodeset::Node;
use sxd_xpath::{Context, Factory, Value, XPath};

use super::MAX_DEPTH;
use crate::error::error;
use crate::kernel::{Input, Output};
use crate::registry::{Family, computed};

/// Paths are parsed and evaluated by recursion.
const MAX_PATH_BYTES: usize = 4 << 10;

pub const FAMILY: Family = (
    "JSON, CSV and XML",
    &[
        computed("xpath(string, string) -> array of string", |input| {
            evaluate(input, |found| {
                let Value::Nodeset(nodes) = found else { return None };
                let node_text = |node: &Node| {
                    (!matches!(node, Node::Element(_) | Node::Root(_))).then(|| node.string_value())
                };
                Some(nodes.document_order().iter().map(node_text).collect::<Vec<_>>())
            })
        }),
        computed("xpath_string(string, string) -> string", |input| {
            evaluate(input, |found| found.string())
        }),
        computed("xpath_boolean(string, string) -> boolean", |input| {
            evaluate(input, |found| found.boolean())
        }),
        computed("xpath_double|xpath_number(string, string) -> double", |input| {
            evaluate(input, |found| found.number())
        }),
        computed("xpath_float(string, string) -> float", |input| {
            evaluate(input, |found| found.number())
        }),
        computed("xpath_long(string, string) -> bigint", |input| {
            evaluate(input, |found| found.number() as i64)
        }),
        computed("xpath_int(string, string) -> int", |input| {
            evaluate(input, |found| found.number() as i32)
        }),
        computed("xpath_short(string, string) -> smallint", |input| {
            evaluate(input, |found| i32::from(found.number() as i32 as i16))
        }),
    ],
);

fn evaluate<O: Output>(input: &Input, convert: fn(Value) -> O) -> Result<ArrayRef> {
    let texts = input.reader::<&str>(0)?;
    input.map_compiled(1, compile, |compiled, row| {
        let (path, context) = compiled.as_ref()?;
        let text = texts.get(row).filter(|text| !text.is_empty())?;
        Some(parse(text).and_then(|package| {
            path.evaluate(context, package.as_document().root())
                .map(convert)
                .map_err(|cause| invalid("XPath", cause))
        }))
    })
}

fn invalid(what: &str, cause: impl std::fmt::Display) -> DataFusionError {
    error("INVALID_PARAMETER_VALUE", format!("The {what} is not valid: {cause}."))
}

fn compile(path: &str) -> Result<Option<(XPath, Context<'static>)>> {
    if path.is_empty() {
        return Ok(None);
    }
    if path.len() > MAX_PATH_BYTES {
        return Err(invalid("XPath", format!("it is longer than {MAX_PATH_BYTES} bytes")));
    }
    // In Spark a name with a prefix matches nothing, but the crate panics at an unknown prefix. So
    // whatever it might read as one, such as the `x` of `1-x:a`, names a namespace that nothing has.
    let mut context = Context::new();
    let in_name = |character: char| {
        !character.is_ascii() || character.is_ascii_alphanumeric() || "-_.".contains(character)
    };
    for (colon, _) in path.match_indices(':') {
        for (start, _) in
            path[..colon].char_indices().rev().take_while(|(_, character)| in_name(*character))
        {
            context.set_namespace(&path[start..colon], "\0");
        }
    }
    let compiled = Factory::new().build(path).map_err(|cause| invalid("XPath", cause))?;
    Ok(compiled.map(|xpath| (xpath, context)))
}

/// The crate walks a document by recursion, so its depth is checked first.
fn parse(text: &str) -> Result<Package> {
    let package = sxd_document::parser::parse(text).map_err(|cause| invalid("XML", cause))?;
    // Most documents are too short to need the walk.
    if text.len() > MAX_DEPTH * "<a></a>".len() {
        let mut open = vec![(Node::Root(package.as_document().root()), 0)];
        while let Some((node, depth)) = open.pop() {
            if depth > MAX_DEPTH {
                return Err(invalid("XML", format!("it is nested more than {MAX_DEPTH} deep")));
            }
            let elements =
                node.children().into_iter().filter(|child| matches!(child, Node::Element(_)));
            open.extend(elements.map(|child| (child, depth + 1)));
        }
    }
    Ok(package)
}
