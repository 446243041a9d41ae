//! Percentiles and histograms.

use super::approximate::{Approximate, Percentiles};
use arrow::compute::cast;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, StructArray};
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};
use itertools::Itertools;

use super::aggregate;
use super::collected::{collect, over_array};
use crate::cast::convert;
use crate::context::{Mode, Rules};
use crate::error::refuse;
use crate::interval::IntervalType;
use crate::kernel::{Input, Lists, Reader};
use crate::registry::{Call, Family, computed};
use crate::{Shape, Typed, coerce, ops, types};

pub const FAMILY: Family = (
    "Aggregates",
    &[
        aggregate("percentile(numeric or interval, any, integral = 1)", |mut call| {
            let [value, fractions, weight] = call.take()?;
            exact(&call, value, fractions, weight, true, false)
        }),
        aggregate("median(numeric or interval)", |mut call| {
            let [value] = call.take()?;
            exact(&call, value, Typed::literal(0.5), Typed::literal(1), true, false)
        }),
        aggregate("percentile_cont|percentile_disc(any)", |mut call| {
            let ([fractions], key) = (call.take()?, call.modifiers.within_group.take());
            let Some((value, ascending)) = key else {
                let message = format!("`{}` needs WITHIN GROUP (ORDER BY ...).", call.name());
                return refuse("INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING", message);
            };
            let value = call.context.call("positive", [value])?;
            exact(
                &call,
                value,
                fractions,
                Typed::literal(1),
                ascending,
                call.name().ends_with("disc"),
            )
        }),
        computed("weighted_percentiles", weighted).sees_nulls(),
        aggregate("percentile_approx|approx_percentile(any, any, bigint = 10000)", approximate)
            .with_kernel(from_doubles),
        computed("time_as_double", time_as_double),
        aggregate("histogram_numeric(any, int)", |call| {
            let given = call.data_type(0);
            if !given.is_numeric() {
                return call.wrong_type(&given);
            }
            let ScalarValue::Int32(Some(bins @ 2..)) = call.constant(1)? else {
                return refuse(
                    "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                    "A histogram has at least 2 bins.",
                );
            };
            let bin = types::structure([("x".into(), given), ("y".into(), DataType::Float64)]);
            over_array(call, [Typed::literal(bins)], types::array(bin))
        })
        .with_kernel(histogram),
    ],
);

/// Gives `compute` the fractions as an array, and takes its one result if they were one number.
fn for_fractions(
    call: &Call,
    fractions: Typed,
    compute: impl FnOnce(Typed) -> Result<Typed>,
) -> Result<Typed> {
    let (context, is_array) = (call.context, matches!(fractions.data_type, DataType::List(_)));
    let fractions = if is_array { fractions } else { context.call("array", [fractions])? };
    let Some(fractions) =
        coerce(context, fractions, &types::array(DataType::Float64))?.constant()?
    else {
        return refuse(
            "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT",
            "The percentage must be a constant.",
        );
    };
    let numbers = Lists::of(&fractions.to_array()?)?.elements;
    let (reader, in_range) =
        (Reader::<f64>::new(&numbers)?, |fraction| (0.0..=1.0).contains(&fraction));
    if !(0..numbers.len()).all(|at| reader.get(at).is_some_and(in_range)) {
        return refuse(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
            "The percentage must be from 0 to 1.",
        );
    }
    let all = compute(Typed::literal(fractions))?.with_parts([Shape::new(false)]);
    if is_array { Ok(all) } else { context.call("get", [all, Typed::literal(0)]) }
}

/// The elements of a constant array of doubles.
fn doubles(array: &ArrayRef) -> Result<Vec<f64>> {
    let numbers = Lists::of(array)?.elements;
    let reader = Reader::new(&numbers)?;
    Ok((0..numbers.len()).filter_map(|at| reader.get(at)).collect())
}

fn exact(
    call: &Call,
    value: Typed,
    fractions: Typed,
    weight: Typed,
    ascending: bool,
    discrete: bool,
) -> Result<Typed> {
    let (context, units) = (call.context, IntervalType::of(&value.data_type));
    let returns = units.map_or(DataType::Float64, |units| units.widest().data_type());
    let value = coerce(context, value, &returns)?;
    let pair = context.call("struct", [value, coerce(context, weight, &DataType::Int64)?])?;
    for_fractions(call, fractions, |fractions| {
        let arguments =
            [collect(call, pair)?, fractions, Typed::literal(ascending), Typed::literal(discrete)];
        context.rules().kernel("weighted_percentiles", arguments, types::array(returns))
    })
}

fn weighted(input: &Input) -> Result<ArrayRef> {
    let (lists, fractions) = (input.lists(0)?, doubles(&input.arrays[1])?);
    let [ascending, discrete] =
        [2, 3].map(|at| input.reader::<bool>(at).is_ok_and(|flags| flags.get(0) == Some(true)));
    let units = IntervalType::of(lists.part(0).data_type());
    let (words, weights) = (Reader::<i64>::new(lists.part(0))?, Reader::<i64>::new(lists.part(1))?);
    let number =
        |word: i64| if units.is_some() { word as f64 } else { f64::from_bits(word as u64) };
    let mut results = Vec::new();
    let places = Lists::gather(
        &(Arc::new(arrow::array::NullArray::new(1)) as ArrayRef),
        input.rows,
        |row, picks| {
            let pairs = lists
                .span(row)
                .into_iter()
                .flatten()
                .filter_map(|at| Some((number(words.get(at)?), weights.get(at)?)));
            let mut pairs = pairs.filter(|(_, weight)| *weight != 0).collect_vec();
            if let Some((_, weight)) = pairs.iter().find(|(_, weight)| *weight < 0) {
                return refuse(
                    "NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION",
                    format!("A frequency is {weight}."),
                );
            }
            pairs.sort_unstable_by(|a, b| {
                a.0.partial_cmp(&b.0).unwrap_or(a.0.is_nan().cmp(&b.0.is_nan()))
            });
            if !ascending {
                pairs.reverse();
            }
            let total = pairs.iter_mut().fold(0_i64, |sum, (_, weight)| {
                *weight = sum.saturating_add(*weight);
                *weight
            });
            let nth = |rank: f64| {
                pairs[pairs.partition_point(|pair| pair.1 as f64 <= rank).min(pairs.len() - 1)].0
            };
            for fraction in fractions.iter().filter(|_| total > 0) {
                let position = (total - 1) as f64 * fraction;
                let (low, high) = (nth(position.floor()), nth(position.ceil()));
                results.push(match () {
                    () if discrete => nth((total as f64 * fraction).ceil() - 1.0),
                    () if low == high || position.fract() == 0.0 => low,
                    () => (position.ceil() - position) * low + (position - position.floor()) * high,
                });
                picks.push(None);
            }
            Ok((total > 0).then_some(()))
        },
    )?;
    let results = match units {
        Some(units) => units.array(&results.iter().map(|amount| *amount as i64).collect())?,
        None => Arc::new(Float64Array::from(results)),
    };
    places.with_elements(results, input.returns)
}

fn approximate(mut call: Call) -> Result<Typed> {
    let ScalarValue::Int64(Some(accuracy @ 1..=0x7fff_ffff)) = call.constant(2)? else {
        return refuse(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
            "The accuracy must be a positive INT.",
        );
    };
    let [value, fractions] = call.take()?;
    let value = if types::is_time(&value.data_type) {
        value
    } else {
        call.context.call("positive", [value])?
    };
    let (returns, rules) = (types::array(value.data_type.clone()), call.context.rules());
    let number = match value.data_type.is_numeric() {
        true => ops::normalize(coerce(call.context, value, &DataType::Float64)?),
        false => rules.kernel("time_as_double", [value], DataType::Float64)?,
    };
    for_fractions(&call, fractions, |fractions| {
        let constant = fractions.constant()?.unwrap_or(ScalarValue::Null).to_array()?;
        let fractions = doubles(&constant)?.into_iter().map(f64::to_bits).collect();
        let function = Approximate::udaf(Percentiles { accuracy, fractions });
        let found = call.modifiers.apply(function, [number], types::array(DataType::Float64));
        rules.kernel("percentile_approx", [found], returns)
    })
}

/// The count of days, months or microseconds behind a date, a timestamp or an interval.
fn time_as_double(input: &Input) -> Result<ArrayRef> {
    let values = &input.arrays[0];
    let counts = match IntervalType::of(values.data_type()) {
        Some(_) => {
            let amounts = Reader::<i64>::new(values)?;
            Arc::new((0..values.len()).map(|row| amounts.get(row)).collect::<Int64Array>())
        }
        None => cast(values, &DataType::Int64)?,
    };
    Ok(cast(&counts, &DataType::Float64)?)
}

/// As in Spark, approximate percentiles are found among doubles and then get their type back.
fn from_doubles(input: &Input) -> Result<ArrayRef> {
    let (lists, to) = (input.lists(0)?, types::element(input.returns));
    let counts = || cast(&lists.elements, &DataType::Int64);
    let elements = match IntervalType::of(to) {
        Some(units) => units.array(counts()?.as_primitive())?,
        None if to.is_numeric() => {
            convert(Rules { mode: Mode::Legacy, ..input.rules }, &lists.elements, to)?
        }
        None => cast(&counts()?, to)?,
    };
    lists.with_elements(elements, input.returns)
}

/// Of the draws by which Spark chooses among pairs of bins that are equally close.
const TIE_SEED: i64 = 31183;

/// Each value joins as a bin of its own, and then the two closest bins merge if there are too many.
fn histogram(input: &Input) -> Result<ArrayRef> {
    let (lists, most) = (input.lists(0)?, input.reader::<i32>(1)?.get(0).unwrap_or(2) as usize);
    let numbers = convert(input.rules, &lists.elements, &DataType::Float64)?;
    let (reader, mut all) = (Reader::<f64>::new(&numbers)?, Vec::new());
    let places = lists.choose(|_, span, picks| {
        let (mut bins, mut draw) =
            (Vec::<(f64, f64)>::new(), crate::random::generators::java_doubles(TIE_SEED));
        for value in span.filter_map(|at| reader.get(at)) {
            match bins.binary_search_by(|bin| bin.0.total_cmp(&value)) {
                Ok(at) => bins[at].1 += 1.0,
                Err(at) => bins.insert(at, (value, 1.0)),
            }
            let gaps =
                bins.windows(2).map(|pair| pair[1].0 - pair[0].0).filter(|_| bins.len() > most);
            let mut ties = 1.0;
            let closest = gaps.enumerate().reduce(|best, gap| {
                ties = if gap.1 < best.1 { 1.0 } else { ties + f64::from(gap.1 == best.1) };
                if gap.1 < best.1 || gap.1 == best.1 && draw() <= 1.0 / ties { gap } else { best }
            });
            if let Some((at, _)) = closest {
                let ((x, y), (next_x, next_y)) = (bins[at], bins.remove(at + 1));
                bins[at] = (x * (y / (y + next_y)) + next_x / (y + next_y) * next_y, y + next_y);
            }
        }
        picks.extend(bins.iter().map(|_| None));
        all.extend_from_slice(&bins);
        Ok((!bins.is_empty()).then_some(()))
    })?;
    let (centres, heights): (Vec<_>, Vec<_>) = all.into_iter().unzip();
    let centres: ArrayRef = Arc::new(Float64Array::from(centres));
    let centres =
        convert(Rules { mode: Mode::Legacy, ..input.rules }, &centres, lists.elements.data_type())?;
    let fields = types::parts(types::element(input.returns)).into();
    let bins =
        StructArray::try_new(fields, vec![centres, Arc::new(Float64Array::from(heights))], None)?;
    places.with_elements(Arc::new(bins), input.returns)
}
