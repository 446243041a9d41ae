//! Where rows live: stores, scans and staged writes, and the traits that formats implement.
//!
//! The driver loads a table through its [`table::TableFormat`] and plans a [`Scan`], which tasks run
//! as a [`ScanExec`]. To write, the driver begins a [`table::TableWrite`], each task calls
//! [`write()`] with its spec, and the driver commits the winners' manifests. Whatever the driver
//! calls may block. This crate names no format.

#![deny(missing_docs)]

pub mod batch;
pub mod error;
pub mod fence;
pub mod file_table;
pub mod files;
pub mod guess;
pub mod nested;
pub mod options;
pub mod raw;
pub mod scan;
pub mod schema;
pub mod store;
pub mod table;
pub mod write;

pub use file_table::FileTable;
pub use files::folders::path as partition_path;
pub use options::Options;
pub use scan::packing::TaskSizes;
pub use scan::{ReadBudget, ReadProgress, Scan, ScanExec, ScanLeaf, ScanSource};
pub use store::pending::blocking;
pub use store::{Location, Lock, Storage};
pub use write::{FileWrite, Replace, SaveMode, write};
