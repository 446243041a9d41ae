//! The hash that places rows in shuffle partitions and key filters.
//!
//! It is ours, so that it is the same in every process and unrelated to the hashes of DataFusion's
//! joins and aggregates, which would otherwise see only a part of their range.

use std::slice;

use arrow::array::{Array, ArrayRef, AsArray, GenericByteViewArray};
use arrow::datatypes::{ArrowNativeType, ByteViewType, DataType};
use arrow::row::{RowConverter, SortField};
use datafusion_common::Result;
use twox_hash::XxHash64;

const NULL: u64 = 0x6a09_e667_f3bc_c908;

/// One hash for each of the `rows` in `columns`. Equal rows hash alike in every process.
pub fn hash_rows(columns: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
    let mut hashes = vec![0; rows];
    for column in columns {
        let hashes = hashes.as_mut_slice();
        match (column.data_type(), column.data_type().primitive_width()) {
            (DataType::Utf8View, _) => add_views(hashes, column.as_string_view()),
            (DataType::BinaryView, _) => add_views(hashes, column.as_binary_view()),
            (_, Some(4)) => add_fixed::<u32>(hashes, column, u64::from),
            (_, Some(8)) => add_fixed::<u64>(hashes, column, |value| value),
            (DataType::Decimal128(..), _) => {
                add_fixed::<i128>(hashes, column, |value| fold(value as u128))
            }
            (other, _) => {
                let converter = RowConverter::new(vec![SortField::new(other.clone())])?;
                let rows = converter.convert_columns(slice::from_ref(column))?;
                add(hashes, column, rows.iter().map(|row| XxHash64::oneshot(0, row.data())));
            }
        }
    }
    Ok(hashes)
}

fn add_fixed<T: ArrowNativeType>(hashes: &mut [u64], column: &dyn Array, word: impl Fn(T) -> u64) {
    let data = column.to_data();
    add(hashes, column, data.buffer::<T>(0).iter().map(|value| word(*value)));
}

fn add_views<T: ByteViewType + ?Sized>(hashes: &mut [u64], column: &GenericByteViewArray<T>) {
    let words = column.views().iter().enumerate().map(|(row, view)| {
        // Up to 12 bytes lie in the view itself, padded with zeros.
        if *view as u32 <= 12 || column.is_null(row) {
            fold(*view)
        } else {
            XxHash64::oneshot(0, column.value(row).as_ref())
        }
    });
    add(hashes, column, words);
}

fn add(hashes: &mut [u64], column: &dyn Array, words: impl Iterator<Item = u64>) {
    let pairs = hashes.iter_mut().zip(words);
    match column.nulls() {
        None => pairs.for_each(|(hash, word)| *hash = mix(*hash, word)),
        Some(nulls) => pairs.zip(nulls).for_each(|((hash, word), valid)| {
            *hash = mix(*hash, if valid { word } else { NULL });
        }),
    }
}

fn fold(value: u128) -> u64 {
    mix(value as u64, 0) ^ (value >> 64) as u64
}

/// SplitMix64's finaliser: every bit of the result depends on every bit of the input.
fn mix(hash: u64, word: u64) -> u64 {
    let bits = (hash ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Maps a hash to `0..count` by its high bits, so that with twice the count, each bucket splits
/// into two neighbours.
#[inline]
pub fn bucket(hash: u64, count: usize) -> usize {
    ((u128::from(hash) * count as u128) >> 64) as usize
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int64Array, StringViewArray};

    use super::*;

    fn hashes(column: impl Array + 'static) -> Vec<u64> {
        let rows = column.len();
        hash_rows(&[Arc::new(column)], rows).unwrap()
    }

    #[test]
    fn a_null_hashes_alike_whatever_lies_under_it() {
        let nulls = Some(vec![false, false].into());
        let hashed = hashes(Int64Array::new(vec![1, 2].into(), nulls));
        assert_eq!(hashed[0], hashed[1]);
    }

    #[test]
    fn a_value_hashes_alike_wherever_it_lies() {
        let long = "longer than a view can hold";
        let whole = StringViewArray::from(vec!["another long string first", "short", long]);
        assert_eq!(hashes(whole.slice(1, 2)), hashes(StringViewArray::from(vec!["short", long])));
        let numbers = Int64Array::from(vec![1, 2, 3]);
        assert_eq!(hashes(numbers.slice(1, 2)), hashes(numbers)[1..]);
    }

    #[test]
    fn strided_keys_spread_evenly_and_finer_buckets_nest() {
        let mut counts = [0; 16];
        for hash in hashes(Int64Array::from_iter_values((0..16_000).map(|i| i << 20))) {
            counts[bucket(hash, 16)] += 1;
            assert_eq!(bucket(hash, 16) / 4, bucket(hash, 4));
        }
        assert!(counts.iter().all(|count| (850..1150).contains(count)), "{counts:?}");
    }
}
