//! Moments, correlation, regression, and the other results that are read off a [`Summary`].

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};

use super::fold::{Fold, words};
use super::summary::{Summary, doubles};
use super::{aggregate, count_of};
use crate::error::refuse;
use crate::kernel::Input;
use crate::registry::{Call, Definition, Family, first_only};
use crate::{Typed, cast, ops, types};

const fn of_moments(signature: &'static str, finish: crate::kernel::Kernel) -> Definition {
    aggregate(signature, |call| folded(call, Summary::Moments, DataType::Float64))
        .with_kernel(finish)
}

/// The dependent variable comes first.
const fn of_pairs(signature: &'static str, finish: crate::kernel::Kernel) -> Definition {
    let plan = |mut call: Call| {
        if call.name().starts_with("regr_") {
            call.arguments.reverse();
        }
        folded(call, Summary::Pairs, DataType::Float64)
    };
    aggregate(signature, plan).with_kernel(finish)
}

pub const FAMILY: Family = (
    "Aggregates",
    &[
        of_moments("variance|var_samp(double)", |input| {
            moments(input, |[n, _, m2]| (n > 1.0).then(|| m2 / (n - 1.0)))
        }),
        of_moments("var_pop(double)", |input| moments(input, |[n, _, m2]| Some(m2 / n))),
        of_moments("stddev|std|stddev_samp(double)", |input| {
            moments(input, |[n, _, m2]| (n > 1.0).then(|| (m2 / (n - 1.0)).sqrt()))
        }),
        of_moments("stddev_pop(double)", |input| {
            moments(input, |[n, _, m2]| Some((m2 / n).sqrt()))
        }),
        of_moments("skewness(double)", |input| {
            moments(input, |[n, _, m2, m3]| {
                (m2 != 0.0).then(|| n.sqrt() * m3 / (m2 * m2 * m2).sqrt())
            })
        }),
        of_moments("kurtosis(double)", |input| {
            moments(input, |[n, _, m2, _, m4]| (m2 != 0.0).then(|| n * m4 / (m2 * m2) - 3.0))
        }),
        of_pairs("covar_pop(double, double)", |input| moments(input, |[n, _, _, xy]| Some(xy / n))),
        of_pairs("covar_samp(double, double)", |input| {
            moments(input, |[n, _, _, xy]| (n > 1.0).then(|| xy / (n - 1.0)))
        }),
        of_pairs("corr(double, double)", |input| {
            moments(input, |[n, _, _, xy, xx, yy]| {
                (n > 1.0 && xx * yy != 0.0).then(|| xy / (xx * yy).sqrt())
            })
        }),
        of_pairs("regr_sxy(double, double)", |input| moments(input, |[_, _, _, xy]| Some(xy))),
        of_pairs("regr_slope(double, double)", |input| {
            moments(input, |[_, _, _, xy, xx]| (xx != 0.0).then(|| xy / xx))
        }),
        of_pairs("regr_intercept(double, double)", |input| {
            moments(input, |[_, x, y, xy, xx]| (xx != 0.0).then(|| y - xy / xx * x))
        }),
        of_pairs("regr_r2(double, double)", |input| {
            moments(input, |[_, _, _, xy, xx, yy]| {
                let correlation = xy / (xx * yy).sqrt();
                (xx != 0.0).then_some(if yy == 0.0 { 1.0 } else { correlation * correlation })
            })
        }),
        aggregate("regr_sxx|regr_syy(double, double)", |call| {
            folded(one_of_pair(call)?, Summary::Moments, DataType::Float64)
        })
        .with_kernel(|input| moments(input, |[_, _, m2]| Some(m2))),
        aggregate("regr_avgx|regr_avgy(numeric, numeric)", |call| {
            super::average(one_of_pair(call)?)
        }),
        aggregate("regr_count(numeric, numeric)", |call| {
            let mut call = one_of_pair(call)?;
            count_of(&call.modifiers, call.arguments.remove(0))
        }),
        aggregate("product(double)", |call| folded(call, Summary::Product, DataType::Float64))
            .with_kernel(|input| input.map(|state| result(state).map(f64::from_bits))),
        aggregate("bit_and|bit_or|bit_xor(integral)", |mut call| {
            let summary = match call.name() {
                "bit_and" => Summary::BitAnd,
                "bit_or" => Summary::BitOr,
                _ => Summary::BitXor,
            };
            let (returns, [value]) = (call.data_type(0), call.take()?);
            call.arguments = vec![cast(call.context, value, &DataType::Int64)?];
            folded(call, summary, returns)
        })
        .with_kernel(|input| input.map(|state| result(state).map(|bits| bits as i64))),
        aggregate("approx_count_distinct(any, double?)", approximate_count)
            .with_kernel(|input| input.map(estimate))
            .shown(first_only),
    ],
);

fn folded(mut call: Call, summary: Summary, returns: DataType) -> Result<Typed> {
    let values = std::mem::take(&mut call.arguments);
    call.arguments = vec![call.modifiers.apply(Fold::udaf(summary), values, types::BINARY)];
    call.run(returns)
}

/// Computes a result from each state's doubles, or null for a group with no rows.
fn moments<const N: usize>(input: &Input, finish: fn([f64; N]) -> Option<f64>) -> Result<ArrayRef> {
    input.map(|state| Some(doubles(words(state))).filter(|sums| sums[0] > 0.0).and_then(finish))
}

fn result(state: &[u8]) -> Option<u64> {
    let mut words = words(state);
    words.next().filter(|seen| *seen != 0).and(words.next())
}

/// Leaves the argument that the function's last letter names, where the other is not null.
fn one_of_pair(mut call: Call) -> Result<Call> {
    let [y, x] = call.take()?;
    let (value, other) = if call.name().ends_with('x') { (x, y) } else { (y, x) };
    call.arguments = vec![ops::case(call.context, vec![(ops::is_not_null(other), value)], None)?];
    Ok(call)
}

fn approximate_count(mut call: Call) -> Result<Typed> {
    let deviation = match call.arguments.get(1).map(|_| call.constant(1)).transpose()? {
        Some(ScalarValue::Float64(Some(deviation))) => deviation,
        _ => 0.05,
    };
    let bits = (2.0 * (1.106 / deviation).ln() / 2.0_f64.ln()).ceil();
    if !(4.0..=18.0).contains(&bits) {
        let message =
            format!("The relative deviation must be from 0.0022 to 0.39, not {deviation}.");
        return refuse("INVALID_PARAMETER_VALUE", message);
    }
    let [value] = call.take()?;
    let hash = call.context.call("xxhash64", [ops::normalize(value.repeated()?)])?;
    call.arguments = vec![ops::case(call.context, vec![(ops::is_not_null(value), hash)], None)?];
    folded(call, Summary::Registers(bits as u32), DataType::Int64)
}

/// HyperLogLog++'s measurements (see NOTICE), as pairs of doubles. For each number of bits from 4:
/// the threshold of linear counting with a length, then so many raw estimates with their biases.
const BIASES: &[u8] = include_bytes!("hll_bias.bin");

fn estimate(registers: &[u8]) -> i64 {
    const NEIGHBOURS: usize = 6;
    let pair = |at: usize| {
        [0, 8].map(|half| {
            f64::from_le_bytes(std::array::from_fn(|byte| BIASES[at * 16 + half + byte]))
        })
    };
    let (bits, count) = (registers.len().ilog2(), registers.len() as f64);
    let head = (4..bits).fold(0, |at, _| at + 1 + pair(at)[1] as usize);
    let [threshold, length] = pair(head);
    let alpha = match bits {
        4..=6 => [0.673, 0.697, 0.709][bits as usize - 4],
        _ => 0.7213 / (1.0 + 1.079 / count),
    };
    let inverse: f64 = registers.iter().map(|rank| 1.0 / (1_u64 << rank) as f64).sum();
    let raw = alpha * count * count / inverse;
    let empty = registers.iter().filter(|rank| **rank == 0).count() as f64;
    let linear = count * (count / empty).ln();
    if linear <= threshold {
        return linear.round() as i64;
    }
    if raw >= 5.0 * count {
        return raw.round() as i64;
    }
    let known: Vec<_> = (1..=length as usize).map(|at| pair(head + at)).collect();
    let distance = |at: usize| (raw - known[at][0]).abs();
    let mut low = (known.partition_point(|sample| sample[0] < raw) + 1).saturating_sub(NEIGHBOURS);
    let mut high = (low + NEIGHBOURS).min(known.len());
    while high < known.len() && distance(high) < distance(low) {
        (low, high) = (low + 1, high + 1);
    }
    (raw - known[low..high].iter().map(|sample| sample[1]).sum::<f64>() / (high - low) as f64)
        .round() as i64
}
