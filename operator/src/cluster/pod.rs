//! Reads, from the status of a pod that the operator made, how that pod is doing.

use std::fmt;
use std::time::Duration;

use firesteel_crds::{Role, SparkApplication};
use firesteel_pods::MEMORY;
use firesteel_pods::labels::{self, Purpose};
use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodSpec, PodStatus};
use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};

use super::Owner;
use crate::phrases;

/// What the operator keeps of a driver, an executor or a placeholder.
#[derive(Debug, Clone, PartialEq)]
pub struct ManagedPod {
    pub name: String,
    pub uid: String,
    pub owner: Owner,
    pub purpose: Purpose,
    pub submission: Option<String>,
    pub executor: Option<u32>,
    /// If it is a placeholder, the role of the pod that it holds room for.
    pub stands_for: Option<Role>,
    pub node: Option<String>,
    /// When its node took it on, or until then when it was made.
    pub since: Timestamp,
    /// Its grace period, once it is being deleted.
    pub deletion: Option<Duration>,
    /// When that period ends.
    pub due_to_go: Option<Timestamp>,
    /// The watch has not shown it yet.
    pub is_unconfirmed: bool,
    pub phase: Phase,
    pub is_ready: bool,
    /// Its kubelet has seen the main container end. The phase alone does not prove that, since the
    /// control plane also fails the pods of a node that it has given up on.
    pub has_exited: bool,
    /// It would hold its room after the main container has ended.
    pub has_running_sidecar: bool,
    /// The kubelet ended it, or never admitted it.
    pub was_evicted: bool,
    pub restarts: u32,
    pub last_death: Option<ContainerFailure>,
}

/// How a pod's main container is doing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Phase {
    /// It has never run.
    Starting(Option<Obstacle>),
    Running,
    /// It has died, and runs again after the kubelet's back-off, counted from the death.
    Restarting(Option<Duration>),
    Succeeded,
    Failed(String),
}

/// What keeps a pod from starting, in Kubernetes' words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Obstacle {
    Unschedulable(String),
    /// Such as an image that cannot be pulled, or a Secret that is missing.
    Curable(String),
    Permanent(String),
}

/// The end of a container with an exit code other than 0.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ContainerFailure {
    /// Different for each death.
    pub container_id: String,
    pub container: String,
    pub exit_code: i32,
    pub reason: String,
    pub message: String,
    /// The container's memory limit, if it was killed for want of memory.
    pub out_of_memory: Option<String>,
    pub at: Timestamp,
}

impl ManagedPod {
    pub fn of(pod: &Pod) -> Option<Self> {
        let (labels, metadata) = (pod.labels(), &pod.metadata);
        let purpose = Purpose::of(labels)?;
        let kind = SparkApplication::kind(&());
        let owner = pod.owner_references().iter().find(|owner| owner.kind == kind)?;
        let (spec, status) = (pod.spec.as_ref()?, pod.status.as_ref()?);
        let name = purpose.role().map(Role::container);
        let main = status
            .container_statuses
            .iter()
            .flatten()
            .find(|container| Some(&*container.name) == name);
        let last_death = main
            .into_iter()
            .chain(inits(status))
            .find_map(|container| ContainerFailure::of(container, spec));
        let grace = metadata.deletion_grace_period_seconds.unwrap_or(0).unsigned_abs();
        let stands_for = labels.get(labels::STANDS_FOR);
        Some(Self {
            name: pod.name_any(),
            uid: pod.uid()?,
            owner: Owner { namespace: pod.namespace()?, uid: owner.uid.clone() },
            purpose,
            submission: labels.get(labels::SUBMISSION).cloned(),
            executor: labels.get(labels::EXECUTOR_ID).and_then(|id| id.parse().ok()),
            stands_for: Role::BOTH.into_iter().find(|role| stands_for == Some(&role.to_string())),
            node: spec.node_name.clone(),
            since: status.start_time.as_ref().or(metadata.creation_timestamp.as_ref())?.0,
            deletion: metadata.deletion_timestamp.as_ref().map(|_| Duration::from_secs(grace)),
            due_to_go: metadata.deletion_timestamp.as_ref().map(|time| time.0),
            is_unconfirmed: false,
            phase: Phase::of(spec, status, main, last_death.as_ref()),
            is_ready: main.is_some_and(|main| main.ready),
            has_exited: main.and_then(|main| main.state.as_ref()?.terminated.as_ref()).is_some(),
            has_running_sidecar: (status.container_statuses.iter().flatten())
                .filter(|container| Some(&*container.name) != name)
                .any(|container| {
                    container.state.as_ref().is_some_and(|state| state.running.is_some())
                }),
            was_evicted: status.reason.is_some(),
            restarts: main.map_or(0, |main| main.restart_count.unsigned_abs()),
            last_death,
        })
    }

    pub fn belongs_to(&self, submission: &str) -> bool {
        self.submission.as_deref() == Some(submission)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed(_))
    }
}

impl Phase {
    fn of(
        spec: &PodSpec,
        pod: &PodStatus,
        main: Option<&ContainerStatus>,
        death: Option<&ContainerFailure>,
    ) -> Self {
        let state = main.and_then(|main| main.state.clone()).unwrap_or_default();
        // The main container's exit code decides, whatever its sidecars do.
        let has_failed = pod.phase.as_deref() == Some("Failed")
            || spec.restart_policy.as_deref() == Some("Never") && state.terminated.is_some();
        if state.terminated.as_ref().is_some_and(|ending| ending.exit_code == 0) {
            Self::Succeeded
        } else if has_failed {
            Self::Failed(match (&pod.reason, death) {
                (None, Some(death)) => death.to_string(),
                (reason, _) => explain(reason.as_deref().unwrap_or("Failed"), &pod.message),
            })
        } else if state.running.is_some() {
            Self::Running
        } else if death.is_some_and(|death| main.is_some_and(|main| main.name == death.container)) {
            let message = state.waiting.and_then(|waiting| waiting.message);
            Self::Restarting(message.as_deref().and_then(phrases::restart_delay))
        } else {
            Self::Starting(Obstacle::of(pod, death))
        }
    }
}

impl Obstacle {
    fn of(pod: &PodStatus, death_of_init: Option<&ContainerFailure>) -> Option<Self> {
        let mut conditions = pod.conditions.iter().flatten();
        if let Some(verdict) =
            conditions.find(|condition| condition.reason.as_deref() == Some("Unschedulable"))
        {
            return Some(Self::Unschedulable(verdict.message.clone().unwrap_or_default()));
        }
        inits(pod).chain(pod.container_statuses.iter().flatten()).find_map(|container| {
            let waiting = container.state.as_ref()?.waiting.as_ref()?;
            let Some(reason) = waiting.reason.as_deref() else {
                // If its node restarts just then, the kubelet never starts it (kubernetes#118321).
                let text = format!("container {} was created and never started", container.name);
                return container.container_id.is_some().then_some(Self::Curable(text));
            };
            let text = explain(reason, &waiting.message);
            match reason {
                "ContainerCreating" | "PodInitializing" => None,
                "InvalidImageName" | "ErrImageNeverPull" => Some(Self::Permanent(text)),
                "CrashLoopBackOff" => Some(Self::Curable(death_of_init?.to_string())),
                _ => Some(Self::Curable(text)),
            }
        })
    }

    pub fn text(&self) -> &str {
        let (Self::Unschedulable(text) | Self::Curable(text) | Self::Permanent(text)) = self;
        text
    }
}

impl ContainerFailure {
    fn of(status: &ContainerStatus, pod: &PodSpec) -> Option<Self> {
        let states = [&status.state, &status.last_state];
        let ending = states.into_iter().flatten().find_map(|state| state.terminated.as_ref())?;
        let reason = ending.reason.clone().unwrap_or_default();
        let limit = || {
            let mut containers = pod.containers.iter().chain(pod.init_containers.iter().flatten());
            let needs =
                containers.find(|container| container.name == status.name)?.resources.as_ref()?;
            Some(needs.limits.as_ref()?.get(MEMORY)?.0.clone())
        };
        (ending.exit_code != 0).then(|| Self {
            container_id: ending.container_id.clone().unwrap_or_default(),
            container: status.name.clone(),
            exit_code: ending.exit_code,
            out_of_memory: (reason == "OOMKilled").then(|| limit().unwrap_or("the node's".into())),
            reason,
            message: ending.message.as_deref().unwrap_or_default().trim().to_owned(),
            at: ending.finished_at.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0),
        })
    }
}

impl fmt::Display for ContainerFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { container, exit_code, reason, message, .. } = self;
        if let Some(limit) = &self.out_of_memory {
            return write!(formatter, "container {container} ran out of memory (limit: {limit})");
        }
        write!(
            formatter,
            "container {container} failed with ExitCode: {exit_code}, Reason: {reason}"
        )?;
        if message.is_empty() { Ok(()) } else { write!(formatter, ": {message}") }
    }
}

fn inits(pod: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    pod.init_container_statuses.iter().flatten()
}

fn explain(reason: &str, message: &Option<String>) -> String {
    message.as_ref().map_or_else(|| reason.to_owned(), |message| format!("{reason}: {message}"))
}
