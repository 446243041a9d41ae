//! Writing a query's rows. Tasks only stage them, and the driver publishes the winners'.

mod encoder;
mod files;
pub mod journal;
pub mod output;
pub mod staging;
mod task;

use bytes::Bytes;
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use encoder::{Encode, Encoder, Encoding};
pub use files::{FileWrite, Replace, SaveMode};
pub use task::FileSpec;

use crate::Options;
use crate::error::{bad_message, refusal};

/// Stages a write's rows on an executor. It travels there as the write's task spec.
#[typetag::serde]
pub trait TaskWriter: Send + Sync {
    /// Stages one attempt's rows where no reader sees them, and gives the manifest by which the
    /// driver would commit them. Several attempts at one partition may run at once.
    fn stage(
        &self,
        partition: usize,
        attempt: u64,
        rows: SendableRecordBatchStream,
    ) -> BoxFuture<'_, Result<Bytes>>;
}

/// The spec from which [`write()`] gets the writer back.
pub fn task_spec(writer: &dyn TaskWriter) -> Result<Bytes> {
    Ok(serde_json::to_vec(writer).map_err(bad_message)?.into())
}

/// Stages one attempt's rows, and gives its manifest.
pub async fn write(
    spec: &[u8],
    partition: usize,
    attempt: u64,
    rows: SendableRecordBatchStream,
) -> Result<Bytes> {
    let writer: Box<dyn TaskWriter> = serde_json::from_slice(spec).map_err(bad_message)?;
    writer.stage(partition, attempt, rows).await
}

/// A task's manifest that lists these items.
pub fn manifest(items: &[impl Serialize]) -> Result<Bytes> {
    Ok(serde_json::to_vec(items).map_err(bad_message)?.into())
}

/// The items of all the manifests, in order.
pub fn read_manifests<T: DeserializeOwned>(manifests: &[Bytes]) -> Result<Vec<T>> {
    let lists = manifests.iter().map(|manifest| serde_json::from_slice::<Vec<T>>(manifest));
    itertools::Itertools::flatten_ok(lists).collect::<Result<_, _>>().map_err(bad_message)
}

/// A write that a destination takes once: it is skipped if this or a later version has been made.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Transaction {
    /// The option `txnAppId`.
    pub application: String,
    /// The option `txnVersion`.
    pub version: i64,
}

impl Transaction {
    /// Takes both options. Refuses one without the other.
    pub fn of(options: &mut Options) -> Result<Option<Self>> {
        match (options.take("txnAppId"), options.parse("txnVersion", str::parse)?) {
            (Some(application), Some(version)) => Ok(Some(Self { application, version })),
            (None, None) => Ok(None),
            _ => Err(refusal("INVALID_OPTIONS", "Set both txnAppId and txnVersion, or neither.")),
        }
    }

    /// Whether a destination whose last version is `made` skips this write.
    pub fn is_covered_by(&self, made: Option<i64>) -> bool {
        let is_covered = made.is_some_and(|made| made >= self.version);
        if is_covered {
            tracing::info!(
                "version {} of {} has already been written",
                self.version,
                self.application
            );
        }
        is_covered
    }
}
