//! Committing a transaction, and finding out what became of it when the server's answer is lost.

use std::time::Duration;

use datafusion_common::Result;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_postgres::Client;
use tokio_postgres::error::Severity;

use super::connection::Server;
use firesteel_errors::CommitFate;
use firesteel_storage::error::with_fate;

/// How long the server is asked about a transaction before its fate is given up as unknown.
const PATIENCE: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(250);
/// Tells one life of a server from the next. A recovery from a crash resets the statistics.
const INCARNATION: &str = "(SELECT concat(extract(epoch FROM pg_postmaster_start_time()), ' ', \
                           extract(epoch FROM stats_reset)) FROM pg_stat_bgwriter)";

/// What another session needs in order to ask about a transaction.
struct Receipt {
    id: i64,
    backend: i32,
    incarnation: String,
}

/// Commits the open transaction of `client`. If its connection breaks, `client` gets a new one.
///
/// An error means that nothing was committed, unless it says that the write may have committed.
pub async fn commit(client: &mut Client, server: &Server) -> Result<()> {
    let receipt = Receipt::of(client).await.map_err(|cause| server.failure(cause))?;
    let Err(cause) = client.batch_execute("COMMIT").await else { return Ok(()) };
    // Such as for a deferred constraint. A fatal error may also follow a commit.
    if cause.as_db_error().is_some_and(|error| error.parsed_severity() == Some(Severity::Error)) {
        return Err(server.failure(cause));
    }
    let inquiry = timeout_at(Instant::now() + PATIENCE, receipt.has_committed(client, server));
    match inquiry.await {
        Ok(Some(true)) => Ok(()),
        Ok(Some(false)) => Err(with_fate(CommitFate::RolledBack, server.failure(cause))),
        Ok(None) | Err(_) => Err(with_fate(CommitFate::InDoubt, server.failure(cause))),
    }
}

impl Receipt {
    async fn of(client: &Client) -> Result<Self, tokio_postgres::Error> {
        let sql = format!("SELECT txid_current(), pg_backend_pid(), {INCARNATION}");
        let row = client.query_one(&sql, &[]).await?;
        Ok(Self { id: row.try_get(0)?, backend: row.try_get(1)?, incarnation: row.try_get(2)? })
    }

    /// Asks until the transaction has ended. `None` if the server can no longer tell.
    async fn has_committed(&self, client: &mut Client, server: &Server) -> Option<bool> {
        // After a crash or a failover, another transaction may have been given the same id.
        let status = format!("SELECT CASE WHEN {INCARNATION} = $2 THEN txid_status($1) END");
        // If COMMIT never arrived, the old session waits for it and holds its locks.
        let end_session = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
                           WHERE pid = $1 AND state = 'idle in transaction'";
        loop {
            if let Ok(connected) = server.connect().await {
                *client = connected;
                let row = client.query_one(&status, &[&self.id, &self.incarnation]).await;
                match row.as_ref().map(|row| row.get::<_, Option<&str>>(0)) {
                    Ok(Some("in progress")) => {
                        // If this fails, the next round tries again.
                        let _ = client.execute(end_session, &[&self.backend]).await;
                    }
                    Ok(status) => return status.map(|status| status == "committed"),
                    Err(_) => {}
                }
            }
            sleep(PAUSE).await;
        }
    }
}
