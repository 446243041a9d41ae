//! The loop that reconciles one application.

use std::future::pending;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel_crds::{Application, SparkApplication, SparkApplicationStatus, State};
use firesteel_pods::labels::Purpose;
use firesteel_settings::redact;
use k8s_openapi::jiff::Timestamp;
use kube::{Api, Client};
use serde_json::Value;
use tokio::time::sleep;
use tracing::Instrument;

use super::announce::announce;
use super::lifecycle::{self, Step};
use super::manifest::Manifest;
use super::stored::Stored;
use super::succession::Succession;
use crate::alarm::Alarm;
use crate::events::{Journal, Note};
use crate::leader::Leader;
use crate::metrics::Series;
use crate::objects::{self, Backoff, Versions};
use crate::pod_api::{Dismissal, PodApi};
use crate::refusal::{only, unless_gone};
use crate::run::{Ending, Run};
use crate::user_object::UserObject;

/// A text may quote the manifest, and the two must fit in etcd together.
const MAX_TEXT_BYTES: usize = 8 << 10;
const LAST_DRIVER: &str = "the last driver to pause, since it is not known to have ended";

pub struct Reconciler {
    leader: Arc<Leader>,
    changes: Versions<Manifest>,
    manifest: Arc<Manifest>,
    status: SparkApplicationStatus,
    stored: Stored,
    run: Option<Box<Run>>,
    succession: Succession,
    series: Series,
    pods: PodApi,
    journal: Journal,
}

impl Reconciler {
    pub fn new(leader: Arc<Leader>, changes: Versions<Manifest>, status: &Value) -> Self {
        let (manifest, stored) = (changes.borrow().clone(), Stored::new(status));
        let (namespace, mut status) = (&manifest.owner.namespace, stored.status.clone());
        lifecycle::adopt(&mut status, &manifest.lifecycle_spec);
        Self {
            series: leader.metrics.kubeflow.series(namespace, &manifest.labels, manifest.created),
            pods: PodApi::new(&leader, &manifest.owner),
            journal: leader.recorder.journal(manifest.reference.clone()),
            stored,
            run: None,
            succession: Succession::inherited(&status, Instant::now()),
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
        self.weigh(&self.stored.status, 1);
        self.reconcile().instrument(tracing::info_span!("application", name)).await;

        self.leader.cluster.unsubscribe(&owner);
        self.weigh(&self.stored.status, -1);
        self.enter(State::Invalidating, Timestamp::now());
        if let Err(error) = Box::pin(self.sweep(&mut Alarm::at(Timestamp::now()))).await {
            tracing::warn!("leaving the pods of {name} to the garbage collector: {error}");
        }
        // Nobody else would take out one that the watch never shows.
        let cluster = &self.leader.cluster;
        for observed in
            cluster.pods_of(&owner).iter().filter(|observed| observed.pod.is_unconfirmed)
        {
            cluster.set_pod(observed.pod.uid.clone(), None);
        }
    }

    async fn reconcile(&mut self) {
        let bell = self.leader.cluster.subscribe(&self.manifest.owner);
        let mut backoff = Backoff::default();
        while self.changes.has_changed().is_ok() {
            self.manifest = self.changes.borrow_and_update().clone();
            let mut alarm = Alarm::at(Timestamp::now());
            // Boxed, so that a waiting application does not hold the room that a pass needs.
            if !backoff.try_pass(Box::pin(self.pass(&mut alarm))).await {
                continue;
            }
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
            let has_pods = !self.leader.cluster.pods_of(&self.manifest.owner).is_empty();
            let mut step =
                lifecycle::next(&self.status, &self.manifest.lifecycle_spec, has_pods, alarm);
            if step == Step::Submit && self.waits_for_last_driver(alarm) {
                step = Step::Stay;
            }
            if step != Step::Enter(State::Invalidating) {
                self.status.observed_generation = self.manifest.generation;
            }
            self.store().await?;
            match step {
                Step::Stay => break,
                Step::Enter(state) => self.enter(state, alarm.now),
                Step::Submit => self.submit(alarm.now),
                Step::Follow => match self.follow(alarm).await? {
                    Some(ending) => self.end(ending, alarm.now),
                    None => return self.store().await,
                },
                Step::Delete => {
                    let this = only(&self.manifest.owner.uid);
                    let outcome =
                        self.api(&self.leader.client).delete(&self.manifest.name, &this).await;
                    return Ok(unless_gone(outcome.map(drop))?);
                }
            }
        }
        self.pods.confirm(&self.leader.cluster.pods_of(&self.manifest.owner), alarm).await?;
        Ok(self.sweep(alarm).await?)
    }

    /// Whether the last driver may still be at work, which the status then says. A pod that was
    /// deleted by force is gone before its process is.
    fn waits_for_last_driver(&mut self, alarm: &mut Alarm) -> bool {
        let has_exited = self.leader.cluster.driver_has_exited(&self.manifest.owner);
        let Some(wait) = self.succession.wait(has_exited, Instant::now()) else { return false };
        alarm.ring_in(wait);
        self.status.waiting_for = Some(LAST_DRIVER.into());
        true
    }

    fn submit(&mut self, now: Timestamp) {
        lifecycle::submit(&mut self.status, &self.manifest.lifecycle_spec, now);
        if let Ok((_, application)) = &self.manifest.meaning {
            self.status.engine = Some(application.engine);
            self.status.engine_reason = Some(application.engine_reason.clone());
        }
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

    fn open(&self) -> Result<Box<Run>, String> {
        let open = || {
            let (resource, application) = self.manifest.meaning.as_ref().map_err(Clone::clone)?;
            let (leader, owner) = (self.leader.clone(), self.manifest.owner.clone());
            if self.status.engine.is_none_or(|engine| engine == application.engine) {
                return Run::open(
                    leader,
                    owner,
                    self.manifest.created,
                    resource,
                    application,
                    &self.status,
                );
            }
            // A submission keeps its engine, whatever a later operator would choose.
            let mut resource = resource.clone();
            resource.spec.engine = self.status.engine;
            let application = Application::resolve(&resource, &leader.installation.native_images)?;
            Run::open(leader, owner, self.manifest.created, &resource, &application, &self.status)
        };
        open().map(Box::new).map_err(|why| why.to_string())
    }

    async fn follow(&mut self, alarm: &mut Alarm) -> anyhow::Result<Option<Ending>> {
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
        self.status.application_state.error_message = error.map(|message| redact(&message).into());
        self.enter(state, now);
    }

    fn enter(&mut self, state: State, now: Timestamp) {
        if let Some(run) = self.run.take() {
            self.succession.run_ended(run.end(&mut self.status));
        }
        lifecycle::enter(&mut self.status, state, now);
    }

    /// Stops every pod, while no run is active.
    async fn sweep(&mut self, alarm: &mut Alarm) -> kube::Result<()> {
        let lifecycle_spec = &self.manifest.lifecycle_spec;
        let keeps_driver = lifecycle::keeps_driver(self.status.application_state.state);
        let pods = self.leader.cluster.pods_of(&self.manifest.owner);
        let dismissals = pods.into_iter().filter_map(|observed| {
            let (keep, grace) = match observed.pod.purpose {
                Purpose::Driver => (keeps_driver, None),
                Purpose::Executor => {
                    (keeps_driver && lifecycle_spec.keeps_executors, lifecycle_spec.last_grace)
                }
                Purpose::Speculation => (false, lifecycle_spec.last_grace),
                Purpose::Placeholder => (false, None),
            };
            let how = Dismissal::of(&observed, keep, grace)
                .or_else(|| Dismissal::if_overdue(&observed, alarm))?;
            Some((observed.pod, how))
        });
        self.pods.dismiss(dismissals.collect()).await
    }

    async fn store(&mut self) -> anyhow::Result<()> {
        let state = self.status.application_state.state;
        // Airflow takes an empty state for a started application.
        if state == State::New {
            return Ok(());
        }
        let pods = self.leader.cluster.pods_of(&self.manifest.owner);
        let is_ready = pods
            .iter()
            .any(|observed| observed.pod.purpose == Purpose::Driver && observed.pod.is_ready);
        let SparkApplicationStatus { application_state, engine_reason, waiting_for, .. } =
            &mut self.status;
        for text in [&mut application_state.error_message, engine_reason, waiting_for] {
            text.iter_mut()
                .for_each(|text| text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES)));
        }
        self.stored.describe(&mut self.status, is_ready);
        if !state.is_final() || self.status != self.stored.status {
            self.status.leader_term = Some(self.leader.term);
        }
        if self.status != self.stored.status {
            let is_first = self.stored.status.application_state.state == State::New;
            let api = self.api(if is_first { &self.leader.express } else { &self.leader.client });
            let old = self.stored.replace(&api, &self.manifest, &self.status).await?;
            self.weigh(&old, -1);
            self.weigh(&self.status, 1);
            announce((&old, &self.status), &mut self.journal, &self.series);
        }
        Ok(())
    }

    fn api(&self, client: &Client) -> Api<UserObject> {
        objects::api::<SparkApplication>(client, Some(&self.manifest.owner.namespace))
    }

    /// Adds the application to the gauges, or with a `sign` of -1 takes it out.
    fn weigh(&self, status: &SparkApplicationStatus, sign: i64) {
        self.series.weigh(status, sign);
        self.leader.metrics.waiting.add(sign * i64::from(status.waiting_for.is_some()));
    }
}
