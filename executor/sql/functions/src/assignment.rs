//! Spark's store assignment: which values a table's column takes, and how they are cast to it.

use std::mem::discriminant;

use arrow::datatypes::DataType;
use datafusion_common::Result;

use crate::decimal::Digits;
use crate::error::refuse;
use crate::interval::IntervalType;
use crate::registry::{Family, computed};
use crate::{Context, Typed, cast, ops, try_cast, types};

/// Which casts a write may make.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StorePolicy {
    /// Between numbers, between times, and to strings. A value that does not fit is an error.
    Ansi,
    /// Only those that fit every value.
    Strict,
    /// Any, and a value that does not fit wraps round or becomes NULL.
    Legacy,
    /// Any, and a value that does not fit is an error.
    Explicit,
    /// Only those that leave a number as it is, for a DataFrame's write to a table that evolves.
    Lossless,
}

/// A rule of a column that a value can break.
#[derive(Debug, Clone, Copy)]
pub enum Violation {
    /// A number is outside the range of the column's type.
    Overflow,
    /// A string is longer than a `CHAR` or `VARCHAR` column allows.
    Length,
    /// A `NOT NULL` column is given NULL.
    Null,
}

/// In the order of [`Violation`].
const CONDITIONS: [&str; 3] =
    ["CAST_OVERFLOW_IN_TABLE_INSERT", "EXCEED_LIMIT_LENGTH", "NOT_NULL_ASSERT_VIOLATION"];

pub(crate) const FAMILY: Family = (
    "Assignment",
    &[computed("check_assignment", |input| {
        let (broken, violation) = (input.reader::<bool>(1)?, input.reader::<i32>(2)?);
        match (0..input.rows).find(|row| broken.get(*row) == Some(true)) {
            Some(row) => refuse(
                CONDITIONS[violation.get(row).unwrap_or_default() as usize],
                input.reader::<&str>(3)?.get(row).unwrap_or_default(),
            ),
            None => input.full(0),
        }
    })
    .sees_nulls()],
);

impl Violation {
    /// The value itself, or an error with `message` at the first row for which `is_broken` is true.
    pub fn check(
        self,
        context: &Context,
        value: Typed,
        is_broken: Typed,
        message: &str,
    ) -> Result<Typed> {
        let (returns, shape) = (value.data_type.clone(), value.shape.clone());
        let arguments = [value, is_broken, Typed::literal(self as i32), Typed::literal(message)];
        Ok(Typed { shape, ..context.rules().kernel("check_assignment", arguments, returns)? })
    }
}

impl StorePolicy {
    /// Casts a value that has no parts to the type of `column`, whatever the session's ANSI mode.
    /// Refuses a pair of types that the policy does not allow.
    pub fn cast(
        self,
        context: &Context,
        value: Typed,
        to: &DataType,
        column: &str,
    ) -> Result<Typed> {
        let from = value.data_type.clone();
        let names = || (types::sql(&from), types::sql(to));
        if !self.allows(&from, to) {
            let condition = match self {
                Self::Lossless => "INCOMPATIBLE_DATA_FOR_TABLE.LOSSY_CAST",
                _ => "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
            };
            let (from, to) = names();
            let message = format!("The {to} column {column} cannot take a {from}. Cast it first.");
            return refuse(condition, message);
        }
        let context = Context { ansi: self != Self::Legacy, ..*context };
        let may_overflow =
            from.is_numeric() && Digits::find(to).is_some() && !holds_every_number(&from, to);
        if !may_overflow || self == Self::Legacy {
            return cast(&context, value, to);
        }
        let stored = try_cast(&context, value.repeated()?, to)?;
        let is_lost = ops::binary(
            &context,
            ops::BinaryOp::And,
            ops::is_null(stored.repeated()?),
            ops::is_not_null(value),
        )?;
        let (from, to) = names();
        let message = format!("A {from} value is too large for the {to} column {column}.");
        Violation::Overflow.check(&context, stored, is_lost, &message)
    }

    /// Whether each part of `from` may go to the part of `to` at its place.
    pub fn allows_by_position(self, from: &DataType, to: &DataType) -> bool {
        let (given, wanted) = (types::parts(from), types::parts(to));
        if given.is_empty() || discriminant(from) != discriminant(to) {
            return self.allows(from, to);
        }
        let mut pairs = given.iter().zip(wanted);
        given.len() == wanted.len()
            && pairs.all(|(from, to)| self.allows_by_position(from.data_type(), to.data_type()))
    }

    fn allows(self, from: &DataType, to: &DataType) -> bool {
        let is_interval = |data_type| IntervalType::of(data_type).is_some();
        let is_printed =
            *to == types::STRING && types::parts(from).is_empty() && *from != types::VARIANT;
        match self {
            _ if from == to || from.is_null() => true,
            Self::Legacy | Self::Explicit => true,
            Self::Lossless => holds_every_number(from, to) || from.is_integer() && to.is_integer(),
            _ if is_printed || is_interval(from) && is_interval(to) => true,
            Self::Ansi => {
                from.is_numeric() && to.is_numeric() || types::is_time(from) && types::is_time(to)
            }
            Self::Strict => {
                holds_every_number(from, to)
                    || from.is_integer() && to.is_floating()
                    || types::is_time(from) && matches!(to, DataType::Timestamp(..))
            }
        }
    }
}

/// Whether both are numeric, and each value of `from` is exactly one of `to`.
fn holds_every_number(from: &DataType, to: &DataType) -> bool {
    match (Digits::find(from), Digits::find(to)) {
        _ if from.is_integer() && to.is_integer() => from.primitive_width() <= to.primitive_width(),
        // An integer type does not hold every number with as many digits as its largest.
        (Some(given), Some(room)) => {
            given.scale <= room.scale
                && given.whole() + i32::from(to.is_integer()) <= room.whole()
                && !(*to == DataType::Int64 && given.whole() > 18)
        }
        _ => {
            (from.is_integer() || from.is_floating())
                && to.is_floating()
                && from.primitive_width() < to.primitive_width()
        }
    }
}
