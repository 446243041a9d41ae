//! Keys of finished stages, carried down the tree to the scans that they can filter.

use crate::estimate::Estimate;
use crate::exchange::Stored;
use crate::fragment::Fragment;
use crate::tree::{Name, Unary};

/// A row is of no use unless its `column` equals the `key` of some row of `source`.
#[derive(Clone)]
pub(crate) struct Hint {
    pub(crate) column: Name,
    pub(crate) source: Stored,
    pub(crate) key: Name,
}

/// The best hint for each column. Ignoring any of them changes no answer.
#[derive(Clone, Default)]
pub(crate) struct Hints(Vec<Hint>);

impl Hints {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Hint> {
        self.0.iter()
    }

    /// Adds that `column` must match `key` in `source`, if that is stored.
    pub(crate) fn offer(&mut self, column: &Name, source: &Fragment, key: &Name) {
        if let Some(source) = source.stored.clone() {
            self.add(Hint { column: column.clone(), source, key: key.clone() });
        }
    }

    /// Makes the hint for `from` hold for `to` as well.
    pub(crate) fn transfer(&mut self, from: &Name, to: &Name) {
        if let Some(hint) = self.of(from) {
            self.add(Hint { column: to.clone(), ..hint.clone() });
        }
    }

    /// Makes the best hint for any of these equal columns hold for them all.
    pub(crate) fn share(&mut self, class: &[Name]) {
        let known = class.iter().filter_map(|column| self.of(column));
        let Some(best) = known.min_by(|a, b| a.values().total_cmp(&b.values())).cloned() else {
            return;
        };
        class.iter().for_each(|to| self.add(Hint { column: to.clone(), ..best.clone() }));
    }

    fn of(&self, column: &Name) -> Option<&Hint> {
        self.0.iter().find(|hint| hint.column == *column)
    }

    fn add(&mut self, hint: Hint) {
        match self.0.iter_mut().find(|known| known.column == hint.column) {
            Some(known) if hint.values() < known.values() => *known = hint,
            Some(_) => {}
            None => self.0.push(hint),
        }
    }

    pub(crate) fn only(&self, columns: &[Name]) -> Self {
        Self(self.iter().filter(|hint| columns.contains(&hint.column)).cloned().collect())
    }

    /// Those that hold for the input of `op`: dropping a row there must change no other row.
    pub(crate) fn below(&self, op: &Unary) -> Self {
        match op {
            Unary::Filter(_) | Unary::Compute(_) => self.clone(),
            Unary::Window(window) => self.only(&window.partition),
            _ => Self::default(),
        }
    }

    /// What is left of `estimate` once the hints are applied.
    pub(crate) fn narrow(&self, estimate: &Estimate) -> Estimate {
        self.iter().filter(|hint| estimate.has(&hint.column)).fold(estimate.clone(), Hint::narrow)
    }
}

impl Hint {
    fn values(&self) -> f64 {
        self.source.estimate.values_in(&self.key)
    }

    pub(crate) fn narrow(estimate: Estimate, hint: &Self) -> Estimate {
        estimate.matching(&hint.column, &hint.source.estimate, &hint.key)
    }
}
