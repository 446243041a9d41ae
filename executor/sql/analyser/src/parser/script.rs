//! Cuts a script into statements at the semicolons outside quotes and comments.

use std::ops::Range;

use super::lexer::{comment_length, quoted_length};
use crate::Position;

/// The text of one statement, from its first token to just before its semicolon.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StatementText<'a> {
    /// The statement.
    pub text: &'a str,
    /// Where it starts in its script.
    pub at: Position,
}

/// Gives a script's statements in order, without the empty ones. A quote or a comment that never
/// closes takes the rest of the script, for the parser to report.
pub fn split_script(script: &str) -> Vec<StatementText<'_>> {
    let script = script.strip_prefix('\u{feff}').unwrap_or(script);
    let mut statements = Vec::new();
    let (mut placed, mut at) = (0, Position::START);
    let mut span: Option<(usize, usize)> = None;
    let mut finish = |span: Option<(usize, usize)>| {
        if let Some((start, end)) = span {
            (placed, at) = (start, at.after(&script[placed..start]));
            statements.push(StatementText { text: &script[start..end], at });
        }
    };
    for (piece, range) in pieces(script) {
        match piece {
            Piece::Semicolon => finish(span.take()),
            Piece::Text => span = Some((span.map_or(range.start, |(start, _)| start), range.end)),
            Piece::Space | Piece::Comment => {}
        }
    }
    finish(span);
    statements
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Piece {
    Semicolon,
    Space,
    Comment,
    /// Something in quotes, or any other character.
    Text,
}

pub(super) fn pieces(script: &str) -> impl Iterator<Item = (Piece, Range<usize>)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let rest = &script[offset..];
        let (piece, length) = match rest.chars().next()? {
            ';' => (Piece::Semicolon, 1),
            '\'' | '"' | '`' => {
                let raw = script[..offset]
                    .strip_suffix(['r', 'R'])
                    .is_some_and(|before| !before.ends_with(super::lexer::is_word_character));
                (Piece::Text, quoted_length(rest, raw).unwrap_or(rest.len()))
            }
            _ if rest.starts_with("--") || rest.starts_with("/*") => comment_length(rest)
                .map_or((Piece::Text, rest.len()), |length| (Piece::Comment, length)),
            first if first.is_whitespace() => (Piece::Space, first.len_utf8()),
            first => (Piece::Text, first.len_utf8()),
        };
        offset += length;
        Some((piece, offset - length..offset))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(script: &str) -> Vec<&str> {
        split_script(script).iter().map(|statement| statement.text).collect()
    }

    #[test]
    fn semicolons_in_quotes_and_comments_do_not_split() {
        let script = "SELECT ';', \"\\\";\", `;`; -- it's;\n/* a /* ; */ ; */ SELECT r'\\';;";
        assert_eq!(texts(script), ["SELECT ';', \"\\\";\", `;`", "SELECT r'\\'"]);
    }

    #[test]
    fn a_statement_is_placed_at_its_first_token() {
        let statements = split_script("\u{feff}SELECT 1;\r\n-- é\r\n  SELECT 2 -- the end");
        let at = Position { line: 3, column: 3 };
        assert_eq!(statements[0].at, Position::START);
        assert_eq!(statements[1], StatementText { text: "SELECT 2", at });
    }

    #[test]
    fn an_open_quote_or_comment_takes_the_rest() {
        assert_eq!(texts("SELECT 'a; SELECT 2;"), ["SELECT 'a; SELECT 2;"]);
        assert_eq!(texts("SELECT 1; /* a; b"), ["SELECT 1", "/* a; b"]);
    }
}
