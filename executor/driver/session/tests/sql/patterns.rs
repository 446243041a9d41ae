//! What regular expressions refuse, and how they cope with long texts. `cases/java.sql` has their answers.

use crate::session::with_session;

#[test]
fn a_construct_whose_meaning_is_not_matched_is_refused_by_name() {
    with_session("", |session| {
        for (pattern, name) in [
            (r"\X", "grapheme cluster"),
            (r"\b{g}", "grapheme boundary"),
            (r"\N{DIGIT ONE}", "by its name"),
            ("(?c)a", "canonical equivalence"),
            ("[a&&]", "stray"),
            ("(?<=a*b*)c", "several unbounded"),
            (r"(?i)(a)\1(?u)\1", "backreferences"),
            (r"(?!(a))b\1", "an attempt that failed"),
            (&"(".repeat(51), "deeper than 50"),
        ] {
            session.assert_fails(&format!("SELECT 'a' RLIKE r'{pattern}'"), name);
        }
        session
            .assert_fails("SELECT regexp_extract('ab', '(a)?+c|b', 1)", "an attempt that failed");
        assert_eq!(session.rows("SELECT regexp_extract('ab', '(a)?+c|(b)', 2)"), ["b"]);
    });
}

#[test]
fn common_patterns_do_not_backtrack() {
    with_session("", |session| {
        // Each would take a backtracking engine 2^60 steps.
        for pattern in [r"^(a|aa?)+$", r"(?im)^(\w+\s?)+\b$", r"(\p{Alpha}*[a-z&&[^b]]*)*\h"] {
            let query = format!("SELECT repeat('a', 60) || 'é!' RLIKE r'{pattern}'");
            assert_eq!(session.rows(&query), ["false"], "{pattern}");
        }
    });
}
