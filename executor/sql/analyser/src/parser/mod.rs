//! A recursive-descent parser for Spark SQL. This file holds its cursor over the tokens.
//!
//! As in Spark, no keyword is reserved: a word is a keyword only where one can stand.

mod call;
mod change;
mod definition;
mod expression;
mod fragment;
mod from;
mod grouping;
mod interval;
mod lexer;
mod literal;
mod primary;
mod query;
mod script;
mod statement;
mod substitution;
#[cfg(test)]
mod tests;
mod types;

use firesteel_settings::limits::MAX_SCRIPT_BYTES;
pub use fragment::{
    compose, parse_column_name, parse_columns, parse_expression, parse_table_name, parse_target,
    parse_type,
};
use lexer::{Kind, Token};
pub use script::{StatementText, split_script};
pub use statement::parse_statement;
pub use substitution::substitute;

use crate::tree::{Expression, ExpressionKind};
use crate::{MAX_DEPTH, MAX_NODES, Position, Result, SparkError, too_deep, too_large};

const SYNTAX_ERROR: &str = "PARSE_SYNTAX_ERROR";
/// A copy of a long string counts as a part for every so many of its bytes.
const PART_BYTES: usize = 64;

fn check_length(bytes: usize) -> Result<()> {
    if bytes > MAX_SCRIPT_BYTES {
        let most = MAX_SCRIPT_BYTES >> 20;
        return Err(SparkError::unsupported(format!("a statement of more than {most} MiB")));
    }
    Ok(())
}

/// About how many parts a parameter has. It is a literal, or a collection of them.
fn parameter_size(value: &Expression) -> usize {
    1 + match &value.kind {
        ExpressionKind::Literal(scalar) => {
            scalar.size().saturating_sub(size_of_val(scalar)) / PART_BYTES
        }
        ExpressionKind::Call(call) => call.arguments.iter().map(parameter_size).sum(),
        ExpressionKind::Cast { value, .. }
        | ExpressionKind::Alias { value, .. }
        | ExpressionKind::Declared { value, .. } => parameter_size(value),
        _ => 0,
    }
}

/// The values of a statement's `:name` markers, and of its `?` markers in order.
#[derive(Clone, Default)]
pub struct Parameters {
    /// The value of each `:name`, by its name without the colon.
    pub named: std::collections::HashMap<String, Expression>,
    /// The value of each `?`, from the first.
    pub positional: std::collections::VecDeque<Expression>,
}

struct Parser<'a> {
    parameters: Parameters,
    /// Ends with an `End` token, which the cursor never passes.
    tokens: Vec<Token<'a>>,
    next: usize,
    /// How far below the root the node being parsed is.
    depth: usize,
    /// The depth of the deepest leaf of that node so far.
    deepest: usize,
    /// How many parts the tree has besides those that its tokens spell.
    copied: usize,
    /// How each string type so far was declared, such as `char(4)`.
    string_types: Vec<String>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, at: Position) -> Result<Self> {
        Ok(Self {
            parameters: Parameters::default(),
            tokens: lexer::tokenise(text, at)?,
            next: 0,
            depth: 0,
            deepest: 0,
            copied: 0,
            string_types: Vec::new(),
        })
    }

    fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    fn at(&self) -> Position {
        self.peek().at
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += usize::from(token.kind != Kind::End);
        token
    }

    /// Whether the keywords and symbols of `phrase`, which spaces separate, come next.
    fn sees(&self, phrase: &str) -> bool {
        // A shift is lexed as single brackets, since those also close types. They must touch.
        let touches = |index: usize| {
            self.ahead(index - 1).text.as_bytes().as_ptr_range().end
                == self.ahead(index).text.as_ptr()
        };
        phrase.split(' ').enumerate().all(|(index, text)| {
            let is_shift = index > 0 && phrase.starts_with(['<', '>']);
            self.ahead(index).is(text) && (!is_shift || touches(index))
        })
    }

    fn eat(&mut self, phrase: &str) -> bool {
        let seen = self.sees(phrase);
        if seen {
            self.next += phrase.split(' ').count();
        }
        seen
    }

    fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    /// The value paired with the first of the phrases that comes next.
    fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(phrase, _)| self.eat(phrase)).map(|(_, value)| *value)
    }

    fn expect(&mut self, phrase: &str) -> Result<()> {
        match phrase.split(' ').find(|text| !self.eat(text)) {
            Some(missing) => Err(self.expected(&format!("'{missing}'"))),
            None => Ok(()),
        }
    }

    fn expected(&self, what: &str) -> SparkError {
        let found = match self.peek() {
            Token { kind: Kind::End, .. } => "end of input".to_owned(),
            token => format!("'{:.60}'", token.text),
        };
        self.at().error(SYNTAX_ERROR, format!("Syntax error at or near {found}: expected {what}."))
    }

    /// Refuses any of these phrases by name, should it come next.
    fn refuse(&self, phrases: &[&str]) -> Result<()> {
        match phrases.iter().find(|phrase| self.sees(phrase)) {
            Some(phrase) => Err(self.at().unsupported(phrase.trim_end_matches(" ("))),
            None => Ok(()),
        }
    }

    /// Parses what follows `phrase`, if that comes next.
    fn after<T>(
        &mut self,
        phrase: &str,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.eat(phrase).then(|| parse(self)).transpose()
    }

    /// One or more items with commas between them.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn parenthesised<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let inside = parse(self)?;
        self.expect(")")?;
        Ok(inside)
    }

    /// One or more items in parentheses.
    fn tuple<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parenthesised(|parser| parser.list(item))
    }

    fn tuple_or_empty<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat("( )") { Ok(Vec::new()) } else { self.tuple(item) }
    }

    fn tuple_or_one<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.sees("(") { self.tuple(item) } else { Ok(vec![item(self)?]) }
    }

    fn identifier(&mut self) -> Result<String> {
        if !self.peek().is_identifier() {
            return Err(self.expected("a name"));
        }
        let Token { kind, text, .. } = self.advance();
        Ok(match kind {
            Kind::Backquoted => text[1..text.len() - 1].replace("``", "`"),
            _ => text.to_owned(),
        })
    }

    /// The value of the marker that comes next.
    fn parameter(&mut self) -> Result<Expression> {
        let at = self.at();
        let (value, name) = match self.advance().is("?") {
            true => (self.parameters.positional.pop_front(), "?".to_owned()),
            false => self
                .identifier()
                .map(|name| (self.parameters.named.get(&name).cloned(), format!(":{name}")))?,
        };
        let value = value.ok_or_else(|| {
            at.error("UNBOUND_SQL_PARAMETER", format!("The parameter {name} has no value."))
        })?;
        self.count_copies(1, parameter_size(&value) - 1)?;
        Ok(value)
    }

    fn dotted_name(&mut self) -> Result<Vec<String>> {
        if self.eat("IDENTIFIER (") {
            let given = self.expression()?;
            self.expect(")")?;
            return match &given.kind {
                ExpressionKind::Literal(text) if let Some(Some(text)) = text.try_as_str() => {
                    parse_table_name(text)
                }
                _ => {
                    Err(given.at.unsupported("IDENTIFIER of anything but a string or a parameter"))
                }
            };
        }
        let mut parts = vec![self.identifier()?];
        while self.sees(".") && self.ahead(1).is_identifier() {
            self.advance();
            parts.push(self.identifier()?);
        }
        Ok(parts)
    }

    /// Parses a child of the current node. Every recursion of the parser passes through here.
    #[recursive::recursive]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let siblings = std::mem::replace(&mut self.deepest, self.depth);
        self.depth += 1;
        self.deepen()?;
        let child = parse(self)?;
        self.depth -= 1;
        self.deepest = self.deepest.max(siblings);
        Ok(child)
    }

    /// Parses with `parse`, and also gives about how many nodes the result has.
    fn measured<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, usize)> {
        let (parts, first) = (self.next + self.copied, self.peek().text.as_ptr().addr());
        let parsed = parse(self)?;
        let bytes = self.peek().text.as_ptr().addr() - first;
        Ok((parsed, self.next + self.copied - parts + bytes / PART_BYTES))
    }

    /// Accounts for copies of a subtree of `parts` nodes, and refuses too many: copies of what
    /// holds copies would double the tree at each level.
    fn count_copies(&mut self, copies: usize, parts: usize) -> Result<()> {
        self.copied = self.copied.saturating_add(copies.saturating_mul(parts));
        if self.copied > MAX_NODES { Err(too_large().or_at(self.at())) } else { Ok(()) }
    }

    /// Accounts for a new node above all that the current one holds, as in `a + b + c`.
    fn deepen(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest > MAX_DEPTH { Err(too_deep(self.at())) } else { Ok(()) }
    }
}
