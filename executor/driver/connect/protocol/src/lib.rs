//! The messages and the service of Spark Connect.

#![deny(missing_docs)]

#[allow(missing_docs, clippy::large_enum_variant, deprecated, reason = "generated code")]
mod generated {
    tonic::include_proto!("spark.connect");
}

pub use generated::*;
