//! Tables in files, object stores, Delta Lake and PostgreSQL: scanning them and writing them.
//!
//! The driver opens a [`Scannable`] table and plans a [`Scan`], which tasks run as a
//! [`FileScanExec`]. To write, the driver begins a write, each task calls [`write()`] with its spec,
//! and the driver publishes the winners' manifests. Whatever the driver calls may block.

mod avro;
mod calendar;
mod conform;
mod csv;
pub mod delta;
mod error;
pub mod fence;
mod files;
mod format;
mod guess;
mod json;
mod nested;
mod options;
mod orc;
mod parquet;
pub mod postgres;
pub mod raw;
mod scan;
mod schema;
mod store;
mod table;
mod text;
mod write;

pub use files::folders::path as partition_path;
pub use format::Format;
pub use options::Options;
pub use scan::{FileScanExec, ReadProgress, Scan, Scannable, scannable};
pub use store::pending::blocking;
pub use store::{Location, Lock, Storage};
pub use table::{FileTable, Request};
pub use write::{Destination, FileWrite, Replace, SaveMode, write};
