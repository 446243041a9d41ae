//! Regular expressions with the grammar and the meaning of Java 17's `java.util.regex`.
//!
//! A pattern is parsed into a tree and written out for `fancy-regex` in two forms. The plain form
//! needs no backtracking unless the pattern itself has lookaround or the like, and is right for
//! nearly every text. The exact form spells out Java's anchors and loops, for the other texts.

mod classes;
mod parser;
mod translate;
mod tree;

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use datafusion_common::{DataFusionError, Result};
use fancy_regex::{Captures, Match, RegexBuilder, RegexInput};
use foldhash::HashMap;

use self::classes::Case;
use self::translate::{Form, Hazards};
use self::tree::{Node, Tree};
use crate::error::{error, unsupported};

const KEPT_PATTERNS: usize = 32;
/// Steps back in one search, after which it fails. Each position of a text can take a few.
const BACKTRACK_LIMIT: usize = 100_000_000;

/// A compiled pattern.
pub struct Regex {
    source: String,
    tree: Tree,
    hazards: Hazards,
    plain: fancy_regex::Regex,
    exact: OnceCell<fancy_regex::Regex>,
    /// For a pattern with `\G`: the exact form, which does not match where its search starts.
    past_start: Option<fancy_regex::Regex>,
}

impl Regex {
    /// Fails for a pattern that Java refuses, and for a construct that is not supported.
    ///
    /// A matcher learns as it runs, so a thread keeps the last few from one call to the next.
    pub fn new(source: &str) -> Result<Rc<Self>> {
        thread_local!(static KNOWN: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default());
        KNOWN.with_borrow_mut(|known| {
            if let Some(regex) = known.get(source) {
                return Ok(Rc::clone(regex));
            }
            if known.len() == KEPT_PATTERNS {
                known.clear();
            }
            let tree = parser::parse(source)?;
            let (translated, hazards) = translate::write(&tree, Form::Plain);
            // Its rewriting of nested loops changes what their groups capture.
            let plain = compile(source, &tree, &translated, !hazards.nested_loops)?;
            let past_start = translated.contains(r"\G").then(|| {
                let (exact, _) = translate::write(&tree, Form::Exact);
                compile(source, &tree, &format!(r"(?!\G)(?:{exact})"), false)
            });
            let (exact, past_start) = (OnceCell::new(), past_start.transpose()?);
            let regex = Rc::new(Self {
                source: source.to_owned(),
                tree,
                hazards,
                plain,
                exact,
                past_start,
            });
            known.insert(source.to_owned(), Rc::clone(&regex));
            Ok(regex)
        })
    }

    /// A pattern that must match the whole of a name, in either case.
    pub fn for_names(source: &str) -> Result<Rc<Self>> {
        Self::new(&format!(r"(?i)\A(?:{source})\z"))
    }

    /// Whether it matches anywhere in the text. Fails if the search backtracks too much.
    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.engine(text, false)?.is_match(text).map_err(|cause| self.failure(cause))
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    /// The character, if the pattern is one and no more.
    pub(crate) fn only_character(&self) -> Option<char> {
        match &self.tree.root {
            Node::Set(set) => classes::only_member(set),
            _ => None,
        }
    }

    /// The number of the group with this name.
    pub(crate) fn group_named(&self, name: &str) -> Option<usize> {
        self.tree.names.get(name).copied()
    }

    /// What a group holds in a match, or `None` if the pattern has no such group.
    ///
    /// Fails for a group whose value in Java can be left over from an attempt that failed.
    pub(crate) fn group<'a>(
        &self,
        found: &Captures<'a, str>,
        index: usize,
    ) -> Result<Option<&'a str>> {
        if self.tree.stale_groups.contains(&index) {
            return refuse_stale_group(&self.source, index);
        }
        Ok((index < found.len()).then(|| found.get(index).map_or("", |part| part.as_str())))
    }

    /// Each match in turn.
    pub(crate) fn matches<'a>(&self, text: &'a str) -> impl Iterator<Item = Result<Match<'a>>> {
        self.successive(text, |engine, input| engine.find_input(input), Match::range)
    }

    /// Each match with its groups, which take much longer to find.
    pub(crate) fn captures<'a>(
        &self,
        text: &'a str,
    ) -> impl Iterator<Item = Result<Captures<'a, str>>> {
        let span = |found: &Captures<str>| found.get(0).map_or(0..0, |whole| whole.range());
        self.successive(text, |engine, input| engine.captures_input(input), span)
    }

    /// Unlike Rust, Java also finds an empty match right after another match.
    fn successive<'a, T>(
        &self,
        text: &'a str,
        find: impl Fn(&fancy_regex::Regex, RegexInput<'a, str>) -> fancy_regex::Result<Option<T>>,
        span: impl Fn(&T) -> Range<usize>,
    ) -> impl Iterator<Item = Result<T>> {
        let mut search = Some(self.engine(text, true).map(|usual| (usual, usual, 0)));
        std::iter::from_fn(move || {
            let next = search.take()?.and_then(|(usual, engine, start)| {
                let input = RegexInput::new(text).from_pos(start);
                let found = find(engine, input).map_err(|cause| self.failure(cause))?;
                let resumed = found.as_ref().map(&span).and_then(|Range { start, end }| {
                    if start < end {
                        return Some((usual, end));
                    }
                    // The search steps past an empty match, while `\G` stays behind.
                    let next = end + text[end..].chars().next()?.len_utf8();
                    Some(self.past_start.as_ref().map_or((usual, next), |engine| (engine, end)))
                });
                search = resumed.map(|(engine, start)| Ok((usual, engine, start)));
                Ok(found)
            });
            next.transpose()
        })
    }

    #[inline]
    fn engine(&self, text: &str, needs_spans: bool) -> Result<&fancy_regex::Regex> {
        if !self.hazards.apply(text, needs_spans) {
            return Ok(&self.plain);
        }
        if let Some(exact) = self.exact.get() {
            return Ok(exact);
        }
        let (translated, _) = translate::write(&self.tree, Form::Exact);
        let exact = compile(&self.source, &self.tree, &translated, false)?;
        Ok(self.exact.get_or_init(|| exact))
    }

    fn failure(&self, cause: fancy_regex::Error) -> DataFusionError {
        let message = format!("The regular expression '{}' failed: {cause}.", self.source);
        error("INVALID_PARAMETER_VALUE.PATTERN", message)
    }
}

fn refuse_stale_group<T>(source: &str, index: usize) -> Result<T> {
    unsupported(format!(
        "reading the optional group {index} within a lookaround, an atomic group or a possessive \
         repetition of '{source:.200}', since Java may fill it from an attempt that failed"
    ))
}

fn compile(
    source: &str,
    tree: &Tree,
    translated: &str,
    optimises: bool,
) -> Result<fancy_regex::Regex> {
    let fold: fn(char) -> char = match tree.reference_case {
        Case::Unicode => classes::fold,
        _ => |character| character.to_ascii_lowercase(),
    };
    let compiled = RegexBuilder::new(translated)
        .backtrack_limit(BACKTRACK_LIMIT)
        .backref_fold(Some(fold))
        .optimize(optimises)
        .build();
    compiled
        .or_else(|cause| unsupported(format!("the regular expression '{source:.200}' ({cause})")))
}

#[cfg(test)]
mod tests {

    use super::Regex;
    use crate::testing::eval;

    fn matches(text: &str, pattern: &str) -> bool {
        Regex::new(pattern).unwrap().is_match(text).unwrap()
    }

    #[test]
    fn a_dollar_matches_before_one_final_line_break() {
        assert!(matches("ab\n", "b$"));
        assert!(!matches("ab\n\n", "b$"));
        assert!(!matches("ab\n", r"b\z"));
    }

    #[test]
    fn a_dot_matches_a_carriage_return_only_with_unix_lines() {
        assert!(!matches("a\rb", "a.b"));
        assert!(matches("a\rb", "(?d)a.b"));
    }

    #[test]
    fn classes_and_cases_are_ascii_unless_a_flag_says_otherwise() {
        assert!(!matches("٣", r"\d"));
        assert!(!matches("é", r"\p{Alpha}"));
        assert!(matches("é", r"(?U)\p{Alpha}"));
        assert!(!matches("É", "(?i)é"));
        assert!(matches("É", "(?iu)é"));
    }

    #[test]
    fn possessive_and_atomic_parts_give_nothing_back() {
        assert!(!matches("aaa", "a++a"));
        assert!(!matches("abc", "a(?>bc|b)c"));
    }

    #[test]
    fn classes_intersect() {
        assert_eq!(eval!("regexp_replace", "abcde", "[a-e&&[^bd]]", ""), "bd");
    }

    #[test]
    fn an_empty_match_may_follow_another_match() {
        assert_eq!(eval!("regexp_replace", ",a,,b,", "a*", "-"), "-,--,-,-b-,-");
    }

    #[test]
    fn a_replacement_may_name_only_groups_that_exist() {
        assert_eq!(eval!("regexp_replace", "a1b22", r"(\d+)", "<$1x>"), "a<1x>b<22x>");
        assert_eq!(eval!("regexp_replace", "a", "(a)", "$2"), "error INVALID_REGEXP_REPLACE");
    }

    #[test]
    fn syntax_that_java_lacks_is_refused() {
        for pattern in ["(?P<n>a)", "a{,2}", "("] {
            assert_eq!(eval!("rlike", "a", pattern), "error INVALID_PARAMETER_VALUE");
        }
    }
}
