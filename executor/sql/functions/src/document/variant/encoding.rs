//! Parquet's binary encoding of variants, which Spark and PySpark share.
//!
//! An array here holds the length of the metadata, the metadata, and the value.
//!
//! The crate `parquet-variant` (60.3) is not used, for these reasons:
//! - Its builder writes other bytes. It flags a dictionary that happens to be sorted, which PySpark
//!   never does, and orders keys by their UTF-8 bytes where Java compares UTF-16.
//! - Its `Variant` refuses the dates and timestamps beyond chrono's range, and its validation
//!   refuses more than 128 levels, where [`MAX_DEPTH`] are allowed here.
//! - Its views have neither limit, but took 1.5 to 2.9 times as long as [`decode_at`] to read
//!   records, lists, scalars and paths.

use std::cmp::Ordering;

use datafusion_common::Result;
use foldhash::HashMap;
use itertools::Itertools;

use crate::document::json::Step;
use crate::document::node::Node;
use crate::document::{MAX_DEPTH, infer};
use crate::error::{error, refuse};

const MAX_BYTES: usize = 128 << 20;
const FEW_NAMES: usize = 24;
const SHORT_STRING: u8 = 1;
const OBJECT: u8 = 2;
const ARRAY: u8 = 3;

pub fn joined(metadata: &[u8], value: &[u8]) -> Vec<u8> {
    [&(metadata.len() as u32).to_le_bytes(), metadata, value].concat()
}

/// The metadata and the value.
pub fn halves(bytes: &[u8]) -> (&[u8], &[u8]) {
    let split = || bytes.get(4..)?.split_at_checked(unsigned(bytes, 0, 4)?);
    split().unwrap_or_default()
}

pub fn encode(node: &Node) -> Result<Vec<u8>> {
    Encoder::default().encode(node).map(<[u8]>::to_vec)
}

/// Keeps its buffers from one variant to the next.
#[derive(Default)]
pub struct Encoder {
    names: Names,
    value: Vec<u8>,
    /// For each member of the containers that are open: the number of its name, and its end.
    members: Vec<(usize, usize)>,
    whole: Vec<u8>,
}

#[derive(Default)]
struct Names {
    text: String,
    ends: Vec<usize>,
    /// Of those after the first few, which are searched in turn.
    later: HashMap<String, usize>,
}

impl Names {
    fn number(&mut self, name: &str) -> usize {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let mut first = starts.zip(&self.ends).take(FEW_NAMES);
        let known =
            first.position(|(start, end)| self.text.as_bytes()[start..*end] == *name.as_bytes());
        known.or_else(|| self.later.get(name).copied()).unwrap_or_else(|| {
            if self.ends.len() >= FEW_NAMES {
                self.later.insert(name.into(), self.ends.len());
            }
            self.text += name;
            self.ends.push(self.text.len());
            self.ends.len() - 1
        })
    }
}

fn width_of(largest: usize) -> usize {
    largest.checked_ilog2().map_or(1, |bits| bits as usize / 8 + 1)
}

fn put_all(out: &mut Vec<u8>, numbers: impl IntoIterator<Item = usize>, width: usize) {
    for number in numbers {
        out.extend_from_slice(&number.to_le_bytes());
        out.truncate(out.len() - (size_of::<usize>() - width));
    }
}

/// As Java compares strings.
fn by_utf16(left: &str, right: &str) -> Ordering {
    match left.is_ascii() || right.is_ascii() {
        true => left.cmp(right),
        false => left.encode_utf16().cmp(right.encode_utf16()),
    }
}

impl Encoder {
    pub fn encode(&mut self, node: &Node) -> Result<&[u8]> {
        self.names.text.clear();
        self.names.ends.clear();
        self.names.later.clear();
        self.value.clear();
        self.members.clear();
        self.write(node)?;

        let (Names { text, ends, .. }, whole) = (&self.names, &mut self.whole);
        let width = width_of(ends.len().max(text.len()));
        let metadata = 1 + (ends.len() + 2) * width + text.len();
        if metadata.max(self.value.len()) > MAX_BYTES {
            let message = format!("A variant may have at most {} MiB.", MAX_BYTES >> 20);
            return refuse("VARIANT_SIZE_LIMIT", message);
        }
        whole.clear();
        put_all(whole, [metadata], 4);
        whole.push(1 | (width as u8 - 1) << 6);
        put_all(whole, [ends.len(), 0].into_iter().chain(ends.iter().copied()), width);
        whole.extend_from_slice(text.as_bytes());
        whole.extend_from_slice(&self.value);
        Ok(whole)
    }

    fn write(&mut self, node: &Node) -> Result<()> {
        let mut primitive = |kind: u8, parts: &[&[u8]]| {
            self.value.push(kind << 2);
            parts.iter().for_each(|part| self.value.extend_from_slice(part));
        };
        match node {
            Node::Null => primitive(0, &[]),
            Node::Boolean(truth) => primitive(2 - u8::from(*truth), &[]),
            Node::Number(written) => self.write(&infer::number(written))?,
            Node::Integer(number) => {
                let size = (0..3)
                    .find(|size| (number >> ((8 << size) - 1)).wrapping_add(1) as u64 <= 1)
                    .unwrap_or(3);
                primitive(3 + size, &[&number.to_le_bytes()[..1 << size]]);
            }
            Node::Double(number) => primitive(7, &[&number.to_le_bytes()]),
            // Spark never shows a variant's trailing zeros.
            Node::Decimal(unscaled, scale @ 1..) if unscaled % 10 == 0 => {
                self.write(&Node::Decimal(unscaled / 10, scale - 1))?
            }
            Node::Decimal(unscaled, scale) => {
                let fits = |digits: &u32| {
                    unscaled.unsigned_abs() < 10_u128.pow(*digits) && u32::from(*scale) <= *digits
                };
                let size = [9, 18].iter().position(fits).unwrap_or(2);
                primitive(8 + size as u8, &[&[*scale], &unscaled.to_le_bytes()[..4 << size]]);
            }
            Node::Date(date) => primitive(11, &[&date.to_le_bytes()]),
            Node::Timestamp(time, instant) => {
                primitive(13 - u8::from(*instant), &[&time.to_le_bytes()])
            }
            Node::Float(number) => primitive(14, &[&number.to_le_bytes()]),
            Node::Bytes(bytes) => primitive(15, &[&(bytes.len() as u32).to_le_bytes(), bytes]),
            Node::Text(text) if text.len() >= 64 => {
                primitive(16, &[&(text.len() as u32).to_le_bytes(), text.as_bytes()])
            }
            Node::Text(text) => {
                self.value.push((text.len() as u8) << 2 | SHORT_STRING);
                self.value.extend_from_slice(text.as_bytes());
            }
            Node::List(elements) => {
                self.container(ARRAY, elements.iter().map(|element| (None, element)))?
            }
            Node::Object(entries) if entries.is_sorted_by(|a, b| by_utf16(&a.0, &b.0).is_lt()) => {
                self.container(OBJECT, entries.iter().map(|(name, value)| (Some(&**name), value)))?
            }
            Node::Object(entries) => {
                let sorted = entries.iter().sorted_unstable_by(|a, b| by_utf16(&a.0, &b.0));
                if let Some(pair) = sorted.as_slice().windows(2).find(|pair| pair[0].0 == pair[1].0)
                {
                    let message = format!("An object has the key `{}` twice.", pair[0].0);
                    return refuse("VARIANT_DUPLICATE_KEY", message);
                }
                self.container(OBJECT, sorted.map(|(name, value)| (Some(&**name), value)))?;
            }
        }
        Ok(())
    }

    /// The members are written first, since the header that goes before them needs their sizes.
    fn container<'a>(
        &mut self,
        kind: u8,
        members: impl Iterator<Item = (Option<&'a str>, &'a Node<'a>)>,
    ) -> Result<()> {
        let (start, first) = (self.value.len(), self.members.len());
        for (name, member) in members {
            let id = name.map_or(0, |name| self.names.number(name));
            self.write(member)?;
            self.members.push((id, self.value.len() - start));
        }
        let (out, members) = (&mut self.value, &self.members[first..]);
        let (size, is_large) = (out.len() - start, members.len() > 255);
        let ids = members.iter().map(|(id, _)| *id).filter(|_| kind == OBJECT);
        let (id_width, width) = (width_of(ids.clone().max().unwrap_or(0)), width_of(size));
        let sizes = match kind {
            OBJECT => u8::from(is_large) << 2 | (id_width as u8 - 1),
            _ => u8::from(is_large),
        };
        out.push((sizes << 2 | (width as u8 - 1)) << 2 | kind);
        put_all(out, [members.len()], if is_large { 4 } else { 1 });
        put_all(out, ids, id_width);
        put_all(out, [0].into_iter().chain(members.iter().map(|(_, end)| *end)), width);
        out[start..].rotate_left(size);
        self.members.truncate(first);
        Ok(())
    }
}

pub fn decode(bytes: &[u8]) -> Result<Node<'_>> {
    decode_at(bytes, &[]).map(Option::unwrap_or_default)
}

/// The part that the path leads to, if there is one. Nothing else is read.
pub fn decode_at<'a>(bytes: &'a [u8], path: &[Step]) -> Result<Option<Node<'a>>> {
    let malformed = || error("MALFORMED_VARIANT", "A variant's bytes are malformed.");
    let (metadata, mut value) = halves(bytes);
    for step in path {
        let Some(members) = Members::of(value, metadata) else { return Ok(None) };
        let at = match (step, members.id_width) {
            (Step::Index(at), 0) => Some(*at).filter(|at| *at < members.count),
            (Step::Field(name), 1..) => {
                (0..members.count).find(|at| members.name(*at) == Some(name.as_bytes()))
            }
            _ => None,
        };
        let Some(at) = at else { return Ok(None) };
        value = members.value(at).ok_or_else(malformed)?;
    }
    read(value, metadata, 0).map(Some).ok_or_else(malformed)
}

pub fn is_null(bytes: &[u8]) -> bool {
    halves(bytes).1.first() == Some(&0)
}

/// The header of an object, or of an array, whose ids have no width.
struct Members<'a> {
    metadata: &'a [u8],
    count: usize,
    ids: &'a [u8],
    id_width: usize,
    offsets: &'a [u8],
    width: usize,
    values: &'a [u8],
}

impl<'a> Members<'a> {
    fn of(value: &'a [u8], metadata: &'a [u8]) -> Option<Self> {
        let (header, body) = value.split_first()?;
        let details = usize::from(header >> 2);
        let (is_large, id_width) = match header & 3 {
            OBJECT => (details & 16 > 0, (details >> 2 & 3) + 1),
            ARRAY => (details & 4 > 0, 0),
            _ => return None,
        };
        let (count_width, width) = (if is_large { 4 } else { 1 }, (details & 3) + 1);
        let count = unsigned(body, 0, count_width)?;
        let (ids, rest) = body[count_width..].split_at_checked(count * id_width)?;
        let (offsets, values) = rest.split_at_checked((count + 1) * width)?;
        Some(Self { metadata, count, ids, id_width, offsets, width, values })
    }

    fn name(&self, at: usize) -> Option<&'a [u8]> {
        name(self.metadata, unsigned(self.ids, at * self.id_width, self.id_width)?)
    }

    fn value(&self, at: usize) -> Option<&'a [u8]> {
        self.values.get(unsigned(self.offsets, at * self.width, self.width)?..)
    }
}

fn unsigned(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(
        bytes.get(at..at + width)?.iter().rfold(0, |number, byte| number << 8 | usize::from(*byte)),
    )
}

fn signed(bytes: &[u8], width: usize) -> Option<i128> {
    let bytes = bytes.get(..width)?;
    Some(bytes.iter().rfold(i128::from(*bytes.last()? as i8 >> 7), |number, byte| {
        number << 8 | i128::from(*byte)
    }))
}

fn name(metadata: &[u8], id: usize) -> Option<&[u8]> {
    let width = usize::from(metadata.first()? >> 6) + 1;
    let count = unsigned(metadata, 1, width).filter(|count| id < *count)?;
    let [start, end] = [id, id + 1]
        .map(|at| Some(1 + (count + 2) * width + unsigned(metadata, 1 + (at + 1) * width, width)?));
    metadata.get(start?..end?)
}

/// A value that lies within `depth` containers. `None` if it is malformed.
pub(super) fn read<'a>(value: &'a [u8], metadata: &'a [u8], depth: usize) -> Option<Node<'a>> {
    let (header, body) = value.split_first().filter(|_| depth <= MAX_DEPTH)?;
    let (details, sized) = (usize::from(header >> 2), || body.get(4..4 + unsigned(body, 0, 4)?));
    Some(match (header & 3, details) {
        (SHORT_STRING, length) => Node::Text(str::from_utf8(body.get(..length)?).ok()?.into()),
        (kind @ (OBJECT | ARRAY), _) => {
            let members = Members::of(value, metadata)?;
            let (count, member) =
                (members.count, |at| read(members.value(at)?, metadata, depth + 1));
            let entry = |at| Some((str::from_utf8(members.name(at)?).ok()?.into(), member(at)?));
            match kind {
                OBJECT => Node::Object((0..count).map(entry).collect::<Option<_>>()?),
                _ => Node::List((0..count).map(member).collect::<Option<_>>()?),
            }
        }
        (_, 0) => Node::Null,
        (_, 1 | 2) => Node::Boolean(details == 1),
        (_, 3..=6) => Node::Integer(signed(body, 1 << (details - 3))? as i64),
        (_, 7) => Node::Double(f64::from_le_bytes(*body.first_chunk()?)),
        (_, 8..=10) => Node::Decimal(
            signed(body.get(1..)?, 4 << (details - 8))?,
            Some(body[0]).filter(|scale| *scale <= 38)?,
        ),
        (_, 11) => Node::Date(signed(body, 4)? as i32),
        (_, 12 | 13) => Node::Timestamp(signed(body, 8)? as i64, details == 12),
        (_, 14) => Node::Float(f32::from_le_bytes(*body.first_chunk()?)),
        (_, 15) => Node::Bytes(sized()?.into()),
        (_, 16) => Node::Text(str::from_utf8(sized()?).ok()?.into()),
        (_, 20) => Node::Text(uuid::Uuid::from_bytes(*body.first_chunk()?).to_string().into()),
        _ => return None,
    })
}
