//! The one rule for what computing a partition again gives, for RDDs and SQL alike.

use crate::control::Determinism;

/// What computing a partition again gives, from best to worst. Of several inputs, the worst counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repeatability {
    /// The same rows in the same order.
    #[default]
    SameOrder,
    /// The same rows, perhaps in another order.
    SameRows,
    /// Perhaps other rows. Only a fingerprint of both results can prove them equal.
    Unrepeatable,
}

impl Repeatability {
    /// The repeatability of the output of `step`, if `self` is that of its input.
    #[must_use]
    pub fn after(self, step: Determinism) -> Self {
        match step {
            Determinism::Determinate => self,
            Determinism::Unordered => self.max(Self::SameRows),
            Determinism::OrderSensitive if self == Self::SameOrder => self,
            Determinism::OrderSensitive | Determinism::Indeterminate => Self::Unrepeatable,
        }
    }
}

/// The one step that stands for a chain of steps with this outcome.
impl From<Repeatability> for Determinism {
    fn from(outcome: Repeatability) -> Self {
        match outcome {
            Repeatability::SameOrder => Self::Determinate,
            Repeatability::SameRows => Self::Unordered,
            Repeatability::Unrepeatable => Self::Indeterminate,
        }
    }
}
