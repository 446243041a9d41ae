//! Copying rows into a staging table, each tagged with its attempt.

use arrow::array::RecordBatch;
use bytes::{BufMut, Bytes, BytesMut};
use datafusion_common::{DataFusionError, Result};
use datafusion_execution::SendableRecordBatchStream;
use firesteel_storage::write::{TaskWriter, manifest};
use futures::future::BoxFuture;
use futures::{SinkExt, Stream, TryStreamExt};
use serde::{Deserialize, Serialize};
use tokio_postgres::Client;

use super::connection::Server;
use super::encode;

/// The signature, no flags and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";

#[derive(Clone, Serialize, Deserialize)]
pub struct CopySpec {
    pub(super) server: Server,
    pub(super) staging: String,
}

#[derive(Serialize, Deserialize)]
pub struct Copied {
    pub attempt: i64,
    pub rows: u64,
}

#[typetag::serde(name = "postgres")]
impl TaskWriter for CopySpec {
    fn stage(
        &self,
        _partition: usize,
        attempt: u64,
        rows: SendableRecordBatchStream,
    ) -> BoxFuture<'_, Result<Bytes>> {
        Box::pin(async move { manifest(&[self.write(attempt, rows).await?]) })
    }
}

impl CopySpec {
    async fn write(
        &self,
        attempt: u64,
        rows: impl Stream<Item = Result<RecordBatch>> + Unpin,
    ) -> Result<Copied> {
        // No connection waits while the rows are computed, and none is made for no rows.
        let mut rows = futures::StreamExt::peekable(
            rows.try_filter(|batch| std::future::ready(batch.num_rows() > 0)),
        );
        if std::pin::Pin::new(&mut rows).peek().await.is_none() {
            return Ok(Copied { attempt: attempt as i64, rows: 0 });
        }
        self.copy(&self.server.connect().await?, attempt as i64, rows).await
    }

    pub(super) async fn copy(
        &self,
        client: &Client,
        attempt: i64,
        mut rows: impl Stream<Item = Result<RecordBatch>> + Unpin,
    ) -> Result<Copied> {
        let failure = |cause| self.server.failure(cause);
        let sink =
            client.copy_in::<_, Bytes>(&format!("COPY {} FROM STDIN BINARY", self.staging)).await;
        let mut sink = std::pin::pin!(sink.map_err(failure)?);
        sink.feed(HEADER.into()).await.map_err(failure)?;
        while let Some(batch) = rows.try_next().await? {
            let mut bytes = BytesMut::new();
            for row in 0..batch.num_rows() {
                bytes.put_u16(batch.num_columns() as u16 + 1);
                bytes.put_u32(8);
                bytes.put_i64(attempt);
                for column in batch.columns() {
                    encode::field(column, row, &mut bytes).map_err(DataFusionError::External)?;
                }
            }
            sink.send(bytes.into()).await.map_err(failure)?;
        }
        sink.feed(Bytes::from_static(&[0xff, 0xff])).await.map_err(failure)?;
        Ok(Copied { attempt, rows: sink.finish().await.map_err(failure)? })
    }
}
