//! Turns the text of a statement into tokens.

use super::SYNTAX_ERROR;
use crate::{MAX_NODES, Position, Result, too_large};

/// A part takes a few tokens at most, as in `(1),`.
const MAX_TOKENS: usize = 4 * MAX_NODES;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A keyword or a plain identifier: only its place tells which.
    Word,
    Backquoted,
    String,
    Number,
    Symbol,
    End,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    /// As written, with any quotes.
    pub text: &'a str,
    pub at: Position,
}

impl Token<'_> {
    /// Whether this is the given keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_identifier(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Backquoted)
    }
}

/// `>>` is not here, because it also closes two types.
const LONG_SYMBOLS: [&str; 13] =
    ["<=>", "<>", "<=", ">=", "==", "!=", "!<", "!>", "||", "|>", "::", "->", "=>"];

/// The tokens of `text`, which starts at `at`, and then one `End`.
pub fn tokenise(text: &str, mut at: Position) -> Result<Vec<Token<'_>>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut rest = text;
    let mut in_hint = false;
    while let Some(first) = rest.chars().next() {
        let unclosed = || at.error(SYNTAX_ERROR, "Syntax error: this quote is never closed.");
        let (kind, length) = match first {
            _ if first.is_whitespace() => (None, first.len_utf8()),
            '/' if rest.starts_with("/*+") => {
                in_hint = true;
                (Some(Kind::Symbol), 3)
            }
            '*' if in_hint && rest.starts_with("*/") => {
                in_hint = false;
                (Some(Kind::Symbol), 2)
            }
            _ if rest.starts_with("--") || rest.starts_with("/*") => {
                let open = || at.error("UNCLOSED_BRACKETED_COMMENT", "This comment never ends.");
                (None, comment_length(rest).ok_or_else(open)?)
            }
            '`' => (Some(Kind::Backquoted), quoted_length(rest, false).ok_or_else(unclosed)?),
            '\'' | '"' => (Some(Kind::String), quoted_length(rest, false).ok_or_else(unclosed)?),
            'r' | 'R' if rest[1..].starts_with(['\'', '"']) => {
                (Some(Kind::String), 1 + quoted_length(&rest[1..], true).ok_or_else(unclosed)?)
            }
            _ => match number_length(rest) {
                Some(length) => (Some(Kind::Number), length),
                None if is_word_character(first) => (Some(Kind::Word), word_length(rest)),
                None => {
                    let long = LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
                    (Some(Kind::Symbol), long.map_or(first.len_utf8(), |symbol| symbol.len()))
                }
            },
        };
        let (text, after) = rest.split_at(length);
        tokens.extend(kind.map(|kind| Token { kind, text, at }));
        if tokens.len() > MAX_TOKENS {
            return Err(too_large().or_at(at));
        }
        (rest, at) = (after, at.after(text));
    }
    tokens.push(Token { kind: Kind::End, text: rest, at });
    Ok(tokens)
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn word_length(text: &str) -> usize {
    text.find(|character| !is_word_character(character)).unwrap_or(text.len())
}

/// `None` unless `text` starts with a number. A word may start with digits too, as `1st` does.
fn number_length(text: &str) -> Option<usize> {
    let digits = |from: usize| text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let mut length = digits(0);
    if text[length..].starts_with('.') && length + digits(length + 1) > 0 {
        length += 1 + digits(length + 1);
    }
    if length == 0 {
        return None;
    }
    if text[length..].starts_with(['e', 'E']) {
        let exponent = length + 1 + usize::from(text[length + 1..].starts_with(['+', '-']));
        if digits(exponent) > 0 {
            length = exponent + digits(exponent);
        }
    }
    let suffix = &text[length..length + word_length(&text[length..])];
    let known = ["", "L", "S", "Y", "F", "D", "BD"];
    known.iter().any(|known| known.eq_ignore_ascii_case(suffix)).then_some(length + suffix.len())
}

/// The length of the quoted text that `text` starts with, if it closes.
pub fn quoted_length(text: &str, raw: bool) -> Option<usize> {
    let bytes = text.as_bytes();
    let quote = *bytes.first()?;
    let mut index = 1;
    loop {
        index += match *bytes.get(index)? {
            b'\\' if !raw && quote != b'`' => 2,
            byte if byte != quote => 1,
            _ if !raw && bytes.get(index + 1) == Some(&quote) => 2,
            _ => return Some(index + 1),
        };
    }
}

/// The length of the comment that `text` starts with, if it closes. Bracketed comments nest.
pub fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("--") {
        return Some(text.find(['\r', '\n']).unwrap_or(text.len()));
    }
    let (mut index, mut depth) = (2, 1_usize);
    while depth > 0 {
        match text.as_bytes().get(index..index + 2)? {
            b"/*" => (index, depth) = (index + 2, depth + 1),
            b"*/" => (index, depth) = (index + 2, depth - 1),
            _ => index += 1,
        }
    }
    Some(index)
}

/// The value of a `String` token.
pub fn unescape(token: &str) -> String {
    if token.starts_with(['r', 'R']) {
        return token[2..token.len() - 1].to_owned();
    }
    let (quote, mut rest) = (&token[..1], &token[1..token.len() - 1]);
    // UTF-16, because two `\u` escapes can make one character.
    let mut units = Vec::new();
    let push = |units: &mut Vec<u16>, character: char| {
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    };
    while let Some(first) = rest.chars().next() {
        let doubled = rest.starts_with(quote);
        rest = &rest[first.len_utf8() + usize::from(doubled)..];
        let Some(escaped) = rest.chars().next().filter(|_| first == '\\') else {
            push(&mut units, first);
            continue;
        };
        let code = |from: usize, length: usize, radix: u32| {
            let digits = rest.get(from..from + length).filter(|digits| !digits.starts_with('+'))?;
            Some((u32::from_str_radix(digits, radix).ok()?, from + length))
        };
        let numeric = match escaped {
            'u' => code(1, 4, 16),
            'U' => code(1, 8, 16),
            '0' | '1' => code(0, 3, 8),
            _ => None,
        };
        if let Some((code, length)) = numeric {
            match u16::try_from(code) {
                Ok(unit) => units.push(unit),
                Err(_) => push(&mut units, char::from_u32(code).unwrap_or('\u{fffd}')),
            }
            rest = &rest[length..];
            continue;
        }
        // LIKE needs these two to keep their backslash.
        if matches!(escaped, '%' | '_') {
            push(&mut units, '\\');
        }
        let character = match escaped {
            '0' => '\0',
            'b' => '\u{8}',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'Z' => '\u{1a}',
            other => other,
        };
        push(&mut units, character);
        rest = &rest[escaped.len_utf8()..];
    }
    String::from_utf16_lossy(&units)
}
