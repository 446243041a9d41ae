//! Runs statements one after another, and keeps the views and settings that they leave.

use firesteel_functions::{Context, types};
use firesteel_jobs::Jobs;
use firesteel_planner::Planner;
use firesteel_settings::Settings;
use firesteel_sources::Format;
use firesteel_sql::tree::{Files, Relation, Statement, ViewDefinition};
use firesteel_sql::{
    Query, QueryView, Result, StatementText, analyse, optimise, parse_statement, substitute,
};

use crate::catalog::{Definition, Scope, Views};
use crate::settings::{self, SUBSTITUTE};
use crate::table::Table;

pub struct Session {
    planner: Planner,
    /// What `RESET` goes back to.
    initial: Settings,
    settings: Settings,
    views: Views,
}

impl Session {
    pub fn new(settings: Settings, jobs: Jobs) -> Result<Self> {
        settings::check(&settings)?;
        let planner = Planner::new(jobs);
        Ok(Self { planner, initial: settings.clone(), settings, views: Views::default() })
    }

    /// Runs one statement, and gives its table if it has one.
    ///
    /// It blocks at times, and needs a stack of [`crate::STACK_BYTES`].
    pub async fn execute(&mut self, statement: StatementText<'_>) -> Result<Option<Table>> {
        let text = match self.settings.flag(SUBSTITUTE)? {
            Some(false) => statement.text.to_owned(),
            _ => substitute(statement, &self.settings)?,
        };
        let parsed = parse_statement(&text, statement.at)?;
        self.run(parsed).await.map_err(|error| error.or_at(statement.at))
    }

    async fn run(&mut self, statement: Statement) -> Result<Option<Table>> {
        match statement {
            Statement::Query(query) => return self.collect(&query).await.map(Some),
            Statement::Explain { query, extended } => {
                return self.explain(&query, extended).map(Some);
            }
            Statement::Describe(query) => return self.describe(&query).map(Some),
            Statement::ShowViews => {
                let rows = self.views.names().map(|name| ["", name, "true"]);
                return Ok(Some(Table::of_text(["namespace", "viewName", "isTemporary"], rows)));
            }
            Statement::ShowSetting(key) => return Ok(Some(self.show_settings(key.as_deref()))),
            Statement::CreateView { name, replace, definition } => {
                let definition = self.define(&name, definition)?;
                self.views.create(&name, definition, replace)?;
            }
            Statement::DropView { name, if_exists } => {
                self.views
                    .remove(&name)
                    .or_else(|missing| if if_exists { Ok(()) } else { Err(missing) })?;
            }
            Statement::Refresh { name } => self.views.refresh(&name)?,
            Statement::InsertDirectory { target, query } => self.insert(&target, &query).await?,
            Statement::Set { key, value } => self.set(&key, Some(value))?,
            Statement::Reset(Some(key)) => {
                self.set(&key, self.initial.get(&key).map(str::to_owned))?
            }
            Statement::Reset(None) => self.settings = self.initial.clone(),
        }
        Ok(None)
    }

    fn scope(&self) -> Scope<'_> {
        Scope { views: &self.views, settings: &self.settings }
    }

    fn analyse(&self, query: &Relation) -> Result<Query> {
        analyse(query, &self.scope(), Context::new(&self.settings)?)
    }

    async fn collect(&self, query: &Relation) -> Result<Table> {
        let Query { plan, schema } = self.analyse(query)?;
        let batches = self.planner.collect(&optimise(plan)?, &self.settings).await?;
        Table::of_rows(&schema, &batches, Context::new(&self.settings)?.zone)
    }

    async fn insert(&mut self, target: &Files, query: &Relation) -> Result<()> {
        let Query { plan, schema } = self.analyse(query)?;
        let (format, options) = (Format::named(&target.format)?, target.options.iter().collect());
        let plan = optimise(plan)?;
        let publisher =
            firesteel_sources::begin(format, &target.path, schema, options, &self.settings).await?;
        let manifests = self.planner.write(&plan, &self.settings, publisher.spec()).await?;
        self.views.forget_listings(|table| publisher.affects(table));
        Ok(publisher.publish(manifests).await?)
    }

    fn explain(&self, query: &Relation, extended: bool) -> Result<Table> {
        let plan = self.analyse(query)?.plan;
        let analysed = extended.then(|| format!("== Analyzed Logical Plan ==\n{plan}\n\n"));
        let optimised = optimise(plan)?;
        let text =
            format!("{}== Optimized Logical Plan ==\n{optimised}", analysed.unwrap_or_default());
        Ok(Table::of_lines("plan", &text))
    }

    fn describe(&self, query: &Relation) -> Result<Table> {
        let schema = self.analyse(query)?.schema;
        let row = |field: &arrow::datatypes::FieldRef| {
            [field.name().clone(), types::name(field.data_type()), "NULL".to_owned()]
        };
        Ok(Table::of_text(["col_name", "data_type", "comment"], schema.fields().iter().map(row)))
    }

    fn define(&self, name: &str, definition: ViewDefinition) -> Result<Definition> {
        Ok(match definition {
            ViewDefinition::Query { query, columns } => {
                let context = Context::new(&self.settings)?;
                Definition::Query(
                    QueryView::new(name, query, columns, &self.scope(), context)?.into(),
                )
            }
            ViewDefinition::Files { files, schema } => {
                let listed = self.scope().open(&files, schema.as_ref())?.into();
                Definition::Files { files, schema, listed }
            }
        })
    }

    fn set(&mut self, key: &str, value: Option<String>) -> Result<()> {
        settings::check_changeable(key)?;
        let mut changed = self.settings.clone();
        match value {
            Some(value) => changed.set(key, value),
            None => changed.unset(key),
        }
        settings::check(&changed)?;
        self.settings = changed;
        Ok(())
    }

    fn show_settings(&self, only: Option<&str>) -> Table {
        let set = self.settings.redacted().filter(|(key, _)| only.is_none_or(|only| only == *key));
        let unset =
            only.filter(|key| self.settings.get(key).is_none()).map(|key| (key, "<undefined>"));
        Table::of_text(["key", "value"], set.chain(unset).map(|(key, value)| [key, value]))
    }
}
