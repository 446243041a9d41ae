//! Spark's year-month and day-time intervals.
//!
//! Arrow's types cannot say which units an interval has. So an interval is a struct of one field,
//! named after its type, that counts months or microseconds. That field is a `Duration`, which no
//! struct of a user's can hold.

pub mod calendar;
mod literal;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StructArray};
use arrow::datatypes::{DataType, DurationMicrosecondType, Field, Fields, TimeUnit};
use datafusion_common::{Result, ScalarValue};
pub use literal::{from_text, from_units};

use crate::calendar::{DAY, HOUR, MINUTE, SECOND};
use crate::error::refuse;
use crate::text::{fraction, put};

const AMOUNT: DataType = DataType::Duration(TimeUnit::Microsecond);

/// A field of an interval. Larger units sort first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    /// Twelve months.
    Year,
    /// A calendar month.
    Month,
    /// Twenty-four hours.
    Day,
    /// Sixty minutes.
    Hour,
    /// Sixty seconds.
    Minute,
    /// A second, with a fraction down to microseconds.
    Second,
}

impl Unit {
    /// Every unit, from the largest to the smallest.
    pub const ALL: [Self; 6] =
        [Self::Year, Self::Month, Self::Day, Self::Hour, Self::Minute, Self::Second];

    /// The unit with this name, singular or plural and in any case.
    pub fn named(name: &str) -> Option<Self> {
        let singular = name.strip_suffix(['s', 'S']).unwrap_or(name);
        Self::ALL.into_iter().find(|unit| unit.name().eq_ignore_ascii_case(singular))
    }

    fn name(self) -> &'static str {
        ["year", "month", "day", "hour", "minute", "second"][self as usize]
    }

    /// The unit's length in months or microseconds.
    pub(crate) fn size(self) -> i64 {
        [12, 1, DAY, HOUR, MINUTE, SECOND][self as usize]
    }

    /// What stands before it in an interval's text.
    fn separator(self) -> char {
        [' ', '-', ' ', ' ', ':', ':'][self as usize]
    }
}

/// An interval type such as `INTERVAL DAY TO SECOND`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct IntervalType {
    /// The largest unit.
    pub start: Unit,
    /// The smallest unit, which may equal `start`.
    pub end: Unit,
}

impl IntervalType {
    /// `INTERVAL YEAR TO MONTH`.
    pub const YEAR_MONTH: Self = Self { start: Unit::Year, end: Unit::Month };
    pub(crate) const DAYS: Self = Self { start: Unit::Day, end: Unit::Day };
    /// `INTERVAL DAY TO SECOND`.
    pub const DAY_TIME: Self = Self { start: Unit::Day, end: Unit::Second };

    /// `INTERVAL start TO end`. Fails if `end` is the larger unit, or if only one of them counts
    /// months.
    pub fn new(start: Unit, end: Unit) -> Result<Self> {
        if start > end || (start <= Unit::Month) != (end <= Unit::Month) {
            let message = format!("There is no interval from {} to {}.", start.name(), end.name());
            return refuse("UNSUPPORTED_FROM_TO_EXPRESSION", message);
        }
        Ok(Self { start, end })
    }

    /// The interval type that an Arrow type stands for, if it stands for one.
    pub fn of(data_type: &DataType) -> Option<Self> {
        let DataType::Struct(fields) = data_type else { return None };
        let field = fields.first().filter(|field| *field.data_type() == AMOUNT)?;
        Self::named(field.name())
    }

    /// Reads `interval day` or `interval day to second`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let units = name.strip_prefix("interval ")?;
        let (start, end) = units.split_once(" to ").unwrap_or((units, units));
        Self::new(Unit::named(start)?, Unit::named(end)?).ok()
    }

    /// The Arrow type that stands for this one.
    pub fn data_type(self) -> DataType {
        DataType::Struct(self.fields())
    }

    fn fields(self) -> Fields {
        vec![Field::new(self.name(), AMOUNT, true)].into()
    }

    pub(crate) fn name(self) -> String {
        match self.start == self.end {
            true => format!("interval {}", self.start.name()),
            false => format!("interval {} to {}", self.start.name(), self.end.name()),
        }
    }

    /// Whether it is a year-month interval. The others count microseconds.
    pub fn counts_months(self) -> bool {
        self.start <= Unit::Month
    }

    /// The type of its kind that has every unit.
    pub(crate) fn widest(self) -> Self {
        if self.counts_months() { Self::YEAR_MONTH } else { Self::DAY_TIME }
    }

    pub(crate) fn wider(self, other: Self) -> Option<Self> {
        let wider = Self { start: self.start.min(other.start), end: self.end.max(other.end) };
        (self.counts_months() == other.counts_months()).then_some(wider)
    }

    /// Months are counted in 32 bits, and microseconds in 64.
    pub(crate) fn fit(self, amount: i128) -> Option<i64> {
        if self.counts_months() {
            i32::try_from(amount).ok().map(i64::from)
        } else {
            amount.try_into().ok()
        }
    }

    /// Drops what is less than its last unit. Seconds keep their fraction.
    pub(crate) fn truncate(self, amount: i64) -> i64 {
        if self.end == Unit::Second { amount } else { amount - amount % self.end.size() }
    }

    /// An array of this type from counts of months or microseconds, which must be in its range.
    pub fn array(self, amounts: &Int64Array) -> Result<ArrayRef> {
        let field = Arc::new(amounts.reinterpret_cast::<DurationMicrosecondType>());
        Ok(Arc::new(StructArray::try_new(self.fields(), vec![field], amounts.nulls().cloned())?))
    }

    fn units(self) -> &'static [Unit] {
        &Unit::ALL[self.start as usize..=self.end as usize]
    }

    /// Such as `INTERVAL '1 02:03' DAY TO MINUTE`.
    pub(crate) fn format(self, amount: i64) -> String {
        let (mut text, mut rest) =
            (String::from(if amount < 0 { "-" } else { "" }), amount.unsigned_abs());
        for unit in self.units() {
            if *unit != self.start {
                text.push(unit.separator());
            }
            let width = if *unit >= Unit::Hour { 2 } else { 1 };
            put(&mut text, format_args!("{:0width$}", rest / unit.size() as u64));
            rest %= unit.size() as u64;
        }
        if self.end == Unit::Second {
            fraction(&mut text, rest as i64);
        }
        self.name().to_uppercase().replacen(' ', &format!(" '{text}' "), 1)
    }
}

/// The months or microseconds of an interval. `None` for a null, or a value of another type.
pub fn amount_of(value: &ScalarValue) -> Option<i64> {
    let ScalarValue::Struct(interval) = value else { return None };
    let amounts = interval.columns().first()?.as_primitive_opt::<DurationMicrosecondType>()?;
    interval.is_valid(0).then(|| amounts.value(0))
}
