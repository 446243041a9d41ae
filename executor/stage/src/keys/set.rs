//! A set of join keys that may hold too many, but never too few.

use std::{fmt, slice};

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{cast, max, min};
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use datafusion_common::Result;

use crate::hash::{bucket, hash_rows};

const BLOOM_BITS_PER_KEY: usize = 16;
/// A bitmap is exact and needs no hashing, so it may be this much larger than a Bloom filter.
const BITMAP_BITS_PER_KEY: u64 = 128;
/// Below this a bitmap is cheap however few keys it holds.
const SMALL_BITMAP_BITS: u64 = 1 << 26;

/// The keys of a [`KeySource`](crate::KeySource), as an executor holds them.
#[derive(Debug)]
pub struct KeySet(Bits);

impl KeySet {
    /// Takes the key column of each of the source's batches.
    pub fn new(keys: &[ArrayRef]) -> Result<Self> {
        Bits::new(keys).map(Self)
    }

    /// For each of `keys`, false if it is null or surely not in the set.
    pub(crate) fn may_contain(&self, keys: &ArrayRef) -> Result<BooleanBuffer> {
        self.0.may_contain(keys)
    }
}

enum Bits {
    /// One bit for each integer from `first` on.
    Bitmap { first: i64, words: Vec<u64> },
    /// A Bloom filter in which a key's bits share one word.
    Bloom { words: Vec<u64> },
}

impl Bits {
    fn new(keys: &[ArrayRef]) -> Result<Self> {
        let count: usize = keys.iter().map(|keys| keys.len()).sum();
        if let Some(bitmap) = Self::bitmap(keys, count as u64)? {
            return Ok(bitmap);
        }
        let mut words = vec![0; count * BLOOM_BITS_PER_KEY / 64 + 1];
        for keys in keys {
            for hash in hash_rows(slice::from_ref(keys), keys.len())? {
                let word = bucket(hash, words.len());
                words[word] |= bloom_bits(hash);
            }
        }
        Ok(Self::Bloom { words })
    }

    fn bitmap(keys: &[ArrayRef], count: u64) -> Result<Option<Self>> {
        if !keys.iter().all(|keys| matches!(keys.data_type(), DataType::Int32 | DataType::Int64)) {
            return Ok(None);
        }
        let keys = keys.iter().map(|keys| cast(keys, &DataType::Int64));
        let keys = keys.collect::<Result<Vec<_>, _>>()?;
        let keys = || keys.iter().map(AsArray::as_primitive::<Int64Type>);
        let (Some(first), Some(last)) =
            (keys().filter_map(min).min(), keys().filter_map(max).max())
        else {
            return Ok(None);
        };
        let span = last.abs_diff(first);
        if span > SMALL_BITMAP_BITS.max(count * BITMAP_BITS_PER_KEY) {
            return Ok(None);
        }
        let mut words = vec![0u64; span as usize / 64 + 1];
        for keys in keys() {
            for bit in keys.iter().flatten().map(|key| key.abs_diff(first)) {
                words[bit as usize / 64] |= 1 << (bit % 64);
            }
        }
        Ok(Some(Self::Bitmap { first, words }))
    }

    fn may_contain(&self, keys: &ArrayRef) -> Result<BooleanBuffer> {
        let found = match self {
            Self::Bitmap { first, words } => {
                let contains = |key: i64| {
                    let bit = key.wrapping_sub(*first) as u64;
                    words.get((bit / 64) as usize).is_some_and(|word| word >> (bit % 64) & 1 == 1)
                };
                match keys.as_primitive_opt::<Int32Type>() {
                    Some(keys) => test_each(keys.values(), |key| contains(key.into())),
                    None => test_each(keys.as_primitive::<Int64Type>().values(), contains),
                }
            }
            Self::Bloom { words } => {
                test_each(&hash_rows(slice::from_ref(keys), keys.len())?, |hash| {
                    let bits = bloom_bits(hash);
                    words[bucket(hash, words.len())] & bits == bits
                })
            }
        };
        Ok(match keys.nulls() {
            Some(nulls) => &found & nulls.inner(),
            None => found,
        })
    }
}

fn test_each<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    let word = |chunk: &[T]| {
        chunk.iter().enumerate().fold(0, |word, (bit, value)| word | u64::from(test(*value)) << bit)
    };
    BooleanBuffer::new(values.chunks(64).map(word).collect::<Vec<u64>>().into(), 0, values.len())
}

/// Four bits chosen by the hash's low end; its high end chooses the word.
fn bloom_bits(hash: u64) -> u64 {
    (0..4).fold(0, |bits, i| bits | 1 << (hash >> (6 * i) & 63))
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bitmap { words, .. } => write!(f, "Bitmap({} words)", words.len()),
            Self::Bloom { words } => write!(f, "Bloom({} words)", words.len()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int32Array, Int64Array, StringViewArray};

    use super::*;

    fn found(set: &KeySet, keys: impl Array + 'static) -> Vec<bool> {
        set.may_contain(&(Arc::new(keys) as ArrayRef)).unwrap().iter().collect()
    }

    #[test]
    fn close_integers_are_matched_exactly() {
        let set =
            KeySet::new(&[Arc::new(Int32Array::from(vec![Some(-3), None, Some(70)]))]).unwrap();
        let probes = [Some(-4), Some(-3), None, Some(0), Some(70), Some(71), Some(i32::MIN)];
        assert_eq!(
            found(&set, Int32Array::from_iter(probes)),
            [false, true, false, false, true, false, false]
        );
    }

    #[test]
    fn the_extremes_of_bigint_are_found() {
        let keys = Int64Array::from(vec![i64::MIN, i64::MAX]);
        assert_eq!(found(&KeySet::new(&[Arc::new(keys.clone())]).unwrap(), keys), [true, true]);
    }

    #[test]
    fn strings_are_never_missed_and_seldom_mistaken() {
        let keys = |from: u32| {
            StringViewArray::from_iter_values((from..from + 5000).map(|i| format!("customer {i}")))
        };
        let set = KeySet::new(&[Arc::new(keys(0))]).unwrap();
        assert!(found(&set, keys(0)).into_iter().all(|found| found));
        assert!(found(&set, keys(5000)).into_iter().filter(|found| *found).count() < 100);
    }

    #[test]
    fn an_empty_set_holds_nothing() {
        assert_eq!(found(&KeySet::new(&[]).unwrap(), Int64Array::from(vec![0])), [false]);
    }
}
