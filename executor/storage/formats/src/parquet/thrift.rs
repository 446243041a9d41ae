//! Changing single bytes of an encoded footer, for what the `parquet` crate cannot read or write.

/// The types of Thrift's compact protocol that are told apart here.
const INT32: u8 = 5;
const LIST: u8 = 9;
const STRUCT: u8 = 12;
const MAX_DEPTH: usize = 32;

/// The ids of the fields that lead to a leaf's physical type, in the schema and in a column chunk.
const SCHEMA_TYPE: [i64; 2] = [2, 1];
const CHUNK_TYPE: [i64; 4] = [4, 1, 3, 1];
const BLOOM_FILTER_LENGTH: [i64; 4] = [4, 1, 3, 15];

/// Hides the field that Dremio put where the format later put the length of a Bloom filter.
/// `None` if the footer is malformed.
pub fn hide_foreign_fields(footer: &mut [u8]) -> Option<()> {
    for field in fields(footer, &BLOOM_FILTER_LENGTH)?.iter().filter(|field| field.kind != INT32) {
        // The high bits add to the id before. Readers skip an id that they do not know.
        if field.value == field.header + 1 {
            footer[field.header] |= 0xf0;
        }
    }
    Some(())
}

/// Declares as `INT96` the leaves for which `chosen` is true. Their pages must already be those
/// of plain 12-byte values. `None` if the footer is malformed.
pub fn declare_int96(footer: &mut [u8], chosen: &[bool]) -> Option<()> {
    const INT96_ZIGZAG: u8 = 6;
    for path in [&SCHEMA_TYPE[..], &CHUNK_TYPE] {
        let types = fields(footer, path)?.into_iter().zip(chosen.iter().cycle());
        types
            .filter(|(_, chosen)| **chosen)
            .for_each(|(leaf, _)| footer[leaf.value] = INT96_ZIGZAG);
    }
    Some(())
}

/// A field's type, and where its header and its value start.
struct Field {
    kind: u8,
    header: usize,
    value: usize,
}

/// The fields to which these ids lead, through structs and lists of them.
fn fields(bytes: &[u8], wanted: &[i64]) -> Option<Vec<Field>> {
    let mut walk = Walk { bytes, at: 0, wanted, path: Vec::new(), found: Vec::new() };
    walk.value(STRUCT, 0).map(|()| walk.found)
}

struct Walk<'a> {
    bytes: &'a [u8],
    at: usize,
    wanted: &'a [i64],
    path: Vec<i64>,
    found: Vec<Field>,
}

impl Walk<'_> {
    fn take(&mut self, count: usize) -> Option<&[u8]> {
        let taken = self.bytes.get(self.at..self.at.checked_add(count)?)?;
        self.at += count;
        Some(taken)
    }

    fn varint(&mut self) -> Option<u64> {
        let mut rest = &self.bytes[self.at..];
        let number = prost::encoding::decode_varint(&mut rest).ok()?;
        self.at = self.bytes.len() - rest.len();
        Some(number)
    }

    fn value(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            _ if depth > MAX_DEPTH => None,
            // Booleans and bytes, integers, doubles, and strings.
            1..=3 => self.take(1).map(drop),
            4..=6 => self.varint().map(drop),
            7 => self.take(8).map(drop),
            8 => {
                let length = self.varint()?.try_into().ok()?;
                self.take(length).map(drop)
            }
            LIST => {
                let header = self.take(1)?[0];
                let count = if header >> 4 == 15 { self.varint()? } else { (header >> 4).into() };
                (0..count).try_for_each(|_| self.value(header & 15, depth + 1))
            }
            STRUCT => self.members(depth),
            _ => None,
        }
    }

    fn members(&mut self, depth: usize) -> Option<()> {
        let mut id = 0_i64;
        loop {
            let (header, byte) = (self.at, self.take(1)?[0]);
            let kind = byte & 15;
            id = match byte >> 4 {
                _ if byte == 0 => return Some(()),
                0 => i64::from(self.varint()? as u16 >> 1),
                step => id + i64::from(step),
            };
            self.path.push(id);
            if self.path == self.wanted {
                self.found.push(Field { kind, header, value: self.at });
            }
            // A boolean field is all in its header.
            if !matches!(kind, 1 | 2) {
                self.value(kind, depth + 1)?;
            }
            self.path.pop();
        }
    }
}
