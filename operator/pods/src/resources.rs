//! Arithmetic on Kubernetes quantities, and what a pod takes from its node.

use std::collections::BTreeMap;
use std::ops::{AddAssign, SubAssign};

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

/// Kubernetes' name for the resource that is counted in cores.
pub const CPU: &str = "cpu";
/// Kubernetes' name for the resource that is counted in bytes of memory.
pub const MEMORY: &str = "memory";
/// Kubernetes' name for a node's places for pods.
pub const PODS: &str = "pods";

type Quantities = BTreeMap<String, Quantity>;

/// Amounts by resource name, in thousandths. One that is absent is zero.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Resources(BTreeMap<String, i128>);

impl Resources {
    /// One CPU, one byte or one pod.
    pub const UNIT: i128 = 1000;

    /// Reads quantities that the API server has validated. A malformed one is left out.
    pub fn from_quantities(quantities: Option<&Quantities>) -> Self {
        let all = quantities.into_iter().flatten();
        all.filter_map(|(name, amount)| Some((name.clone(), Self::parse(&amount.0)?))).collect()
    }

    /// What kube-scheduler counts for the pod, with one of the node's places for pods.
    pub fn requested_by(pod: &PodSpec) -> Self {
        // The API server copies a lone limit to the request.
        let mut total = Self::of_pod(pod, |needs| {
            let mut amounts = Self::from_quantities(needs.limits.as_ref());
            amounts.0.extend(Self::from_quantities(needs.requests.as_ref()).0);
            amounts
        });
        total.0.insert(PODS.into(), Self::UNIT);
        total
    }

    /// The pod's limits, added up over its containers as its requests are.
    pub fn limits_of(pod: &PodSpec) -> Self {
        Self::of_pod(pod, |needs| Self::from_quantities(needs.limits.as_ref()))
    }

    /// Init containers run one by one, beside the sidecars that started before them.
    fn of_pod(pod: &PodSpec, read: impl Fn(&ResourceRequirements) -> Self) -> Self {
        let of =
            |container: &Container| container.resources.as_ref().map(&read).unwrap_or_default();
        let (mut running, mut peak) = (Self::default(), Self::default());
        for container in pod.init_containers.iter().flatten() {
            let mut with_it = of(container);
            with_it += &running;
            peak.raise_to(&with_it);
            if container.restart_policy.as_deref() == Some("Always") {
                running = with_it;
            }
        }
        pod.containers.iter().for_each(|container| running += &of(container));
        peak.raise_to(&running);
        peak.0.extend(pod.resources.as_ref().map(&read).unwrap_or_default().0);
        peak += &Self::from_quantities(pod.overhead.as_ref());
        peak
    }

    fn raise_to(&mut self, other: &Self) {
        for (name, amount) in other.iter() {
            self.0.insert(name.to_owned(), amount.max(self.get(name)));
        }
    }

    /// The amount of one resource, in thousandths.
    pub fn get(&self, name: &str) -> i128 {
        self.0.get(name).copied().unwrap_or(0)
    }

    /// Each resource with its amount, ordered by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, i128)> {
        self.0.iter().map(|(name, amount)| (name.as_str(), *amount))
    }

    /// Without the places for pods.
    pub(crate) fn quantities(&self) -> Quantities {
        let text = |amount: i128| match amount % Self::UNIT {
            0 => (amount / Self::UNIT).to_string(),
            _ => format!("{amount}m"),
        };
        let amounts = self.iter().filter(|(name, _)| *name != PODS);
        amounts.map(|(name, amount)| (name.into(), Quantity(text(amount)))).collect()
    }

    /// Whether there is at least as much of every resource as `need` asks for.
    pub fn covers(&self, need: &Self) -> bool {
        need.iter().all(|(name, amount)| amount == 0 || amount <= self.get(name))
    }

    /// Thousandths in a quantity such as `1200m`, `1.5Gi` or `2e3`, rounded up.
    pub fn parse(text: &str) -> Option<i128> {
        let text = text.strip_prefix('+').unwrap_or(text);
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (number, suffix) = text.split_at(end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let place = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
        let (twos, tens) = if let Some(place) = place(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
            (10 * (place + 1), 0)
        } else if let Some(place) = place(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
            (0, 3 * place as i64 - 9)
        } else {
            (0, suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into())
        };
        let scaled = digits.checked_mul(1 << twos)?;
        let exponent = tens + 3 - fraction.len() as i64;
        let power = 10u128.checked_pow(exponent.unsigned_abs().try_into().ok()?)?;
        let amount =
            if exponent < 0 { scaled.div_ceil(power) } else { scaled.checked_mul(power)? };
        // Kubernetes' own cap. It also keeps sums far from overflowing.
        Some(amount.min(i64::MAX as u128 * Self::UNIT as u128) as i128)
    }

    pub(crate) fn add_times(&mut self, other: &Self, sign: i128) {
        for (name, amount) in other.iter() {
            match self.0.get_mut(name) {
                Some(total) => *total += sign * amount,
                None => drop(self.0.insert(name.to_owned(), sign * amount)),
            }
        }
    }
}

impl AddAssign<&Self> for Resources {
    fn add_assign(&mut self, other: &Self) {
        self.add_times(other, 1);
    }
}

impl SubAssign<&Self> for Resources {
    fn sub_assign(&mut self, other: &Self) {
        self.add_times(other, -1);
    }
}

impl<Name: Into<String>> FromIterator<(Name, i128)> for Resources {
    fn from_iter<I: IntoIterator<Item = (Name, i128)>>(amounts: I) -> Self {
        Self(amounts.into_iter().map(|(name, amount)| (name.into(), amount)).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quantities_are_read_as_kubernetes_reads_them() {
        for (text, thousandths) in [
            ("2", 2000),
            ("1200m", 1200),
            (".5", 500),
            ("100u", 1),
            ("1.5Ki", 1_536_000),
            ("1M", 1_000_000_000),
            ("12e-1", 1200),
            ("1E", 10i128.pow(21)),
        ] {
            assert_eq!(Resources::parse(text), Some(thousandths), "{text}");
        }
        for text in ["", ".", "m", "-1", "1.2.3", "1 ", "1K", "1e999", "two"] {
            assert_eq!(Resources::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_pod_takes_the_larger_of_its_start_and_its_run() {
        let pod = serde_json::from_value(json!({
            "initContainers": [
                {"restartPolicy": "Always", "resources": {"requests": {"cpu": "1", "memory": "10"}}},
                {"resources": {"requests": {"cpu": "4"}}},
            ],
            "containers": [{"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "9", "memory": "5"}}}],
            "overhead": {"cpu": "100m"},
        }));
        let expected = Resources::from_iter([(CPU, 5100), (MEMORY, 15_000), (PODS, 1000)]);
        assert_eq!(Resources::requested_by(&pod.unwrap()), expected);
    }
}
