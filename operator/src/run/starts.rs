//! Finds the pods that will never start.
//!
//! An obstacle that could be put right, such as a ConfigMap that is applied a moment after its
//! application, gets the start timeout. A pod that only waits for a node may wait for ever.

use std::collections::HashMap;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use crate::alarm::Alarm;
use crate::cluster::{ObservedPod, Obstacle, Phase};
use crate::mounts::Mounts;

const SHORTEST_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Since when each starting pod has been held up, and when its volumes were checked, by uid.
#[derive(Default)]
pub struct Starts {
    obstructed_since: HashMap<String, Timestamp>,
    volumes_checked: HashMap<String, Timestamp>,
}

impl Starts {
    /// The pods that will never start, by uid, each with the reason.
    pub async fn hopeless(
        &mut self,
        pods: &[ObservedPod],
        timeout: Duration,
        mounts: &Mounts,
        alarm: &mut Alarm,
    ) -> kube::Result<HashMap<String, String>> {
        for times in [&mut self.obstructed_since, &mut self.volumes_checked] {
            times.retain(|uid, _| pods.iter().any(|observed| observed.pod.uid == *uid));
        }
        let mut reasons = HashMap::new();
        for ObservedPod { pod, .. } in pods.iter().filter(|observed| observed.pod.node.is_some()) {
            let reason = match &pod.phase {
                Phase::Starting(Some(Obstacle::Permanent(reason))) => Some(reason.clone()),
                Phase::Starting(Some(Obstacle::Curable(reason))) => {
                    let since = self.obstructed_since.entry(pod.uid.clone()).or_insert(alarm.now);
                    alarm.has_passed(timeout, *since).then(|| reason.clone())
                }
                Phase::Starting(None) => {
                    let interval = timeout.max(SHORTEST_CHECK_INTERVAL);
                    let checked = self.volumes_checked.entry(pod.uid.clone()).or_insert(alarm.now);
                    if !alarm.has_passed(interval, *checked) {
                        continue;
                    }
                    *checked = alarm.now;
                    alarm.ring_in(interval);
                    mounts.missing_volume(pod).await?
                }
                _ => None,
            };
            reasons.extend(reason.map(|reason| (pod.uid.clone(), reason)));
        }
        Ok(reasons)
    }
}
