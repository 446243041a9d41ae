//! The statements that change a table's rows.

use super::Parser;
use super::lexer::Kind;
use crate::Result;
use crate::tree::{
    Action, Change, Clause, Expression, Insert, Name, Partition, Relation, Statement, When,
};

impl Parser<'_> {
    /// What follows `INSERT`.
    pub(super) fn insert(&mut self, with: impl FnOnce(Relation) -> Relation) -> Result<Statement> {
        self.refuse(&["OVERWRITE LOCAL DIRECTORY"])?;
        if self.eat("OVERWRITE DIRECTORY") {
            let path = (self.peek().kind == Kind::String).then(|| self.string()).transpose()?;
            self.refuse(&["STORED AS", "ROW FORMAT"])?;
            return Ok(Statement::InsertDirectory {
                target: self.files(path)?,
                query: with(self.query()?),
            });
        }
        let overwrite = self
            .choose(&[("OVERWRITE", true), ("INTO", false)])
            .ok_or_else(|| self.expected("INTO or OVERWRITE"))?;
        self.eat("TABLE");
        let mut insert = Insert { name: self.dotted_name()?, overwrite, ..Insert::default() };
        insert.partition = self.after("PARTITION", Self::partition)?.unwrap_or_default();
        self.refuse(&["IF NOT EXISTS"])?;
        if self.sees("(") && !self.sees_subquery() {
            insert.columns = self.tuple(Self::identifier)?;
        }
        insert.by_name = self.eat("BY NAME");
        insert.replace_where = self.after("REPLACE WHERE", Self::expression)?;
        Ok(Statement::Insert { insert, query: with(self.query()?) })
    }

    pub(super) fn partition(&mut self) -> Result<Partition> {
        self.tuple(|parser| Ok((parser.identifier()?, parser.after("=", Self::value)?)))
    }

    /// `None` if the statement is of another kind.
    pub(super) fn change(
        &mut self,
        with: impl FnOnce(Relation) -> Relation,
    ) -> Result<Option<Statement>> {
        let evolves = self.eat("MERGE WITH SCHEMA EVOLUTION INTO");
        let merges = evolves || self.eat("MERGE INTO");
        let updates = !merges && self.eat("UPDATE");
        if !merges && !updates && !self.eat("DELETE FROM") {
            return Ok(None);
        }
        let name = self.dotted_name()?;
        let has_alias = self.eat("AS")
            || self.peek().is_identifier() && !self.peek().is_any(&["SET", "USING", "WHERE"]);
        let alias = has_alias.then(|| self.identifier()).transpose()?;
        let mut change = Change { name, alias, source: None, clauses: Vec::new(), evolves };
        if !merges {
            let action = if updates {
                self.expect("SET").and_then(|()| self.assignments())?
            } else {
                Action::Delete
            };
            change.clauses.push(Clause {
                when: When::Matched,
                condition: self.after("WHERE", Self::expression)?,
                action,
            });
            return Ok(Some(Statement::Change(change)));
        }
        let source = self.expect("USING").and_then(|()| self.table_primary())?;
        let alias = source.own_name().unwrap_or("source").to_owned();
        change.source =
            Some((with(source), alias, self.expect("ON").and_then(|()| self.expression())?));
        while change.clauses.is_empty() || self.sees("WHEN") {
            change.clauses.push(self.clause()?);
        }
        Ok(Some(Statement::Change(change)))
    }

    fn clause(&mut self) -> Result<Clause> {
        const WHENS: [(&str, When); 4] = [
            ("WHEN MATCHED", When::Matched),
            ("WHEN NOT MATCHED BY SOURCE", When::OnlyInTarget),
            ("WHEN NOT MATCHED BY TARGET", When::OnlyInSource),
            ("WHEN NOT MATCHED", When::OnlyInSource),
        ];
        let when =
            self.choose(&WHENS).ok_or_else(|| self.expected("WHEN MATCHED or WHEN NOT MATCHED"))?;
        let condition = self.after("AND", Self::expression)?;
        self.expect("THEN")?;
        let action = match when {
            When::OnlyInSource if self.eat("INSERT *") => Action::Copy,
            When::OnlyInSource => {
                let names = self.expect("INSERT").and_then(|()| self.tuple(Self::dotted_name))?;
                let values = self.expect("VALUES").and_then(|()| self.tuple(Self::expression))?;
                if names.len() != values.len() {
                    return Err(self.at().error(
                        "ASSIGNMENT_ARITY_MISMATCH",
                        "INSERT needs a value for each of its columns.",
                    ));
                }
                Action::Set(names.into_iter().zip(values).collect())
            }
            _ if self.eat("DELETE") => Action::Delete,
            When::Matched if self.eat("UPDATE SET *") => Action::Copy,
            _ => self.expect("UPDATE SET").and_then(|()| self.assignments())?,
        };
        Ok(Clause { when, condition, action })
    }

    fn assignments(&mut self) -> Result<Action> {
        let assignment = |parser: &mut Self| -> Result<(Name, Expression)> {
            Ok((parser.dotted_name()?, parser.expect("=").and_then(|()| parser.expression())?))
        };
        self.list(assignment).map(Action::Set)
    }
}
