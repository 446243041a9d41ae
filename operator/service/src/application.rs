//! What passes between a host and one of its applications.

use std::time::Instant;

use firesteel_protocol::join::Program;
use firesteel_scheduler::{Event, ExecutorId, PodRequest, Removal, SpeculationPod, Warning};
use firesteel_settings::Settings;
use tokio::sync::mpsc;

use crate::Service;

/// What the service needs in order to open an application.
#[derive(Debug, Clone, Default)]
pub struct ApplicationSpec {
    /// As in [`firesteel_protocol::Identity`].
    pub submission: String,
    /// They configure the scheduler, and every pod gets them as it joins.
    pub settings: Settings,
    /// What the driver is told to run.
    pub program: Program,
    /// After a failover, the executors whose reports the scheduler waits for. Otherwise empty.
    pub running: Vec<ExecutorId>,
}

/// What an application asks of its host, or tells it. See [`firesteel_scheduler::Action`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HostAction {
    /// Under dynamic allocation: keep this many executors.
    SetTarget(u32),
    /// Delete this executor's pod, and replace it if that leaves too few.
    RemoveExecutor(ExecutorId, Removal),
    /// Start this pod, and answer with [`Event::Placed`] or [`Event::NoOffer`].
    StartSpeculationPod(SpeculationPod),
    /// The pod has not been placed and is no longer wanted.
    CancelSpeculationPod(PodRequest),
    /// Add this to the application's events.
    Warn(Warning),
    /// The executor has connected and made its report, perhaps not for the first time.
    ExecutorReported(ExecutorId),
    /// How far the application has come, for its status.
    Progress {
        /// The tasks that have succeeded under this scheduler.
        done: u64,
        /// The tasks of begun stages that are left.
        left: u64,
    },
    /// The scheduler has panicked. Fail the application with this message.
    Fail(String),
}

/// One application's requests to its host, in order. It closes when the scheduler ends.
pub type HostActions = mpsc::UnboundedReceiver<HostAction>;

/// An open application. Dropping it ends its scheduler and its pods' connections, after all that
/// it was told has been handled.
pub struct Application {
    pub(crate) service: Service,
    pub(crate) submission: String,
    pub(crate) events: mpsc::UnboundedSender<Event>,
}

impl Application {
    /// Says what has happened to a pod or a node. Pods' messages, their disconnections and the
    /// timer are the service's business.
    pub fn tell(&self, event: Event) {
        // It fails only after a panic, of which the host hears through `HostAction::Fail`.
        let _ = self.events.send(event);
    }

    /// Ends it as dropping does, and returns when this leader last confirmed the run to its driver.
    /// See [`firesteel_protocol::confirmation`].
    pub fn close(self) -> Option<Instant> {
        self.service.close(&self.submission)
    }
}

impl Drop for Application {
    fn drop(&mut self) {
        self.service.close(&self.submission);
    }
}
