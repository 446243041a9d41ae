//! A host for one application on this machine: the service on loopback, with random tokens.

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use firesteel_protocol::join::Program;
use firesteel_protocol::{Authority, AuthorityError, Environment, Identity, Role};
use firesteel_scheduler::{Event, ExecutorId};
use firesteel_settings::Settings;
use parking_lot::Mutex;
use prometheus::Registry;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::{
    Application, ApplicationSpec, Authenticator, HostAction, HostActions, Metrics, OpenError, Pod,
    Refusal, Service,
};

/// Each local run has an authority of its own, so its submission needs no other name.
const SUBMISSION: &str = "local";

/// Why a local run could not start, or could not admit a driver or an executor.
#[derive(Debug, thiserror::Error)]
pub enum LocalError {
    /// The scheduler could not open a port.
    #[error("cannot listen on loopback: {0}")]
    Listen(io::Error),
    /// A token's file could not be written.
    #[error("cannot write {0}: {1}")]
    Token(PathBuf, io::Error),
    /// The run's certificate authority could not be made.
    #[error(transparent)]
    Authority(#[from] AuthorityError),
    /// The metrics could not be registered.
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
    /// The scheduler has refused the application.
    #[error(transparent)]
    Open(#[from] OpenError),
}

/// Serves until it is dropped. Whoever owns it starts the driver and the executors.
pub struct LocalHost {
    application: Arc<Application>,
    tokens: Arc<Tokens>,
    authority: Arc<Authority>,
    address: SocketAddr,
    folder: PathBuf,
    last_executor: AtomicU32,
    _tasks: JoinSet<()>,
}

impl LocalHost {
    /// Token files go into `folder`, which the caller removes. Requests for speculation pods are
    /// declined, and are not among the actions.
    pub async fn start(
        settings: Settings,
        program: Program,
        folder: &Path,
    ) -> Result<(Self, HostActions), LocalError> {
        let (authority, tokens) = (Arc::new(Authority::generate()?), Arc::new(Tokens::default()));
        let metrics = Metrics::register(&Registry::new())?;
        let service = Service::new(authority.clone(), tokens.clone(), metrics, 1);
        let spec =
            ApplicationSpec { submission: SUBMISSION.into(), settings, program, running: vec![] };
        let (application, asked) = service.open(spec)?;
        let application = Arc::new(application);
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(LocalError::Listen)?;
        let address = listener.local_addr().map_err(LocalError::Listen)?;

        let (owner, actions) = mpsc::unbounded_channel();
        let mut tasks = JoinSet::new();
        tasks.spawn(decline_speculation_pods(asked, application.clone(), owner.clone()));
        tasks.spawn(async move {
            if let Err(error) = service.serve(listener).await {
                let _ =
                    owner.send(HostAction::Fail(format!("the scheduler cannot serve: {error}")));
            }
        });
        let (folder, last_executor) = (folder.to_owned(), AtomicU32::new(0));
        let host =
            Self { application, tokens, authority, address, folder, last_executor, _tasks: tasks };
        Ok((host, actions))
    }

    /// What the driver joins with.
    pub fn add_driver(&self) -> Result<Environment, LocalError> {
        self.admit(Role::Driver, 0)
    }

    /// Places a new executor on `host`. It joins with the same environment after a restart.
    pub fn add_executor(
        &self,
        slots: u32,
        host: &str,
    ) -> Result<(ExecutorId, Environment), LocalError> {
        let executor = self.last_executor.fetch_add(1, Ordering::Relaxed) + 1;
        let environment = self.admit(Role::Executor(executor), slots)?;
        self.tell(Event::Placed { executor, host: host.to_owned(), rack: None, speculation: None });
        Ok((executor, environment))
    }

    /// See [`Application::tell`].
    pub fn tell(&self, event: Event) {
        self.application.tell(event);
    }

    fn admit(&self, role: Role, slots: u32) -> Result<Environment, LocalError> {
        let token = Uuid::new_v4().to_string();
        let mut tokens = self.tokens.0.lock();
        let token_file = self.folder.join(format!("token-{}", tokens.len()));
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&token_file);
        file.and_then(|mut file| file.write_all(token.as_bytes()))
            .map_err(|error| LocalError::Token(token_file.clone(), error))?;
        let identity = Identity { submission: SUBMISSION.into(), role };
        tokens.insert(token, Pod { identity, slots });
        Ok(Environment {
            operator: self.address.to_string(),
            authority: self.authority.certificate_pem().to_owned(),
            token_file,
            address: self.address.ip(),
        })
    }
}

/// One machine has no other node for a copy to run on.
async fn decline_speculation_pods(
    mut asked: HostActions,
    application: Arc<Application>,
    owner: mpsc::UnboundedSender<HostAction>,
) {
    while let Some(action) = asked.recv().await {
        match action {
            HostAction::StartSpeculationPod(pod) => application.tell(Event::NoOffer(pod.request)),
            HostAction::CancelSpeculationPod(_) | HostAction::Progress { .. } => {}
            action => drop(owner.send(action)),
        }
    }
}

#[derive(Default)]
struct Tokens(Mutex<HashMap<String, Pod>>);

#[async_trait]
impl Authenticator for Tokens {
    async fn authenticate(&self, token: &str) -> Result<Pod, Refusal> {
        let pod = self.0.lock().get(token).cloned();
        pod.ok_or_else(|| Refusal::Invalid("the token is not one of this run's".into()))
    }
}
