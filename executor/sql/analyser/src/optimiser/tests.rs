//! The optimiser's rules, by the plans that they leave.

use datafusion_expr::LogicalPlan;
use firesteel_functions::Context;
use itertools::Itertools;

use super::optimise;
use crate::testing::analyse;

/// A line for each operator but projections, indented by its depth. Columns lose their numbers,
/// and a filter that has reached a table calls them `col1` and `col2`.
fn outline(plan: &LogicalPlan, depth: usize, lines: &mut Vec<String>) {
    let text = match plan {
        LogicalPlan::Projection(projection) => return outline(&projection.input, depth, lines),
        LogicalPlan::Values(_) => "Values".to_owned(),
        other => other.display().to_string(),
    };
    let text = text.split('#').map(|piece| piece.trim_start_matches(char::is_numeric)).join("");
    lines.push("  ".repeat(depth) + text.trim_end());
    plan.inputs().into_iter().for_each(|input| outline(input, depth + 1, lines));
}

fn optimised(sql: &str) -> Vec<String> {
    let query = analyse(sql, Context::default()).unwrap().query().unwrap();
    let mut lines = Vec::new();
    outline(&optimise(query.plan, 0).unwrap(), 0, &mut lines);
    lines
}

#[test]
fn an_equality_of_two_sides_becomes_a_key_and_other_conditions_go_to_their_side() {
    assert_eq!(
        optimised("SELECT * FROM l, r WHERE a = r.k AND b = 'x'"),
        ["Inner Join: a = k", "  Values", "  Filter: col2 = Utf8View(\"x\")", "    Values"]
    );
}

#[test]
fn a_condition_on_a_key_reaches_the_other_side() {
    assert_eq!(
        optimised("SELECT * FROM l JOIN r ON a = r.k WHERE a > 1"),
        [
            "Inner Join: a = k",
            "  Filter: col2 > Int64(1)",
            "    Values",
            "  Filter: col1 > Int64(1)",
            "    Values"
        ]
    );
}

/// The cases are those of Spark's `EliminateOuterJoin`.
#[test]
fn a_condition_that_rejects_nulls_narrows_an_outer_join() {
    for (kind, condition, narrowed) in [
        ("LEFT", "b = 'x'", "Inner"),
        ("RIGHT", "a = 1", "Inner"),
        ("FULL", "a = 1 AND b = 'x'", "Inner"),
        ("FULL", "a = 1", "Left"),
        ("FULL", "b = 'x'", "Right"),
        ("LEFT", "a = 1", "Left"),
    ] {
        let sql = format!("SELECT * FROM l {kind} JOIN r ON a = r.k WHERE {condition}");
        assert_eq!(optimised(&sql)[0], format!("{narrowed} Join: a = k"), "{sql}");
    }
}

#[test]
fn a_condition_that_accepts_nulls_stays_above_an_outer_join() {
    assert_eq!(
        optimised("SELECT * FROM l LEFT JOIN r ON a = r.k WHERE b IS NULL"),
        ["Filter: b IS NULL", "  Left Join: a = k", "    Values", "    Values"]
    );
}

#[test]
fn an_outer_joins_condition_on_its_kept_side_filters_no_row_of_it() {
    assert_eq!(
        optimised("SELECT * FROM l LEFT JOIN r ON a = r.k AND l.k > 1"),
        ["Left Join: a = k Filter: k > Int32(1)", "  Values", "  Values"]
    );
}

#[test]
fn a_condition_passes_an_aggregation_only_if_it_is_on_the_keys() {
    let plan = optimised("SELECT k, max(a) AS m FROM l GROUP BY k HAVING k > 1 AND m > 2");
    assert_eq!(
        plan,
        [
            "Filter: max > Int64(2)",
            "  Aggregate: groupBy=[[k]], aggr=[[max(a) AS max]]",
            "    Filter: col1 > Int32(1)",
            "      Values"
        ]
    );
}

#[test]
fn a_condition_does_not_pass_a_limit() {
    assert_eq!(
        optimised("SELECT * FROM (SELECT a FROM l LIMIT 1) WHERE a > 1"),
        ["Filter: a > Int64(1)", "  Limit: skip=0, fetch=1", "    Values"]
    );
}

#[test]
fn a_division_is_evaluated_only_where_the_conditions_before_it_hold() {
    let guarded = "Filter: col2 != Int64(0) AND CASE WHEN col2 != Int64(0) IS NOT TRUE \
                   THEN Boolean(false) ELSE integer_divide(Int64(6), col2) > Int64(1) END";
    assert_eq!(optimised("SELECT a FROM l WHERE a <> 0 AND 6 div a > 1"), [guarded, "  Values"]);
}

#[test]
fn a_sort_is_dropped_unless_its_order_can_be_seen() {
    let is_sorted = |call: &str| {
        let plan = optimised(&format!("SELECT {call} FROM (SELECT a FROM l ORDER BY a)"));
        plan.iter().any(|line| line.trim_start().starts_with("Sort"))
    };
    assert_eq!(["a", "first(a)", "max(a)"].map(is_sorted), [true, true, false]);
}

#[test]
fn exists_becomes_a_join_on_its_correlated_condition() {
    assert_eq!(
        optimised("SELECT a FROM l WHERE NOT EXISTS (SELECT 1 FROM r WHERE r.k = a)"),
        ["LeftAnti Join: a = k", "  Values", "  Values"]
    );
}
