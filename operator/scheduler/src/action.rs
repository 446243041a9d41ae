//! What a scheduler asks of its host, in the order in which it must be done.

use std::time::Duration;

use firesteel_protocol::control::{happening, to_driver, to_executor};

use crate::{ExecutorId, PodRequest};

/// Something that the host must do for the scheduler.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Send this on the driver's current connection, or drop it if there is none.
    ToDriver(to_driver::Message),
    /// Send this on the executor's current connection, or drop it if there is none.
    ToExecutor(ExecutorId, to_executor::Message),
    /// Under dynamic allocation only: keep this many executors, speculation pods aside. It starts
    /// at [`Config::initial_executors`](crate::Config::initial_executors). A lower target removes
    /// only pods that have not started.
    SetTarget(u32),
    /// Delete this executor's pod, and replace it if that leaves fewer than the target. The
    /// scheduler has already written it off.
    RemoveExecutor(ExecutorId, Removal),
    /// Start this pod, and answer with [`Event::Placed`](crate::Event::Placed) or
    /// [`Event::NoOffer`](crate::Event::NoOffer).
    StartSpeculationPod(SpeculationPod),
    /// The pod has not been placed and is no longer wanted.
    CancelSpeculationPod(PodRequest),
    /// Add this to the application's events. The driver is sent it as well.
    Warn(Warning),
    /// Count this in the metrics.
    Observe(Observation),
    /// For the driver's web UI. It may wait, but must reach the driver before the next `JobEnded`.
    Chronicle(happening::Kind),
}

/// Why an executor is removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    /// It was silent or away for too long. The only reason, with `BackingOff`, that is a failure.
    Lost,
    /// Recomputing its output is quicker than waiting for its restart.
    BackingOff,
    /// Dynamic allocation, or a speculation pod whose work is done.
    Idle,
    /// Too many tasks failed on it.
    Excluded,
    /// It was draining and has handed over what it held.
    Drained,
}

/// A one-slot executor for a straggler's copy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SpeculationPod {
    /// Names this request in the host's answer and in a cancellation.
    pub request: PodRequest,
    /// Never one of these hosts.
    pub avoid_hosts: Vec<String>,
    /// One of these hosts if an offer fits there, else one of these racks, else anywhere.
    pub preferred_hosts: Vec<String>,
    /// The racks of the preferred hosts.
    pub preferred_racks: Vec<String>,
}

/// Something that the user should know, though the application goes on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// One of a fixed few, in the style of a Kubernetes event's reason, such as `StageRetried`.
    pub reason: &'static str,
    /// What happened, for the user to read.
    pub message: String,
}

/// Something that has happened and is worth counting. The host need not act on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Observation {
    /// A job has ended.
    JobEnded {
        /// False if it failed, was cancelled or was refused.
        succeeded: bool,
    },
    /// An attempt of a stage begins.
    StageStarted {
        /// The stage's id.
        stage: u32,
        /// The attempt's number, from 0.
        attempt: u32,
    },
    /// An attempt of a stage will launch nothing more.
    StageEnded {
        /// The stage's id.
        stage: u32,
        /// The attempt's number, from 0.
        attempt: u32,
        /// Whether all its tasks have succeeded.
        succeeded: bool,
    },
    /// An attempt failed and the stage will run again.
    StageRetried,
    /// An attempt of a task was sent to an executor.
    AttemptLaunched {
        /// How long the task had been ready to run.
        delay: Duration,
    },
    /// An attempt of a task has ended.
    AttemptEnded {
        /// How it ended.
        outcome: Outcome,
        /// How near its input it ran.
        locality: Locality,
    },
    /// Map outputs that were lost or rolled back will be computed again.
    Recomputing {
        /// How many.
        outputs: u32,
    },
    /// Map outputs moved from a draining executor to a peer.
    HandedOver {
        /// How many.
        outputs: u32,
    },
    /// A speculative copy ended.
    CopyEnded {
        /// Whether the copy finished its task before the original.
        won: bool,
    },
    /// An executor's process died, and restarts in its pod.
    ExecutorRestarted {
        /// Whether it was killed for exceeding its memory limit.
        out_of_memory: bool,
    },
}

/// How an attempt ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The driver has its output.
    Succeeded,
    /// The task raised an error.
    Failed,
    /// It could not read a map output.
    FetchFailed,
    /// It was stopped, which is not held against the task.
    Killed,
    /// Its executor dropped out.
    Lost,
    /// It left a queue, unstarted, for an idle slot.
    TakenBack,
}

impl Outcome {
    /// A metric label.
    pub fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::FetchFailed => "fetch_failed",
            Self::Killed => "killed",
            Self::Lost => "lost",
            Self::TakenBack => "taken_back",
        }
    }
}

/// How near a task is to its input, nearest first. No attempt is reported as `NoPref`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Locality {
    /// On an executor that has its input cached, or anywhere for a task with no preference.
    Process,
    /// On a node that holds much of its input.
    Node,
    /// The level at which tasks with no preference are offered slots.
    NoPref,
    /// In the zone of a node that holds much of its input.
    Rack,
    /// Anywhere else.
    Any,
}

impl Locality {
    pub(crate) const ALL: [Self; 5] =
        [Self::Process, Self::Node, Self::NoPref, Self::Rack, Self::Any];

    /// A metric label.
    pub fn name(self) -> &'static str {
        match self {
            Self::Process => "process_local",
            Self::Node => "node_local",
            Self::NoPref => "no_pref",
            Self::Rack => "rack_local",
            Self::Any => "any",
        }
    }
}

/// What a scheduler holds at one moment, for gauges. All is 0 once the work has ended and the
/// driver has released its shuffles and cached datasets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Load {
    /// Jobs that have not ended.
    pub jobs: usize,
    /// The stages of those jobs, whether or not they run.
    pub stages: usize,
    /// Stage attempts that have tasks left.
    pub task_sets: usize,
    /// Tasks that wait for a slot.
    pub pending_tasks: usize,
    /// Task attempts that are queued or running.
    pub attempts: usize,
    /// Shuffles whose output is tracked.
    pub shuffles: usize,
    /// Datasets whose cached partitions are tracked.
    pub cached_datasets: usize,
    /// Speculation pods that are asked for or running.
    pub speculation_pods: usize,
}
