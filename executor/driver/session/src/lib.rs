//! Sessions: the views, tables and settings that statements leave, and the running of their queries.
//!
//! Everything that takes a [`Run`] blocks, and needs a thread with a stack of [`STACK_BYTES`].

#![deny(missing_docs)]

mod cache;
mod changes;
mod checkpoint;
mod databases;
mod explain;
mod listing;
mod names;
mod query;
mod rows;
mod script;
mod session;
mod settings;
mod statement;
mod table;
mod tables;
mod views;

pub use cache::StorageLevel;
pub use firesteel_sql::{STACK_BYTES, SparkError};
pub use firesteel_storage::SaveMode;
pub use listing::{TableSummary, matches_pattern};
pub use rows::{flags, local, positional, source, texts};
pub use script::{run_script, run_statement};
pub use session::{Application, Extensions, RequestOptions, Run, Session};
pub use settings::{defaults, is_read_at_start};
pub use table::{Layout, Table};
pub use tables::Save;
