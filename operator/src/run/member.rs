//! One executor pod: turns the states that it is seen in into events for the scheduler, each once.

use firesteel_service::{Event, ExecutorId, PodRequest};

use crate::alarm::Alarm;
use crate::cluster::{ContainerFailure, ObservedPod, Obstacle, Phase};

#[derive(Debug, Default)]
pub struct Member {
    pub id: ExecutorId,
    pub name: String,
    /// If it is a speculation pod, the request that it answers, or 0 if an earlier leader was
    /// asked.
    pub request: Option<PodRequest>,
    /// Where it runs, or is expected to.
    pub node: Option<String>,
    pub is_placed: bool,
    pub has_started: bool,
    pub has_reported: bool,
    pub is_draining: bool,
    pub is_being_deleted: bool,
    /// It no longer counts, and its pod is to go.
    pub is_retired: bool,
    /// Its node does not answer, so its pod is deleted without waiting for the kubelet.
    pub is_lost: bool,
    /// The container of the last death that the scheduler knows of.
    pub last_death: Option<String>,
    pub is_backing_off: bool,
    pub node_was_known: bool,
}

/// Why an executor no longer counts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Exit {
    /// It is not needed.
    Released,
    /// It was taken away, which is not held against the application.
    Removed(String),
    /// It counts towards `spark.executor.maxNumFailures`.
    Failed(String),
    CannotStart(String),
}

impl Member {
    /// Returns a death that is new.
    pub fn follow<'a>(
        &mut self,
        ObservedPod { pod, node }: &'a ObservedPod,
        alarm: &Alarm,
        events: &mut Vec<Event>,
    ) -> Option<&'a ContainerFailure> {
        let executor = self.id;
        self.has_started |= !matches!(pod.phase, Phase::Starting(_));
        if let Some(host) = pod.node.clone().filter(|_| !self.is_placed) {
            (self.is_placed, self.node) = (true, Some(host.clone()));
            let rack = node.as_ref().and_then(|node| node.zone()).cloned();
            events.push(Event::Placed { executor, host, rack, speculation: self.request });
        }
        if let Some(host) = self.node.clone().filter(|_| self.node_was_known && node.is_none()) {
            events.push(Event::HostLost { host });
        }
        self.node_was_known = node.is_some();

        let is_cordoned = node.as_ref().is_some_and(|node| node.cordoned);
        if pod.deletion.is_some() && !self.is_being_deleted || is_cordoned && !self.is_draining {
            (self.is_draining, self.is_being_deleted) = (true, pod.deletion.is_some());
            events.push(Event::Draining { executor, grace: pod.deletion });
        }

        let will_restart = self.has_started && !pod.has_ended() && !self.is_being_deleted;
        let death = pod.last_death.as_ref().filter(|_| will_restart)?;
        let is_new = self.last_death.replace(death.container_id.clone()).as_ref()
            != Some(&death.container_id);
        if is_new {
            self.is_backing_off = false;
            events
                .push(Event::Restarted { executor, out_of_memory: death.out_of_memory.is_some() });
        }
        if let Phase::Restarting(Some(back_off)) = pod.phase
            && !std::mem::replace(&mut self.is_backing_off, true)
        {
            events.push(Event::BackingOff { executor, wait: alarm.left(back_off, death.at) });
        }
        is_new.then_some(death)
    }

    /// `hopeless` is why the pod will never start.
    pub fn exit(
        &self,
        ObservedPod { pod, node }: &ObservedPod,
        hopeless: Option<&String>,
    ) -> Option<Exit> {
        let is_stranded = node.as_ref().is_some_and(|node| node.not_ready_since.is_some());
        Some(match (&pod.phase, &pod.last_death) {
            (Phase::Succeeded, _) => Exit::Released,
            (Phase::Failed(_), _) if self.is_being_deleted => Exit::Removed("was deleted".into()),
            (Phase::Failed(cause), _) => Exit::Failed(cause.clone()),
            _ if self.has_reported => return None,
            _ if is_stranded => Exit::Removed("is on a node that is not ready".into()),
            (Phase::Starting(_), _) if self.is_draining => Exit::Released,
            (Phase::Starting(Some(Obstacle::Unschedulable(_))), _) if self.request.is_some() => {
                Exit::Released
            }
            (Phase::Restarting(_), Some(death)) if pod.restarts > 0 => {
                Exit::CannotStart(death.to_string())
            }
            _ => Exit::CannotStart(hopeless?.clone()),
        })
    }

    /// Whether it is one of the executors that the target speaks of.
    pub fn counts(&self) -> bool {
        self.request.is_none() && !self.is_retired && !self.is_draining
    }
}
