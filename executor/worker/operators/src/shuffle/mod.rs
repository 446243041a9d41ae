//! Turns rows into shuffle blocks, and back.

mod partitioner;
mod read;
mod write;

pub(crate) use read::{read, read_keys};
pub(crate) use write::write;
