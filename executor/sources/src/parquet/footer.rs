//! A file's footer, parsed once per process for as long as the file stays the same.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use arrow::datatypes::{Field, Fields};
use datafusion_common::Result;
use firesteel_functions::types;
use parking_lot::Mutex;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::chunk::ChunkBytes;
use super::types::{decoded_fields, is_readable_as, spark_type};
use crate::error::{malformed, refusal};
use crate::files::{Location, OpenFile};
use crate::schema::same_name;

const CACHE_BYTES: usize = 64 << 20;

pub struct Footer {
    pub location: Location,
    pub metadata: ParquetMetaData,
    /// The top-level columns, with the types that they are decoded to.
    pub fields: Fields,
    /// The column chunks that hold each of them.
    pub leaves: Vec<Range<usize>>,
}

#[derive(Default)]
struct Cache {
    footers: HashMap<(Location, u64, SystemTime), Arc<Footer>>,
    bytes: usize,
}

impl Footer {
    pub fn of(file: &Arc<OpenFile>) -> Result<Arc<Self>> {
        static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
        let key = (file.location.clone(), file.size, file.modified);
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
        let bytes = ChunkBytes::new(Arc::clone(file), 0..file.size);
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&bytes)?;
        if metadata.row_groups().iter().any(|group| group.num_rows() < 0) {
            return Err(parquet::errors::ParquetError::General("negative row count".to_owned()));
        }
        let schema = metadata.file_metadata().schema_descr();
        let roots: Vec<_> =
            (0..schema.num_columns()).map(|i| schema.get_column_root_idx(i)).collect();
        let leaves = roots.chunk_by(|left, right| left == right).scan(0, |start, same_root| {
            *start += same_root.len();
            Some(*start - same_root.len()..*start)
        });
        let (fields, leaves) = (decoded_fields(schema)?, leaves.collect());
        Ok(Self { location: file.location.clone(), metadata, fields, leaves })
    }

    /// The file's columns with Spark's types.
    pub fn spark_fields(&self) -> Result<Vec<Field>> {
        let field = |field: &Arc<Field>| match spark_type(field.data_type()) {
            Some(data_type) => Ok(Field::new(field.name(), data_type, true)),
            None => {
                let (name, path, stored) = (field.name(), &self.location, field.data_type());
                let message = format!(
                    "The column `{name}` of {path} has the type {stored}, which is not supported. \
                     Give a schema that leaves it out."
                );
                Err(refusal("PARQUET_TYPE_NOT_SUPPORTED", message))
            }
        };
        self.fields.iter().map(field).collect()
    }

    /// The place in this file of one of the table's columns, if it has it.
    pub fn find(&self, wanted: &Field) -> Result<Option<usize>> {
        let name = wanted.name();
        let mut matches = self.fields.iter().enumerate().filter(|(_, f)| same_name(f.name(), name));
        let Some((place, field)) = matches.next() else { return Ok(None) };
        if matches.next().is_some() {
            return Err(malformed(
                &self.location,
                format!("more than one column is named `{name}`"),
            ));
        }
        if !is_readable_as(field.data_type(), wanted.data_type()) {
            let own = spark_type(field.data_type());
            let own = own.map_or_else(|| field.data_type().to_string(), |own| types::name(&own));
            let (path, wanted) = (&self.location, types::name(wanted.data_type()));
            return Err(refusal(
                "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
                format!("Cannot read {path}: its column `{name}` is {own}, not {wanted}."),
            ));
        }
        Ok(Some(place))
    }
}
