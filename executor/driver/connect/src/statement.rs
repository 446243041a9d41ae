//! `spark.sql`: a statement's text, with its parameters and the DataFrames that it names.

use bytes::Bytes;
use firesteel_session::local;
use firesteel_sql::tree::{Relation, Statement};
use firesteel_sql::{Parameters, Position, Result, StatementText};

use crate::error::{decode, malformed};
use crate::proto::relation::RelType;
use crate::relation::{Translator, with_tables};
use crate::{literal, proto};

impl Translator<'_> {
    /// Parses the statement with its parameters. The `references` are DataFrames that the text
    /// names by their aliases.
    #[expect(deprecated, reason = "older clients send parameters as literals")]
    pub fn statement(&self, sql: &proto::Sql, references: &[Bytes]) -> Result<Statement> {
        let literals =
            sql.args.iter().map(|(name, value)| Ok((name.clone(), literal::read(value)?)));
        let named = literals.chain(
            sql.named_arguments
                .iter()
                .map(|(name, bytes)| Ok((name.clone(), self.expression(bytes)?))),
        );
        let positional = sql
            .pos_args
            .iter()
            .map(literal::read)
            .chain(sql.pos_arguments.iter().map(|bytes| self.expression(bytes)));
        let parameters = Parameters {
            named: named.collect::<Result<_>>()?,
            positional: positional.collect::<Result<_>>()?,
        };
        let mut statement =
            self.run.parse(StatementText { text: &sql.query, at: Position::START }, parameters)?;
        if let Some(query) = statement.query_mut().filter(|_| !references.is_empty()) {
            let tables = references.iter().map(|reference| {
                match decode::<proto::Relation>(reference)?.rel_type {
                    Some(RelType::SubqueryAlias(frame)) => {
                        Ok((frame.alias, self.relation(&frame.input)?))
                    }
                    _ => Err(malformed("a DataFrame in a statement has no name")),
                }
            });
            *query = with_tables(tables.collect::<Result<Vec<_>>>()?, query.clone());
        }
        Ok(statement)
    }

    /// The rows of `spark.sql`. Any statement but a query is carried out here.
    pub fn sql_relation(&self, sql: &proto::Sql, references: &[Bytes]) -> Result<Relation> {
        match self.statement(sql, references)? {
            Statement::Query(query) => Ok(query),
            other => self.outcome(other),
        }
    }

    /// Carries out the statement, and gives its table.
    pub fn outcome(&self, statement: Statement) -> Result<Relation> {
        if let Statement::Uncache { name: None, .. } = statement {
            self.client.persisted.lock().clear();
        }
        let shown = if let Statement::Set { key, .. } = &statement {
            Some(Statement::ShowSetting(Some(key.clone())))
        } else {
            None
        };
        match (self.run.execute(statement)?, shown) {
            (Some(frame), _) => Ok(frame.relation()),
            (_, Some(shown)) => self.outcome(shown),
            _ => local::<String>([]),
        }
    }
}
