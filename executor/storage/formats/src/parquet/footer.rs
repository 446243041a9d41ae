//! A file's footer, parsed once per process for as long as the file stays the same.

use bytes::Buf;
use firesteel_storage::files::ahead::{Extent, Need};
use parquet::file::reader::ChunkReader;
use std::collections::HashMap;
use std::iter::once;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, Fields};
use datafusion_common::Result;
use firesteel_functions::types;
use parking_lot::Mutex;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};

use super::chunk::ChunkBytes;
use super::options::Inference;
use super::thrift;
use super::types::{decoded_fields, inferred_leaf, spatial_type};
use crate::conform;
use firesteel_storage::files::{DataFile, OpenFile};
use firesteel_storage::nested::with_leaves;
use firesteel_storage::store::{Location, Storage};

pub const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
const USUAL_BYTES: u64 = 64 << 10;
const CACHE_BYTES: usize = 64 << 20;
/// A page has under 2³¹ values, and a header of over 16 bytes.
const MAX_ROWS_PER_BYTE: i128 = 1 << 27;

pub struct Footer {
    pub location: Location,
    /// The bytes that reading it takes.
    pub range: Range<u64>,
    pub metadata: ParquetMetaData,
    /// The top-level columns, with the types that they are decoded to.
    pub fields: Fields,
    /// The column chunks that hold each of them.
    pub leaves: Vec<Range<usize>>,
    /// The number of each row group's first row, and then the count of all rows.
    pub first_rows: Vec<u64>,
}

#[derive(Default)]
struct Cache {
    footers: HashMap<Key, Arc<Footer>>,
    bytes: usize,
}

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

type Key = (Location, u64, i64, Option<String>);

fn key(file: &DataFile) -> Key {
    (file.location.clone(), file.size, file.modified, file.version.clone())
}

/// A split's extents. The driver has put the footer before those of each row group, and it stays only
/// before the first, and only if this process has not read it.
pub fn without_known_footer(file: &DataFile, planned: Vec<Extent>) -> Vec<Extent> {
    let is_known = CACHE.lock().footers.contains_key(&key(file));
    let extents = planned.into_iter().enumerate();
    let kept =
        extents.filter(|(place, extent)| extent.need != Need::Once || *place == 0 && !is_known);
    kept.map(|(_, extent)| extent).collect()
}

/// A scan that needs no column has only these counts to go by.
fn has_credible_rows(metadata: &ParquetMetaData, size: u64) -> bool {
    let has_values = |group: &RowGroupMetaData| {
        let most = group.columns().iter().map(|chunk| chunk.num_values()).max();
        (0..=most.unwrap_or(0)).contains(&group.num_rows())
    };
    let rows: i128 = metadata.row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
    metadata.row_groups().iter().all(has_values) && rows <= i128::from(size) * MAX_ROWS_PER_BYTE
}

/// The footer without the field that only Dremio writes, which the decoder takes for another.
fn of_dremio(file: &OpenFile) -> Option<ParquetMetaData> {
    let end = file.size().checked_sub(8)?;
    let last = file.read(end..file.size()).ok()?;
    let length = u32::from_le_bytes(last.strip_suffix(b"PAR1")?.try_into().ok()?);
    let mut bytes = file.read(end.checked_sub(length.into())?..end).ok()?.to_vec();
    thrift::hide_foreign_fields(&mut bytes)?;
    ParquetMetaDataReader::decode_metadata(&bytes).ok()
}

/// Some writers give a chunk without a dictionary the offset 0 for it.
fn without_zero_offsets(metadata: ParquetMetaData) -> parquet::errors::Result<ParquetMetaData> {
    let mut builder = metadata.into_builder();
    let mut groups = builder.take_row_groups();
    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        if chunk.dictionary_page_offset() == Some(0) {
            *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
        }
    }
    Ok(builder.set_row_groups(groups).build())
}

impl Footer {
    pub fn of_listed(file: &DataFile, storage: &Storage) -> Result<Arc<Self>> {
        let known = CACHE.lock().footers.get(&key(file)).cloned();
        known.map_or_else(|| Self::of(&OpenFile::open(file, storage)?), Ok)
    }

    pub fn of(file: &Arc<OpenFile>) -> Result<Arc<Self>> {
        let key = key(&file.listed);
        if let Some(footer) = CACHE.lock().footers.get(&key) {
            return Ok(Arc::clone(footer));
        }
        let unreadable = |cause| file.error(format!("it is not a whole Parquet file ({cause})"));
        let footer = Arc::new(Self::read(file).map_err(unreadable)?);
        let mut cache = CACHE.lock();
        if cache.bytes > CACHE_BYTES {
            *cache = Cache::default();
        }
        cache.bytes += footer.metadata.memory_size();
        cache.footers.insert(key, Arc::clone(&footer));
        Ok(footer)
    }

    fn read(file: &Arc<OpenFile>) -> parquet::errors::Result<Self> {
        let bytes = ChunkBytes::last(Arc::clone(file), USUAL_BYTES)?;
        let stored = file.size().checked_sub(8).map(|end| bytes.get_bytes(end, 4)).transpose()?;
        let length = stored.map_or(0, |mut length| u64::from(length.get_u32_le())) + 8;
        let range = file.size().saturating_sub(length.max(USUAL_BYTES))..file.size();
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&bytes);
        let metadata =
            without_zero_offsets(metadata.or_else(|cause| of_dremio(file).ok_or(cause))?)?;
        if !has_credible_rows(&metadata, file.size()) {
            let reason = "its row counts do not fit its columns".to_owned();
            return Err(parquet::errors::ParquetError::General(reason));
        }
        let schema = metadata.file_metadata().schema_descr();
        let roots: Vec<_> =
            (0..schema.num_columns()).map(|i| schema.get_column_root_idx(i)).collect();
        let leaves = roots.chunk_by(|left, right| left == right).scan(0, |start, same_root| {
            *start += same_root.len();
            Some(*start - same_root.len()..*start)
        });
        let (fields, leaves) = (decoded_fields(schema)?, leaves.collect());
        let ends = metadata.row_groups().iter().scan(0, |end, group| {
            *end += group.num_rows() as u64;
            Some(*end)
        });
        let (location, first_rows) = (file.listed.location.clone(), once(0).chain(ends).collect());
        Ok(Self { location, range, metadata, fields, leaves, first_rows })
    }

    /// The value that its writer noted under a key. A key without one gives the empty string.
    pub fn key(&self, key: &str) -> Option<&str> {
        let pair = self
            .metadata
            .file_metadata()
            .key_value_metadata()?
            .iter()
            .find(|pair| pair.key == key)?;
        Some(pair.value.as_deref().unwrap_or_default())
    }

    /// The file's columns with Spark's types, and with the ids that Spark's own schema gives them.
    pub fn spark_fields(&self, inference: Inference) -> Result<Vec<Field>> {
        for leaf in self.metadata.file_metadata().schema_descr().columns() {
            if let Some(name) = spatial_type(leaf.self_type()) {
                return Err(conform::unsupported_type(
                    &leaf.path().parts()[0],
                    name,
                    &self.location,
                ));
            }
        }
        let chosen = with_leaves(&DataType::Struct(self.fields.clone()), &|leaf| {
            inferred_leaf(leaf, inference)
        });
        let mut fields = conform::spark_fields(&types::parts(&chosen).into(), &self.location)?;
        // Only Spark's own schema tells an interval from a number, or a variant from a struct.
        let described = self.key(SPARK_SCHEMA).and_then(|json| json.parse().ok());
        let declared =
            described.and_then(|json| firesteel_functions::schema::from_json(&json).ok());
        let declared = declared.map(|(row, shape)| shape.declare(&row)).unwrap_or_default();
        for ((field, decoded), declared) in fields.iter_mut().zip(&self.fields).zip(&declared) {
            if declared.name() == field.name()
                && conform::is_readable_as(decoded.data_type(), &types::plain(declared.data_type()))
            {
                *field = Field::clone(declared);
            }
        }
        Ok(fields)
    }
}
