//! What the host tells a scheduler: messages from pods, and what it sees happen to them.

use std::time::Duration;

use firesteel_protocol::control::{from_driver, from_executor};

/// Minted by the host, from 1, and never reused within an application.
pub type ExecutorId = u32;

/// Names one request for a speculation pod. It is never 0 and holds the scheduler's term.
pub type PodRequest = u64;

/// Something that the scheduler must know. Every event may be repeated, except a pod's message and
/// [`Event::Restarted`].
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// The time that [`Scheduler::next_wake`](crate::Scheduler::next_wake) named has come.
    Wake,
    /// A message from the driver. A report opens a connection and replaces any earlier one.
    Driver(from_driver::Message),
    /// The driver's connection has broken. Its jobs go on, and it hears of their ends when it
    /// returns.
    DriverDisconnected,
    /// The driver has exited. Executors are told to stop, now or when they report.
    DriverEnded,
    /// A message from an executor. A report opens a connection and replaces any earlier one.
    Executor(ExecutorId, from_executor::Message),
    /// The executor's connection has broken. Its tasks are retried, and its output stays registered
    /// until it times out.
    ExecutorDisconnected(ExecutorId),
    /// The executor's pod is on this node. It gets work once it is placed and has reported, in
    /// either order.
    Placed {
        /// The executor that was placed.
        executor: ExecutorId,
        /// The node's name.
        host: String,
        /// The node's zone, if it has one.
        rack: Option<String>,
        /// For a speculation pod: the request that it answers, or 0 if that has been forgotten.
        speculation: Option<PodRequest>,
    },
    /// The executor's process died, and is or will be restarted in its pod. Once for each death.
    Restarted {
        /// The executor whose process died.
        executor: ExecutorId,
        /// Whether it was killed for exceeding its memory limit.
        out_of_memory: bool,
    },
    /// The executor keeps crashing, and its next restart is delayed.
    BackingOff {
        /// The executor that is down.
        executor: ExecutorId,
        /// The time until its next restart.
        wait: Duration,
    },
    /// The executor's pod or node is being taken away.
    Draining {
        /// The executor that is to hand over its output.
        executor: ExecutorId,
        /// The time that it has left, if that is known.
        grace: Option<Duration>,
    },
    /// The executor's pod is gone for good.
    Gone {
        /// The executor that was in the pod.
        executor: ExecutorId,
        /// Whether its running tasks count as failed: true if the pod ended by itself, and false if
        /// it was deleted or evicted.
        blamed: bool,
    },
    /// The node is gone, with every executor on it.
    HostLost {
        /// The node's name.
        host: String,
    },
    /// No offer fits this speculation pod, or it could not be started.
    NoOffer(PodRequest),
}
