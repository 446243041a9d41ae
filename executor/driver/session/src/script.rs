//! A SQL script: its statements in order, each of which may print a table.

use std::io::Write;
use std::time::Instant;

use firesteel_sql::tree::Statement;
use firesteel_sql::{Parameters, Result, StatementText, split_script};
use tokio_util::sync::CancellationToken;

use crate::{RequestOptions, Session, Table, settings};

/// Runs the statements until one fails.
pub fn run_script(
    script: &str,
    session: &Session,
    cancel: &CancellationToken,
    output: &mut impl Write,
) -> Result<()> {
    settings::check(&session.settings())?;
    for statement in split_script(script) {
        let started = Instant::now();
        let jobs = Some(session.application.jobs.for_query("", statement.text.trim()));
        if let Some(table) = run_statement(
            statement,
            session,
            RequestOptions { jobs, cancel: cancel.clone(), ..RequestOptions::default() },
        )? {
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

/// Runs one statement, and gives the table that it prints, if it prints one.
pub fn run_statement(
    statement: StatementText,
    session: &Session,
    request_options: RequestOptions,
) -> Result<Option<Table>> {
    let run = session.run(request_options)?;
    let table = match run.parse(statement, Parameters::default())? {
        Statement::Explain { query, extended } => run
            .analyse(query)
            .and_then(|frame| run.explain(&frame, extended))
            .map(|text| Some(Table::of_lines("plan", &text))),
        other => {
            run.execute(other).and_then(|frame| frame.map(|frame| run.show(&frame)).transpose())
        }
    };
    table.map_err(|error| error.or_at(statement.at))
}
