//! Kubernetes events about applications. They are written in the background, and may be dropped.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::Instant;

const QUEUE_LENGTH: usize = 8192;
const WRITES_AT_ONCE: usize = 2;
const MAX_MESSAGE_BYTES: usize = 1024;
/// The most events of one application in a minute, so that it cannot crowd out others or fill etcd.
const MAX_PER_MINUTE: u32 = 100;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
}

impl Note {
    pub fn normal(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { is_warning: false, reason: reason.into(), message: message.into() }
    }

    pub fn warning(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { is_warning: true, ..Self::normal(reason, message) }
    }
}

/// An event that waits. It takes a fraction of the room that an [`Event`] does.
type Entry = (Arc<ObjectReference>, Timestamp, Note);

#[derive(Clone)]
pub struct Recorder(mpsc::Sender<Entry>);

impl Recorder {
    pub fn start(client: Client, tasks: &mut JoinSet<()>) -> Self {
        let (sender, mut queue) = mpsc::channel::<Entry>(QUEUE_LENGTH);
        let events = futures::stream::poll_fn(move |context| queue.poll_recv(context));
        tasks.spawn(events.for_each_concurrent(WRITES_AT_ONCE, move |entry| {
            let event = event(entry);
            let namespace = event.metadata.namespace.as_deref().unwrap_or_default();
            let events = Api::namespaced(client.clone(), namespace);
            async move {
                if let Err(error) = events.create(&PostParams::default(), &event).await {
                    tracing::warn!("cannot write an event: {error}");
                }
            }
        }));
        Self(sender)
    }

    pub fn journal(&self, subject: ObjectReference) -> Journal {
        Journal { recorder: self.clone(), subject: subject.into(), minute: (Instant::now(), 0) }
    }
}

/// One application's events.
pub struct Journal {
    recorder: Recorder,
    subject: Arc<ObjectReference>,
    /// When the current minute began, and the events in it.
    minute: (Instant, u32),
}

impl Journal {
    /// Writes an event of a kind that can repeat, unless the application has had too many this
    /// minute.
    pub fn write_unless_flooded(&mut self, note: Note) {
        if self.minute.0.elapsed() > Duration::from_secs(60) {
            self.minute = (Instant::now(), 0);
        }
        if self.minute.1 < MAX_PER_MINUTE {
            self.minute.1 += 1;
            self.write(note);
        }
    }

    pub fn write(&self, note: Note) {
        let message = firesteel_settings::redact(&note.message);
        let message = message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned();
        let entry = (self.subject.clone(), Timestamp::now(), Note { message, ..note });
        if self.recorder.0.try_send(entry).is_err() {
            tracing::warn!("dropping an event, as too many are waiting");
        }
    }
}

fn event((subject, time, Note { is_warning, reason, message }): Entry) -> Event {
    let name = subject.name.as_deref().unwrap_or_default();
    // The name orders the events of one second.
    let name = format!("{}.{:x}", &name[..name.floor_char_boundary(200)], time.as_nanosecond());
    let namespace = subject.namespace.clone();
    Event {
        metadata: ObjectMeta { name: Some(name), namespace, ..Default::default() },
        involved_object: Arc::unwrap_or_clone(subject),
        type_: Some(if is_warning { "Warning" } else { "Normal" }.into()),
        reason: Some(reason),
        message: Some(message),
        source: Some(EventSource { component: Some("firesteel".into()), host: None }),
        first_timestamp: Some(Time(time)),
        last_timestamp: Some(Time(time)),
        count: Some(1),
        ..Default::default()
    }
}
