//! Queries whose answers `cases` cannot record, since Spark refuses them or needs Delta Lake.

use crate::session::with_session;

const MAPS: &str = "VALUES map('a', 1, 'b', 2), map('b', 2, 'a', 1), map('a', 2) AS t(m)";

#[test]
fn maps_with_the_same_entries_are_one_distinct_value_and_one_window_partition() {
    with_session("", |session| {
        let distinct = format!("SELECT count(*) FROM (SELECT DISTINCT array(m) FROM {MAPS})");
        assert_eq!(session.rows(&distinct), ["2"]);
        for key in ["m", "struct(array(m))"] {
            let sizes = format!("SELECT count(*) OVER (PARTITION BY {key}) FROM {MAPS} ORDER BY 1");
            assert_eq!(session.rows(&sizes), ["1", "2", "2"]);
        }
    });
}

#[test]
fn an_unknown_not_in_matches_no_row_in_a_join_condition() {
    with_session("", |session| {
        let rows = session.rows(
            "SELECT a, id FROM VALUES 1, 2 AS l(a) LEFT JOIN range(3) ON id = a
             AND a NOT IN (SELECT c FROM VALUES (1, NULL), (2, 5) r(b, c) WHERE b = a) ORDER BY a",
        );
        assert_eq!(rows, ["1 | NULL", "2 | 2"]);
    });
}

#[test]
fn a_random_common_table_is_stored_only_if_it_is_used_twice() {
    with_session("", |session| {
        let mut is_stored = |value: &str, query: &str| {
            let text = format!("EXPLAIN WITH s AS (SELECT {value} AS u FROM range(4)) {query}");
            session.rows(&text).concat().contains("Shared")
        };
        assert!(is_stored("uuid()", "SELECT * FROM s JOIN s USING (u)"));
        assert!(!is_stored("uuid()", "SELECT * FROM s"));
        assert!(!is_stored("id", "SELECT * FROM s JOIN s USING (u)"));
    });
}

#[test]
fn no_two_partitions_of_a_recursion_draw_the_same_values() {
    with_session("spark.sql.adaptive.advisoryPartitionSizeInBytes=200", |session| {
        let counts = session.rows(
            "WITH RECURSIVE w(n, u) AS (SELECT 1, uuid() FROM range(0, 90, 1, 3)
             UNION ALL SELECT n + 1, uuid() FROM w WHERE n < 4) SELECT count(*), count(DISTINCT u) FROM w",
        );
        assert_eq!(counts, ["360 | 360"]);
    });
}

#[test]
fn a_delta_table_keeps_the_lengths_of_its_chars() {
    with_session("", |session| {
        session.rows(
            "CREATE TABLE t (c CHAR(4), a ARRAY<CHAR(2)>) USING delta LOCATION '${here}/t';
             INSERT INTO t VALUES ('ab', array('x')), ('cd', NULL); DELETE FROM t WHERE c = 'cd'",
        );
        let found = "SELECT concat(c, '.'), a FROM delta.`${here}/t` WHERE c IN ('ab', 'cd')";
        assert_eq!(session.rows(found), ["ab  . | [x ]"]);
    });
}

#[test]
fn an_empty_window_may_end_a_parenthesis() {
    with_session("", |session| {
        assert_eq!(session.rows("SELECT abs(count(*) OVER ()) FROM range(2)"), ["2", "2"]);
    });
}
