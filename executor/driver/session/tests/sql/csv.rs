//! CSV as people save it.

use crate::session::{TestSession, with_session};

const CLEAN: &str = "id,name,price\n1,\"Ann, Jr\",1.5\n2,Zoë,\n";
const CLEAN_ROWS: [&str; 2] = ["1 | Ann, Jr | 1.5", "2 | Zoë | NULL"];

/// Makes the view `t` of a file with a header, and gives a query of its rows.
fn view(session: &TestSession, content: impl AsRef<[u8]>, options: &str) -> String {
    session.save("t.csv", content);
    format!(
        "CREATE OR REPLACE TEMPORARY VIEW t USING csv
         OPTIONS (path '${{here}}/t.csv', header true, inferSchema true {options}); SELECT * FROM t"
    )
}

#[test]
fn line_endings_a_byte_order_mark_and_blank_lines_change_nothing_wherever_the_file_is_split() {
    with_session("", |session| {
        let crlf = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
        let spaced = format!("\n{}", CLEAN.replace('\n', "\n \n"));
        for content in [CLEAN, CLEAN.trim_end(), &crlf, &CLEAN.replace('\n', "\r"), &spaced] {
            for bytes in [1, 7, 1000] {
                session.rows(&format!("SET spark.sql.files.maxPartitionBytes={bytes}"));
                assert_eq!(session.rows(&view(session, content, "")), CLEAN_ROWS, "{content:?}");
                assert_eq!(session.rows("DESCRIBE t")[0], "id | int | NULL");
            }
        }
    });
}

#[test]
fn another_encoding_is_read_if_its_mark_or_the_option_names_it() {
    with_session("spark.sql.files.maxPartitionBytes=7", |session| {
        let wide: Vec<_> =
            format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(session.rows(&view(session, &wide, "")), CLEAN_ROWS);
        let latin: Vec<_> = CLEAN.chars().map(|letter| letter as u8).collect();
        assert_eq!(session.rows(&view(session, latin, ", encoding 'ISO-8859-1'")), CLEAN_ROWS);
    });
}

#[test]
fn quotes_are_undone_and_a_backslash_that_escapes_nothing_stays() {
    with_session("", |session| {
        let content = r#"a,b
"say \"hi\"","say ""hi"""
"C:\tmp",5" disk
"big" deal,"""#;
        let expected = [r#"say "hi" | say "hi""#, r#"C:\tmp | 5" disk"#, r#""big" deal | NULL"#];
        assert_eq!(session.rows(&view(session, content, "")), expected);
        assert_eq!(
            session.rows(&view(session, "a,b\r\n\"x\r\n\r\ny\",1\r\n", ", multiLine true")),
            ["x\n\ny | 1"]
        );
    });
}

#[test]
fn types_and_names_are_inferred_as_spark_infers_them() {
    with_session("", |session| {
        let content = "i,I,,d,day,at,b,s,big,none\n\
            1,1,1,1,2020-01-01,2020-01-01,true,1,1,\n\
            NA,3000000000,1.5,1e3,2020-01-02,2020-01-01T10:00:00Z,FALSE,true,123456789012345678901,NA\n";
        session.rows(&view(session, content, ", nullValue 'NA'"));
        let columns =
            session.rows("DESCRIBE t").join(", ").replace(" | NULL", "").replace(" |", "");
        let expected = "i0 int, I1 bigint, _c2 double, d double, day date, at timestamp, b boolean, \
                        s string, big decimal(21,0), none string";
        assert_eq!(columns, expected);
    });
}

#[test]
fn what_does_not_fit_a_given_schema_is_null_or_with_failfast_an_error_at_its_line() {
    with_session("", |session| {
        session.save("t.csv", "1;a\nx;b\n3\n");
        let query = |mode, column| {
            format!(
                "CREATE OR REPLACE TEMPORARY VIEW t (n INT, s STRING) USING csv
                 OPTIONS (path '${{here}}/t.csv', sep ';', mode '{mode}'); SELECT {column} FROM t"
            )
        };
        assert_eq!(session.rows(&query("permissive", "*")), ["1 | a", "NULL | b", "3 | NULL"]);
        assert_eq!(session.rows(&query("dropmalformed", "*")), ["1 | a"]);
        session.save("t.csv", "1;a\n2;b\n3\n");
        session.assert_fails(&query("failfast", "*"), "line 3 has 1 fields, not 2");
        session.save("t.csv", "1;a\r\nx;b\r\n");
        session.assert_fails(&query("failfast", "n"), "line 2 has 'x' in the int column `n`");
    });
}

#[test]
fn a_file_that_would_be_garbled_is_refused_with_its_line_and_the_remedy() {
    with_session("", |session| {
        let cases: [(&[u8], _); 7] = [
            (b"a,b\n1,caf\xe9\n", "line 2 is not UTF-8"),
            (
                b"a,b\n1,\"x\ny\"\n",
                "line 2 opens a quote that it does not close. If values hold line breaks",
            ),
            (b"a;b\n1,5;2\n", "Set the option sep to ';'"),
            (b"a\tb\n1\t2\n", "Set the option sep to '\\t'"),
            (b"Sales report\na,b\n1,2\n", "If it is a title"),
            (b"Sales report,,\n,,\na,b,c\n1,2,3\n", "If it is a title"),
            (b"Exported,today\na,b,c\n1,2,3\n", "If it is a title"),
        ];
        for (content, cause) in cases {
            session.assert_fails(&view(session, content, ""), cause);
        }
    });
}

#[test]
fn a_record_may_have_as_many_fields_as_max_columns_says() {
    with_session("", |session| {
        session
            .assert_fails(&view(session, ",".repeat(20_480), ""), "line 1 has over 20480 fields");
        assert_eq!(session.rows(&view(session, CLEAN, ", maxColumns 3")), CLEAN_ROWS);
        session
            .assert_fails(&view(session, CLEAN, ", maxColumns 2"), "raise the option maxColumns");
    });
}

/// The values are those of Spark 4.
#[test]
fn within_quotes_only_the_files_own_line_ending_changes() {
    with_session("", |session| {
        for (ending, value) in
            [("\n", "x\r\ny\rz\nw"), ("\r\n", "x\ny\rz\nw"), ("\r", "x\n\ny\nz\nw")]
        {
            let content = format!("a{ending}\"x\r\ny\rz\nw\"{ending}");
            let query = view(session, content, ", multiLine true").replace('*', "hex(a)");
            let hex: String = value.bytes().map(|byte| format!("{byte:02X}")).collect();
            assert_eq!(session.rows(&query), [hex], "{ending:?}");
        }
    });
}
