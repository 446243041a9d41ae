//! Turns nodes' free resources into offers, and decides which application takes them.
//!
//! Everything here is pure. A round builds a [`Ledger`] from the cluster as it is, and
//! [`allocate`] answers every application's [`Claim`] with a [`Grant`]. Nothing is carried from
//! one round to the next but how often an application has been overtaken.

mod allocation;
mod claim;
mod ledger;
mod node;
mod placement;
mod quota;
mod shape;
mod shortage;
#[cfg(test)]
mod tests;

pub use allocation::allocate;
pub use claim::{Claim, Grant, Shapes};
pub use ledger::Ledger;
pub use node::NodeInfo;
pub use quota::Quota;
pub use shape::{Priorities, Shape, Tenant};
