//! Runs an application's SQL script.

mod catalog;
mod session;
mod settings;
mod table;

use std::io::Write;
use std::time::Instant;

use firesteel_jobs::Jobs;
use firesteel_settings::Settings;
use firesteel_sql::split_script;
pub use firesteel_sql::{STACK_BYTES, SqlError};
pub use session::Session;
pub use settings::is_read_at_start;
pub use table::Table;

/// Runs the statements in order until one fails, and prints their tables to `output`.
///
/// Like [`Session::execute`], it needs a thread of its own.
pub async fn run_script(
    script: &str,
    settings: Settings,
    jobs: Jobs,
    output: &mut impl Write,
) -> Result<(), SqlError> {
    let mut session = Session::new(settings, jobs)?;
    for statement in split_script(script) {
        let started = Instant::now();
        if let Some(table) = session.execute(statement).await? {
            table.print(output).map_err(|error| error.or_at(statement.at))?;
        }
        tracing::info!(
            "the statement at line {} took {:.3?}",
            statement.at.line,
            started.elapsed()
        );
    }
    Ok(())
}
