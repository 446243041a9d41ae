//! Reads Java's grammar of regular expressions.

use std::fmt::Display;

use datafusion_common::Result;
use foldhash::HashMap;
use regex_syntax::hir::ClassUnicode;

use super::classes::{self, Case};
use super::tree::{Anchor, Greed, Group, Node, Repeat, Tree};
use crate::error::{refuse, unsupported};

/// Of groups and classes within each other.
const MAX_DEPTH: usize = 50;

pub fn parse(source: &str) -> Result<Tree> {
    let mut parser = Parser { source, tokens: tokens(source), ..Parser::default() };
    let root = parser.choice()?;
    if parser.peek().is_some() {
        return parser.invalid("a ')' closes no group");
    }
    let Parser { groups, names, reference_case, referenced, .. } = parser;
    let stale_groups = root.stale_groups();
    match referenced.into_iter().find(|group| stale_groups.contains(group)) {
        Some(group) => super::refuse_stale_group(source, group),
        None => Ok(Tree { root, groups, names, reference_case, stale_groups }),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Bare(char),
    /// It stood between `\Q` and `\E`.
    Quoted(char),
}

use Token::{Bare, Quoted};

fn tokens(source: &str) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), source.chars());
    while let Some(next) = rest.next() {
        match rest.as_str().strip_prefix('Q').filter(|_| next == '\\') {
            Some(after) => {
                let (quoted, after) = after.split_once(r"\E").unwrap_or((after, ""));
                tokens.extend(quoted.chars().map(Quoted));
                rest = after.chars();
            }
            None if next == '\\' => {
                tokens.extend([Some(next), rest.next()].into_iter().flatten().map(Bare))
            }
            None => tokens.push(Bare(next)),
        }
    }
    tokens
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignores_case: bool,
    unicode_case: bool,
    unicode_classes: bool,
    multiline: bool,
    dot_matches_all: bool,
    unix_lines: bool,
    comments: bool,
}

/// What a character or an escape stands for, where it could stand in a class.
enum Member {
    Code(u32),
    Set(ClassUnicode),
}

#[derive(Default)]
struct Parser<'a> {
    source: &'a str,
    tokens: Vec<Token>,
    position: usize,
    depth: usize,
    flags: Flags,
    groups: usize,
    names: HashMap<String, usize>,
    reference_case: Case,
    /// The groups of the backreferences.
    referenced: Vec<usize>,
}

impl Parser<'_> {
    fn invalid<T>(&self, reason: impl Display) -> Result<T> {
        let message = format!("'{}' is no regular expression: {reason}.", self.source);
        refuse("INVALID_PARAMETER_VALUE.PATTERN", message)
    }

    fn unsupported<T>(&self, construct: &str) -> Result<T> {
        unsupported(format!("{construct} in the regular expression '{:.200}'", self.source))
    }

    /// The token so many places ahead, even if it is white space.
    fn ahead(&self, places: usize) -> Option<Token> {
        self.tokens.get(self.position + places).copied()
    }

    /// The next token. Under `(?x)` it first skips white space and comments.
    fn peek(&mut self) -> Option<Token> {
        let mut in_comment = false;
        while self.flags.comments {
            match self.ahead(0)? {
                Bare('\n') => in_comment = false,
                Bare('\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
                    if in_comment && !self.flags.unix_lines =>
                {
                    in_comment = false;
                    continue;
                }
                Bare('#') => in_comment = true,
                Bare(' ' | '\t'..='\r') => {}
                _ if in_comment => {}
                _ => break,
            }
            self.position += 1;
        }
        self.ahead(0)
    }

    fn take(&mut self) -> Option<char> {
        let (Bare(next) | Quoted(next)) = self.peek()?;
        self.position += 1;
        Some(next)
    }

    fn take_if(&mut self, test: impl FnOnce(char) -> bool) -> Option<char> {
        matches!(self.peek()?, Bare(next) if test(next)).then(|| self.take())?
    }

    fn eat(&mut self, mark: char) -> bool {
        self.take_if(|next| next == mark).is_some()
    }

    /// A number of at most `length` digits, which ends before it would pass `most`.
    fn number(&mut self, radix: u32, length: usize, most: u32) -> Option<u32> {
        let mut number = None;
        for _ in 0..length {
            let longer = |digit: char| {
                let shifted = number.unwrap_or(0_u32).checked_mul(radix)?;
                shifted.checked_add(digit.to_digit(radix)?).filter(|longer| *longer <= most)
            };
            match self.take_if(|digit| longer(digit).is_some()) {
                Some(digit) => number = longer(digit),
                None => break,
            }
        }
        number
    }

    fn case(&self) -> Case {
        match (self.flags.ignores_case, self.flags.unicode_case) {
            (false, _) => Case::Sensitive,
            (true, false) => Case::Ascii,
            (true, true) => Case::Unicode,
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return self.unsupported(&format!("nesting deeper than {MAX_DEPTH} levels"));
        }
        self.depth += 1;
        let inner = read(self);
        self.depth -= 1;
        inner
    }

    fn choice(&mut self) -> Result<Node> {
        let mut branches = vec![self.sequence()?];
        while self.eat('|') {
            branches.push(self.sequence()?);
        }
        Ok(if branches.len() == 1 { branches.remove(0) } else { Node::Choice(branches) })
    }

    fn sequence(&mut self) -> Result<Node> {
        let mut nodes = Vec::new();
        while let Some(next) = self.peek().filter(|next| !matches!(next, Bare('|' | ')'))) {
            let Flags { multiline, unix_lines: unix, dot_matches_all, .. } = self.flags;
            let atom = match next {
                // Java lets a count stand alone, where it repeats nothing.
                Bare('{') => Node::Sequence(Vec::new()),
                Bare(mark @ ('?' | '*' | '+')) => {
                    return self.invalid(format!("'{mark}' has nothing to repeat"));
                }
                _ if self.eat('(') => match self.nested(Self::group)? {
                    Some(group) => group,
                    None => continue,
                },
                _ if self.eat('[') => Node::Set(self.nested(Self::class)?),
                _ if self.eat('.') => Node::Set(classes::dot(dot_matches_all, unix)),
                _ if self.eat('^') => Node::Anchor(match multiline {
                    true => Anchor::LineStart { unix },
                    false => Anchor::TextStart,
                }),
                _ if self.eat('$') => Node::Anchor(match multiline {
                    true => Anchor::LineEnd { unix },
                    false => Anchor::LastLineEnd { unix },
                }),
                _ => self.character_or_escape()?,
            };
            nodes.push(match self.repeat()? {
                Some(repeat) => Node::Repeat(repeat, Box::new(atom)),
                None => atom,
            });
        }
        Ok(if nodes.len() == 1 { nodes.remove(0) } else { Node::Sequence(nodes) })
    }

    fn repeat(&mut self) -> Result<Option<Repeat>> {
        let (least, most) = match self.take_if(|next| "?*+{".contains(next)) {
            None => return Ok(None),
            Some('?') => (0, Some(1)),
            Some('*') => (0, None),
            Some('+') => (1, None),
            Some(_) => {
                let count = |parser: &mut Self| {
                    parser.number(10, usize::MAX, i32::MAX as u32).map(|count| count as usize)
                };
                let starts_well = matches!(self.ahead(0), Some(Bare('0'..='9')));
                let least = count(self).filter(|_| starts_well);
                let most = if self.eat(',') { count(self) } else { least };
                match least {
                    Some(least) if self.eat('}') && most.is_none_or(|most| least <= most) => {
                        (least, most)
                    }
                    _ => return self.invalid("a '{' must start a count such as {2} or {2,5}"),
                }
            }
        };
        let greed = match self.take_if(|next| "?+".contains(next)) {
            Some('?') => Greed::Lazy,
            Some(_) => Greed::Possessive,
            None => Greed::Greedy,
        };
        Ok(Some(Repeat { least, most, greed }))
    }

    /// Reads what follows `(`. It gives no node for flags, which last to the end of the group around.
    fn group(&mut self) -> Result<Option<Node>> {
        let outer_flags = self.flags;
        let kind = match self.eat('?').then(|| self.take_if(|next| "=!><".contains(next))) {
            None => Group::Capturing,
            Some(Some('>')) => Group::Atomic,
            Some(Some('<')) => match self.take_if(|next| "=!".contains(next)) {
                Some(mark) => Group::Behind { negated: mark == '!' },
                None => {
                    let name = self.group_name()?;
                    if self.names.insert(name.clone(), self.groups + 1).is_some() {
                        return self.invalid(format!("two groups are named {name}"));
                    }
                    Group::Capturing
                }
            },
            Some(Some(mark)) => Group::Ahead { negated: mark == '!' },
            Some(None) => {
                self.set_flags(true)?;
                if self.eat('-') {
                    self.set_flags(false)?;
                }
                match self.take() {
                    Some(')') => return Ok(None),
                    Some(':') => Group::Plain,
                    _ => return self.invalid("'(?' starts no known group or flag"),
                }
            }
        };
        self.groups += usize::from(kind == Group::Capturing);
        let body = self.choice()?;
        if !self.eat(')') {
            return self.invalid("a group is not closed");
        }
        self.flags = outer_flags;
        if matches!(kind, Group::Behind { .. }) {
            self.check_lookbehind(&body)?;
        }
        Ok(Some(Node::Group(kind, Box::new(body))))
    }

    fn check_lookbehind(&self, body: &Node) -> Result<()> {
        let has_no_known_length = |node: &Node| match node {
            Node::Repeat(repeat, body) => {
                let is_optional = (repeat.least, repeat.most) == (0, Some(1));
                !is_optional && repeat.greed != Greed::Possessive && !body.is_rigid()
            }
            other => matches!(other, Node::Backreference { .. }),
        };
        if body.count(has_no_known_length) > 0 {
            return self.invalid("a lookbehind has no obvious longest match");
        }
        // Java's sum of their lengths overflows.
        if body.count(|node| matches!(node, Node::Repeat(Repeat { most: None, .. }, _))) > 1 {
            return self.unsupported("a lookbehind with several unbounded repetitions");
        }
        Ok(())
    }

    fn set_flags(&mut self, on: bool) -> Result<()> {
        while let Some(letter) = self.take_if(|next| "imsduxUc".contains(next)) {
            let flags = &mut self.flags;
            match letter {
                'i' => flags.ignores_case = on,
                'm' => flags.multiline = on,
                's' => flags.dot_matches_all = on,
                'd' => flags.unix_lines = on,
                'u' => flags.unicode_case = on,
                'x' => flags.comments = on,
                'U' => (flags.unicode_classes, flags.unicode_case) = (on, on),
                _ if on => return self.unsupported("the flag (?c), canonical equivalence,"),
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads `name>`.
    fn group_name(&mut self) -> Result<String> {
        let name: String =
            std::iter::from_fn(|| self.take_if(|next| next.is_ascii_alphanumeric())).collect();
        match name.starts_with(char::is_alphabetic) && self.eat('>') {
            true => Ok(name),
            false => self.invalid("a group's name must be a Latin letter, then letters and digits"),
        }
    }

    /// Outside a class.
    fn character_or_escape(&mut self) -> Result<Node> {
        let escaped = match (self.ahead(0), self.ahead(1)) {
            (Some(Bare('\\')), Some(Bare(letter))) if "123456789kRXAzZGbB".contains(letter) => {
                letter
            }
            _ => {
                return Ok(Node::Set(match self.member(false)? {
                    Member::Code(code) => classes::single(code, self.case()),
                    Member::Set(set) => set,
                }));
            }
        };
        self.position += 2;
        Ok(Node::Anchor(match escaped {
            'A' => Anchor::TextStart,
            'z' => Anchor::TextEnd,
            'Z' => Anchor::LastLineEnd { unix: self.flags.unix_lines },
            'G' => Anchor::PreviousMatchEnd,
            'b' if self.tokens[self.position..].starts_with(&[Bare('{'), Bare('g')]) => {
                return self.unsupported(r"\b{g}, a grapheme boundary,");
            }
            'b' | 'B' => Anchor::WordBoundary {
                negated: escaped == 'B',
                unicode: self.flags.unicode_classes,
            },
            'X' => return self.unsupported(r"\X, a grapheme cluster,"),
            'R' => return Ok(Node::LineBreak),
            _ => return self.backreference(escaped),
        }))
    }

    /// Reads what follows `\k`, or a backslash and the digit `first`.
    fn backreference(&mut self, first: char) -> Result<Node> {
        let group = if first == 'k' {
            let name = if self.eat('<') { self.group_name()? } else { String::new() };
            match self.names.get(&name) {
                Some(group) => *group,
                None => return self.invalid(format!(r"\k<{name}> names no earlier group")),
            }
        } else {
            // A further digit belongs to the number only if that group has been opened.
            self.position -= 1;
            self.number(10, usize::MAX, self.groups.max(9) as u32).unwrap_or(0) as usize
        };
        if self.flags.ignores_case {
            if ![Case::Sensitive, self.case()].contains(&self.reference_case) {
                return self.unsupported("backreferences under both (?i) and (?iu)");
            }
            self.reference_case = self.case();
        }
        self.referenced.push(group);
        Ok(Node::Backreference { group, ignores_case: self.flags.ignores_case })
    }

    /// A character or an escape. At either end of a range, `\v` is the vertical tab.
    fn member(&mut self, in_range: bool) -> Result<Member> {
        if !self.eat('\\') {
            let next = self.take().map(|next| Member::Code(next.into()));
            return next.map_or_else(|| self.invalid("a class is not closed"), Ok);
        }
        let Some(Bare(letter) | Quoted(letter)) = self.ahead(0) else {
            return self.invalid("it ends with a backslash");
        };
        self.position += 1;
        let code = match letter {
            'v' if in_range => Some(0xB),
            'p' | 'P' => return self.property(letter == 'P').map(Member::Set),
            'N' => return self.unsupported(r"\N{…}, a character by its name,"),
            'a' => Some(0x7),
            'e' => Some(0x1B),
            'f' => Some(0xC),
            'n' => Some(0xA),
            'r' => Some(0xD),
            't' => Some(0x9),
            'c' => self.take().map(|next| u32::from(next) ^ 0x40),
            '0' => self.number(8, 3, 0xFF),
            'x' if self.eat('{') => {
                self.number(16, usize::MAX, char::MAX.into()).filter(|_| self.eat('}'))
            }
            'x' => self.hexadecimal(2),
            'u' => self.utf16_escape(),
            _ if let Some(set) = classes::escape(letter, self.flags.unicode_classes) => {
                return Ok(Member::Set(set));
            }
            _ => (!letter.is_ascii_alphanumeric()).then_some(letter.into()),
        };
        match code {
            Some(code) => Ok(Member::Code(code)),
            None => self.invalid(format!(r"the escape \{letter} is unknown or malformed")),
        }
    }

    fn hexadecimal(&mut self, digits: usize) -> Option<u32> {
        (0..digits).try_fold(0, |code, _| Some(code * 16 + self.number(16, 1, 15)?))
    }

    /// Reads what follows `\u`, and a second such escape if the two are a surrogate pair.
    fn utf16_escape(&mut self) -> Option<u32> {
        let (high, after_high) = (self.hexadecimal(4)?, self.position);
        if (0xD800..0xDC00).contains(&high)
            && self.eat('\\')
            && self.eat('u')
            && let low @ 0xDC00..0xE000 = self.hexadecimal(4)?
        {
            return Some(0x10000 + (high - 0xD800) * 0x400 + low - 0xDC00);
        }
        self.position = after_high;
        Some(high)
    }

    /// Reads what follows `\p` or `\P`.
    fn property(&mut self, negated: bool) -> Result<ClassUnicode> {
        let name: String = match self.eat('{') {
            true => {
                let name = std::iter::from_fn(|| self.take_if(|next| next != '}')).collect();
                if self.eat('}') { name } else { return self.invalid(r"a \p{ is not closed") }
            }
            false => self.take().into_iter().collect(),
        };
        match classes::property(&name, self.flags.ignores_case, self.flags.unicode_classes) {
            Some(set) => Ok(if negated { classes::negated(set) } else { set }),
            None => self.invalid(format!("there is no property {{{name}}}")),
        }
    }

    /// Reads what follows `[`.
    fn class(&mut self) -> Result<ClassUnicode> {
        let negated = self.ahead(0) == Some(Bare('^')) && self.eat('^');
        let set = self.class_members()?;
        self.eat(']');
        Ok(if negated { classes::negated(set) } else { set })
    }

    /// Reads up to the `]` that ends a class. The first member may be a `]` itself.
    fn class_members(&mut self) -> Result<ClassUnicode> {
        let (mut set, mut is_first) = (ClassUnicode::empty(), true);
        while is_first || self.peek() != Some(Bare(']')) {
            if self.eat('[') {
                set.union(&self.nested(Self::class)?);
            } else if self.eat_intersection() {
                let right = self.nested(Self::right_operand)?;
                if is_first { set = right } else { set.intersect(&right) }
            } else {
                set.union(&self.range()?);
            }
            is_first = false;
        }
        Ok(set)
    }

    fn eat_intersection(&mut self) -> bool {
        let start = self.position;
        let is_there = self.eat('&') && self.eat('&');
        if !is_there {
            self.position = start;
        }
        is_there
    }

    /// Reads what follows `&&`.
    fn right_operand(&mut self) -> Result<ClassUnicode> {
        let (mut set, mut is_missing) = (ClassUnicode::empty(), true);
        while !matches!(self.peek(), Some(Bare(']' | '&'))) {
            set.union(&if self.eat('[') { self.class()? } else { self.class_members()? });
            is_missing = false;
        }
        // What Java makes of these depends on how it stores the members before them.
        if is_missing || self.ahead(0) == Some(Bare('&')) && self.ahead(1) != Some(Bare('&')) {
            return self.unsupported("a stray '&' or '&&' beside an intersection");
        }
        Ok(set)
    }

    /// A member of a class, or a range of characters.
    fn range(&mut self) -> Result<ClassUnicode> {
        let before_dash = self.peek().is_some() && self.ahead(2) == Some(Bare('-'));
        let first = match self.member(before_dash)? {
            Member::Code(code) => code,
            Member::Set(set) => return Ok(set),
        };
        if self.peek() != Some(Bare('-')) || matches!(self.ahead(1), Some(Bare('[' | ']'))) {
            return Ok(classes::single(first, self.case()));
        }
        self.position += 1;
        match self.member(true)? {
            Member::Code(last) if first <= last => Ok(classes::range(first, last, self.case())),
            _ => self.invalid("a range of characters must run from a lower one to a higher one"),
        }
    }
}
