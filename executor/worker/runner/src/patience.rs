//! How long a pod that cannot be reached is tried for.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tonic::{Code, Status};

/// A little longer than the scheduler waits for a pod to return, so that its word comes first.
const PATIENCE: Duration = Duration::from_secs(12);
/// Pings notice a link that is cut. This is for a pod that answers them and nothing else.
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Repeats a call until it is answered, or until it has been failing for too long.
pub async fn patiently<T, F>(mut call: impl FnMut() -> F) -> Result<T, Status>
where
    F: Future<Output = Result<T, Status>>,
{
    let mut deadline = None;
    let mut pause = FIRST_PAUSE;
    loop {
        let answer = timeout(CALL_TIMEOUT, call()).await;
        match answer.map_err(|_| Status::deadline_exceeded("no answer came"))? {
            Err(status)
                if status.code() != Code::NotFound
                    && Instant::now() < *deadline.get_or_insert(Instant::now() + PATIENCE) => {}
            answer => return answer,
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
