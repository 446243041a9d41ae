//! Tables that outlast their application.

use std::fs;

use crate::session::with_session;

#[test]
fn a_later_application_finds_the_tables_even_if_the_warehouse_has_moved() {
    let parent = tempfile::tempdir().unwrap();
    let setting = |name| format!("spark.sql.warehouse.dir={}", parent.path().join(name).display());
    with_session(&setting("first"), |session| {
        session.rows(
            "CREATE DATABASE shop; CREATE DATABASE bare; USE shop;
             CREATE TABLE new (code CHAR(2), day DATE) USING json OPTIONS (compression 'gzip') PARTITIONED BY (day);
             INSERT INTO new VALUES ('a', DATE '2024-01-01'); ALTER TABLE new RENAME TO items;
             CREATE TABLE new USING delta AS SELECT 1 AS id",
        );
    });
    fs::rename(parent.path().join("first"), parent.path().join("second")).unwrap();
    with_session(&setting("second"), |session| {
        assert_eq!(session.rows("SHOW DATABASES"), ["bare", "default", "shop"]);
        assert_eq!(session.rows("SELECT * FROM shop.items, shop.new"), ["a  | 2024-01-01 | 1"]);
        session.assert_fails("INSERT INTO shop.items VALUES ('abc', NULL)", "at most 2 characters");
        session.rows(
            "ALTER TABLE shop.items ADD COLUMN n INT; INSERT INTO shop.items VALUES ('b', 2, NULL)",
        );
        session.rows("ALTER TABLE shop.items DROP PARTITION (day = '2024-01-01')");
        assert_eq!(session.rows("SELECT * FROM shop.items"), ["b  | 2 | NULL"]);
        session.rows("DROP DATABASE shop CASCADE");
    });
    with_session(&setting("second"), |session| {
        assert_eq!(session.rows("SHOW DATABASES"), ["bare", "default"])
    });
    assert!(!parent.path().join("second/shop.db").exists());
}

#[test]
fn a_record_of_the_first_format_opens() {
    let record = r#"{"version": 1, "format": "csv", "location": "t", "is_managed": true, "options": {"sep": ";"},
        "columns": [{"name": "n", "type": "integer", "nullable": true, "metadata": {}},
                    {"name": "k", "type": "string", "nullable": true, "metadata": {"comment": "a key"}}],
        "partitioned_by": ["k"], "partitions": null, "properties": {}, "comment": null}"#;
    with_session("", |session| {
        session.save("_catalog/default/t.json", record);
        session.save("t/k=1/rows.csv", "7\n");
        assert_eq!(session.rows("SET spark.sql.warehouse.dir=${here}; SELECT * FROM t"), ["7 | 1"]);
        session.save("_catalog/default/later.json", record.replace(": 1,", ": 2,"));
        session.assert_fails("SELECT * FROM later", "a later release");
    });
}

#[test]
fn a_table_that_executors_hold_has_partitions_too() {
    with_session("", |session| {
        session.rows(
            "CREATE TABLE t PARTITIONED BY (k) AS VALUES (1, 'a'), (2, 'b'), (3, 'c') AS given(n, k)",
        );
        session.rows("INSERT OVERWRITE t PARTITION (k = 'a') VALUES (4); ALTER TABLE t DROP PARTITION (k = 'c')");
        session.rows("SET spark.sql.sources.partitionOverwriteMode=dynamic; INSERT OVERWRITE t VALUES (5, 'b')");
        assert_eq!(session.rows("SELECT * FROM t ORDER BY n"), ["4 | a", "5 | b"]);
        assert_eq!(session.rows("SHOW PARTITIONS t"), ["k=a", "k=b"]);
    });
}

#[test]
fn a_table_that_kept_its_folder_through_a_rename_shares_it_with_no_new_table() {
    let record = r#"{"version": 1, "format": "json", "location": "stage", "is_managed": true, "options": {},
        "columns": [{"name": "n", "type": "integer", "nullable": false, "metadata": {}}],
        "partitioned_by": [], "partitions": null, "properties": {}, "comment": null}"#;
    with_session("", |session| {
        session.save("_catalog/default/prod.json", record);
        session.rows("SET spark.sql.warehouse.dir=${here}; CREATE TABLE stage AS SELECT 1 AS n");
        session.rows("INSERT INTO prod VALUES (2); DROP TABLE stage");
        assert_eq!(session.rows("SELECT * FROM prod"), ["2"]);
        session.assert_fails("CREATE TABLE _catalog (n INT)", "no valid name");
    });
}

#[test]
fn without_a_warehouse_files_stay_and_only_hive_support_remembers_their_tables() {
    let folder = tempfile::tempdir().unwrap();
    let plain = format!("spark.firesteel.tables.dir={}", folder.path().display());
    with_session(&plain, |session| drop(session.rows("CREATE TABLE once AS SELECT 1 AS n")));
    with_session(&plain, |session| {
        assert_eq!(
            session.rows("SELECT * FROM parquet.`${spark.firesteel.tables.dir}/once`"),
            ["1"]
        );
        session.assert_fails("CREATE TABLE once AS SELECT 2 AS n", "LOCATION_ALREADY_EXISTS");
    });
    for count in ["1", "2"] {
        with_session(&format!("{plain} spark.sql.catalogImplementation=hive"), |session| {
            session.rows("CREATE TABLE IF NOT EXISTS daily (n INT); INSERT INTO daily VALUES (1)");
            assert_eq!(session.rows("SELECT count(*) FROM daily"), [count]);
        });
    }
}

#[test]
fn secrets_are_neither_stored_nor_shown() {
    with_session("", |session| {
        session.rows(
            "SET spark.sql.warehouse.dir=${here};
             CREATE TABLE t (n INT) USING json OPTIONS (fs.s3a.secret.key 'hidden-1', password 'hidden-2')
             TBLPROPERTIES (password 'hidden-3', spark.hadoop.fs.s3a.secret.key 'hidden-4',
                            source 'jdbc:postgresql://db/a?password=hidden-5', key1 'id')",
        );
        let stored = fs::read_to_string(session.path("_catalog/default/t.json")).unwrap();
        let shown =
            ["SHOW TBLPROPERTIES t", "SHOW CREATE TABLE t"].map(|it| session.rows(it).concat());
        for text in shown.iter().chain([&stored]) {
            assert!(!text.contains("hidden") && text.contains("id"), "{text}");
        }
        assert_eq!(session.rows("SHOW TBLPROPERTIES t")[0], "key1 | id");
    });
}

#[test]
fn a_relative_location_lies_in_the_databases_folder() {
    with_session("", |session| {
        session.rows(
            "SET spark.sql.warehouse.dir=${here}; CREATE DATABASE d;
             CREATE TABLE d.t LOCATION 'in/side' AS SELECT 1 AS n; DROP DATABASE d CASCADE",
        );
        assert_eq!(session.rows("SELECT * FROM parquet.`${here}/d.db/in/side`"), ["1"]);
        session.assert_fails("CREATE TABLE t (n INT) LOCATION 'tests'", "as an absolute path");
    });
}

#[test]
fn with_hive_support_some_partition_values_drop_every_partition_that_has_them() {
    for (catalog, left) in [("hive", "1"), ("in-memory", "3")] {
        with_session(&format!("spark.sql.catalogImplementation={catalog}"), |session| {
            session.rows(
                "SET spark.sql.warehouse.dir=${here};
                 CREATE TABLE t PARTITIONED BY (k, j) AS VALUES (0, 1, 1), (0, 1, 2), (0, 2, 1) v(n, k, j);
                 ALTER TABLE t DROP IF EXISTS PARTITION (k = 1)",
            );
            assert_eq!(session.rows("SELECT count(*) FROM t"), [left]);
        });
    }
}

#[test]
fn what_a_table_would_not_remember_is_refused_by_name() {
    with_session("", |session| {
        session.save("days/1.csv", "a\n");
        session.rows("CREATE TEMP VIEW days USING csv OPTIONS (path '${here}/days/*.csv')");
        for (statement, cause) in [
            ("CREATE TABLE t (n INT) TBLPROPERTIES ('EXTERNAL' = 'TRUE')", "EXTERNAL is reserved"),
            ("CREATE DATABASE d LOCATION '${here}/d'", "LOCATION"),
            ("CREATE DATABASE d WITH DBPROPERTIES (a = 1)", "DBPROPERTIES"),
            ("CREATE VIEW v TBLPROPERTIES (a = 1) AS SELECT 1", "TBLPROPERTIES"),
            ("DESCRIBE DATABASE default", "DESCRIBE DATABASE"),
            ("INSERT INTO days VALUES ('b')", "MULTI_PATH"),
        ] {
            session.assert_fails(statement, cause);
        }
    });
}

#[test]
fn an_overwrite_of_a_hive_table_spares_the_partitions_that_it_has_no_rows_for() {
    with_session("", |session| {
        session.rows(
            "CREATE TABLE t (n INT) PARTITIONED BY (k INT) STORED AS parquet LOCATION '${here}/t';
             INSERT INTO t VALUES (1, 1), (2, 2); INSERT OVERWRITE t VALUES (3, 2)",
        );
        assert_eq!(session.rows("SELECT * FROM t ORDER BY k"), ["1 | 1", "3 | 2"]);
    });
}

#[test]
fn a_table_is_described_with_the_lengths_of_its_strings() {
    with_session("", |session| {
        session.rows("CREATE TABLE t (a CHAR(3), s STRUCT<x: VARCHAR(2)>) USING parquet LOCATION '${here}/t'");
        assert_eq!(
            session.rows("DESCRIBE t"),
            ["a | char(3) | NULL", "s | struct<x:varchar(2)> | NULL"]
        );
        assert!(session.rows("SHOW CREATE TABLE t")[0].contains("a CHAR(3)"));
    });
}
