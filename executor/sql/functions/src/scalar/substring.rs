//! Functions that give a part of a string.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::Result;

use crate::Typed;
use crate::kernel::Input;
use crate::ops::{self, BinaryOp};
use crate::registry::{Family, planned, total};

pub const FAMILY: Family = (
    "Strings",
    &[
        total("substring|substr(string or binary, int, int = 2147483647) -> same", substring),
        total("substring_index(string, string, int) -> string", |input| input.map3(up_to)),
        planned("overlay(string or binary, string or binary, int, int = -1)", |mut call| {
            let ([text, new, position, length], context) = (call.take()?, call.context);
            let operate =
                |op, left: &Typed, right| ops::binary(context, op, left.repeated()?, right);
            let new_length = context.call("length", [new.repeated()?])?;
            let is_negative = operate(BinaryOp::Lt, &length, Typed::literal(0))?;
            let length = ops::case(context, vec![(is_negative, new_length)], Some(length))?;
            let sum = |step| {
                context.rules().kernel(
                    "saturating_add",
                    [position.repeated()?, step],
                    DataType::Int32,
                )
            };
            let head = context.call(
                "substring",
                [text.repeated()?, Typed::literal(1), sum(Typed::literal(-1))?],
            )?;
            let tail = context.call("substring", [text, sum(length)?])?;
            context.call("concat", [head, new, tail])
        }),
    ],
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

/// What stands before so many separators or, for a negative count, after so many from the end.
fn up_to<'a>(text: &'a str, separator: &str, count: i32) -> &'a str {
    if separator.is_empty() || count == 0 {
        return "";
    }
    let mut starts =
        text.char_indices().map(|(at, _)| at).filter(|at| text[*at..].starts_with(separator));
    match count.unsigned_abs() as usize - 1 {
        skipped if count > 0 => &text[..starts.nth(skipped).unwrap_or(text.len())],
        skipped => &text[starts.nth_back(skipped).map_or(0, |at| at + separator.len())..],
    }
}
