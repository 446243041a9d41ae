//! The `FROM` clause: tables, joins, lateral views and pivots.

use super::Parser;
use crate::Result;
use crate::tree::{
    Call, FrameOperation, Join, JoinCriteria, JoinKind, Pivot, Relation, RelationKind,
    TableArgument, Unpivot,
};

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
        } else if self.ahead(1).is("(") && !self.sees("IDENTIFIER") {
            self.table_function()?
        } else {
            const TRAVELS: [(&str, &str); 6] = [
                ("VERSION AS OF", "versionasof"),
                ("FOR VERSION AS OF", "versionasof"),
                ("FOR SYSTEM_VERSION AS OF", "versionasof"),
                ("TIMESTAMP AS OF", "timestampasof"),
                ("FOR TIMESTAMP AS OF", "timestampasof"),
                ("FOR SYSTEM_TIME AS OF", "timestampasof"),
            ];
            match (self.dotted_name()?, self.choose(&TRAVELS)) {
                (name, Some(option)) => {
                    RelationKind::TableWith(name, vec![(option.into(), self.value()?)]).at(at)
                }
                (name, None) => RelationKind::Table(name).at(at),
            }
        };
        let relation = if self.eat("TABLESAMPLE (") { self.sampled(relation)? } else { relation };
        self.aliased(relation)
    }

    fn sampled(&mut self, input: Relation) -> Result<Relation> {
        let (at, input) = (self.at(), Box::new(input));
        let fraction = if self.eat("BUCKET") {
            let part = self.whole_number::<f64>()?;
            part / self.expect("OUT OF").and_then(|()| self.whole_number::<f64>())?
        } else if self.ahead(1).is("PERCENT") {
            let percent = self.whole_number::<f64>()?;
            self.expect("PERCENT").map(|()| percent / 100.0)?
        } else {
            let limit = Some(self.expression()?);
            return self
                .expect("ROWS )")
                .map(|()| RelationKind::Limit { input, limit, offset: None }.at(at));
        };
        self.expect(")")?;
        let seed = self.after("REPEATABLE", |parser| parser.parenthesised(Self::whole_number))?;
        let operation = FrameOperation::Sample {
            bounds: (0.0, fraction),
            with_replacement: false,
            seed: seed.unwrap_or_else(rand::random),
        };
        Ok(RelationKind::Frame { input, operation }.at(at))
    }

    pub(super) fn table_argument(&mut self) -> Result<TableArgument> {
        let at = self.advance().at;
        let query = match self.sees_subquery() {
            true => self.parenthesised(Self::query)?,
            false => RelationKind::Table(self.tuple_or_one(Self::dotted_name)?.concat()).at(at),
        };
        let single = self.eat("WITH SINGLE PARTITION").then(Vec::new);
        let partition_by =
            self.after("PARTITION BY", |parser| parser.tuple_or_one(Self::expression))?.or(single);
        let order_by = self
            .after("ORDER BY", |parser| parser.tuple_or_one(Self::sort_key))?
            .unwrap_or_default();
        Ok(TableArgument { query, partition_by, order_by })
    }

    fn table_function(&mut self) -> Result<Relation> {
        let (at, name) = (self.at(), self.identifier()?.to_lowercase());
        let arguments = self.tuple_or_empty(Self::argument)?;
        Ok(RelationKind::TableFunction(Box::new(Call { name, arguments, ..Call::default() }))
            .at(at))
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
        Ok(RelationKind::Pivot(Box::new(Pivot { input, keys: None, aggregates, columns, values })))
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
        let unpivot = Unpivot { input, kept: None, value_names, label_name, groups, include_nulls };
        Ok(RelationKind::Unpivot(Box::new(unpivot)))
    }
}
