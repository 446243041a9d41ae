//! Casts arrays between any two types that Spark allows.

use std::fmt::Display;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray, new_null_array};
use arrow::compute::{cast, is_null, nullif};
use arrow::datatypes::DataType;
use datafusion_common::{DataFusionError, Result};
use itertools::Itertools;

use crate::calendar::{self, Civil, SECOND};
use crate::context::{Mode, Rules};
use crate::decimal::{self, Digits};
use crate::document::variant;
use crate::error::unsupported;
use crate::interval::{IntervalType, Unit};
use crate::kernel::{Input, Lists};
use crate::parse::{self, Number};
use crate::types::{self, Width};
use crate::{Zone, text};

/// A timestamp as a number is its seconds.
const SECONDS: Digits = Digits { precision: 20, scale: 6 };

/// Casts an array. The pair of types must be one that [`super::is_allowed`] takes.
pub fn convert(rules: Rules, values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    let input = Input {
        arrays: std::slice::from_ref(values),
        rows: values.len(),
        rules,
        returns: to,
        lambdas: &[],
    };
    let cast_of = Cast { input: &input, from: values.data_type(), to, mode: rules.mode };
    match (values.data_type(), to) {
        (from, _) if from == to => Ok(Arc::clone(values)),
        (Null, _) => Ok(new_null_array(to, values.len())),
        (from, _) if super::is_plain(from, to) => Ok(cast(values, to)?),
        (&types::VARIANT, _) => variant::cast_from(rules, values, to),
        (_, &types::VARIANT) => variant::cast_to(rules, values),
        (Decimal128(_, scale @ 7..), Utf8View) if rules.mode == Mode::Legacy => {
            input.map(|value: i128| {
                text::written(|out| text::java_decimal(out, value, *scale as usize))
            })
        }
        (_, Utf8View) => Ok(Arc::new(text::to_strings(values, rules.zone)?)),
        (Utf8View, _) => cast_of.string(),
        (from, _) if let Some(interval) = IntervalType::of(from) => cast_of.interval(interval),
        (List(_), List(_)) | (Map(..), Map(..)) => {
            let lists = Lists::of(values)?;
            lists.with_elements(convert(rules, &lists.elements, types::element(to))?, to)
        }
        (Struct(_), Struct(fields)) => {
            let (absent, nulls) = (is_null(values)?, values.nulls().cloned());
            let columns = values.as_struct().columns().iter().zip(fields);
            let columns = columns.map(|(column, field)| match column.data_type() {
                Null => convert(rules, column, field.data_type()),
                _ => convert(rules, &nullif(column, &absent)?, field.data_type()),
            });
            Ok(Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                columns.try_collect()?,
                nulls,
                values.len(),
            )?))
        }
        (Date32 | Timestamp(..), Date32 | Timestamp(..)) => cast_of.time(),
        (Date32, _) => Ok(new_null_array(to, values.len())),
        (Boolean, Timestamp(..)) => input.map(|truth: bool| i64::from(truth)),
        (Boolean, _) => convert(rules, &cast(values, &Int8)?, to),
        (Timestamp(..), _) if to.is_integer() => {
            input.map(|time: i64| cast_of.integer(time.div_euclid(SECOND).into()))
        }
        (Timestamp(..), _) => {
            let seconds = Input { returns: &SECONDS.data_type(), ..input }
                .map(|time: i64| i128::from(time))?;
            convert(rules, &seconds, to)
        }
        (Float32 | Float64, _) => cast_of.float(),
        (Decimal128(_, scale), _) => cast_of.decimal((*scale).into()),
        _ => cast_of.whole_number(),
    }
}

struct Cast<'a> {
    input: &'a Input<'a>,
    from: &'a DataType,
    to: &'a DataType,
    mode: Mode,
}

impl Cast<'_> {
    fn failure(
        &self,
        condition: &'static str,
        value: impl Display,
        cause: &str,
    ) -> DataFusionError {
        let (from, to) = (types::sql(self.from), types::sql(self.to));
        let message = format!(
            "The value {value} of the type \"{from}\" cannot be cast to \"{to}\" {cause}. Use `try_cast` to get NULL instead."
        );
        let error = crate::SparkError::new(condition, message).with_parameter("sourceType", from);
        error.with_parameter("targetType", to).into()
    }

    fn overflow(&self, value: impl Display) -> DataFusionError {
        self.failure("CAST_OVERFLOW", value, "due to an overflow")
    }

    fn parsed<T>(&self, text: &str, value: Option<T>) -> Result<Option<T>> {
        self.mode.check(value, || {
            self.failure("CAST_INVALID_INPUT", format!("'{text:.200}'"), "because it is malformed")
        })
    }

    #[inline]
    fn integer(&self, value: i128) -> Result<Option<i64>> {
        match self.mode {
            Mode::Legacy if !self.from.is_temporal() => Ok(Some(Width::of(self.to).wrap(value))),
            mode => mode.check(Width::of(self.to).fit(value), || self.overflow(value)),
        }
    }

    fn rescaled(&self, to: Digits, value: i128, scale: i32) -> Result<Option<i128>> {
        self.mode.check(to.rescale(value, scale), || {
            let mut shown = String::new();
            text::decimal(&mut shown, value, scale as usize);
            to.out_of_range(shown)
        })
    }

    fn string(&self) -> Result<ArrayRef> {
        use DataType::*;
        let input = self.input;
        match self.to {
            Boolean => input.map(|text| self.parsed(text, parse::boolean(text))),
            Int8 | Int16 | Int32 | Int64 => {
                let read = if self.mode == Mode::Legacy {
                    parse::truncated_integer
                } else {
                    parse::integer
                };
                let width = Width::of(self.to);
                input.map(|text| {
                    self.parsed(text, read(text).and_then(|value| width.fit(value.into())))
                })
            }
            Float32 => {
                input.map(|text| self.parsed(text, parse::float::<f32>(text).map(f64::from)))
            }
            Float64 => input.map(|text| self.parsed(text, parse::double(text))),
            Decimal128(..) => {
                let to = Digits::of(self.to)?;
                input.map(|text| match self.parsed(text, Number::read(text))? {
                    Some(number) => self
                        .mode
                        .check(number.unscaled(to), || to.out_of_range(format!("{text:.200}"))),
                    None => Ok(None),
                })
            }
            Date32 => input.map(|text| self.parsed(text, parse::date(text))),
            Timestamp(_, None) => input.map(|text| self.parsed(text, parse::timestamp_ntz(text))),
            Timestamp(..) => {
                input.map(|text| self.parsed(text, parse::timestamp(text, input.rules.zone)))
            }
            to if let Some(to) = IntervalType::of(to) => {
                input.map(|text| self.parsed(text, to.parse(text)))
            }
            &types::CALENDAR_INTERVAL => input.map(crate::interval::calendar::parse),
            to => unsupported(format!("a cast of a string to {}", types::sql(to))),
        }
    }

    fn whole_number(&self) -> Result<ArrayRef> {
        use DataType::*;
        match self.to {
            Int8 | Int16 | Int32 => self.input.map(|value: i64| self.integer(value.into())),
            Float32 | Float64 | Boolean => Ok(cast(&self.input.arrays[0], self.to)?),
            Timestamp(..) => self.input.map(|seconds: i64| seconds.saturating_mul(SECOND)),
            BinaryView => {
                let unused = 8 - Width::of(self.from).bits as usize / 8;
                self.input.map(|value: i64| value.to_be_bytes()[unused..].to_vec())
            }
            _ => self.decimal(0),
        }
    }

    fn decimal(&self, scale: i32) -> Result<ArrayRef> {
        let (input, one) = (self.input, decimal::power(scale));
        match self.to {
            DataType::Boolean => input.map(|value: i128| value != 0),
            DataType::Float32 | DataType::Float64 => {
                input.map(|value| decimal::to_double(value, scale))
            }
            DataType::Decimal128(..) => {
                let to = Digits::of(self.to)?;
                input.map(|value| self.rescaled(to, value, scale))
            }
            DataType::Timestamp(..) => {
                input.map(|value: i128| (value.saturating_mul(SECOND.into()) / one) as i64)
            }
            to if let Some(to) = IntervalType::of(to) => input.map(|value: i128| {
                let amount = value.checked_mul(to.end.size().into()).map(|amount| match to.end {
                    Unit::Second => decimal::divide(amount, one),
                    unit => decimal::divide(value, one) * i128::from(unit.size()),
                });
                self.mode
                    .check(amount.and_then(|amount| to.fit(amount)), || self.overflow(value / one))
            }),
            _ => input.map(|value: i128| self.integer(value / one)),
        }
    }

    fn float(&self) -> Result<ArrayRef> {
        let input = self.input;
        match self.to {
            DataType::Boolean => input.map(|value: f64| value != 0.0),
            DataType::Float32 => input.map(|value: f64| value),
            DataType::Decimal128(..) => {
                let to = Digits::of(self.to)?;
                input.map(|value: f64| match Number::read(&format!("{value:e}")) {
                    Some(number) => self.mode.check(number.unscaled(to), || to.out_of_range(value)),
                    None => Ok(None),
                })
            }
            DataType::Timestamp(..) => input.map(|seconds: f64| {
                let micros = seconds * SECOND as f64;
                if self.mode != Mode::Legacy
                    && seconds.is_finite()
                    && micros.abs() > i64::MAX as f64
                {
                    return self.mode.check(None, || self.overflow(seconds));
                }
                let time = seconds.is_finite().then_some(micros as i64);
                self.mode.check(time, || {
                    self.failure("CAST_INVALID_INPUT", seconds, "because it is not finite")
                })
            }),
            to => {
                let width = Width::of(to);
                input.map(|value: f64| match self.mode {
                    // Java stops at the ends of a long or an int, and only then drops high bits.
                    Mode::Legacy if width.bits == 64 => Ok(Some(value as i64)),
                    Mode::Legacy => Ok(Some(width.wrap((value as i32).into()))),
                    _ if value == i64::MAX as f64 && width.bits == 64 => Ok(Some(i64::MAX)),
                    mode => mode
                        .check(width.fit(value as i128).filter(|_| !value.is_nan()), || {
                            self.overflow(value)
                        }),
                })
            }
        }
    }

    fn time(&self) -> Result<ArrayRef> {
        let (input, from) = (self.input, self.input.zone_of(0));
        let to = if *self.to == types::TIMESTAMP_NTZ { Zone::UTC } else { input.rules.zone };
        match (self.from, self.to) {
            (DataType::Date32, _) => input.map(|date| {
                let midnight = calendar::join(date, 0).map(|local| to.instant(local));
                self.mode.check(midnight, || self.overflow(Civil::of(date).year))
            }),
            (_, DataType::Date32) => input.map(|time| calendar::split(from.local(time)).0),
            _ => input.map(|time| to.instant(from.local(time))),
        }
    }

    fn interval(&self, from: IntervalType) -> Result<ArrayRef> {
        let (input, unit) = (self.input, from.end.size());
        let strict = Cast { mode: self.mode.always(), ..*self };
        match self.to {
            to if let Some(to) = IntervalType::of(to) => input.map(|amount| to.truncate(amount)),
            DataType::Decimal128(..) => {
                let to = Digits::of(self.to)?;
                input.map(|amount: i64| match from.end {
                    Unit::Second => strict.rescaled(to, amount.into(), SECONDS.scale),
                    _ => strict.rescaled(to, (amount / unit).into(), 0),
                })
            }
            _ => input.map(|amount: i64| strict.integer((amount / unit).into())),
        }
    }
}
