//! Counts the rows and the time of an operator, for the web UI.

use std::sync::Arc;
use std::task::ready;
use std::time::Instant;

use firesteel_stage::Batches;
use firesteel_worker::TaskHandle;
use futures::{StreamExt, stream};

/// The time is that from asking for a batch to getting it, so it counts waits for peers and Python.
pub(super) fn measured(mut batches: Batches, operator: u32, task: Arc<TaskHandle>) -> Batches {
    let mut asked = None;
    stream::poll_fn(move |context| {
        let since = *asked.get_or_insert_with(Instant::now);
        let batch = ready!(batches.poll_next_unpin(context));
        asked = None;
        let rows = batch.iter().flatten().map(|batch| batch.num_rows() as u64).sum();
        task.measure(operator as usize, rows, since.elapsed());
        batch.into()
    })
    .boxed()
}
