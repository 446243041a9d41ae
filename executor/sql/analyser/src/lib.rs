//! Spark SQL, from text to an optimised DataFusion plan.
//!
//! [`parse_statement`] builds the unresolved [`tree`], [`Frame::analyse`] resolves it by Spark's rules, and
//! [`optimise`] rewrites the plan without changing its answer.

#![deny(missing_docs)]

mod analyser;
mod build;
mod optimiser;
mod parser;
pub mod plan;
#[cfg(test)]
mod testing;
pub mod tree;

use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_expr::LogicalPlan;

pub use analyser::{
    Catalog, Frame, Namespace, Observation, Query, QueryView, View, function_names, match_fields,
};
pub use firesteel_errors::{CommitFate, Origin, Position, Result, SparkError};
pub use optimiser::optimise;
pub use parser::{
    Parameters, StatementText, compose, parse_column_name, parse_columns, parse_expression,
    parse_statement, parse_table_name, parse_target, parse_type, split_script, substitute,
};

pub use firesteel_settings::SPARK_VERSION;

/// The name of the session's catalog, which is the only one.
pub const CATALOG: &str = "spark_catalog";

/// How deep a statement may nest, counting the views and common table expressions that it uses.
/// Chains of `AND`, `OR` and `UNION`, and lists, are flat.
pub const MAX_DEPTH: usize = 1000;

/// Views, common table expressions and aliases are expanded wherever they are used, so a short
/// statement can stand for a vast one.
const MAX_NODES: usize = 2_000_000;

/// A stack that holds the analysis and optimisation of a statement nested [`MAX_DEPTH`] deep.
pub const STACK_BYTES: usize = 256 << 20;

/// The error for a statement that nests more than [`MAX_DEPTH`] levels deep at `at`.
pub fn too_deep(at: Position) -> SparkError {
    let message = format!("The statement is nested more than {MAX_DEPTH} levels deep.");
    at.error("FAILED_TO_PARSE_TOO_COMPLEX", message)
}

/// Refuses a plan that stands for a vast one. That takes frames which were cached when they were
/// built on, and no longer are. A part that `is_leaf` counts as one.
pub fn check_size(plan: &LogicalPlan, is_leaf: impl Fn(&LogicalPlan) -> bool) -> Result<()> {
    let mut nodes = 0;
    plan.apply_with_subqueries(|node| {
        nodes += 1;
        Ok(match nodes > MAX_NODES {
            true => TreeNodeRecursion::Stop,
            false if is_leaf(node) => TreeNodeRecursion::Jump,
            false => TreeNodeRecursion::Continue,
        })
    })?;
    if nodes > MAX_NODES { Err(too_large()) } else { Ok(()) }
}

fn too_large() -> SparkError {
    SparkError::unsupported(format!(
        "a statement of more than {MAX_NODES} parts once its views and aliases are expanded"
    ))
}
