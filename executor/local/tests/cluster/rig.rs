//! A host that the tests steer by hand: it starts, kills and restarts executors and the scheduler.

use std::collections::HashMap;
use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use firesteel_jobs::Jobs;
use firesteel_protocol::{Authority, Environment, Identity, Membership, Role};
use firesteel_service::{
    Application, ApplicationSpec, Authenticator, Event, HostAction, HostActions, Metrics, Pod,
    Refusal, Service,
};
use firesteel_settings::{GIB, Settings};
use prometheus::Registry;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::engine::Closures;

pub const SUBMISSION: &str = "ours";

/// Runs a test, which fails if it hangs.
pub fn run(test: impl Future<Output = ()>) {
    let limit = Duration::from_secs(60);
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    runtime.block_on(async { timeout(limit, test).await.expect("the test hangs") });
}

pub async fn eventually(mut holds: impl FnMut() -> bool) {
    while !holds() {
        sleep(Duration::from_millis(5)).await;
    }
}

pub struct Rig {
    pub engine: Closures,
    pub service: Service,
    /// When the current scheduler's Lease runs out.
    pub leads_until: watch::Sender<Instant>,
    authority: Arc<Authority>,
    settings: Settings,
    address: SocketAddr,
    term: u32,
    leader: Option<Leader>,
    executors: HashMap<u32, Process>,
    folder: TempDir,
}

struct Leader {
    application: Application,
    actions: HostActions,
    server: AbortOnDropHandle<()>,
}

/// An executor on a runtime of its own, so that all its sockets close when it is killed.
struct Process {
    runtime: Option<Runtime>,
    leave: Option<oneshot::Sender<()>>,
    ended: AbortOnDropHandle<()>,
}

impl Drop for Process {
    fn drop(&mut self) {
        let runtime = self.runtime.take();
        std::thread::spawn(move || drop(runtime)).join().unwrap();
    }
}

impl Rig {
    /// With executors numbered from 1, of one slot each, that have all reported.
    pub async fn start(executors: u32, settings: &[(&str, &str)]) -> (Self, Jobs) {
        let authority = Arc::new(Authority::generate().unwrap());
        let mut rig = Self {
            engine: Closures::default(),
            service: service(&authority, 0),
            leads_until: watch::Sender::new(Instant::now()),
            authority,
            settings: settings.iter().copied().collect(),
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            term: 0,
            leader: None,
            executors: HashMap::new(),
            folder: tempfile::tempdir().unwrap(),
        };
        rig.restart_scheduler().await;
        for id in 1..=executors {
            rig.start_executor(id).await;
        }
        let jobs = Jobs::connect(&rig.join(SUBMISSION, 0).await.into(), vec![]).await.unwrap();
        (rig, jobs)
    }

    /// A new scheduler, which knows nothing but where the executors are.
    pub async fn restart_scheduler(&mut self) {
        if let Some(Leader { server, .. }) = self.leader.take() {
            server.abort();
            let _ = server.await;
        }
        let listener = TcpListener::bind(self.address).await.unwrap();
        self.address = listener.local_addr().unwrap();
        self.term += 1;
        self.leads_until = watch::Sender::new(Instant::now() + Duration::from_secs(3600));
        self.service =
            service(&self.authority, self.term).leading_until(self.leads_until.subscribe());
        let running: Vec<_> = self.executors.keys().copied().collect();
        let spec = ApplicationSpec {
            submission: SUBMISSION.into(),
            settings: self.settings.clone(),
            running: running.clone(),
            ..ApplicationSpec::default()
        };
        let (application, actions) = self.service.open(spec).unwrap();
        let service = self.service.clone();
        let server = tokio::spawn(async move { service.serve(listener).await.unwrap() });
        self.leader = Some(Leader { application, actions, server: AbortOnDropHandle::new(server) });
        running.into_iter().for_each(|id| self.place(id));
    }

    pub async fn start_executor(&mut self, id: u32) {
        let (environment, engine) = (self.environment(SUBMISSION, id), self.engine.factory());
        let (dirs, (leave, left)) = (vec![self.folder.path().to_owned()], oneshot::channel());
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let ended = AbortOnDropHandle::new(runtime.spawn(async move {
            let executor = Membership::join(&environment).await.unwrap();
            firesteel_worker::run(executor, dirs, GIB, engine, async { drop(left.await) })
                .await
                .unwrap();
        }));
        self.executors.insert(id, Process { runtime: Some(runtime), leave: Some(leave), ended });
        self.place(id);
        let actions = &mut self.leader.as_mut().unwrap().actions;
        while actions.recv().await.unwrap() != HostAction::ExecutorReported(id) {}
    }

    /// Its process dies, and its files stay.
    pub fn crash(&mut self, id: u32) {
        self.executors.remove(&id);
        self.tell(Event::Restarted { executor: id, out_of_memory: false });
    }

    /// Its pod is deleted without warning.
    pub fn lose(&mut self, id: u32) {
        self.executors.remove(&id);
        self.tell(Event::Gone { executor: id, blamed: false });
    }

    /// It is sent SIGTERM, and this waits until it has exited.
    pub async fn terminate(&mut self, id: u32) {
        let process = self.executors.get_mut(&id).unwrap();
        process.leave = None;
        (&mut process.ended).await.unwrap();
        self.lose(id);
    }

    /// The executor's shuffle files that end in `extension`.
    pub fn files(&self, id: u32, extension: &str) -> Vec<PathBuf> {
        let folder = self.folder.path().join(format!("firesteel-{SUBMISSION}-{id}/shuffle"));
        let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
    }

    /// As the driver if `id` is 0, and otherwise as that executor.
    pub async fn join(&self, submission: &str, id: u32) -> Membership {
        Membership::join(&self.environment(submission, id)).await.unwrap()
    }

    pub fn environment(&self, submission: &str, id: u32) -> Environment {
        let token = format!("{submission} {id}");
        let token_file = self.folder.path().join(&token);
        fs::write(&token_file, token).unwrap();
        let authority = self.authority.certificate_pem().into();
        Environment {
            operator: self.address.to_string(),
            authority,
            token_file,
            address: self.address.ip(),
        }
    }

    fn place(&self, executor: u32) {
        let host = format!("node-{executor}");
        self.tell(Event::Placed { executor, host, rack: None, speculation: None });
    }

    fn tell(&self, event: Event) {
        self.leader.as_ref().unwrap().application.tell(event);
    }
}

fn service(authority: &Arc<Authority>, term: u32) -> Service {
    let metrics = Metrics::register(&Registry::new()).unwrap();
    Service::new(authority.clone(), Arc::new(PlainTokens), metrics, term)
}

struct PlainTokens;

#[async_trait]
impl Authenticator for PlainTokens {
    async fn authenticate(&self, token: &str) -> Result<Pod, Refusal> {
        let (submission, id) =
            token.split_once(' ').ok_or(Refusal::Invalid("no such pod".into()))?;
        let role = if id == "0" { Role::Driver } else { Role::Executor(id.parse().unwrap()) };
        Ok(Pod { identity: Identity { submission: submission.into(), role }, slots: 1 })
    }
}
