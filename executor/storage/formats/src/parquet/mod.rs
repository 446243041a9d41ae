//! Parquet files.

mod chunk;
mod dictionary;
mod footer;
mod hybrid;
mod indexes;
mod keys;
mod leaves;
mod options;
mod ranges;
mod reader;
mod statistics;
mod table;
mod thrift;
mod timestamps;
mod types;
mod writer;

pub use footer::without_known_footer;
pub use options::ReadOptions;
pub use reader::Reader;
pub use table::{Footers, survey};
pub use writer::WriteOptions;
