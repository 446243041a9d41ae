//! What the Rust tests of several crates share.

#![deny(missing_docs)]

mod generated;
mod mutation;

pub use generated::{assert_file_is, assert_page_has, table};
pub use mutation::{mutations, text_mutations};
