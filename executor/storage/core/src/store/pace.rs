//! Asking a store again when one answer takes far longer than its peers.

use std::time::Duration;

use firesteel_settings::MIB;
use futures::future::select_ok;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

/// A request is slow once it has taken so many times the usual.
const SLOW_FACTOR: u32 = 6;
/// No request that has taken less is slow.
const MIN_PATIENCE: Duration = Duration::from_millis(250);
/// So many answers earn one second request, so that a store in trouble gets little more to do.
const ANSWERS_PER_HEDGE: u32 = 20;
const MAX_SAVED_HEDGES: u32 = 8;
/// Up to this size, requests take about equally long.
const USUAL_BYTES: u64 = 2 * MIB;

/// How quickly a bucket has answered of late.
#[derive(Default)]
pub struct Pace(Mutex<Record>);

#[derive(Default)]
struct Record {
    usual: Duration,
    credit: u32,
}

impl Pace {
    /// The first success of `request`, which is made a second time if it is slow. It asks for so many
    /// `bytes`, and is safe to repeat.
    pub async fn hedged<T, E, F: Future<Output = Result<T, E>>>(
        &self,
        bytes: u64,
        request: impl Fn() -> F,
    ) -> Result<T, E> {
        let (began, mut first) = (Instant::now(), Box::pin(request()));
        let weight = u32::try_from(bytes.div_ceil(USUAL_BYTES)).unwrap_or(u32::MAX).max(1);
        let patience = || {
            MIN_PATIENCE.max(self.0.lock().usual.saturating_mul(SLOW_FACTOR).saturating_mul(weight))
        };
        loop {
            if let Ok(outcome) = timeout(patience() / 4, &mut first).await {
                self.note(began.elapsed() / weight);
                return outcome;
            }
            if began.elapsed() >= patience() && self.spend() {
                return select_ok([first, Box::pin(request())]).await.map(|(answer, _)| answer);
            }
        }
    }

    fn note(&self, taken: Duration) {
        let mut record = self.0.lock();
        record.usual =
            if record.usual.is_zero() { taken } else { (record.usual * 15 + taken) / 16 };
        record.credit = (record.credit + 1).min(MAX_SAVED_HEDGES * ANSWERS_PER_HEDGE);
    }

    fn spend(&self) -> bool {
        let mut record = self.0.lock();
        record.credit.checked_sub(ANSWERS_PER_HEDGE).map(|rest| record.credit = rest).is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::{pending, ready};

    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_request_that_hangs_is_made_again_once_enough_have_been_answered() {
        let (pace, made) = (Pace::default(), Cell::new(0));
        let hangs_first = || match made.replace(made.get() + 1) {
            0 => pending().boxed(),
            number => ready(Ok::<_, ()>(number)).boxed(),
        };
        assert!(timeout(2 * MIN_PATIENCE, pace.hedged(1, hangs_first)).await.is_err());
        assert_eq!(made.replace(0), 1);

        for _ in 0..ANSWERS_PER_HEDGE {
            pace.hedged(1, || ready(Ok::<_, ()>(()))).await.unwrap();
        }
        assert_eq!(pace.hedged(1, hangs_first).await, Ok(1));
    }
}
