//! Aggregates that need all of a group's values. Each is a function of the array of them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Float32Type};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::Expr;
use datafusion_functions_aggregate::{array_agg, first_last};
use itertools::Itertools;

use super::aggregate;
use crate::error::refuse;
use crate::kernel::{Input, Lists, Reader, keys};
use crate::registry::{Call, Family, Modifiers};
use crate::{Shape, Typed, coerce, ops, types};

const BITMAP_BYTES: usize = 4096;

pub const FAMILY: Family = (
    "Aggregates",
    &[
        aggregate("collect_list|array_agg(any)", |mut call| {
            let [value] = call.take()?;
            collect(&call, value)
        })
        .shown(|_, texts| format!("collect_list({})", texts.concat())),
        aggregate("collect_set(ordered)", |mut call| {
            let [value] = call.take()?;
            call.modifiers.distinct = call.modifiers.over.is_none();
            call.context.call("array_distinct", [collect(&call, value)?])
        }),
        aggregate("collect_union(ordered array)", |mut call| {
            let [arrays] = call.take()?;
            let all = call.context.call("flatten", [collect(&call, arrays)?])?;
            call.context.call("array_distinct", [call.context.call("array_compact", [all])?])
        }),
        aggregate("listagg|string_agg(string or binary, any?)", listagg).shown(|name, texts| {
            format!("{name}({}, {})", texts[0], texts.get(1).map_or("NULL", |separator| separator))
        }),
        aggregate("max_by|min_by(any, ordered, int?)", by_key),
        aggregate("mode(any?, boolean?)", |mut call| {
            let (value, ascending) = match call.modifiers.within_group.take() {
                Some(key) => key,
                None if call.arguments.is_empty() => {
                    return refuse("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`mode` needs a value.");
                }
                None => (call.arguments.remove(0), true),
            };
            let returns = value.data_type.clone();
            call.arguments = vec![collect(&call, value)?, Typed::literal(ascending)];
            call.run(returns)
        })
        .with_kernel(mode)
        .shown(|name, texts| match texts {
            [value, sorted] if sorted == "true" => {
                format!("{name}() WITHIN GROUP (ORDER BY {value} DESC)")
            }
            _ => format!("{name}({})", texts.first().map_or("", |value| value)),
        }),
        aggregate("vector_sum|vector_avg(array of float)", |call| {
            let averages = Typed::literal(call.name() == "vector_avg");
            Ok(over_array(call, [averages], types::array(DataType::Float32))?
                .with_parts([crate::Shape::new(false)]))
        })
        .with_kernel(add_vectors),
        aggregate("schema_of_variant_agg(variant)", |call| over_array(call, [], types::STRING))
            .with_kernel(crate::document::variant::common_schema),
        aggregate("bitmap_construct_agg(bigint)", |call| over_array(call, [], types::BINARY))
            .with_kernel(|input| {
                bitmap(input, 0, |bits, position: i64| {
                    let Some(byte) =
                        usize::try_from(position).ok().and_then(|at| bits.get_mut(at / 8))
                    else {
                        let message = format!("A bitmap has no position {position}.");
                        return refuse("INVALID_BITMAP_POSITION", message);
                    };
                    *byte |= 1 << (position % 8);
                    Ok(())
                })
            }),
        aggregate("bitmap_or_agg(binary)", |call| over_array(call, [], types::BINARY))
            .with_kernel(|input| combine_bitmaps(input, 0, |byte, other| byte | other)),
        aggregate("bitmap_and_agg(binary)", |call| over_array(call, [], types::BINARY))
            .with_kernel(|input| combine_bitmaps(input, 0xff, |byte, other| byte & other)),
    ],
);

/// The values that are not null, as an array that is never null.
pub fn collect(call: &Call, value: Typed) -> Result<Typed> {
    let (to, shape) = (types::array(value.data_type.clone()), value.clone().never_null().shape);
    let none =
        Typed::literal(ScalarValue::List(ScalarValue::new_list(&[], &value.data_type, true)));
    let ignore_nulls = call.modifiers.ignore_nulls.or(Some(true));
    let shape = shape.or_null(ignore_nulls == Some(false));
    let modifiers = Modifiers { ignore_nulls, ..call.modifiers.clone() };
    let all = modifiers.apply(array_agg::array_agg_udaf(), [value], to.clone());
    let all = call.context.rules().kernel("coalesce", [all, none], to)?;
    Ok(Typed { shape: Shape::new(false).with_parts([shape]), ..all })
}

/// Calls the function's kernel on the array of the first argument's values, and on `more`.
pub fn over_array(
    mut call: Call,
    more: impl IntoIterator<Item = Typed>,
    returns: DataType,
) -> Result<Typed> {
    let [value] = call.take()?;
    call.arguments = [collect(&call, value)?].into_iter().chain(more).collect();
    call.run(returns)
}

/// The values in the order of their keys. A row with a null `needed` is left out.
fn sorted_by(
    call: &Call,
    needed: Typed,
    key: Typed,
    value: Typed,
    ascending: bool,
) -> Result<Typed> {
    let context = call.context;
    let pair = context.call("struct", [key, value])?;
    let pairs = collect(call, ops::case(context, vec![(ops::is_not_null(needed), pair)], None)?)?;
    let (keys, values) =
        (ops::field_at(context, pairs.repeated()?, 0)?, ops::field_at(context, pairs, 1)?);
    let returns = values.data_type.clone();
    context.rules().kernel("sort_by", [values, keys, Typed::literal(ascending)], returns)
}

fn listagg(mut call: Call) -> Result<Typed> {
    let (context, returns) = (call.context, call.data_type(0));
    let separator = match call.arguments.get(1) {
        Some(given) => call.constant(1).and_then(|_| coerce(context, given.clone(), &returns))?,
        None => Typed::null(&returns)?,
    };
    let [value] = call.take()?;
    let values = match call.modifiers.within_group.take() {
        Some((key, ascending)) => sorted_by(&call, value.repeated()?, key, value, ascending)?,
        None => collect(&call, value)?,
    };
    context.rules().kernel("join_all", [values, separator], returns)
}

fn by_key(mut call: Call) -> Result<Typed> {
    let count = call.arguments.get(2).map(|_| call.constant(2)).transpose()?;
    let [value, key] = call.take()?;
    extreme_by(call, value, key, count)
}

/// The value, or the `count` values, with the least or the greatest key, as the call's name says.
pub(super) fn extreme_by(
    mut call: Call,
    value: Typed,
    key: Typed,
    count: Option<ScalarValue>,
) -> Result<Typed> {
    let (context, smallest) = (call.context, call.name().starts_with("min"));
    if count.is_some() || call.modifiers.over.is_some() {
        let sorted = sorted_by(&call, key.repeated()?, key, value, smallest)?;
        return match count {
            None => context.call("get", [sorted, Typed::literal(0)]),
            Some(ScalarValue::Int32(Some(count @ 1..=100_000))) => {
                let any = ops::is_not_null(
                    context.call("nullifzero", [context.call("size", [sorted.repeated()?])?])?,
                );
                let first =
                    context.call("slice", [sorted, Typed::literal(1), Typed::literal(count)])?;
                ops::case(context, vec![(any, first)], None)
            }
            Some(other) => refuse(
                "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                format!("k must be from 1 to 100,000, not {other}."),
            ),
        };
    }
    let has_key = ops::is_not_null(key.repeated()?);
    let filter = match call.modifiers.filter.take() {
        Some(filter) => ops::binary(context, ops::BinaryOp::And, filter, has_key)?,
        None => has_key,
    };
    let modifiers = Modifiers { filter: Some(filter), ..Modifiers::default() };
    let mut last = modifiers.apply(first_last::last_value_udaf(), [value.clone()], value.data_type);
    if let Expr::AggregateFunction(last) = &mut last.expr {
        last.params.order_by = vec![ops::normalize(key).expr.sort(!smallest, !smallest)];
    }
    Ok(last)
}

/// Of equally frequent values, the least or the greatest.
fn mode(input: &Input) -> Result<ArrayRef> {
    let (lists, least) = (input.lists(0)?, input.reader::<bool>(1)?.get(0) == Some(true));
    let keys = keys(&lists.elements)?;
    let commonest = |row| {
        let sorted = lists.span(row)?.sorted_unstable_by_key(|at| keys.row(*at));
        let mut runs =
            sorted.dedup_by_with_count(|a, b| keys.row(*a) == keys.row(*b)).collect_vec();
        if least {
            runs.reverse();
        }
        runs.into_iter().max_by_key(|(count, _)| *count).map(|(_, at)| at as u32)
    };
    Ok(take(&lists.elements, &(0..input.rows).map(commonest).collect::<UInt32Array>(), None)?)
}

fn add_vectors(input: &Input) -> Result<ArrayRef> {
    let (groups, averages) = (input.lists(0)?, input.reader::<bool>(1)?.get(0) == Some(true));
    let vectors = Lists::of(&groups.elements)?;
    let numbers = vectors.elements.as_primitive::<Float32Type>();
    input.each_row(|row| {
        let spans = groups.span(row).into_iter().flatten().filter_map(|at| vectors.span(at));
        let mut whole = spans.filter(|span| span.clone().all(|at| numbers.is_valid(at)));
        let Some(first) = whole.next() else { return Ok(None) };
        let mut total = numbers.values()[first].to_vec();
        for (span, count) in whole.zip(2..) {
            crate::scalar::same_dimension(total.len(), span.len())?;
            for (sum, next) in total.iter_mut().zip(&numbers.values()[span]) {
                *sum += if averages { (next - *sum) / count as f32 } else { *next };
            }
        }
        Ok(Some(total))
    })
}

fn bitmap<T: for<'a> crate::kernel::Value<'a>>(
    input: &Input,
    start: u8,
    add: fn(&mut [u8], T) -> Result<()>,
) -> Result<ArrayRef> {
    let lists = input.lists(0)?;
    let values = Reader::<T>::new(&lists.elements)?;
    input.each_row(|row| -> Result<_> {
        let mut bits = vec![start; BITMAP_BYTES];
        lists
            .span(row)
            .into_iter()
            .flatten()
            .filter_map(|at| values.get(at))
            .try_for_each(|value| add(&mut bits, value))?;
        Ok(bits)
    })
}

fn combine_bitmaps(input: &Input, start: u8, combine: impl Fn(u8, u8) -> u8) -> Result<ArrayRef> {
    let lists = input.lists(0)?;
    let bitmaps = Arc::clone(&lists.elements);
    input.each_row(|row| {
        let all =
            lists.span(row).into_iter().flatten().map(|at| bitmaps.as_binary_view().value(at));
        let mut bits = vec![start; BITMAP_BYTES];
        // A short bitmap goes on with zeros.
        let mut padded = BITMAP_BYTES;
        for other in all {
            bits.iter_mut().zip(other).for_each(|(byte, other)| *byte = combine(*byte, *other));
            padded = padded.min(other.len());
        }
        bits[padded..].iter_mut().for_each(|byte| *byte = combine(*byte, 0));
        bits
    })
}
