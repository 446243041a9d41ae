//! `window` and `session_window`, which group rows by spans of time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ListArray, StructArray, TimestampMicrosecondArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::DataType;
use datafusion_common::{Result, internal_err};

use crate::calendar::DAY;
use crate::error::refuse;
use crate::kernel::{Input, check_elements};
use crate::registry::{Call, Family, planned};
use crate::{Marker, Typed, coerce, interval, ops, types};

/// The [`Marker`] of `window`. Its argument is the array of windows that hold the row's time, and
/// the analyser repeats the row for each.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Spread;

/// The [`Marker`] of `session_window`. Its arguments are the row's time and the time at which the
/// session would end if no row followed.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Session;

pub(crate) const FAMILY: Family = (
    "Dates and times",
    &[
        planned("window(any timestamp, string, string?, string?)", plan)
            .with_kernel(windows)
            .shown(|name, _| name.into()),
        planned("session_window(any timestamp, any)", |mut call| {
            let (context, [time, gap]) = (call.context, call.take()?);
            let gap = if gap.data_type == types::STRING {
                coerce(context, gap, &types::CALENDAR_INTERVAL)?
            } else {
                gap
            };
            let end = ops::binary(context, ops::BinaryOp::Add, time.repeated()?, gap)?;
            Ok(Marker::call(Session, span(&time.data_type), vec![time, end]).never_null())
        })
        .shown(|name, _| name.into()),
        planned("window_time(struct)", |mut call| {
            let (context, [window]) = (call.context, call.take()?);
            context.call(
                "timestampadd",
                [
                    Typed::literal("microsecond"),
                    Typed::literal(-1),
                    ops::field(context, window, "end")?,
                ],
            )
        }),
    ],
);

fn span(time: &DataType) -> DataType {
    types::structure(["start", "end"].map(|name| (name.to_owned(), time.clone())))
}

fn plan(call: Call) -> Result<Typed> {
    let micros = |index: usize| {
        let text = call.text(index)?;
        match interval::calendar::parse(&text) {
            Some(duration) if duration.months == 0 => Ok((i64::from(duration.days)
                .saturating_mul(DAY))
            .saturating_add(duration.nanoseconds)),
            _ => refuse(
                "CANNOT_PARSE_INTERVAL",
                format!("'{text}' is no fixed length of time, as '5 minutes' is."),
            ),
        }
    };
    let (length, given) = (micros(1)?, call.arguments.len());
    let (slide, offset) =
        (if given > 2 { micros(2)? } else { length }, if given > 3 { micros(3)? } else { 0 });
    if slide <= 0 || slide > length || offset.saturating_abs() >= slide {
        let message =
            "A window must be at least as long as its slide, and that longer than its start time.";
        return refuse("DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION", message);
    }
    let (window, sizes) = (span(&call.data_type(0)), [length, slide, offset].map(Typed::literal));
    let arguments = [call.arguments[0].clone()].into_iter().chain(sizes);
    Ok(Marker::call(
        Spread,
        window.clone(),
        vec![call.context.rules().kernel("window", arguments, types::array(window))?],
    )
    .never_null()
    .or_null(slide < length))
}

fn windows(input: &Input) -> Result<ArrayRef> {
    let fields = types::parts(types::element(input.returns));
    let times = input.reader::<i64>(0)?;
    let size = |index| input.reader::<i64>(index).map(|sizes| sizes.get(0).unwrap_or(1));
    let (length, slide, offset) = (size(1)?, size(2)?, size(3)?);
    check_elements((length / slide).saturating_mul(input.rows as i64))?;
    let mut ends = Vec::with_capacity(input.rows);
    let offsets = OffsetBuffer::from_lengths((0..input.rows).map(|row| {
        let (before, Some(time)) = (ends.len(), times.get(row)) else { return 0 };
        let latest = time.saturating_sub(time.saturating_sub(offset).rem_euclid(slide));
        let starts = std::iter::successors(Some(latest), |start| start.checked_sub(slide));
        ends.extend(starts.map(|start| start.saturating_add(length)).take_while(|end| *end > time));
        ends.len() - before
    }));
    let ends = TimestampMicrosecondArray::from(ends).with_data_type(fields[0].data_type().clone());
    let starts: TimestampMicrosecondArray = ends.unary(|end| end - length);
    let starts = starts.with_data_type(ends.data_type().clone());
    let spans = StructArray::try_new(fields.into(), vec![Arc::new(starts), Arc::new(ends)], None)?;
    let DataType::List(element) = input.returns else { return internal_err!("it gives arrays") };
    let nulls = input.full(0)?.logical_nulls();
    Ok(Arc::new(ListArray::try_new(Arc::clone(element), offsets, Arc::new(spans), nulls)?))
}
