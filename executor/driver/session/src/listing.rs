//! The statements that list what a session has.

use arrow::datatypes::FieldRef;
use firesteel_functions::chars;
use std::collections::BTreeSet;

use firesteel_functions::regex::Regex;
use firesteel_functions::types;
use firesteel_sql::tree::{Listing, Relation};
use firesteel_sql::{Frame, Result, function_names};
use itertools::Itertools;

use crate::names::Ident;
use crate::names::{Definition, GLOBAL_TEMP};
use crate::views::TemporaryViews;
use crate::{Run, Session, flags, local, texts};

/// `*` stands for any text and `|` separates choices.
pub fn matches_pattern(name: &str, pattern: Option<&str>) -> bool {
    let matches = |choice: &str| {
        Regex::for_names(&choice.replace('*', ".*"))
            .and_then(|regex| regex.is_match(name))
            .unwrap_or(false)
    };
    pattern.is_none_or(|pattern| pattern.trim().split('|').any(matches))
}

/// What `spark.catalog` tells of a table or a view.
pub struct TableSummary {
    /// Without its database.
    pub name: String,
    /// `None` for a session's temporary view.
    pub database: Option<String>,
    /// `TEMPORARY`, `VIEW`, `MANAGED` or `EXTERNAL`.
    pub kind: &'static str,
    /// What `COMMENT` gave it.
    pub comment: Option<String>,
    /// Its partition columns, in order.
    pub partitioned_by: Vec<String>,
}

impl TableSummary {
    fn new(database: Option<&str>, name: &str, definition: &Definition) -> Self {
        let table = definition.table();
        let kind = match table {
            Some(table) if table.is_managed => "MANAGED",
            Some(_) => "EXTERNAL",
            None if database.is_none_or(|name| name == GLOBAL_TEMP) => "TEMPORARY",
            None => "VIEW",
        };
        Self {
            name: name.to_owned(),
            database: database.map(str::to_owned),
            kind,
            comment: table.and_then(|table| table.comment.clone()),
            partitioned_by: table.map(|it| it.partition_columns().to_vec()).unwrap_or_default(),
        }
    }
}

impl Run<'_> {
    /// Of the table or view that a query would find under the name.
    pub fn summary(&self, name: &[String]) -> Result<TableSummary> {
        let (ident, definition) = self.find(name)?;
        let (database, key) = match &ident {
            Ident::Catalog(ident) => {
                return Ok(TableSummary::new(
                    Some(&ident.namespace.to_string()),
                    &ident.name,
                    &definition,
                ));
            }
            Ident::Temporary(key) => (None, key),
            Ident::Global(key) => (Some(GLOBAL_TEMP), key),
        };
        let spelt = self.temporary_views(&ident, |views| Some(views.get(key)?.name.clone()));
        Ok(TableSummary::new(database, spelt.as_ref().unwrap_or(key), &definition))
    }

    /// Whether there is a table or view of that name. An outage of the catalog is an error.
    pub fn has_table(&self, name: &[String]) -> Result<bool> {
        Ok(self.try_find(name)?.is_some())
    }

    /// Those of a database, and then the temporary views.
    pub fn tables(&self, database: Option<&str>) -> Result<Vec<TableSummary>> {
        let database = database.map_or_else(|| self.session.database(), str::to_lowercase);
        let of_views = |database, views: &TemporaryViews| {
            views
                .values()
                .map(|it| TableSummary::new(database, &it.name, &it.definition))
                .collect_vec()
        };
        let mut all = if database == GLOBAL_TEMP {
            of_views(Some(GLOBAL_TEMP), &self.session.application.global_views.lock())
        } else {
            let namespace = firesteel_catalog::NamespaceIdent::parse(&database);
            self.require_database(&namespace)?;
            let summary = |(name, entry): (String, firesteel_catalog::Entry)| {
                TableSummary::new(Some(&database), &name, &entry.into())
            };
            self.catalog.entries(&namespace)?.into_iter().map(summary).collect()
        };
        all.extend(of_views(None, &self.session.state.lock().views));
        Ok(all)
    }

    pub(crate) fn list_objects(
        &self,
        listing: Listing,
        database: Option<&str>,
        pattern: Option<&str>,
    ) -> Result<Relation> {
        let matching = |names: Vec<String>| {
            texts::<String>(names.into_iter().filter(|name| matches_pattern(name, pattern)))
        };
        let label = match listing {
            Listing::Databases => return local([("namespace", matching(self.databases()?))]),
            Listing::Functions => {
                return local([(
                    "function",
                    matching(self.session.functions().into_iter().collect()),
                )]);
            }
            Listing::Tables => "tableName",
            Listing::Views => "viewName",
        };
        let mut tables = self.tables(database)?;
        tables.retain(|table| {
            matches_pattern(&table.name, pattern)
                && (listing == Listing::Tables || ["TEMPORARY", "VIEW"].contains(&table.kind))
        });
        local([
            (
                "namespace",
                texts::<&str>(
                    tables.iter().map(|table| table.database.as_deref().unwrap_or_default()),
                ),
            ),
            (label, texts::<&str>(tables.iter().map(|table| table.name.as_str()))),
            ("isTemporary", flags(tables.iter().map(|table| table.kind == "TEMPORARY"))),
        ])
    }
}

impl Session {
    /// The names of the built-in functions and of those that the session has registered.
    pub fn functions(&self) -> BTreeSet<String> {
        self.state
            .lock()
            .functions
            .keys()
            .map(|(name, _)| name.clone())
            .chain(function_names())
            .collect()
    }

    pub(crate) fn show_settings(&self, only: Option<&str>) -> Result<Relation> {
        let settings = self.settings();
        let set = settings.redacted().filter(|(key, _)| only.is_none_or(|only| only == *key));
        let default = |key| {
            crate::defaults()
                .find(|(known, _)| known == key)
                .map_or("<undefined>", |(_, value)| value)
        };
        let unset =
            only.filter(|key| settings.get(key).is_none()).map(|key| (key, default(key).into()));
        let (keys, values): (Vec<_>, Vec<_>) = set.chain(unset).unzip();
        local([
            ("key", texts::<&str>(keys)),
            ("value", texts::<&str>(values.iter().map(AsRef::as_ref).collect::<Vec<_>>())),
        ])
    }
}

/// As in Spark, only a table shows the lengths of its `CHAR` and `VARCHAR` columns.
pub(crate) fn describe(frame: &Frame, is_table: bool) -> Result<Relation> {
    let type_name = |(column, (_, data_type, _)): (&FieldRef, _)| {
        chars::declared_type(column).filter(|_| is_table).unwrap_or_else(|| types::name(data_type))
    };
    let columns = frame.table_columns();
    local([
        ("col_name", texts::<&str>(frame.columns().map(|(name, ..)| name))),
        ("data_type", texts::<String>(columns.iter().zip(frame.columns()).map(type_name))),
        ("comment", texts::<String>(frame.columns().map(|(.., shape)| shape.comment()))),
    ])
}
