//! Reading one partition of a scan: split by split, window by window, into full batches.

use crate::batch::Batcher;
use crate::files::ahead::ReadAhead;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion_common::Result;
use datafusion_physical_plan::ExecutionPlan;

use super::filter::Filter;
use super::predicate::columns_read;
use super::window::{WINDOW_ROWS, Window};
use super::{ReadProgress, Scan, ScanExec, ScanHeader, Split};

/// A batch with more rows is passed on as it is, since joining it to others would copy it.
const LARGE_BATCH: usize = WINDOW_ROWS / 4;
/// How many windows are read between two chances for the task to be killed.
const WINDOWS_PER_YIELD: u64 = 32;

pub struct PartitionReader {
    scan: Arc<Scan>,
    splits: std::iter::Enumerate<std::vec::IntoIter<Split>>,
    ahead: Option<Arc<ReadAhead>>,
    current: Option<OpenSplit>,
    /// The table's columns that the projection or a condition reads.
    needed: Vec<usize>,
    filter: Filter,
    output: Batcher,
    progress: Option<Arc<ReadProgress>>,
    windows: u64,
}

struct OpenSplit {
    window: Window,
    bytes: u64,
    bytes_reported: u64,
}

impl PartitionReader {
    pub fn new(
        plan: &ScanExec,
        partition: usize,
        ahead: Option<Arc<ReadAhead>>,
        progress: Option<Arc<ReadProgress>>,
    ) -> Result<Self> {
        let scan = Arc::clone(plan.scan());
        Ok(Self {
            splits: scan.partitions[partition].splits.clone().into_iter().enumerate(),
            ahead,
            current: None,
            needed: columns_read(
                &scan.header.projection,
                plan.filters().iter().chain(plan.hints()),
            ),
            filter: Filter::new(plan.filters(), plan.hints(), &scan.header.schema)?,
            output: Batcher::new(plan.schema(), LARGE_BATCH),
            progress,
            windows: 0,
            scan,
        })
    }

    pub async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(batch) = self.output.pop() {
                return Ok(Some(batch));
            }
            self.windows += 1;
            if self.windows.is_multiple_of(WINDOWS_PER_YIELD) {
                tokio::task::yield_now().await;
            }
            if let Some(split) = &mut self.current {
                std::future::poll_fn(|context| split.window.reader.poll_ready(context)).await;
            }
            let has_more = self.step().or_else(|error| {
                self.current = None;
                self.scan.header.opener.pardon(error).map(|()| true)
            })?;
            if !has_more {
                self.output.flush()?;
                return Ok(self.output.pop());
            }
        }
    }

    /// Reads a window or opens a split, and says whether either was left.
    fn step(&mut self) -> Result<bool> {
        let Some(split) = &mut self.current else {
            self.current =
                self.splits.next().map(|(number, split)| self.open(number, &split)).transpose()?;
            return Ok(self.current.is_some());
        };
        let has_rows = split.window.advance()?;
        if let Some(progress) = &self.progress {
            let read = (split.bytes as f64 * split.window.progress()) as u64;
            let fresh = read.saturating_sub(split.bytes_reported);
            split.bytes_reported += fresh;
            progress.0(split.window.count(&None) as u64, fresh);
        }
        if !has_rows {
            self.current = None;
            return Ok(true);
        }

        let selection = self.filter.select(&mut split.window)?;
        let rows = split.window.count(&selection);
        if rows > 0 {
            let columns = split.window.columns(&self.scan.header.projection)?;
            let values = columns.iter().map(|column| column.values(&selection));
            self.output.push(RecordBatch::try_new_with_options(
                self.output.schema(),
                values.collect::<Result<_>>()?,
                &RecordBatchOptions::new().with_row_count(Some(rows)),
            )?)?;
        }
        Ok(true)
    }

    fn open(&self, number: usize, split: &Split) -> Result<OpenSplit> {
        let ScanHeader { schema, opener, .. } = &self.scan.header;
        let fetches = self.ahead.as_ref().map(|ahead| ahead.open(number));
        let window = opener.open(split, schema, &self.needed, fetches)?;
        Ok(OpenSplit { window, bytes: split.bytes, bytes_reported: 0 })
    }
}

impl Drop for PartitionReader {
    /// Whoever prepared the task may hold the fetches for longer.
    fn drop(&mut self) {
        self.ahead.iter().for_each(|ahead| ahead.stop());
    }
}
