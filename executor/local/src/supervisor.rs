//! Does for a local run what the operator and the kubelet do for pods: restarts an executor that
//! dies, and replaces one that the scheduler removes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use firesteel_service::{Event, ExecutorId, HostAction, HostActions, LocalHost};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{ClusterError, ExecutorSpec, Launcher, Shape};

pub(crate) struct Supervisor<L> {
    host: LocalHost,
    launcher: Arc<L>,
    shape: Shape,
    local_dirs: Vec<PathBuf>,
    stop: CancellationToken,
    executors: HashMap<ExecutorId, Executor>,
    running: JoinSet<(ExecutorId, Result<(), String>)>,
}

struct Executor {
    spec: ExecutorSpec,
    stop: CancellationToken,
    /// Whether it has reported since its last start. One that dies sooner would only die again.
    reported: bool,
}

impl<L: Launcher> Supervisor<L> {
    pub fn new(
        host: LocalHost,
        launcher: L,
        shape: Shape,
        local_dirs: Vec<PathBuf>,
        stop: CancellationToken,
    ) -> Self {
        let (launcher, executors, running) = (Arc::new(launcher), HashMap::new(), JoinSet::new());
        Self { host, launcher, shape, local_dirs, stop, executors, running }
    }

    /// Returns once it was stopped or has failed, and every executor has ended.
    pub async fn run(mut self, actions: HostActions) -> Result<(), ClusterError> {
        let stop = self.stop.clone();
        let outcome = stop.run_until_cancelled(self.supervise(actions)).await;
        stop.cancel();
        while self.running.join_next().await.is_some() {}
        outcome.unwrap_or(Ok(()))
    }

    async fn supervise(&mut self, mut actions: HostActions) -> Result<(), ClusterError> {
        for _ in 0..self.shape.executors {
            self.add()?;
        }
        loop {
            tokio::select! {
                biased;
                Some(action) = actions.recv() => self.obey(action)?,
                Some(ended) = self.running.join_next() => {
                    let (id, outcome) = ended.map_err(|panic| ClusterError::Failed(panic.to_string()))?;
                    self.ended(id, outcome)?;
                }
                else => return Ok(()),
            }
        }
    }

    fn obey(&mut self, action: HostAction) -> Result<(), ClusterError> {
        match action {
            HostAction::ExecutorReported(id) => {
                self.executors.entry(id).and_modify(|executor| executor.reported = true);
            }
            HostAction::RemoveExecutor(id, _) => {
                self.executors.get(&id).inspect(|executor| executor.stop.cancel());
            }
            HostAction::Fail(message) => return Err(ClusterError::Failed(message)),
            // The driver logs warnings, and the number of executors is fixed.
            HostAction::Warn(_)
            | HostAction::Progress { .. }
            | HostAction::SetTarget(_)
            | HostAction::StartSpeculationPod(_)
            | HostAction::CancelSpeculationPod(_) => {}
        }
        Ok(())
    }

    fn ended(&mut self, id: ExecutorId, outcome: Result<(), String>) -> Result<(), ClusterError> {
        let Some(executor) = self.executors.remove(&id).filter(|_| !self.stop.is_cancelled())
        else {
            return Ok(());
        };
        match outcome {
            Err(reason) if !executor.reported => Err(ClusterError::Executor(id, reason)),
            Err(reason) => {
                tracing::warn!("restarting executor {id}: {reason}");
                self.host.tell(Event::Restarted { executor: id, out_of_memory: false });
                self.start(id, executor.spec);
                Ok(())
            }
            Ok(()) => {
                self.host.tell(Event::Gone { executor: id, blamed: false });
                self.add()
            }
        }
    }

    fn add(&mut self) -> Result<(), ClusterError> {
        let (id, environment) = self.host.add_executor(self.shape.slots, "localhost")?;
        let (local_dirs, memory) = (self.local_dirs.clone(), self.shape.memory);
        self.start(id, ExecutorSpec { environment, local_dirs, memory });
        Ok(())
    }

    fn start(&mut self, id: ExecutorId, spec: ExecutorSpec) {
        let (launcher, stop) = (Arc::clone(&self.launcher), self.stop.child_token());
        self.executors
            .insert(id, Executor { spec: spec.clone(), stop: stop.clone(), reported: false });
        self.running.spawn(async move { (id, launcher.run(&spec, &stop).await) });
    }
}
