//! Finds the replica of the operator that leads, by calling all of them until one answers.

use std::collections::HashSet;
use std::pin::pin;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::net::lookup_host;
use tokio::time::{Instant, sleep, timeout};
use tonic::transport::{Channel, ClientTlsConfig};
use tonic::{Code, Status};

use crate::transport::{endpoint, with_causes};

pub(crate) const FIRST_PAUSE: Duration = Duration::from_millis(20);
/// Well below the 5 s for which a new leader waits for reports.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(FIRST_PAUSE)
    .with_max_delay(LONGEST_PAUSE)
    .without_max_times();
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(6);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// Whether asking again would get the same refusal.
pub(crate) fn is_final(status: &Status) -> bool {
    use Code::{
        FailedPrecondition, InvalidArgument, OutOfRange, PermissionDenied, Unauthenticated,
    };
    matches!(
        status.code(),
        Unauthenticated | PermissionDenied | InvalidArgument | FailedPrecondition | OutOfRange
    )
}

/// The first answer to `call` from any address of `name`, or a final refusal.
///
/// The name is resolved anew for each round, and an address that hangs delays no other.
pub(crate) async fn dial<T, F>(
    name: &str,
    tls: &ClientTlsConfig,
    call: impl Fn(Channel) -> F,
) -> Result<T, Status>
where
    F: Future<Output = Result<T, Status>>,
{
    let round = |pause: Duration| async move {
        // Even a sleep of zero waits for the timer's next millisecond.
        if !pause.is_zero() {
            sleep(pause).await;
        }
        timeout(LOOKUP_TIMEOUT, lookup_host(name)).await?
    };
    let call = &call;
    let attempt = |address| async move {
        let unreachable = |error: &_| Status::unavailable(with_causes(error));
        let answer = timeout(CALL_TIMEOUT, async {
            let endpoint = endpoint(address, tls.clone())
                .map_err(|error| Status::invalid_argument(error.to_string()))?;
            call(endpoint.connect().await.map_err(|error| unreachable(&error))?).await
        });
        (address, answer.await.unwrap_or_else(|_| Err(Status::unavailable("no answer"))))
    };

    let mut pauses = PAUSES.build();
    let mut next_round = pin!(round(Duration::ZERO));
    let mut attempts = FuturesUnordered::new();
    let mut being_tried = HashSet::new();
    let mut last_warning = Instant::now();
    loop {
        let trouble = tokio::select! {
            addresses = &mut next_round => {
                next_round.set(round(pauses.next().unwrap_or(LONGEST_PAUSE)));
                match addresses {
                    Ok(addresses) => {
                        attempts.extend(addresses.filter(|a| being_tried.insert(*a)).map(attempt));
                        continue;
                    }
                    Err(error) => error.to_string(),
                }
            }
            Some((address, answer)) = attempts.next() => {
                being_tried.remove(&address);
                match answer {
                    Err(status) if !is_final(&status) => format!("{address}: {}", status.message()),
                    answer => return answer,
                }
            }
        };
        if last_warning.elapsed() >= WARNING_INTERVAL {
            last_warning = Instant::now();
            tracing::warn!("still trying to reach the scheduler at {name}: {trouble}");
        }
    }
}
