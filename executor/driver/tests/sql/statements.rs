//! Views, settings and the places of errors.

use crate::session::with_session;

#[test]
fn settings_are_substituted_shown_without_secrets_and_reset() {
    with_session("day=1", |desk| {
        assert_eq!(desk.rows("SET day = 2; SET next=${day} + 1; SELECT ${next}"), ["3"]);
        assert_eq!(desk.rows("RESET day; SET day"), ["day | 1"]);
        assert_eq!(desk.rows("SET my.password=x; SET my.password"), ["my.password | (redacted)"]);
        desk.assert_fails("RESET; SELECT ${next}", "${next} is not set");
    });
}

#[test]
fn a_setting_that_would_be_ignored_is_refused() {
    with_session("", |desk| {
        desk.assert_fails("SET spark.sql.caseSensitive=true", "supports only 'false'");
        desk.assert_fails("SET spark.sql.legacy.sizeOfNull=false", "`engine: JVM`");
        desk.assert_fails("SET hive.metastore.uris=thrift://hms", "Hive metastore");
        desk.assert_fails("SET spark.delta.logStore.class=my.Store", "log store");
        desk.rows("SET spark.sql.legacy.parquet.datetimeRebaseModeInRead=CORRECTED");
        desk.assert_fails("SET spark.executor.memory=4g", "CANNOT_MODIFY_CONFIG");
        desk.assert_fails("SET spark.sql.session.timeZone=Mars", "no time zone");
        assert_eq!(desk.rows("SELECT A FROM VALUES (1) t(a)"), ["1"]);
    });
}

#[test]
fn views_are_created_replaced_listed_refreshed_and_dropped() {
    with_session("", |desk| {
        desk.save("t/1.csv", "a\n");
        desk.rows("CREATE TEMP VIEW T USING csv OPTIONS (path '${here}/t'); CREATE TEMP VIEW n AS SELECT count(*) FROM t");
        desk.save("t/2.csv", "b\n");
        assert_eq!(desk.rows("SELECT * FROM n"), ["1"]);
        assert_eq!(desk.rows("REFRESH TABLE t; SELECT * FROM n"), ["2"]);
        desk.assert_fails("CREATE TEMP VIEW t AS SELECT 1", "ALREADY_EXISTS");
        desk.assert_fails("CREATE OR REPLACE TEMP VIEW t AS SELECT * FROM n", "RECURSIVE_VIEW");
        assert_eq!(desk.rows("DROP VIEW t; DROP VIEW IF EXISTS t; SHOW VIEWS"), [" | n | true"]);
    });
}

#[test]
fn explain_shows_the_filter_at_its_scan_and_runs_nothing() {
    with_session("", |desk| {
        desk.save("t.csv", "a,1\n");
        let plan =
            desk.rows("EXPLAIN SELECT raise_error(_c0) FROM csv.`${here}/t.csv` WHERE _c1 = '1'");
        assert!(plan[2].contains("._c1 = ") && plan[3].contains("TableScan"), "{plan:#?}");
    });
}

#[test]
fn a_with_clause_that_would_be_ignored_is_refused() {
    with_session("", |desk| {
        let delete = "WITH old AS (SELECT 1 AS id) DELETE FROM t WHERE id IN (SELECT id FROM old)";
        desk.assert_fails(delete, "WITH before UPDATE or DELETE");
    });
}

#[test]
fn an_error_names_its_line() {
    with_session("", |desk| {
        desk.assert_fails(
            "SELECT 1;\nSELECT 2,\n  nope FROM range(1)",
            "line 3, column 3: [UNRESOLVED_COLUMN",
        );
        desk.assert_fails(
            "SELECT 1;\n\nSELECT * FROM range(1) WHERE",
            "line 3, column 29: [PARSE_SYNTAX_ERROR",
        );
        desk.assert_fails("SELECT 1;\nSELECT 1 / id FROM range(1)", "line 2, column 1: ");
    });
}
