//! One submission of an application: its scheduler, its claim on the market and its pods.
//!
//! Each step tells the scheduler what has happened to the pods, does what it has asked for, makes
//! the pods that have been granted and claims room for those that are still missing. On the JVM, Spark
//! schedules and makes the executors, and the run only watches them.

mod companions;
mod driver;
mod fleet;
mod launch;
mod member;
mod policy;
mod progress;
mod record;
mod starts;
#[cfg(test)]
mod tests;

use std::future::pending;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use firesteel_crds::{Application, Engine, SparkApplication, SparkApplicationStatus, State};
use firesteel_pods::labels::Purpose;
use firesteel_pods::{Blueprint, Submission};
use firesteel_service::{ApplicationSpec, Event, HostAction, HostActions};
use k8s_openapi::jiff::Timestamp;

use self::fleet::Fleet;
use self::launch::Setback;
use self::policy::Policy;
pub use self::policy::keeps_ended_executors;
use self::progress::ProgressTracker;
use self::starts::Starts;
use crate::alarm::Alarm;
use crate::cluster::{ObservedPod, Owner, Phase};
use crate::events::Journal;
use crate::leader::Leader;
use crate::offers::{Claim, Shapes};
use crate::pod_api::PodApi;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    Failed(String),
    /// It never got a driver.
    Refused(String),
}

pub struct Run {
    leader: Arc<Leader>,
    owner: Owner,
    name: String,
    submission: String,
    created: Timestamp,
    blueprint: Blueprint,
    shapes: Arc<Shapes>,
    policy: Policy,
    /// The run's scheduler and its requests. A run on the JVM has none.
    scheduler: Option<(firesteel_service::Application, HostActions)>,
    tally: ProgressTracker,
    requests: Vec<HostAction>,
    driver_uid: Option<String>,
    fleet: Fleet,
    starts: Starts,
    setback: Option<Setback>,
    placeholder_refused: Timestamp,
}

impl Run {
    /// Opens the submission that `status` names, which may have its pods already.
    pub fn open(
        leader: Arc<Leader>,
        owner: Owner,
        created: Timestamp,
        resource: &SparkApplication,
        application: &Application,
        status: &SparkApplicationStatus,
    ) -> anyhow::Result<Self> {
        let submission = Submission {
            id: status.submission_id.clone().context("the status names no submission")?,
            application_id: status.spark_application_id.clone().unwrap_or_default(),
        };
        let blueprint = Blueprint::new(resource, application, &leader.installation, &submission)?;
        let policy = Policy::of(application)?;
        let mut pods = leader.cluster.pods_of(&owner);
        pods.retain(|observed| observed.pod.belongs_to(&submission.id));
        let mut scheduler = None;
        if application.engine == Engine::Firesteel {
            scheduler = Some(leader.service.open(ApplicationSpec {
                submission: submission.id.clone(),
                settings: blueprint.settings.clone(),
                program: program(application),
                running: fleet::running(&pods).collect(),
            })?);
            leader.authenticator.expect_pods(&owner, &submission.id, application.slots);
        }
        Ok(Self {
            name: application.name.clone(),
            submission: submission.id,
            created,
            shapes: Shapes::of(&blueprint).into(),
            fleet: Fleet::new(policy.clone(), &pods),
            requests: Vec::new(),
            driver_uid: None,
            starts: Starts::default(),
            setback: None,
            placeholder_refused: Timestamp::UNIX_EPOCH,
            leader,
            owner,
            blueprint,
            policy,
            scheduler,
            tally: ProgressTracker::after(status),
        })
    }

    /// Stops the executors. A run that is only dropped leaves them to the next leader.
    ///
    /// Returns when this leader last confirmed the run to its driver.
    pub fn end(mut self, status: &mut SparkApplicationStatus) -> Option<Instant> {
        self.tally.enter(status);
        let (scheduler, _) = self.scheduler.take()?;
        scheduler.tell(Event::DriverEnded);
        scheduler.close()
    }

    /// Returns once the scheduler has asked for something. It may be cancelled.
    pub async fn await_request(&mut self) {
        let Some((_, requests)) = &mut self.scheduler else { return pending().await };
        if requests.recv_many(&mut self.requests, usize::MAX).await == 0 {
            pending().await
        }
    }

    pub async fn step(
        &mut self,
        status: &mut SparkApplicationStatus,
        api: &mut PodApi,
        journal: &mut Journal,
        alarm: &mut Alarm,
    ) -> anyhow::Result<Option<Ending>> {
        let all = self.leader.cluster.pods_of(&self.owner);
        let pods: Vec<_> = all
            .iter()
            .filter(|observed| observed.pod.belongs_to(&self.submission))
            .cloned()
            .collect();
        api.confirm(&all, alarm).await?;
        let hopeless = self
            .starts
            .hopeless(&pods, self.policy.start_timeout, &self.leader.mounts, alarm)
            .await?;

        if let Some((_, requests)) = &mut self.scheduler {
            self.requests.extend(std::iter::from_fn(|| requests.try_recv().ok()));
            let requests = self.requests.drain(..).inspect(|request| {
                if let HostAction::Progress { done, left } = request {
                    self.tally.set(*done, *left);
                }
            });
            self.fleet.update(&pods, &hopeless, requests, status, alarm);
            self.tally.enter_if_due(status, alarm);
        } else {
            record::of_spark(status, &pods);
        }
        self.report(journal);
        let driver = pods.iter().find(|observed| observed.pod.purpose == Purpose::Driver);
        let ending = match driver {
            Some(driver) => {
                if status.driver_info.pod_name.is_none()
                    && let Some(ending) = self.make_companions(&driver.pod, journal, alarm).await?
                {
                    return Ok(Some(ending));
                }
                self.note_driver(driver, status);
                driver::ending(driver, hopeless.get(&driver.pod.uid), &self.policy, alarm)
            }
            None => (self.driver_uid.as_ref().or(status.driver_info.pod_name.as_ref()))
                .map(|_| Ending::Failed("driver pod not found".into())),
        };
        if let Some(ending) = ending.or(self.fleet.failure.take().map(Ending::Failed)) {
            return Ok(Some(ending));
        }

        // What goes makes room in the quota for what comes.
        let grant = self.leader.market.grant(&self.owner);
        api.dismiss(self.fleet.dismissals(&pods)).await?;
        self.hold_places(&grant, &all, api, alarm).await?;
        let may_launch = grant.has_answers()
            && self
                .setback
                .as_ref()
                .is_none_or(|setback| alarm.has_passed(setback.pause, setback.at));
        if may_launch && let Some(ending) = self.launch(&grant, status, api, alarm).await? {
            return Ok(Some(ending));
        }
        self.report(journal);

        let claim = self.claim(&pods, alarm);
        let wants_pods = claim.needs_driver || claim.missing_executors > 0;
        self.leader.market.claim(&self.owner, claim, may_launch);
        let refusal = self.setback.as_ref().map(|setback| setback.reason.clone());
        let shortage = grant.waiting_for.or(refusal).filter(|_| wants_pods);
        status.waiting_for = shortage.or_else(|| pods.iter().find_map(obstacle));
        Ok(None)
    }

    fn note_driver(
        &mut self,
        ObservedPod { pod, .. }: &ObservedPod,
        status: &mut SparkApplicationStatus,
    ) {
        self.driver_uid = Some(pod.uid.clone());
        if status.driver_info.pod_name.is_none() {
            status.driver_info = self.blueprint.driver_info.clone();
            status.execution_attempts = status.execution_attempts.saturating_add(1);
        }
        if pod.phase == Phase::Running {
            status.application_state.state = State::Running;
        }
    }

    fn report(&mut self, journal: &mut Journal) {
        if let Some((scheduler, _)) = &self.scheduler {
            self.fleet.events.drain(..).for_each(|event| scheduler.tell(event));
        }
        self.fleet.notes.drain(..).for_each(|note| journal.write_unless_flooded(note));
    }

    fn claim(&self, pods: &[ObservedPod], alarm: &mut Alarm) -> Claim {
        // While Spark has no executor, the market keeps room for one.
        let sparks = pods
            .iter()
            .filter(|observed| observed.pod.executor.is_some() && !observed.pod.has_ended());
        let (executors, missing_executors) = match self.scheduler {
            Some(_) => (self.fleet.nodes(), self.fleet.missing(alarm)),
            None => (sparks.map(|observed| observed.pod.node.clone()).collect(), 0),
        };
        Claim {
            created: self.created,
            shapes: self.shapes.clone(),
            needs_driver: self.driver_uid.is_none(),
            is_queued_elsewhere: self.blueprint.is_queued_elsewhere,
            executors,
            missing_executors,
            suspect_nodes: self.fleet.suspect_nodes(),
            copies: self.fleet.copies.clone(),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.leader.authenticator.forget(&self.owner);
        self.leader.market.leave(&self.owner);
    }
}

fn obstacle(ObservedPod { pod, .. }: &ObservedPod) -> Option<String> {
    let Phase::Starting(Some(obstacle)) = &pod.phase else { return None };
    pod.deletion.is_none().then(|| format!("pod {}: {}", pod.name, obstacle.text()))
}

fn program(application: &Application) -> firesteel_protocol::join::Program {
    use firesteel_crds::Source;
    use firesteel_protocol::join::{Program, program::Main};
    let main = match application.program.source.clone() {
        Source::Inline(text) => Main::Source(text),
        Source::File(path) => Main::File(path),
        Source::ConnectServer => Main::ConnectServer(true),
    };
    let arguments = application.program.arguments.clone();
    Program { main: Some(main), arguments }
}
