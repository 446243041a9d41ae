//! JSON as people save it.

use crate::session::{TestSession, with_session};

const CLEAN: &str = "{\"id\": 1, \"tags\": [\"a\"]}\n{\"id\": 2, \"name\": \"Zoë\"}\n";
const CLEAN_ROWS: [&str; 2] = ["1 | NULL | [a]", "2 | Zoë | NULL"];
const INDENTED: &str =
    "[\n  {\n    \"id\": 1, \"tags\": [\"a\"]\n  },\n  {\"id\": 2, \"name\": \"Zoë\"}\n]\n";

fn view(session: &TestSession, content: impl AsRef<[u8]>, options: &str) -> String {
    session.save("t.json", content);
    format!(
        "CREATE OR REPLACE TEMPORARY VIEW t USING json OPTIONS (path '${{here}}/t.json' {options}); SELECT * FROM t"
    )
}

#[test]
fn the_way_a_file_was_saved_changes_nothing_wherever_it_is_split() {
    with_session("", |session| {
        let windows = format!("\u{feff}{}\r\n", CLEAN.replace('\n', "\r\n"));
        let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let (joined, array) = (CLEAN.replace('\n', ""), INDENTED.replace('\n', ""));
        for content in
            [CLEAN.as_bytes(), windows.as_bytes(), &wide, joined.as_bytes(), array.as_bytes()]
        {
            for bytes in [1, 20, 1000] {
                session.rows(&format!("SET spark.sql.files.maxPartitionBytes={bytes}"));
                assert_eq!(session.rows(&view(session, content, "")), CLEAN_ROWS, "{content:?}");
            }
        }
        for content in [CLEAN, INDENTED] {
            assert_eq!(session.rows(&view(session, content, ", multiLine true")), CLEAN_ROWS);
        }
        assert_eq!(
            session.rows(&view(session, b"{\"a\": \"\xe9\"}", ", encoding 'windows-1252'")),
            ["é"]
        );
    });
}

#[test]
fn a_file_that_would_be_garbled_is_refused_with_its_line_and_the_remedy() {
    with_session("", |session| {
        session.assert_fails(
            &view(session, INDENTED, ""),
            "line 1 starts a value that it does not end",
        );
        session
            .assert_fails(&view(session, "{\r\n  \"a\": 1\r\n}", ""), "set the option multiLine");
        session
            .assert_fails(&view(session, b"{}\n{\"a\": \"\xe9\"}", ""), "line 2 is not UTF-8 text");
        let unmarked: Vec<_> =
            CLEAN.replace('ë', "e").encode_utf16().flat_map(u16::to_le_bytes).collect();
        session.assert_fails(&view(session, unmarked, ""), "set the option encoding");
    });
}

#[test]
fn a_bad_record_is_kept_dropped_or_fatal_as_the_mode_says() {
    with_session("", |session| {
        let content = "{\"a\": 1}\n{\"a\": \n";
        assert_eq!(session.rows(&view(session, content, "")), ["NULL | 1", "{\"a\":  | NULL"]);
        assert_eq!(session.rows(&view(session, content, ", mode 'DROPMALFORMED'")), ["1"]);
        session
            .assert_fails(&view(session, content, ", mode 'FAILFAST'"), "line 2 is no JSON object");
    });
}

#[test]
fn the_executors_infer_the_types_of_many_files() {
    with_session("", |session| {
        for number in 0..600 {
            let (json, csv) = match number {
                400 => (r#"{"n": 0.5, "s": {"a": [[true]]}}"#, "0.5"),
                _ => (r#"{"n": 1, "s": {"a": []}}"#, "1"),
            };
            session.save(&format!("json/{number}"), json);
            session.save(&format!("csv/{number}"), format!("n\n{csv}"));
        }
        for view in [
            "j USING json OPTIONS (path '${here}/json')",
            "c USING csv OPTIONS (path '${here}/csv', header true, inferSchema true)",
        ] {
            assert!(session.plans(&format!("CREATE TEMPORARY VIEW {view}")).contains("Range"));
        }
        let found = "SELECT typeof(j.n), typeof(s), typeof(c.n) FROM j, c LIMIT 1";
        assert_eq!(session.rows(found), ["double | struct<a:array<array<boolean>>> | double"]);
    });
}
