//! The planner's savings are made where they should be. `cases/plans.sql` checks their answers.

use crate::session::{TestSession, with_session};

fn with_tables(test: impl FnOnce(&mut TestSession) + Send) {
    with_session("spark.sql.adaptive.advisoryPartitionSizeInBytes=10k", |session| {
        session.rows(
            "INSERT OVERWRITE DIRECTORY '${here}/sales' USING parquet
               SELECT id, id % 20 AS shop, id % 3 AS kind FROM range(0, 9000, 1, 3);
             CREATE TEMPORARY VIEW sales USING parquet OPTIONS (path '${here}/sales');
             CREATE TEMPORARY VIEW shops AS SELECT id AS shop, repeat(id % 4, 50) AS name FROM range(20)",
        );
        test(session);
    });
}

#[test]
fn rows_are_grouped_by_an_id_before_they_get_its_wide_keys() {
    with_tables(|session| {
        let plans =
            session.plans("SELECT name, sum(id) FROM sales JOIN shops USING (shop) GROUP BY name");
        assert!(plans.contains("mode=Partial, gby=[shop#"), "{plans}");
    });
}

#[test]
fn a_condition_that_stays_above_such_a_join_is_still_tested() {
    with_tables(|session| {
        let query = "SELECT name, sum(id) FROM sales JOIN shops USING (shop)
            WHERE isnotnull(assert_true(id >= 0)) GROUP BY name";
        assert_eq!(session.rows(query), [""; 0]);
    });
}

#[test]
fn grouping_sets_copy_no_rows() {
    with_tables(|session| {
        // Copies of a small table cost less than a stage for each set.
        session.rows(
            "INSERT OVERWRITE DIRECTORY '${here}/many' USING parquet
               SELECT id, id % 20 AS shop, id % 3 AS kind FROM range(0, 90000, 1, 3);
             CREATE OR REPLACE TEMPORARY VIEW sales USING parquet OPTIONS (path '${here}/many')",
        );
        for (query, scans) in [
            ("SELECT sum(id) FROM sales GROUP BY CUBE (shop, kind)", 1),
            ("SELECT count(DISTINCT shop), count(DISTINCT kind) FROM sales", 2),
        ] {
            let plans = session.plans(query);
            assert_eq!(
                (plans.contains("Expand"), plans.matches("Scan: parquet").count()),
                (false, scans),
                "{plans}"
            );
        }
    });
}

#[test]
fn an_aggregation_that_is_used_three_times_runs_once() {
    with_tables(|session| {
        let plans = session.plans(
            "WITH t AS (SELECT shop, sum(id) AS total FROM sales GROUP BY shop)
             SELECT * FROM t a JOIN t b ON a.shop = b.shop + 1 WHERE a.total > (SELECT avg(total + shop) FROM t)",
        );
        assert_eq!(plans.matches("Scan: parquet").count(), 1, "{plans}");
    });
}

#[test]
fn rows_that_cannot_rank_high_enough_are_not_shuffled() {
    with_tables(|session| {
        let query = "SELECT * FROM sales QUALIFY rank() OVER (PARTITION BY shop ORDER BY id) <= 2";
        assert!(session.plans(query).contains("Contenders"));
    });
}

#[test]
fn dozens_of_tables_are_joined_on_one_key() {
    with_session("", |session| {
        let join = |below: String, n: i32| {
            format!("{below} JOIN range({}) t{n} ON t{n}.id = t.id", 5 + n % 7)
        };
        let query = (0..40).fold("SELECT count(*), sum(t.id) FROM range(9) t".to_owned(), join);
        assert_eq!(session.rows(&query), ["5 | 10"]);
    });
}

#[test]
fn a_windows_partitions_may_end_where_batches_do() {
    with_session("", |session| {
        for size in [8192, 16384] {
            let query = format!(
                "SELECT count(*), min(n), max(n)
                 FROM (SELECT count(*) OVER (PARTITION BY id DIV {size}) AS n FROM range(0, 49152, 1, 1))"
            );
            assert_eq!(session.rows(&query), [format!("49152 | {size} | {size}")]);
        }
    });
}

#[test]
fn a_union_may_have_no_more_partitions_than_a_stage() {
    with_session("", |session| {
        let wide = "SELECT id FROM range(0, 9, 1, 600000)";
        session.assert_fails(
            &format!("{wide} UNION ALL {wide}"),
            "a stage may have at most 1000000 tasks",
        );
    });
}
