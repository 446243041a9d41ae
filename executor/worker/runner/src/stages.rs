//! The stages that have had a task here and have not ended: their code, and what was loaded from it.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_protocol::control::{Launch, OpenStage, StageKey};
use tokio::sync::OnceCell;

use crate::courier::Courier;
use crate::{Engine, Stage, StageContext, TaskError};

#[derive(Default)]
pub struct Stages(HashMap<StageKey, Entry>);

#[derive(Default)]
struct Entry {
    generation: u32,
    /// The result partitions that the driver has had from here in this generation.
    delivered: Vec<u32>,
    loader: Loader,
}

/// Lets the first task that needs a stage load it for all, and share even a failure with them.
#[derive(Clone, Default)]
pub struct Loader {
    code: Arc<OnceCell<Option<Bytes>>>,
    loaded: Arc<OnceCell<Loaded>>,
}

/// `None` if the driver no longer wants the stage.
type Loaded = Result<Option<Arc<dyn Stage>>, TaskError>;

impl Stages {
    pub fn open(&mut self, launch: &Launch) {
        let entry = self.0.entry(launch.stage.unwrap_or_default()).or_default();
        if launch.generation > entry.generation {
            entry.generation = launch.generation;
            entry.delivered.clear();
            entry.unload();
        }
    }

    /// A task that outlasts its stage loads it for itself.
    pub fn loader(&self, launch: &Launch) -> Loader {
        let entry = self.0.get(&launch.stage.unwrap_or_default());
        entry.map(|entry| entry.loader.clone()).unwrap_or_default()
    }

    pub fn attempt_ended(&mut self, launch: &Launch, succeeded: bool) {
        let stage = launch.stage.unwrap_or_default();
        let Some(entry) = self.0.get_mut(&stage) else { return };
        if !succeeded {
            // What the tasks share may have kept the error, or been left half built.
            entry.unload();
        } else if stage.result && launch.generation == entry.generation {
            entry.delivered.push(launch.partition);
        }
    }

    pub fn unload_all(&mut self) {
        self.0.values_mut().for_each(Entry::unload);
    }

    pub fn end(&mut self, stage: StageKey) {
        self.0.remove(&stage);
    }

    pub fn report(&self) -> Vec<OpenStage> {
        let describe = |(&stage, entry): (&StageKey, &Entry)| OpenStage {
            stage: Some(stage),
            delivered: entry.delivered.clone(),
            generation: entry.generation,
        };
        self.0.iter().map(describe).collect()
    }
}

impl Entry {
    /// Running tasks keep what they have.
    fn unload(&mut self) {
        self.loader.loaded = Arc::default();
    }
}

impl Loader {
    pub async fn load(
        &self,
        stage: StageKey,
        courier: &Courier,
        engine: &dyn Engine,
        context: &StageContext,
    ) -> Loaded {
        if let Some(loaded) = self.loaded.get() {
            return loaded.clone();
        }
        let load = || async {
            match self.code.get_or_try_init(|| courier.code(stage)).await? {
                Some(code) => engine.load(code.clone(), context.clone()).await.map(Some),
                None => Ok(None),
            }
        };
        let loaded = self.loaded.get_or_init(load).await.clone();
        // The task that this one has just woken is queued on this thread, out of the others' reach.
        tokio::task::yield_now().await;
        loaded
    }
}
