//! The `FROM` clause: tables, joins, lateral views and pivots.

use super::Parser;
use crate::Result;
use crate::tree::{Join, JoinCriteria, JoinKind, Pivot, Relation, RelationKind, Unpivot};

const JOINS: [(&str, JoinKind); 13] = [
    ("JOIN", JoinKind::Inner),
    ("INNER JOIN", JoinKind::Inner),
    ("CROSS JOIN", JoinKind::Inner),
    ("LEFT JOIN", JoinKind::Left),
    ("LEFT OUTER JOIN", JoinKind::Left),
    ("RIGHT JOIN", JoinKind::Right),
    ("RIGHT OUTER JOIN", JoinKind::Right),
    ("FULL JOIN", JoinKind::Full),
    ("FULL OUTER JOIN", JoinKind::Full),
    ("SEMI JOIN", JoinKind::Semi),
    ("LEFT SEMI JOIN", JoinKind::Semi),
    ("ANTI JOIN", JoinKind::Anti),
    ("LEFT ANTI JOIN", JoinKind::Anti),
];

/// Besides the clauses of a query, what can follow a table and so is not its alias.
const AFTER_TABLE: [&str; 15] = [
    "JOIN",
    "INNER",
    "CROSS",
    "LEFT",
    "RIGHT",
    "FULL",
    "SEMI",
    "ANTI",
    "NATURAL",
    "ON",
    "USING",
    "SELECT",
    "PIVOT (",
    "UNPIVOT",
    "TABLESAMPLE",
];

impl Parser<'_> {
    pub(super) fn from(&mut self) -> Result<Relation> {
        self.nested(|parser| {
            let first = parser.table_primary()?;
            parser.extend(first, true)
        })
    }

    /// Applies joins and the like from left to right. As in Spark, a comma binds no looser than
    /// `JOIN`, so a join's condition sees every table before it.
    fn extend(&mut self, mut left: Relation, commas: bool) -> Result<Relation> {
        loop {
            let at = self.at();
            let natural = self.eat("NATURAL");
            let kind = if let Some(kind) = self.choose(&JOINS) {
                let (lateral, right) = (self.eat("LATERAL"), self.table_primary()?);
                let criteria = if natural { JoinCriteria::Natural } else { self.join_criteria()? };
                RelationKind::Join(Box::new(Join { left, right, kind, criteria, lateral }))
            } else if natural {
                return Err(self.expected("'JOIN'"));
            } else if commas && self.eat(",") {
                let (lateral, right) = (self.eat("LATERAL"), self.table_primary()?);
                let (kind, criteria) = (JoinKind::Inner, JoinCriteria::None);
                RelationKind::Join(Box::new(Join { left, right, kind, criteria, lateral }))
            } else if self.eat("LATERAL VIEW") {
                self.lateral_view(left)?
            } else if self.eat("PIVOT") {
                let pivot = self.parenthesised(|parser| parser.pivot(left))?;
                self.aliased(pivot.at(at))?.kind
            } else if self.eat("UNPIVOT") {
                let unpivot = self.unpivot(left)?;
                self.aliased(unpivot.at(at))?.kind
            } else {
                return Ok(left);
            };
            self.deepen()?;
            left = kind.at(at);
        }
    }

    fn join_criteria(&mut self) -> Result<JoinCriteria> {
        Ok(if self.eat("ON") {
            JoinCriteria::On(self.expression()?)
        } else if self.eat("USING") {
            JoinCriteria::Using(self.tuple(Self::identifier)?)
        } else {
            JoinCriteria::None
        })
    }

    pub(super) fn table_primary(&mut self) -> Result<Relation> {
        let at = self.at();
        let relation = if self.sees_subquery() {
            // Without an alias too, a subquery hides its tables from the clauses around it.
            let input = Box::new(self.parenthesised(Self::query)?);
            let name = "__auto_generated_subquery_name".to_owned();
            RelationKind::Alias { input, name, columns: Vec::new() }.at(at)
        } else if self.sees("(") {
            self.parenthesised(|parser| {
                let first = parser.nested(Self::table_primary)?;
                parser.extend(first, false)
            })?
        } else if self.starts_query(0) && self.eat("VALUES") {
            RelationKind::Values(self.list(|parser| Ok(parser.expression()?.into_row()))?).at(at)
        } else if !self.peek().is_identifier() {
            return Err(self.expected("a table"));
        } else if self.ahead(1).is("(") {
            self.table_function()?
        } else {
            RelationKind::Table(self.dotted_name()?).at(at)
        };
        self.refuse(&["TABLESAMPLE", "VERSION AS OF", "TIMESTAMP AS OF"])?;
        self.aliased(relation)
    }

    fn table_function(&mut self) -> Result<Relation> {
        let (at, name) = (self.at(), self.identifier()?.to_lowercase());
        let arguments = self.tuple_or_empty(Self::expression)?;
        Ok(RelationKind::TableFunction { name, arguments }.at(at))
    }

    fn sees_table_alias(&self) -> bool {
        self.peek().is_identifier()
            && !self.sees_clause()
            && !AFTER_TABLE.iter().any(|phrase| self.sees(phrase))
    }

    fn aliased(&mut self, input: Relation) -> Result<Relation> {
        if !self.eat("AS") && !self.sees_table_alias() {
            return Ok(input);
        }
        let (at, name) = (input.at, self.identifier()?);
        let columns = if self.sees("(") { self.tuple(Self::identifier)? } else { Vec::new() };
        Ok(RelationKind::Alias { input: Box::new(input), name, columns }.at(at))
    }

    fn lateral_view(&mut self, input: Relation) -> Result<RelationKind> {
        let outer = self.eat("OUTER");
        let function = Box::new(self.table_function()?);
        let name = if self.sees("AS") { String::new() } else { self.identifier()? };
        let has_columns = self.eat("AS") || self.sees_table_alias();
        let columns = if has_columns { self.list(Self::identifier)? } else { Vec::new() };
        let at = function.at;
        let generator = Box::new(RelationKind::Alias { input: function, name, columns }.at(at));
        Ok(RelationKind::Generate { input: Box::new(input), generator, outer })
    }

    fn pivot(&mut self, input: Relation) -> Result<RelationKind> {
        let aggregates = self.list(Self::named_expression)?;
        self.expect("FOR")?;
        let columns = self.tuple_or_one(Self::value)?;
        self.expect("IN")?;
        let values = self.tuple(Self::named_expression)?;
        Ok(RelationKind::Pivot(Box::new(Pivot { input, aggregates, columns, values })))
    }

    fn unpivot(&mut self, input: Relation) -> Result<RelationKind> {
        let nulls = self.choose(&[("INCLUDE NULLS", true), ("EXCLUDE NULLS", false)]);
        self.expect("(")?;
        let value_names = self.tuple_or_one(Self::identifier)?;
        self.expect("FOR")?;
        let label_name = self.identifier()?;
        self.expect("IN")?;
        let groups = self.tuple(|parser| {
            let columns = parser.tuple_or_one(Self::value)?;
            let labelled = parser.eat("AS") || parser.peek().is_identifier();
            Ok((labelled.then(|| parser.identifier()).transpose()?, columns))
        })?;
        self.expect(")")?;
        let include_nulls = nulls.unwrap_or(false);
        let unpivot = Unpivot { input, value_names, label_name, groups, include_nulls };
        Ok(RelationKind::Unpivot(Box::new(unpivot)))
    }
}
