//! A format of one table, whose rows lie in the driver as pages of Arrow bytes.

use firesteel_storage::files::ahead::Fetches;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringViewArray, StructArray};
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use bytes::Bytes;
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use datafusion_physical_expr::PhysicalExpr;
use firesteel_functions::types;
use firesteel_settings::Settings;
use firesteel_storage::scan::rows::{ByRows, Needed, RowReader};
use firesteel_storage::scan::window::Window;
use firesteel_storage::scan::{Scan, ScanHeader, ScanSource, Split, SplitOpener};
use firesteel_storage::table::{
    Capabilities, CommitRequest, RowOperation, Rows, Snapshot, TableFormat, TableSpec, TableWrite,
    WriteRequest,
};
use firesteel_storage::write::{TaskWriter, manifest, read_manifests, task_spec};
use futures::TryStreamExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default)]
pub struct Pages(Arc<Mutex<State>>);

#[derive(Clone, Default)]
struct State {
    columns: Fields,
    pages: BTreeMap<String, Vec<u8>>,
    commits: usize,
}

impl Pages {
    pub fn page_names(&self) -> BTreeSet<String> {
        self.0.lock().pages.keys().cloned().collect()
    }
}

impl TableFormat for Pages {
    fn name(&self) -> &'static str {
        "pages"
    }

    fn capabilities(&self) -> Capabilities {
        let usual = Capabilities::default();
        Capabilities { keeps_definition: true, is_versioned: true, changes_rows: true, ..usual }
    }

    fn load(&self, _: &TableSpec, _: &Settings) -> Result<Arc<dyn Snapshot>> {
        Ok(Arc::new(Version { table: self.clone(), state: self.0.lock().clone() }))
    }

    fn begin_write(
        &self,
        request: WriteRequest,
        _: &Settings,
    ) -> Result<Option<Box<dyn TableWrite>>> {
        Ok(Some(Box::new(PageWrite { table: self.clone(), columns: request.columns })))
    }

    fn begin_create(
        &self,
        request: WriteRequest,
        settings: &Settings,
    ) -> Result<Option<Box<dyn TableWrite>>> {
        self.begin_write(request, settings)
    }
}

#[derive(Clone)]
struct Version {
    table: Pages,
    state: State,
}

impl Snapshot for Version {
    fn columns(&self) -> Result<Fields> {
        Ok(self.state.columns.clone())
    }

    fn rows(&self) -> Result<Rows> {
        Ok(Rows { source: Arc::new(self.clone()), places: None })
    }

    fn version(&self) -> Option<String> {
        Some(self.state.commits.to_string())
    }

    fn begin_rewrite(
        &self,
        columns: Fields,
        _: RowOperation,
        _: &Settings,
    ) -> Result<Box<dyn TableWrite>> {
        Ok(Box::new(PageWrite { table: self.table.clone(), columns }))
    }
}

fn origin_type() -> DataType {
    types::structure([("file_path".into(), types::STRING), ("row_index".into(), DataType::Int64)])
}

impl ScanSource for Version {
    fn schema(&self) -> SchemaRef {
        let row = types::plain(&DataType::Struct(self.state.columns.clone()));
        let origin = Field::new("origin", origin_type(), true).into();
        Schema::new([types::parts(&row), &[origin]].concat()).into()
    }

    fn only_files(&self, paths: &HashSet<String>) -> Result<Arc<dyn ScanSource>> {
        let mut chosen = self.clone();
        chosen.state.pages.retain(|name, _| paths.contains(name));
        Ok(Arc::new(chosen))
    }

    fn plan_scan(
        &self,
        projection: &[usize],
        _: &[Arc<dyn PhysicalExpr>],
        _: usize,
        _: &Settings,
    ) -> Result<Scan> {
        let splits = self.state.pages.iter().map(|page| Ok(vec![Split::new(&page, 1)?]));
        let header = ScanHeader {
            name: "pages".into(),
            schema: self.schema(),
            projection: projection.to_vec(),
            rows: 1,
            opener: Box::new(PageCodec),
        };
        Ok(Scan::new(header, splits.collect::<Result<_>>()?))
    }
}

/// The executors' side of the format.
#[derive(Debug, Serialize, Deserialize)]
struct PageCodec;

#[typetag::serde]
impl SplitOpener for PageCodec {
    fn open(
        &self,
        split: &Split,
        table: &Schema,
        needed: &[usize],
        _: Option<Fetches>,
    ) -> Result<Window> {
        let (name, bytes): (String, Vec<u8>) = split.description()?;
        let batch = StreamReader::try_new(&bytes[..], None)?.next().unwrap()?;
        let count = batch.num_rows();
        let origin: Vec<ArrayRef> = vec![
            Arc::new(StringViewArray::from(vec![name; count])),
            Arc::new(Int64Array::from_iter_values(0..count as i64)),
        ];
        let origin = StructArray::try_new(types::parts(&origin_type()).into(), origin, None)?;
        let columns = [batch.columns(), &[Arc::new(origin)]].concat();
        let page =
            Page(Some((count, needed.iter().map(|&place| columns[place].clone()).collect())));
        let reader = ByRows::new(Box::new(page), &Needed::new(table, needed.to_vec())?);
        Ok(Window::new(Box::new(reader), vec![None; columns.len()], None))
    }
}

struct Page(Option<(usize, Vec<ArrayRef>)>);

impl RowReader for Page {
    fn next(&mut self) -> Result<Option<(usize, Vec<ArrayRef>)>> {
        Ok(self.0.take())
    }
}

#[typetag::serde]
impl TaskWriter for PageCodec {
    fn stage(
        &self,
        _: usize,
        _: u64,
        mut rows: SendableRecordBatchStream,
    ) -> BoxFuture<'_, Result<Bytes>> {
        Box::pin(async move {
            let mut pages = Vec::new();
            while let Some(batch) = rows.try_next().await? {
                let mut page = StreamWriter::try_new(Vec::new(), &batch.schema())?;
                page.write(&batch)?;
                pages.push(page.into_inner()?);
            }
            manifest(&pages)
        })
    }
}

struct PageWrite {
    table: Pages,
    columns: Fields,
}

impl TableWrite for PageWrite {
    fn task_spec(&self) -> Option<Bytes> {
        task_spec(&PageCodec).ok()
    }

    fn commit(self: Box<Self>, request: CommitRequest) -> Result<()> {
        let added: Vec<Vec<u8>> = read_manifests(request.manifests)?;
        let removed = request.rewritten.map(|files| files.paths).unwrap_or_default();
        let mut state = self.table.0.lock();
        (state.columns, state.commits) = (self.columns, state.commits + 1);
        state.pages.retain(|name, _| !removed.contains(name));
        let commit = state.commits;
        state.pages.extend((0..).map(|index| format!("{commit}-{index}")).zip(added));
        Ok(())
    }
}
