//! What the host tells a scheduler: messages from pods, and what it sees happen to them.

use std::time::Duration;

use firesteel_protocol::control::{from_driver, from_executor};

/// Minted by the host, from 1, and never reused within an application.
pub type ExecutorId = u32;

/// Names one request for a speculation pod. It is never 0 and holds the scheduler's term.
pub type PodRequest = u64;

/// Every event may be repeated, except a pod's message and [`Event::Restarted`].
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// The time that [`Scheduler::next_wake`](crate::Scheduler::next_wake) named has come.
    Wake,
    /// A report opens a connection and replaces any earlier one.
    Driver(from_driver::Message),
    DriverDisconnected,
    /// The driver has exited. Executors are told to stop, now or when they report.
    DriverEnded,
    /// A report opens a connection and replaces any earlier one.
    Executor(ExecutorId, from_executor::Message),
    ExecutorDisconnected(ExecutorId),
    /// The executor's pod is on this node. It gets work once it is placed and has reported, in
    /// either order.
    Placed {
        executor: ExecutorId,
        host: String,
        rack: Option<String>,
        /// For a speculation pod: the request that it answers, or 0 if that has been forgotten.
        speculation: Option<PodRequest>,
    },
    /// The executor's process died, and is or will be restarted in its pod. Once for each death.
    Restarted {
        executor: ExecutorId,
        out_of_memory: bool,
    },
    /// The executor's next restart is this far off.
    BackingOff {
        executor: ExecutorId,
        wait: Duration,
    },
    /// The executor's pod or node is being taken away, within `grace` if that is known.
    Draining {
        executor: ExecutorId,
        grace: Option<Duration>,
    },
    /// The executor's pod is gone for good. It is `blamed` on its tasks if it ended by itself,
    /// and not if it was deleted or evicted.
    Gone {
        executor: ExecutorId,
        blamed: bool,
    },
    /// The node is gone, with every executor on it.
    HostLost {
        host: String,
    },
    /// No offer fits this speculation pod, or it could not be started.
    NoOffer(PodRequest),
}
