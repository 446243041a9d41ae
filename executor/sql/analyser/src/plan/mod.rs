//! What a plan can hold besides DataFusion's own nodes.

mod custom;
mod expand;
mod tables;

pub use custom::{Custom, Operation, PythonCall, PythonMode, PythonWork};
pub use expand::Expand;
pub use tables::{LocalTable, PreviousRows, RangeTable, RecursiveTable};
