//! The `conditions` of a status, which `kubectl wait` reads.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

pub const READY: &str = "Ready";

/// What all conditions of one status share.
pub struct Cause<'a> {
    pub earlier: &'a [Condition],
    pub reason: &'a str,
    pub message: &'a str,
    pub generation: Option<i64>,
}

impl Cause<'_> {
    pub fn condition(&self, kind: &str, is_true: bool) -> Condition {
        let status = if is_true { "True" } else { "False" };
        let unchanged = self
            .earlier
            .iter()
            .find(|condition| condition.type_ == kind && condition.status == status);
        Condition {
            type_: kind.into(),
            status: status.into(),
            reason: self.reason.into(),
            message: self.message.into(),
            observed_generation: self.generation,
            last_transition_time: unchanged.map_or_else(
                || Time(Timestamp::now()),
                |condition| condition.last_transition_time.clone(),
            ),
        }
    }
}

pub fn holds(conditions: &[Condition], kind: &str) -> bool {
    conditions.iter().any(|condition| condition.type_ == kind && condition.status == "True")
}
