//! The hidden column that says which file a row comes from.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StructArray};
use arrow::datatypes::{DataType, Field};
use datafusion_common::{Result, ScalarValue};
use firesteel_functions::types;

use crate::files::DataFile;

/// The column behind `_metadata`, which is the last of a table of files.
pub fn field() -> Field {
    let fields = [
        ("file_path", types::STRING),
        ("file_name", types::STRING),
        ("file_size", DataType::Int64),
        ("file_block_start", DataType::Int64),
        ("file_block_length", DataType::Int64),
        ("file_modification_time", types::timestamp()),
        ("row_index", DataType::Int64),
    ];
    // A file may have a column that is itself called `_metadata`.
    Field::new(
        "file metadata",
        types::structure(fields.map(|(name, data_type)| (name.to_owned(), data_type))),
        true,
    )
}

/// Only Parquet knows where in its file a window starts.
pub fn column(
    file: &DataFile,
    bytes: &std::ops::Range<u64>,
    first_row: Option<u64>,
    rows: usize,
) -> Result<ArrayRef> {
    let (path, number) = (file.location.uri(1), |value: u64| ScalarValue::from(value as i64));
    let constants = [
        ScalarValue::Utf8View(Some(path.clone())),
        ScalarValue::Utf8View(path.rsplit('/').next().map(str::to_owned)),
        number(file.size),
        number(bytes.start),
        number(bytes.end - bytes.start),
        number(file.modified as u64 / 1000 * 1000).cast_to(&types::timestamp())?,
    ];
    let mut columns =
        constants.iter().map(|value| value.to_array_of_size(rows)).collect::<Result<Vec<_>>>()?;
    columns.push(Arc::new(
        (0..rows as u64).map(|row| Some((first_row? + row) as i64)).collect::<Int64Array>(),
    ));
    Ok(Arc::new(StructArray::try_new(types::parts(field().data_type()).into(), columns, None)?))
}
