//! Every statement in `cases` gives what Spark gave, which stands under it in `-->` comments.
//!
//! `python -m e2e.workloads.record_cases` writes those comments.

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

fn mistake(session: &mut TestSession, case: &str) -> Option<String> {
    let expected =
        case.lines().filter_map(|line| line.strip_prefix(ANSWER)).map(str::trim_end).collect_vec();
    let statement = case.lines().filter(|line| !line.starts_with("--")).join("\n");
    let found = match (session.try_rows(&statement), expected.first()) {
        (Ok(_), None) => return None,
        (Ok(mut rows), Some(header)) => {
            let order = if header.ends_with(ORDERED) { ORDERED } else { "" };
            if order.is_empty() {
                rows.sort();
            }
            let columns = session.rows(&format!("DESCRIBE QUERY {statement}"));
            let mut columns =
                columns.iter().filter_map(|own| own.strip_suffix(" | NULL")?.rsplit_once(" | "));
            [
                vec![
                    columns.by_ref().map(|(name, own)| format!("{name}: {own}")).join(" | ")
                        + order,
                ],
                rows,
            ]
            .concat()
        }
        (Err(error), first) => match first.and_then(|line| line.strip_prefix("error ")) {
            Some(condition) if error.to_string().contains(&format!("[{condition}")) => return None,
            _ => vec![error.to_string()],
        },
    };
    let agrees = found.iter().map(|line| line.trim_end()).eq(expected);
    (!agrees).then(|| format!("{case}\nbut found\n    {}", found.join("\n    ")))
}
