//! Delta tables.

use std::fs;
use std::thread;

use crate::session::{TestSession, with_session};

const CREATE: &str = "CREATE TABLE t (id INT NOT NULL, day DATE, at STRUCT<x: INT, y: INT>, name STRING)
    USING delta PARTITIONED BY (day) LOCATION '${here}/t';
    INSERT INTO t VALUES (1, DATE '2024-01-01', struct(1, 1), 'a'), (2, NULL, NULL, 'b'), (3, DATE '2024-01-01', NULL, 'c')";

fn summary(session: &mut TestSession, change: &str) -> String {
    session.rows(&format!("{change}; SELECT concat(id, name) FROM t ORDER BY id, name")).join(" ")
}

#[test]
fn each_change_is_a_version_that_can_be_read_again() {
    with_session("", |session| {
        assert_eq!(summary(session, CREATE), "1a 2b 3c");
        assert_eq!(summary(session, "UPDATE t SET name = 'z', at.y = 5 WHERE id = 1"), "1z 2b 3c");
        assert_eq!(session.rows("SELECT * FROM t WHERE id = 1"), ["1 | 2024-01-01 | {1, 5} | z"]);
        assert_eq!(summary(session, "DELETE FROM t WHERE at.x = 1"), "2b 3c");
        assert_eq!(
            summary(session, "INSERT INTO t REPLACE WHERE id > 2 VALUES (4, NULL, NULL, 'd')"),
            "2b 4d"
        );
        let outside = "INSERT INTO t REPLACE WHERE id > 2 VALUES (1, NULL, NULL, 'e')";
        assert!(session.try_rows(outside).unwrap_err().is("DELTA_REPLACE_WHERE_MISMATCH"));
        for twice in ["at.x = 1, at.X = 2", "at = NULL, at.x = 1", "at.x = 1, at = NULL"] {
            session.assert_fails(&format!("UPDATE t SET {twice}"), "DELTA_CONFLICT_SET_COLUMN");
        }
        session.assert_fails("INSERT INTO t (name) VALUES ('e')", "takes no NULL");
        assert_eq!(
            summary(
                session,
                "INSERT OVERWRITE t PARTITION (day = '2024-02-02') VALUES (5, NULL, 'e')"
            ),
            "2b 4d 5e"
        );
        let dynamic = "SET spark.sql.sources.partitionOverwriteMode=dynamic; INSERT OVERWRITE t VALUES (6, NULL, NULL, 'f')";
        assert_eq!(summary(session, dynamic), "5e 6f");
        session.rows("ALTER TABLE t ADD COLUMNS (more DECIMAL(5,2)); INSERT INTO t (id, more) VALUES (7, 1.5)");
        assert_eq!(session.rows("SELECT more FROM t ORDER BY id"), ["NULL", "NULL", "1.50"]);
        assert_eq!(
            session.rows("SELECT max(name), count(*) FROM delta.`${here}/t` VERSION AS OF 1"),
            ["c | 3"]
        );
        session
            .assert_fails("SELECT * FROM t TIMESTAMP AS OF '2999-01-01'", "after the last version");
        session.assert_fails("SELECT * FROM t TIMESTAMP AS OF '2000-01-01'", "before the first");
        session.assert_fails("SELECT * FROM t VERSION AS OF 99", "no version 99. Its last is 8");
        assert_eq!(session.rows("DESCRIBE HISTORY t").len(), 9);
    });
}

#[test]
fn a_merge_applies_the_first_clause_that_fits_each_row() {
    with_session("", |session| {
        session.rows(CREATE);
        let merge = "MERGE INTO t USING (VALUES (1, 'x'), (2, NULL), (8, 'y'), (9, NULL)) AS s(id, name) ON t.id = s.id
            WHEN MATCHED AND s.name IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET name = concat(t.name, s.name)
            WHEN NOT MATCHED AND name IS NOT NULL THEN INSERT (id, name) VALUES (id, name)
            WHEN NOT MATCHED BY SOURCE THEN UPDATE SET name = upper(name)";
        assert_eq!(summary(session, merge), "1ax 3C 8y");
        let twice =
            "MERGE INTO t USING (VALUES (1), (1)) AS s(id) ON t.id = s.id WHEN MATCHED THEN";
        session.assert_fails(
            &format!("{twice} UPDATE SET name = 'q'"),
            "Several rows of the source match",
        );
        assert_eq!(summary(session, &format!("{twice} DELETE")), "3C 8y");
        let evolving = "MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT *, 'new' AS more FROM t WHERE id = 3) s
            ON t.id = s.id WHEN MATCHED THEN UPDATE SET *; SELECT more FROM t ORDER BY id";
        assert_eq!(session.rows(evolving), ["new", "NULL"]);
    });
}

#[test]
fn writers_that_overlap_lose_no_row_and_no_update_and_leave_no_file() {
    let shared = tempfile::tempdir().unwrap();
    let table = format!("delta.`{}`", shared.path().display());
    with_session("", |session| {
        drop(session.rows(&format!("CREATE TABLE {table} USING delta AS SELECT 0 AS id, 0 AS n")))
    });
    thread::scope(|scope| {
        for writer in 1..=3 {
            let round = format!(
                "INSERT INTO {table} VALUES ({writer}, 0); UPDATE {table} SET n = n + 1 WHERE id = 0;"
            );
            scope.spawn(move || with_session("", |session| drop(session.rows(&round.repeat(4)))));
        }
    });
    with_session("", |session| {
        assert_eq!(session.rows(&format!("SELECT count(*), sum(n) FROM {table}")), ["13 | 12"])
    });
    assert!(shared.path().join("_delta_log/00000000000000000020.checkpoint.parquet").exists());
    // The log, and a file for each version.
    assert_eq!(fs::read_dir(shared.path()).unwrap().count(), 1 + 25);
}

#[test]
fn partition_columns_are_in_the_files_too_if_the_table_asks() {
    with_session("", |session| {
        session.rows(
            "CREATE TABLE t USING delta PARTITIONED BY (k) LOCATION '${here}/t'
             TBLPROPERTIES (delta.feature.materializePartitionColumns = 'supported') AS SELECT 1 AS id, 2 AS k",
        );
        assert_eq!(session.rows("SELECT id, k FROM t"), ["1 | 2"]);
        assert_eq!(session.rows("SELECT id, k FROM parquet.`${here}/t/k=2`"), ["1 | 2"]);
    });
}

#[test]
fn a_file_whose_columns_only_their_ids_would_find_is_refused() {
    with_session("", |session| {
        session.rows(
            "CREATE TABLE t USING delta LOCATION '${here}/t' TBLPROPERTIES (delta.columnMapping.mode = 'id')
             AS SELECT 1 AS id, array(named_struct('x', 2)) AS places",
        );
        assert_eq!(session.rows("SELECT id, places[0].x FROM t"), ["1 | 2"]);
        let first = "t/_delta_log/00000000000000000000.json";
        session
            .save(first, fs::read_to_string(session.path(first)).unwrap().replace("col-", "new-"));
        session.assert_fails("SELECT * FROM delta.`${here}/t`", "by field id");
    });
}

#[test]
fn what_cannot_be_written_is_refused_by_name() {
    with_session("", |session| {
        let create = "CREATE TABLE t USING delta LOCATION '${here}/t' TBLPROPERTIES (delta.appendOnly = true) AS";
        session.assert_fails(&format!("{create} SELECT INTERVAL 1 DAY AS span"), "`span`");
        session.rows(&format!("{create} SELECT 1 AS id"));
        session.assert_fails("DELETE FROM t", "ppend");
        session.assert_fails(
            "CREATE OR REPLACE TABLE t USING delta LOCATION '${here}/t' AS SELECT 'a' AS other",
            "overwriteSchema",
        );
        session.assert_fails("CREATE TABLE p AS SELECT 1 AS id; DELETE FROM p", "Use delta");
        assert_eq!(session.rows("SELECT * FROM t"), ["1"]);
    });
}

#[test]
fn struct_fields_go_by_name_and_a_merge_checks_its_casts_in_any_mode() {
    with_session("spark.sql.ansi.enabled=false", |session| {
        session.rows(CREATE);
        let source = "(SELECT named_struct('y', 20, 'x', 10) AS at, id, NULL AS day, 'm' AS name FROM VALUES (1), (7) s(id)) s";
        session.rows(&format!(
            "INSERT INTO t BY NAME SELECT named_struct('y', 20, 'x', 10) AS at, 8 AS id;
             MERGE INTO t USING {source} ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
             UPDATE t SET at = named_struct('y', 20, 'x', 10) WHERE id = 2;
             UPDATE t SET at = struct(10, 20) WHERE id = 3"
        ));
        assert_eq!(
            session.rows("SELECT at.x, at.y, count(*) FROM t GROUP BY ALL"),
            ["10 | 20 | 5"]
        );
        session.assert_fails("UPDATE t SET id = 3000000000", "CAST_OVERFLOW_IN_TABLE_INSERT");
        session.assert_fails("UPDATE t SET at.x = 'ten'", "CAST_INVALID_INPUT");
        session.assert_fails("UPDATE t SET at.z = 1", "FIELD_NOT_FOUND");
        session.assert_fails("UPDATE t SET at = named_struct('x', 1, 'z', 2)", "`y`");
    });
}

#[test]
fn no_statement_for_plain_files_or_views_harms_a_table() {
    with_session("", |session| {
        session.rows(CREATE);
        for path in ["t", "t/day=2024-01-01"] {
            let overwrite =
                format!("INSERT OVERWRITE DIRECTORY '${{here}}/{path}' USING parquet SELECT 1");
            session.assert_fails(&overwrite, "is a Delta table");
        }
        session.assert_fails(
            "INSERT INTO parquet.`${here}/t` SELECT * FROM parquet.`${here}/t`",
            "is a Delta table",
        );
        session.assert_fails("DROP VIEW t", "WRONG_COMMAND_FOR_OBJECT_TYPE");
        session.assert_fails("TRUNCATE TABLE t", "CANNOT_TRUNCATE_EXTERNAL_TABLE");
        assert_eq!(summary(session, "CACHE TABLE t"), "1a 2b 3c");
        assert_eq!(summary(session, "DELETE FROM delta.`${here}/t` WHERE id = 1"), "2b 3c");
        session.rows("CREATE OR REPLACE TABLE t USING delta AS SELECT * FROM t WHERE id = 2");
        assert_eq!(session.rows("SELECT id FROM delta.`${here}/t`"), ["2"]);
    });
}
