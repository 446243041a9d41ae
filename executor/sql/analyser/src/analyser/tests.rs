//! The analyser's rules. Names, types and conditions are as Spark has answered in the session's
//! `cases/*.sql`; nullability is as in Catalyst's `output` and `nullable` methods.

use firesteel_functions::{Context, types};
use itertools::Itertools;

use crate::Position;
use crate::testing::analyse;

fn columns_under(context: Context, sql: &str) -> String {
    let frame = analyse(sql, context).unwrap();
    let column = |(name, data_type, _)| format!("{name}: {}", types::name(data_type));
    frame.columns().map(column).join(" | ")
}

#[track_caller]
fn assert_columns(sql: &str, expected: &str) {
    assert_eq!(columns_under(Context::default(), sql), expected);
}

fn nullable(sql: &str) -> Vec<bool> {
    analyse(sql, Context::default()).unwrap().columns().map(|(.., shape)| shape.nullable).collect()
}

#[track_caller]
fn assert_refused(sql: &str, condition: &str) {
    let error = analyse(sql, Context::default()).unwrap_err();
    assert!(error.is(condition), "{error}");
}

#[test]
fn a_name_ignores_case_and_keeps_the_spelling_of_the_query() {
    assert_columns(
        "SELECT MIXED, mixed AS Other FROM VALUES (1) t(MiXed)",
        "MIXED: int | Other: int",
    );
}

#[test]
fn names_may_repeat_in_a_result() {
    assert_columns("SELECT id, id, 1 AS id FROM range(1)", "id: bigint | id: bigint | id: int");
}

#[test]
fn an_item_sees_the_aliases_before_it() {
    assert_columns(
        "SELECT a + 1 AS next, next * 2 AS twice FROM L",
        "next: bigint | twice: bigint",
    );
}

#[test]
fn a_star_leaves_out_what_except_names() {
    assert_columns("SELECT * EXCEPT (k) FROM l", "a: bigint");
}

#[test]
fn a_column_without_an_alias_is_named_after_its_expression() {
    assert_columns(
        "SELECT count(*), count_if(a > 2), sum(a) FILTER (WHERE a > 3) FROM l GROUP BY k",
        "count(1): bigint | count_if((a > 2)): bigint | sum(a) FILTER (WHERE (a > 3)): bigint",
    );
}

#[test]
fn a_window_functions_name_spells_out_its_default_frame() {
    assert_columns(
        "SELECT sum(a) OVER (PARTITION BY k) FROM l",
        "sum(a) OVER (PARTITION BY k ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING): bigint",
    );
}

#[test]
fn dividing_integers_gives_a_double_unless_with_div() {
    assert_columns("SELECT 7 / 2, 7 div 2", "(7 / 2): double | (7 div 2): bigint");
}

#[test]
fn a_decimal_gives_up_scale_to_stay_within_38_digits() {
    assert_columns(
        "SELECT d * d, d + d FROM VALUES (CAST(1.5 AS DECIMAL(38,10))) t(d)",
        "(d * d): decimal(38,6) | (d + d): decimal(38,9)",
    );
}

#[test]
fn a_column_of_values_takes_the_widest_type() {
    assert_columns(
        "SELECT * FROM VALUES (1, 'a'), (2.5, NULL)",
        "col1: decimal(11,1) | col2: string",
    );
}

#[test]
fn a_union_has_the_first_querys_names_and_the_widest_types() {
    assert_columns(
        "SELECT k, 'l' AS side FROM l UNION ALL SELECT 1.5, b FROM r",
        "k: decimal(11,1) | side: string",
    );
}

#[test]
fn a_string_and_a_number_meet_as_a_number_only_in_ansi_mode() {
    let sql = "SELECT '02' AS n UNION ALL SELECT 1";
    assert_columns(sql, "n: bigint");
    assert_eq!(columns_under(Context { ansi: false, ..Context::default() }, sql), "n: string");
}

#[test]
fn a_using_join_has_its_key_once_and_first() {
    assert_columns(
        "SELECT * FROM VALUES (1, 2) l(a, k) JOIN VALUES (3, 2) r(b, k) USING (k)",
        "k: int | a: int | b: int",
    );
}

#[test]
fn the_key_of_a_using_join_comes_from_the_side_that_is_kept() {
    assert_columns("SELECT * FROM l JOIN r USING (k)", "k: int | a: bigint | b: string");
    assert_columns("SELECT * FROM l RIGHT JOIN r USING (k)", "k: bigint | a: bigint | b: string");
    assert_columns("SELECT k, l.k FROM l FULL JOIN r USING (k)", "k: bigint | k: int");
}

#[test]
fn a_pivot_groups_by_the_columns_that_it_does_not_use() {
    assert_columns(
        "SELECT * FROM (SELECT k, a % 2 AS odd, a FROM l) PIVOT (sum(a) FOR odd IN (0 AS even, 1))",
        "k: int | even: bigint | 1: bigint",
    );
}

#[test]
fn an_outer_join_makes_its_padded_side_nullable() {
    let padded = |kind: &str| nullable(&format!("SELECT a, b FROM l {kind} JOIN r ON l.k = r.k"));
    assert_eq!(padded("INNER"), [false, false]);
    assert_eq!(padded("LEFT"), [false, true]);
    assert_eq!(padded("RIGHT"), [true, false]);
    assert_eq!(padded("FULL"), [true, true]);
}

#[test]
fn a_set_operation_is_nullable_if_a_null_can_reach_its_result() {
    let both =
        |operator: &str| nullable(&format!("SELECT k, a FROM l {operator} SELECT a, k FROM l"));
    assert_eq!(both("UNION"), [true, true]);
    assert_eq!(both("INTERSECT"), [false, false]);
    assert_eq!(both("EXCEPT"), [true, false]);
}

#[test]
fn a_count_is_never_null_and_a_sum_always_may_be() {
    assert_eq!(nullable("SELECT count(k), sum(a), max(a) FROM l"), [false, true, true]);
}

#[test]
fn coalesce_is_nullable_only_if_all_its_arguments_are() {
    assert_eq!(nullable("SELECT coalesce(k, 0), coalesce(k, k) FROM l"), [false, true]);
}

#[test]
fn an_unknown_name_is_refused_by_its_kind() {
    assert_refused("SELECT nope FROM l", "UNRESOLVED_COLUMN");
    assert_refused("SELECT * FROM nowhere", "TABLE_OR_VIEW_NOT_FOUND");
    assert_refused("SELECT nope(1)", "UNRESOLVED_ROUTINE");
}

#[test]
fn an_error_points_at_the_innermost_part_that_caused_it() {
    let error = analyse("SELECT a\nFROM l WHERE a > abs(nope)", Context::default()).unwrap_err();
    assert_eq!(error.position, Some(Position { line: 2, column: 22 }));
    assert_eq!(error.parameter("objectName"), Some("`nope`"));
}

#[test]
fn a_name_that_both_sides_of_a_join_have_is_ambiguous() {
    assert_refused("SELECT k FROM l JOIN r ON a = 1", "AMBIGUOUS_REFERENCE");
}

#[test]
fn a_grouped_query_selects_only_keys_and_aggregates() {
    assert_refused("SELECT a, count(*) FROM l GROUP BY k", "MISSING_AGGREGATION");
}

#[test]
fn where_takes_no_aggregate() {
    assert_refused("SELECT a FROM l WHERE sum(a) > 1", "INVALID_WHERE_CONDITION");
}

#[test]
fn both_sides_of_a_union_have_as_many_columns() {
    assert_refused("SELECT 1 UNION SELECT 1, 2", "NUM_COLUMNS_MISMATCH");
}

#[test]
fn a_function_refuses_arguments_of_the_wrong_count_or_type() {
    assert_refused("SELECT any_value()", "WRONG_NUM_ARGS");
    assert_refused("SELECT unix_date(TIMESTAMP '2020-01-01')", "DATATYPE_MISMATCH");
}
