//! One round: hands the ledger's room to the claims, in order.
//!
//! 1. A running application with no executor gets room for one, so that it can always finish.
//! 2. The rest goes pod by pod: by priority, then to the namespace with the smallest dominant
//!    share, then by age. A driver starts only if its first executor fits too.
//! 3. Speculation pods take what is left.
//!
//! An application that cannot start yet reserves its room, so those behind it cannot starve it.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, VecDeque};

use firesteel_service::SpeculationPod;

use super::claim::{Claim, Grant};
use super::ledger::{Ledger, Trial, View};
use super::shape::Shape;
use super::shortage;

/// An application that was overtaken this often goes first among those of its priority.
const PATIENCE: u32 = 3;
/// Autoscalers add nodes in steps anyway, and the next placeholders follow as these are replaced.
const MAX_PLACEHOLDERS: u32 = 20;

/// Each claim comes with how often it has been overtaken. The grants are in the claims' order.
pub fn allocate(ledger: Ledger<'_>, claims: &[(Claim, u32)]) -> Vec<Grant> {
    let applicants =
        claims.iter().map(|(claim, overtaken)| Applicant::new(&ledger, claim, *overtaken));
    let mut round = Round { applicants: applicants.collect(), ledger, blocked: Vec::new() };
    let mut order: Vec<_> = (0..claims.len()).collect();
    order.sort_by_key(|&index| (round.applicants[index].urgency, claims[index].0.created));

    for &index in &order {
        round.keep_first_executor(index);
    }
    round.share(&order);
    for &index in &order {
        round.answer_copies(index);
    }
    for index in std::mem::take(&mut round.blocked) {
        round.add_placeholders(index);
    }
    round.applicants.into_iter().map(|applicant| applicant.grant).collect()
}

struct Applicant<'a> {
    claim: &'a Claim,
    grant: Grant,
    /// Orders the applicants: the least goes first.
    urgency: Reverse<(i32, bool)>,
    executors_by_node: BTreeMap<String, u32>,
}

impl<'a> Applicant<'a> {
    fn new(ledger: &Ledger, claim: &'a Claim, overtaken: u32) -> Self {
        let priority = ledger.priorities.of(&claim.shapes.driver).value;
        let mut executors_by_node = BTreeMap::new();
        for node in claim.executors.iter().flatten() {
            *executors_by_node.entry(node.clone()).or_default() += 1;
        }
        Self {
            claim,
            grant: Grant::default(),
            urgency: Reverse((priority, claim.needs_driver && overtaken >= PATIENCE)),
            executors_by_node,
        }
    }

    fn namespace(&self) -> &'a str {
        &self.claim.shapes.driver.footprint.namespace
    }

    fn lacks_driver(&self) -> bool {
        self.claim.needs_driver && self.grant.driver.is_none()
    }

    fn missing_executors(&self) -> u32 {
        self.claim.missing_executors.saturating_sub(self.grant.executors.len() as u32)
    }

    fn wants_more(&self) -> bool {
        self.grant.waiting_for.is_none() && (self.lacks_driver() || self.missing_executors() > 0)
    }

    /// What it needs next, all at once.
    fn next_pods(&self) -> Vec<&'a Shape> {
        let shapes = &*self.claim.shapes;
        self.lacks_driver()
            .then_some(&shapes.driver)
            .into_iter()
            .chain([&shapes.executor])
            .collect()
    }
}

/// The driver's node, if a driver is needed, and the executor's.
type StartNodes = (Option<usize>, usize);

struct Round<'a> {
    ledger: Ledger<'a>,
    applicants: Vec<Applicant<'a>>,
    /// The applicants that a new node would help, in the order in which they were turned down.
    blocked: Vec<usize>,
}

impl Round<'_> {
    fn keep_first_executor(&mut self, index: usize) {
        let claim = self.applicants[index].claim;
        if !claim.needs_driver && claim.executors.is_empty() {
            self.serve(index);
        }
    }

    fn share(&mut self, order: &[usize]) {
        let mut queues: BTreeMap<&str, VecDeque<usize>> = BTreeMap::new();
        for &index in order.iter().filter(|&&index| self.applicants[index].wants_more()) {
            queues.entry(self.applicants[index].namespace()).or_default().push_back(index);
        }
        loop {
            let heads = queues.values_mut().filter_map(|queue| Some((*queue.front()?, queue)));
            let Some((index, queue)) = heads.min_by(|a, b| self.compare(a.0, b.0)) else { return };
            self.serve(index);
            if !self.applicants[index].wants_more() {
                queue.pop_front();
            }
        }
    }

    fn compare(&self, first: usize, second: usize) -> Ordering {
        let (first, second) = (&self.applicants[first], &self.applicants[second]);
        let share = |applicant: &Applicant| self.ledger.dominant_share(applicant.namespace());
        (first.urgency.cmp(&second.urgency))
            .then_with(|| share(first).total_cmp(&share(second)))
            .then(first.claim.created.cmp(&second.claim.created))
    }

    /// Gives the applicant its next executor, with its driver if it has none, or turns it down.
    fn serve(&mut self, index: usize) {
        let applicant = &self.applicants[index];
        let shapes = &*applicant.claim.shapes;
        let within_quota =
            self.ledger.exhausted_budget(&applicant.next_pods(), View::Available).is_none();
        let places = within_quota.then(|| self.places(applicant, View::Available)).flatten();
        let Some((driver, executor)) = places else { return self.turn_down(index, within_quota) };

        if let Some(place) = driver {
            self.note_overtaking(index);
            self.applicants[index].grant.driver = Some(self.ledger.take(place, &shapes.driver));
        }
        let applicant = &mut self.applicants[index];
        if applicant.missing_executors() == 0 {
            // Dynamic allocation wants no executor now, but will.
            return self.ledger.reserve(Some(executor), &shapes.executor);
        }
        let node = self.ledger.take(executor, &shapes.executor);
        *applicant.executors_by_node.entry(node.clone().unwrap_or_default()).or_default() += 1;
        applicant.grant.executors.push(node);
    }

    /// Marks the oldest application that still waits in each other namespace, if it is older.
    fn note_overtaking(&mut self, admitted: usize) {
        let (namespace, created) =
            (self.applicants[admitted].namespace(), self.applicants[admitted].claim.created);
        let mut oldest = BTreeMap::new();
        for (index, other) in self.applicants.iter().enumerate() {
            if other.lacks_driver()
                && other.claim.created < created
                && other.namespace() != namespace
            {
                oldest
                    .entry(other.namespace())
                    .or_insert_with(Vec::new)
                    .push((other.claim.created, index));
            }
        }
        for mut waiting in oldest.into_values() {
            waiting.sort_unstable();
            let mut indices = waiting.into_iter().map(|(_, index)| index);
            if let Some(index) =
                indices.find(|&index| self.eventual_places(&self.applicants[index]).is_some())
            {
                self.applicants[index].grant.was_overtaken = true;
            }
        }
    }

    fn turn_down(&mut self, index: usize, within_quota: bool) {
        let applicant = &self.applicants[index];
        let (claim, pods) = (applicant.claim, applicant.next_pods());
        let reason = self.shortage(applicant);
        let has_no_executor = claim.executors.is_empty() && applicant.grant.executors.is_empty();
        if let Some((driver, executor)) =
            self.eventual_places(applicant).filter(|_| has_no_executor)
        {
            // One that waits for its quota leaves the nodes to other namespaces.
            for (place, shape) in driver.into_iter().chain([executor]).zip(pods) {
                self.ledger.reserve(within_quota.then_some(place), shape);
            }
        }
        let applicant = &mut self.applicants[index];
        if applicant.wants_more() {
            applicant.grant.waiting_for = Some(reason);
            if within_quota {
                self.blocked.push(index);
            }
        }
    }

    fn shortage(&self, applicant: &Applicant) -> String {
        let (ledger, shapes, pods) = (&self.ledger, &applicant.claim.shapes, applicant.next_pods());
        let of_driver = || shortage::of_nodes(ledger, "the driver", &shapes.driver);
        let of_pair = || self.places(applicant, View::Unused).is_none();
        (ledger
            .exhausted_budget(&pods, View::Available)
            .map(|budget| shortage::of_quota(budget, &pods)))
        .or_else(|| shortage::of_nodes(ledger, "an executor", &shapes.executor))
        .or_else(|| applicant.lacks_driver().then(of_driver).flatten())
        .or_else(|| of_pair().then(|| "the driver and its first executor do not both fit".into()))
        .unwrap_or_else(|| shortage::BEHIND_OTHERS.into())
    }

    fn eventual_places(&self, applicant: &Applicant) -> Option<StartNodes> {
        let beyond_quota =
            self.ledger.exhausted_budget(&applicant.next_pods(), View::Eventual).is_some();
        if beyond_quota { None } else { self.places(applicant, View::Eventual) }
    }

    fn places(&self, applicant: &Applicant, view: View) -> Option<StartNodes> {
        let shapes = &applicant.claim.shapes;
        let executor =
            |trial| self.ranked(applicant, &shapes.executor, view, trial).first().copied();
        if !applicant.lacks_driver() {
            return Some((None, executor(None)?));
        }
        // If the driver's best node is the only one for the executor, its second best will do.
        let mut drivers = self.ranked(applicant, &shapes.driver, view, None).into_iter().take(2);
        drivers.find_map(|place| Some((Some(place), executor(Some((place, &shapes.driver)))?)))
    }

    /// The nodes where the pod fits, best first: trusted, without preemption, away from the
    /// application's other executors, and roomy.
    fn ranked(
        &self,
        applicant: &Applicant,
        shape: &Shape,
        view: View,
        trial: Trial<'_>,
    ) -> Vec<usize> {
        let rank = |place: usize| {
            let offer = &self.ledger.offers[place];
            let (name, ampleness) = (&offer.node.name, offer.ampleness(shape));
            let is_suspect = applicant.claim.suspect_nodes.contains(name);
            let has_driver = trial.is_some_and(|(tried, _)| tried == place);
            let siblings = applicant.executors_by_node.get(name).copied().unwrap_or(0);
            ((is_suspect, ampleness < 1.0, siblings, has_driver), ampleness, place)
        };
        let mut ranks: Vec<_> =
            self.ledger.fitting(shape, view, trial).into_iter().map(rank).collect();
        ranks.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        ranks.into_iter().map(|(_, _, place)| place).collect()
    }

    fn answer_copies(&mut self, index: usize) {
        let claim = self.applicants[index].claim;
        for copy in &claim.copies {
            let place = self.place_of_copy(&self.applicants[index], copy);
            let node = place.and_then(|place| self.ledger.take(place, &claim.shapes.speculation));
            self.applicants[index].grant.copies.push((copy.request, node));
        }
    }

    /// A host that the task prefers, else a rack, else any. A copy never preempts.
    fn place_of_copy(&self, applicant: &Applicant, copy: &SpeculationPod) -> Option<usize> {
        let (ledger, shape) = (&self.ledger, &applicant.claim.shapes.speculation);
        if ledger.exhausted_budget(&[shape], View::Available).is_some() {
            return None;
        }
        let mut places = self.ranked(applicant, shape, View::Available, None);
        places.retain(|&place| {
            let offer = &ledger.offers[place];
            offer.ampleness(shape) >= 1.0 && !copy.avoid_hosts.contains(&offer.node.name)
        });
        places.into_iter().min_by_key(|&place| {
            let node = ledger.offers[place].node;
            let in_rack = node.zone().is_some_and(|zone| copy.preferred_racks.contains(zone));
            (!copy.preferred_hosts.contains(&node.name), !in_rack)
        })
    }

    fn add_placeholders(&mut self, index: usize) {
        let (ledger, applicant) = (&mut self.ledger, &mut self.applicants[index]);
        let shapes = &*applicant.claim.shapes;
        let fits = |shape| !ledger.fitting(shape, View::Available, None).is_empty();
        // A driver that fits needs none, unless it is what leaves no room for the executor.
        let for_driver =
            applicant.lacks_driver() && (!fits(&shapes.driver) || fits(&shapes.executor));
        applicant.grant.driver_placeholders =
            (for_driver && ledger.take_placeholder(&shapes.driver)).into();
        let wanted = applicant.missing_executors().clamp(1, MAX_PLACEHOLDERS);
        let allowed = (0..wanted).take_while(|_| ledger.take_placeholder(&shapes.executor));
        applicant.grant.executor_placeholders = allowed.count() as u32;
    }
}
