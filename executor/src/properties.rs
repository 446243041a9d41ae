//! Java's properties format, in which `spark-defaults.conf` is written.
//!
//! The crate `java-properties` is not used, as it refuses the two `\u` escapes in which Java writes a
//! character beyond the first 65,536.

use std::str::Chars;

use anyhow::{Context, Result};

/// The keys and values, in order, without the white space that is written around them. Refuses a
/// malformed `\u` escape, with the number of its line.
pub fn parse(text: &str) -> Result<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    let mut lines = (1..).zip(text.lines().map(str::trim_start));
    while let Some((number, line)) = lines.next() {
        if line.is_empty() || line.starts_with(['#', '!']) {
            continue;
        }
        let mut entry = line.to_owned();
        while (entry.len() - entry.trim_end_matches('\\').len()) % 2 == 1 {
            entry.pop();
            entry.extend(lines.next().map(|(_, line)| line));
        }
        pairs.push(pair(&entry).with_context(|| format!("line {number}: a malformed \\u escape"))?);
    }
    Ok(pairs)
}

fn pair(entry: &str) -> Option<(String, String)> {
    let mut escaped = false;
    let key_end = entry.find(|c: char| {
        let ends = !escaped && (c == '=' || c == ':' || c.is_whitespace());
        escaped = !escaped && c == '\\';
        ends
    });
    let (key, rest) = entry.split_at(key_end.unwrap_or(entry.len()));
    let rest = rest.trim_start();
    let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim();
    Some((unescape(key.chars())?, unescape(value.chars())?))
}

fn unescape(mut text: Chars) -> Option<String> {
    // A character beyond the first 65,536 is written as two escapes.
    let mut units = Vec::new();
    while let Some(c) = text.next() {
        let c = match if c == '\\' { text.next() } else { None } {
            Some('u') => {
                let (digits, rest) = text.as_str().split_at_checked(4)?;
                units.push(u16::from_str_radix(digits, 16).ok()?);
                text = rest.chars();
                continue;
            }
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('f') => '\x0c',
            escaped => escaped.unwrap_or(c),
        };
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok()
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn separators_comments_escapes_and_continued_lines_are_javas() {
        let text = "# note\n! note\n\na 1\n b = x=y \nc:\\t\\u00e9\\\\\nd\\ e=one,\\\n   two\nf";
        let expected = [("a", "1"), ("b", "x=y"), ("c", "\té\\"), ("d e", "one,two"), ("f", "")];
        assert_eq!(parse(text).unwrap(), expected.map(|(k, v)| (k.to_owned(), v.to_owned())));
        assert!(parse("a=1\nb=\\u12").unwrap_err().to_string().starts_with("line 2"));
        for damaged in firesteel_testing::text_mutations(&[text], 5000) {
            assert!(parse(&damaged).is_ok() || damaged.contains('u'), "{damaged}");
        }
    }

    #[test]
    fn two_escapes_make_one_character_beyond_the_first_65536() {
        assert_eq!(parse(r"a=\ud83d\ude00").unwrap(), [("a".to_owned(), "😀".to_owned())]);
    }
}
