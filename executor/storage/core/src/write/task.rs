//! One attempt's files: its rows dealt into their folders, within a bound on memory.

use bytes::Bytes;
use futures::future::BoxFuture;
use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::interleave_record_batch;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::row::{RowConverter, SortField};
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use firesteel_functions::{Context, Zone, cast_array, interchange, types};
use firesteel_settings::{Settings, known};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::output::{MAX_FILE_BYTES, Output, Written};
use super::staging::{self, StagingArea};
use super::{Encoder, Encoding, TaskWriter, manifest};
use crate::Options;
use crate::error::{invalid_setting, refusal};
use crate::files::folders;
use crate::scan::window::WINDOW_ROWS;
use crate::schema::{check_unique_names, position};
use crate::store::pending::Pending;
use crate::store::{Location, Storage, Store};

/// Rows wait until they take this much, so that each folder gets many at once.
const WAITING_BYTES: usize = 32 << 20;
/// What the files that are not finished may hold together.
const HELD_BYTES: usize = 64 << 20;
const MAX_CLOSING: usize = 64;

/// What each task of a write of files is told.
#[derive(Serialize, Deserialize)]
pub struct FileSpec {
    storage: Storage,
    target: Location,
    id: String,
    /// The columns that name folders: their names, and their places among the rows' columns.
    pub folders: Vec<(String, usize)>,
    /// The columns that files hold.
    pub columns: Vec<usize>,
    /// Those columns' names and types in the files.
    #[serde(with = "crate::schema::as_ipc")]
    pub stored: SchemaRef,
    /// The files' format and its options.
    pub encoding: Box<dyn Encoding>,
    /// Whether a write with no rows leaves a file, which keeps its columns.
    pub writes_empty_file: bool,
    /// The zone of the timestamps in folders' names.
    pub zone: Zone,
    max_rows: u64,
}

impl FileSpec {
    /// Takes `maxRecordsPerFile`, and refuses partition columns that cannot name folders.
    /// `encoding` is given the stored columns and their places.
    pub fn new(
        storage: &Storage,
        schema: SchemaRef,
        partitioned_by: &[String],
        options: &mut Options,
        settings: &Settings,
        encoding: impl FnOnce(&Schema, &[usize], &mut Options) -> Result<Box<dyn Encoding>>,
    ) -> Result<Self> {
        check_unique_names(&schema)?;
        let folder = |name: &String| match position(schema.fields(), name)
            .map(|at| (schema.field(at), at))
        {
            Some((field, at)) if types::parts(field.data_type()).is_empty() => {
                Ok((field.name().clone(), at))
            }
            Some(_) => Err(refusal(
                "INVALID_PARTITION_COLUMN_DATA_TYPE",
                format!("The nested column `{name}` cannot name a folder."),
            )),
            None => Err(refusal(
                "PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA",
                format!("There is no column `{name}` to partition by."),
            )),
        };
        let folders = partitioned_by.iter().map(folder).collect::<Result<Vec<_>>>()?;
        let columns: Vec<_> = (0..schema.fields().len())
            .filter(|at| folders.iter().all(|(_, place)| place != at))
            .collect();
        if columns.is_empty() {
            return Err(refusal(
                "ALL_PARTITION_COLUMNS_NOT_ALLOWED",
                "A file needs a column that is no partition column.",
            ));
        }
        let usual = settings.given(known::RECORDS_PER_FILE).map_err(invalid_setting)?;
        let max_rows: Option<i64> = options.parse("maxRecordsPerFile", str::parse)?.or(usual);
        let stored = schema.project(&columns)?;
        Ok(Self {
            storage: storage.clone(),
            target: Location::default(),
            id: String::new(),
            encoding: encoding(&stored, &columns, options)?,
            writes_empty_file: true,
            stored: stored.into(),
            folders,
            columns,
            zone: options.zone(settings)?,
            max_rows: max_rows.filter(|rows| *rows > 0).map_or(u64::MAX, i64::unsigned_abs),
        })
    }

    /// The same, for a write that stages in `area`.
    pub fn at(self, area: &StagingArea) -> Self {
        Self { target: area.target.clone(), id: area.id.clone(), ..self }
    }

    async fn write(
        &self,
        partition: usize,
        attempt: u64,
        mut rows: SendableRecordBatchStream,
    ) -> Result<Vec<Written>> {
        let store = self.storage.of(&self.target)?;
        let area =
            StagingArea { store: store.clone(), target: self.target.clone(), id: self.id.clone() };
        let (staging, name) =
            (area.folder(), format!("part-{partition:05}-{}-{attempt}", area.uuid()));
        let mut files = Files {
            spec: self,
            store,
            staging,
            name,
            made: 0,
            held: 0,
            closing: VecDeque::new(),
            closed: Vec::new(),
        };
        let mut dealer = Dealer::new(self, &rows.schema())?;
        while let Some(batch) = rows.try_next().await? {
            dealer.add(&batch)?;
            if self.folders.is_empty() || dealer.bytes > WAITING_BYTES {
                dealer.deal(&mut files, false)?;
            }
        }
        // The first partition always writes, so that an empty result keeps its columns.
        if let [only] = &mut dealer.folders[..]
            && (partition, files.made) == (0, 0)
            && self.folders.is_empty()
            && self.writes_empty_file
        {
            files.write(only, &RecordBatch::new_empty(Arc::clone(&self.stored)))?;
        }
        dealer.deal(&mut files, true)?;
        files.wait(0).map(|()| files.closed)
    }
}

#[typetag::serde]
impl TaskWriter for FileSpec {
    fn stage(
        &self,
        partition: usize,
        attempt: u64,
        rows: SendableRecordBatchStream,
    ) -> BoxFuture<'_, Result<Bytes>> {
        Box::pin(async move { manifest(&self.write(partition, attempt, rows).await?) })
    }
}

#[derive(Default)]
struct Folder {
    values: Vec<Option<String>>,
    /// The batch and the row of each that waits.
    waiting: Vec<(usize, usize)>,
    file: Option<File>,
}

struct File {
    encoder: Encoder,
    output: Output,
    rows: u64,
    held: usize,
}

/// Keeps the order of the rows within each folder.
struct Dealer<'a> {
    spec: &'a FileSpec,
    keys: RowConverter,
    places: HashMap<Box<[u8]>, usize, foldhash::fast::RandomState>,
    folders: Vec<Folder>,
    batches: Vec<RecordBatch>,
    bytes: usize,
}

impl<'a> Dealer<'a> {
    fn new(spec: &'a FileSpec, schema: &Schema) -> Result<Self> {
        let keys = spec
            .folders
            .iter()
            .map(|(_, at)| SortField::new(schema.field(*at).data_type().clone()));
        let folders = Vec::from_iter(spec.folders.is_empty().then(Folder::default));
        Ok(Self {
            spec,
            keys: RowConverter::new(keys.collect())?,
            places: HashMap::default(),
            folders,
            batches: Vec::new(),
            bytes: 0,
        })
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let keys: Vec<_> =
            self.spec.folders.iter().map(|(_, at)| Arc::clone(batch.column(*at))).collect();
        let context = Context { zone: self.spec.zone, ..Context::default() };
        let encoded = (!keys.is_empty()).then(|| self.keys.convert_columns(&keys)).transpose()?;
        for (row, key) in encoded.iter().flatten().enumerate() {
            let place = match self.places.get(key.as_ref()) {
                Some(place) => *place,
                None => {
                    if let Some(at) = keys.iter().position(|column| is_not_text(column, row)) {
                        let message = format!(
                            "A value of `{}` is not UTF-8, so it cannot name a folder. Partition \
                             by its hex().",
                            self.spec.folders[at].0
                        );
                        return Err(refusal("INVALID_PARTITION_VALUE", message));
                    }
                    let texts = keys
                        .iter()
                        .map(|column| cast_array(&context, &column.slice(row, 1), &types::STRING));
                    let values = texts.map(|text| {
                        Ok(text?
                            .as_string_view()
                            .iter()
                            .flatten()
                            .find(|text| !text.is_empty())
                            .map(str::to_owned))
                    });
                    self.folders.push(Folder {
                        values: values.collect::<Result<_>>()?,
                        ..Folder::default()
                    });
                    *self.places.entry(key.as_ref().into()).or_insert(self.folders.len() - 1)
                }
            };
            self.folders[place].waiting.push((self.batches.len(), row));
        }
        let stored = interchange::converted(
            &batch.project(&self.spec.columns)?,
            self.spec.stored.fields().clone(),
        )?;
        self.bytes += stored.get_array_memory_size().min(WAITING_BYTES / 8)
            + batch.num_rows() * size_of::<(usize, usize)>();
        self.batches.push(stored);
        Ok(())
    }

    fn deal(&mut self, files: &mut Files, is_last: bool) -> Result<()> {
        let batches = std::mem::take(&mut self.batches);
        let sources: Vec<_> = batches.iter().collect();
        for folder in &mut self.folders {
            for batch in
                batches.iter().filter(|batch| self.spec.folders.is_empty() && batch.num_rows() > 0)
            {
                files.write(folder, batch)?;
            }
            for places in std::mem::take(&mut folder.waiting).chunks(WINDOW_ROWS) {
                files.write(folder, &interleave_record_batch(&sources, places)?)?;
            }
            if is_last { files.close(folder) } else { files.relieve(folder) }?;
        }
        self.bytes = 0;
        Ok(())
    }
}

/// Such bytes would not come back from a folder's name.
fn is_not_text(values: &ArrayRef, row: usize) -> bool {
    let bytes = values.as_binary_view_opt().filter(|bytes| bytes.is_valid(row));
    bytes.is_some_and(|bytes| std::str::from_utf8(bytes.value(row)).is_err())
}

struct Files<'a> {
    spec: &'a FileSpec,
    store: Store,
    staging: Location,
    name: String,
    made: usize,
    held: usize,
    closing: VecDeque<Pending<Written>>,
    closed: Vec<Written>,
}

impl Files<'_> {
    fn failure(&self, cause: io::Error) -> datafusion_common::DataFusionError {
        staging::failure(&self.spec.target, cause)
    }

    fn open(&mut self, values: &[Option<String>]) -> Result<File> {
        let FileSpec { folders, encoding, stored, target, .. } = self.spec;
        let staged = format!("{}-c{:03}{}", self.name, self.made, encoding.extension());
        self.made += 1;
        let folder = folders::path(folders.iter().map(|(name, _)| name).zip(values));
        let path = if folder.is_empty() { staged.clone() } else { format!("{folder}/{staged}") };
        // Its folder is made only after the commit point, when it is too late to fail.
        target.child(&path).check_length()?;
        let written = Written { path, staged, values: values.to_vec(), ..Written::default() };
        let output = Output::new(&self.store, target, &self.staging, written);
        Ok(File { encoder: encoding.encoder(stored)?, output, rows: 0, held: 0 })
    }

    fn write(&mut self, folder: &mut Folder, batch: &RecordBatch) -> Result<()> {
        let mut rest = batch.clone();
        loop {
            let file = folder.file.take().map_or_else(|| self.open(&folder.values), Ok)?;
            let file = folder.file.insert(file);
            let count = (self.spec.max_rows - file.rows).min(rest.num_rows() as u64) as usize;
            file.encoder.write(&rest.slice(0, count), &mut file.output.buffer)?;
            file.output.drain().map_err(|cause| self.failure(cause))?;
            file.rows += count as u64;
            if file.rows == self.spec.max_rows || file.output.written.size > MAX_FILE_BYTES {
                self.close(folder)?;
            }
            rest = rest.slice(count, rest.num_rows() - count);
            if rest.num_rows() == 0 {
                return Ok(());
            }
        }
    }

    /// If too much is held, the folder's file ends its row group, or failing that ends.
    fn relieve(&mut self, folder: &mut Folder) -> Result<()> {
        let Some(file) = &mut folder.file else { return Ok(()) };
        let others = self.held - file.held;
        if others + file.encoder.held() + file.output.buffer.len() > HELD_BYTES {
            file.encoder.flush(&mut file.output.buffer)?;
            file.output.drain().map_err(|cause| self.failure(cause))?;
        }
        file.held = file.encoder.held() + file.output.buffer.len();
        self.held = others + file.held;
        if self.held > 2 * HELD_BYTES { self.close(folder) } else { Ok(()) }
    }

    fn close(&mut self, folder: &mut Folder) -> Result<()> {
        let Some(File { encoder, mut output, held, .. }) = folder.file.take() else {
            return Ok(());
        };
        self.held -= held;
        output.written.statistics = encoder.finish(&mut output.buffer)?;
        let closing = output.close().map_err(|cause| self.failure(cause))?;
        self.closing.push_back(closing);
        self.wait(MAX_CLOSING)
    }

    fn wait(&mut self, most: usize) -> Result<()> {
        while self.closing.len() > most
            && let Some(oldest) = self.closing.pop_front()
        {
            let written = oldest.wait().map_err(|cause| self.failure(cause))?;
            self.closed.push(written);
        }
        Ok(())
    }
}
