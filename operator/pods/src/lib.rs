//! Builds an application's pods from its manifest. Nothing here talks to a cluster.
//!
//! A [`Blueprint`] is made once for each submission, and stamps out its pods and the objects
//! that go with them.

#![deny(missing_docs)]

mod blueprint;
mod companions;
mod connect;
mod environment;
mod gang;
mod installation;
mod jvm;
pub mod labels;
mod native;
mod resources;
mod security;
mod template;
mod volumes;

pub use blueprint::{Blueprint, Submission};
pub use connect::{ConnectServer, TOKEN_KEY};
pub use installation::Installation;
pub use resources::{CPU, MEMORY, PODS, Resources};
