//! A batch as bytes, for shuffles and results.
//!
//! A block is an Arrow IPC body, then its message, then the message's length. Both ends know the
//! schema. The body comes first so that it is built in place.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, make_array, new_empty_array,
};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, SchemaRef};
use arrow::ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteContext, IpcWriteOptions};
use arrow::ipc::{MetadataVersion, reader, root_as_message};
use bytes::Bytes;
use datafusion_common::{Result, internal_datafusion_err};

pub fn encode(batch: &RecordBatch) -> Result<Bytes> {
    let (_, encoded) = IpcDataGenerator::default().encode(
        &compacted(batch)?,
        &mut DictionaryTracker::new(false),
        &IpcWriteOptions::try_new(16, false, MetadataVersion::V5)?,
        &mut IpcWriteContext::default(),
    )?;
    let (mut block, message) = (encoded.arrow_data, encoded.ipc_message);
    block.reserve_exact(message.len() + size_of::<u32>());
    block.extend_from_slice(&message);
    block.extend_from_slice(&(message.len() as u32).to_le_bytes());
    Ok(block.into())
}

/// Decodes the columns in `projection`, or all of them.
pub fn decode(
    block: &Bytes,
    schema: &SchemaRef,
    projection: Option<&[usize]>,
) -> Result<RecordBatch> {
    let malformed = || internal_datafusion_err!("a block of rows is malformed");
    let (rest, length) = block.split_last_chunk().ok_or_else(malformed)?;
    let body_length =
        rest.len().checked_sub(u32::from_le_bytes(*length) as usize).ok_or_else(malformed)?;
    let message = root_as_message(&rest[body_length..]).map_err(|_| malformed())?;
    Ok(reader::read_record_batch(
        &Buffer::from(block.slice(..body_length)),
        message.header_as_record_batch().ok_or_else(malformed)?,
        Arc::clone(schema),
        &HashMap::new(),
        projection,
        &MetadataVersion::V5,
    )?)
}

/// A batch that keeps its row count when it has no columns.
pub fn with_columns(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
}

/// About how many bytes the batch's own rows take, whatever buffers it shares with others.
pub(crate) fn used_bytes(batch: &RecordBatch) -> usize {
    let of_column = |column: &ArrayRef| match column.data_type() {
        DataType::Utf8View => 16 * column.len() + column.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => {
            16 * column.len() + column.as_binary_view().total_buffer_bytes_used()
        }
        other => match other.primitive_width() {
            Some(width) => width * column.len(),
            None => column.get_buffer_memory_size(),
        },
    };
    batch.columns().iter().map(of_column).sum()
}

pub(crate) fn compacted(batch: &RecordBatch) -> Result<RecordBatch> {
    let columns = batch.columns().iter().map(compact).collect::<Result<_>>()?;
    with_columns(batch.schema(), columns, batch.num_rows())
}

/// Drops the bytes that no view refers to. IPC would write every buffer whole.
fn compact(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        other if array.is_empty() => new_empty_array(other),
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        nested if nested.is_nested() => {
            let data = array.to_data();
            let children = data.child_data().iter();
            let children = children.map(|child| Ok(compact(&make_array(child.clone()))?.to_data()));
            let children = children.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => Arc::clone(array),
    })
}

#[cfg(test)]
mod tests {
    use arrow::array::{Int64Array, StringViewArray};
    use arrow::datatypes::Schema;

    use super::*;

    fn sample() -> RecordBatch {
        let text = (0..1000).map(|i| (i % 7 > 0).then(|| format!("a string of some length: {i}")));
        RecordBatch::try_from_iter([
            ("id", Arc::new(Int64Array::from_iter_values(0..1000)) as ArrayRef),
            ("text", Arc::new(StringViewArray::from_iter(text))),
        ])
        .unwrap()
    }

    #[test]
    fn a_slice_carries_only_its_own_strings() {
        let slice = sample().slice(500, 3);
        let block = encode(&slice).unwrap();
        assert!(block.len() < 1000, "{} bytes", block.len());
        assert_eq!(decode(&block, &slice.schema(), None).unwrap(), slice);
    }

    #[test]
    fn an_unaligned_block_decodes_in_part() {
        let batch = sample();
        let shifted = Bytes::from([&[0], &encode(&batch).unwrap()[..]].concat()).slice(1..);
        let decoded = decode(&shifted, &batch.schema(), Some(&[1])).unwrap();
        assert_eq!(decoded, batch.project(&[1]).unwrap());
    }

    #[test]
    fn rows_without_columns_are_counted() {
        let batch = with_columns(Arc::new(Schema::empty()), vec![], 42).unwrap();
        let decoded = decode(&encode(&batch).unwrap(), &batch.schema(), None).unwrap();
        assert_eq!(decoded.num_rows(), 42);
    }

    #[test]
    fn a_cut_block_is_an_error() {
        let batch = sample();
        let block = encode(&batch).unwrap();
        for length in [0, 3, 100] {
            assert!(decode(&block.slice(..length), &batch.schema(), None).is_err());
        }
    }
}
