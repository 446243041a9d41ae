//! Spark Connect: turns a client's plans into trees for the one analyser, and rows into its replies.
//!
//! A [`Client`] knows no transport. The PySpark bridge calls it directly, and [`serve`] puts it behind gRPC.

#![deny(missing_docs)]

mod analysis;
mod artifacts;
mod catalog;
mod client;
mod command;
mod config;
mod error;
mod expression;
mod literal;
mod relation;
mod results;
mod server;
mod statement;
mod types;
mod write;

pub use artifacts::Workers;
pub use client::{Client, Pinned, on_own_thread};
pub use error::Failure;
pub use firesteel_connect_protocol as proto;
pub use server::{Access, serve};
