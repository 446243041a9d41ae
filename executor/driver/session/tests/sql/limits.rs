//! Statements that are long or deep.

use firesteel_sql::MAX_DEPTH;
use itertools::Itertools;

use crate::session::with_session;

#[test]
fn a_sort_that_is_split_into_ranges_keeps_its_order() {
    with_session("", |session| {
        let rows =
            "SELECT id * 7919 % 20000 AS n, repeat(md5(string(id)), 16) FROM range(0, 20000, 1, 4)";
        session.rows(&format!("INSERT OVERWRITE DIRECTORY '${{here}}/t' USING parquet {rows}"));
        for rows in [rows, "SELECT * FROM parquet.`${here}/t`"] {
            let rows = session.rows(&format!("{rows} ORDER BY n DESC"));
            let numbers =
                rows.iter().map(|row| row.split_once(' ').unwrap().0.parse::<i32>().unwrap());
            assert!(numbers.eq((0..20_000).rev()));
        }
    });
}

#[test]
fn a_stage_of_hundreds_of_operators_ends() {
    with_session("", |session| {
        let step = |below, _| format!("SELECT (x * 31 + x + y) % 1009 AS x, x AS y FROM ({below})");
        let query = (0..300).fold("SELECT id AS x, 7L AS y FROM range(1, 2)".to_owned(), step);
        let (x, y) = (0..300).fold((1, 7), |(x, y), _| ((x * 32 + y) % 1009, x));
        assert_eq!(session.rows(&query), [format!("{x} | {y}")]);
    });
}

#[test]
fn a_long_chain_on_one_column_is_not_merged_into_one_expression() {
    with_session("", |session| {
        let step = |below, _| format!("SELECT id + 1 AS id FROM ({below})");
        let query = (0..120).fold("SELECT id FROM range(1)".to_owned(), step);
        assert_eq!(session.rows(&query), ["120"]);
        let plan = session.plans(&query);
        assert!(plan.matches("Projection").count() >= 10 && !plan.contains("Filter"), "{plan}");
    });
}

#[test]
fn long_sums_that_end_alike_stay_apart() {
    with_session("", |session| {
        let sum = |first| format!("{first}{}", " + id".repeat(150));
        let (one, other) = (sum("id"), sum("-id"));
        let rows = format!("max({one}), max({other}), sum(max({one})) OVER (ORDER BY {other})");
        let query = format!("SELECT {rows}, {one} FROM range(1, 2) GROUP BY {one}, {other}");
        assert_eq!(session.rows(&query), ["151 | 149 | 151 | 151"]);
    });
}

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_beyond_it() {
    with_session("", |session| {
        let sum = |depth| {
            format!("SELECT {}id{} AS n FROM range(1)", "(1 + ".repeat(depth), ")".repeat(depth))
        };
        assert_eq!(session.rows(&sum(MAX_DEPTH / 4)), [(MAX_DEPTH / 4).to_string()]);
        session.assert_fails(&sum(100 * MAX_DEPTH), "nested more than");
        let queries = |depth| {
            format!("{}range(1){}", "(SELECT id + 1 AS id FROM ".repeat(depth), ")".repeat(depth))
        };
        assert_eq!(session.rows(&queries(MAX_DEPTH / 4)), [(MAX_DEPTH / 4).to_string()]);
        session.assert_fails(&queries(100 * MAX_DEPTH), "nested more than");
    });
}

#[test]
fn long_lists_and_chains_are_flat() {
    with_session("", |session| {
        let count = |filter: String| format!("SELECT count(*) FROM range(5000) WHERE {filter}");
        assert_eq!(session.rows(&count(format!("id IN ({})", (0..3000).join(", ")))), ["3000"]);
        assert_eq!(
            session.rows(&count((0..3000).map(|n| format!("id % 7000 = {n}")).join(" OR "))),
            ["3000"]
        );
        let union = (0..300).map(|n| format!("SELECT {n} AS n")).join(" UNION ALL ");
        assert_eq!(session.rows(&format!("SELECT sum(n) FROM ({union})")), ["44850"]);
    });
}

const TOO_LARGE: &str = "more than 2000000 parts";

#[test]
fn a_short_statement_cannot_stand_for_a_vast_one() {
    with_session("", |session| {
        // A long name counts as many parts, and is quick to copy.
        let name = "x".repeat(10_000);
        let nested = |levels, wrap: fn(String) -> String| {
            let value = (0..levels).fold(name.clone(), |inner, _| wrap(inner));
            format!("SELECT {value} AS n FROM VALUES (1) t({name})")
        };
        let doubled = |inner| format!("CASE {inner} WHEN 1 THEN 1 WHEN 2 THEN 2 END");
        assert_eq!(session.rows(&nested(3, doubled)), ["1"]);
        session.assert_fails(&nested(30, doubled), TOO_LARGE);
        session.assert_fails(
            &nested(30, |inner| format!("({inner}) ILIKE ANY ('a', 'b')")),
            TOO_LARGE,
        );

        let wide = format!("SELECT concat({}) FROM VALUES ('a') t(s)", ["s"; 1000].join(", "));
        session.assert_fails(&format!("{wide} ORDER BY {}", ["1"; 2000].join(", ")), TOO_LARGE);

        session.rows(&format!("SET a={}", "x".repeat(1 << 16)));
        session.assert_fails(&format!("SELECT '{}'", "${a}".repeat(1025)), "more than 64 MiB");
    });
}

#[test]
fn a_flat_list_cannot_make_a_plan_of_any_depth() {
    with_session("", |session| {
        let draws = (0..5000).map(|seed| format!("rand({seed})")).join(", ");
        session.assert_fails(&format!("SELECT {draws} FROM range(1)"), "nested more than");
        let windows = (0..5000).map(|n| format!("max(id) OVER (PARTITION BY id + {n})")).join(", ");
        session.assert_fails(&format!("SELECT {windows} FROM range(1)"), "nested more than");
    });
}

#[test]
fn grouping_sets_and_partitions_are_limited() {
    with_session("", |session| {
        let keys = |count| vec!["id"; count].join(", ");
        for grouping in [
            format!("CUBE({})", keys(13)),
            format!("CUBE({0}), CUBE({0})", keys(7)),
            format!("ROLLUP({})", keys(4096)),
            format!("{} WITH ROLLUP", keys(4096)),
        ] {
            let query = format!("SELECT 1 FROM range(1) GROUP BY {grouping}");
            session.assert_fails(&query, "more than 4096 grouping sets");
        }
        let too_many = "a stage may have at most 1000000 tasks";
        session.assert_fails("SELECT * FROM range(0, 1, 1, 1000001)", too_many);
        session.assert_fails("SELECT /*+ REPARTITION(1000001) */ * FROM range(1)", too_many);
    });
}
