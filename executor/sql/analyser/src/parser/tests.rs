//! The parser's rules. They follow Spark's `SqlBaseParser.g4` and `AttributeNameParser`.

use firesteel_functions::types;
use itertools::Itertools;

use super::*;
use crate::testing::parse_query;
use crate::tree::{Relation, RelationKind, Statement};

/// The tree as nested calls.
fn outline(expression: &Expression) -> String {
    let call = |name: &str, operands: &[Expression]| {
        format!("{name}({})", operands.iter().map(outline).join(", "))
    };
    match &expression.kind {
        ExpressionKind::Name(parts) => parts.join("."),
        ExpressionKind::Literal(value) => value.to_string(),
        ExpressionKind::Call(function) => call(&function.name, &function.arguments),
        ExpressionKind::Logical { operator, operands } => call(&format!("{operator:?}"), operands),
        other => panic!("no outline for {other:?}"),
    }
}

fn parsed(text: &str) -> String {
    outline(&parse_expression(text, Position::START).unwrap())
}

/// The outline of a query's items.
fn selected(sql: &str, parameters: Parameters) -> Result<String> {
    match parse_statement(sql, Position::START, parameters)? {
        Statement::Query(Relation { kind: RelationKind::Project { items, .. }, .. }) => {
            Ok(items.iter().map(outline).join(", "))
        }
        _ => panic!("{sql} is no plain SELECT"),
    }
}

#[test]
fn products_bind_tighter_than_sums_and_both_from_the_left() {
    assert_eq!(parsed("a - b - c * d / e"), "-(-(a, b), /(*(c, d), e))");
}

#[test]
fn bitwise_operators_bind_between_sums_and_comparisons() {
    assert_eq!(parsed("a | b ^ c & d + e < f"), "<(|(a, ^(b, &(c, +(d, e)))), f)");
}

#[test]
fn not_binds_tighter_than_and_which_binds_tighter_than_or() {
    assert_eq!(parsed("a OR NOT b = c AND d"), "Or(a, And(not(=(b, c)), d))");
}

#[test]
fn intersect_binds_tighter_than_union() {
    let operator = |query: &Relation| match &query.kind {
        RelationKind::SetOperation { operator, inputs, .. } => (*operator, inputs.clone()),
        other => panic!("{other:?} is no set operation"),
    };
    let (top, inputs) =
        operator(&parse_query("SELECT 1 UNION SELECT 2 INTERSECT SELECT 3").unwrap());
    assert_eq!(format!("{top:?} {:?}", operator(&inputs[1]).0), "Union Intersect");
}

#[test]
fn a_chain_of_conditions_is_flat_however_long() {
    let chain = vec!["a"; 2 * MAX_DEPTH];
    assert_eq!(parsed(&chain.join(" AND ")), format!("And({})", chain.join(", ")));
}

#[test]
fn nesting_past_the_limit_is_an_error_and_no_overflow() {
    let depth = MAX_DEPTH + 1;
    let sql = format!("SELECT {}1{}", "f(".repeat(depth), ")".repeat(depth));
    assert!(parse_query(&sql).unwrap_err().is("FAILED_TO_PARSE_TOO_COMPLEX"));
}

#[test]
fn a_keyword_is_a_name_where_no_keyword_can_stand() {
    let items = selected("SELECT window, rank, t.order FROM t", Parameters::default());
    assert_eq!(items.unwrap(), "window, rank, t.order");
}

#[test]
fn double_quotes_make_a_string_and_escapes_are_read() {
    let string = parse_expression(r#""x\\y\u0041""#, Position::START).unwrap();
    assert!(matches!(string.kind, ExpressionKind::Literal(_)));
    assert_eq!(outline(&string), r"x\yA");
}

#[test]
fn a_syntax_error_points_at_its_token() {
    let error = parse_query("SELECT 1 +\n  )").unwrap_err();
    assert!(error.is("PARSE_SYNTAX_ERROR"), "{error}");
    assert_eq!(error.position, Some(Position { line: 2, column: 3 }));
}

#[test]
fn markers_take_their_values_by_name_or_in_order() {
    let named = [("n".to_owned(), Expression::literal(1))].into();
    let named = Parameters { named, ..Parameters::default() };
    let positional = [2, 3].map(Expression::literal).into();
    let positional = Parameters { positional, ..Parameters::default() };
    assert_eq!(selected("SELECT :n, :n", named.clone()).unwrap(), "1, 1");
    assert_eq!(selected("SELECT ?, ?", positional).unwrap(), "2, 3");
    assert!(selected("SELECT :other", named).unwrap_err().is("UNBOUND_SQL_PARAMETER"));
}

#[test]
fn only_dots_and_backquotes_mean_anything_in_a_columns_name() {
    assert_eq!(parse_column_name("a + b.`c.``d`").unwrap(), ["a + b", "c.`d"]);
    for name in [".a", "a.", "a..b", "a`b`", "`a`b", "`a"] {
        assert!(parse_column_name(name).unwrap_err().is("INVALID_ATTRIBUTE_NAME_SYNTAX"), "{name}");
    }
}

#[test]
fn a_list_of_columns_is_a_struct() {
    let (row, shape) = parse_type("a INT NOT NULL, b ARRAY<DECIMAL>").unwrap();
    assert_eq!(types::name(&row), "struct<a:int,b:array<decimal(10,0)>>");
    assert_eq!([0, 1].map(|index| shape.part(index).nullable), [false, true]);
}
