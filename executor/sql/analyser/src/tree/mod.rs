//! The unresolved tree: what a statement says, before any name or type is looked up.
//!
//! It is made of relational operators, not of SQL's clauses, so it does not depend on SQL text.

mod expression;
mod frame;
mod grouping;
mod relation;
mod statement;

pub use expression::*;
pub use frame::*;
pub use grouping::*;
pub use relation::*;
pub use statement::*;
