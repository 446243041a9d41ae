//! When an application's next driver may start, given that the last one may still be at work.

use std::time::{Duration, Instant};

use firesteel_crds::{Engine, SparkApplicationStatus};
use firesteel_protocol::confirmation::REPLACE_AFTER;

/// What one leader knows about an application's last driver.
pub struct Succession {
    /// The latest time at which any leader may have confirmed a run. None if no driver is left.
    confirmed_at: Option<Instant>,
}

impl Succession {
    /// For a leader that first reads `status` at `now`. An earlier one may have confirmed a run
    /// until then.
    pub fn inherited(status: &SparkApplicationStatus, now: Instant) -> Self {
        let may_have_driver =
            status.last_submission_attempt_time.is_some() && status.engine != Some(Engine::Jvm);
        Self { confirmed_at: may_have_driver.then_some(now) }
    }

    /// Notes the last confirmation of a run that has ended, if it had any.
    pub fn run_ended(&mut self, confirmed_at: Option<Instant>) {
        self.confirmed_at = self.confirmed_at.max(confirmed_at);
    }

    /// How long the next driver must still wait, or `None` if it may start.
    pub fn wait(&mut self, driver_has_exited: bool, now: Instant) -> Option<Duration> {
        let left = (self.confirmed_at? + REPLACE_AFTER).saturating_duration_since(now);
        if driver_has_exited || left.is_zero() {
            self.confirmed_at = None;
        }
        self.confirmed_at.map(|_| left)
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Pod;
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
    use serde_json::{Value, json};

    use super::*;
    use crate::cluster::{Cluster, Owner};
    use crate::fixtures::{application, at, object};

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_driver_that_may_be_alive_is_replaced_once_its_last_confirmation_has_lapsed() {
        let now = Instant::now();
        let mut succession = Succession::inherited(&Default::default(), now);
        succession.run_ended(None);
        assert_eq!(succession.wait(false, now), None);
        succession.run_ended(Some(now));
        assert_eq!(succession.wait(false, now + REPLACE_AFTER - SECOND), Some(SECOND));
        assert_eq!(succession.wait(false, now + REPLACE_AFTER), None);
        succession.run_ended(Some(now));
        assert_eq!(succession.wait(true, now), None);
    }

    #[test]
    fn a_new_leader_counts_from_its_own_start_however_old_the_submission() {
        let (now, last_submission_attempt_time) = (Instant::now(), Some(Time(at(0))));
        let status = SparkApplicationStatus { last_submission_attempt_time, ..Default::default() };
        let mut succession = Succession::inherited(&status, now);
        succession.run_ended(None);
        assert_eq!(succession.wait(false, now), Some(REPLACE_AFTER));
    }

    #[test]
    fn only_the_kubelets_word_shows_that_a_driver_has_exited_and_it_outlasts_the_pod() {
        let (mut resource, application) = application("team", json!({}));
        resource.metadata.uid = Some("owner".into());
        let (installation, submission) = Default::default();
        let blueprint =
            firesteel_pods::Blueprint::new(&resource, &application, &installation, &submission);
        let driver = json!(blueprint.unwrap().driver(None));
        let failed = |state: Value| -> Pod {
            let container =
                json!({"name": driver["spec"]["containers"][0]["name"], "state": state});
            let status =
                json!({"phase": "Failed", "startTime": at(0), "containerStatuses": [container]});
            object(driver.clone(), json!({"metadata": {"uid": "pod"}, "status": status}))
        };
        let cluster = Cluster::default();
        let owner = Owner { namespace: "team".into(), uid: "owner".into() };
        cluster.subscribe(&owner);
        for (state, has_exited) in
            [(json!({"terminated": {"exitCode": 1}}), true), (json!({"running": {}}), false)]
        {
            for pod in [Some(failed(state)), None] {
                cluster.set_pod("pod".into(), pod);
                assert_eq!(cluster.driver_has_exited(&owner), has_exited);
            }
        }
    }
}
