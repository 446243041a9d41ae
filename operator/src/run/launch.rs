//! Makes the pods that a grant allows.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use firesteel_crds::{Role, SparkApplicationStatus};
use firesteel_service::Event;
use futures::future::join_all;
use kube::ResourceExt;

use super::member::Member;
use super::{Ending, Run};
use crate::alarm::Alarm;
use crate::cluster::ObservedPod;
use crate::offers::Grant;
use crate::phrases;
use crate::pod_api::{Dismissal, PodApi};
use crate::refusal::Refusal;

/// A quota's count lags a moment behind the pods that have ended, so the first retries are quick.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(FIRST_PAUSE)
    .with_max_delay(LONGEST_PAUSE)
    .without_max_times();
const PLACEHOLDER_PAUSE: Duration = Duration::from_secs(10);

/// The API server's refusal of a pod, after which none is tried for a while.
pub struct Setback {
    pub reason: String,
    pub at: k8s_openapi::jiff::Timestamp,
    pub pause: Duration,
    /// The pauses after further refusals in a row.
    later_pauses: ExponentialBackoff,
}

impl Run {
    /// Returns an ending if the API server will never take a pod that the run needs.
    pub(super) async fn launch(
        &mut self,
        grant: &Grant,
        status: &mut SparkApplicationStatus,
        api: &PodApi,
        alarm: &mut Alarm,
    ) -> kube::Result<Option<Ending>> {
        let pauses = self.setback.take().map(|setback| setback.later_pauses);
        let submitted =
            status.last_submission_attempt_time.as_ref().map_or(self.created, |time| time.0);
        let refusal = match self.launch_driver(grant, api).await? {
            // It may have been applied together with the application.
            Some(Refusal::Lasting(reason))
                if phrases::lacks_service_account(&reason)
                    && !alarm.has_passed(self.policy.start_timeout, submitted) =>
            {
                Some(Refusal::Passing(reason))
            }
            Some(Refusal::Lasting(reason)) => return Ok(Some(Ending::Refused(reason))),
            None => self.launch_executors(grant, status, api, alarm).await,
            refusal => refusal,
        };
        match refusal {
            Some(Refusal::Lasting(reason)) if !self.fleet.is_proven => {
                return Ok(Some(Ending::Failed(format!("cannot make an executor pod: {reason}"))));
            }
            Some(
                Refusal::Lasting(reason) | Refusal::Passing(reason) | Refusal::NameTaken(reason),
            ) => {
                let mut later_pauses = pauses.unwrap_or_else(|| PAUSES.build());
                let pause = later_pauses.next().unwrap_or(LONGEST_PAUSE);
                self.setback = Some(Setback { reason, at: alarm.now, pause, later_pauses });
            }
            None => {}
        }
        Ok(None)
    }

    async fn launch_driver(
        &mut self,
        grant: &Grant,
        api: &PodApi,
    ) -> kube::Result<Option<Refusal>> {
        let Some(node) = grant.driver.as_ref().filter(|_| self.driver_uid.is_none()) else {
            return Ok(None);
        };
        let pod = self.blueprint.driver(node.as_deref());
        let name = pod.name_any();
        match api.create(pod).await {
            Ok(uid) => self.driver_uid = Some(uid),
            Err(Refusal::NameTaken(reason)) if !api.is_left_over(&name, &self.name).await? => {
                return Ok(Some(Refusal::Lasting(reason)));
            }
            Err(refusal) => return Ok(Some(refusal)),
        }
        Ok(None)
    }

    async fn launch_executors(
        &mut self,
        grant: &Grant,
        status: &mut SparkApplicationStatus,
        api: &PodApi,
        alarm: &mut Alarm,
    ) -> Option<Refusal> {
        let executors = grant.executors.iter().take(self.fleet.missing(alarm) as usize);
        let mut wanted: Vec<_> = executors.map(|node| (None, node)).collect();
        for (request, node) in &grant.copies {
            match (self.fleet.take_copy(*request), node) {
                (true, Some(_)) => wanted.push((Some(*request), node)),
                (true, None) => self.fleet.events.push(Event::NoOffer(*request)),
                (false, _) => {}
            }
        }
        let (blueprint, driver) = (&self.blueprint, self.driver_uid.as_deref());
        let creations = (status.last_executor_id + 1..).zip(wanted).map(|(id, (request, node))| {
            let pod = match request {
                Some(_) => blueprint.speculation(id, driver, node.as_deref()),
                None => blueprint.executor(id, driver, node.as_deref()),
            };
            let (name, node) = (pod.name_any(), node.clone());
            async move {
                (Member { id, name, request, node, ..Default::default() }, api.create(pod).await)
            }
        });
        let mut refusal = None;
        for (member, outcome) in join_all(creations).await {
            if matches!(outcome, Ok(_) | Err(Refusal::NameTaken(_))) {
                status.last_executor_id = member.id;
            }
            match (outcome, member.request) {
                (Ok(_), _) => self.fleet.add(member, alarm.now),
                (Err(_), Some(request)) => self.fleet.events.push(Event::NoOffer(request)),
                // Such as by a pod of an earlier object of this name. The next id is tried.
                (Err(Refusal::NameTaken(_)), None) => {}
                (Err(other), None) => refusal = Some(other),
            }
        }
        refusal
    }

    /// Brings the placeholders to the number in the grant.
    pub(super) async fn hold_places(
        &mut self,
        grant: &Grant,
        pods: &[ObservedPod],
        api: &mut PodApi,
        alarm: &mut Alarm,
    ) -> kube::Result<()> {
        for (role, wanted) in [
            (Role::Driver, grant.driver_placeholders),
            (Role::Executor, grant.executor_placeholders),
        ] {
            let placeholders = pods.iter().map(|observed| &observed.pod);
            let placeholders =
                placeholders.filter(|pod| pod.stands_for == Some(role) && !api.is_leaving(pod));
            let (mut surplus, mut standing): (Vec<_>, Vec<_>) =
                placeholders.partition(|pod| pod.has_ended());
            // One that has found a node has done its work.
            standing.sort_by_key(|pod| pod.node.is_some());
            surplus.extend(standing.split_off(standing.len().min(wanted as usize)));
            let surplus = surplus.into_iter().map(|pod| (pod.clone(), Dismissal::Delete(None)));
            api.dismiss(surplus.collect()).await?;

            for _ in standing.len()..wanted as usize {
                let may_try = alarm.has_passed(PLACEHOLDER_PAUSE, self.placeholder_refused);
                let Some(pod) = self.blueprint.placeholder(role).filter(|_| may_try) else { break };
                if let Err(refusal) = api.create(pod).await {
                    tracing::warn!("cannot make a placeholder pod: {refusal:?}");
                    self.placeholder_refused = alarm.now;
                    alarm.ring_in(PLACEHOLDER_PAUSE);
                }
            }
        }
        Ok(())
    }
}
