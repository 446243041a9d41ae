//! Finding and opening files, whatever their format.

pub mod folders;
pub mod listing;
mod location;
mod open;

use std::sync::Arc;

use datafusion_common::{DataFusionError, Result};
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

pub use location::Location;
pub use open::{OpenFile, Section};

/// A file of a table, as the driver listed it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DataFile {
    pub location: Location,
    pub size: u64,
    /// The text of its value in each column that comes from folder names.
    pub folder_values: Vec<Option<String>>,
}

/// Runs the driver's file work away from the threads that serve its connections.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|cause| DataFusionError::ExecutionJoin(Box::new(cause)))?
}

/// The results of [`blocking`] work on each item, in order.
pub async fn in_parallel<I: Send + 'static, T: Send + 'static>(
    items: Vec<I>,
    work: impl Fn(I) -> Result<T> + Send + Sync + 'static,
) -> Result<Vec<T>> {
    let work = Arc::new(work);
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let start = move |item| {
        let work = Arc::clone(&work);
        blocking(move || work(item))
    };
    futures::stream::iter(items).map(start).buffered(2 * threads).try_collect().await
}
