use std::time::Duration;

use firesteel_crds::{Engine, SparkApplicationStatus, State};
use serde_json::{Value, json};

use super::lifecycle::{self, Step};
use super::manifest::Manifest;
use crate::alarm::Alarm;
use crate::fixtures::{at, object};

fn manifest(spec: Value) -> Manifest {
    let base = json!({
        "metadata": {"name": "report", "namespace": "team"},
        "spec": {"type": "SQL", "mainApplicationSource": "SELECT 1"},
    });
    Manifest::of(object(base, json!({"spec": spec})), &Default::default())
}

/// An application whose pods go as soon as they are told to.
#[derive(Default)]
struct Life(SparkApplicationStatus);

impl Life {
    /// The states that it passes through at that second, and the step at which it stops.
    fn advance(&mut self, spec: &Value, second: u64) -> (Vec<State>, Step) {
        let (lifecycle_spec, mut states) = (manifest(spec.clone()).lifecycle_spec, Vec::new());
        loop {
            match lifecycle::next(&self.0, &lifecycle_spec, false, &mut Alarm::at(at(second))) {
                Step::Enter(state) => lifecycle::enter(&mut self.0, state, at(second)),
                Step::Submit => {
                    lifecycle::submit(&mut self.0, &lifecycle_spec, at(second));
                    self.0.execution_attempts += 1;
                }
                step => return (states, step),
            }
            states.push(self.0.application_state.state);
        }
    }

    fn after(spec: &Value, ending: State) -> Self {
        let mut life = Self::default();
        assert_eq!(life.advance(spec, 0), (vec![State::Submitted], Step::Follow));
        lifecycle::enter(&mut life.0, ending, at(1));
        life
    }
}

#[test]
fn by_default_nothing_runs_twice() {
    let spec = json!({});
    for (ending, last) in [
        (State::Succeeding, State::Completed),
        (State::Failing, State::Failed),
        (State::SubmissionFailed, State::Failed),
    ] {
        let mut life = Life::after(&spec, ending);
        assert_eq!(life.advance(&spec, 1), (vec![last], Step::Stay));
        assert_eq!(life.0.termination_time.unwrap().0, at(1));
    }
}

#[test]
fn one_retry_allows_two_runs_an_interval_apart() {
    let spec = json!({"restartPolicy": {"type": "OnFailure", "onFailureRetries": 1}});
    let mut life = Life::after(&spec, State::Failing);
    let (mut alarm, first) = (Alarm::at(at(2)), life.0.submission_id.clone());
    assert_eq!(
        lifecycle::next(&life.0, &manifest(spec.clone()).lifecycle_spec, true, &mut alarm),
        Step::Stay
    );
    assert_eq!(alarm.next(), Some(Duration::from_secs(3)));

    assert_eq!(life.advance(&spec, 5).0, [State::PendingRerun, State::Submitted]);
    assert!(life.0.submission_id != first && life.0.termination_time.is_none());
    lifecycle::enter(&mut life.0, State::Failing, at(6));
    assert_eq!(life.advance(&spec, 6).0, [State::Failed]);
}

#[test]
fn always_runs_again_after_a_success_once_the_old_pods_are_gone() {
    let spec = json!({"restartPolicy": {"type": "Always"}});
    let mut life = Life::after(&spec, State::Succeeding);
    assert_eq!(life.advance(&spec, 1).0, [State::PendingRerun, State::Submitted]);
    lifecycle::enter(&mut life.0, State::PendingRerun, at(2));
    assert_eq!(
        lifecycle::next(&life.0, &manifest(spec).lifecycle_spec, true, &mut Alarm::at(at(9))),
        Step::Stay
    );
}

#[test]
fn a_changed_spec_runs_anew_but_a_changed_time_to_live_does_not() {
    let mut life = Life::after(&json!({}), State::Succeeding);
    let expiring = json!({"timeToLiveSeconds": 10});
    assert_eq!(life.advance(&expiring, 10), (vec![State::Completed], Step::Stay));
    assert_eq!(life.advance(&expiring, 11).1, Step::Delete);

    let states = life.advance(&json!({"mainApplicationSource": "SELECT 2"}), 12).0;
    assert_eq!(states, [State::Invalidating, State::PendingRerun, State::Submitted]);
    assert_eq!(life.0.submission_attempts, 1);
}

#[test]
fn suspending_keeps_the_counters_and_spares_a_finished_application() {
    let (plain, suspended) = (json!({}), json!({"suspend": true}));
    let mut life = Life::after(&plain, State::Running);
    assert_eq!(life.advance(&suspended, 1).0, [State::Suspending, State::Suspended]);
    let placed = json!({"nodeSelector": {"pool": "batch"}});
    assert_eq!(life.advance(&placed, 2).0, [State::Resuming, State::Submitted]);
    assert_eq!(life.0.submission_attempts, 2);
    assert_eq!(Life::after(&plain, State::Completed).advance(&suspended, 1).0, []);
}

#[test]
fn a_malformed_spec_is_named_and_still_expires() {
    let manifest = manifest(json!({"executor": {"cores": "many"}, "timeToLiveSeconds": 5}));
    assert!(manifest.meaning.unwrap_err().to_string().starts_with("spec.executor.cores: "));
    assert_eq!(manifest.lifecycle_spec.time_to_live, Some(Duration::from_secs(5)));
}

#[test]
fn what_kubeflow_has_run_is_not_run_again_until_its_spec_changes() {
    let (spec, mut life) = (json!({}), Life::default());
    for (state, step) in [("RUNNING", Step::Follow), ("COMPLETED", Step::Stay)] {
        life.0 = super::read_status(&json!({"applicationState": {"state": state}}));
        lifecycle::adopt(&mut life.0, &manifest(spec.clone()).lifecycle_spec);
        assert_eq!((life.0.engine, life.advance(&spec, 1)), (Some(Engine::Jvm), (vec![], step)));
    }
    assert_eq!(life.advance(&json!({"arguments": ["a"]}), 2).0.last(), Some(&State::Submitted));
}
