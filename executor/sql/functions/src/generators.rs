//! Generator functions such as `explode`, which give several rows for one.
//!
//! Each is planned as arrays of equal length, which the analyser unnests.

use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};
use itertools::Itertools;

use crate::error::refuse;
use crate::{Context, Shape, Typed, coerce, ops, types};

/// The names of the generator functions, without their `_outer` forms.
pub const NAMES: [&str; 6] =
    ["explode", "posexplode", "inline", "stack", "json_tuple", "variant_explode"];

/// Whether a lower-case name is a generator's, with or without `_outer`.
pub fn is_generator(name: &str) -> bool {
    NAMES.contains(&name.strip_suffix("_outer").unwrap_or(name))
}

/// Plans a call of a generator: each output column's name, and the array of its values for an input
/// row. Fails for the wrong number or types of arguments.
pub fn columns(
    context: &Context,
    name: &str,
    mut arguments: Vec<Typed>,
) -> Result<Vec<(String, Typed)>> {
    let name = name.strip_suffix("_outer").unwrap_or(name);
    let is_variadic = matches!(name, "stack" | "json_tuple");
    if if is_variadic { arguments.len() < 2 } else { arguments.len() != 1 } {
        return refuse(
            "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
            format!("`{name}` cannot take {} arguments.", arguments.len()),
        );
    }
    let (first, rules) = (arguments.remove(0), context.rules());
    let fields_of = |array: Typed| -> Result<Vec<_>> {
        let fields = types::parts(types::element(&array.data_type)).iter().enumerate();
        fields
            .map(|(at, field)| {
                Ok((field.name().clone(), ops::field_at(context, array.clone(), at)?))
            })
            .collect()
    };
    match (name, &first.data_type) {
        ("explode", DataType::List(_)) => Ok(vec![("col".into(), first)]),
        ("explode", DataType::Map(..)) => fields_of(context.call("map_entries", [first])?),
        ("posexplode", DataType::List(_) | DataType::Map(..)) => {
            let indexes =
                rules.kernel("element_indexes", [first.clone()], types::array(DataType::Int32))?;
            Ok([
                vec![("pos".into(), indexes.with_parts([Shape::new(false)]))],
                columns(context, "explode", vec![first])?,
            ]
            .concat())
        }
        ("inline", DataType::List(element)) if types::is_struct(element.data_type()) => {
            fields_of(first)
        }
        ("variant_explode", &types::VARIANT) => {
            let entry =
                [("pos", DataType::Int32), ("key", types::STRING), ("value", types::VARIANT)];
            let entries = rules.kernel(
                "variant_entries",
                [first],
                types::array(types::structure(
                    entry.map(|(name, data_type)| (name.into(), data_type)),
                )),
            )?;
            fields_of(
                entries.with_parts([
                    Shape::new(false).with_parts([false, true, false].map(Shape::new))
                ]),
            )
        }
        ("json_tuple", DataType::Utf8View | DataType::Null) => {
            let (count, all) = (arguments.len() as i32, [first].into_iter().chain(arguments));
            let all: Vec<_> =
                all.map(|argument| coerce(context, argument, &types::STRING)).try_collect()?;
            let values = rules.kernel("json_fields", all, types::array(types::STRING))?;
            let column = |at| {
                context.call("array", [context.call("get", [values.clone(), Typed::literal(at)])?])
            };
            (0..count).map(|at| Ok((format!("c{at}"), column(at)?))).collect()
        }
        ("stack", _) => {
            let Some(ScalarValue::Int32(Some(rows @ 1..=1_000_000))) = first.constant()? else {
                return refuse(
                    "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                    "`stack` starts with a constant, positive INT.",
                );
            };
            let width = arguments.len().div_ceil(rows as usize);
            arguments.resize(width * rows as usize, Typed::literal(ScalarValue::Null));
            let column = |at: usize| {
                let values = arguments.iter().skip(at).step_by(width).cloned().collect_vec();
                if !values
                    .iter()
                    .map(|value| &value.data_type)
                    .filter(|data_type| !data_type.is_null())
                    .all_equal()
                {
                    return refuse(
                        "DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES",
                        "Each column of `stack` must have one type.",
                    );
                }
                Ok((format!("col{at}"), context.call("array", values)?.with_parts([])))
            };
            (0..width).map(column).collect()
        }
        (_, other) => refuse(
            "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
            format!("`{name}` cannot take a {}.", types::sql(other)),
        ),
    }
}
