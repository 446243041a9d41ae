//! Data that is large for its executors.

use itertools::Itertools;

use crate::session::with_session;

/// About 60 MB, which each task is made to take on whole.
const WIDE: &str = "SET spark.sql.adaptive.advisoryPartitionSizeInBytes=1g;
    SET spark.sql.autoBroadcastJoinThreshold=-1; SET spark.default.parallelism=1;
    CREATE TEMPORARY VIEW t AS SELECT id, concat(id * 7919 % 60000, repeat('x', 1000)) AS s FROM range(60000)";

#[test]
fn sorts_aggregates_and_joins_spill_when_they_outgrow_memory() {
    with_session("spark.executor.memory=64m", |session| {
        session.rows(WIDE);
        let sorted = "SELECT sum(id * n) FROM (SELECT id, row_number() OVER (ORDER BY substr(s, -900), id) AS n FROM t)";
        assert_eq!(
            session.rows(sorted),
            [(0..60_000_i64).map(|id| id * (id + 1)).sum::<i64>().to_string()]
        );
        assert_eq!(
            session.rows("SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM t GROUP BY s)"),
            ["60000 | 1"]
        );
        assert_eq!(
            session.rows("SELECT count(*), sum(a.id - b.id) FROM t a JOIN t b ON a.s = b.s"),
            ["60000 | 0"]
        );
    });
}

#[test]
fn a_sort_of_narrow_rows_spills_and_keeps_ties_in_order() {
    // The smaller pool needs several rounds of merging.
    for memory in ["32m", "4m"] {
        with_session(&format!("spark.executor.memory={memory}"), |session| {
            let numbered = "SELECT id, row_number() OVER (ORDER BY id % 4, 1 - id % 4) AS n
                FROM range(0, 440000, 1, 1)";
            let misplaced = "count_if(n - 1 != id % 4 * 110000 + id DIV 4)";
            assert_eq!(
                session.rows(&format!("SELECT max(n), {misplaced} FROM ({numbered})")),
                ["440000 | 0"]
            );
        });
    }
}

#[test]
fn nested_loops_spill_in_any_number_of_tasks() {
    with_session("spark.executor.memory=16m", |session| {
        let left = "range(-5, 10, 1, 5) a";
        let right = "(SELECT id AS lo, md5(string(id)) AS s FROM range(150000)) b";
        // The last rows of the right side lie in its last chunk.
        let near = "a.id BETWEEN lo - 149991 AND lo - 149990 AND a.id >= 0 AND s != string(a.id)";
        for (rows, expected) in [
            (format!("{left} JOIN {right} ON {near}"), 19),
            (format!("{left} LEFT JOIN {right} ON {near}"), 24),
            (format!("{left} FULL JOIN {right} ON {near}"), 150_014),
            (format!("{left} WHERE EXISTS (SELECT 1 FROM {right} WHERE {near})"), 10),
            (format!("{left} WHERE NOT EXISTS (SELECT 1 FROM {right} WHERE {near})"), 5),
            (format!("{left} WHERE id = -1 OR EXISTS (SELECT 1 FROM {right} WHERE {near})"), 11),
        ] {
            assert_eq!(
                session.rows(&format!("SELECT count(*) FROM {rows}")),
                [expected.to_string()]
            );
        }
    });
}

/// Checks that executors with a `small` memory answer each query as those with a large one do.
fn assert_same_in_any_memory(small: &str, views: &str, queries: &[String]) {
    let [small, large] = [small, "2g"].map(|memory| {
        let mut answers = Vec::new();
        with_session(&format!("spark.executor.memory={memory}"), |session| {
            session.rows(views);
            answers.extend(queries.iter().map(|query| (query, session.rows(query))));
        });
        answers
    });
    assert_eq!(small, large);
}

#[test]
fn a_window_partition_that_does_not_fit_gives_the_same_values() {
    let view = "CREATE TEMPORARY VIEW t AS SELECT id, if(id < 9 OR id > 149990, id, 9) AS k,
        id DIV 10000 AS tie, if(id % 7 = 0 OR id < 20000, NULL, id) AS v FROM range(0, 150000, 1, 1)";
    let whole = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
    let rest = "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING";
    let by_id = "PARTITION BY k ORDER BY id";
    let windows = [
        vec!["sum(v) OVER ()".to_owned(), "count(v) OVER ()".into(), "max(v) OVER ()".into()],
        vec![format!("ntile(7) OVER ({by_id})"), format!("lag(v, 2) OVER ({by_id})")],
        ["cume_dist()", "percent_rank()", "rank()", "sum(v)"]
            .map(|call| format!("{call} OVER (PARTITION BY k ORDER BY tie)"))
            .into(),
        ["first_value(v) IGNORE NULLS", "last_value(v)", "nth_value(v, 30000) IGNORE NULLS"]
            .map(|call| format!("{call} OVER ({by_id} {whole})"))
            .into(),
        ["sum(v)", "count(k) FILTER (WHERE v > 9)"]
            .map(|call| format!("{call} OVER (PARTITION BY tie ORDER BY id {rest})"))
            .into(),
    ];
    let queries = windows.map(|calls| {
        let digest = format!("xxhash64(id, {}) AS digest", calls.join(", "));
        format!("SELECT count(*), bit_xor(digest) FROM (SELECT {digest} FROM t)")
    });
    assert_same_in_any_memory("4m", view, &queries);
}

#[test]
fn a_function_that_needs_its_whole_partition_holds_only_the_columns_that_it_reads() {
    with_session("spark.executor.memory=4m", |session| {
        let rows = "SELECT id, concat(repeat('x', 3000), id) AS text FROM range(0, 9000, 1, 9)";
        let sum = "sum(id) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)";
        let query =
            format!("SELECT min(length(text)), max(s) FROM (SELECT text, {sum} s FROM ({rows}))");
        assert_eq!(session.rows(&query), ["3001 | 40495500"]);
    });
}

#[test]
fn rows_with_null_keys_pass_a_join_that_does_not_fit() {
    let view = "SET spark.sql.autoBroadcastJoinThreshold=-1; SET spark.default.parallelism=1;
        SET spark.sql.adaptive.advisoryPartitionSizeInBytes=1g;
        CREATE TEMPORARY VIEW t AS SELECT id, if(id % 10 < 3, id, NULL) AS k FROM range(120000)";
    let queries = ["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"].map(|kind| {
        format!("SELECT count(*), sum(a.id) FROM t a {kind} JOIN t b ON a.k = b.k + 1")
    });
    assert_same_in_any_memory("4m", view, &queries);
}

#[test]
fn a_range_join_matches_what_a_nested_loop_does() {
    let views = "CREATE TEMPORARY VIEW spans AS SELECT id, lo, lo + pmod(hash(id, 1), 9) - 2 AS hi
          FROM (SELECT id, nullif(pmod(hash(id), 60), 5) AS lo FROM range(0, 60, 1, 3));
        CREATE TEMPORARY VIEW points AS
          SELECT id, nullif(pmod(hash(id, 2), 64), 7) AS x FROM range(0, 80, 1, 2)";
    with_session("", |session| {
        session.rows(views);
        let conditions = [
            "x BETWEEN lo AND hi",
            "x > lo AND hi > x AND p.id % 3 != s.id % 2",
            "x <= hi AND x + 4 > lo",
            "string(x) >= string(lo) AND string(x) < string(hi)",
            "double(x) / 2 >= lo AND double(x) / 2 <= hi",
        ];
        let kinds = ["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"];
        for (condition, kind) in conditions.into_iter().cartesian_product(kinds) {
            for (sides, kept) in [(["points p", "spans s"], "p"), (["spans s", "points p"], "s")] {
                let ids =
                    if kind.contains(' ') { format!("{kept}.id") } else { "p.id, s.id".into() };
                let join = sides.join(&format!(" {kind} JOIN "));
                // The index does not look inside a function.
                let [indexed, looped] = [condition.to_owned(), format!("array({condition})[0]")]
                    .map(|on| {
                        session
                            .rows(&format!("SELECT count(*), sum(hash({ids})) FROM {join} ON {on}"))
                    });
                assert_eq!(indexed, looped, "{join} ON {condition}");
            }
        }
    });
}

#[test]
fn a_range_join_of_billions_of_pairs_tests_only_those_that_are_near() {
    with_session("", |session| {
        let spans = "(SELECT id * 2 AS lo, id * 2 + 2 AS hi FROM range(100000))";
        let join = format!("range(200000) JOIN {spans} ON id BETWEEN lo AND hi");
        assert_eq!(session.rows(&format!("SELECT count(*) FROM {join}")), ["299999"]);
        // Bounds that can overflow are computed only where the earlier condition leaves a doubt.
        for kind in ["INNER", "LEFT"] {
            let on = "a.id BETWEEN b.id * 2 AND b.id * 2 + 2 AND a.id + b.id >= 0";
            let join = format!("range(200000) a {kind} JOIN range(100000) b ON {on}");
            assert_eq!(session.rows(&format!("SELECT count(*) FROM {join}")), ["299999"]);
        }
        let times = "(SELECT timestamp_seconds(id * 60) AS at FROM range(100000))";
        let on = "a.at BETWEEN b.at AND b.at + INTERVAL 2 MINUTES";
        let count = format!("SELECT count(*) FROM {times} a JOIN {times} b ON {on}");
        assert_eq!(session.rows(&count), ["299997"]);
    });
}

#[test]
fn an_exploded_array_may_stay_beside_its_elements() {
    with_session("spark.executor.memory=32m", |session| {
        let arrays = "SELECT sequence(id, id + 2999) AS a FROM range(0, 2, 1, 1)";
        let sums = "count(*), sum(x), sum(a[x % 3])";
        assert_eq!(
            session
                .rows(&format!("SELECT {sums} FROM (SELECT a, explode(a) AS x FROM ({arrays}))")),
            ["6000 | 9000000 | 9000"]
        );
    });
}

#[test]
fn an_approximate_percentile_is_bounded_in_memory_and_in_error() {
    with_session("spark.executor.memory=12m", |session| {
        let median = "percentile_approx(id * 7919 % 2000000, 0.5, 1000)";
        let query = format!("SELECT abs({median} - 1000000) <= 2000 FROM range(0, 2000000, 1, 2)");
        assert_eq!(session.rows(&query), ["true"]);
    });
}
