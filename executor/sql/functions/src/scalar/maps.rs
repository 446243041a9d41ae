//! Functions that make and take apart maps.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StructArray};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use foldhash::HashMap;
use itertools::Itertools;

use crate::coercion::unify;
use crate::error::refuse;
use crate::kernel::{Input, Lists, keys, place};
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Context, Shape, Typed, text, types};

pub const FAMILY: Family = (
    "Maps",
    &[
        planned("map(any...)", |call| {
            if call.arguments.len() % 2 != 0 {
                return refuse(
                    "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                    "`map` takes pairs of a key and a value.",
                );
            }
            let (keys, values): (Vec<_>, Vec<_>) = call.arguments.into_iter().tuples().unzip();
            from_arrays(
                call.context,
                call.context.call("array", keys)?,
                call.context.call("array", values)?,
            )
        }),
        computed("map_from_arrays(array, array)", |input| {
            let (keys, values) = (input.lists(0)?, input.lists(1)?);
            let paired = |lists: &Lists, other: &Lists| {
                lists.choose(|row, span, picks| match other.span(row) {
                    Some(theirs) if theirs.len() != span.len() => {
                        refuse("MAP_KEY_VALUE_DIFF_SIZES", "A map needs as many keys as values.")
                    }
                    theirs => Ok(theirs.map(|_| picks.extend(span.map(place)))),
                })
            };
            let (keys, values) = (paired(&keys, &values)?, paired(&values, &keys)?);
            build(input, &keys, &keys.elements, &values.elements)
        })
        .planned_by(|mut call| {
            let [keys, values] = call.take()?;
            from_arrays(call.context, keys, values)
        }),
        computed("map_from_entries(array of struct)", |input| {
            let all = input.lists(0)?;
            let whole = all.choose(|_, span, picks| {
                Ok(span
                    .clone()
                    .all(|at| all.elements.is_valid(at))
                    .then(|| picks.extend(span.map(place))))
            })?;
            build(input, &whole, whole.part(0), whole.part(1))
        })
        .planned_by(|call| {
            let (given, entry) = (call.data_type(0), call.arguments[0].shape.part(0));
            let [key, value] = types::parts(types::element(&given)) else {
                return call.wrong_type(&given);
            };
            let returns = map_type(key.data_type(), value.data_type())?;
            Ok(call.run(returns)?.or_null(entry.nullable).with_parts(entry.parts))
        }),
        total("map_keys(map)", |input| part(input, 0)).planned_by(|call| array_of_part(call, 0)),
        total("map_values(map)", |input| part(input, 1)).planned_by(|call| array_of_part(call, 1)),
        total("map_entries(map)", |input| {
            let (maps, fields) = (input.lists(0)?, types::parts(types::element(input.returns)));
            let entries = StructArray::try_new(
                fields.into(),
                vec![maps.part(0).clone(), maps.part(1).clone()],
                None,
            )?;
            maps.with_elements(Arc::new(entries), input.returns)
        })
        .planned_by(|call| {
            let (given, shape) = (call.data_type(0), &call.arguments[0].shape);
            let fields =
                [("key".into(), types::part(&given, 0)), ("value".into(), types::part(&given, 1))];
            let entry = Shape::new(false)
                .with_parts([Shape { nullable: false, ..shape.part(0) }, shape.part(1)]);
            Ok(call.run(types::array(types::structure(fields)))?.with_parts([entry]))
        }),
        computed("map_concat(map...)", |input| {
            let all = super::arrays::concatenated(input)?;
            build(input, &all, all.part(0), all.part(1))
        })
        .planned_by(|mut call| {
            if call.arguments.is_empty() {
                return crate::cast(
                    call.context,
                    call.context.call("map", [])?,
                    &types::map(types::STRING, types::STRING),
                );
            }
            let to;
            (call.arguments, to) = unify(call.context, call.name(), call.arguments)?;
            call.run(to)
        }),
        planned("map_contains_key(map, any)", |mut call| {
            let [map, key] = call.take()?;
            call.context.call("array_contains", [call.context.call("map_keys", [map])?, key])
        }),
        computed("str_to_map(string, string = ',', string = ':')", |input| {
            let (entries, separators) = (input.lists(0)?, &input.full(1)?);
            let separators = arrow::compute::take(separators, &entries.owners(), None)?;
            let arrays = [Arc::clone(&entries.elements), separators];
            let each = Input {
                arrays: &arrays,
                rows: entries.elements.len(),
                returns: &types::STRING,
                ..*input
            };
            build(input, &entries, &super::regex::half(&each, 0)?, &super::regex::half(&each, 1)?)
        })
        .planned_by(|mut call| {
            let [text, between, within] = call.take()?;
            call.arguments = vec![call.context.call("split", [text, between])?, within];
            call.run(types::map(types::STRING, types::STRING))
        }),
    ],
);

pub(super) fn map_type(key: &DataType, value: &DataType) -> Result<DataType> {
    if types::holds(key, |part| matches!(*part, DataType::Map(..) | types::VARIANT)) {
        let message = format!("The key of a map cannot be of type {}.", types::sql(key));
        return refuse("DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE", message);
    }
    Ok(types::map(key.clone(), value.clone()))
}

fn from_arrays(context: &Context, keys: Typed, values: Typed) -> Result<Typed> {
    let returns = map_type(types::element(&keys.data_type), types::element(&values.data_type))?;
    let parts = [keys.shape.part(0), values.shape.part(0)];
    Ok(context.rules().kernel("map_from_arrays", [keys, values], returns)?.with_parts(parts))
}

fn array_of_part(call: Call, index: usize) -> Result<Typed> {
    let (returns, shape) =
        (types::array(types::part(&call.data_type(0), index)), call.arguments[0].shape.part(index));
    Ok(call.run(returns)?.with_parts([shape.or_null(true)]))
}

fn part(input: &Input, index: usize) -> Result<ArrayRef> {
    let maps = input.lists(0)?;
    maps.with_elements(Arc::clone(maps.part(index)), input.returns)
}

/// Maps with the runs of `rows`. A key that repeats keeps its first place and its last value.
pub(crate) fn build(
    input: &Input,
    rows: &Lists,
    map_keys: &ArrayRef,
    values: &ArrayRef,
) -> Result<ArrayRef> {
    let nulls = map_keys.logical_nulls();
    let map_keys = &crate::ops::normalized(map_keys)?;
    let (bytes, mut places, mut winners) = (keys(map_keys)?, HashMap::default(), Vec::new());
    let distinct = Lists::gather(map_keys, rows.rows(), |row, picks| {
        let Some(span) = rows.span(row) else { return Ok(None) };
        places.clear();
        for at in span {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(at)) {
                return refuse("NULL_MAP_KEY", "Cannot use null as a map's key.");
            }
            let known = *places.entry(bytes.row(at)).or_insert(winners.len());
            if known == winners.len() {
                picks.push(place(at));
                winners.push(at as u32);
            } else if input.rules.last_key_wins {
                winners[known] = at as u32;
            } else {
                let key = text::to_strings(&map_keys.slice(at, 1), input.rules.zone)?;
                let message = format!(
                    "A map has the key {:.200} twice. Set spark.sql.mapKeyDedupPolicy to LAST_WIN to keep the later.",
                    key.value(0)
                );
                return refuse("DUPLICATED_MAP_KEY", message);
            }
        }
        Ok(Some(()))
    })?;
    let values = arrow::compute::take(values, &arrow::array::UInt32Array::from(winners), None)?;
    let columns = vec![Arc::clone(&distinct.elements), values];
    distinct.with_elements(
        Arc::new(StructArray::try_new(types::parts(input.returns).into(), columns, None)?),
        input.returns,
    )
}
