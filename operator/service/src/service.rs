//! The open applications of one leader, and the server through which their pods reach them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Instant;

use firesteel_protocol::control::scheduler_server::SchedulerServer;
use firesteel_protocol::join::Program;
use firesteel_protocol::join::admission_server::AdmissionServer;
use firesteel_protocol::{Authority, AuthorityError, MAX_MESSAGE_BYTES};
use firesteel_scheduler::{Config, Start};
use firesteel_settings::{InvalidSetting, Settings};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tonic::Status;
use tonic::service::Routes;

use crate::connection::Traffic;
use crate::{Application, ApplicationSpec, Authenticator, HostActions, Metrics, runner};

/// A token and a public key. Anyone who can reach the port may send this much.
const MAX_JOIN_BYTES: usize = 64 << 10;
/// Batches that wait for a scheduler before its pods are made to wait instead.
const WAITING_BATCHES: usize = 16;

/// Why an application's scheduler was not started.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// A scheduling setting is malformed, or contradicts another.
    #[error(transparent)]
    Setting(#[from] InvalidSetting),
    /// This submission has a scheduler here already.
    #[error("submission {0} is already open")]
    AlreadyOpen(String),
}

/// What the handlers need of an open application.
pub(crate) struct Opened {
    pub settings: Settings,
    pub program: Program,
    pub traffic: mpsc::Sender<Traffic>,
    /// When the driver was last greeted, which confirms its run.
    confirmed_at: Mutex<Option<Instant>>,
}

/// Admits pods and connects them to their applications' schedulers. Clones share the applications.
#[derive(Clone)]
pub struct Service {
    pub(crate) authority: Arc<Authority>,
    pub(crate) authenticator: Arc<dyn Authenticator>,
    pub(crate) term: u32,
    /// When this leader's Lease runs out. A host that is not elected has none.
    leads_until: Option<watch::Receiver<Instant>>,
    metrics: Metrics,
    applications: Arc<Mutex<HashMap<String, Arc<Opened>>>>,
}

impl Service {
    /// A service with no applications. `term` is below 2^24, and above that of every earlier
    /// leader.
    pub fn new(
        authority: Arc<Authority>,
        authenticator: Arc<dyn Authenticator>,
        metrics: Metrics,
        term: u32,
    ) -> Self {
        let (leads_until, applications) = (None, Arc::default());
        Self { authority, authenticator, term, leads_until, metrics, applications }
    }

    /// Confirms no run after the time that `deadline` holds. A leader that was frozen may answer
    /// requests before it notices that it has been deposed.
    pub fn leading_until(self, deadline: watch::Receiver<Instant>) -> Self {
        Self { leads_until: Some(deadline), ..self }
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
            Entry::Vacant(place) => {
                let confirmed_at = Mutex::default();
                place.insert(Arc::new(Opened { settings, program, traffic, confirmed_at }))
            }
        };
        let seed = RandomState::new().hash_one(&submission);
        let start = Start { term: self.term, seed, running };
        let (events, from_host) = mpsc::unbounded_channel();
        let actions = runner::spawn(config, start, self.metrics.clone(), from_host, from_pods);
        Ok((Application { service: self.clone(), submission, events }, actions))
    }

    /// Returns when the submission's run was last confirmed.
    pub(crate) fn close(&self, submission: &str) -> Option<Instant> {
        let closed = self.applications.lock().remove(submission)?;
        *closed.confirmed_at.lock()
    }

    /// Notes that the submission's driver is about to be greeted, or refuses that for now.
    pub(crate) fn confirm(&self, submission: &str) -> Result<(), Status> {
        // Under this lock, `close` either sees the confirmation or prevents it.
        let applications = self.applications.lock();
        let (opened, now) = (applications.get(submission).ok_or_else(not_open)?, Instant::now());
        if self.leads_until.as_ref().is_some_and(|deadline| *deadline.borrow() <= now) {
            return Err(Status::unavailable("this replica no longer leads"));
        }
        *opened.confirmed_at.lock() = Some(now);
        Ok(())
    }

    /// The refusal is never final: a new leader serves before it has opened every application.
    pub(crate) fn find(&self, submission: &str) -> Result<Arc<Opened>, Status> {
        let opened = self.applications.lock().get(submission).cloned();
        let running = opened.filter(|opened| !opened.traffic.is_closed());
        running.ok_or_else(not_open)
    }
}

fn not_open() -> Status {
    Status::unavailable("the application is not open here")
}
