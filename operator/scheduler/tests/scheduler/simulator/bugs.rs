//! Planted bugs, which show that each checker can fail.
//!
//! A bug sits between the checkers and the scheduler, and makes the scheduler misread an event or
//! leave out an action.

use firesteel_protocol::control::ended::Outcome;
use firesteel_protocol::control::from_driver::Message as FromDriver;
use firesteel_protocol::control::from_executor::Message as FromExecutor;
use firesteel_protocol::control::job::Goal;
use firesteel_protocol::control::{Determinism, Success};
use firesteel_scheduler::{Action, Event, Observation};

use super::{Tally, simulate};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bug {
    SkipsLastPartition,
    TakesFailureForSuccess,
    DoublesSlots,
    NeverRetiresFailedSet,
    IgnoresIndeterminism,
    ForgetsRecordsInFailover,
    IgnoresKilledAttempts,
    IgnoresRelease,
}

impl Bug {
    pub fn distort(self, event: &mut Event) {
        match (self, &mut *event) {
            (Self::SkipsLastPartition, Event::Driver(FromDriver::Submit(job))) => {
                if let Some(Goal::Result(goal)) = &mut job.goal {
                    goal.partitions.pop();
                }
            }
            (Self::TakesFailureForSuccess, Event::Executor(_, FromExecutor::Ended(ended))) => {
                if let Some(Outcome::Failure(_)) = ended.outcome {
                    ended.outcome = Some(Outcome::Success(Success::default()));
                }
            }
            (Self::DoublesSlots, Event::Executor(_, FromExecutor::Report(report))) => {
                report.slots *= 2
            }
            (Self::IgnoresIndeterminism, Event::Driver(FromDriver::Submit(job))) => {
                job.datasets
                    .iter_mut()
                    .for_each(|set| set.set_determinism(Determinism::Determinate));
            }
            (Self::ForgetsRecordsInFailover, Event::Driver(FromDriver::Report(report))) => {
                report.records.iter_mut().for_each(|record| record.fingerprints.clear());
            }
            (Self::IgnoresKilledAttempts, Event::Executor(_, FromExecutor::Ended(ended))) => {
                if let Some(Outcome::Killed(_)) = ended.outcome {
                    *event = Event::Wake;
                }
            }
            (Self::IgnoresRelease, Event::Driver(FromDriver::Release(_))) => *event = Event::Wake,
            _ => {}
        }
    }

    pub fn swallows(self, action: &Action) -> bool {
        self == Self::NeverRetiresFailedSet
            && matches!(action, Action::Observe(Observation::StageEnded { succeeded: false, .. }))
    }
}

#[track_caller]
fn assert_catches(checker: &str, bug: Bug) {
    let verdict = |seed, bug| simulate(seed, bug, false, &mut Tally::new());
    let caught =
        |seed: &u64| verdict(*seed, Some(bug)).is_err_and(|found| found.checker == checker);
    let seed = (0..1000).find(caught).expect("no seed shows the bug");
    assert_eq!(verdict(seed, None), Ok(()), "seed {seed} fails without the bug too");
}

#[test]
fn a_partition_that_is_never_delivered_is_caught() {
    assert_catches("delivered once", Bug::SkipsLastPartition);
}

#[test]
fn a_task_that_starts_without_its_input_is_caught() {
    assert_catches("inputs exist", Bug::TakesFailureForSuccess);
}

#[test]
fn an_overbooked_executor_is_caught() {
    assert_catches("slots not overbooked", Bug::DoublesSlots);
}

#[test]
fn a_second_active_task_set_is_caught() {
    assert_catches("one active task set", Bug::NeverRetiresFailedSet);
}

#[test]
fn an_answer_from_two_versions_of_a_shuffle_is_caught() {
    assert_catches("versions not mixed", Bug::IgnoresIndeterminism);
    assert_catches("versions not mixed", Bug::ForgetsRecordsInFailover);
}

#[test]
fn a_job_that_hangs_is_caught() {
    assert_catches("every job ends", Bug::IgnoresKilledAttempts);
}

#[test]
fn a_leak_is_caught() {
    assert_catches("no state left", Bug::IgnoresRelease);
}
