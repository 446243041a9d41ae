//! How a driver learns that its run is still the current one, so that two never work at once.
//!
//! A leader greets a driver's new stream only while the run is open, so each greeting confirms it.
//! A confirmation counts from when it was asked for. An answer that was held up on its way, or a
//! connection that is only half open, therefore never gives a driver more time than the leader
//! reckons with. Both sides measure only spans of time, so their clocks need not agree.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};
use tonic::Status;
use tonic::transport::Channel;

use crate::Membership;
use crate::dial::dial;
use crate::identity::SCHEDULER_NAME;
use crate::link::{Driver, connect};

/// A driver pauses once this much time has passed since its last confirmation.
pub const PAUSE_AFTER: Duration = Duration::from_secs(30);
/// A driver that is not known to have ended is replaced no sooner than this after its last
/// confirmation. The difference from [`PAUSE_AFTER`] is for a commit that was on its way.
pub const REPLACE_AFTER: Duration = Duration::from_secs(40);

const INTERVAL: Duration = Duration::from_secs(2);
/// A leader that takes longer to answer may be gone, so every replica is dialled again.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

/// Keeps asking the leader to confirm the run of `driver`, across leaders and outages.
///
/// After each confirmation it calls `confirmed` with the time at which it had asked.
pub async fn follow(driver: &Membership, mut confirmed: impl FnMut(Instant)) -> Infallible {
    let tls = driver.credentials.client(SCHEDULER_NAME);
    let mut highest_term = 0;
    loop {
        let dialled = dial(&driver.operator, &tls, move |channel| ask(channel, highest_term));
        let mut answer = dialled.await.inspect_err(|refusal| {
            tracing::warn!("the operator does not confirm this run: {}", refusal.message());
        });
        if answer.is_err() {
            sleep(INTERVAL).await;
        }
        while let Ok((channel, term, asked_at)) = answer {
            highest_term = term;
            confirmed(asked_at);
            sleep(INTERVAL).await;
            let next = timeout(ANSWER_TIMEOUT, ask(channel, term)).await;
            answer = next.unwrap_or_else(|_| Err(Status::unavailable("no answer")));
        }
    }
}

/// Gives the channel back, with the leader's term and the time of the question.
async fn ask(channel: Channel, lowest_term: u32) -> Result<(Channel, u32, Instant), Status> {
    let asked_at = Instant::now();
    // A stream that is dropped before its report leaves the driver's real connection alone.
    let (_, _, term) = connect::<Driver>(channel.clone(), lowest_term).await?;
    Ok((channel, term, asked_at))
}
