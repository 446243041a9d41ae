//! An engine whose code is the number of a closure, and the few jobs that the tests are made of.

use std::convert::Infallible;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use firesteel_jobs::{Dataset, DatasetSpec, Dependency, JobError, Jobs, Shuffle, ShuffleRead};
use firesteel_worker::{Block, Engine, Resources, Stage, StageContext, Task, TaskError};
use futures::TryStreamExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::watch;

pub type Ending<'a> = BoxFuture<'a, Result<(), TaskError>>;
type Body = Arc<dyn for<'a> Fn(&'a mut Task, Run) -> Ending<'a> + Send + Sync>;

/// What a closure knows besides its task.
pub struct Run {
    pub input: StageContext,
    /// How many attempts at this partition have started before.
    pub earlier: usize,
}

#[derive(Clone, Default)]
pub struct Closures(Arc<Mutex<Vec<Code>>>);

#[derive(Clone)]
pub struct Code {
    number: usize,
    body: Body,
    /// The partition of every attempt that has started.
    started: watch::Sender<Vec<u32>>,
}

impl Closures {
    pub fn add(
        &self,
        body: impl for<'a> Fn(&'a mut Task, Run) -> Ending<'a> + Send + Sync + 'static,
    ) -> Code {
        let mut all = self.0.lock();
        let code = Code { number: all.len(), body: Arc::new(body), started: Default::default() };
        all.push(code.clone());
        code
    }

    pub fn factory(&self) -> impl Fn(&Resources) -> Result<Self, Infallible> + use<> {
        let engine = self.clone();
        move |_| Ok(engine.clone())
    }
}

impl Code {
    pub fn bytes(&self) -> Bytes {
        self.number.to_string().into()
    }

    pub fn starts(&self) -> usize {
        self.started.borrow().len()
    }

    pub async fn has_started(&self, attempts: usize) {
        self.started.subscribe().wait_for(|started| started.len() >= attempts).await.unwrap();
    }
}

#[async_trait]
impl Engine for Closures {
    async fn load(&self, code: Bytes, input: StageContext) -> Result<Arc<dyn Stage>, TaskError> {
        let number: usize = str::from_utf8(&code).unwrap().trim().parse().unwrap();
        Ok(Arc::new(Loaded(self.0.lock()[number].clone(), input)))
    }
}

struct Loaded(Code, StageContext);

#[async_trait]
impl Stage for Loaded {
    async fn run(&self, task: &mut Task) -> Result<(), TaskError> {
        let mut earlier = 0;
        self.0.started.send_modify(|started| {
            earlier = started.iter().filter(|&&partition| partition == task.partition()).count();
            started.push(task.partition());
        });
        (self.0.body)(task, Run { input: self.1.clone(), earlier }).await
    }
}

pub fn source(jobs: &Jobs, partitions: u32) -> Dataset {
    jobs.dataset(DatasetSpec { partitions, ..DatasetSpec::default() })
}

/// Each partition's chunks, in the order of partitions.
pub fn collect(
    jobs: &Jobs,
    dataset: &Dataset,
    partitions: u32,
    code: &Code,
) -> impl Future<Output = Result<Vec<Vec<Bytes>>, JobError>> + use<> {
    let results = jobs.run(dataset, (0..partitions).collect(), code.bytes());
    async move {
        let mut results: Vec<_> = results.try_collect().await?;
        results.sort();
        assert!(results.iter().map(|(partition, _)| *partition).eq(0..partitions));
        Ok(results.into_iter().map(|(_, chunks)| chunks).collect())
    }
}

/// A shuffle in which every map sends every reducer one block that names them both, and a stage
/// that returns the blocks as it reads them.
pub struct Exchange {
    pub shuffle: Shuffle,
    pub maps: Code,
    pub reducers: Code,
    /// Reducers wait while it is false.
    pub gate: watch::Sender<bool>,
    jobs: Jobs,
    block_bytes: usize,
}

impl Exchange {
    pub fn new(jobs: &Jobs, engine: &Closures, size: (u32, u32), block_bytes: usize) -> Self {
        let (map_count, reduces) = size;
        let maps = engine.add(move |task, _| {
            let map = task.partition();
            let blocks = (0..reduces).map(|reduce| Block {
                reduce,
                rows: 1,
                data: block(map, reduce, block_bytes),
            });
            Box::pin(std::future::ready(task.write_blocks(blocks.collect())))
        });
        let shuffle = jobs.shuffle(&source(jobs, map_count), reduces, maps.bytes());
        let (id, (gate, open)) = (shuffle.id(), watch::channel(true));
        let reducers = engine.add(move |task, run| {
            let mut open = open.clone();
            Box::pin(async move {
                let _ = open.wait_for(|open| *open).await.map(drop);
                let reduce = task.partition();
                let mut blocks = run.input.read(id, 0..map_count, reduce..reduce + 1);
                while let Some(block) = blocks.try_next().await? {
                    task.send(block).await?;
                }
                Ok(())
            })
        });
        Self { shuffle, maps, reducers, gate, jobs: jobs.clone(), block_bytes }
    }

    pub async fn write(&self) {
        self.jobs.run_map_stage(&self.shuffle).await.unwrap();
    }

    /// Submits the reducers at once. The future checks every byte that they return.
    pub fn read(&self) -> impl Future<Output = ()> + use<> {
        let (maps, reduces, bytes) =
            (self.shuffle.maps(), self.shuffle.reduces(), self.block_bytes);
        let reads =
            (0..reduces).map(|r| ShuffleRead { maps: 0..maps, reduces: r..r + 1 }).collect();
        let dataset = self.jobs.dataset(DatasetSpec {
            partitions: reduces,
            dependencies: vec![Dependency::Shuffle { shuffle: self.shuffle.clone(), reads }],
            ..DatasetSpec::default()
        });
        let results = collect(&self.jobs, &dataset, reduces, &self.reducers);
        async move {
            for (reduce, blocks) in (0..).zip(results.await.unwrap()) {
                let expected = (0..maps).map(|map| block(map, reduce, bytes));
                assert!(blocks.into_iter().eq(expected), "reducer {reduce} read other blocks");
            }
        }
    }
}

fn block(map: u32, reduce: u32, bytes: usize) -> Bytes {
    let label = format!("{map} to {reduce};");
    Bytes::from(label.repeat(bytes.div_ceil(label.len()))).slice(..bytes)
}
