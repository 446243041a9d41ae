//! Blocks whose columns are all flat. Rows are copied once on each side of a shuffle.
//!
//! A block is its count of rows and then, for each column: its length, whether it has nulls, their
//! bitmap if so, the values, and for strings the bytes that their views point to.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BooleanBufferBuilder, NullBufferBuilder, RecordBatch,
    make_array,
};
use arrow::buffer::{BooleanBuffer, Buffer, MutableBuffer};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use bytes::Bytes;
use datafusion_common::{Result, exec_datafusion_err};

use super::{RowIndex, malformed, with_columns};

/// The longest string that lies in its view.
const INLINE_BYTES: u32 = 12;
/// The bits of a view that hold the length and the first four bytes. The rest say where it points.
const HEAD: u128 = u64::MAX as u128;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Bits,
    Fixed(usize),
    Views,
}

fn kind(data_type: &DataType) -> Option<Kind> {
    match data_type {
        DataType::Boolean => Some(Kind::Bits),
        DataType::Utf8View | DataType::BinaryView => Some(Kind::Views),
        other => other.primitive_width().filter(|width| *width <= 16).map(Kind::Fixed),
    }
}

pub(super) fn fits(schema: &Schema) -> bool {
    schema.fields().iter().all(|field| kind(field.data_type()).is_some())
}

/// One column of each of the batches that rows are taken from.
pub(super) struct Source {
    kind: Kind,
    arrays: Vec<ArrayRef>,
    data: Vec<ArrayData>,
    has_nulls: bool,
}

impl Source {
    pub(super) fn new(arrays: Vec<ArrayRef>) -> Option<Self> {
        Some(Self {
            kind: kind(arrays.first()?.data_type())?,
            data: arrays.iter().map(Array::to_data).collect(),
            has_nulls: arrays.iter().any(|array| array.null_count() > 0),
            arrays,
        })
    }

    fn is_valid(&self, (batch, row): RowIndex) -> bool {
        !self.has_nulls || self.data[batch].is_valid(row)
    }

    fn write(&self, indices: &[RowIndex], block: &mut Vec<u8>) {
        block.push(self.has_nulls.into());
        if self.has_nulls {
            write_bits(indices, block, |index| self.is_valid(index));
        }
        match self.kind {
            Kind::Bits => write_bits(indices, block, |(batch, row)| {
                self.arrays[batch].as_boolean().value(row)
            }),
            Kind::Fixed(1) => self.write_fixed::<1>(indices, block),
            Kind::Fixed(2) => self.write_fixed::<2>(indices, block),
            Kind::Fixed(4) => self.write_fixed::<4>(indices, block),
            Kind::Fixed(8) => self.write_fixed::<8>(indices, block),
            Kind::Fixed(_) => self.write_fixed::<16>(indices, block),
            Kind::Views => self.write_views(indices, block),
        }
    }

    fn write_fixed<const WIDTH: usize>(&self, indices: &[RowIndex], block: &mut Vec<u8>) {
        let cells = self.data.iter().map(|data| &data.buffers()[0].as_chunks().0[data.offset()..]);
        let cells: Vec<&[[u8; WIDTH]]> = cells.collect();
        let start = block.len();
        block.resize(start + WIDTH * indices.len(), 0);
        for (cell, (batch, row)) in block[start..].as_chunks_mut().0.iter_mut().zip(indices) {
            *cell = cells[*batch][*row];
        }
    }

    fn write_views(&self, indices: &[RowIndex], block: &mut Vec<u8>) {
        let start = block.len();
        self.write_fixed::<16>(indices, block);
        let strings = block.len();
        for (at, index) in (start..).step_by(16).zip(indices) {
            let mut cell = [0; 16];
            cell.copy_from_slice(&block[at..at + 16]);
            let view = u128::from_le_bytes(cell);
            let moved = if !self.is_valid(*index) {
                0
            } else if view as u32 > INLINE_BYTES {
                let buffer = &self.data[index.0].buffers()[1 + (view >> 64) as u32 as usize];
                let offset = (block.len() - strings) as u128;
                block.extend_from_slice(&buffer[(view >> 96) as usize..][..view as u32 as usize]);
                view & HEAD | offset << 96
            } else {
                continue;
            };
            block[at..at + 16].copy_from_slice(&moved.to_le_bytes());
        }
    }
}

fn write_bits(indices: &[RowIndex], block: &mut Vec<u8>, bit: impl Fn(RowIndex) -> bool) {
    let byte =
        |eight: &[RowIndex]| eight.iter().rfold(0, |byte, index| byte << 1 | u8::from(bit(*index)));
    block.extend(indices.chunks(8).map(byte));
}

/// `row_bytes` is a guess at the size of a row.
pub(super) fn encode(columns: &[Source], indices: &[RowIndex], row_bytes: usize) -> Result<Bytes> {
    let word = |size: usize| {
        let size = u32::try_from(size).map(u32::to_le_bytes);
        size.map_err(|_| exec_datafusion_err!("a column of one batch has more than 4 GiB"))
    };
    let mut block = Vec::with_capacity(4 + 6 * columns.len() + (row_bytes + 1) * indices.len());
    block.extend(word(indices.len())?);
    for column in columns {
        block.extend([0; 4]);
        let start = block.len();
        column.write(indices, &mut block);
        let length = word(block.len() - start)?;
        block[start - 4..start].copy_from_slice(&length);
    }
    Ok(block.into())
}

/// Joins blocks into a batch.
pub(super) struct Decoder {
    schema: SchemaRef,
    /// For each column of the blocks, up to the last that is wanted.
    columns: Vec<Option<Column>>,
    pub(super) rows: usize,
    pub(super) bytes: usize,
}

struct Column {
    kind: Kind,
    nulls: NullBufferBuilder,
    bits: BooleanBufferBuilder,
    values: MutableBuffer,
    strings: Vec<u8>,
}

impl Decoder {
    /// `schema` is that of the columns in `projection`, which ascends.
    pub(super) fn new(schema: SchemaRef, projection: &[usize]) -> Self {
        let mut columns = Vec::new();
        for (position, field) in projection.iter().zip(schema.fields()) {
            columns.resize_with(*position, || None);
            columns.push(kind(field.data_type()).map(Column::new));
        }
        Self { schema, columns, rows: 0, bytes: 0 }
    }

    pub(super) fn push(&mut self, block: &[u8]) -> Option<()> {
        let (rows, mut rest) = split_word(block)?;
        for column in &mut self.columns {
            let (length, after) = split_word(rest)?;
            let column_bytes;
            (column_bytes, rest) = after.split_at_checked(length)?;
            if let Some(column) = column {
                column.push(column_bytes, rows)?;
                self.bytes += length;
            }
        }
        self.rows += rows;
        Some(())
    }

    pub(super) fn finish(&mut self) -> Result<RecordBatch> {
        let rows = std::mem::take(&mut self.rows);
        self.bytes = 0;
        let columns = self.columns.iter_mut().flatten().zip(self.schema.fields());
        let columns = columns.map(|(column, field)| {
            std::mem::replace(column, Column::new(column.kind)).finish(field.data_type(), rows)
        });
        with_columns(Arc::clone(&self.schema), columns.collect::<Result<_>>()?, rows)
    }
}

fn split_word(bytes: &[u8]) -> Option<(usize, &[u8])> {
    bytes.split_first_chunk().map(|(word, rest)| (u32::from_le_bytes(*word) as usize, rest))
}

impl Column {
    fn new(kind: Kind) -> Self {
        let (nulls, bits) = (NullBufferBuilder::new(0), BooleanBufferBuilder::new(0));
        Self { kind, nulls, bits, values: MutableBuffer::new(0), strings: Vec::new() }
    }

    fn push(&mut self, bytes: &[u8], rows: usize) -> Option<()> {
        let (has_nulls, rest) = bytes.split_first()?;
        let (bitmap, rest) =
            rest.split_at_checked(usize::from(*has_nulls != 0) * rows.div_ceil(8))?;
        match self.kind {
            Kind::Bits => self.bits.append_packed_range(0..rows, rest.get(..rows.div_ceil(8))?),
            Kind::Fixed(width) => self.values.extend_from_slice(rest.get(..rows * width)?),
            Kind::Views => {
                let (views, strings) = rest.split_at_checked(rows * 16)?;
                let (start, shift) = (self.values.len() / 16, (self.strings.len() as u128) << 96);
                self.values.extend_from_slice(views);
                self.strings.extend_from_slice(strings);
                if shift > 0 {
                    let views = self.values.typed_data_mut::<u128>()[start..].iter_mut();
                    let long = views.filter(|view| **view as u32 > INLINE_BYTES);
                    long.for_each(|view| *view = view.wrapping_add(shift));
                }
            }
        }
        match bitmap {
            [] => self.nulls.append_n_non_nulls(rows),
            _ => {
                let bits = BooleanBuffer::new(Buffer::from(bitmap), 0, rows);
                self.nulls.append_buffer(&bits.into());
            }
        }
        Some(())
    }

    fn finish(mut self, data_type: &DataType, rows: usize) -> Result<ArrayRef> {
        let values = if self.kind == Kind::Bits {
            self.bits.finish().into_inner()
        } else {
            self.values.into()
        };
        let strings = (!self.strings.is_empty()).then(|| Buffer::from_vec(self.strings));
        let data = ArrayData::builder(data_type.clone())
            .len(rows)
            .nulls(self.nulls.finish().filter(|nulls| nulls.null_count() > 0))
            .buffers([values].into_iter().chain(strings).collect());
        Ok(make_array(data.build().map_err(|_| malformed())?))
    }
}
