//! Builds an application's pods from its manifest. Nothing here talks to a cluster.
//!
//! A [`Blueprint`] is made once for each submission, and stamps out its pods.

mod blueprint;
mod environment;
mod installation;
pub mod labels;
mod resources;
mod security;
mod template;
mod volumes;

pub use blueprint::{Blueprint, Submission};
pub use installation::Installation;
pub use resources::{CPU, MEMORY, PODS, Resources};
pub use template::container_name;
