//! The task that owns one application's scheduler: it supplies the clock, and carries out actions.
//!
//! A pod has at most one current connection. Nothing from an earlier one reaches the scheduler.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;

use firesteel_protocol::Role;
use firesteel_protocol::control::{ToDriver, ToExecutor, from_executor, to_driver};
use firesteel_scheduler::{Action, Config, Event, Scheduler, Start};
use futures::FutureExt;
use tokio::sync::mpsc;
use tokio::task::coop::consume_budget;
use tokio::time::{Duration, Instant, sleep_until};

use crate::chronicle::ChronicleBuffer;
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
            share: Share::of(&metrics),
            chronicle: ChronicleBuffer::new(),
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
    share: Share,
    chronicle: ChronicleBuffer,
    host: mpsc::UnboundedSender<HostAction>,
    metrics: Metrics,
}

impl Runner {
    async fn run(
        mut self,
        mut from_host: mpsc::UnboundedReceiver<Event>,
        mut from_pods: mpsc::Receiver<Traffic>,
    ) {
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
            if self.chronicle.is_due() {
                tell(&mut self.chronicle, self.connections.get(&Role::Driver));
                self.tell_progress();
            }
            self.share.update(self.scheduler.load(), self.connections.len());
        }
    }

    async fn receive(&mut self, traffic: Traffic) {
        match traffic {
            Traffic::Events(role, serial, opened, events) => {
                if let Some(connection) = opened.filter(|_| self.current(role) < Some(serial)) {
                    self.connections.insert(role, connection);
                    if let Role::Executor(id) = role {
                        let _ = self.host.send(HostAction::ExecutorReported(id));
                    }
                }
                for event in events {
                    if self.current(role) != Some(serial) {
                        break;
                    }
                    if let Event::Executor(_, from_executor::Message::Heartbeat(heartbeat)) = &event
                    {
                        self.share.set_usage(role, heartbeat.usage);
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

    fn tell_progress(&self) {
        let load = self.scheduler.load();
        let left = if load.jobs == 0 { 0 } else { load.pending_tasks + load.attempts } as u64;
        let _ = self.host.send(HostAction::Progress { done: self.chronicle.tasks_done, left });
    }

    fn disconnect(&mut self, role: Role) {
        self.share.set_usage(role, None);
        if self.connections.remove(&role).is_some() {
            self.handle(match role {
                Role::Driver => Event::DriverDisconnected,
                Role::Executor(id) => Event::ExecutorDisconnected(id),
            });
        }
    }

    fn handle(&mut self, event: Event) {
        let (mut clogged, mut has_job_ended, now) = (None, false, Instant::now());
        let mut connection = |role| {
            let connection = self.connections.get(&role)?;
            if connection.is_clogged() {
                clogged = Some(role);
            }
            Some(connection)
        };
        let ask = |action| drop(self.host.send(action));
        for action in self.scheduler.handle(now - self.began, event) {
            match action {
                Action::Chronicle(happening) => {
                    self.metrics.observe_happening(&happening);
                    self.chronicle.add(now, happening);
                }
                Action::ToDriver(message) => {
                    if matches!(message, to_driver::Message::JobEnded(_)) {
                        has_job_ended = true;
                        tell(&mut self.chronicle, connection(Role::Driver));
                    }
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
        if has_job_ended {
            self.tell_progress();
        }
        if let Some(role) = clogged {
            tracing::warn!("hanging up on {role}, which does not read its messages");
            self.disconnect(role);
        }
    }
}

fn tell(chronicle: &mut ChronicleBuffer, driver: Option<&Connection>) {
    let message = Some(to_driver::Message::Chronicle(chronicle.take()));
    if let Some(driver) = driver {
        driver.send_to_driver(ToDriver { message });
    }
}
