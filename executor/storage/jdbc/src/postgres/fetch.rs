//! A task's side of a read: one statement's rows, window by window.

use crate::dialect::Database;
use firesteel_storage::files::ahead::Fetches;
use std::sync::Arc;
use std::task::{Context, Poll};

use arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use datafusion_common::Result;
use firesteel_functions::{Zone, cast_array, types};
use futures::TryStreamExt;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::connection::Server;
use super::decode::{self, Raw};
use firesteel_storage::scan::rows::{ByRows, Needed, RowReader, Rows};
use firesteel_storage::scan::window::{WINDOW_ROWS, Window};
use firesteel_storage::scan::{Split, SplitOpener};
use firesteel_storage::store::pending::Pending;

const WINDOW_BYTES: usize = 8 << 20;

/// Runs the splits of a scan, each of which is a statement and the values that it binds.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Queries {
    server: Server,
    #[serde(with = "firesteel_storage::schema::as_ipc")]
    decoded: SchemaRef,
    zones: Vec<Option<Zone>>,
}

impl Database for Server {
    fn opener(&self, decoded: SchemaRef, zones: Vec<Option<Zone>>) -> Box<dyn SplitOpener> {
        Box::new(Queries { server: self.clone(), decoded, zones })
    }
}

#[typetag::serde(name = "postgres")]
impl SplitOpener for Queries {
    fn open(
        &self,
        split: &Split,
        table: &Schema,
        needed: &[usize],
        _: Option<Fetches>,
    ) -> Result<Window> {
        let needed = Needed::new(table, needed.to_vec())?;
        let rows = Box::new(self.start(split.description()?, needed.fields.clone()));
        Ok(Window::new(
            Box::new(ByRows::new(rows, &needed)),
            vec![None; table.fields().len()],
            None,
        ))
    }
}

impl Queries {
    fn start(&self, statement: (String, Vec<String>), shown: Fields) -> Reader {
        let ((sender, windows), queries) = (mpsc::channel(2), self.clone());
        let _fetching = Pending::start(async move {
            let outcome = queries.fetch(&statement, &shown, &sender).await;
            let _ = sender.send(outcome.map(|()| None)).await;
            Ok(())
        });
        Reader { windows, next: None, _fetching }
    }

    async fn fetch(
        &self,
        (sql, values): &(String, Vec<String>),
        shown: &Fields,
        out: &mpsc::Sender<Result<Option<Rows>>>,
    ) -> Result<()> {
        let client = self.server.connect().await?;
        let failure = |cause| self.server.failure(cause);
        let mut rows = std::pin::pin!(client.query_raw(sql, values).await.map_err(failure)?);
        let mut has_more = true;
        while has_more {
            let (mut window, mut bytes) = (Vec::new(), 0);
            while has_more && window.len() < WINDOW_ROWS && bytes < WINDOW_BYTES {
                let row = rows.try_next().await.map_err(failure)?;
                (has_more, bytes) =
                    (row.is_some(), bytes + row.as_ref().map_or(0, |row| row.raw_size_bytes()));
                window.extend(row);
            }
            let column = |(at, (field, zone)): (usize, (&Arc<Field>, &Option<Zone>))| {
                let values = window.iter().map(|row| {
                    row.try_get::<_, Option<Raw>>(at).map(|value| value.map(|raw| raw.0))
                });
                let of = if zone.is_some() && *field.data_type() == types::TIMESTAMP_NTZ {
                    &types::timestamp()
                } else {
                    field.data_type()
                };
                let values = decode::column(
                    &values.try_collect::<_, Vec<_>, _>().map_err(failure)?,
                    of,
                    *zone,
                )?;
                let context = firesteel_functions::Context {
                    ansi: true,
                    zone: zone.unwrap_or(Zone::UTC),
                    ..Default::default()
                };
                cast_array(&context, &values, shown[at].data_type())
            };
            let columns = self
                .decoded
                .fields()
                .iter()
                .zip(&self.zones)
                .enumerate()
                .map(column)
                .try_collect()?;
            has_more &= out.send(Ok(Some((window.len(), columns)))).await.is_ok();
        }
        Ok(())
    }
}

struct Reader {
    windows: mpsc::Receiver<Result<Option<Rows>>>,
    next: Option<Result<Option<Rows>>>,
    _fetching: Pending<()>,
}

impl RowReader for Reader {
    fn poll_ready(&mut self, context: &mut Context) -> Poll<()> {
        self.windows.poll_recv(context).map(|next| self.next = next)
    }

    fn next(&mut self) -> Result<Option<Rows>> {
        self.next.take().unwrap_or_else(|| {
            datafusion_common::internal_err!("a read of the database stopped short")
        })
    }
}
