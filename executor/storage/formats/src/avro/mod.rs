//! Avro's container files.

mod types;
mod writer;

use std::error::Error;
use std::io::{BufRead, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::datatypes::{Field, Fields};
use arrow_avro::compression::CompressionCodec;
use arrow_avro::reader::{Decoder, DecoderMode, HeaderInfo, ReaderBuilder, read_header_info};
use arrow_avro::schema::{AvroSchema, Fingerprint, FingerprintAlgorithm, SchemaStore};
use datafusion_common::Result;
use firesteel_functions::Zone;
use firesteel_settings::known;
use serde::{Deserialize, Serialize};

use crate::Decoding;
use crate::calendar::{Calendar, HYBRID_KEY, RebaseMode, machine_zone};
use crate::conform::{Times, by_name, spark_fields};
use firesteel_storage::file_table::Survey;
use firesteel_storage::files::{OpenFile, Section};
use firesteel_storage::scan::rows::{Needed, RowReader, Rows};
use firesteel_storage::scan::window::WINDOW_ROWS;
pub use writer::WriteOptions;

type Decoded<T> = Result<T, Box<dyn Error>>;

/// What a task must know to read a table's files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReadOptions {
    rebase: RebaseMode,
    machine_zone: Zone,
}

impl ReadOptions {
    /// How a file counts time. Only the crate's own reader shows the keys of a header.
    fn times(&self, file: &Arc<OpenFile>) -> Decoded<Times> {
        let reader = ReaderBuilder::new().build(Section::new(file, 0..file.size()))?;
        let key = |key: &str| str::from_utf8(reader.avro_header().get(key)?).ok();
        let calendar = Calendar::of_file(key, HYBRID_KEY, self.rebase, self.machine_zone);
        Ok(Times { calendar, counts_millis: true, ..Times::default() })
    }
}

/// The decoder takes bare rows. The crate's own reader of blocks never ends on a count that is short.
fn open(file: &Arc<OpenFile>) -> Result<(HeaderInfo, Decoder)> {
    let opened = || -> Decoded<(HeaderInfo, Decoder)> {
        let header = read_header_info(Section::new(file, 0..file.size()))?;
        let mut schemas = SchemaStore::new_with_type(FingerprintAlgorithm::Id);
        let mut schema = serde_json::from_str(&header.writer_schema()?.json_string)?;
        types::simplify(&mut schema);
        schemas.set(Fingerprint::Id(0), AvroSchema::new(schema.to_string()))?;
        let builder = ReaderBuilder::new()
            .with_batch_size(WINDOW_ROWS)
            .with_writer_schema_store(schemas)
            .with_decoder_mode(DecoderMode::UnframedDatum);
        Ok((header, builder.build_decoder()?))
    };
    opened().map_err(|cause| file.error(format!("it is not a whole Avro file ({cause})")))
}

pub fn survey(survey: Survey) -> Result<(Decoding, Vec<Field>)> {
    let usual = RebaseMode::of(survey.settings, known::AVRO_REBASE_IN_READ)?;
    let rebase = survey.options.parse("datetimeRebaseMode", str::parse)?.unwrap_or(usual);
    let fields = survey.declared(false, |file| {
        let empty = without_unions(RecordBatch::new_empty(open(file)?.1.schema()));
        spark_fields(
            empty.map_err(|cause| file.error(cause))?.schema_ref().fields(),
            &file.listed.location,
        )
    })?;
    Ok((Decoding::Avro(ReadOptions { rebase, machine_zone: machine_zone()? }), fields))
}

fn without_unions(batch: RecordBatch) -> Decoded<RecordBatch> {
    let rows: ArrayRef = Arc::new(StructArray::from(batch));
    Ok(types::without_unions(&rows)?.as_struct().into())
}

/// Just past the first marker that starts at `offset` or later. One ends the header and each block.
fn block_start(file: &Arc<OpenFile>, marker: &[u8; 16], offset: u64) -> Result<u64> {
    let (mut rest, mut seen, mut start) =
        (Section::new(file, offset..file.size()), Vec::new(), offset);
    while (&mut rest).take(32 << 10).read_to_end(&mut seen).map_err(|cause| file.error(cause))? > 0
    {
        if let Some(at) = memchr::memmem::find(&seen, marker) {
            return Ok(start + (at + marker.len()) as u64);
        }
        start += seen.drain(..seen.len().saturating_sub(marker.len())).len() as u64;
    }
    Ok(file.size())
}

pub struct Reader {
    file: Arc<OpenFile>,
    header: HeaderInfo,
    blocks: Section,
    decoder: Decoder,
    /// The current block, how much of it has been decoded, and how many rows it still owes.
    block: Vec<u8>,
    used: usize,
    rows: u64,
    needed: Fields,
    times: Times,
}

impl Reader {
    pub fn new(
        file: Arc<OpenFile>,
        range: Range<u64>,
        options: &ReadOptions,
        needed: &Needed,
    ) -> Result<Self> {
        let (header, decoder) = open(&file)?;
        let marker = header.sync();
        let start = |offset| block_start(&file, &marker, offset);
        // A last block that is cut short may start in no split.
        if range.end == file.size()
            && file.read(file.size() - 16..file.size()).map_err(|e| file.error(e))? != marker[..]
        {
            return Err(file.error("it is not a whole Avro file"));
        }
        let blocks = Section::new(&file, start(range.start)?..start(range.end)?);
        let (needed, times) =
            (needed.fields.clone(), options.times(&file).map_err(|cause| file.error(cause))?);
        Ok(Self {
            file,
            header,
            blocks,
            decoder,
            block: Vec::new(),
            used: 0,
            rows: 0,
            needed,
            times,
        })
    }

    fn batch(&mut self) -> Decoded<Option<RecordBatch>> {
        while !self.decoder.batch_is_full() {
            if self.rows > 0 {
                self.used += self.decoder.decode(&self.block[self.used..])?;
                self.rows -= 1;
            } else if self.used < self.block.len() {
                return Err("a block holds more rows than it says".into());
            } else if self.blocks.fill_buf()?.is_empty() {
                break;
            } else {
                self.next_block()?;
            }
        }
        self.decoder.flush()?.map(without_unions).transpose()
    }

    fn next_block(&mut self) -> Decoded<()> {
        let (rows, size) = (read_count(&mut self.blocks)?, read_count(&mut self.blocks)?);
        let (mut packed, mut marker) = (Vec::with_capacity(size.min(1 << 20) as usize), [0_u8; 16]);
        (&mut self.blocks).take(size).read_to_end(&mut packed)?;
        self.blocks.read_exact(&mut marker)?;
        if marker != self.header.sync() {
            return Err("a block does not end with the file's marker".into());
        }
        self.block = unpack(self.header.compression()?, packed)?;
        (self.used, self.rows) = (0, rows);
        Ok(())
    }
}

/// Seven bits to a byte, of which the very lowest is the sign.
fn read_count(input: &mut impl Read) -> Decoded<u64> {
    let (mut bits, mut byte) = (0_u64, [0_u8]);
    for shift in (0..64_u32).step_by(7) {
        input.read_exact(&mut byte)?;
        bits |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    if bits & 1 == 0 { Ok(bits >> 1) } else { Err("a block has a negative size".into()) }
}

fn unpack(codec: Option<CompressionCodec>, packed: Vec<u8>) -> Decoded<Vec<u8>> {
    let mut plain = Vec::new();
    match codec {
        None => plain = packed,
        Some(CompressionCodec::Deflate) => {
            flate2::bufread::DeflateDecoder::new(&packed[..]).read_to_end(&mut plain)?;
        }
        Some(CompressionCodec::Bzip2) => {
            bzip2::bufread::BzDecoder::new(&packed[..]).read_to_end(&mut plain)?;
        }
        Some(CompressionCodec::ZStandard) => plain = zstd::decode_all(&packed[..])?,
        Some(CompressionCodec::Snappy) => {
            let (packed, sum) = packed.split_last_chunk::<4>().ok_or("a block is cut short")?;
            plain = snap::raw::Decoder::new().decompress_vec(packed)?;
            let mut checksum = flate2::Crc::new();
            checksum.update(&plain);
            if checksum.sum() != u32::from_be_bytes(*sum) {
                return Err("a block does not match its checksum".into());
            }
        }
        Some(CompressionCodec::Xz) => return Err("the codec xz is not supported".into()),
    }
    Ok(plain)
}

impl RowReader for Reader {
    fn next(&mut self) -> Result<Option<Rows>> {
        let batch = self.batch().map_err(|cause| self.file.error(cause))?;
        batch.map(|batch| by_name(&batch, &self.needed, &self.times, &self.file)).transpose()
    }
}
