//! One task for each application, which alone writes its status and makes and removes its pods.
//!
//! A status is stored before anything that depends on it is done, so a new leader can carry on
//! from what it reads.

mod announce;
mod application;
mod lifecycle;
mod manifest;
mod stored;
mod succession;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use firesteel_crds::SparkApplication;

use self::application::Reconciler;
use self::manifest::Manifest;
pub use self::stored::read_status;
use crate::leader::Leader;
use crate::objects::supervise;

/// Reconciles every application, in one namespace or in all.
pub async fn reconcile_all(leader: Arc<Leader>, namespace: Option<String>) {
    let read = |object| Manifest::of(object, &leader.installation.native_images);
    let start = |versions, status| Reconciler::new(leader.clone(), versions, &status).run();
    supervise::<SparkApplication, _, _>(&leader, namespace.as_deref(), read, start).await;
}
