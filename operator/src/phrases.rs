//! The only place where the operator reads meaning into the text of Kubernetes' messages.
//!
//! In each case Kubernetes gives nothing else to go by. Its admission plugins all refuse with the
//! code 403 and the reason `Forbidden`, and with no causes. A TokenReview's error is a string, and
//! every failed mount is an event with the reason `FailedMount`. Nor can the operator look for
//! itself: it may not read Secrets, ConfigMaps or service accounts, and it reads quotas only if
//! offers are on. Use a code, a reason or an object wherever there is one, and add nothing here.

use std::time::Duration;

use k8s_openapi::jiff::SignedDuration;

/// Whether the API server refused an object because a ResourceQuota has no room for it.
pub fn exceeds_quota(refusal: &str) -> bool {
    refusal.contains("exceeded quota")
}

/// Whether the API server refused an object because it has yet to count a quota or fill its caches.
pub fn is_not_ready(refusal: &str) -> bool {
    has_any(refusal, &["status unknown for quota", "not yet ready to handle request"])
}

/// Whether the API server refused a pod because it did not find the pod's service account.
pub fn lacks_service_account(refusal: &str) -> bool {
    refusal.contains("error looking up service account")
}

/// Whether a TokenReview failed because the token's pod is gone, or could not be looked up.
pub fn lacks_pod_of_token(review_error: &str) -> bool {
    review_error.contains("has been invalidated")
}

/// Whether a `FailedMount` event says that the volume's object, key or host path does not exist.
pub fn lacks_volume(event_message: &str) -> bool {
    has_any(event_message, &["not found", "non-existent", "hostPath type check failed"])
}

/// How long the kubelet waits before it restarts a container. A waiting container's status has no
/// field for that, only a message like "back-off 1m20s restarting failed container".
pub fn restart_delay(waiting_message: &str) -> Option<Duration> {
    let span = waiting_message.strip_prefix("back-off ")?.split(' ').next()?;
    span.parse::<SignedDuration>().ok()?.try_into().ok()
}

fn has_any(message: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| message.contains(phrase))
}
