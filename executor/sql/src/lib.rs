//! Spark SQL, from text to an optimised DataFusion plan.
//!
//! [`parse_statement`] builds the unresolved [`tree`], [`analyse`] resolves it by Spark's rules, and
//! [`optimise`] rewrites the plan without changing its answer.

mod analyser;
mod build;
mod error;
mod optimiser;
mod parser;
pub mod plan;
pub mod tree;

pub use analyser::{Catalog, Query, QueryView, View, analyse};
pub use error::{Position, Result, SqlError};
pub use optimiser::optimise;
pub use parser::{StatementText, parse_statement, split_script, substitute};

/// How deep a statement may nest, counting the views and common table expressions that it uses.
/// Chains of `AND`, `OR` and `UNION`, and lists, are flat.
pub const MAX_DEPTH: usize = 1000;

/// A stack that holds the analysis and optimisation of a statement nested [`MAX_DEPTH`] deep.
pub const STACK_BYTES: usize = 256 << 20;

fn too_deep(at: Position) -> SqlError {
    let message = format!("The statement is nested more than {MAX_DEPTH} levels deep.");
    at.error("FAILED_TO_PARSE_TOO_COMPLEX", message)
}
