//! Functions that are given, or asked to make, something very large.

use crate::session::with_session;

/// One full batch.
const BATCH: &str = "range(0, 8192, 1, 1)";

#[test]
fn a_constant_array_is_not_copied_for_each_row() {
    with_session("", |session| {
        let all = "sequence(1L, 20000L)";
        let found = format!("count_if(array_contains({all}, id)), max(array_position({all}, id))");
        assert_eq!(
            session.rows(&format!("SELECT {found}, max({all}[id]) FROM {BATCH}")),
            ["8191 | 8191 | 8192"]
        );
    });
}

#[test]
fn a_lambda_may_capture_a_long_array() {
    with_session("", |session| {
        let rows = "SELECT sequence(id, id + 799) AS a FROM range(0, 4, 1, 1)";
        let squares = "aggregate(transform(a, (x, i) -> x * a[i]), 0L, (sum, x) -> sum + x)";
        let expected = (0..4).map(|id| (id..id + 800).map(|x: i64| x * x).sum::<i64>().to_string());
        assert_eq!(
            session.rows(&format!("SELECT {squares} FROM ({rows})")),
            Vec::from_iter(expected)
        );
    });
}

#[test]
fn arrays_have_a_limit_that_counts_nested_elements() {
    with_session("", |session| {
        for query in [
            format!("SELECT size(array_append(sequence(1L, 20000L), id)) FROM {BATCH}"),
            format!("SELECT id FROM {BATCH} WHERE size(array_repeat(id, 13000)) = 0"),
            "SELECT array_repeat(sequence(1, 20000), 20000)".into(),
        ] {
            session.assert_fails(&query, "at most 100000000 elements");
        }
    });
}

#[test]
fn strings_have_a_limit_and_so_has_their_batch() {
    with_session("", |session| {
        let large = "repeat('x', 1000000)";
        for call in [
            format!("replace(repeat('a', 300), 'a', {large})"),
            format!("regexp_replace(repeat('a', 300), 'a', {large})"),
            format!("array_join(array_repeat('a', 300), {large})"),
            format!("concat_ws({large}, array_repeat('a', 300))"),
        ] {
            session.assert_fails(&format!("SELECT length({call})"), "at most 256 MiB");
        }
        session.assert_fails(&format!("SELECT randstr(1000000, 0) FROM {BATCH}"), "at most 2 GiB");
    });
}

#[test]
fn paths_and_documents_have_limits() {
    with_session("", |session| {
        let set = |path: &str| format!("SELECT to_json(variant_set(parse_json('[]'), {path}, 1))");
        assert_eq!(
            session.rows(&set("'$' || repeat('[0]', 1000)")),
            [format!("{}1{}", "[".repeat(1000), "]".repeat(1000))]
        );
        session.assert_fails(&set("'$' || repeat('[0]', 1001)"), "at most 1000 steps");
        session.assert_fails(&set("'$[4000000][4000000]'"), "total at most 6250000");

        let nested = |depth: usize| {
            format!(
                "SELECT xpath_string(repeat('<a>', {depth}) || 'b' || repeat('</a>', {depth}), 'a')"
            )
        };
        assert_eq!(session.rows(&nested(1000)), ["b"]);
        session.assert_fails(&nested(1001), "nested more than 1000 deep");
        session.assert_fails(
            "SELECT xpath_string('<a/>', repeat('(', 4097))",
            "longer than 4096 bytes",
        );
    });
}

#[test]
fn a_repeated_operand_cannot_grow_without_end() {
    with_session("", |session| {
        let nested = format!("{}date(string(id)){}", "make_timestamp(".repeat(20), ")".repeat(20));
        session.assert_fails(&format!("SELECT {nested} FROM range(1)"), "expands to more than");
    });
}

#[test]
fn extreme_arguments_do_not_overflow() {
    with_session("", |session| {
        assert_eq!(session.rows("SELECT length(to_char(1, repeat('9', 70000)))"), ["70000"]);
        assert_eq!(
            session.rows("SELECT length(to_char(1, '9.' || repeat('9', 70000)))"),
            ["70002"]
        );
        let first = "timestamp_micros(-9223372036854775807)";
        assert_eq!(session.rows(&format!("SELECT months_between({first}, {first})")), ["0.0"]);
        session.assert_fails(
            "SELECT make_ym_interval(0, -2147483648) * 79228162514264337593543950336",
            "INTERVAL_ARITHMETIC_OVERFLOW",
        );
        session.assert_fails(
            "SELECT window(now(), '1 day', '1 day', '-100000000 days -100000000 days')",
            "PARAMETER_CONSTRAINT_VIOLATION",
        );
    });
}
