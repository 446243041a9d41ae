//! The records of a shuffle's index file, one for each finished map output.
//!
//! A record is its body's length and CRC-32, then the body. Reading stops at the first record that
//! is cut short or damaged.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use bytes::{Buf, BufMut};
use firesteel_protocol::control::MapOutput;
use prost::Message;

/// Where one block lies in the shuffle's data files.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Extent {
    #[prost(uint32, tag = 1)]
    pub reduce: u32,
    #[prost(uint32, tag = 2)]
    pub file: u32,
    #[prost(uint64, tag = 3)]
    pub offset: u64,
    #[prost(uint32, tag = 4)]
    pub length: u32,
    #[prost(fixed32, tag = 5)]
    pub checksum: u32,
}

impl Extent {
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.length.into())
    }
}

/// All that one attempt of a map task wrote.
#[derive(Clone, PartialEq, Message)]
pub struct Output {
    #[prost(uint32, tag = 1)]
    pub generation: u32,
    #[prost(uint32, tag = 2)]
    pub map: u32,
    #[prost(uint64, tag = 3)]
    pub attempt: u64,
    /// By reduce partition, then as written. None is empty.
    #[prost(message, repeated, tag = 4)]
    pub blocks: Vec<Extent>,
}

impl Output {
    pub fn new(generation: u32, map: u32, attempt: u64) -> Self {
        Self { generation, map, attempt, blocks: Vec::new() }
    }

    /// As the scheduler knows it. Outputs with the same blocks have the same fingerprint, whether
    /// or not those have been sorted by reduce partition yet.
    pub fn describe(&self) -> MapOutput {
        let mut blocks: Vec<_> = self.blocks.iter().collect();
        blocks.sort_by_key(|block| block.reduce);
        let mut hasher = DefaultHasher::new();
        for block in blocks {
            (block.reduce, block.length, block.checksum).hash(&mut hasher);
        }
        MapOutput { map: self.map, fingerprint: hasher.finish() }
    }

    pub fn blocks_of(&self, reduces: &Range<u32>) -> &[Extent] {
        let first = |reduce| self.blocks.partition_point(|block| block.reduce < reduce);
        self.blocks.get(first(reduces.start)..first(reduces.end)).unwrap_or_default()
    }

    pub fn to_record(&self) -> Vec<u8> {
        let body = self.encode_to_vec();
        let mut record = Vec::with_capacity(body.len() + 12);
        record.put_u64_le(body.len() as u64);
        record.put_u32_le(crc32fast::hash(&body));
        record.put_slice(&body);
        record
    }
}

/// The sound records at the start of `index`, and how many bytes they take.
pub fn parse(index: &[u8]) -> (Vec<Output>, usize) {
    let mut outputs = Vec::new();
    let mut rest = index;
    while let Some((output, after)) = first_record(rest) {
        outputs.push(output);
        rest = after;
    }
    (outputs, index.len() - rest.len())
}

fn first_record(mut bytes: &[u8]) -> Option<(Output, &[u8])> {
    let length = bytes.try_get_u64_le().ok()?.try_into().ok()?;
    let checksum = bytes.try_get_u32_le().ok()?;
    let (body, rest) = bytes.split_at_checked(length)?;
    // A run of zeros would pass as an empty record.
    if body.is_empty() || crc32fast::hash(body) != checksum {
        return None;
    }
    Some((Output::decode(body).ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outputs() -> Vec<Output> {
        let block = |reduce| Extent { reduce, file: 1, offset: 70, length: 9, checksum: 5 };
        let output = |map| Output {
            generation: 2,
            map,
            attempt: 40 + u64::from(map),
            blocks: (0..map).map(block).collect(),
        };
        (0..3).map(output).collect()
    }

    #[test]
    fn a_cut_or_a_flipped_bit_keeps_exactly_the_records_before_it() {
        let outputs = outputs();
        let records: Vec<_> = outputs.iter().map(Output::to_record).collect();
        let index = records.concat();
        assert_eq!(parse(&index), (outputs.clone(), index.len()));

        let mut start = 0;
        for (count, record) in records.iter().enumerate() {
            let before = (outputs[..count].to_vec(), start);
            for at in start..start + record.len() {
                assert_eq!(parse(&index[..at]), before);
                for bit in 0..8 {
                    let mut damaged = index.clone();
                    damaged[at] ^= 1 << bit;
                    assert_eq!(parse(&damaged), before);
                }
            }
            start += record.len();
        }
    }

    #[test]
    fn a_damaged_index_gives_only_records_that_were_written() {
        let outputs = outputs();
        let index = outputs.iter().flat_map(Output::to_record).collect::<Vec<_>>();
        for damaged in firesteel_testing::mutations(&[index], 20_000) {
            let (found, length) = parse(&damaged);
            assert!(found.iter().all(|output| outputs.contains(output)) && length <= damaged.len());
        }
    }

    #[test]
    fn zeros_are_no_record() {
        assert_eq!(parse(&[0; 64]), (vec![], 0));
    }
}
