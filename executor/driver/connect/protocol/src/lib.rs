//! The messages and the service of Spark Connect.

#![allow(clippy::large_enum_variant, deprecated)]

tonic::include_proto!("spark.connect");
