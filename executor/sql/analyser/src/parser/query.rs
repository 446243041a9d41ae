//! Queries: `WITH`, set operations, `SELECT`, and the clauses that order and cut their rows.

use std::sync::Arc;

use datafusion_common::ScalarValue;

use super::Parser;
use crate::tree::{
    CommonTableDefinition, Expression, ExpressionKind, Grouping, Relation, RelationKind,
    SetOperator, SortKey, Window,
};
use crate::{Position, Result};

/// What can follow the items of a `SELECT`, and so is not an alias there.
const CLAUSES: [&str; 17] = [
    "FROM",
    "WHERE",
    "GROUP BY",
    "HAVING",
    "WINDOW",
    "QUALIFY",
    "ORDER BY",
    "SORT BY",
    "CLUSTER BY",
    "DISTRIBUTE BY",
    "LIMIT",
    "OFFSET",
    "UNION",
    "EXCEPT",
    "MINUS",
    "INTERSECT",
    "LATERAL",
];

/// The partition count and the keys of a hint that repartitions.
type Partitioning = (Option<usize>, Vec<Expression>);

impl Parser<'_> {
    pub(super) fn sees_clause(&self) -> bool {
        CLAUSES.iter().any(|clause| self.sees(clause))
    }

    pub(super) fn starts_query(&self, distance: usize) -> bool {
        let (first, second) = (self.ahead(distance), self.ahead(distance + 1));
        first.is("SELECT")
            || first.is_any(&["WITH", "TABLE", "FROM"]) && second.is_identifier()
            || first.is("VALUES") && !second.is_any(&[")", ",", ".", "["])
    }

    /// Whether a query in parentheses comes next, unlike in `((SELECT 1) + 1)`.
    pub(super) fn sees_subquery(&self) -> bool {
        const AFTER_QUERY: [&str; 8] =
            [")", "UNION", "EXCEPT", "MINUS", "INTERSECT", "ORDER", "LIMIT", "OFFSET"];
        let opened = (0..=crate::MAX_DEPTH).take_while(|index| self.ahead(*index).is("(")).count();
        if opened == 0 || !self.starts_query(opened) {
            return false;
        }
        // Each inner opening parenthesis must close before something that continues a query.
        let (mut unchecked, mut depth) = (opened, opened);
        for pair in self.tokens[self.next + opened..].windows(2) {
            if unchecked == 1 {
                break;
            }
            depth = depth + usize::from(pair[0].is("(")) - usize::from(pair[0].is(")"));
            if depth < unchecked {
                if !pair[1].is_any(&AFTER_QUERY) {
                    return false;
                }
                unchecked = depth;
            }
        }
        true
    }

    pub(super) fn query(&mut self) -> Result<Relation> {
        self.nested(|parser| {
            let with = parser.common_tables()?;
            let body = parser.set_operations(false)?;
            let query = parser.organise(body)?;
            if parser.sees("|>") {
                return Err(parser.at().unsupported("the pipe operator |>"));
            }
            Ok(with(query))
        })
    }

    /// Reads any `WITH` clause, and gives what puts a query under it.
    pub(super) fn common_tables(&mut self) -> Result<impl FnOnce(Relation) -> Relation + use<>> {
        let at = self.at();
        let definitions = self.after("WITH", |parser| {
            let recursive = !parser.ahead(1).is_any(&["AS", "("]) && parser.eat("RECURSIVE");
            parser.list(|parser| parser.common_table(recursive))
        })?;
        Ok(move |query| match definitions {
            Some(definitions) => RelationKind::With { definitions, input: Box::new(query) }.at(at),
            None => query,
        })
    }

    fn common_table(&mut self, recursive: bool) -> Result<Arc<CommonTableDefinition>> {
        let (at, name) = (self.at(), self.identifier()?);
        let has_columns = self.sees("(") && !self.sees_subquery();
        let columns = if has_columns { self.tuple(Self::identifier)? } else { Vec::new() };
        let max_levels = self.after("MAX RECURSION LEVEL", Self::whole_number)?;
        self.eat("AS");
        let input = Box::new(self.parenthesised(Self::query)?);
        let query = RelationKind::Alias { input, name: name.clone(), columns }.at(at);
        Ok(Arc::new(CommonTableDefinition { name, query, recursive, max_levels }))
    }

    /// `INTERSECT` binds tighter than `UNION` and `EXCEPT`.
    fn set_operations(&mut self, tight: bool) -> Result<Relation> {
        use SetOperator::{Except, Intersect, Union};
        let operators: &[_] = match tight {
            true => &[("INTERSECT", Intersect)],
            false => &[("UNION", Union), ("EXCEPT", Except), ("MINUS", Except)],
        };
        let operand = |parser: &mut Self| match tight {
            true => parser.query_primary(),
            false => parser.nested(|parser| parser.set_operations(true)),
        };
        let mut left = operand(self)?;
        loop {
            let at = self.at();
            let Some(operator) = self.choose(operators) else { return Ok(left) };
            let all = self.set_quantifier() == Some(false);
            let right = operand(self)?;
            match &mut left.kind {
                RelationKind::SetOperation { operator: Union, all: same, inputs }
                    if operator == Union && *same == all =>
                {
                    inputs.push(right);
                }
                _ => {
                    self.deepen()?;
                    let inputs = vec![left, right];
                    left = RelationKind::SetOperation { operator, all, inputs }.at(at);
                }
            }
        }
    }

    fn query_primary(&mut self) -> Result<Relation> {
        let at = self.at();
        if self.sees("(") {
            self.parenthesised(Self::query)
        } else if self.sees("VALUES") {
            self.table_primary()
        } else if self.eat("TABLE") {
            Ok(RelationKind::Table(self.dotted_name()?).at(at))
        } else if self.sees("SELECT") || self.sees("FROM") {
            self.select()
        } else {
            Err(self.expected("a query"))
        }
    }

    fn select(&mut self) -> Result<Relation> {
        let at = self.at();
        let from = match self.after("FROM", Self::from)? {
            Some(from) if !self.sees("SELECT") => return Ok(from),
            from => from,
        };
        self.expect("SELECT")?;
        let hints = self.hints()?;
        let distinct = self.set_quantifier() == Some(true);
        let items = self.list(Self::named_expression)?;
        let from = if from.is_some() { from } else { self.after("FROM", Self::from)? };
        let mut input = Box::new(from.unwrap_or(RelationKind::OneRow.at(at)));
        if let Some(condition) = self.after("WHERE", Self::expression)? {
            input = Box::new(RelationKind::Filter { input, condition }.at(at));
        }
        let grouping = self.after("GROUP BY", Self::grouping)?;
        let having = self.after("HAVING", Self::expression)?;
        let mut kind = match grouping.or(having.as_ref().map(|_| Grouping::Keys(Vec::new()))) {
            Some(grouping) => RelationKind::Aggregate { input, grouping, items },
            None => RelationKind::Project { input, items },
        };
        if let Some(condition) = having {
            kind = RelationKind::Having { input: Box::new(kind.at(at)), condition };
        }
        kind = self.named_windows(kind.at(at))?.kind;
        if let Some(condition) = self.after("QUALIFY", Self::expression)? {
            kind = RelationKind::Qualify { input: Box::new(kind.at(at)), condition };
        }
        if distinct {
            kind = RelationKind::Distinct(Box::new(kind.at(at)));
        }
        if let Some((partitions, keys)) = hints {
            kind = RelationKind::Repartition { input: Box::new(kind.at(at)), partitions, keys };
        }
        Ok(kind.at(at))
    }

    /// The first hint that sets the partitioning. No other hint can change what a query yields.
    fn hints(&mut self) -> Result<Option<Partitioning>> {
        let mut partitioning = None;
        while self.eat("/*+") {
            while !self.eat("*/") {
                let at = self.at();
                let name = self.identifier()?.to_uppercase();
                let arguments = match self.sees("(") {
                    true => self.tuple_or_empty(Self::value)?,
                    false => Vec::new(),
                };
                self.eat(",");
                if ["COALESCE", "REPARTITION", "REPARTITION_BY_RANGE", "REBALANCE"]
                    .contains(&&*name)
                {
                    partitioning = partitioning.or(Some(partitioning_hint(arguments, at)?));
                }
            }
        }
        Ok(partitioning)
    }

    fn named_windows(&mut self, input: Relation) -> Result<Relation> {
        let at = self.at();
        if !self.eat("WINDOW") {
            return Ok(input);
        }
        let definitions = self.list(|parser| {
            let name = parser.identifier()?;
            parser.expect("AS")?;
            match parser.window()? {
                Window::Inline(spec) => Ok((name, *spec)),
                Window::Named(_) => Err(at.unsupported("a window defined as another window")),
            }
        })?;
        Ok(RelationKind::WithWindows { definitions, input: Box::new(input) }.at(at))
    }

    fn organise(&mut self, mut query: Relation) -> Result<Relation> {
        let at = self.at();
        let expressions = |parser: &mut Self| parser.list(Self::expression);
        let mut order = self.after("ORDER BY", |parser| parser.list(Self::sort_key))?;
        if order.is_none() {
            let cluster = self.after("CLUSTER BY", expressions)?;
            let distribute = self.after("DISTRIBUTE BY", expressions)?;
            // One order over all rows also orders each partition, and keeps equal keys together.
            let sort = self.after("SORT BY", |parser| parser.list(Self::sort_key))?;
            let leading = distribute.iter().chain(&cluster).flatten().cloned();
            if sort.is_some() || cluster.is_some() {
                order = Some(
                    leading.map(SortKey::ascending).chain(sort.into_iter().flatten()).collect(),
                );
            } else if let Some(keys) = distribute {
                let input = Box::new(query);
                query = RelationKind::Repartition { input, partitions: None, keys }.at(at);
            }
        }
        if let Some(keys) = order {
            query = RelationKind::Sort { input: Box::new(query), keys }.at(at);
        }
        query = self.named_windows(query)?;
        let limit =
            if self.eat("LIMIT ALL") { None } else { self.after("LIMIT", Self::expression)? };
        let offset = self.after("OFFSET", Self::expression)?;
        if limit.is_some() || offset.is_some() {
            query = RelationKind::Limit { input: Box::new(query), limit, offset }.at(at);
        }
        Ok(query)
    }
}

fn partitioning_hint(mut arguments: Vec<Expression>, at: Position) -> Result<Partitioning> {
    let Some(ExpressionKind::Literal(count)) = arguments.first().map(|first| &first.kind) else {
        return Ok((None, arguments));
    };
    let ScalarValue::Int32(Some(count @ 1..)) = *count else {
        let message = format!("A hint's number of partitions must be a positive INT, not {count}.");
        return Err(at.error("INVALID_PARAMETER_VALUE", message));
    };
    arguments.remove(0);
    Ok((Some(count as usize), arguments))
}
