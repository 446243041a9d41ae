//! The loop that reconciles one application.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use firesteel_crds::{SparkApplicationStatus, State};
use firesteel_pods::labels::Purpose;
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use kube::api::{DynamicObject, Patch, PatchParams};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use super::announce::announce;
use super::applications;
use super::lifecycle::{self, Step};
use super::manifest::Manifest;
use crate::alarm::Alarm;
use crate::events::{Journal, Note};
use crate::leader::Leader;
use crate::pod_api::{Dismissal, PodApi, only, unless_gone};
use crate::run::{Ending, Run};

const PASS_TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(15);

pub struct Reconciler {
    leader: Arc<Leader>,
    changes: watch::Receiver<Arc<Manifest>>,
    manifest: Arc<Manifest>,
    status: SparkApplicationStatus,
    stored: SparkApplicationStatus,
    run: Option<Run>,
    api: Api<DynamicObject>,
    pods: PodApi,
    journal: Journal,
}

impl Reconciler {
    pub fn new(
        leader: Arc<Leader>,
        changes: watch::Receiver<Arc<Manifest>>,
        status: SparkApplicationStatus,
    ) -> Self {
        let manifest = changes.borrow().clone();
        Self {
            api: applications(&leader, Some(&manifest.owner.namespace)),
            pods: PodApi::new(&leader.client, leader.cluster.clone(), &manifest.owner),
            journal: leader.recorder.journal(manifest.reference.clone()),
            stored: status.clone(),
            run: None,
            status,
            manifest,
            changes,
            leader,
        }
    }

    /// Returns once the object has been deleted.
    pub async fn run(mut self) {
        let owner = self.manifest.owner.clone();
        let name = format!("{}/{}", owner.namespace, self.manifest.name);
        self.leader.metrics.weigh(&self.stored, 1);
        self.reconcile().instrument(tracing::info_span!("application", name)).await;

        self.leader.cluster.unsubscribe(&owner);
        self.leader.metrics.weigh(&self.stored, -1);
        self.enter(State::Invalidating, Timestamp::now());
        if let Err(error) = self.sweep().await {
            tracing::warn!("leaving the pods of {name} to the garbage collector: {error}");
        }
    }

    async fn reconcile(&mut self) {
        let bell = self.leader.cluster.subscribe(&self.manifest.owner);
        let mut retry = FIRST_RETRY;
        while self.changes.has_changed().is_ok() {
            self.manifest = self.changes.borrow_and_update().clone();
            let mut alarm = Alarm::at(Timestamp::now());
            let outcome = timeout(PASS_TIMEOUT, self.pass(&mut alarm)).await;
            if let Err(error) = outcome.unwrap_or_else(|late| Err(late.into())) {
                tracing::warn!("trying again in {retry:?}: {error}");
                sleep(retry).await;
                retry = LONGEST_RETRY.min(2 * retry);
                continue;
            }
            retry = FIRST_RETRY;
            let requests = async {
                match &mut self.run {
                    Some(run) => run.await_request().await,
                    None => pending().await,
                }
            };
            tokio::select! {
                _ = self.changes.changed() => {}
                () = bell.notified() => {}
                () = requests => {}
                () = sleep(alarm.next().unwrap_or(Duration::MAX)) => {}
            }
        }
    }

    async fn pass(&mut self, alarm: &mut Alarm) -> anyhow::Result<()> {
        loop {
            self.store().await?;
            let has_pods = !self.leader.cluster.pods_of(&self.manifest.owner).is_empty();
            match lifecycle::next(&self.status, &self.manifest.wishes, has_pods, alarm) {
                Step::Stay => break,
                Step::Enter(state) => self.enter(state, alarm.now),
                Step::Submit => self.submit(alarm.now),
                Step::Follow => match self.follow(alarm).await? {
                    Some(ending) => self.end(ending, alarm.now),
                    None => return self.store().await,
                },
                Step::Delete => {
                    let this = only(&self.manifest.owner.uid);
                    let outcome = self.api.delete(&self.manifest.name, &this).await;
                    return Ok(unless_gone(outcome.map(drop))?);
                }
            }
        }
        self.pods.confirm(&self.leader.cluster.pods_of(&self.manifest.owner), alarm).await?;
        Ok(self.sweep().await?)
    }

    fn submit(&mut self, now: Timestamp) {
        lifecycle::submit(&mut self.status, &self.manifest.wishes, now);
        match self.open() {
            Ok(run) => self.run = Some(run),
            Err(reason) => return self.end(Ending::Refused(reason), now),
        }
        if let Ok((_, application)) = &self.manifest.meaning
            && !application.without_effect.is_empty()
        {
            let message =
                format!("These have no effect: {}", application.without_effect.join(", "));
            self.journal.write(Note::normal("SettingsWithoutEffect", message));
        }
    }

    fn open(&self) -> Result<Run, String> {
        let (resource, application) =
            self.manifest.meaning.as_ref().map_err(ToString::to_string)?;
        let (leader, owner) = (self.leader.clone(), self.manifest.owner.clone());
        Run::open(leader, owner, resource, application, &self.status).map_err(|why| why.to_string())
    }

    async fn follow(&mut self, alarm: &mut Alarm) -> kube::Result<Option<Ending>> {
        // An active application has no run yet under a new leader.
        let run = match self.run.take().map_or_else(|| self.open(), Ok) {
            Ok(run) => self.run.insert(run),
            Err(reason) => return Ok(Some(Ending::Failed(reason))),
        };
        run.step(&mut self.status, &mut self.pods, &mut self.journal, alarm).await
    }

    fn end(&mut self, ending: Ending, now: Timestamp) {
        let (state, error) = match ending {
            Ending::Succeeded => (State::Succeeding, None),
            Ending::Failed(error) => (State::Failing, Some(error)),
            Ending::Refused(error) => (State::SubmissionFailed, Some(error)),
        };
        self.status.application_state.error_message = error;
        self.enter(state, now);
    }

    fn enter(&mut self, state: State, now: Timestamp) {
        if let Some(run) = self.run.take() {
            run.end();
        }
        lifecycle::enter(&mut self.status, state, now);
    }

    /// Stops every pod, while no run is active.
    async fn sweep(&mut self) -> kube::Result<()> {
        let wishes = &self.manifest.wishes;
        let keeps_driver = lifecycle::keeps_driver(self.status.application_state.state);
        let pods = self.leader.cluster.pods_of(&self.manifest.owner);
        let dismissals = pods.into_iter().filter_map(|sighting| {
            let (keep, grace) = match sighting.pod.purpose {
                Purpose::Driver => (keeps_driver, None),
                Purpose::Executor => (keeps_driver && wishes.keeps_executors, wishes.last_grace),
                Purpose::Speculation => (false, wishes.last_grace),
                Purpose::Placeholder => (false, None),
            };
            Dismissal::of(&sighting, keep, grace).map(|how| (sighting.pod, how))
        });
        self.pods.dismiss(dismissals.collect()).await
    }

    async fn store(&mut self) -> anyhow::Result<()> {
        if self.status == self.stored {
            return Ok(());
        }
        // The test keeps this status off a later object of the same name.
        let patch = Patch::<()>::Json(serde_json::from_value(json!([
            {"op": "test", "path": "/metadata/uid", "value": self.manifest.owner.uid},
            {"op": "add", "path": "/status", "value": self.status},
        ]))?);
        self.api.patch_status(&self.manifest.name, &PatchParams::default(), &patch).await?;
        announce((&self.stored, &self.status), &mut self.journal, &self.leader.metrics);
        self.stored.clone_from(&self.status);
        Ok(())
    }
}
