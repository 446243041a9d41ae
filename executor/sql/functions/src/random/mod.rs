//! Functions whose value depends on a row's place in its partition.
//!
//! A call is only a marker. The analyser makes it an operator that adds a column, so that no rule
//! can repeat, skip or reorder its draws.

pub(crate) mod generators;

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::{
    ArrayRef, AsArray, Float64Array, Int32Array, Int64Array, StringViewArray, UInt32Array,
};
use arrow::compute::take;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue, internal_err};
use datafusion_expr::Expr;
use generators::{MersenneTwister, Well19937c, XorShift, java_longs};
use serde::{Deserialize, Serialize};

use crate::error::refuse;
use crate::kernel::{Lists, check_batch_size, place};
use crate::ops::{self, BinaryOp};
use crate::registry::{Call, Family, first_only, planned};
use crate::{Marker, Shape, Typed, cast, common_type, types};

/// `monotonically_increasing_id` keeps the partition above this many bits.
const ROW_BITS: i32 = 33;

pub(crate) const FAMILY: Family = (
    "Random numbers and row numbers",
    &[
        planned("rand|random(integral?)", |call| Ok(Draw::Uniform(seed(&call, 0)?).call()))
            .shown(|_, texts| format!("rand({})", texts.concat())),
        planned("randn(integral?)", |call| Ok(Draw::Gaussian(seed(&call, 0)?).call())),
        planned("uuid(integral?)", |call| Ok(Draw::Uuid(seed(&call, 0)?).call()))
            .shown(|name, _| format!("{name}()")),
        planned("randstr(int, integral?)", |call| match call.constant(0)? {
            ScalarValue::Int32(Some(length @ 0..=1_000_000)) => {
                Ok(Draw::Text(seed(&call, 1)?, length as usize).call())
            }
            other => refuse(
                "INVALID_PARAMETER_VALUE.LENGTH",
                format!("`randstr` takes a length from 0 to 1,000,000, not {other}."),
            ),
        }),
        planned("uniform(numeric, numeric, integral?)", uniform),
        planned("shuffle(array, integral?)", |mut call| {
            let draw = Draw::Shuffle(seed(&call, 1)?);
            Ok(draw.marker(call.data_type(0), call.take::<1>()?.into()))
        })
        .shown(first_only),
        planned("monotonically_increasing_id()", |_| Ok(Draw::RowId.call())),
        planned("SPARK_PARTITION_ID()", |call| {
            let partition =
                call.context.call("shiftright", [Draw::RowId.call(), Typed::literal(ROW_BITS)]);
            cast(call.context, partition?, &DataType::Int32)
        }),
    ],
);

fn seed(call: &Call, index: usize) -> Result<Seed> {
    if index >= call.arguments.len() {
        return Ok(Seed::new(rand::random()));
    }
    Ok(match call.constant(index)?.cast_to(&DataType::Int64)? {
        ScalarValue::Int64(Some(seed)) => Seed::new(seed),
        _ => Seed::new(0),
    })
}

fn uniform(mut call: Call) -> Result<Typed> {
    let (context, draw) = (call.context, Draw::Uniform(seed(&call, 2)?).call());
    call.constant(0).and(call.constant(1))?;
    let to = match [call.data_type(0), call.data_type(1)] {
        [decimal @ DataType::Decimal128(..), other]
        | [other, decimal @ DataType::Decimal128(..)]
            if other.is_integer() =>
        {
            Some(decimal)
        }
        both => common_type(context, &both),
    };
    let [low, high] = call.take()?.map(|bound| cast(context, bound, &DataType::Float64));
    let (low, high) = (low?, high?);
    let width = ops::binary(context, BinaryOp::Subtract, high, low.clone())?;
    let offset = ops::binary(context, BinaryOp::Multiply, width, draw)?;
    cast(
        context,
        ops::binary(context, BinaryOp::Add, low, offset)?,
        &to.unwrap_or(DataType::Float64),
    )
}

/// What each partition's generator starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Seed {
    first: i64,
    /// From one partition's seed to the next one's.
    step: i64,
}

impl Seed {
    /// As in Spark, each partition adds its index to `seed`.
    pub fn new(seed: i64) -> Self {
        Self { first: seed, step: 1 }
    }
}

/// A function whose value depends on the row's position in its partition.
///
/// A call may have one boolean argument, which says which rows get a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Draw {
    /// `monotonically_increasing_id()`: the partition's index above the row's 33-bit number.
    RowId,
    /// `rand()`: a double from 0 up to 1.
    Uniform(Seed),
    /// `randn()`: a double from the standard normal distribution.
    Gaussian(Seed),
    /// `uuid()`: a version 4 UUID as a string.
    Uuid(Seed),
    /// `randstr()`: a string of so many letters and digits.
    Text(Seed, usize),
    /// `shuffle()`: its argument, an array, in a random order.
    Shuffle(Seed),
    /// How often sampling with replacement takes a row, from a seed and the mean's `f64::to_bits`.
    Poisson(i64, u64),
}

/// One call in a query. Calls that read alike are equal, so that an item can match a grouping key.
#[derive(Debug, Eq)]
struct Occurrence {
    draw: Draw,
    serial: u64,
}

impl PartialEq for Occurrence {
    fn eq(&self, other: &Self) -> bool {
        self.draw == other.draw
    }
}

impl Hash for Occurrence {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.draw.hash(state);
    }
}

/// Gives the values for the next rows of a partition, from their count and their arguments.
pub type ValueGenerator = Box<dyn FnMut(usize, &[ArrayRef]) -> Result<ArrayRef> + Send>;

impl Draw {
    /// The draw that `expr` calls and its arguments, if it calls one.
    pub fn of(expr: &Expr) -> Option<(&Self, &[Expr])> {
        Marker::<Occurrence>::of(expr).map(|(call, arguments)| (&call.draw, arguments))
    }

    /// For a draw, a number that its copies share and that no other call has.
    pub fn serial(expr: &Expr) -> Option<u64> {
        Marker::<Occurrence>::of(expr).map(|(call, _)| call.serial)
    }

    fn marker(self, returns: DataType, arguments: Vec<Typed>) -> Typed {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let serial = MADE.fetch_add(1, Ordering::Relaxed);
        Marker::call(Occurrence { draw: self, serial }, returns, arguments)
    }

    /// The draw at a level of a recursion, from 0. The first partition has Spark's seed, and the
    /// others have seeds that no other level has.
    pub fn at_level(mut self, level: usize) -> Self {
        use Draw::*;
        if let Uniform(seed) | Gaussian(seed) | Uuid(seed) | Text(seed, _) | Shuffle(seed) =
            &mut self
        {
            *seed = Seed { first: seed.first.wrapping_add(level as i64), step: 1 << 32 };
        }
        self
    }

    /// A [`Marker`] that calls this draw with no arguments. Not for [`Self::Shuffle`], which needs
    /// one.
    pub fn call(self) -> Typed {
        let data_type = match self {
            Self::RowId => DataType::Int64,
            Self::Poisson(..) => DataType::Int32,
            Self::Uuid(_) | Self::Text(..) => types::STRING,
            _ => DataType::Float64,
        };
        Typed { shape: Shape::new(false), ..self.marker(data_type, Vec::new()) }
    }

    /// Starts the sequence of values for one partition. The same partition always gets the same.
    pub fn drawer(self, partition: usize) -> ValueGenerator {
        let mut drawer = self.for_every_row(partition);
        Box::new(move |rows, arguments| {
            let Some(wanted) = arguments.first().and_then(|first| first.as_boolean_opt()) else {
                return drawer(rows, arguments);
            };
            let mut next = 0..;
            let places = wanted.iter().map(|row| row.filter(|row| *row).and_then(|_| next.next()));
            Ok(take(&drawer(wanted.true_count(), &[])?, &places.collect::<UInt32Array>(), None)?)
        })
    }

    fn for_every_row(self, partition: usize) -> ValueGenerator {
        let start = |seed: Seed| seed.first.wrapping_add(seed.step.wrapping_mul(partition as i64));
        match self {
            Self::RowId => {
                let mut ids = ((partition as i64) << ROW_BITS)..;
                Box::new(move |rows, _| {
                    Ok(Arc::new(Int64Array::from_iter_values(ids.by_ref().take(rows))))
                })
            }
            Self::Uniform(seed) => doubles(XorShift::new(start(seed)), XorShift::uniform),
            Self::Gaussian(seed) => doubles(XorShift::new(start(seed)), XorShift::gaussian),
            Self::Uuid(seed) => texts(MersenneTwister::new(start(seed)), 36, |source| {
                let bits = u128::from(source.long() & !0xf000 | 0x4000) << 64;
                let bits = bits | u128::from((source.long() | 1 << 63) & !(1 << 62));
                uuid::Uuid::from_u128(bits).to_string()
            }),
            Self::Text(seed, length) => texts(XorShift::new(start(seed)), length, move |source| {
                const POOL: &[u8] =
                    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
                let next = |_| POOL[(source.bits(32) as i32 % 62).unsigned_abs() as usize] as char;
                (0..length).map(next).collect()
            }),
            Self::Shuffle(seed) => {
                let mut source = MersenneTwister::new(start(seed));
                Box::new(move |_, arguments| match arguments {
                    [arrays] => shuffle(arrays, &mut source),
                    _ => internal_err!("shuffle takes one argument"),
                })
            }
            Self::Poisson(seed, mean) => {
                let mut source = Well19937c::new(java_longs(seed).nth(partition).unwrap_or(seed));
                Box::new(move |rows, _| {
                    let counts = (0..rows).map(|_| source.poisson(f64::from_bits(mean)));
                    Ok(Arc::new(Int32Array::from_iter_values(counts)))
                })
            }
        }
    }
}

fn doubles(mut source: XorShift, next: fn(&mut XorShift) -> f64) -> ValueGenerator {
    Box::new(move |rows, _| {
        Ok(Arc::new(Float64Array::from_iter_values((0..rows).map(|_| next(&mut source)))))
    })
}

fn texts<S: Send + 'static>(
    mut source: S,
    length: usize,
    next: impl Fn(&mut S) -> String + Send + 'static,
) -> ValueGenerator {
    Box::new(move |rows, _| {
        check_batch_size(rows * length)?;
        Ok(Arc::new(StringViewArray::from_iter_values((0..rows).map(|_| next(&mut source)))))
    })
}

fn shuffle(arrays: &ArrayRef, source: &mut MersenneTwister) -> Result<ArrayRef> {
    let shuffled = Lists::of(arrays)?.choose(|_, span, picks| {
        let start = picks.len();
        for (index, at) in span.enumerate() {
            picks.push(place(at));
            picks.swap(start + index, start + source.below(index as u32 + 1) as usize);
        }
        Ok(Some(()))
    });
    shuffled?.finish(arrays.data_type())
}
