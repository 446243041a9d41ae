//! Spark's types, casts, operators and functions.
//!
//! Every builder takes [`Typed`] expressions and gives one, with Spark's implicit casts written out,
//! so DataFusion never has to choose a type. Where DataFusion's own expression means what Spark's
//! does, the builder uses it, and the optimiser and file pruning understand it. Everything else is a
//! call of a kernel, which [`codec`] sends to executors by name.

#![deny(missing_docs)]

mod aggregate;
mod assignment;
mod calendar;
mod cast;
pub mod chars;
pub mod codec;
mod coercion;
mod context;
mod decimal;
mod document;
mod error;
pub mod generators;
pub mod interchange;
pub mod interval;
mod kernel;
mod marker;
pub mod ops;
pub mod parse;
mod pattern;
pub mod random;
pub mod regex;
mod registry;
mod scalar;
pub mod schema;
mod shape;
#[cfg(test)]
mod testing;
pub mod text;
pub mod time_window;
mod typed;
pub mod types;
mod window;
mod zone;

pub use assignment::{StorePolicy, Violation};
pub use cast::{cast, cast_array, coerce, try_cast};
pub use coercion::{common_type, common_type_without_strings};
pub use context::Context;
pub use document::records;
pub use firesteel_errors::SparkError;
pub use kernel::{LambdaBody, can_fail};
pub use marker::{Marker, is_marker};
pub use registry::{Function, Kind, Modifiers, Over, functions, lookup};
pub use scalar::{partition_hash, restart_clock};
pub use shape::{FIELD_ID, Shape};
pub use typed::{Typed, physical};
pub use zone::Zone;
