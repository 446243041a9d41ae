//! JSON as Spark reads it, with single quotes and NaN, and as it writes it.

use std::borrow::Cow;

use super::MAX_DEPTH;
use super::node::Node;
use super::options::Options;
use super::printer::enclose;
use crate::text::put;

/// What a parser takes beyond JSON.
#[derive(Clone, Copy)]
pub struct Syntax {
    single_quotes: bool,
    non_numbers: bool,
    bare_names: bool,
    comments: bool,
    leading_zeros: bool,
    any_escape: bool,
    control_characters: bool,
}

/// The lower-case names of the options that loosen JSON's syntax, separated by spaces.
pub const SYNTAX_OPTIONS: &str = "allowsinglequotes allownonnumericnumbers allowunquotedfieldnames allowcomments \
    allownumericleadingzeros allowbackslashescapinganycharacter allowunquotedcontrolchars";

impl Syntax {
    pub const STRICT: Self = Self {
        single_quotes: false,
        non_numbers: false,
        bare_names: false,
        comments: false,
        leading_zeros: false,
        any_escape: false,
        control_characters: false,
    };

    pub fn of(options: &Options) -> Self {
        Self {
            single_quotes: options.flag("allowsinglequotes", true),
            non_numbers: options.flag("allownonnumericnumbers", true),
            bare_names: options.flag("allowunquotedfieldnames", false),
            comments: options.flag("allowcomments", false),
            leading_zeros: options.flag("allownumericleadingzeros", false),
            any_escape: options.flag("allowbackslashescapinganycharacter", false),
            control_characters: options.flag("allowunquotedcontrolchars", false),
        }
    }
}

/// `None` if the text is malformed. With `lenient`, as in the functions that take a path, strings may
/// have single quotes and raw control characters, and whatever follows the first value is ignored.
pub fn parse(text: &str, lenient: bool) -> Option<Node<'_>> {
    let syntax = Syntax { single_quotes: lenient, control_characters: lenient, ..Syntax::STRICT };
    let mut parser = Parser { rest: text, syntax };
    parser.value(0).filter(|_| lenient || parser.peek().is_none())
}

/// Parses the first value by the options' syntax, and ignores whatever follows it.
pub fn parse_with<'a>(text: &'a str, options: &Options) -> Option<Node<'a>> {
    Parser { rest: text, syntax: options.syntax }.value(0)
}

pub struct Parser<'a> {
    pub rest: &'a str,
    pub syntax: Syntax,
}

impl<'a> Parser<'a> {
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        match self.rest.bytes().next() {
            Some(b'/') if self.syntax.comments => self.peek_past_comments(),
            next => next,
        }
    }

    #[cold]
    fn peek_past_comments(&mut self) -> Option<u8> {
        loop {
            let after = match self.rest.get(..2) {
                Some("//") => self.rest.split_once('\n').map_or("", |(_, after)| after),
                Some("/*") if let Some((_, after)) = self.rest[2..].split_once("*/") => after,
                _ => return self.rest.bytes().next(),
            };
            self.rest = after.trim_ascii_start();
        }
    }

    #[inline]
    pub fn eat(&mut self, mark: u8) -> Option<()> {
        (self.peek()? == mark).then(|| self.rest = &self.rest[1..])
    }

    /// At an opening bracket, reads the items up to `close`.
    #[inline]
    pub fn each(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.rest = &self.rest[1..];
        let mut is_first = true;
        while self.eat(close).is_none() {
            if !std::mem::take(&mut is_first) {
                self.eat(b',')?;
            }
            item(self)?;
        }
        Some(())
    }

    fn items<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        self.each(close, |parser| item(parser).map(|item| items.push(item))).map(|()| items)
    }

    pub fn value(&mut self, depth: usize) -> Option<Node<'a>> {
        Some(match self.peek().filter(|_| depth <= MAX_DEPTH)? {
            b'[' => Node::List(self.items(b']', |parser| parser.value(depth + 1))?),
            b'{' => Node::Object(
                self.items(b'}', |parser| Some((parser.key()?, parser.value(depth + 1)?)))?,
            ),
            b'"' | b'\'' => Node::Text(self.string()?),
            _ => {
                let is_part =
                    |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
                let end = self.rest.bytes().position(|byte| !is_part(byte));
                let word;
                (word, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
                match word {
                    _ if is_number(word.as_bytes(), self.syntax.leading_zeros) => {
                        Node::Number(word)
                    }
                    "null" => Node::Null,
                    "true" | "false" => Node::Boolean(word == "true"),
                    "NaN" | "Infinity" | "+Infinity" | "-Infinity" | "+INF" | "-INF"
                        if self.syntax.non_numbers =>
                    {
                        Node::Double(word.parse().ok()?)
                    }
                    _ => return None,
                }
            }
        })
    }

    /// A field's name, and the colon after it.
    #[inline]
    pub fn key(&mut self) -> Option<Cow<'a, str>> {
        let name = if self.syntax.bare_names { self.name() } else { self.string() };
        self.eat(b':').and(name)
    }

    fn name(&mut self) -> Option<Cow<'a, str>> {
        self.peek()?;
        match self.rest.find(|character: char| {
            !character.is_alphanumeric() && !"_$@#*+-".contains(character)
        })? {
            end @ 1.. => {
                let name;
                (name, self.rest) = self.rest.split_at(end);
                Some(name.into())
            }
            _ => self.string(),
        }
    }

    #[inline]
    fn string(&mut self) -> Option<Cow<'a, str>> {
        let quote = self
            .peek()
            .filter(|byte| *byte == b'"' || self.syntax.single_quotes && *byte == b'\'')?;
        let (mut text, mut rest) = (Cow::Borrowed(""), &self.rest[1..]);
        loop {
            let end =
                rest.bytes().position(|byte| byte == quote || byte == b'\\' || byte < b' ')?;
            text += &rest[..end];
            let (last, after) = (rest.as_bytes()[end], &rest[end + 1..]);
            rest = match last {
                _ if last == quote => {
                    self.rest = after;
                    return Some(text);
                }
                b'\\' => {
                    unescape(after, text.to_mut()).or(self.syntax.any_escape.then_some(after))?
                }
                _ if self.syntax.control_characters => {
                    text.to_mut().push(last.into());
                    after
                }
                _ => return None,
            };
        }
    }
}

/// Reads what follows a backslash, and gives the rest.
fn unescape<'a>(text: &'a str, out: &mut String) -> Option<&'a str> {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix('u')?.get(..4)?, 16).ok();
    if let Some(first) = unit(text) {
        let second = text[5..].strip_prefix('\\').and_then(unit);
        let character =
            char::decode_utf16([first].into_iter().chain(second)).next()?.unwrap_or('?');
        out.push(character);
        return text.get(character.len_utf16() * 6 - 1..);
    }
    out.push("\"\\/'\u{8}\u{c}\n\r\t".as_bytes()["\"\\/'bfnrt".find(text.chars().next()?)?].into());
    Some(&text[1..])
}

#[inline]
fn is_number(word: &[u8], leading_zeros: bool) -> bool {
    fn past_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let whole = word.strip_prefix(b"-").unwrap_or(word);
    let rest =
        past_digits(whole).filter(|_| leading_zeros || !matches!(whole, [b'0', b'0'..=b'9', ..]));
    let rest = rest.and_then(|tail| tail.strip_prefix(b".").map_or(Some(tail), past_digits));
    match rest {
        Some([b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..]) => {
            past_digits(exponent) == Some(&[])
        }
        rest => rest == Some(&[]),
    }
}

pub fn write_string(out: &mut String, text: &str) {
    out.push('"');
    let plain = text
        .bytes()
        .position(|byte| byte < b' ' || byte == b'"' || byte == b'\\')
        .unwrap_or(text.len());
    *out += &text[..plain];
    for character in text[plain..].chars() {
        match "\"\\\u{8}\u{c}\n\r\t".find(character) {
            Some(at) => out.extend(['\\', b"\"\\bfnrt"[at].into()]),
            None if character < ' ' => put(out, format_args!("\\u{:04X}", u32::from(character))),
            None => out.push(character),
        }
    }
    out.push('"');
}

/// `leaf` adds a value that is no text, list or object, and says whether that goes in quotes.
pub fn write(out: &mut String, node: &Node, leaf: &impl Fn(&Node, &mut String) -> bool) {
    match node {
        Node::Null => *out += "null",
        Node::Text(text) => write_string(out, text),
        Node::List(elements) => {
            enclose(out, ['[', ']'], elements, |element, out| write(out, element, leaf))
        }
        Node::Object(entries) => enclose(out, ['{', '}'], entries, |(name, value), out| {
            write_string(out, name);
            out.push(':');
            write(out, value, leaf);
        }),
        _ => {
            let start = out.len();
            if leaf(node, out) {
                let text = out.split_off(start);
                write_string(out, &text);
            }
        }
    }
}
