//! Every statement in `cases` gives what Spark gave, which stands under it in `-->` comments.
//!
//! `python -m e2e.workloads.record_cases` writes those comments. A statement that gives a table
//! must have them.

use std::fs;
use std::path::PathBuf;

use itertools::Itertools;

use crate::session::{TestSession, with_session};

const ANSWER: &str = "--> ";
const ORDERED: &str = " (ordered)";

#[test]
fn answers_equal_sparks() {
    check_all("");
}

#[test]
fn answers_equal_sparks_when_every_join_and_aggregate_is_spread_over_many_tasks() {
    check_all(
        "spark.sql.autoBroadcastJoinThreshold=-1 spark.sql.adaptive.advisoryPartitionSizeInBytes=200 \
         spark.default.parallelism=3",
    );
}

#[test]
fn answers_about_tables_equal_sparks_when_their_rows_are_in_files() {
    for place in ["spark.firesteel.tables.dir", "spark.sql.warehouse.dir"] {
        for name in ["catalog", "tables"] {
            let folder = tempfile::tempdir().unwrap();
            let file = PathBuf::from(format!("tests/sql/cases/{name}.sql"));
            check([file], &format!("{place}={}", folder.path().display()));
        }
    }
}

#[test]
fn a_statement_that_gives_a_table_needs_an_answer() {
    with_session("", |session| {
        for case in
            ["SELECT 1", "SELECT 1 WHERE false", "SHOW TABLES", "SET spark.sql.ansi.enabled"]
        {
            let mistake = mistake(session, case).unwrap_or_default();
            assert!(mistake.contains("no answer is recorded"), "{case}: {mistake}");
        }
        for case in
            ["SET a=1", "CREATE TEMP VIEW v AS SELECT 1", "SELECT 1 AS a\n--> a: int\n--> 1"]
        {
            assert_eq!(mistake(session, case), None);
        }
    });
}

fn check_all(settings: &str) {
    check(fs::read_dir("tests/sql/cases").unwrap().map(|file| file.unwrap().path()), settings);
}

fn check(files: impl IntoIterator<Item = PathBuf>, settings: &str) {
    let mut mistakes = Vec::new();
    for file in files {
        let cases = fs::read_to_string(file).unwrap();
        with_session(settings, |session| {
            mistakes.extend(cases.split("\n\n").filter_map(|case| mistake(session, case)));
        });
    }
    assert!(mistakes.is_empty(), "{} answers differ:\n\n{}", mistakes.len(), mistakes.join("\n\n"));
}

/// Whether the statement's table only repeats what it sets. `record_cases.py` records none of these.
fn is_assignment(statement: &str) -> bool {
    statement.starts_with("SET ") && (statement.contains('=') || statement.contains(" TIME ZONE "))
}

/// How the statement's outcome differs from the answer under it, if it does.
fn mistake(session: &mut TestSession, case: &str) -> Option<String> {
    let expected =
        case.lines().filter_map(|line| line.strip_prefix(ANSWER)).map(str::trim_end).collect_vec();
    let statement = case.lines().filter(|line| !line.starts_with("--")).join("\n");
    let found = match (session.try_table(&statement), expected.first()) {
        (Ok(None), None) => return None,
        (Ok(Some(_)), None) if is_assignment(&statement) => return None,
        (Ok(Some(_)), None) => vec!["a table, and no answer is recorded".to_owned()],
        (Ok(None), Some(_)) => vec!["no table".to_owned()],
        (Ok(Some(mut rows)), Some(header)) => {
            let order = if header.ends_with(ORDERED) { ORDERED } else { "" };
            if order.is_empty() {
                rows.sort();
            }
            let described = session.rows(&format!("DESCRIBE QUERY {statement}"));
            let columns =
                described.iter().filter_map(|row| row.strip_suffix(" | NULL")?.rsplit_once(" | "));
            let header =
                columns.map(|(name, data_type)| format!("{name}: {data_type}")).join(" | ");
            [vec![header + order], rows].concat()
        }
        (Err(error), first) => match first.and_then(|line| line.strip_prefix("error ")) {
            Some(condition) if error.to_string().contains(&format!("[{condition}")) => return None,
            _ => vec![error.to_string()],
        },
    };
    let agrees = found.iter().map(|line| line.trim_end()).eq(expected);
    (!agrees).then(|| format!("{case}\nbut found\n    {}", found.join("\n    ")))
}
