//! How long a pod that cannot be reached is tried for.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use tokio::time::{Instant, timeout};
use tonic::{Code, Status};

/// A little longer than the scheduler waits for a pod to return, so that its word comes first.
const PATIENCE: Duration = Duration::from_secs(12);
/// Pings notice a link that is cut. This is for a pod that answers them and nothing else.
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(10))
    .with_max_delay(Duration::from_millis(500))
    .without_max_times();

/// Repeats a call until it is answered, or until it has been failing for too long.
pub async fn patiently<T, F>(mut call: impl FnMut() -> F) -> Result<T, Status>
where
    F: Future<Output = Result<T, Status>>,
{
    // A call that times out is not repeated, so it gives `Ok(None)` and not an error.
    let attempt = move || {
        let answer = timeout(CALL_TIMEOUT, call());
        async move { answer.await.ok().transpose() }
    };
    let mut deadline = None;
    let may_pass = move |status: &Status| {
        status.code() != Code::NotFound
            && Instant::now() < *deadline.get_or_insert(Instant::now() + PATIENCE)
    };
    let answer = attempt.retry(PAUSES).when(may_pass).await?;
    answer.ok_or_else(|| Status::deadline_exceeded("no answer came"))
}
