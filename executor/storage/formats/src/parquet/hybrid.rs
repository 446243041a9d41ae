//! Parquet's mix of repeated and bit-packed runs, which holds dictionary keys and marks nulls.
//!
//! The `parquet` crate keeps its own decoder private, and gives keys only for strings.

use arrow::buffer::BooleanBuffer;
use parquet::errors::{ParquetError, Result};

enum Run<'a> {
    Repeated(u32),
    /// Groups of eight values. The slice goes on past the run, to the end of the page.
    Packed(&'a [u8]),
}

/// Calls `visit` with each run and its length, until `count` values of `width` bits are covered.
fn for_each_run<'a>(
    mut bytes: &'a [u8],
    width: usize,
    mut count: usize,
    mut visit: impl FnMut(Run<'a>, usize),
) -> Result<()> {
    let short = || ParquetError::EOF("a page has fewer values than it says".to_owned());
    while count > 0 {
        let header = take_varint(&mut bytes).ok_or_else(short)?;
        let (run, length, size) = if header & 1 == 1 {
            // Some writers leave out the padding of the last group.
            let length = (header / 2 * 8).min(count);
            (Run::Packed(bytes), length, (length * width).div_ceil(8))
        } else {
            let size = width.div_ceil(8);
            let value = bytes.iter().take(size).rfold(0, |high, &byte| high << 8 | u32::from(byte));
            (Run::Repeated(value), (header / 2).min(count), size)
        };
        bytes = bytes.get(size..).ok_or_else(short)?;
        visit(run, length);
        count -= length;
    }
    Ok(())
}

fn take_varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut value = 0;
    for shift in (0..35).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// Decodes `count` values of one bit.
pub fn decode_bits(bytes: &[u8], count: usize) -> Result<BooleanBuffer> {
    // Scattered nulls make short runs, for which Arrow's builder spends long on alignment.
    let (mut words, mut done) = (vec![0_u64; count / 64 + 2], 0);
    for_each_run(bytes, 1, count, |run, length| {
        for start in (0..length).step_by(64) {
            let bits = match run {
                Run::Repeated(0) => break,
                Run::Repeated(_) => u64::MAX,
                Run::Packed(packed) => match packed[start / 8..].first_chunk() {
                    Some(bytes) => u64::from_le_bytes(*bytes),
                    None => u64::from_le_bytes(padded(&packed[start / 8..])),
                },
            };
            let (at, bits) =
                (done + start, bits & u64::MAX >> 64_usize.saturating_sub(length - start));
            let placed = u128::from(bits) << (at % 64);
            words[at / 64] |= placed as u64;
            words[at / 64 + 1] |= (placed >> 64) as u64;
        }
        done += length;
    })?;
    Ok(BooleanBuffer::new(words.into(), 0, count))
}

/// Decodes `count` keys, which follow a byte that gives their width.
pub fn decode_keys(bytes: &[u8], count: usize) -> Result<Vec<u32>> {
    let (&width, runs) = bytes.split_first().unwrap_or((&0, &[]));
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width => decode_keys_of::<$width>(runs, count),)*
                _ => Err(ParquetError::General(format!("keys of {width} bits"))),
            }
        };
    }
    by_width!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)
}

/// The bytes that unpacking a group may look at, whatever its width.
const GROUP_REACH: usize = 40;

fn decode_keys_of<const WIDTH: usize>(runs: &[u8], count: usize) -> Result<Vec<u32>> {
    // Whole groups are written, and the next run overwrites the excess.
    let mut keys = vec![0; count + 8];
    let mut done = 0;
    for_each_run(runs, WIDTH, count, |run, length| {
        let (groups, _) = keys[done..done + length.next_multiple_of(8)].as_chunks_mut::<8>();
        match run {
            Run::Repeated(key) => groups.fill([key; 8]),
            Run::Packed(packed) => {
                for (index, group) in groups.iter_mut().enumerate() {
                    let rest = &packed[index * WIDTH..];
                    *group = match rest.first_chunk() {
                        Some(bytes) => unpack::<WIDTH>(bytes),
                        None => unpack::<WIDTH>(&padded(rest)),
                    };
                }
            }
        }
        done += length;
    })?;
    keys.truncate(count);
    Ok(keys)
}

#[cold]
fn padded<const BYTES: usize>(rest: &[u8]) -> [u8; BYTES] {
    std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
}

#[inline(always)]
fn unpack<const WIDTH: usize>(bytes: &[u8; GROUP_REACH]) -> [u32; 8] {
    let mut group = [0; 8];
    for (index, key) in group.iter_mut().enumerate() {
        // Up to eight bits wide, the whole group lies in the first word.
        let start = if WIDTH <= 8 { 0 } else { index * WIDTH / 8 };
        let word = bytes[start..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
        *key = (word >> (index * WIDTH - start * 8) & ((1 << WIDTH) - 1)) as u32;
    }
    group
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_keys_of_every_width_come_back() {
        for width in 1..=32 {
            let key = |n: u64| (n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - width)) as u32;
            let keys: Vec<_> = (0..101).map(key).collect();
            let bits = keys.iter().flat_map(|key| (0..width).map(move |bit| key >> bit & 1 == 1));
            let packed: BooleanBuffer = bits.collect();
            let size = (101 * width as usize).div_ceil(8);
            let page = [&[width, 13 << 1 | 1], &packed.values()[..size]].concat();
            assert_eq!(decode_keys(&page, 101).unwrap(), keys, "{width} bits");
            assert!(decode_keys(&page[..page.len() - 1], 101).is_err(), "{width} bits");
        }
    }

    #[test]
    fn runs_of_bits_cross_words_at_any_place() {
        for lead in 1..=63 {
            let runs =
                [&[lead << 1, 1, 61 << 1, 0, 10 << 1 | 1][..], &[0b0110_1001; 10], &[200, 1, 1]]
                    .concat();
            let count = usize::from(lead) + 61 + 80 + 100;
            let expected = decode_keys(&[&[1], &runs[..]].concat(), count).unwrap();
            let bits = decode_bits(&runs, count).unwrap();
            assert_eq!(bits.iter().map(u32::from).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn repeated_and_packed_runs_alternate() {
        let runs = [3 << 1, 1, 1 << 1 | 1, 0b0000_0110, 2 << 1, 1];
        let expected = [1, 1, 1, 0, 1, 1, 0, 0, 0, 0, 0, 1, 1];
        assert_eq!(decode_keys(&[&[1], &runs[..]].concat(), 13).unwrap(), expected);
        let bits = decode_bits(&runs, 13).unwrap();
        assert_eq!(bits.iter().map(u32::from).collect::<Vec<_>>(), expected);
    }
}
