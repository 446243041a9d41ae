//! Decoding one stripe to the values that it stores.
//!
//! The decoder is shown the stripe with the types and encodings that it reads without loss:
//! strings as bytes, each kind of decimal as what it is, and a timestamp as a struct of its stored
//! seconds and its nanoseconds since 1970, with no zone applied.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, StructArray};
use arrow_for_orc as older;
use bytes::Bytes;
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::projection::ProjectionMask;
use orc_rust::proto::column_encoding::Kind as EncodingKind;
use orc_rust::proto::stream::Kind as StreamKind;
use orc_rust::proto::r#type::Kind;
use orc_rust::reader::ChunkReader;
use orc_rust::stripe::Stripe;
use prost::Message;

use super::Decoded;
use super::tail::{Encoding, Stream, StripeFooter, StripeInfo, Tail, Type};
use super::values::decimal_size;
use firesteel_storage::files::{OpenFile, Section};
use firesteel_storage::scan::window::WINDOW_ROWS;

/// A stripe's batches, each with the chosen columns in the file's order.
pub struct Batches {
    decoder: NaiveStripeDecoder,
    /// The name of the zone that the stripe's timestamps count from. It may be empty.
    pub writer_zone: String,
}

impl Batches {
    /// `columns` are the numbers of top-level columns.
    pub fn open(
        file: &Arc<OpenFile>,
        tail: &Tail,
        info: StripeInfo,
        columns: &[usize],
    ) -> Decoded<Self> {
        let mut footer = tail.stripe_footer(file, &info)?;
        let (writer_zone, mut types) =
            (std::mem::take(&mut footer.writer_zone), tail.types().to_vec());
        if footer.encodings.len() < types.len() {
            return Err("a stripe lacks some columns".into());
        }
        for (stored, encoding) in types.iter_mut().zip(&mut footer.encodings) {
            adapt(stored, encoding, tail);
        }
        let mut view = View { file, tail, info, types, footer, added: Vec::new() };
        for column in columns {
            view.split_timestamps(*column)?;
        }
        let decoder = view.decoder(columns, WINDOW_ROWS).or_else(|cause| {
            let mended = view.mend_dictionaries().and_then(|()| view.decoder(columns, WINDOW_ROWS));
            mended.map_err(|_| cause)
        })?;
        Ok(Self { decoder, writer_zone })
    }

    /// `None` at the stripe's end.
    pub fn next(&mut self) -> Decoded<Option<RecordBatch>> {
        self.decoder.next().transpose()?.map(crossed).transpose()
    }
}

fn adapt(stored: &mut Type, encoding: &mut Encoding, tail: &Tail) {
    match stored.kind() {
        Some(Kind::String | Kind::Varchar | Kind::Char) if !has_dictionary(encoding) => {
            *stored = Type::of(Kind::Binary);
        }
        Some(Kind::Decimal) => match decimal_size(stored) {
            (..=18, _) if tail.has_integer_decimals() => {
                (*stored, encoding.kind) = (Type::of(Kind::Long), EncodingKind::DirectV2.into());
            }
            (precision, scale) => {
                // The decoder cuts off digits, so it keeps one more by which to round.
                let spare = u32::from(stored.precision() == 0);
                (stored.precision, stored.scale) = (Some(precision), Some(scale + spare));
            }
        },
        _ => {}
    }
}

fn has_dictionary(encoding: &Encoding) -> bool {
    matches!(encoding.kind.try_into(), Ok(EncodingKind::Dictionary | EncodingKind::DictionaryV2))
}

/// A stripe as the decoder sees it.
struct View<'a> {
    file: &'a Arc<OpenFile>,
    tail: &'a Tail,
    info: StripeInfo,
    types: Vec<Type>,
    footer: StripeFooter,
    /// The bytes of its last streams, which the file does not have. They replace earlier ones.
    added: Vec<u8>,
}

impl View<'_> {
    fn decoder(&self, columns: &[usize], batch_rows: usize) -> Decoded<NaiveStripeDecoder> {
        let mut streams = self.footer.streams.iter();
        let data_bytes = streams.try_fold(0_u64, |sum, stream| sum.checked_add(stream.bytes));
        let end = data_bytes.and_then(|bytes| bytes.checked_add(self.info.offset));
        let (data_bytes, end) = data_bytes.zip(end).ok_or("a stripe's streams are too long")?;
        let footer = self.tail.pack(&self.footer.encode_to_vec());
        let info = StripeInfo {
            index_bytes: 0,
            data_bytes,
            footer_bytes: footer.len() as u64,
            ..self.info
        };
        let metadata = self.tail.metadata(self.types.clone(), Some(info))?;
        let root = metadata.root_data_type();
        let chosen = root.project(&ProjectionMask::roots(root, columns.iter().copied()));
        let mut bytes = Chunks {
            file: Arc::clone(self.file),
            end: end - self.added.len() as u64,
            beyond: [&self.added[..], &footer].concat().into(),
        };
        let stripe = Stripe::new(&mut bytes, &metadata, &chosen, &metadata.stripe_metadatas()[0])?;
        let schema = chosen.create_arrow_schema(&Default::default());
        let fields: older::datatypes::Fields = schema.fields().iter().map(in_nanoseconds).collect();
        Ok(NaiveStripeDecoder::new(
            stripe,
            older::datatypes::Schema::new(fields).into(),
            batch_rows,
        )?)
    }

    /// Makes each timestamp within a column a struct. The decoder adds a timestamp's fraction to its
    /// seconds unchecked, and only with the seconds beside the sum can a bad fraction be told.
    fn split_timestamps(&mut self, column: usize) -> Decoded<()> {
        let stored = self.types[column].clone();
        if !matches!(stored.kind(), Some(Kind::Timestamp | Kind::TimestampInstant)) {
            return stored
                .children
                .iter()
                .try_for_each(|part| self.split_timestamps(*part as usize));
        }
        let (seconds, sum) = (self.types.len() as u32, self.types.len() as u32 + 1);
        let names = vec!["seconds".to_owned(), "sum".to_owned()];
        self.types[column] = Type { children: vec![seconds, sum], names, ..Type::of(Kind::Struct) };
        self.types.extend([Type::of(Kind::Long), stored]);
        self.footer.encodings.truncate(seconds as usize);
        self.footer.encodings.extend([self.footer.encodings[column]; 2]);
        let (mut start, mut copy) = (self.info.offset, None);
        for stream in &mut self.footer.streams {
            let end = start.saturating_add(stream.bytes);
            if stream.column as usize == column && stream.kind != i32::from(StreamKind::Present) {
                stream.column = sum;
                if stream.kind == i32::from(StreamKind::Data) {
                    self.added.extend(&self.file.read(start..end)?);
                    copy = Some(Stream { column: seconds, ..*stream });
                }
            }
            start = end;
        }
        self.footer.streams.extend(copy);
        Ok(())
    }

    /// The decoder refuses a dictionary with bytes that are not UTF-8, so this replaces those.
    fn mend_dictionaries(&mut self) -> Decoded<()> {
        for (column, encoding) in (0..).zip(self.footer.encodings.clone()) {
            if !has_dictionary(&encoding) || encoding.dictionary_size == 0 {
                continue;
            }
            let is_v2 = encoding.kind == i32::from(EncodingKind::DictionaryV2);
            let words = self.dictionary(column, encoding.dictionary_size, is_v2)?;
            let words = words.column(0).as_binary::<i32>().iter().flatten();
            let words: Vec<_> = words.map(String::from_utf8_lossy).collect();
            let lengths: Vec<_> = words.iter().map(|word| word.len() as u32).collect();
            for (kind, plain) in [
                (StreamKind::DictionaryData, words.concat().into_bytes()),
                (StreamKind::Length, literal_runs(&lengths, is_v2)),
            ] {
                let packed = self.tail.pack(&plain);
                let bytes = packed.len() as u64;
                self.footer.streams.push(Stream { kind: kind.into(), column, bytes });
                self.added.extend(packed);
            }
        }
        Ok(())
    }

    /// A column's dictionary, which is laid out like a column of bytes.
    fn dictionary(&self, column: u32, size: u32, is_v2: bool) -> Decoded<RecordBatch> {
        let relabelled = |stream: &Stream| match stream.kind.try_into() {
            Ok(StreamKind::DictionaryData) if stream.column == column => {
                Stream { kind: StreamKind::Data.into(), column: 1, ..*stream }
            }
            Ok(StreamKind::Length) if stream.column == column => Stream { column: 1, ..*stream },
            _ => Stream { column: 2, ..*stream },
        };
        let kind = if is_v2 { EncodingKind::DirectV2 } else { EncodingKind::Direct };
        let row = Type { children: vec![1], names: vec![String::new()], ..Type::of(Kind::Struct) };
        let view = View {
            info: StripeInfo { rows: size.into(), ..self.info },
            types: vec![row, Type::of(Kind::Binary)],
            footer: StripeFooter {
                streams: self.footer.streams.iter().map(relabelled).collect(),
                encodings: vec![Encoding { kind: kind.into(), dictionary_size: 0 }; 2],
                writer_zone: String::new(),
            },
            added: self.added.clone(),
            ..*self
        };
        let batches = view.decoder(&[1], WINDOW_ROWS)?.map(|batch| crossed(batch?));
        let batches = batches.collect::<Decoded<Vec<_>>>()?;
        let first = batches.first().ok_or("a dictionary is empty")?;
        Ok(arrow::compute::concat_batches(first.schema_ref(), &batches)?)
    }
}

/// Unsigned integers in either version of ORC's run-length encoding, with no run shortened.
fn literal_runs(numbers: &[u32], is_v2: bool) -> Vec<u8> {
    /// The header of up to 256 numbers of 32 bits each, before their count.
    const DIRECT_32: u8 = 0b0111_0110;
    let mut bytes = Vec::new();
    for run in numbers.chunks(128) {
        if is_v2 {
            bytes.extend([DIRECT_32, (run.len() - 1) as u8]);
            bytes.extend(run.iter().flat_map(|number| number.to_be_bytes()));
        } else {
            bytes.push((run.len() as u8).wrapping_neg());
            run.iter()
                .for_each(|&number| prost::encoding::encode_varint(number.into(), &mut bytes));
        }
    }
    bytes
}

/// The decoder's timestamps either refuse digits past the microseconds or end in the year 2262.
fn in_nanoseconds(field: &older::datatypes::FieldRef) -> older::datatypes::FieldRef {
    use older::datatypes::DataType::{Decimal128, List, Map, Struct, Timestamp};
    let data_type = match field.data_type() {
        Timestamp(..) => Decimal128(38, 9),
        List(element) => List(in_nanoseconds(element)),
        Map(entry, sorted) => Map(in_nanoseconds(entry), *sorted),
        Struct(fields) => Struct(fields.iter().map(in_nanoseconds).collect()),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// A file's bytes up to `end`, and then others.
struct Chunks {
    file: Arc<OpenFile>,
    end: u64,
    beyond: Bytes,
}

impl ChunkReader for Chunks {
    type T = Section;

    fn len(&self) -> u64 {
        self.end.saturating_add(self.beyond.len() as u64)
    }

    fn get_read(&self, start: u64) -> std::io::Result<Section> {
        Ok(Section::new(&self.file, start..self.end))
    }

    fn get_bytes(&self, start: u64, length: u64) -> std::io::Result<Bytes> {
        match start.checked_sub(self.end) {
            Some(within) => Ok(self.beyond.slice(within as usize..(within + length) as usize)),
            None => self.file.read(start..start.saturating_add(length)),
        }
    }
}

/// From the version of Arrow that the decoder has to ours, without a copy.
#[expect(unsafe_code, reason = "both versions lay these out as Arrow's C data interface says")]
fn crossed(batch: older::array::RecordBatch) -> Decoded<RecordBatch> {
    use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
    let (mut array, mut schema) =
        older::ffi::to_ffi(&older::array::StructArray::from(batch).into())?;
    // SAFETY: each is a valid struct of that interface, and is left as released once it has moved.
    let data = unsafe {
        let schema = FFI_ArrowSchema::from_raw((&raw mut schema).cast());
        from_ffi(FFI_ArrowArray::from_raw((&raw mut array).cast()), &schema)?
    };
    Ok(StructArray::from(data).into())
}
