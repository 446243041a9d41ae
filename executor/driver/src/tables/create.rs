//! Making and dropping tables.

use std::sync::Arc;

use arrow::datatypes::{FieldRef, Fields};
use firesteel_functions::types::same_name;
use firesteel_settings::known;
use firesteel_sources::delta::Log;
use firesteel_sources::{Format, Location, SaveMode, Storage};
use firesteel_sql::tree::{Files, IfExists, Lifetime, TableDefinition};
use firesteel_sql::{Frame, Result, SqlError};
use itertools::Itertools;

use super::read::{only_path, options};
use super::{Facts, Kind, Save, kind_of, warehouse};
use crate::Run;
use crate::catalog::{Definition, Place};

/// Options that belong to one write, and so not to its table.
const OF_A_WRITE: [&str; 8] = [
    "txnappid",
    "txnversion",
    "overwriteschema",
    "mergeschema",
    "replacewhere",
    "partitionoverwritemode",
    "maxrecordsperfile",
    "compression",
];

impl Run<'_> {
    pub fn create_table(
        &self,
        name: &[String],
        if_exists: IfExists,
        table: TableDefinition,
    ) -> Result<()> {
        let mode = if if_exists == IfExists::Replace {
            SaveMode::Overwrite
        } else {
            SaveMode::ErrorIfExists
        };
        if let Some(files) =
            path_table(name, &table.files.options).filter(|own| kind_of(own) == Kind::Delta)
        {
            return self
                .define(
                    TableDefinition { files, ..table },
                    if if_exists == IfExists::Keep { SaveMode::Ignore } else { mode },
                    false,
                )
                .map(drop);
        }
        let place = self.session.place(name, Lifetime::Catalog, &self.session.database())?;
        self.session.create(name, (Lifetime::Catalog, true), if_exists, || {
            let (mut table, old) =
                (table, self.session.get(&place).and_then(|entry| entry.definition.into_facts()));
            let is_managed =
                table.files.paths.is_empty() && kind_of(&table.files) != Kind::Database;
            let old = old.filter(|own| own.is_managed && own.kind() != Kind::Held);
            match &old {
                Some(old) if is_managed && kind_of(&old.files) == kind_of(&table.files) => {
                    table.files.paths.clone_from(&old.files.paths)
                }
                Some(_) => {
                    return Err(SqlError::unsupported(
                        "replacing a managed table by one of another kind. Drop it first",
                    ));
                }
                None if is_managed => {
                    table.files.paths.extend(self.new_folder(&place, kind_of(&table.files))?)
                }
                None => {}
            }
            self.define(table, mode, is_managed).map(Definition::Table)
        })
    }

    /// `None` if the executors are to hold the rows.
    fn new_folder(&self, place: &Place, kind: Kind) -> Result<Option<String>> {
        let usual = (kind == Kind::Delta).then_some("spark-warehouse");
        let Some(root) = self.settings().text(known::WAREHOUSE).or(usual) else { return Ok(None) };
        let wanted = warehouse::table_folder(root, place)?;
        // A table that was renamed keeps its folder.
        let taken = self.session.table_paths();
        let candidates =
            std::iter::once(wanted.clone()).chain((2..).map(|number| format!("{wanted}-{number}")));
        let folder = candidates.into_iter().find(|own| !taken.contains(own)).unwrap_or_default();
        if Storage::new(self.settings())
            .files(&folder)?
            .iter()
            .any(|own| !own.contains("/_staging-"))
        {
            let message = format!(
                "A managed table needs an empty folder, and {folder} has files. Remove them, or give it as the LOCATION."
            );
            return Err(SqlError::new("LOCATION_ALREADY_EXISTS", message));
        }
        Ok(Some(folder))
    }

    fn define(&self, table: TableDefinition, mode: SaveMode, is_managed: bool) -> Result<Facts> {
        let TableDefinition { schema, mut files, partitioned_by, query, properties, comment } =
            table;
        files.paths = files
            .paths
            .iter()
            .map(|own| Location::parse(own).map(|own| own.to_string()))
            .try_collect()?;
        let rows = query.map(|query| self.analyse(query)).transpose()?;
        let given = schema.or(rows.as_ref().map(|rows| rows.table_columns()));
        let save = Save {
            properties: properties.clone(),
            ..Save::new(files.clone(), mode, partitioned_by.clone())
        };
        files.options.retain(|name, _| {
            !OF_A_WRITE.contains(&name.as_str())
                || kind_of(&save.target) == Kind::Files && name == "compression"
        });
        let mut facts = Facts { files, properties, comment, is_managed, ..Facts::default() };
        match facts.kind() {
            Kind::Delta => self.define_delta(&save, given, rows.as_ref())?,
            Kind::Database => {
                rows.iter().try_for_each(|rows| self.save(rows, &save).map(drop))?;
                self.open_table(&facts)?;
            }
            kind => {
                Format::named(&facts.files.format)?;
                let Some(given) = given else { return self.adopt(facts) };
                let columns = partitions_last(&given, &partitioned_by)?;
                let names = given.iter().map(|field| field.name().clone()).collect_vec();
                let rows = rows.map(|rows| self.conformed(&rows, &names, &columns)).transpose()?;
                (facts.columns, facts.partitioned_by) = (Some(columns), Some(partitioned_by));
                match rows {
                    Some(rows) if kind == Kind::Held => facts.held.push(self.keep(&rows, true)?),
                    Some(rows) => {
                        // The folder is new or empty, unless the table is replaced.
                        let is_empty = || {
                            Ok::<_, SqlError>(
                                Storage::new(self.settings())
                                    .files(only_path(&facts.files)?)?
                                    .is_empty(),
                            )
                        };
                        let mode = if mode == SaveMode::ErrorIfExists && is_empty()? {
                            SaveMode::Append
                        } else {
                            mode
                        };
                        let mut save = Save { mode, ..save };
                        save.target
                            .options
                            .insert("partitionoverwritemode".into(), "static".into());
                        self.save(&rows, &save)?;
                    }
                    None if is_managed => {
                        firesteel_sources::fence::wait();
                        let storage = Storage::new(self.settings());
                        facts.files.paths.iter().try_for_each(|path| storage.remove(path))?
                    }
                    // As in Spark, the folders that are already there count only once they are recovered.
                    None => {
                        facts.partitions =
                            (!facts.partition_columns().is_empty()).then(Default::default)
                    }
                }
            }
        }
        Ok(facts)
    }

    /// Takes the columns from the files that are there.
    fn adopt(&self, facts: Facts) -> Result<Facts> {
        if facts.is_managed {
            return Err(SqlError::new(
                "UNABLE_TO_INFER_SCHEMA",
                "A table needs its columns, a query or a location.",
            ));
        }
        let found = self.list(&facts)?;
        Ok(Facts {
            columns: Some(found.columns().into()),
            partitioned_by: Some(found.partition_columns()),
            ..facts
        })
    }

    fn define_delta(
        &self,
        save: &Save,
        columns: Option<Fields>,
        rows: Option<&Arc<Frame>>,
    ) -> Result<()> {
        let log = Log::new(only_path(&save.target)?, &mut options(&save.target), self.settings())?;
        let mut save = save.clone();
        save.target.options.insert("overwriteschema".into(), "true".into());
        save.target.options.insert("partitionoverwritemode".into(), "static".into());
        match (rows, columns, log.latest()?) {
            (Some(rows), ..) => self.save(rows, &save).map(drop),
            (_, Some(columns), None) => Ok(log.define(
                None,
                (columns, save.partitioned_by),
                save.properties,
                self.settings(),
            )?),
            (_, Some(columns), Some(_)) if save.mode == SaveMode::Overwrite => self
                .save(
                    &self.analyse(self.rows_of(
                        &Facts { columns: Some(columns), is_managed: true, ..Facts::default() },
                        None,
                    )?)?,
                    &save,
                )
                .map(drop),
            (_, Some(columns), Some(found))
                if super::plain_fields(&columns) != super::plain_fields(&found.columns()?)
                    && save.mode != SaveMode::Ignore =>
            {
                Err(SqlError::new(
                    "DELTA_CREATE_TABLE_SCHEME_MISMATCH",
                    "The Delta table that is there has other columns.",
                ))
            }
            _ => Ok(log.existing().map(drop)?),
        }
    }

    pub(crate) fn drop_entry(&self, place: &Place) -> Result<()> {
        firesteel_sources::fence::wait();
        let facts = self.session.put(place, None)?.and_then(|entry| entry.definition.into_facts());
        let mut folders =
            facts.iter().filter(|own| own.is_managed).flat_map(|own| &own.files.paths);
        Ok(folders.try_for_each(|own| Storage::new(self.settings()).remove(own))?)
    }
}

/// ``format.`path` ``, unless the first part is more likely a database's name.
pub(crate) fn path_table(
    name: &[String],
    options: &std::collections::BTreeMap<String, String>,
) -> Option<Files> {
    let [format, path] = name else { return None };
    let files = Files {
        format: format.to_lowercase(),
        paths: vec![path.clone()],
        options: options.clone(),
    };
    (Format::named(format).is_ok() || path.contains('/')).then_some(files)
}

pub(super) fn partitions_last(fields: &Fields, partitioned_by: &[String]) -> Result<Fields> {
    if let Some(field) = fields.iter().duplicates_by(|field| field.name().to_lowercase()).next() {
        return Err(SqlError::new(
            "COLUMN_ALREADY_EXISTS",
            format!("The table has more than one column named `{}`.", field.name()),
        ));
    }
    if let Some(name) =
        partitioned_by.iter().find(|name| !fields.iter().any(|field| same_name(field.name(), name)))
    {
        return Err(SqlError::new(
            "COLUMN_NOT_DEFINED_IN_TABLE",
            format!("The table has no column `{name}` to be partitioned by."),
        ));
    }
    let place =
        |field: &&FieldRef| partitioned_by.iter().position(|name| same_name(name, field.name()));
    Ok(fields.iter().sorted_by_key(place).cloned().collect())
}
