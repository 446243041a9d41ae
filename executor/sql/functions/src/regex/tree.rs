//! A parsed regular expression, with its flags already applied.

use foldhash::HashMap;
use itertools::Itertools;
use regex_syntax::hir::ClassUnicode;

use super::classes::Case;

pub struct Tree {
    pub root: Node,
    /// How many groups capture.
    pub groups: usize,
    /// The number of each group that has a name.
    pub names: HashMap<String, usize>,
    /// How the backreferences that ignore case do so.
    pub reference_case: Case,
    /// See [`Node::stale_groups`].
    pub stale_groups: Vec<usize>,
}

pub enum Node {
    /// One character of the set.
    Set(ClassUnicode),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Group(Group, Box<Node>),
    Repeat(Repeat, Box<Node>),
    Anchor(Anchor),
    /// `\R`
    LineBreak,
    Backreference {
        group: usize,
        ignores_case: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Capturing,
    Plain,
    Atomic,
    Ahead { negated: bool },
    Behind { negated: bool },
}

#[derive(Clone, Copy)]
pub struct Repeat {
    pub least: usize,
    pub most: Option<usize>,
    pub greed: Greed,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Greed {
    Greedy,
    Lazy,
    Possessive,
}

/// With `unix`, only `\n` ends a line.
#[derive(Clone, Copy)]
pub enum Anchor {
    TextStart,
    TextEnd,
    /// The end of the text, or before a line terminator that ends it.
    LastLineEnd {
        unix: bool,
    },
    LineStart {
        unix: bool,
    },
    LineEnd {
        unix: bool,
    },
    WordBoundary {
        negated: bool,
        unicode: bool,
    },
    /// `\G`
    PreviousMatchEnd,
}

#[derive(Clone, Copy, Default)]
struct Surroundings {
    committed: bool,
    optional: bool,
    in_loop: bool,
}

impl Node {
    pub fn children(&self) -> &[Self] {
        match self {
            Self::Sequence(nodes) | Self::Choice(nodes) => nodes,
            Self::Group(_, body) | Self::Repeat(_, body) => std::slice::from_ref(body),
            _ => &[],
        }
    }

    /// How many nodes pass the test, among this one and those within it.
    pub fn count(&self, test: fn(&Self) -> bool) -> usize {
        usize::from(test(self)) + self.children().iter().map(|node| node.count(test)).sum::<usize>()
    }

    /// The least and the most characters that it matches. `usize::MAX` stands for no limit.
    pub fn width(&self) -> (usize, usize) {
        let widths = self.children().iter().map(Self::width);
        match self {
            Self::Set(_) => (1, 1),
            Self::LineBreak => (1, 2),
            Self::Backreference { .. } => (0, usize::MAX),
            Self::Anchor(_) | Self::Group(Group::Ahead { .. } | Group::Behind { .. }, _) => (0, 0),
            Self::Choice(_) => widths.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0)),
            Self::Repeat(repeat, body) => {
                let ((least, most), times) = (body.width(), repeat.most.unwrap_or(usize::MAX));
                (least.saturating_mul(repeat.least), most.saturating_mul(times))
            }
            Self::Sequence(_) | Self::Group(..) => {
                widths.fold((0, 0), |a, b| (a.0.saturating_add(b.0), a.1.saturating_add(b.1)))
            }
        }
    }

    /// The numbers of the groups that can hold in Java what a failed attempt captured.
    ///
    /// Java does not undo the captures of a part that it never goes back into. That shows if the
    /// match need not set the group again.
    pub fn stale_groups(&self) -> Vec<usize> {
        let mut stale = Vec::new();
        self.note_stale_groups(Surroundings::default(), &mut stale);
        stale.iter().positions(|is_stale| *is_stale).map(|place| place + 1).collect()
    }

    fn note_stale_groups(&self, mut around: Surroundings, stale: &mut Vec<bool>) {
        let commits = match self {
            Self::Group(kind, _) => !matches!(kind, Group::Capturing | Group::Plain),
            Self::Repeat(repeat, _) => repeat.greed == Greed::Possessive,
            _ => false,
        };
        around.committed |= commits;
        around.optional |= commits && around.in_loop;
        match self {
            Self::Group(Group::Capturing, _) => stale.push(around.committed && around.optional),
            Self::Group(Group::Ahead { negated: true } | Group::Behind { negated: true }, _)
            | Self::Choice(_)
            | Self::Repeat(Repeat { least: 0, .. }, _) => around.optional = true,
            Self::Repeat(..) => around.in_loop = true,
            _ => {}
        }
        self.children().iter().for_each(|child| child.note_stale_groups(around, stale));
    }

    /// Whether it has neither alternatives nor a repetition whose count can vary.
    pub fn is_rigid(&self) -> bool {
        let is_flexible = |node: &Self| match node {
            Self::Repeat(repeat, _) => repeat.most != Some(repeat.least),
            other => matches!(other, Self::Choice(_)),
        };
        self.count(is_flexible) == 0
    }
}
