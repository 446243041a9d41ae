//! Lets one replica lead at a time, through a Lease that the chart makes.
//!
//! A Lease has lapsed once this replica has seen it unchanged for its duration, so clocks need not
//! agree. The leader gives up sooner than that.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::anyhow;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use crate::options::Options;

const DURATION: Duration = Duration::from_secs(12);
const RENEWAL_DEADLINE: Duration = Duration::from_secs(9);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Election {
    leases: Api<Lease>,
    name: String,
    replica: String,
    is_ready: Arc<AtomicBool>,
    /// The Lease's latest version, and when it was first seen.
    seen: (Option<String>, Instant),
    leads_until: watch::Sender<std::time::Instant>,
}

impl Election {
    pub fn new(client: Client, options: &Options) -> Self {
        Self {
            leases: Api::default_namespaced(client),
            name: options.name.clone(),
            replica: options.replica.clone(),
            is_ready: Arc::default(),
            seen: (None, Instant::now()),
            leads_until: watch::Sender::new(std::time::Instant::now()),
        }
    }

    /// The time before which no other replica can lead. Each renewal moves it on.
    pub fn leads_until(&self) -> watch::Receiver<std::time::Instant> {
        self.leads_until.subscribe()
    }

    /// True once the Lease could be read. A replica that stands by is ready, or no rolling update
    /// would ever end.
    pub fn readiness(&self) -> Arc<AtomicBool> {
        self.is_ready.clone()
    }

    /// Returns the time from which the Lease counts.
    pub async fn win(&mut self) -> Instant {
        loop {
            let asked = Instant::now();
            match self.try_to_hold().await {
                Ok(true) => return asked,
                Ok(false) => sleep(POLL_INTERVAL).await,
                Err(error) => self.pause_after(&error).await,
            }
        }
    }

    /// Renews the Lease, and returns when it is lost.
    pub async fn hold(&mut self, mut renewed: Instant) -> anyhow::Error {
        loop {
            self.leads_until.send_replace((renewed + RENEWAL_DEADLINE).into_std());
            let asked = Instant::now() + RENEWAL_INTERVAL;
            let renewal = async {
                sleep_until(asked).await;
                self.try_to_hold().await
            };
            match timeout_at(renewed + RENEWAL_DEADLINE, renewal).await {
                Ok(Ok(true)) => renewed = asked,
                Ok(Ok(false)) => return anyhow!("another replica has taken the Lease"),
                Ok(Err(error)) => tracing::warn!("cannot renew the Lease: {error}"),
                Err(_) => return anyhow!("could not renew the Lease for {RENEWAL_DEADLINE:?}"),
            }
        }
    }

    /// Frees the Lease if this replica holds it, so that the next need not wait for it to lapse.
    pub async fn resign(&self) {
        let release = async {
            let mut lease = self.leases.get(&self.name).await?;
            let holder = &mut lease.spec.get_or_insert_default().holder_identity;
            if holder.take().as_ref() == Some(&self.replica) {
                self.leases.replace(&self.name, &PostParams::default(), &lease).await?;
            }
            anyhow::Ok(())
        };
        if !matches!(timeout(REQUEST_TIMEOUT, release).await, Ok(Ok(()))) {
            tracing::warn!("cannot free the Lease; it will lapse within {DURATION:?}");
        }
    }

    async fn try_to_hold(&mut self) -> anyhow::Result<bool> {
        let mut lease = timeout(REQUEST_TIMEOUT, self.leases.get(&self.name)).await??;
        self.is_ready.store(true, Ordering::Relaxed);
        if self.seen.0 != lease.metadata.resource_version {
            self.seen = (lease.metadata.resource_version.clone(), Instant::now());
        }
        let spec = lease.spec.get_or_insert_default();
        let holder = spec.holder_identity.replace(self.replica.clone());
        if holder.is_some_and(|holder| holder != self.replica) && self.seen.1.elapsed() < DURATION {
            return Ok(false);
        }
        spec.renew_time = Some(MicroTime(Timestamp::now()));
        spec.lease_duration_seconds = DURATION.as_secs().try_into().ok();
        let parameters = PostParams::default();
        timeout(REQUEST_TIMEOUT, self.leases.replace(&self.name, &parameters, &lease)).await??;
        Ok(true)
    }

    async fn pause_after(&self, error: &anyhow::Error) {
        tracing::warn!("cannot take the Lease {}: {error}", self.name);
        sleep(RENEWAL_INTERVAL).await;
    }
}
