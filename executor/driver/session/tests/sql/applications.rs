//! Two applications on one warehouse, of which the second has already read what the first changes.

use std::fs;
use std::path::Path;
use std::thread;

use crate::session::{TestSession, with_session};

const FORMATS: [&str; 2] = ["parquet", "delta"];

fn setting(warehouse: &Path) -> String {
    format!("spark.sql.warehouse.dir={}", warehouse.display())
}

/// The table `t` has the row (1, 1) and is partitioned by its second column.
fn with_two(format: &str, test: impl FnOnce(&mut TestSession, &mut TestSession, &Path) + Send) {
    let warehouse = tempfile::tempdir().unwrap();
    let settings = setting(warehouse.path());
    with_session(&settings, |first| {
        first.rows(&format!("CREATE TABLE t USING {format} PARTITIONED BY (k) AS SELECT 1 n, 1 k"));
        with_session(&settings, |second| {
            assert_eq!(second.rows("SELECT * FROM t"), ["1 | 1"]);
            test(first, second, warehouse.path());
        });
    });
}

#[test]
fn dropping_a_tables_old_name_spares_it() {
    for format in FORMATS {
        with_two(format, |first, second, warehouse| {
            first.rows("ALTER TABLE t RENAME TO prod");
            second.rows("DROP TABLE IF EXISTS t");
            assert_eq!(second.rows("SELECT * FROM prod"), ["1 | 1"]);
            assert!(warehouse.join("prod/k=1").exists() && !warehouse.join("t").exists());
        });
    }
}

#[test]
fn an_insert_keeps_the_columns_and_partitions_that_another_has_added() {
    with_two("parquet", |first, second, _| {
        first.rows("ALTER TABLE t ADD COLUMNS (more INT); ALTER TABLE t ADD PARTITION (k = 5)");
        second.rows("INSERT INTO t (n, k) VALUES (2, 2)");
        assert_eq!(first.rows("SELECT * FROM t ORDER BY n"), ["1 | NULL | 1", "2 | NULL | 2"]);
        assert_eq!(first.rows("SHOW PARTITIONS t"), ["k=1", "k=2", "k=5"]);
        second.rows("INSERT INTO t (n, k) VALUES (3, 2)");
        assert_eq!(first.rows("SELECT count(*) FROM t"), ["3"]);
    });
}

#[test]
fn a_dropped_table_stays_dropped() {
    for format in FORMATS {
        with_two(format, |first, second, warehouse| {
            second.rows("CACHE TABLE t");
            first.rows("DROP TABLE t");
            for statement in ["REFRESH TABLE t", "INSERT INTO t VALUES (2, 2)", "SELECT * FROM t"] {
                second.assert_fails(statement, "TABLE_OR_VIEW_NOT_FOUND");
            }
            assert!(first.rows("SHOW TABLES").is_empty() && !warehouse.join("t").exists());
        });
    }
}

#[test]
fn a_database_with_anothers_table_is_not_empty() {
    with_two("parquet", |first, second, _| {
        second.rows("CREATE DATABASE d; SHOW TABLES IN d");
        first.rows("CREATE TABLE d.t AS SELECT 1 AS n");
        second.assert_fails("DROP DATABASE d", "SCHEMA_NOT_EMPTY");
        assert_eq!(second.rows("SELECT * FROM d.t"), ["1"]);
    });
}

#[test]
fn a_rename_that_a_crash_cut_short_is_finished_before_the_next_read() {
    for is_moved in [false, true] {
        with_two("parquet", |_, second, warehouse| {
            let (from, to) = (warehouse.join("t"), warehouse.join("prod"));
            let record = fs::read(warehouse.join("_catalog/default/t.json")).unwrap();
            let mut record: serde_json::Value = serde_json::from_slice(&record).unwrap();
            record["location"] = "prod".into();
            let ident = |name| serde_json::json!({"namespace": ["default"], "name": name});
            let steps = serde_json::json!({
                "from": ident("t"), "to": ident("prod"), "record": record,
                "folder": {"from": from, "to": to},
            });
            fs::write(warehouse.join("_catalog.renaming"), steps.to_string()).unwrap();
            if is_moved {
                fs::rename(from, to).unwrap();
            }
            second.assert_fails("SELECT * FROM t", "TABLE_OR_VIEW_NOT_FOUND");
            assert_eq!(second.rows("SELECT * FROM prod"), ["1 | 1"]);
        });
    }
}

#[test]
fn every_insert_that_succeeds_is_kept_while_the_table_is_renamed_to_and_fro() {
    for format in FORMATS {
        with_two(format, |first, second, _| {
            let inserted = thread::scope(|scope| {
                let rename = || {
                    for _ in 0..30 {
                        first.rows("ALTER TABLE t RENAME TO away");
                        // An insert that began before may still be staging in the old folder.
                        while let Err(error) = first.try_rows("ALTER TABLE away RENAME TO t") {
                            assert!(error.message.contains("empty"), "{error}");
                        }
                    }
                };
                let stack = thread::Builder::new().stack_size(firesteel_session::STACK_BYTES);
                let renaming = stack.spawn_scoped(scope, rename);
                let (renaming, mut outcomes) = (renaming.unwrap(), Vec::new());
                while !renaming.is_finished() {
                    let n = outcomes.len() + 2;
                    let outcome = second.try_rows(&format!("INSERT INTO t VALUES ({n}, {n})"));
                    outcomes.push((n.to_string(), outcome.map_err(|error| error.to_string())));
                }
                outcomes
            });
            let found = second.rows("SELECT n FROM t");
            for (n, outcome) in inserted {
                let times = found.iter().filter(|row| **row == n).count();
                match outcome {
                    Ok(_) => assert_eq!(times, 1, "{format}: {n}"),
                    Err(error) if error.contains("committed") => assert!(times <= 1),
                    Err(error) => assert_eq!(times, 0, "{format}: {error}"),
                }
            }
        });
    }
}

#[test]
fn of_inserts_that_read_their_delta_table_each_sees_the_others() {
    let warehouse = tempfile::tempdir().unwrap();
    let settings = &setting(warehouse.path());
    with_session(settings, |session| drop(session.rows("CREATE TABLE t (id INT) USING delta")));
    let insert = |id| {
        format!("INSERT INTO t SELECT {id} WHERE NOT EXISTS (SELECT 1 FROM t WHERE id = {id});")
    };
    let script = &(0..6).map(insert).collect::<String>();
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| with_session(settings, |session| drop(session.rows(script))));
        }
    });
    with_session(settings, |session| assert_eq!(session.rows("SELECT count(*) FROM t"), ["6"]));
}
