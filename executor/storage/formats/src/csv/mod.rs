//! CSV files.
//!
//! A well-formed file gives Spark's rows. Where Spark would garble a file without a word, such as
//! one with a line break inside quotes, the read stops and names the line and the option to set.

mod infer;
mod layout;
mod reader;
mod records;
mod values;

pub use infer::survey;
pub use layout::{FLAGS, Layout, TEXTS};
pub use reader::Reader;
