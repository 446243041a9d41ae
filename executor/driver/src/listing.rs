//! The statements that list what a session has.

use std::collections::BTreeSet;

use firesteel_functions::regex::Regex;
use firesteel_functions::types;
use firesteel_sql::tree::{Listing, Relation};
use firesteel_sql::{Frame, Result, function_names};
use itertools::Itertools;

use crate::catalog::GLOBAL_TEMP;
use crate::{Session, TableSummary, flags, local, texts};

/// `*` stands for any text and `|` separates choices.
pub fn matches_pattern(name: &str, pattern: Option<&str>) -> bool {
    let matches = |choice: &str| {
        Regex::for_names(&choice.replace('*', ".*"))
            .and_then(|regex| regex.is_match(name))
            .unwrap_or(false)
    };
    pattern.is_none_or(|pattern| pattern.trim().split('|').any(matches))
}

impl Session {
    pub fn databases(&self) -> Vec<String> {
        self.application
            .databases
            .lock()
            .keys()
            .filter(|name| *name != GLOBAL_TEMP)
            .cloned()
            .collect()
    }

    /// Those of a database, and then the temporary views.
    pub fn tables(&self, database: Option<&str>) -> Result<Vec<TableSummary>> {
        let database = database.map_or_else(|| self.database(), str::to_lowercase);
        let of = |database| {
            self.entries(database, |all| {
                all.values().map(|entry| entry.summary(database)).collect_vec()
            })
        };
        [Some(database.as_str()), None].into_iter().map(of).flatten_ok().collect()
    }

    pub fn functions(&self) -> BTreeSet<String> {
        self.state
            .lock()
            .functions
            .keys()
            .map(|(name, _)| name.clone())
            .chain(function_names())
            .collect()
    }

    pub(crate) fn show(
        &self,
        listing: Listing,
        database: Option<&str>,
        pattern: Option<&str>,
    ) -> Result<Relation> {
        let matching = |names: Vec<String>| {
            texts::<String>(names.into_iter().filter(|name| matches_pattern(name, pattern)))
        };
        let label = match listing {
            Listing::Databases => return local([("namespace", matching(self.databases()))]),
            Listing::Functions => {
                return local([("function", matching(self.functions().into_iter().collect()))]);
            }
            Listing::Tables => "tableName",
            Listing::Views => "viewName",
        };
        let mut tables = self.tables(database)?;
        tables.retain(|own| {
            matches_pattern(&own.name, pattern)
                && (listing == Listing::Tables || ["TEMPORARY", "VIEW"].contains(&own.kind))
        });
        local([
            (
                "namespace",
                texts::<&str>(tables.iter().map(|own| own.database.as_deref().unwrap_or_default())),
            ),
            (label, texts::<&str>(tables.iter().map(|own| own.name.as_str()))),
            ("isTemporary", flags(tables.iter().map(|own| own.kind == "TEMPORARY"))),
        ])
    }

    pub(crate) fn show_settings(&self, only: Option<&str>) -> Result<Relation> {
        let settings = self.settings();
        let set = settings.redacted().filter(|(key, _)| only.is_none_or(|only| only == *key));
        let default = |key| {
            crate::defaults().find(|(own, _)| own == key).map_or("<undefined>", |(_, value)| value)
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

pub(crate) fn describe(frame: &Frame) -> Result<Relation> {
    local([
        ("col_name", texts::<&str>(frame.columns().map(|(name, ..)| name))),
        ("data_type", texts::<String>(frame.columns().map(|(_, own, _)| types::name(own)))),
        ("comment", texts::<String>(frame.columns().map(|(.., shape)| shape.comment()))),
    ])
}
