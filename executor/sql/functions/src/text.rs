//! Values as Spark prints them.

use std::fmt::{Display, LowerExp, Write};

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray, StringViewBuilder};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use crate::calendar::{self, Civil, HOUR, MINUTE, SECOND};
use crate::cast::vectors;
use crate::decimal::digit_count;
use crate::error::unsupported;
use crate::interval::IntervalType;
use crate::kernel::{Lists, Reader, Value};
use crate::{Shape, Zone, types};

/// Prints each value as a cast to `STRING` does. Nulls stay null.
pub fn to_strings(values: &ArrayRef, zone: Zone) -> Result<StringViewArray> {
    Printer { zone, for_table: false }.print(values)
}

/// Prints each value as `show()` does: a null as `NULL`, and binary in hexadecimal.
pub fn show(values: &ArrayRef, zone: Zone) -> Result<StringViewArray> {
    let cells = Printer { zone, for_table: true }.print(values)?;
    Ok(cells.iter().map(|cell| cell.or(Some("NULL"))).collect())
}

/// As [`show`], for a column whose shape may say that it holds ML vectors.
pub fn show_column(values: &ArrayRef, shape: &Shape, zone: Zone) -> Result<StringViewArray> {
    let printed = vectors::printed_type(values.data_type(), shape, &types::STRING);
    show(&vectors::print(values, &printed)?, zone)
}

/// As Java writes a decimal: with an exponent below a millionth.
pub(crate) fn java_decimal(out: &mut String, value: i128, scale: usize) {
    let digits = usize::from(digit_count(value));
    if scale < digits + 6 {
        return decimal(out, value, scale);
    }
    decimal(out, value, digits - 1);
    put(out, format_args!("E-{}", scale + 1 - digits));
}

/// What `write` adds to an empty string.
pub(crate) fn written<T>(write: impl FnOnce(&mut String) -> T) -> String {
    let mut text = String::new();
    write(&mut text);
    text
}

#[derive(Clone, Copy)]
struct Printer {
    zone: Zone,
    for_table: bool,
}

impl Printer {
    fn print(self, values: &ArrayRef) -> Result<StringViewArray> {
        use DataType::*;
        let null = if self.for_table { "NULL" } else { "null" };
        let cell = |cells: &StringViewArray, row| {
            if cells.is_null(row) { null.to_owned() } else { cells.value(row).to_owned() }
        };
        let nested = |print: &dyn Fn(usize) -> String| {
            Ok((0..values.len()).map(|row| values.is_valid(row).then(|| print(row))).collect())
        };
        match values.data_type() {
            from if let Some(interval) = IntervalType::of(from) => {
                each(values, |out, amount: i64| put(out, interval.format(amount)))
            }
            Null => Ok(StringViewArray::new_null(values.len())),
            Utf8View => Ok(values.as_string_view().clone()),
            Boolean => each(values, |out, truth: bool| put(out, truth)),
            Int8 | Int16 | Int32 | Int64 => each(values, integer),
            Float32 => each(values, |out, number: f64| float(out, number as f32)),
            Float64 => each(values, float::<f64>),
            Decimal128(_, scale) => {
                each(values, |out, value: i128| decimal(out, value, *scale as usize))
            }
            Date32 => each(values, date),
            Time64(_) => each(values, |out, nanos: i64| clock(out, nanos / 1000)),
            Timestamp(_, None) => each(values, timestamp),
            Timestamp(..) => each(values, |out, instant| timestamp(out, self.zone.local(instant))),
            BinaryView if self.for_table => each(values, |out, bytes: &[u8]| {
                put(out, format_args!("[{:02X}]", bytes.iter().format(" ")))
            }),
            BinaryView => each(values, |out, bytes| out.push_str(&String::from_utf8_lossy(bytes))),
            List(_) => {
                let lists = Lists::of(values)?;
                let elements = self.print(&lists.elements)?;
                let span = |row| lists.span(row).unwrap_or_default();
                nested(&|row| format!("[{}]", span(row).map(|at| cell(&elements, at)).join(", ")))
            }
            &types::VARIANT => crate::document::variant::to_json(values, self.zone),
            &types::CALENDAR_INTERVAL => each(values, crate::interval::calendar::print),
            Struct(_) => {
                let fields: Vec<_> = values
                    .as_struct()
                    .columns()
                    .iter()
                    .map(|field| self.print(field))
                    .try_collect()?;
                nested(&|row| {
                    format!("{{{}}}", fields.iter().map(|field| cell(field, row)).join(", "))
                })
            }
            Map(..) => {
                let map = values.as_map();
                let (keys, items, ends) =
                    (self.print(map.keys())?, self.print(map.values())?, map.value_offsets());
                let entry = |at: i32| {
                    format!("{} -> {}", cell(&keys, at as usize), cell(&items, at as usize))
                };
                nested(&|row| format!("{{{}}}", (ends[row]..ends[row + 1]).map(entry).join(", ")))
            }
            other => unsupported(format!("printing values of type {other}")),
        }
    }
}

fn each<'a, T: Value<'a>>(
    values: &'a ArrayRef,
    print: impl Fn(&mut String, T),
) -> Result<StringViewArray> {
    let (reader, mut text) = (Reader::<T>::new(values)?, String::new());
    let mut cells = StringViewBuilder::with_capacity(values.len());
    for row in 0..values.len() {
        text.clear();
        cells.append_option(reader.get(row).map(|value| print(&mut text, value)).map(|()| &text));
    }
    Ok(cells.finish())
}

pub(crate) fn put(out: &mut String, value: impl Display) {
    // Writing to a string cannot fail.
    let _ = write!(out, "{value}");
}

pub(crate) fn integer(out: &mut String, number: i64) {
    *out += itoa::Buffer::new().format(number);
}

/// With zeros in front, up to `width` digits.
#[inline]
pub(crate) fn padded(out: &mut String, number: impl itoa::Integer, width: usize) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    (digits.len()..width).for_each(|_| out.push('0'));
    *out += digits;
}

/// As Java prints it: the shortest digits that read back, with an exponent unless it is of middling size.
pub(crate) fn float<F: Display + LowerExp + Into<f64> + Copy>(out: &mut String, number: F) {
    let (start, size) = (out.len(), number.into().abs());
    if size.is_infinite() {
        return out.push_str(if number.into() < 0.0 { "-Infinity" } else { "Infinity" });
    }
    if size.is_nan() {
        return out.push_str("NaN");
    }
    if size == 0.0 || (1e-3..1e7).contains(&size) {
        put(out, number);
    } else {
        put(out, format!("{number:e}").replace('e', "E"));
    }
    if !out[start..].contains('.') {
        out.insert_str(out[start..].find('E').map_or(out.len(), |at| start + at), ".0");
    }
}

pub(crate) fn decimal(out: &mut String, unscaled: i128, scale: usize) {
    out.extend((unscaled < 0).then_some('-'));
    padded(out, unscaled.unsigned_abs(), scale + 1);
    if scale > 0 {
        out.insert(out.len() - scale, '.');
    }
}

pub(crate) fn date(out: &mut String, date: i32) {
    let Civil { year, month, day } = Civil::of(date);
    if !(0..=9999).contains(&year) {
        out.push(if year < 0 { '-' } else { '+' });
    }
    padded(out, year.unsigned_abs(), 4);
    for part in [month, day] {
        out.push('-');
        padded(out, part, 2);
    }
}

pub(crate) fn timestamp(out: &mut String, local: i64) {
    let (day, time) = calendar::split(local);
    date(out, day);
    out.push(' ');
    clock(out, time);
}

fn clock(out: &mut String, time: i64) {
    padded(out, time / HOUR, 2);
    for part in [time / MINUTE % 60, time / SECOND % 60] {
        out.push(':');
        padded(out, part, 2);
    }
    fraction(out, time % SECOND);
}

/// A point and the microseconds without their last zeros, unless there are none.
pub(crate) fn fraction(out: &mut String, micros: i64) {
    if micros != 0 {
        put(out, format_args!(".{micros:06}"));
        out.truncate(out.trim_end_matches('0').len());
    }
}
