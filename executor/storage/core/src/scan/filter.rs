//! A scan's filters and hints, run in the order that has proved cheapest.
//!
//! The order never changes the rows. Nor does it add errors: a window that raises one is filtered
//! again in the program's order, where each condition sees only what those before it let through.

use std::sync::Arc;
use std::time::Instant;

use arrow::datatypes::Schema;
use datafusion_common::Result;
use datafusion_physical_expr::{PhysicalExpr, conjunction, split_conjunction};

use super::predicate::{Predicate, columns_read};
use super::window::{Selection, Window};

/// How many windows pass between two trials of a condition that is not at the front.
const TRIAL_INTERVAL: u64 = 32;
/// A hint that keeps a larger share of its rows is not worth its time.
const USELESS_SHARE: f64 = 0.85;
/// The rows that a hint must see before it is judged.
const FAIR_SAMPLE: f64 = 4096.0;
/// The rows that a condition's record spans, so that it follows data that changes.
const MEMORY: f64 = 262_144.0;

pub struct Filter {
    /// The filters as the program wrote them.
    written: Vec<Predicate>,
    /// Filters and hints, best first. Empty once their order has raised an error.
    steps: Vec<Step>,
    windows: u64,
}

struct Step {
    predicate: Predicate,
    is_hint: bool,
    seen: f64,
    kept: f64,
    seconds: f64,
}

impl Filter {
    pub fn new(
        filters: &[Arc<dyn PhysicalExpr>],
        hints: &[Arc<dyn PhysicalExpr>],
        table: &Schema,
    ) -> Result<Self> {
        let filters: Vec<_> = filters.iter().flat_map(split_conjunction).collect();
        let written = filters.iter().map(|filter| Predicate::new(filter, table));
        let written = written.collect::<Result<Vec<_>>>()?;

        // Filters on the same columns share one reading of them.
        let mut merged: Vec<Arc<dyn PhysicalExpr>> = Vec::new();
        for (filter, predicate) in filters.into_iter().zip(&written) {
            match merged.iter_mut().find(|other| columns_read(&[], [&**other]) == predicate.columns)
            {
                Some(other) => *other = conjunction([Arc::clone(other), Arc::clone(filter)]),
                None => merged.push(Arc::clone(filter)),
            }
        }
        let filters = merged.iter().map(|filter| Step::new(filter, false, table));
        let steps = filters.chain(hints.iter().map(|hint| Step::new(hint, true, table)));
        Ok(Self { written, steps: steps.collect::<Result<_>>()?, windows: 0 })
    }

    pub fn select(&mut self, window: &mut Window) -> Result<Selection> {
        if !self.steps.is_empty() {
            match self.select_by_cost(window)? {
                Some(selection) => return Ok(selection),
                None => self.steps.clear(),
            }
        }
        let mut selection = window.living();
        for predicate in &mut self.written {
            if window.count(&selection) == 0 {
                break;
            }
            let inputs = window.columns(&predicate.columns)?;
            selection = predicate.select(&inputs, &selection, window.count(&None))?;
        }
        Ok(selection)
    }

    /// `None` if a condition raised an error.
    fn select_by_cost(&mut self, window: &mut Window) -> Result<Option<Selection>> {
        let on_trial = self.arrange();
        let mut selection = window.living();
        for (place, step) in self.steps.iter_mut().enumerate() {
            let seen = window.count(&selection);
            if seen == 0 {
                break;
            }
            if step.is_useless() && !(on_trial && place == 0) {
                continue;
            }
            // Loading is left out of the cost: it falls due wherever the step stands.
            let inputs = window.columns(&step.predicate.columns)?;
            let start = Instant::now();
            let Ok(kept) = step.predicate.select(&inputs, &selection, window.count(&None)) else {
                return Ok(None);
            };
            step.record(seen, window.count(&kept), start.elapsed().as_secs_f64());
            selection = kept;
        }
        Ok(Some(selection))
    }

    /// Orders the steps, and says whether the first is there only to be measured on a full window.
    fn arrange(&mut self) -> bool {
        self.steps.sort_by(|left, right| left.rank().total_cmp(&right.rank()));
        self.windows += 1;
        let on_trial = self.windows.is_multiple_of(TRIAL_INTERVAL);
        if on_trial {
            let turn = (self.windows / TRIAL_INTERVAL) as usize % self.steps.len();
            self.steps[..=turn].rotate_right(1);
        }
        on_trial
    }
}

impl Step {
    fn new(expr: &Arc<dyn PhysicalExpr>, is_hint: bool, table: &Schema) -> Result<Self> {
        let predicate = Predicate::new(expr, table)?;
        Ok(Self { predicate, is_hint, seen: 0.0, kept: 0.0, seconds: 0.0 })
    }

    fn record(&mut self, seen: usize, kept: usize, seconds: f64) {
        // A hint that was set aside is judged afresh, since the data may have changed.
        let weight = if self.is_useless() { 0.0 } else { (MEMORY / self.seen).min(1.0) };
        self.seen = self.seen * weight + seen as f64;
        self.kept = self.kept * weight + kept as f64;
        self.seconds = self.seconds * weight + seconds;
    }

    /// The time it takes to reject a row. A step of which too little is known goes first.
    fn rank(&self) -> f64 {
        if self.seen < FAIR_SAMPLE { 0.0 } else { self.seconds / (self.seen - self.kept + 1.0) }
    }

    fn is_useless(&self) -> bool {
        self.is_hint && self.seen >= FAIR_SAMPLE && self.kept > self.seen * USELESS_SHARE
    }
}
