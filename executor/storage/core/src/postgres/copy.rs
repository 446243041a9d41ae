//! Copying rows into a staging table, each tagged with its attempt.

use arrow::array::RecordBatch;
use bytes::Bytes;
use datafusion_common::Result;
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

impl CopySpec {
    pub async fn write(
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
            let mut bytes = Vec::new();
            for row in 0..batch.num_rows() {
                bytes.extend((batch.num_columns() as u16 + 1).to_be_bytes());
                bytes.extend(8u32.to_be_bytes().into_iter().chain(attempt.to_be_bytes()));
                batch.columns().iter().for_each(|column| encode::value(column, row, &mut bytes));
            }
            sink.send(bytes.into()).await.map_err(failure)?;
        }
        sink.feed(Bytes::from_static(&[0xff, 0xff])).await.map_err(failure)?;
        Ok(Copied { attempt, rows: sink.finish().await.map_err(failure)? })
    }
}
