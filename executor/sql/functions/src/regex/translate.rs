//! Writes a parsed pattern in the syntax of `fancy-regex`.

use std::sync::LazyLock;

use regex_syntax::hir::ClassUnicode;

use super::classes;
use super::tree::{Anchor, Greed, Group, Node, Repeat, Tree};
use crate::text::put;

const NEVER: &str = r"[^\s\S]";
/// Always holds, and makes the engine backtrack through the loop around it.
const BACKTRACKS: &str = r"(?![^\s\S])";
const TERMINATOR: &str = r"[\n\r\x{85}\x{2028}\x{2029}]";
const NOT_WITHIN_CRLF: &str = r"(?!(?<=\r)\n)";
/// Java 17's `\b`. A word has letters, digits and `_`, and the marks that follow a letter or a digit.
const WORD_BOUNDARY: &str = concat!(
    r"(?<=[\p{L}\d]\p{Mn}*)(?![_\p{L}\d\p{Mn}])",
    r"|(?<=_)(?![_\p{L}\d])",
    r"|(?=[_\p{L}\d])(?<!_)(?<![\p{L}\d]\p{Mn}*)",
);

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Right unless its [`Hazards`] apply.
    Plain,
    /// Always right, but it backtracks.
    Exact,
}

/// What makes the plain form of a pattern mean something other than Java's.
#[derive(Default)]
pub struct Hazards {
    /// A text that is empty or ends with a line terminator.
    final_terminator: bool,
    /// A line terminator other than `\n`.
    other_terminators: bool,
    /// A character that is part of a word for Rust, but not always for Java.
    word_characters: bool,
    /// A loop whose body can match nothing. Java leaves the loop then, and Rust tries another way.
    empty_loops: bool,
    /// A loop within a loop.
    pub nested_loops: bool,
}

impl Hazards {
    /// Whether this text needs the exact form. Loops decide only where a match and its groups lie.
    #[inline]
    pub fn apply(&self, text: &str, needs_spans: bool) -> bool {
        let is_other = |next| matches!(next, '\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
        let ends_line = |last| last == '\n' || is_other(last);
        self.empty_loops && needs_spans
            || self.final_terminator && text.chars().next_back().is_none_or(ends_line)
            || self.other_terminators
                && if text.is_ascii() { text.contains('\r') } else { text.contains(is_other) }
            || self.word_characters && !text.is_ascii() && has_disputed_word_character(text)
    }
}

fn has_disputed_word_character(text: &str) -> bool {
    static DISPUTED: LazyLock<Option<fancy_regex::Regex>> =
        LazyLock::new(|| fancy_regex::Regex::new(r"[^\W_\p{L}\d]").ok());
    DISPUTED.as_ref().and_then(|disputed| disputed.is_match(text).ok()).unwrap_or(true)
}

pub fn write(tree: &Tree, form: Form) -> (String, Hazards) {
    let mut writer =
        Writer { out: String::new(), form, groups: tree.groups, hazards: Hazards::default() };
    writer.node(&tree.root);
    (writer.out, writer.hazards)
}

struct Writer {
    out: String,
    form: Form,
    groups: usize,
    hazards: Hazards,
}

impl Writer {
    fn node(&mut self, node: &Node) {
        match node {
            Node::Set(set) => self.set(set),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.node(node)),
            Node::Choice(branches) => {
                for (index, branch) in branches.iter().enumerate() {
                    self.out.extend((index > 0).then_some('|'));
                    self.node(branch);
                }
            }
            Node::Group(kind, body) => {
                let opening = match kind {
                    Group::Capturing => "(",
                    Group::Plain => "(?:",
                    Group::Atomic => "(?>",
                    Group::Ahead { negated: false } => "(?=",
                    Group::Ahead { negated: true } => "(?!",
                    Group::Behind { negated: false } => "(?<=",
                    Group::Behind { negated: true } => "(?<!",
                };
                self.between(opening, body, ")");
            }
            Node::Repeat(repeat, body) if repeat.greed == Greed::Possessive => {
                self.out += "(?>";
                self.repeat(*repeat, body);
                self.out += ")";
            }
            Node::Repeat(repeat, body) => self.repeat(*repeat, body),
            Node::Anchor(anchor) => self.anchor(*anchor),
            Node::LineBreak => self.out += r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])",
            Node::Backreference { group, .. } if *group > self.groups => self.out += NEVER,
            Node::Backreference { group, ignores_case } => {
                let flag = if *ignores_case { "i" } else { "" };
                put(&mut self.out, format_args!(r"(?{flag}:\{group})"));
            }
        }
    }

    fn between(&mut self, before: &str, node: &Node, after: &str) {
        self.out += before;
        self.node(node);
        self.out += after;
    }

    fn set(&mut self, set: &ClassUnicode) {
        match classes::only_member(set) {
            Some(only) if only.is_ascii_alphanumeric() => self.out.push(only),
            Some(only) => put(&mut self.out, format_args!(r"\x{{{:X}}}", u32::from(only))),
            None if set.ranges().is_empty() => self.out += NEVER,
            None => {
                self.out += "[";
                for range in set.ranges() {
                    let (start, end) = (u32::from(range.start()), u32::from(range.end()));
                    put(&mut self.out, format_args!(r"\x{{{start:X}}}-\x{{{end:X}}}"));
                }
                self.out += "]";
            }
        }
    }

    fn repeat(&mut self, Repeat { least, most, greed }: Repeat, body: &Node) {
        let (shortest, longest) = body.width();
        // The engine refuses to repeat what has no width, and drops the groups of what never runs.
        if most == Some(0) {
            return self.between(&format!("(?:{NEVER}"), body, "|)");
        }
        if longest == 0 {
            return match (least, greed) {
                (1.., _) => self.node(body),
                (0, Greed::Lazy) => self.between("(?:|", body, ")"),
                (0, _) => self.between("(?:", body, "|)"),
            };
        }
        let loops = most != Some(1);
        let can_stall = loops && shortest == 0;
        // Java never goes back into a round of these, which matters once `\R` has taken "\r\n".
        let has_atomic_rounds = body.count(|node| matches!(node, Node::LineBreak)) > 0
            && (matches!(body, Node::LineBreak) || (loops || least == 1) && body.is_rigid());
        self.hazards.empty_loops |= can_stall;
        self.hazards.other_terminators |= has_atomic_rounds;
        self.hazards.nested_loops |= body.count(|node| matches!(node, Node::Repeat(..))) > 0;
        match self.form {
            _ if greed == Greed::Possessive && !matches!(body, Node::Set(_)) => {
                self.between("(?>", body, ")")
            }
            Form::Exact if has_atomic_rounds => self.between("(?>", body, ")"),
            Form::Exact if can_stall => self.between("(?:", body, &format!("{BACKTRACKS})")),
            _ => self.node(body),
        }
        let most = most.map_or(String::new(), |most| most.to_string());
        put(&mut self.out, format_args!("{{{least},{most}}}"));
        self.out.extend((greed == Greed::Lazy).then_some('?'));
    }

    fn anchor(&mut self, anchor: Anchor) {
        let hazards = &mut self.hazards;
        let (plain, exact) = match anchor {
            Anchor::TextStart => (r"\A", None),
            Anchor::TextEnd => (r"\z", None),
            // Outside an alternation the engine would end the search at its first failure, even in a lookbehind.
            Anchor::PreviousMatchEnd => (r"(?:\G|\G)", None),
            Anchor::LastLineEnd { unix } => {
                hazards.final_terminator = true;
                let exact = match unix {
                    true => r"(?=\n?\z)".to_owned(),
                    false => format!(r"(?=(?:\r\n|{TERMINATOR})?\z){NOT_WITHIN_CRLF}"),
                };
                (r"\z", Some(exact))
            }
            Anchor::LineStart { unix } => {
                hazards.final_terminator = true;
                hazards.other_terminators |= !unix;
                let exact = match unix {
                    true => r"(?m:^)(?!\z)".to_owned(),
                    false => format!(r"(?:\A|(?<={TERMINATOR}))(?!\z){NOT_WITHIN_CRLF}"),
                };
                ("(?m:^)", Some(exact))
            }
            Anchor::LineEnd { unix } => {
                hazards.other_terminators |= !unix;
                ("(?m:$)", (!unix).then(|| format!(r"(?={TERMINATOR}|\z){NOT_WITHIN_CRLF}")))
            }
            Anchor::WordBoundary { negated, unicode } => {
                hazards.word_characters |= !unicode;
                let (plain, look) = if negated { (r"\B", '!') } else { (r"\b", '=') };
                (plain, (!unicode).then(|| format!("(?{look}{WORD_BOUNDARY})")))
            }
        };
        self.out += exact.as_deref().filter(|_| self.form == Form::Exact).unwrap_or(plain);
    }
}
