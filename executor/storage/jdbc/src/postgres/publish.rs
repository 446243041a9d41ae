//! The driver's side of a write: a staging table, and one transaction that moves the winners' rows.
//!
//! The driver's session holds an advisory lock for as long as it lives. A staging table whose lock
//! is free has been abandoned, and the next writer drops it.

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, FieldRef};
use bytes::Bytes;
use datafusion_common::Result;
use firesteel_functions::Zone;
use firesteel_functions::types::{self, same_name};
use firesteel_settings::Settings;
use itertools::Itertools;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error};

use super::commit::commit;
use super::connection::{Server, wait};
use super::copy::{Copied, CopySpec};
use super::{encode, qualified, quoted, table_name};
use firesteel_storage::error::{io_failure, refusal};
use firesteel_storage::options::Direction;
use firesteel_storage::schema::check_unique_names;
use firesteel_storage::table::{CommitRequest, TableWrite, WriteIntent, WriteRequest};
use firesteel_storage::write::{Transaction, read_manifests, task_spec};
use firesteel_storage::{Options, SaveMode, fence};

const STAGING: &str = "_firesteel_staging_";
const TRANSACTIONS: &str = "_firesteel_transactions";
/// The server cuts a longer name short.
const MAX_NAME_BYTES: usize = 63;
/// The staging table has one more.
const MAX_COLUMNS: usize = 1599;

/// Dropping it unpublished leaves the table as it was.
pub struct PostgresWrite {
    client: Client,
    copy: CopySpec,
    /// If unset, there is no right to make a staging table, and the rows pass through the driver.
    spec: Option<Bytes>,
    /// How many tasks may write at once.
    max_tasks: Option<usize>,
    name: Vec<String>,
    /// The staging table's, which is also that of the sessions that fill it.
    label: String,
    columns: Vec<FieldRef>,
    /// What follows the name in `CREATE TABLE`.
    definition: String,
    mode: SaveMode,
    truncation: Option<&'static str>,
    transaction: Option<Transaction>,
}

impl PostgresWrite {
    /// `None` if the mode or the transaction says that there is nothing to do. `custom` has the
    /// types of a new table's columns, where the program gives them.
    pub fn begin(
        request: WriteRequest,
        mut options: Options,
        custom: &[Field],
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let schema = request.schema();
        let WriteRequest { columns: declared, partitioned_by, mode, intent, transaction, .. } =
            request;
        if !partitioned_by.is_empty() {
            return Err(refusal("UNSUPPORTED_FEATURE", "A database does not support partitionBy."));
        }
        check_unique_names(&schema)?;
        check_columns(schema.fields())?;
        let name = options
            .parse("dbtable", table_name)?
            .ok_or_else(|| refusal("INVALID_OPTIONS", "The option dbtable is required."))?;
        let label = format!("{STAGING}{}", rand::random::<u64>() >> 1);
        // One statement takes all of a task's rows, as they are computed, so only waits are timed.
        let server = Server::new(&mut options, "lock_timeout")?
            .with_setting("TimeZone", &server_zone(options.zone(settings)?));
        let typed = |field: &FieldRef| {
            let (name, type_name) = (field.name(), types::sql(field.data_type()));
            let refused = || {
                refusal(
                    "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                    format!("PostgreSQL does not support the {type_name} column `{name}`."),
                )
            };
            encode::sql_type(field.data_type()).ok_or_else(refused)
        };
        let staged: Vec<_> = schema.fields().iter().map(typed).try_collect()?;
        let custom_types: Vec<_> = custom.iter().map(encode::declared_type).try_collect()?;
        let mut declared = declared.iter().zip(&staged).map(|(field, usual)| {
            let place = custom.iter().position(|given| same_name(given.name(), field.name()));
            let sql_type = place.map_or(usual, |place| &custom_types[place]);
            let constraint = if field.is_nullable() { "" } else { " NOT NULL" };
            format!("{} {sql_type}{constraint}", quoted(field.name()))
        });
        let definition = format!(
            "({}) {}",
            declared.join(", "),
            options.take("createTableOptions").unwrap_or_default()
        );
        let cascade = if options.flag("cascadeTruncate")? == Some(true) { "CASCADE" } else { "" };
        let truncates = options.flag("truncate")? == Some(true) || intent == WriteIntent::Insert;
        let truncation = truncates.then_some(cascade);
        let max_tasks =
            options.parse("numPartitions", str::parse::<std::num::NonZeroUsize>)?.map(usize::from);
        options.finish(&super::options::RULES, Direction::Writing)?;

        let staging = beside(&name, &label);
        let copy =
            CopySpec { server: server.clone().with_setting("application_name", &label), staging };
        let (client, columns) = (wait(server.connect())?, schema.fields().to_vec());
        let mut write = Self {
            client,
            copy,
            spec: None,
            max_tasks,
            name,
            label,
            columns,
            definition,
            mode,
            truncation,
            transaction,
        };
        let exists =
            wait(write.exists(&qualified(&write.name))).map_err(|cause| server.failure(cause))?;
        if wait(write.is_settled(exists))? {
            return Ok(None);
        }
        let staged =
            staged.iter().enumerate().map(|(at, sql_type)| format!("c{at} {sql_type}")).join(", ");
        if wait(write.stage(&staged)).map_err(|cause| server.failure(cause))? {
            write.spec = Some(task_spec(&write.copy)?);
        }
        if exists && !write.recreates() {
            // The server refuses here the columns and types that it will not take, before any task runs.
            let insertion = wait(write.insertion())?;
            wait(write.client.prepare(&insertion)).map_err(|cause| server.failure(cause))?;
        }
        Ok(Some(write))
    }

    fn recreates(&self) -> bool {
        self.mode == SaveMode::Overwrite && self.truncation.is_none()
    }

    async fn exists(&self, table: &str) -> Result<bool, Error> {
        self.client.query_one("SELECT to_regclass($1) IS NOT NULL", &[&table]).await?.try_get(0)
    }

    async fn is_partitioned(&self) -> Result<bool, Error> {
        let sql = "SELECT relkind = 'p' FROM pg_class WHERE oid = to_regclass($1)";
        self.client.query_one(sql, &[&qualified(&self.name)]).await?.try_get(0)
    }

    /// Whether there is nothing to write. A transaction belongs to the table, not to its name.
    async fn is_settled(&self, exists: bool) -> Result<bool> {
        let (target, ledger) = (qualified(&self.name), beside(&self.name, TRANSACTIONS));
        let made = async |transaction: &Transaction| -> Result<Option<i64>, Error> {
            if !self.exists(&ledger).await? {
                return Ok(None);
            }
            let sql = format!(
                "SELECT max(version) FROM {ledger} WHERE target = to_regclass($1) AND application = $2"
            );
            self.client.query_one(&sql, &[&target, &transaction.application]).await?.try_get(0)
        };
        match (&self.transaction, self.mode) {
            _ if !exists => Ok(false),
            (Some(transaction), _)
                if transaction.is_covered_by(
                    made(transaction).await.map_err(|cause| self.copy.server.failure(cause))?,
                ) =>
            {
                Ok(true)
            }
            (_, SaveMode::ErrorIfExists) => Err(refusal(
                "TABLE_OR_VIEW_ALREADY_EXISTS",
                format!("The table {target} already exists. Set the mode to append or overwrite."),
            )),
            (_, mode) => Ok(mode == SaveMode::Ignore),
        }
    }

    /// Says whether tasks can reach the staging table.
    async fn stage(&mut self, columns: &str) -> Result<bool, Error> {
        self.client
            .execute("SELECT pg_advisory_lock($1::text::int8)", &[&&self.label[STAGING.len()..]])
            .await?;
        let abandoned = format!(
            "SELECT oid::regclass::text, relname::text FROM pg_class WHERE relkind = 'r' AND pg_has_role(relowner, 'USAGE') AND CASE \
             WHEN relname ~ '^{STAGING}[0-9]{{1,19}}$' THEN pg_try_advisory_xact_lock(substr(relname, {})::int8) END",
            STAGING.len() + 1
        );
        for row in self.client.query(&abandoned, &[]).await? {
            self.drop_staging(row.try_get(0)?, row.try_get(1)?).await;
        }
        let columns = format!("(attempt int8, {columns})");
        match self
            .client
            .batch_execute(&format!("CREATE UNLOGGED TABLE {} {columns}", self.copy.staging))
            .await
        {
            Err(refused) if refused.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
                self.copy.staging = quoted(&self.label);
                self.client
                    .batch_execute(&format!(
                        "CREATE TEMPORARY TABLE {} {columns}",
                        self.copy.staging
                    ))
                    .await
                    .map(|()| false)
            }
            made => made.map(|()| true),
        }
    }

    /// An attempt on a node that is cut off may still hold the table.
    async fn drop_staging(&self, table: &str, label: &str) {
        let sessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
                        WHERE application_name = $1 AND usename = current_user AND pid <> pg_backend_pid()";
        let dropped = async {
            self.client.execute(sessions, &[&label]).await?;
            self.client
                .batch_execute(&format!(
                    "SET LOCAL lock_timeout = '10s'; DROP TABLE IF EXISTS {table}"
                ))
                .await
        };
        if let Err(cause) = dropped.await {
            tracing::warn!(
                "the staging table {table} is left: {}",
                self.copy.server.failure(cause).message()
            );
        }
    }

    /// Columns go by name. Text takes the type of its column, such as `uuid` or `jsonb`.
    async fn insertion(&self) -> Result<String> {
        let target = qualified(&self.name);
        // With -1 a type has no length. Without, `bit` has one of 1, to which a cast cuts values.
        let sql = "SELECT attname::text, format_type(atttypid, -1), typcategory = 'S' FROM pg_attribute JOIN pg_type t ON t.oid = atttypid \
                   WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped";
        let found = self
            .client
            .query(sql, &[&target])
            .await
            .map_err(|cause| self.copy.server.failure(cause))?;
        let pair = |(at, field): (usize, &FieldRef)| {
            let exact = found.iter().find(|column| column.get::<_, &str>(0) == field.name());
            let Some(column) = exact
                .or_else(|| found.iter().find(|column| same_name(column.get(0), field.name())))
            else {
                return Err(refusal(
                    "COLUMN_NOT_DEFINED_IN_TABLE",
                    format!("The table {target} has no column `{}`.", field.name()),
                ));
            };
            let is_cast = types::holds(field.data_type(), |part| *part == types::STRING)
                && !column.get::<_, bool>(2);
            Ok((
                quoted(column.get(0)),
                if is_cast {
                    format!("c{at}::{}", column.get::<_, &str>(1))
                } else {
                    format!("c{at}")
                },
            ))
        };
        let (names, values): (Vec<_>, Vec<_>) =
            self.columns.iter().enumerate().map(pair).try_collect()?;
        Ok(format!(
            "INSERT INTO {target} ({}) SELECT {} FROM {} WHERE attempt = ANY($1)",
            names.join(", "),
            values.join(", "),
            self.copy.staging
        ))
    }

    /// Does all of the transaction but its commit. Returns whether there is anything to commit.
    async fn move_rows(&self, winners: &[Copied]) -> Result<bool> {
        let target = qualified(&self.name);
        let (client, failure) = (&self.client, |cause| self.copy.server.failure(cause));
        let run = async |sql: &str| client.batch_execute(sql).await.map_err(failure);
        // At a stricter level, its snapshot would be from before its turn.
        run("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
        // Writers of one table take turns, so that each sees what the last has committed.
        client
            .execute(
                "SELECT pg_advisory_xact_lock(hashtext('firesteel'), hashtext($1))",
                &[&self.name.last()],
            )
            .await
            .map_err(failure)?;
        let exists = self.exists(&target).await.map_err(failure)?;
        if self.is_settled(exists).await? {
            return Ok(false);
        }
        match self.truncation {
            _ if !exists || self.recreates() => {
                run(&format!(
                    "DROP TABLE IF EXISTS {target}; CREATE TABLE {target} {}",
                    self.definition
                ))
                .await?
            }
            Some(cascade) if self.mode == SaveMode::Overwrite => {
                // As in Spark, tables that inherit from it keep their rows.
                let only = if self.is_partitioned().await.map_err(failure)? { "" } else { "ONLY" };
                run(&format!("TRUNCATE {only} {target} {cascade}")).await?
            }
            _ => {}
        }
        let attempts = winners.iter().map(|winner| winner.attempt).collect_vec();
        let moved =
            client.execute(&self.insertion().await?, &[&attempts]).await.map_err(failure)?;
        // A trigger may turn rows away, so a shortfall is checked where the rows came from.
        let count = format!("SELECT count(*) FROM {} WHERE attempt = ANY($1)", self.copy.staging);
        let expected: u64 = winners.iter().map(|winner| winner.rows).sum();
        if moved != expected
            && client.query_one(&count, &[&attempts]).await.map_err(failure)?.get::<_, i64>(0)
                as u64
                != expected
        {
            return Err(io_failure(
                "write",
                &target,
                "the server has lost staged rows, as after a crash",
            ));
        }
        if let Some(transaction) = &self.transaction {
            self.record(transaction).await.map_err(failure)?;
        }
        Ok(true)
    }

    async fn record(
        &self,
        Transaction { application, version }: &Transaction,
    ) -> Result<(), Error> {
        let ledger = beside(&self.name, TRANSACTIONS);
        if !self.exists(&ledger).await? {
            // A regclass, unlike an oid, follows its table through a dump and a restore.
            let columns = "(target regclass, application text, version int8 NOT NULL, PRIMARY KEY (target, application))";
            let sql = format!(
                "SELECT pg_advisory_xact_lock(hashtext('firesteel'), 0); CREATE TABLE IF NOT EXISTS {ledger} {columns}"
            );
            self.client.batch_execute(&sql).await?;
        }
        let sql = format!(
            "INSERT INTO {ledger} VALUES (to_regclass($1), $2, $3) ON CONFLICT (target, application) DO UPDATE SET version = excluded.version"
        );
        self.client.execute(&sql, &[&qualified(&self.name), application, version]).await.map(drop)
    }
}

impl TableWrite for PostgresWrite {
    fn task_spec(&self) -> Option<Bytes> {
        self.spec.clone()
    }

    fn max_tasks(&self) -> Option<usize> {
        self.max_tasks
    }

    fn write_in_driver(&self, rows: Vec<RecordBatch>) -> Result<Bytes> {
        let copied =
            wait(self.copy.copy(&self.client, 0, futures::stream::iter(rows.into_iter().map(Ok))))?;
        firesteel_storage::write::manifest(&[copied])
    }

    /// Moves the rows of the winning attempts into the target, all or none.
    fn commit(mut self: Box<Self>, request: CommitRequest) -> Result<()> {
        let winners: Vec<Copied> = read_manifests(request.manifests)?;
        loop {
            fence::wait();
            if !wait(self.move_rows(&winners))? {
                return Ok(());
            }
            if fence::is_open() {
                return wait(commit(&mut self.client, &self.copy.server));
            }
            // While it waits, the transaction's locks would hold up the driver that replaces this one.
            wait(self.client.batch_execute("ROLLBACK"))
                .map_err(|cause| self.copy.server.failure(cause))?;
        }
    }
}

impl Drop for PostgresWrite {
    fn drop(&mut self) {
        wait(async {
            if self.spec.is_some() && self.client.batch_execute("ROLLBACK").await.is_ok() {
                self.drop_staging(&self.copy.staging, &self.label).await;
            }
        });
    }
}

fn check_columns(columns: &[FieldRef]) -> Result<()> {
    let message = match columns
        .iter()
        .map(|column| column.name())
        .find(|name| name.len() > MAX_NAME_BYTES)
    {
        Some(name) => format!(
            "A name in PostgreSQL may have {MAX_NAME_BYTES} bytes. Rename the column `{name}`."
        ),
        None if columns.len() > MAX_COLUMNS => {
            format!("A write to PostgreSQL may have {MAX_COLUMNS} columns, not {}.", columns.len())
        }
        None => return Ok(()),
    };
    Err(refusal("UNSUPPORTED_FEATURE", message))
}

/// In the schema of `table`.
fn beside(table: &[String], name: &str) -> String {
    qualified(&[&table[..table.len() - 1], &[name.to_owned()]].concat())
}

/// The server reads a bare offset with POSIX's sign.
fn server_zone(zone: Zone) -> String {
    match zone {
        Zone::Fixed(seconds, _) => (f64::from(seconds) / 3600.0).to_string(),
        region => region.to_string(),
    }
}
