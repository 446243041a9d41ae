//! The end of an ORC file, which lists its types and stripes, and the footer of each stripe.
//!
//! The decoder knows only some writers' files, so it is shown footers that are made from these.

use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use orc_rust::compression::{Compression, Decompressor};
use orc_rust::proto::r#type::Kind;
use orc_rust::reader::metadata::{FileMetadata, read_metadata};
use prost::Message;

use super::Decoded;
use firesteel_storage::files::OpenFile;

/// The decoder walks types by recursion.
const MAX_DEPTH: usize = 100;
const USUAL_TAIL_BYTES: u64 = 64 << 10;
const USUAL_BLOCK_BYTES: u64 = 256 << 10;
/// The number of the last codec that the decoder has.
const ZSTD: i32 = 5;
const PROLEPTIC_GREGORIAN: i32 = 2;
/// The version that stores decimals of up to 18 digits as integers.
const PRE_2_0: [u32; 2] = [1, 9999];

#[derive(Clone, Message)]
struct Postscript {
    #[prost(uint64, optional, tag = 1)]
    footer_bytes: Option<u64>,
    #[prost(int32, tag = 2)]
    compression: i32,
    #[prost(uint64, optional, tag = 3)]
    block_bytes: Option<u64>,
    #[prost(uint32, repeated, tag = 4)]
    version: Vec<u32>,
    #[prost(uint64, optional, tag = 5)]
    metadata_bytes: Option<u64>,
}

#[derive(Message)]
struct Footer {
    #[prost(message, repeated, tag = 3)]
    stripes: Vec<StripeInfo>,
    #[prost(message, repeated, tag = 4)]
    types: Vec<Type>,
    #[prost(int32, tag = 11)]
    calendar: i32,
}

/// Where a stripe lies: its indexes, its data and its footer follow each other.
#[derive(Clone, Copy, Message)]
pub struct StripeInfo {
    #[prost(uint64, tag = 1)]
    pub offset: u64,
    #[prost(uint64, tag = 2)]
    pub index_bytes: u64,
    #[prost(uint64, tag = 3)]
    pub data_bytes: u64,
    #[prost(uint64, tag = 4)]
    pub footer_bytes: u64,
    #[prost(uint64, tag = 5)]
    pub rows: u64,
}

/// The type of one column. Its place among the file's types is the column's number.
#[derive(Clone, Message)]
pub struct Type {
    #[prost(int32, tag = 1)]
    pub code: i32,
    #[prost(uint32, repeated, tag = 2)]
    pub children: Vec<u32>,
    #[prost(string, repeated, tag = 3)]
    pub names: Vec<String>,
    #[prost(uint32, optional, tag = 5)]
    pub precision: Option<u32>,
    #[prost(uint32, optional, tag = 6)]
    pub scale: Option<u32>,
    #[prost(message, repeated, tag = 7)]
    pub attributes: Vec<Attribute>,
}

/// What a writer has noted on a type.
#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub key: String,
    #[prost(string, tag = 2)]
    pub value: String,
}

/// A stripe's streams, in the order in which they lie, and each column's encoding.
#[derive(Clone, Message)]
pub struct StripeFooter {
    #[prost(message, repeated, tag = 1)]
    pub streams: Vec<Stream>,
    #[prost(message, repeated, tag = 2)]
    pub encodings: Vec<Encoding>,
    #[prost(string, tag = 3)]
    pub writer_zone: String,
}

/// One of the runs of bytes that hold a column.
#[derive(Clone, Copy, Message)]
pub struct Stream {
    #[prost(int32, tag = 1)]
    pub kind: i32,
    #[prost(uint32, tag = 2)]
    pub column: u32,
    #[prost(uint64, tag = 3)]
    pub bytes: u64,
}

/// How a stripe stores a column.
#[derive(Clone, Copy, Message)]
pub struct Encoding {
    #[prost(int32, tag = 1)]
    pub kind: i32,
    #[prost(uint32, tag = 2)]
    pub dictionary_size: u32,
}

impl Type {
    /// A type with no parts and no sizes.
    pub fn of(kind: Kind) -> Self {
        Self { code: kind.into(), ..Self::default() }
    }

    /// `None` if it is newer than the decoder.
    pub fn kind(&self) -> Option<Kind> {
        self.code.try_into().ok()
    }
}

/// What a file says of itself.
pub struct Tail {
    postscript: Postscript,
    compression: Option<Compression>,
    footer: Footer,
}

impl Tail {
    /// Fails unless the types form a tree whose root is a struct.
    pub fn read(file: &Arc<OpenFile>) -> Decoded<Self> {
        let size = file.size();
        let last_start = size.saturating_sub(USUAL_TAIL_BYTES);
        let last = file.read(last_start..size)?;
        let before = |end: u64, length: u64| -> Decoded<Bytes> {
            let start = end.checked_sub(length).ok_or("it is too short")?;
            Ok(match start.checked_sub(last_start) {
                Some(within) => last.slice(within as usize..(within + length) as usize),
                None => file.read(start..end)?,
            })
        };
        let length = u64::from(before(size, 1)?[0]);
        let postscript = Postscript::decode(before(size - 1, length)?)?;
        let packed = before(size - 1 - length, postscript.footer_bytes())?;
        if postscript.compression > ZSTD {
            return Err("its codec is brotli or a newer one, which is not supported".into());
        }
        let mut tail = Self { postscript, compression: None, footer: Footer::default() };
        // The decoder gives the codec only with a footer that it has parsed.
        tail.compression = tail.metadata(vec![Type::of(Kind::Struct)], None)?.compression();
        tail.footer = tail.unpack(packed)?;
        check_tree(tail.types()).map(|()| tail)
    }

    /// The root first.
    pub fn types(&self) -> &[Type] {
        &self.footer.types
    }

    /// In the order in which they lie.
    pub fn stripes(&self) -> &[StripeInfo] {
        &self.footer.stripes
    }

    /// Whether it counts days by the hybrid calendar, as a file that names no calendar does.
    pub fn is_hybrid(&self) -> bool {
        self.footer.calendar != PROLEPTIC_GREGORIAN
    }

    /// Whether its decimals of up to 18 digits are stored as integers.
    pub fn has_integer_decimals(&self) -> bool {
        self.postscript.version == PRE_2_0
    }

    /// Reads the footer of one of its stripes.
    pub fn stripe_footer(&self, file: &OpenFile, stripe: &StripeInfo) -> Decoded<StripeFooter> {
        let start = stripe.offset.saturating_add(stripe.index_bytes);
        let start = start.saturating_add(stripe.data_bytes);
        self.unpack(file.read(start..start.saturating_add(stripe.footer_bytes))?)
    }

    /// The decoder's view of a file with this one's codec, these types and at most one stripe.
    pub fn metadata(&self, types: Vec<Type>, stripe: Option<StripeInfo>) -> Decoded<FileMetadata> {
        let footer = Footer { stripes: Vec::from_iter(stripe), types, calendar: 0 };
        let mut bytes = self.pack(&footer.encode_to_vec());
        let (footer_bytes, metadata_bytes) = (Some(bytes.len() as u64), Some(0));
        let postscript = Postscript {
            footer_bytes,
            metadata_bytes,
            version: Vec::new(),
            ..self.postscript.clone()
        };
        bytes.extend(postscript.encode_to_vec());
        bytes.push(postscript.encoded_len() as u8);
        Ok(read_metadata(&mut Bytes::from(bytes))?)
    }

    /// The bytes as a stream of this file: under a codec, in blocks that are stored as they are.
    pub fn pack(&self, plain: &[u8]) -> Vec<u8> {
        if self.postscript.compression == 0 {
            return plain.to_vec();
        }
        let most = self.postscript.block_bytes.unwrap_or(u64::MAX).clamp(1, USUAL_BLOCK_BYTES);
        let mut packed = Vec::new();
        for block in plain.chunks(most as usize) {
            packed.extend(&(block.len() << 1 | 1).to_le_bytes()[..3]);
            packed.extend(block);
        }
        packed
    }

    fn unpack<M: Message + Default>(&self, packed: Bytes) -> Decoded<M> {
        let mut plain = Vec::new();
        Decompressor::new(packed, self.compression, Vec::new()).read_to_end(&mut plain)?;
        Ok(M::decode(&plain[..])?)
    }
}

/// Each type comes after its only parent. A loop would overflow the decoder's stack.
fn check_tree(types: &[Type]) -> Decoded<()> {
    if types.first().and_then(Type::kind) != Some(Kind::Struct) {
        return Err("its rows are no structs".into());
    }
    let mut depths = vec![0_usize; types.len()];
    for (at, parent) in types.iter().enumerate() {
        let expected = match parent.kind() {
            Some(Kind::Struct) => parent.names.len(),
            Some(Kind::List) => 1,
            Some(Kind::Map) => 2,
            _ => parent.children.len(),
        };
        if parent.children.len() != expected {
            return Err("a type has the wrong number of parts".into());
        }
        for child in parent.children.iter().map(|child| *child as usize) {
            if child <= at || depths.get(child) != Some(&0) || depths[at] == MAX_DEPTH {
                return Err(format!("its types are no tree of at most {MAX_DEPTH} levels").into());
            }
            depths[child] = depths[at] + 1;
        }
    }
    Ok(())
}
