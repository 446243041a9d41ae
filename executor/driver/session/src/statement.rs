//! Sends each statement to what carries it out.

use std::sync::Arc;

use firesteel_sql::tree::{
    IfExists, Lifetime, Name, Relation, RelationKind, Statement, ViewDefinition,
};
use firesteel_sql::{Frame, Result};

use crate::{Run, Save, SaveMode, listing, local, texts};

impl Run<'_> {
    /// Gives the statement's table, if it has one. A query has yet to run.
    pub fn execute(&self, statement: Statement) -> Result<Option<Arc<Frame>>> {
        let session = self.session;
        let shown = |table: Relation| self.analyse(table).map(Some);
        let changed = match statement {
            Statement::Query(query) => return shown(query),
            Statement::Explain { query, extended } => {
                let plan = self.explain(&*self.analyse(query)?, extended)?;
                return shown(local([("plan", texts::<String>([plan]))])?);
            }
            Statement::Describe(query) => {
                let is_table = matches!(query.kind, RelationKind::Table(_));
                return shown(listing::describe(&*self.analyse(query)?, is_table)?);
            }
            Statement::Show { listing, database, pattern } => {
                return shown(self.list_objects(
                    listing,
                    database.as_deref(),
                    pattern.as_deref(),
                )?);
            }
            Statement::ShowColumns(name) => {
                let names = texts::<&str>(self.table(name)?.columns().map(|(name, ..)| name));
                return shown(local([("col_name", names)])?);
            }
            Statement::ShowTable(name, aspect) => return shown(self.show_table(&name, aspect)?),
            Statement::ShowSetting(key) => return shown(session.show_settings(key.as_deref())?),
            Statement::CreateView { name, lifetime, if_exists, definition } => {
                self.create_view(&name, lifetime, if_exists, definition)
            }
            Statement::AlterView { name, query } => self.redefine_view(&name, query),
            Statement::CreateTable { name, if_exists, definition } => {
                self.create_table(&name, if_exists, definition)
            }
            Statement::Drop { name, kind, if_exists } => self.drop(&name, kind, if_exists),
            Statement::Rename { name, kind, to } => self.rename(&name, kind, &to),
            Statement::Truncate(name, partition) => self.truncate(&name, &partition),
            Statement::Insert { insert, query } => self.insert(&insert, query),
            Statement::Change(change) => self.change_rows(&change),
            Statement::Alter(name, kind, alteration) => self.alter_table(&name, kind, &alteration),
            Statement::InsertDirectory { target, query } => self
                .save(&self.analyse(query)?, &Save::new(target, SaveMode::Overwrite, Vec::new())),
            Statement::CreateDatabase { name, if_exists } => {
                self.create_database(&name.to_lowercase(), if_exists)
            }
            Statement::DropDatabase { name, if_exists, cascade } => {
                self.drop_database(&name.to_lowercase(), if_exists, cascade)
            }
            Statement::Use(name) => self.use_database(name.to_lowercase()),
            Statement::Cache { name, query, lazy } => {
                if let Some(query) = query {
                    let view = ViewDefinition::Query { query, columns: Vec::new() };
                    self.create_view(&name, Lifetime::Session, IfExists::Fail, view)?;
                }
                self.cache_table(name, None, !lazy)
            }
            Statement::Uncache { name: None, .. } => {
                session.uncache(None);
                Ok(())
            }
            Statement::Uncache { name: Some(name), if_exists } => {
                if !if_exists || self.try_find(&name)?.is_some() {
                    self.cached_frame(&name)?.iter().for_each(|it| session.uncache(Some(it)));
                }
                Ok(())
            }
            Statement::Refresh { name } => self.refresh(name),
            Statement::Set { key, value } => session.set(&key, Some(&value)),
            Statement::Reset(Some(key)) => {
                session.set(&key, session.application.settings.get(&key))
            }
            Statement::Reset(None) => {
                session.state.lock().settings = session.application.settings.clone();
                Ok(())
            }
        };
        changed.map(|()| None)
    }

    /// The rows of the table or view of that name.
    pub fn table(&self, name: Name) -> Result<Arc<Frame>> {
        self.analyse(RelationKind::Table(name).into())
    }
}
