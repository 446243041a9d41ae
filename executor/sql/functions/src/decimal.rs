//! Spark's rules for the precision and scale of decimals, and exact sums on their unscaled values.

use arrow::datatypes::{DataType, i256};
use datafusion_common::{DataFusionError, Result, internal_err};

use crate::error::error;

pub const MAX_PRECISION: i32 = 38;
/// A result with too many digits keeps at least this much of its scale.
const MIN_ADJUSTED_SCALE: i32 = 6;

const POWERS: [i128; 39] = {
    let (mut powers, mut exponent) = ([1; 39], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Ten to the power of an exponent from 0 to 38.
#[inline]
pub fn power(exponent: i32) -> i128 {
    POWERS[exponent as usize]
}

/// How many decimal digits a value has. Zero has one.
pub fn digit_count(value: i128) -> u8 {
    value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1
}

/// The precision and scale of a decimal type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Digits {
    pub precision: i32,
    pub scale: i32,
}

impl Digits {
    /// The digits of a decimal type, or of the decimal that Spark casts an integer type to. `None`
    /// for any other type.
    pub fn find(data_type: &DataType) -> Option<Self> {
        let (precision, scale) = match data_type {
            DataType::Decimal128(precision, scale) => (*precision, *scale),
            DataType::Int8 => (3, 0),
            DataType::Int16 => (5, 0),
            DataType::Int32 => (10, 0),
            DataType::Int64 => (20, 0),
            _ => return None,
        };
        Some(Self { precision: precision.into(), scale: scale.into() })
    }

    /// As [`Self::find`], where another type is an internal error.
    pub fn of(data_type: &DataType) -> Result<Self> {
        Self::find(data_type).map_or_else(|| internal_err!("{data_type} is no decimal"), Ok)
    }

    /// Caps both at 38.
    pub fn bounded(precision: i32, scale: i32) -> Self {
        Self { precision: precision.min(MAX_PRECISION), scale: scale.min(MAX_PRECISION) }
    }

    /// The type of a result: past 38 digits, the fraction gives way to the whole part.
    pub fn adjusted(whole: i32, scale: i32) -> Self {
        Self::bounded(whole + scale, scale.min((MAX_PRECISION - whole).max(MIN_ADJUSTED_SCALE)))
    }

    /// The narrowest type that holds both, as far as 38 digits allow.
    pub fn wider(self, other: Self) -> Self {
        let (whole, scale) = (self.whole().max(other.whole()), self.scale.max(other.scale));
        Self::bounded(whole + scale, scale.min(MAX_PRECISION - whole))
    }

    /// How many digits stand before the point.
    pub fn whole(self) -> i32 {
        self.precision - self.scale
    }

    pub fn data_type(self) -> DataType {
        DataType::Decimal128(self.precision as u8, self.scale as i8)
    }

    /// The unscaled value, or `None` if it has more digits than the precision.
    #[inline]
    pub fn fit(self, value: i128) -> Option<i128> {
        (value.unsigned_abs() < power(self.precision) as u128).then_some(value)
    }

    /// A value of another scale as one of this type, rounded half up.
    #[inline]
    pub fn rescale(self, value: i128, scale: i32) -> Option<i128> {
        self.fit(match self.scale - scale {
            0 => value,
            more @ 1.. => value.checked_mul(power(more))?,
            fewer @ -38.. => divide(value, power(-fewer)),
            _ => 0,
        })
    }

    /// As [`Self::rescale`], for an exact result that may have more than 38 digits.
    pub fn narrow(self, value: i256, scale: i32) -> Option<i128> {
        match value.to_i128() {
            Some(value) => self.rescale(value, scale),
            None => self.fit(divide_wide(value, shifted(1, (scale - self.scale).max(0))?)?),
        }
    }

    /// The quotient of two values with their scales. The divisor is not zero.
    #[inline]
    pub fn quotient(
        self,
        (left, left_scale): (i128, i32),
        (right, right_scale): (i128, i32),
    ) -> Option<i128> {
        let shift = self.scale + right_scale - left_scale;
        self.fit(match POWERS.get(shift as usize).and_then(|factor| left.checked_mul(*factor)) {
            Some(dividend) => divide(dividend, right),
            None => divide_wide(shifted(left, shift.max(0))?, shifted(right, (-shift).max(0))?)?,
        })
    }

    /// The error for a value that does not fit this type.
    pub fn out_of_range(self, what: impl std::fmt::Display) -> DataFusionError {
        let message =
            format!("{what} cannot be represented as Decimal({}, {}).", self.precision, self.scale);
        error("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", message)
    }
}

/// The decimal type to which a function that takes decimals casts a value.
pub fn holding(given: &DataType) -> DataType {
    match given {
        DataType::Float32 => DataType::Decimal128(14, 7),
        DataType::Float64 => DataType::Decimal128(30, 15),
        _ => Digits::find(given).map_or(DataType::Decimal128(38, 18), Digits::data_type),
    }
}

/// `value` with `places` more zeros.
pub fn shifted(value: i128, places: i32) -> Option<i256> {
    let factor = match POWERS.get(places as usize) {
        Some(factor) => i256::from_i128(*factor),
        None => i256::from_i128(10).checked_pow(places as u32)?,
    };
    i256::from_i128(value).checked_mul(factor)
}

/// Rounds half away from zero.
#[inline]
pub fn divide(dividend: i128, divisor: i128) -> i128 {
    let (top, bottom) = (dividend.unsigned_abs(), divisor.unsigned_abs());
    let size = ((top + bottom / 2) / bottom) as i128;
    if (dividend < 0) == (divisor < 0) { size } else { size.wrapping_neg() }
}

fn divide_wide(dividend: i256, divisor: i256) -> Option<i128> {
    let (top, bottom) = (dividend.wrapping_abs(), divisor.wrapping_abs());
    let size = top.checked_add(bottom >> 1_u8)?.checked_div(bottom)?.to_i128()?;
    Some(if dividend.is_negative() == divisor.is_negative() { size } else { -size })
}

/// The double nearest to a decimal.
#[inline]
pub fn to_double(value: i128, scale: i32) -> f64 {
    // Both operands are then exact, so the division rounds only once.
    if value.unsigned_abs() < 1 << 53 && scale <= 18 {
        return value as i64 as f64 / power(scale) as i64 as f64;
    }
    format!("{value}e-{scale}").parse().unwrap_or(f64::NAN)
}
