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
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use encoder::{Encode, Encoder, Encoding};
pub use files::{Destination, FileWrite, Replace, SaveMode};
pub use task::FileSpec;

use crate::Options;
use crate::error::{bad_message, refusal};
use crate::postgres::CopySpec;

/// What a task must know to write.
#[derive(Serialize, Deserialize)]
pub enum Spec {
    Files(Box<FileSpec>),
    Postgres(Box<CopySpec>),
}

impl Spec {
    pub fn to_bytes(&self) -> Result<Bytes> {
        Ok(serde_json::to_vec(self).map_err(bad_message)?.into())
    }
}

/// Stages one attempt's rows, and gives its manifest.
pub async fn write(
    spec: &[u8],
    partition: usize,
    attempt: u64,
    rows: SendableRecordBatchStream,
) -> Result<Bytes> {
    match serde_json::from_slice(spec).map_err(bad_message)? {
        Spec::Files(spec) => manifest(&spec.write(partition, attempt, rows).await?),
        Spec::Postgres(spec) => manifest(&[spec.write(attempt, rows).await?]),
    }
}

pub fn manifest(items: &[impl Serialize]) -> Result<Bytes> {
    Ok(serde_json::to_vec(items).map_err(bad_message)?.into())
}

pub fn read_manifests<T: DeserializeOwned>(manifests: &[Bytes]) -> Result<Vec<T>> {
    let lists = manifests.iter().map(|own| serde_json::from_slice::<Vec<T>>(own));
    itertools::Itertools::flatten_ok(lists).collect::<Result<_, _>>().map_err(bad_message)
}

/// A write that a destination takes once: it is skipped if this or a later version has been made.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Transaction {
    pub application: String,
    pub version: i64,
}

impl Transaction {
    pub fn of(options: &mut Options) -> Result<Option<Self>> {
        match (options.take("txnAppId"), options.parse("txnVersion", str::parse)?) {
            (Some(application), Some(version)) => Ok(Some(Self { application, version })),
            (None, None) => Ok(None),
            _ => Err(refusal("INVALID_OPTIONS", "Set both txnAppId and txnVersion, or neither.")),
        }
    }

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
