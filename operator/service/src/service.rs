//! The open applications of one leader, and the server through which their pods reach them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use firesteel_protocol::control::scheduler_server::SchedulerServer;
use firesteel_protocol::join::Program;
use firesteel_protocol::join::admission_server::AdmissionServer;
use firesteel_protocol::{Authority, AuthorityError, MAX_MESSAGE_BYTES};
use firesteel_scheduler::{Config, Start};
use firesteel_settings::{InvalidSetting, Settings};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tonic::Status;
use tonic::service::Routes;

use crate::connection::Traffic;
use crate::{Application, ApplicationSpec, Authenticator, HostActions, Metrics, runner};

/// A token and a public key. Anyone who can reach the port may send this much.
const MAX_JOIN_BYTES: usize = 64 << 10;
/// Batches that wait for a scheduler before its pods are made to wait instead.
const WAITING_BATCHES: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Setting(#[from] InvalidSetting),
    #[error("submission {0} is already open")]
    AlreadyOpen(String),
}

/// What the handlers need of an open application.
pub(crate) struct Opened {
    pub settings: Settings,
    pub program: Program,
    pub traffic: mpsc::Sender<Traffic>,
}

#[derive(Clone)]
pub struct Service {
    pub(crate) authority: Arc<Authority>,
    pub(crate) authenticator: Arc<dyn Authenticator>,
    pub(crate) term: u32,
    metrics: Metrics,
    applications: Arc<Mutex<HashMap<String, Arc<Opened>>>>,
}

impl Service {
    /// `term` is below 2^24, and above that of every earlier leader.
    pub fn new(
        authority: Arc<Authority>,
        authenticator: Arc<dyn Authenticator>,
        metrics: Metrics,
        term: u32,
    ) -> Self {
        Self { authority, authenticator, term, metrics, applications: Arc::default() }
    }

    /// Serves until dropped. Pods of an application that is not open keep trying.
    pub async fn serve(&self, listener: TcpListener) -> Result<(), AuthorityError> {
        let admission =
            AdmissionServer::new(self.clone()).max_decoding_message_size(MAX_JOIN_BYTES);
        let scheduler =
            SchedulerServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        self.authority
            .serve_as_scheduler(listener, Routes::new(admission).add_service(scheduler))
            .await
    }

    /// Starts an application's scheduler. Open a submission at most once in a term, since the term
    /// is what keeps two schedulers' attempt ids apart.
    pub fn open(&self, spec: ApplicationSpec) -> Result<(Application, HostActions), OpenError> {
        let ApplicationSpec { submission, settings, program, running } = spec;
        let config = Config::from_settings(&settings)?;
        let (traffic, from_pods) = mpsc::channel(WAITING_BATCHES);
        match self.applications.lock().entry(submission.clone()) {
            Entry::Occupied(_) => return Err(OpenError::AlreadyOpen(submission)),
            Entry::Vacant(place) => place.insert(Arc::new(Opened { settings, program, traffic })),
        };
        let seed = RandomState::new().hash_one(&submission);
        let start = Start { term: self.term, seed, running };
        let (events, from_host) = mpsc::unbounded_channel();
        let actions = runner::spawn(config, start, self.metrics.clone(), from_host, from_pods);
        Ok((Application { service: self.clone(), submission, events }, actions))
    }

    pub(crate) fn close(&self, submission: &str) {
        self.applications.lock().remove(submission);
    }

    /// The refusal is never final: a new leader serves before it has opened every application.
    pub(crate) fn find(&self, submission: &str) -> Result<Arc<Opened>, Status> {
        let opened = self.applications.lock().get(submission).cloned();
        let running = opened.filter(|opened| !opened.traffic.is_closed());
        running.ok_or_else(|| Status::unavailable("the application is not open here"))
    }
}
