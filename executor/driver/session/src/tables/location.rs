//! Where a table's files lie.

use std::collections::{BTreeMap, HashSet};

use firesteel_settings::known;
use firesteel_sql::tree::DataSource;
use firesteel_sql::{Result, SparkError};
use firesteel_storage::{Location, Options, Storage};

use crate::Run;
use firesteel_catalog::{TableIdent, database_folder, table_folder};

pub(super) fn only_path(files: &DataSource) -> Result<&str> {
    Ok(firesteel_storage::table::only_path(&files.paths)?)
}

impl Run<'_> {
    /// ``format.`path` ``, unless the first part is more likely a database's name.
    pub(crate) fn path_table(
        &self,
        name: &[String],
        options: &BTreeMap<String, String>,
    ) -> Option<DataSource> {
        let [format, path] = name else { return None };
        let (paths, options) = (vec![path.clone()], options.clone());
        let files = DataSource { format: format.to_lowercase(), paths, options };
        let is_plain = self.capabilities(&files).is_ok_and(|able| !able.keeps_definition);
        (is_plain || path.contains('/')).then_some(files)
    }

    /// The folder that holds managed tables' folders. With none, the executors hold their rows.
    pub(crate) fn tables_folder(&self) -> Result<Option<Location>> {
        let transient = || self.settings().text(known::TABLES_FOLDER).map(Location::parse);
        let lasting = self.session.application.warehouse.get().cloned();
        Ok(lasting.map(Ok).or_else(transient).transpose()?)
    }

    /// How to reach the files, with any keys among their options.
    pub(super) fn storage(&self, files: &DataSource) -> Storage {
        Storage::with_options(self.settings(), &mut Options::from_iter(&files.options))
    }

    /// The folder for a new managed table: Spark's, unless a renamed table still has that one.
    pub(super) fn managed_folder(&self, root: &Location, ident: &TableIdent) -> Result<String> {
        let mut taken = HashSet::new();
        for database in self.catalog.namespaces()? {
            for (name, entry) in self.catalog.entries(&database)? {
                let is_other = (&database, &name) != (&ident.namespace, &ident.name);
                let table = entry.table().filter(|table| table.is_managed && is_other);
                taken.extend(table.into_iter().flat_map(|table| table.files.paths.clone()));
            }
        }
        let usual = table_folder(root, ident)?.to_string();
        let numbered = (2..).map(|number| format!("{usual}-{number}"));
        let mut candidates = std::iter::once(usual.clone()).chain(numbered);
        Ok(candidates.find(|folder| !taken.contains(folder)).unwrap_or_default())
    }

    /// As in Spark, a relative `LOCATION` lies in the folder of the table's database. Where only the
    /// working folder has such files, a table that `adopts` them takes those, and any other is refused.
    pub(super) fn external_folder(
        &self,
        files: &DataSource,
        ident: &TableIdent,
        adopts: bool,
    ) -> Result<String> {
        let path = only_path(files)?;
        let (as_written, is_relative) = (Location::parse(path)?, Location::is_relative(path));
        let Some(root) = self.tables_folder()?.filter(|_| is_relative) else {
            return Ok(as_written.to_string());
        };
        let within =
            Location::parse(&format!("{}/{path}", database_folder(&root, &ident.namespace)?))?;
        let storage = self.storage(files);
        if !storage.exists(&as_written)? || storage.exists(&within)? {
            return Ok(within.to_string());
        }
        let message = format!(
            "A table's relative location means {within}, which does not exist, but {as_written} \
             does. Give the one that you mean as an absolute path."
        );
        adopts
            .then(|| as_written.to_string())
            .ok_or_else(|| SparkError::new("INVALID_PATH", message))
    }

    /// Refuses a folder that holds more than what writes are staging there.
    pub(super) fn require_empty(&self, files: &DataSource, is_managed: bool) -> Result<()> {
        let folder = only_path(files)?;
        if self.storage(files).is_empty(&Location::parse(folder)?)? {
            return Ok(());
        }
        let remedy = match is_managed {
            true => {
                "If an earlier run left them, remove them, or call enableHiveSupport() or set \
                     spark.sql.warehouse.dir so that its tables are remembered."
            }
            false => "Set the mode to overwrite, or create the table over them and then insert.",
        };
        let message =
            format!("A new table needs an empty folder, and {folder} has files. {remedy}");
        Err(SparkError::new("LOCATION_ALREADY_EXISTS", message))
    }
}
