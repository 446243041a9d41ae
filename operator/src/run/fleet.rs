//! A run's executors: which it has, which it lacks and what became of the rest. No I/O.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use firesteel_crds::{ExecutorState, SparkApplicationStatus};
use firesteel_pods::labels::Purpose;
use firesteel_service::{Event, ExecutorId, HostAction, PodRequest, Removal, SpeculationPod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

use super::member::{Exit, Member};
use super::policy::Policy;
use super::record;
use crate::alarm::Alarm;
use crate::cluster::{ManagedPod, ObservedPod, Phase};
use crate::events::Note;
use crate::pod_api::Dismissal;

/// How long a node that has lost an executor is avoided: longer than Kubernetes takes to mark a
/// silent one.
const SUSPICION: Duration = Duration::from_secs(90);

pub struct Fleet {
    policy: Policy,
    target: u32,
    members: BTreeMap<ExecutorId, Member>,
    /// Some executor has come up, so the pods as specified can.
    pub is_proven: bool,
    /// Speculation pods that are wanted and not yet made.
    pub copies: Vec<SpeculationPod>,
    suspect_nodes: BTreeMap<String, Timestamp>,
    /// When the current batch began, and its pods so far.
    batch: (Timestamp, u32),
    /// What the scheduler has yet to be told.
    pub events: Vec<Event>,
    pub notes: Vec<Note>,
    /// Why the run must fail.
    pub failure: Option<String>,
}

impl Fleet {
    /// `pods` are those that an earlier leader made.
    pub fn new(policy: Policy, pods: &[ObservedPod]) -> Self {
        let mut fleet = Self {
            target: policy.executors,
            policy,
            members: BTreeMap::new(),
            is_proven: running(pods).next().is_some(),
            copies: Vec::new(),
            suspect_nodes: BTreeMap::new(),
            batch: (Timestamp::UNIX_EPOCH, 0),
            events: Vec::new(),
            notes: Vec::new(),
            failure: None,
        };
        for (id, ObservedPod { pod, .. }) in executors(pods) {
            fleet.enrol(id, pod).last_death =
                pod.last_death.clone().map(|death| death.container_id);
        }
        fleet
    }

    /// Enters a pod that was just made.
    pub fn add(&mut self, member: Member, now: Timestamp) {
        if now.duration_since(self.batch.0).unsigned_abs() >= self.policy.batch_delay {
            self.batch = (now, 0);
        }
        self.batch.1 += 1;
        self.members.insert(member.id, member);
    }

    /// Takes in the run's pods and the scheduler's requests.
    pub fn update(
        &mut self,
        pods: &[ObservedPod],
        hopeless: &HashMap<String, String>,
        requests: impl IntoIterator<Item = HostAction>,
        status: &mut SparkApplicationStatus,
        alarm: &Alarm,
    ) {
        let present: BTreeMap<_, _> = executors(pods).collect();
        let mut exits = Vec::new();
        for (&id, observed) in &present {
            status.last_executor_id = status.last_executor_id.max(id);
            let member = self.enrol(id, &observed.pod);
            // An earlier leader may have retired it.
            member.is_retired |= record::has_ended(status, &member.name);
        }
        for request in requests {
            exits.extend(self.obey(request));
        }
        for member in self.members.values_mut().filter(|member| !member.is_retired) {
            let Some(observed) = present.get(&member.id) else {
                exits.push((member.id, Exit::Removed("was deleted".into())));
                continue;
            };
            if let Some(death) = member.follow(observed, alarm, &mut self.events) {
                self.notes.push(record::death(status, &member.name, death));
            }
            let exit = member.exit(observed, hopeless.get(&observed.pod.uid));
            exits.extend(exit.map(|exit| (member.id, exit)));
            let state =
                if member.has_started { ExecutorState::Running } else { ExecutorState::Pending };
            record::state(status, member, state);
        }
        for (id, exit) in exits {
            self.retire(id, exit, present.get(&id).copied(), status, alarm);
        }
        let unstarted =
            self.counted().rev().filter(|member| !member.has_started && !member.has_reported);
        let surplus = self.counted().count().saturating_sub(self.target as usize);
        for id in unstarted.take(surplus).map(|member| member.id).collect::<Vec<_>>() {
            self.retire(id, Exit::Released, None, status, alarm);
        }
        self.members.retain(|id, _| present.contains_key(id));
        record::vanished(
            status,
            self.members.values().map(|member| &member.name),
            ExecutorState::Failed,
        );
        self.suspect_nodes.retain(|_, since| !alarm.left(SUSPICION, *since).is_zero());
    }

    /// How many more executors to ask room for now.
    pub fn missing(&self, alarm: &mut Alarm) -> u32 {
        let Policy { batch_size, batch_delay, max_pending, .. } = self.policy;
        let pending = self.counted().filter(|member| !member.has_started).count() as u32;
        let lacking = self.target.saturating_sub(self.counted().count() as u32);
        let wanted = lacking.min(max_pending.saturating_sub(pending)).min(batch_size);
        let left_in_batch = batch_size.saturating_sub(self.batch.1);
        if wanted <= left_in_batch || alarm.has_passed(batch_delay, self.batch.0) {
            wanted
        } else {
            left_in_batch
        }
    }

    pub fn nodes(&self) -> Vec<Option<String>> {
        self.counted().map(|member| member.node.clone()).collect()
    }

    pub fn suspect_nodes(&self) -> Vec<String> {
        self.suspect_nodes.keys().cloned().collect()
    }

    /// Whether that speculation pod was still wanted. It is not from now on.
    pub fn take_copy(&mut self, request: PodRequest) -> bool {
        self.copies.extract_if(.., |copy| copy.request == request).count() > 0
    }

    pub fn dismissals(&self, pods: &[ObservedPod]) -> Vec<(Arc<ManagedPod>, Dismissal)> {
        let dismissals = executors(pods).filter_map(|(id, observed)| {
            let member = self.members.get(&id).filter(|member| member.is_retired)?;
            let keep = self.policy.keeps_ended && member.request.is_none();
            let how = match member.is_lost {
                true => Dismissal::Delete(Some(0)),
                false => Dismissal::of(observed, keep, None)?,
            };
            Some((observed.pod.clone(), how))
        });
        dismissals.collect()
    }

    fn counted(&self) -> impl DoubleEndedIterator<Item = &Member> {
        self.members.values().filter(|member| member.counts())
    }

    fn enrol(&mut self, id: ExecutorId, pod: &ManagedPod) -> &mut Member {
        let request = (pod.purpose == Purpose::Speculation).then_some(0);
        let member = || Member { id, name: pod.name.clone(), request, ..Default::default() };
        self.members.entry(id).or_insert_with(member)
    }

    fn obey(&mut self, request: HostAction) -> Option<(ExecutorId, Exit)> {
        match request {
            HostAction::SetTarget(target) => self.target = target,
            HostAction::StartSpeculationPod(pod) => self.copies.push(pod),
            HostAction::Warn(warning) => {
                self.notes.push(Note::warning(warning.reason, warning.message))
            }
            HostAction::Progress { .. } => {}
            HostAction::Fail(reason) => self.failure = Some(reason),
            HostAction::ExecutorReported(id) => {
                self.is_proven = true;
                self.members.get_mut(&id)?.has_reported = true;
            }
            HostAction::CancelSpeculationPod(request) => {
                self.take_copy(request);
                let member =
                    self.members.values().find(|member| member.request == Some(request))?;
                return Some((member.id, Exit::Released));
            }
            HostAction::RemoveExecutor(id, why) => {
                self.members.get_mut(&id)?.is_lost |= why == Removal::Lost;
                let exit = match why {
                    Removal::Lost => Exit::Failed("it stopped answering".into()),
                    Removal::BackingOff => Exit::Failed("it keeps crashing".into()),
                    Removal::Excluded => Exit::Removed("failed too many tasks".into()),
                    Removal::Idle | Removal::Drained => Exit::Released,
                };
                return Some((id, exit));
            }
        }
        None
    }

    fn retire(
        &mut self,
        id: ExecutorId,
        exit: Exit,
        observed: Option<&ObservedPod>,
        status: &mut SparkApplicationStatus,
        alarm: &Alarm,
    ) {
        let Some(member) = self.members.get_mut(&id).filter(|member| !member.is_retired) else {
            return;
        };
        member.is_retired = true;
        self.events.push(match member.request {
            Some(request) if !member.is_placed => Event::NoOffer(request),
            _ => Event::Gone { executor: id, blamed: observed.is_some_and(ended_by_itself) },
        });
        self.suspect_nodes
            .extend(member.node.clone().filter(|_| member.is_lost).zip(Some(alarm.now)));

        let was_deleted = member.is_being_deleted || observed.is_none();
        let death = observed.and_then(|observed| observed.pod.last_death.as_ref());
        let (fate, counts) = match &exit {
            Exit::Released => return record::state(status, member, ExecutorState::Completed),
            Exit::Removed(fate) => (fate.clone(), false),
            Exit::Failed(_) if was_deleted => ("was deleted".into(), false),
            Exit::Failed(cause) => match death.filter(|_| member.is_backing_off) {
                Some(death) => (format!("failed: {cause}: {death}"), true),
                None => (format!("failed: {cause}"), true),
            },
            Exit::CannotStart(cause) => (format!("cannot start: {cause}"), true),
        };
        let message = format!("executor pod {} {fate}", member.name);
        record::state(status, member, ExecutorState::Failed);
        self.notes.push(Note::warning("SparkExecutorFailed", &message));
        if matches!(exit, Exit::CannotStart(_)) && !self.is_proven {
            self.failure.get_or_insert(message);
        } else if counts && member.request.is_none() {
            self.count_failure(id, message, status, alarm);
        }
    }

    fn count_failure(
        &mut self,
        id: ExecutorId,
        message: String,
        status: &mut SparkApplicationStatus,
        alarm: &Alarm,
    ) {
        let (failures, most) = (&mut status.executor_failures, self.policy.max_failures);
        if let Some(validity) = self.policy.failure_validity {
            failures.retain(|_, Time(at)| !alarm.left(validity, *at).is_zero());
        }
        failures.insert(id.to_string(), Time(alarm.now));
        if failures.len() > most {
            self.failure.get_or_insert(format!(
                "{} executor pods failed, and spark.executor.maxNumFailures is {most}. The last: {message}",
                failures.len()
            ));
        }
    }
}

/// The executors whose reports a new scheduler waits for.
pub fn running(pods: &[ObservedPod]) -> impl Iterator<Item = ExecutorId> {
    executors(pods).filter(|(_, observed)| observed.pod.phase == Phase::Running).map(|(id, _)| id)
}

fn executors(pods: &[ObservedPod]) -> impl Iterator<Item = (ExecutorId, &ObservedPod)> {
    pods.iter().filter_map(|observed| Some((observed.pod.executor?, observed)))
}

fn ended_by_itself(ObservedPod { pod, .. }: &ObservedPod) -> bool {
    matches!(pod.phase, Phase::Failed(_)) && pod.deletion.is_none() && !pod.was_evicted
}
