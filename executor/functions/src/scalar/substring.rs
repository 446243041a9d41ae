//! Functions that give a part of a string.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::Result;

use crate::kernel::Input;
use crate::registry::{Family, total};

pub const FAMILY: Family = (
    "Strings",
    &[total("substring|substr(string or binary, int, int = 2147483647) -> same", substring)],
);

/// The places that `length` items take from `position`, which counts from 1, or back from the end.
fn span(position: i32, length: i32, size: impl FnOnce() -> usize) -> Range<usize> {
    let start = if position < 0 {
        size() as i64 + i64::from(position)
    } else {
        i64::from((position - 1).max(0))
    };
    start.max(0) as usize..(start + i64::from(length)).max(start).max(0) as usize
}

/// The characters at these places, as far as there are any.
#[inline]
pub fn characters(text: &str, places: Range<usize>) -> &str {
    let end = places.end.min(text.len());
    if text.as_bytes()[..end].is_ascii() {
        return text.get(places.start..end).unwrap_or("");
    }
    let offset =
        |text: &str, place| text.char_indices().nth(place).map_or(text.len(), |(offset, _)| offset);
    let rest = &text[offset(text, places.start)..];
    &rest[..offset(rest, places.len())]
}

fn substring(input: &Input) -> Result<ArrayRef> {
    if *input.returns == DataType::BinaryView {
        return input.map3(|bytes: &[u8], position, length| {
            let places = span(position, length, || bytes.len());
            bytes.get(places.start..places.end.min(bytes.len())).unwrap_or_default()
        });
    }
    input.map3(|text: &str, position, length| {
        characters(text, span(position, length, || text.chars().count()))
    })
}
