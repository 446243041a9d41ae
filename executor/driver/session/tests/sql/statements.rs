//! Views, settings and the places of errors.

use crate::session::with_session;

#[test]
fn settings_are_substituted_shown_without_secrets_and_reset() {
    with_session("day=1", |session| {
        assert_eq!(session.rows("SET day = 2; SET next=${day} + 1; SELECT ${next}"), ["3"]);
        assert_eq!(session.rows("RESET day; SET day"), ["day | 1"]);
        assert_eq!(
            session.rows("SET my.password=x; SET my.password"),
            ["my.password | (redacted)"]
        );
        session.assert_fails("RESET; SELECT ${next}", "${next} is not set");
    });
}

#[test]
fn a_setting_that_would_be_ignored_is_refused() {
    with_session("", |session| {
        session.assert_fails("SET spark.sql.caseSensitive=true", "supports only 'false'");
        session.assert_fails("SET spark.sql.legacy.sizeOfNull=false", "`engine: JVM`");
        session.assert_fails("SET hive.metastore.uris=thrift://hms", "Hive metastore");
        session.assert_fails("SET spark.delta.logStore.class=my.Store", "log store");
        session.rows("SET spark.sql.legacy.parquet.datetimeRebaseModeInRead=CORRECTED");
        session.assert_fails("SET spark.executor.memory=4g", "CANNOT_MODIFY_CONFIG");
        session.assert_fails("SET spark.sql.session.timeZone=Mars", "no time zone");
        assert_eq!(session.rows("SELECT A FROM VALUES (1) t(a)"), ["1"]);
    });
}

#[test]
fn views_are_created_replaced_listed_refreshed_and_dropped() {
    with_session("", |session| {
        session.save("t/1.csv", "a\n");
        session.rows("CREATE TEMP VIEW T USING csv OPTIONS (path '${here}/t'); CREATE TEMP VIEW n AS SELECT count(*) FROM t");
        session.save("t/2.csv", "b\n");
        assert_eq!(session.rows("SELECT * FROM n"), ["1"]);
        assert_eq!(session.rows("REFRESH TABLE t; SELECT * FROM n"), ["2"]);
        session.assert_fails("CREATE TEMP VIEW t AS SELECT 1", "ALREADY_EXISTS");
        session.assert_fails("CREATE OR REPLACE TEMP VIEW t AS SELECT * FROM n", "RECURSIVE_VIEW");
        assert_eq!(session.rows("DROP VIEW t; DROP VIEW IF EXISTS t; SHOW VIEWS"), [" | n | true"]);
    });
}

#[test]
fn explain_shows_the_filter_at_its_scan_and_runs_nothing() {
    with_session("", |session| {
        session.save("t.csv", "a,1\n");
        let plan = session
            .rows("EXPLAIN SELECT raise_error(_c0) FROM csv.`${here}/t.csv` WHERE _c1 = '1'");
        assert!(plan[2].contains("._c1 = ") && plan[3].contains("TableScan"), "{plan:#?}");
    });
}

#[test]
fn a_with_clause_that_would_be_ignored_is_refused() {
    with_session("", |session| {
        let delete = "WITH old AS (SELECT 1 AS id) DELETE FROM t WHERE id IN (SELECT id FROM old)";
        session.assert_fails(delete, "WITH before UPDATE or DELETE");
    });
}

#[test]
fn an_error_names_its_line() {
    with_session("", |session| {
        session.assert_fails(
            "SELECT 1;\nSELECT 2,\n  nope FROM range(1)",
            "line 3, column 3: [UNRESOLVED_COLUMN",
        );
        session.assert_fails(
            "SELECT 1;\n\nSELECT * FROM range(1) WHERE",
            "line 3, column 29: [PARSE_SYNTAX_ERROR",
        );
        session.assert_fails("SELECT 1;\nSELECT 1 / id FROM range(1)", "line 2, column 1: ");
    });
}
