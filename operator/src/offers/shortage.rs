//! Says in words why pods cannot start.

use firesteel_pods::{CPU, MEMORY, PODS, Resources};
use firesteel_settings::MIB;

use super::ledger::{Budget, Ledger, View};
use super::shape::Shape;

pub(super) const BEHIND_OTHERS: &str =
    "the free room is kept for applications that are ahead of it";

pub(super) fn of_quota(budget: &Budget, pods: &[&Shape]) -> String {
    let (need, left) = (budget.charge(pods), budget.room.free(View::Unused));
    let Some((name, amount)) = need.iter().find(|(name, amount)| *amount > left.get(name).max(0))
    else {
        return BEHIND_OTHERS.into();
    };
    let (quota, left) = (&budget.quota.name, figure(name, left.get(name)));
    format!("needs {}; ResourceQuota {quota} has {left} left", amount_of(name, amount))
}

/// `None` if the pod would fit somewhere but for what is reserved.
pub(super) fn of_nodes(ledger: &Ledger, who: &str, shape: &Shape) -> Option<String> {
    if !ledger.fitting(shape, View::Unused, None).is_empty() {
        return None;
    }
    let priority = ledger.priorities.of(shape);
    let allowed = ledger.allowed(shape, View::Unused, None).into_iter();
    let offers: Vec<_> =
        allowed.map(|place| ledger.offers[place].free(View::Unused, priority)).collect();
    if offers.is_empty() {
        return Some(format!(
            "{who} needs a ready node that its selector, affinity and tolerations allow"
        ));
    }
    let needs = &shape.footprint.requests;
    let largest = |name| offers.iter().map(|offer| offer.get(name)).max().unwrap_or(0);
    Some(match needs.iter().find(|(name, amount)| *amount > largest(name)) {
        Some((name, amount)) => {
            let (need, largest) = (amount_of(name, amount), figure(name, largest(name)));
            format!("{who} needs {need}; the largest offer is {largest}")
        }
        None => {
            let needs = needs.iter().filter(|(name, _)| *name != PODS);
            let needs: Vec<_> = needs.map(|(name, amount)| amount_of(name, amount)).collect();
            format!("{who} needs {}; no one offer has it all", needs.join(" and "))
        }
    })
}

/// `name` may be a quota's, such as `requests.cpu`.
fn amount_of(name: &str, amount: i128) -> String {
    let figure = figure(name, amount);
    let plural = if amount == Resources::UNIT { "" } else { "s" };
    match name.strip_prefix("requests.").unwrap_or(name) {
        CPU => format!("{figure} CPU{plural}"),
        PODS | "count/pods" => format!("{figure} pod{plural}"),
        other => format!("{figure} of {other}"),
    }
}

fn figure(name: &str, amount: i128) -> String {
    let amount = amount.max(0);
    if name.ends_with(MEMORY) || name.ends_with("ephemeral-storage") {
        format!("{}Mi", amount / Resources::UNIT / i128::from(MIB))
    } else {
        (amount as f64 / Resources::UNIT as f64).to_string()
    }
}
