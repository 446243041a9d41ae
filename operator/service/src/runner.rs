//! The task that owns one application's scheduler: it supplies the clock, and carries out actions.
//!
//! A pod has at most one current connection. Nothing from an earlier one reaches the scheduler.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;

use firesteel_protocol::Role;
use firesteel_protocol::control::{ToDriver, ToExecutor};
use firesteel_scheduler::{Action, Config, Event, Scheduler, Start};
use futures::FutureExt;
use tokio::sync::mpsc;
use tokio::task::coop::consume_budget;
use tokio::time::{Duration, Instant, sleep_until};

use crate::connection::{Connection, Serial, Traffic};
use crate::metrics::Share;
use crate::{HostAction, HostActions, Metrics};

/// Runs until the host drops its sender. A panic ends this application and no other.
pub(crate) fn spawn(
    config: Config,
    start: Start,
    metrics: Metrics,
    from_host: mpsc::UnboundedReceiver<Event>,
    from_pods: mpsc::Receiver<Traffic>,
) -> HostActions {
    let (host, actions) = mpsc::unbounded_channel();
    let alarm = host.clone();
    let running = async move {
        let runner = Runner {
            scheduler: Scheduler::new(config, start, Duration::ZERO),
            began: Instant::now(),
            connections: HashMap::new(),
            host,
            metrics,
        };
        runner.run(from_host, from_pods).await;
    };
    tokio::spawn(async move {
        if let Err(panic) = AssertUnwindSafe(running).catch_unwind().await {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            let _ = alarm.send(HostAction::Fail(format!("the scheduler failed: {text}")));
        }
    });
    actions
}

struct Runner {
    scheduler: Scheduler,
    began: Instant,
    connections: HashMap<Role, Connection>,
    host: mpsc::UnboundedSender<HostAction>,
    metrics: Metrics,
}

impl Runner {
    async fn run(
        mut self,
        mut from_host: mpsc::UnboundedReceiver<Event>,
        mut from_pods: mpsc::Receiver<Traffic>,
    ) {
        let mut share = Share::of(&self.metrics);
        let mut timer = pin!(sleep_until(self.began));
        loop {
            let wake = self.scheduler.next_wake().and_then(|at| self.began.checked_add(at));
            if let Some(wake) = wake.filter(|wake| *wake != timer.deadline()) {
                timer.as_mut().reset(wake);
            }
            tokio::select! {
                event = from_host.recv() => match event {
                    Some(event) => self.handle(event),
                    None => return,
                },
                Some(traffic) = from_pods.recv() => self.receive(traffic).await,
                () = &mut timer, if wake.is_some() => self.handle(Event::Wake),
            }
            share.update(self.scheduler.load(), self.connections.len());
        }
    }

    async fn receive(&mut self, traffic: Traffic) {
        match traffic {
            Traffic::Opened(role, connection) => {
                if self.current(role) > Some(connection.serial) {
                    return;
                }
                self.connections.insert(role, connection);
                if let Role::Executor(id) = role {
                    let _ = self.host.send(HostAction::ExecutorReported(id));
                }
            }
            Traffic::Events(role, serial, events) => {
                for event in events {
                    if self.current(role) != Some(serial) {
                        break;
                    }
                    self.handle(event);
                    // However long the batch, other applications get their turn on this thread.
                    consume_budget().await;
                }
            }
            Traffic::Closed(role, serial) => {
                if self.current(role) == Some(serial) {
                    self.disconnect(role);
                }
            }
        }
    }

    fn current(&self, role: Role) -> Option<Serial> {
        self.connections.get(&role).map(|connection| connection.serial)
    }

    fn disconnect(&mut self, role: Role) {
        if self.connections.remove(&role).is_some() {
            self.handle(match role {
                Role::Driver => Event::DriverDisconnected,
                Role::Executor(id) => Event::ExecutorDisconnected(id),
            });
        }
    }

    fn handle(&mut self, event: Event) {
        let mut clogged = None;
        let mut connection = |role| {
            let connection = self.connections.get(&role)?;
            if connection.is_clogged() {
                clogged = Some(role);
            }
            Some(connection)
        };
        let ask = |action| drop(self.host.send(action));
        for action in self.scheduler.handle(self.began.elapsed(), event) {
            match action {
                Action::ToDriver(message) => {
                    if let Some(driver) = connection(Role::Driver) {
                        driver.send_to_driver(ToDriver { message: Some(message) });
                    }
                }
                Action::ToExecutor(id, message) => {
                    if let Some(executor) = connection(Role::Executor(id)) {
                        executor.send_to_executor(ToExecutor { message: Some(message) });
                    }
                }
                Action::SetTarget(count) => ask(HostAction::SetTarget(count)),
                Action::RemoveExecutor(id, why) => ask(HostAction::RemoveExecutor(id, why)),
                Action::StartSpeculationPod(pod) => ask(HostAction::StartSpeculationPod(pod)),
                Action::CancelSpeculationPod(pod) => ask(HostAction::CancelSpeculationPod(pod)),
                Action::Warn(warning) => ask(HostAction::Warn(warning)),
                Action::Observe(observation) => self.metrics.observe(observation),
            }
        }
        if let Some(role) = clogged {
            tracing::warn!("hanging up on {role}, which does not read its messages");
            self.disconnect(role);
        }
    }
}
