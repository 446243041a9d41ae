//! How much one function may make. A failed allocation would end the whole executor.

use std::cell::Cell;
use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use datafusion_common::Result;

use crate::error::refuse;

/// What a batch of rows may have in the arrays that one function makes.
const MAX_ELEMENTS: usize = 100_000_000;
/// The longest string from a function whose result can far outgrow its arguments.
pub const MAX_BYTES: usize = 256 << 20;
const MAX_BATCH_BYTES: usize = 2 << 30;

pub fn check_elements(count: impl TryInto<usize>) -> Result<()> {
    if count.try_into().is_ok_and(|count| count <= MAX_ELEMENTS) {
        return Ok(());
    }
    let message =
        format!("A batch of rows may have at most {MAX_ELEMENTS} elements in an array column.");
    refuse("COLLECTION_SIZE_LIMIT_EXCEEDED", message)
}

#[inline]
pub fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    refuse("EXCEED_LIMIT_LENGTH", format!("A string may have at most {} MiB.", MAX_BYTES >> 20))
}

#[inline]
pub fn check_batch_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_BATCH_BYTES {
        return Ok(());
    }
    let message =
        format!("A function may make at most {} GiB for a batch of rows.", MAX_BATCH_BYTES >> 30);
    refuse("EXCEED_LIMIT_LENGTH", message)
}

/// The bytes that a kernel has made for its batch.
#[derive(Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    /// Counts the bytes of one value. Fails if it, or the batch so far, is too large.
    #[inline]
    pub fn spend(&self, bytes: usize) -> Result<()> {
        check_size(bytes)?;
        self.0.set(self.0.get() + bytes);
        check_batch_size(self.0.get())
    }

    #[inline]
    pub fn keep(&self, text: String) -> Result<String> {
        self.spend(text.len()).map(|()| text)
    }
}

/// Stops once `out` is too long, which [`super::Input::write_limited`] then refuses.
#[inline]
pub fn append(out: &mut String, part: &str) {
    if out.len() <= MAX_BYTES {
        *out += part;
    }
}

/// The offsets of a column's arrays or maps, and those of the ones inside them.
struct NestedOffsets<'a> {
    ends: &'a [i32],
    inner: Vec<NestedOffsets<'a>>,
}

fn nested_offsets(values: &dyn Array) -> Vec<NestedOffsets<'_>> {
    match values.data_type() {
        DataType::List(_) => {
            let lists = values.as_list::<i32>();
            vec![NestedOffsets {
                ends: lists.value_offsets(),
                inner: nested_offsets(lists.values().as_ref()),
            }]
        }
        DataType::Map(..) => {
            let maps = values.as_map();
            vec![NestedOffsets {
                ends: maps.value_offsets(),
                inner: nested_offsets(maps.entries()),
            }]
        }
        DataType::Struct(_) => values
            .as_struct()
            .columns()
            .iter()
            .flat_map(|column| nested_offsets(column.as_ref()))
            .collect(),
        _ => Vec::new(),
    }
}

fn count(nested_offsets: &[NestedOffsets], rows: Range<usize>) -> usize {
    let within = |offsets: &NestedOffsets| {
        let span = offsets.ends[rows.start] as usize..offsets.ends[rows.end] as usize;
        span.len() + count(&offsets.inner, span)
    };
    nested_offsets.iter().map(within).sum()
}

/// How many elements the values hold, at any depth.
pub fn elements_in(values: &ArrayRef) -> usize {
    count(&nested_offsets(values.as_ref()), 0..values.len())
}

/// The most elements that one of the values holds.
pub fn largest_of(values: &ArrayRef) -> usize {
    let nested_offsets = nested_offsets(values.as_ref());
    let rows = if nested_offsets.is_empty() { 0 } else { values.len() };
    (0..rows).map(|row| count(&nested_offsets, row..row + 1)).max().unwrap_or(0)
}

/// Arrow's `take`, for places that may repeat: each copies all the elements of its value.
pub fn take_checked(source: &ArrayRef, places: &UInt32Array) -> Result<ArrayRef> {
    let nested_offsets = nested_offsets(source.as_ref());
    if count(&nested_offsets, 0..source.len()).saturating_mul(places.len()) > MAX_ELEMENTS {
        let sizes =
            places.iter().flatten().map(|at| count(&nested_offsets, at as usize..at as usize + 1));
        check_elements(sizes.sum::<usize>())?;
    }
    Ok(take(source, places, None)?)
}
