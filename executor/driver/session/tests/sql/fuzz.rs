//! Damaged statements, patterns and documents give an answer or an error, and never a panic.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use firesteel_sql::{Parameters, parse_statement, split_script};
use firesteel_testing::text_mutations;

use crate::session::{TestSession, with_session};

/// Calls in which `?` stands for a text, each with valid texts separated by `;`.
const PARSERS: [(&str, &str); 17] = [
    ("date_format(TIMESTAMP'2024-02-29 13:05:09.12', ?)", PATTERNS),
    ("to_timestamp('2024-02-29 13:05:09.12 +01:00', ?)", PATTERNS),
    (
        "to_timestamp(?, 'yyyy-MM-dd[ HH:mm:ss.SSSSSS][ XXX][ VV][ MMM][ a]')",
        "2024-02-29 13:05:09.12 +01:00;2024-02-29 Europe/Paris Feb",
    ),
    ("timestamp(?)", "2024-02-29T13:05:09.123456+01:00;+12024-2-9 1:5 UTC+3;13:05"),
    ("date(?)", "2024-02-29;-0044-03;2024-02-29T00"),
    ("from_utc_timestamp(now(), ?)", "Europe/Paris;+01:30;GMT-8;PST"),
    ("cast(? AS INTERVAL DAY TO SECOND)", "1 02:03:04.5;INTERVAL -'1 02:03:04' DAY TO SECOND"),
    ("cast(? AS INTERVAL)", "1 year -2 months 3.5 seconds;interval 2 weeks"),
    ("cast(? AS DECIMAL(38, 10))", "-12.345;1.5e10; .5 "),
    ("to_number('$1,234.50-', ?)", "$9,999.99MI;S0G000D00;999PR"),
    ("format_number(-1234.5, ?)", "#,##0.00;0.###E0;'#'0%"),
    ("format_string(?, 1, 'a', 1.5D)", "%05d %-4s %.2f;%1$x %2$S %3$,e %%"),
    ("regexp_replace('abc 123', ?, '$1')", r"(\p{Alpha}+)\s(?<n>\d{1,3})$;(?i)([a-c&&[^b]])\Q.\E"),
    ("to_json(parse_json(?))", r#"{"a": [1, -2.5e3, "\u00e9\n"], "b": {"c": null}}"#),
    (
        "from_json('{\"a\": [1]}', ?)",
        "a ARRAY<INT>, b MAP<STRING, DECIMAL(9, 2)>;STRUCT<`a`: DATE>",
    ),
    ("variant_get(parse_json('{\"a\": [1]}'), ?)", "$.a[0];$['a'][12].b"),
    ("from_csv(?, 'a INT, b STRING, c DATE')", r#"1,"x ""y"" \"z",2024-02-29"#),
];
const PATTERNS: &str =
    "yyyy-MM-dd HH:mm:ss.SS XXX;EEEE, d MMMM yy G 'at' h:mm a z;D QQQ [VV] OOOO Z";

fn survives(session: &mut TestSession, statement: &str) -> bool {
    let outcome = catch_unwind(AssertUnwindSafe(|| session.try_rows(statement)));
    let error = outcome.unwrap_or_else(|_| panic!("a panic in: {statement}")).err();
    let message = error.as_ref().map(ToString::to_string).unwrap_or_default();
    assert!(!message.contains("panicked"), "{message} in: {statement}");
    error.is_none()
}

#[test]
fn damaged_texts_are_survived() {
    with_session("spark.sql.variable.substitute=false", |session| {
        for (call, valid) in PARSERS {
            let mut statement = |text: &str| {
                let literal = format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"));
                survives(session, &format!("SELECT {}", call.replace('?', &literal)))
            };
            let valid: Vec<_> = valid.split(';').collect();
            assert!(statement(valid[0]), "{call}");
            text_mutations(&valid, 40).for_each(|text| _ = statement(&text));
        }
    });
}

#[test]
fn damaged_statements_are_survived() {
    let mut analysed = 0;
    for file in fs::read_dir("tests/sql/cases").unwrap() {
        let script = fs::read_to_string(file.unwrap().path()).unwrap();
        let cases: Vec<_> =
            split_script(&script).into_iter().map(|statement| statement.text).collect();
        with_session("", |session| {
            let views = cases.iter().filter(|case| case.contains("TEMP") && !case.contains("${"));
            views.for_each(|view| drop(session.try_rows(view)));
            for text in text_mutations(&cases, 1000) {
                let parse = |statement: firesteel_sql::StatementText| {
                    parse_statement(
                        statement.text,
                        firesteel_sql::Position::NOWHERE,
                        Parameters::default(),
                    )
                };
                let parsed = catch_unwind(|| split_script(&text).into_iter().map(parse).collect());
                let parsed: Vec<_> = parsed.unwrap_or_else(|_| panic!("a panic in: {text}"));
                // Queries are analysed but not run, and none of them names a file.
                if let [Ok(firesteel_sql::tree::Statement::Query(_))] = parsed[..]
                    && !text.contains(['`', '$'])
                {
                    analysed += usize::from(survives(session, &format!("EXPLAIN {text}")));
                }
            }
        });
    }
    assert!(analysed > 100, "{analysed}");
}
