//! Runs a fragment as a map stage, and reads its output back in tasks of a good size.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion_common::Result;
use firesteel_jobs::{Dependency, Repeatability, Shuffle, ShuffleRead};
use firesteel_stage::{BlockRange, Partitioner, ReadShuffle, Repartition, SortKey, Step, StepExec};
use itertools::Itertools;

use crate::estimate::Estimate;
use crate::fragment::{Fragment, Layout, Lineage};
use crate::query::Query;
use crate::tree::Name;

/// A finished shuffle.
#[derive(Clone)]
pub(crate) struct Stored {
    pub(crate) shuffle: Shuffle,
    schema: SchemaRef,
    /// The columns that placed its rows by hash, if any did.
    keys: Vec<Name>,
    /// The exact number of its rows.
    pub(crate) rows: u64,
    /// For each reduce partition.
    bytes: Arc<[u64]>,
    /// For each map, its largest block: the reduce partition and the bytes.
    pub(crate) largest: Arc<std::collections::HashMap<u32, (u32, u64)>>,
    pub(crate) estimate: Arc<Estimate>,
    repeatability: Repeatability,
}

impl Query<'_> {
    /// Makes sure that the fragment is stored and so measured. If it has to run, its rows are placed
    /// by `keys`, finely enough to be joined with `other_bytes` more.
    pub(crate) async fn store(
        &self,
        rows: Fragment,
        keys: &[Name],
        other_bytes: f64,
    ) -> Result<Fragment> {
        if rows.stored.is_some() {
            return Ok(rows);
        }
        let bytes = rows.estimate.bytes() + other_bytes;
        let reduces = if keys.is_empty() { 1 } else { self.sizing.reduces(bytes) };
        let stored = self.shuffle_by_hash(rows, keys, reduces).await?;
        if keys.is_empty() {
            return stored.read_by_maps(self.sizing.tasks(stored.estimate.bytes()));
        }
        stored.read_buckets(reduces, self.balance(&stored.bytes_by_bucket(reduces)))
    }

    /// Brings rows with equal `keys` together; with no keys, all rows, in their order.
    pub(crate) async fn group(&self, rows: Fragment, keys: &[Name]) -> Result<Fragment> {
        if rows.is_grouped_by(keys) {
            return Ok(rows);
        }
        if !keys.is_empty() {
            return self.store(Fragment { stored: None, ..rows }, keys, 0.0).await;
        }
        // Blocks are read by map and then by reduce partition, which is not the order of partitions.
        let stored = match rows.stored.clone().filter(|stored| stored.shuffle.reduces() == 1) {
            Some(stored) => stored,
            None => self.shuffle_by_hash(rows, &[], 1).await?,
        };
        stored.read_by_maps(1)
    }

    pub(crate) async fn shuffle_by_hash(
        &self,
        rows: Fragment,
        keys: &[Name],
        reduces: u32,
    ) -> Result<Stored> {
        let key = |column| SortKey { column, ..Default::default() };
        let how = Repartition {
            reduces,
            partitioner: Partitioner::Hash.into(),
            keys: rows.positions(keys)?.into_iter().map(key).collect(),
            ..Default::default()
        };
        Ok(Stored { keys: keys.to_vec(), ..self.shuffle(rows, how).await? })
    }

    /// Runs the fragment's map stage to its end.
    pub(crate) async fn shuffle(&self, rows: Fragment, how: Repartition) -> Result<Stored> {
        let (shuffle, sizes) = self.runner.run_map_stage(self.stage(&rows), how).await?;
        let (count, bytes): (u64, u64) = (sizes.rows.iter().sum(), sizes.bytes.iter().sum());
        Ok(Stored {
            shuffle,
            schema: rows.schema(),
            keys: Vec::new(),
            rows: count,
            bytes: sizes.bytes.into(),
            largest: sizes.largest.into(),
            estimate: Arc::new(rows.estimate.keep(&rows.names()).measured(count, bytes)),
            repeatability: rows.lineage.repeatability,
        })
    }

    /// Bounds that join neighbouring buckets into tasks of about equal size.
    pub(crate) fn balance(&self, bytes: &[u64]) -> Vec<u32> {
        even_bounds(bytes, self.sizing.tasks(bytes.iter().sum::<u64>() as f64))
    }
}

/// Bounds that cut a list of sizes into at most `tasks` runs of about equal sum.
pub(crate) fn even_bounds(bytes: &[u64], tasks: usize) -> Vec<u32> {
    let total = bytes.iter().sum::<u64>().max(1) as f64;
    let mut before = 0;
    // A bucket goes to the task whose share of the total holds the bucket's middle.
    let task_of = |size: &u64| {
        before += size;
        (((before - size / 2) as f64 / total * tasks as f64) as usize).min(tasks - 1)
    };
    let starts = bytes.iter().map(task_of).enumerate().dedup_by(|a, b| a.1 == b.1);
    starts.map(|(bucket, _)| bucket as u32).chain([bytes.len() as u32]).collect()
}

impl Stored {
    /// Its sizes as if it had `buckets` reduce partitions, which must divide those it has.
    pub(crate) fn bytes_by_bucket(&self, buckets: u32) -> Vec<u64> {
        let merged = (self.shuffle.reduces() / buckets) as usize;
        self.bytes.chunks(merged).map(|sizes| sizes.iter().sum()).collect()
    }

    /// One partition for each range of buckets between `bounds`.
    pub(crate) fn read_buckets(&self, buckets: u32, bounds: Vec<u32>) -> Result<Fragment> {
        let merged = self.shuffle.reduces() / buckets;
        let reads = bounds.iter().tuple_windows().map(|(from, to)| ShuffleRead {
            maps: 0..self.shuffle.maps(),
            reduces: from * merged..to * merged,
        });
        let mut fragment = self.read(reads.collect())?;
        let keys = self.keys.iter().map(|key| vec![key.clone()]).collect_vec();
        fragment.layout = (!keys.is_empty()).then_some(Layout { keys, reduces: buckets, bounds });
        Ok(fragment)
    }

    /// One partition for each reduce partition.
    pub(crate) fn read_each(&self) -> Result<Fragment> {
        let reduces = self.shuffle.reduces();
        self.read_buckets(reduces, (0..=reduces).collect())
    }

    /// The same shuffle with other names for its columns. Its rows must not be placed by keys.
    pub(crate) fn relabelled(&self, names: &[Name], estimate: Estimate) -> Self {
        let fields = self
            .schema
            .fields()
            .iter()
            .zip(names)
            .map(|(field, name)| Field::clone(field).with_name(name));
        Self {
            schema: Arc::new(Schema::new(fields.collect_vec())),
            estimate: Arc::new(estimate),
            ..self.clone()
        }
    }

    /// At most `tasks` partitions, each with the whole output of some neighbouring maps.
    pub(crate) fn read_by_maps(&self, tasks: usize) -> Result<Fragment> {
        let maps = self.shuffle.maps() as usize;
        let tasks = tasks.min(maps).max(1);
        let bounds = (0..=tasks).map(|task| (task * maps / tasks) as u32).tuple_windows();
        let reduces = 0..self.shuffle.reduces();
        self.read(
            bounds
                .map(|(from, to)| ShuffleRead { maps: from..to, reduces: reduces.clone() })
                .collect(),
        )
    }

    pub(crate) fn bytes_of(&self, reduces: &std::ops::Range<u32>) -> u64 {
        self.bytes[reduces.start as usize..reduces.end as usize].iter().sum()
    }

    pub(crate) fn read(&self, reads: Vec<ShuffleRead>) -> Result<Fragment> {
        let ranges =
            reads.iter().map(|read| BlockRange::new(read.maps.clone(), read.reduces.clone()));
        let columns = (0..self.schema.fields().len()).collect_vec();
        let step = ReadShuffle::new(self.shuffle.id(), &self.schema, &columns, ranges.collect())?;
        let plan = StepExec::plan(Step::ReadShuffle(step), self.schema.clone(), None);
        let bytes_of = |read: &ShuffleRead| {
            self.bytes_of(&read.reduces) / u64::from(self.shuffle.maps().max(1))
                * read.maps.len() as u64
        };
        let lineage = Lineage {
            input_bytes: reads.iter().map(bytes_of).collect(),
            dependencies: vec![Dependency::Shuffle { shuffle: self.shuffle.clone(), reads }],
            repeatability: self.repeatability,
            ..Lineage::default()
        };
        let estimate = Estimate::clone(&self.estimate);
        Ok(Fragment { stored: Some(self.clone()), ..Fragment::new(plan, estimate, lineage) })
    }

    /// All rows of these columns, for every executor to read once.
    pub(crate) fn read_whole(&self, names: &[Name]) -> Result<(ReadShuffle, SchemaRef)> {
        let columns = names.iter().map(|name| self.schema.index_of(name));
        let columns = columns.process_results(|columns| columns.sorted().collect_vec())?;
        let all = BlockRange::new(0..self.shuffle.maps(), 0..self.shuffle.reduces());
        let read = ReadShuffle::new(self.shuffle.id(), &self.schema, &columns, vec![all])?;
        Ok((read, Arc::new(self.schema.project(&columns)?)))
    }

    /// The same as a fragment of one partition, to be the shared side of a join.
    pub(crate) fn broadcast(&self, names: &[Name]) -> Result<Fragment> {
        let (read, schema) = self.read_whole(names)?;
        let estimate = self.estimate.keep(names);
        let lineage = Lineage {
            dependencies: vec![Dependency::Broadcast(self.shuffle.clone())],
            table_bytes: crate::sizing::table_bytes(&estimate),
            repeatability: self.repeatability,
            ..Lineage::default()
        };
        Ok(Fragment::new(StepExec::plan(Step::ReadShuffle(read), schema, None), estimate, lineage))
    }
}

#[cfg(test)]
mod tests {
    use super::even_bounds;

    #[test]
    fn small_buckets_merge_and_a_large_one_stands_alone() {
        assert_eq!(even_bounds(&[10; 8], 4), [0, 2, 4, 6, 8]);
        assert_eq!(even_bounds(&[1, 1, 100, 1, 1], 4), [0, 2, 3, 5]);
    }

    #[test]
    fn an_empty_shuffle_is_one_task() {
        assert_eq!(even_bounds(&[0; 8], 1), [0, 8]);
    }
}
