//! What the driver's pod says about its run.

use super::Ending;
use super::policy::Policy;
use crate::alarm::Alarm;
use crate::cluster::{ObservedPod, Phase};

/// The driver's exit code when its program fails. Its termination message then says all.
const PROGRAM_FAILED: i32 = 1;

/// `hopeless` is why the pod will never start.
pub fn ending(
    ObservedPod { pod, node }: &ObservedPod,
    hopeless: Option<&String>,
    policy: &Policy,
    alarm: &mut Alarm,
) -> Option<Ending> {
    let name = &pod.name;
    let with_message = (pod.last_death.as_ref())
        .filter(|death| death.exit_code == PROGRAM_FAILED && !death.message.is_empty());
    let lost_node = node.as_ref().and_then(|node| Some((&node.name, node.not_ready_since?)));
    Some(Ending::Failed(match (&pod.phase, lost_node) {
        (Phase::Succeeded, _) => return Some(Ending::Succeeded),
        _ if pod.deletion.is_some() => format!("driver pod {name} was deleted"),
        (Phase::Failed(cause), _) => with_message
            .map_or_else(|| format!("driver pod {name}: {cause}"), |death| death.message.clone()),
        (_, Some((node, since))) if alarm.has_passed(policy.driver_timeout, since) => {
            format!("driver pod {name} is on node {node}, which has not been ready since {since}")
        }
        _ => format!("driver pod {name} cannot start: {}", hopeless?),
    }))
}
