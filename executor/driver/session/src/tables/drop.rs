//! The statements that take a table's name or rows away: `DROP`, `RENAME TO` and `TRUNCATE`.

use std::collections::BTreeSet;
use std::sync::Arc;

use firesteel_sql::tree::{DataSource, Insert, Lifetime, ObjectKind, Partition};
use firesteel_sql::{Result, SparkError};
use firesteel_storage::{FileWrite, Location};

use super::TABLE_CHANGED;
use super::location::only_path;
use crate::Run;
use crate::names::GLOBAL_TEMP;
use crate::names::{Ident, not_found};
use crate::views::check_altered;
use firesteel_catalog::{Entry, Move, TableIdent, TableMetadata, already_exists};

impl Run<'_> {
    /// As in Spark, `DROP TABLE` drops a view too.
    pub(crate) fn drop(&self, name: &[String], kind: ObjectKind, if_exists: bool) -> Result<()> {
        let is_dropped = match self.try_find(name)?.map(|(ident, _)| ident) {
            Some(Ident::Temporary(view)) => self.drop_temporary_view(&view, Lifetime::Session)?,
            Some(Ident::Global(view)) => self.drop_temporary_view(&view, Lifetime::Global)?,
            Some(Ident::Catalog(ident)) => self.drop_entry(&ident, kind)?,
            None => false,
        };
        if is_dropped || if_exists { Ok(()) } else { Err(not_found(name)) }
    }

    /// Drops whatever has the name now, with a managed table's files. Says whether anything had it.
    pub(crate) fn drop_entry(&self, ident: &TableIdent, kind: ObjectKind) -> Result<bool> {
        self.change_entry(ident, |claim| {
            let Some(entry) = claim.entry() else { return Ok(false) };
            if kind == ObjectKind::View && entry.table().is_some() {
                let message =
                    format!("DROP VIEW needs a view, but {ident} is a table. Use DROP TABLE.");
                return Err(SparkError::new("WRONG_COMMAND_FOR_OBJECT_TYPE", message));
            }
            claim.store(None)?;
            self.forget_table(ident);
            self.session.uncache_table(&Ident::Catalog(ident.clone()));
            entry.table().map_or(Ok(()), |table| self.remove_files(table)).map(|()| true)
        })
    }

    /// Removes a managed table's folder, and nothing of an external table.
    pub(super) fn remove_files(&self, table: &TableMetadata) -> Result<()> {
        if !table.is_managed || table.is_held() {
            return Ok(());
        }
        let removed = self.storage(&table.files).remove(only_path(&table.files)?);
        self.changes().record(&self.targets(&table.files));
        Ok(removed?)
    }

    /// Removes the files of these folders of a table of plain files, all or none.
    pub(super) fn empty_folders(
        &self,
        table: &TableMetadata,
        folders: BTreeSet<String>,
    ) -> Result<()> {
        let (storage, path) = (self.storage(&table.files), only_path(&table.files)?);
        let emptied = FileWrite::clear(&storage, path, folders, self.settings());
        self.changes().record(&self.targets(&table.files));
        Ok(emptied?)
    }

    /// A table that was cached is cached under its new name.
    pub(crate) fn rename(&self, name: &[String], kind: ObjectKind, to: &[String]) -> Result<()> {
        let (ident, definition) = self.find(name)?;
        if let (Ident::Catalog(view), ObjectKind::View, None) = (&ident, kind, definition.table()) {
            self.require_readable(view)?;
        }
        let level = self.cached_table(&ident)?.and_then(|it| self.session.storage_level(&it.frame));
        let new_name = match (&ident, to) {
            (Ident::Catalog(from), _) => {
                let qualified = [from.namespace.levels(), to].concat();
                let to = self.table_ident(if to.len() == 1 { &qualified } else { to })?;
                self.rename_entry(name, kind, from, &to)?;
                to.parts()
            }
            (Ident::Temporary(from), [to]) => {
                self.rename_view(&ident, from, to).map(|()| vec![to.clone()])?
            }
            (Ident::Global(from), [.., to]) => {
                self.rename_view(&ident, from, to).map(|()| vec![GLOBAL_TEMP.into(), to.clone()])?
            }
            _ => {
                let message = "A temporary view's new name cannot have a database.";
                return Err(SparkError::new("RENAME_TEMP_VIEW_WITH_DATABASE", message));
            }
        };
        self.session.uncache_table(&ident);
        level.map_or(Ok(()), |level| self.cache_table(new_name, Some(level), false))
    }

    fn rename_view(&self, ident: &Ident, from: &str, to: &str) -> Result<()> {
        self.temporary_views(ident, |views| {
            if views.contains_key(&to.to_lowercase()) {
                return Err(already_exists(format!("The temporary view `{to}`")));
            }
            let mut view = views.remove(from).ok_or_else(|| not_found(&[from.to_owned()]))?;
            view.name = to.to_owned();
            views.insert(to.to_lowercase(), view);
            Ok(())
        })
    }

    fn rename_entry(
        &self,
        name: &[String],
        kind: ObjectKind,
        from: &TableIdent,
        to: &TableIdent,
    ) -> Result<()> {
        self.change_entry(from, |claim| {
            let mut definition = claim.entry().cloned().ok_or_else(|| not_found(name))?;
            check_altered(name, kind, &definition.clone().into())?;
            self.require_database(&to.namespace)?;
            if self.catalog.load(to)?.is_some() {
                return Err(already_exists(to));
            }
            let mut folder = None;
            if let Entry::Table(table) = &mut definition
                && let Some(moved) = self.move_of(table, to)?
            {
                Arc::make_mut(table).files.paths = vec![moved.to.to_string()];
                folder = Some(moved);
            }
            let paths = folder.iter().flat_map(|it| [it.from.to_string(), it.to.to_string()]);
            let format =
                definition.table().map(|table| table.files.format.clone()).unwrap_or_default();
            let moved = DataSource { format, paths: paths.collect(), ..DataSource::default() };
            let renamed = claim.rename(to, definition, folder);
            self.changes().record(&self.targets(&moved));
            [from, to].into_iter().for_each(|ident| self.forget_table(ident));
            renamed
        })
    }

    /// On a file system a managed table's folder follows its name. An object store cannot move one.
    fn move_of(&self, table: &TableMetadata, to: &TableIdent) -> Result<Option<Move>> {
        let root = self.tables_folder()?.filter(|root| root.bucket().is_none());
        let Some(root) = root.filter(|_| table.is_managed && !table.is_held()) else {
            return Ok(None);
        };
        let from = Location::parse(only_path(&table.files)?)?;
        if from.below(&root).is_none() || from == firesteel_catalog::table_folder(&root, to)? {
            return Ok(None);
        }
        let files =
            DataSource { paths: vec![self.managed_folder(&root, to)?], ..DataSource::default() };
        self.require_empty(&files, true)?;
        Ok(Some(Move { from, to: Location::parse(only_path(&files)?)? }))
    }

    /// Removes a managed table's rows, or those of some partitions. The partitions themselves stay.
    pub(crate) fn truncate(&self, name: &[String], partition: &Partition) -> Result<()> {
        self.retrying(TABLE_CHANGED, || {
            let handle = self.real_table(name, "TRUNCATE TABLE")?;
            if !handle.table.is_managed {
                let message = format!(
                    "`{}` is an external table, whose rows are not the catalog's to remove. Use \
                     INSERT OVERWRITE.",
                    name.join("`.`")
                );
                return Err(SparkError::new("CANNOT_TRUNCATE_EXTERNAL_TABLE", message));
            }
            let layout = self.layout(&handle)?;
            let spec = self.partition_spec(partition, &layout)?;
            if spec.is_complete && spec.among(&self.partitions(&handle)?).is_empty() {
                return Err(spec.not_found());
            }
            match self.capabilities(&handle.table.files)?.keeps_definition {
                _ if handle.table.is_held() => {
                    let held = self.held_outside(&handle, &[spec])?;
                    self.rewrite_held(&handle, |table| table.held = held)
                }
                false => self.update_table(&handle, |table| {
                    let folders = match layout.partitioned_by[..] {
                        [] => BTreeSet::from([String::new()]),
                        _ => spec.among(&self.folders(table)?),
                    };
                    self.empty_folders(table, folders)
                }),
                true => {
                    let (overwrite, replace_where) = (true, spec.condition());
                    let insert =
                        Insert { overwrite, replace_where, is_static: true, ..Insert::default() };
                    let nothing = self.analyse(self.rows_of(&handle)?.limit(0))?;
                    self.insert_into(&handle, &insert, &nothing)
                }
            }
        })
    }
}
