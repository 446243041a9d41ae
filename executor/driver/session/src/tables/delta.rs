//! Appending to a Delta table and overwriting it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Fields;
use datafusion_common::DataFusionError;
use firesteel_functions::types::same_name;
use firesteel_settings::known;
use firesteel_sql::plan::LocalTable;
use firesteel_sql::tree::{
    Expression, FieldMatch, FrameOperation, Relation, RelationKind, TableDefinition,
};
use firesteel_sql::{Frame, Position, Result, SparkError, compose, parse_expression};
use firesteel_storage::delta::{Change, Content, Log, Operation, Version};
use firesteel_storage::{Options, Replace, SaveMode};

use super::conform::Rules;
use super::handle::options;
use super::location::only_path;
use super::read::delta_rows;
use super::save::Committer;
use super::{Save, declared_row, plain_fields, tables_of};
use crate::{Run, changes, positional, source};

/// The column of a target's rows that says where they lie.
pub(super) const FILE: &str = "__file";
/// The condition of a write that conflicts with another. It is done again from the new version.
pub(super) const CONFLICT: &str = "DELTA_CONCURRENT_WRITE";

/// One run of a write to a table that exists.
pub(super) struct Rewrite<'a> {
    pub read: &'a Version,
    /// The version's, and then any new ones.
    pub columns: &'a Fields,
    pub options: Options,
    pub committer: Committer<'a>,
}

/// The files of a version, as rows.
pub(super) struct Target<'a> {
    pub columns: &'a Fields,
    pub content: Content,
}

impl Target<'_> {
    pub fn rows(&self) -> Relation {
        delta_rows(self.content.table.clone(), &self.content, self.columns, Some(FILE))
    }

    pub fn only(&self, paths: &HashSet<String>) -> Self {
        Self { content: self.content.only(paths), columns: self.columns }
    }
}

/// The table's columns, and then those that only `rows` has.
pub(super) fn widened(table: &Fields, rows: &Frame) -> Fields {
    let given = rows.table_columns();
    let new = given.iter().filter(|it| !table.iter().any(|old| same_name(old.name(), it.name())));
    table.iter().chain(new).cloned().collect()
}

impl Run<'_> {
    /// Creates or replaces the table of a definition, or checks the one that is at its path.
    pub(super) fn define_delta(
        &self,
        definition: &TableDefinition,
        mode: SaveMode,
        rows: Option<&Arc<Frame>>,
        committer: Committer,
    ) -> Result<()> {
        let TableDefinition { files, partitioned_by, properties, schema, .. } = definition.clone();
        let log = Log::new(only_path(&files)?, &mut options(&files), self.settings())?;
        let mut save = Save { properties, ..Save::new(files, mode, partitioned_by) };
        let is_partial = super::create::overwrites_in_part(&save.target);
        if mode == SaveMode::Overwrite && !is_partial {
            save.target.options.insert("overwriteschema".into(), "true".into());
            save.target.options.insert("partitionoverwritemode".into(), "static".into());
        }
        if let Some(rows) = rows {
            return self.write(rows, &save, committer);
        }
        match (schema, log.latest()?) {
            (Some(columns), None) => {
                let (definition, properties) = ((columns, save.partitioned_by), save.properties);
                let define = || Ok(log.define(None, definition, properties, self.settings())?);
                committer(BTreeSet::new(), Box::new(define))
            }
            (Some(columns), Some(_)) if mode == SaveMode::Overwrite => {
                let row = declared_row(&columns);
                let nothing = source(LocalTable(RecordBatch::new_empty(positional(&row.0))), row);
                self.write(&self.analyse(nothing)?, &save, committer)
            }
            (Some(columns), Some(found))
                if plain_fields(&columns) != plain_fields(&found.columns()?)
                    && mode != SaveMode::Ignore =>
            {
                let message = "The Delta table that is there has other columns.";
                Err(SparkError::new("DELTA_CREATE_TABLE_SCHEME_MISMATCH", message))
            }
            _ => Ok(log.existing().map(drop)?),
        }
    }

    pub(super) fn save_delta(
        &self,
        frame: &Arc<Frame>,
        save: &Save,
        committer: Committer,
    ) -> Result<()> {
        self.retrying(CONFLICT, || self.save_delta_once(frame, save, committer))
    }

    fn save_delta_once(&self, frame: &Arc<Frame>, save: &Save, committer: Committer) -> Result<()> {
        let mut destination = save.destination(frame);
        let log = Log::new(only_path(&save.target)?, &mut destination.options, self.settings())?;
        let read = log.latest()?;
        if let Some(read) = &read {
            let (own, asked) = (read.partition_columns(), &save.partitioned_by);
            if !asked.is_empty()
                && !own
                    .iter()
                    .map(|own| own.to_lowercase())
                    .eq(asked.iter().map(|own| own.to_lowercase()))
            {
                let message = format!(
                    "The table is partitioned by ({}), not ({}).",
                    own.join(", "),
                    asked.join(", ")
                );
                return Err(SparkError::new("DELTA_METADATA_MISMATCH", message));
            }
            destination.partitioned_by = own.to_vec();
        }
        let replace = Replace::chosen(save.fixed.clone(), &mut destination, self.settings())?;
        let mut options = destination.options;
        let merges =
            options.flag_or("mergeSchema", self.settings(), known::DELTA_MERGES_SCHEMAS)?;
        let (overwrites_schema, written) =
            (options.flag("overwriteSchema")? == Some(true), options.take("replaceWhere"));
        let condition = written
            .map(|own| parse_expression(&own, Position::NOWHERE))
            .transpose()?
            .or(save.replace_where.clone());
        let Some(read) = read else {
            let definition = (widened(&Fields::empty(), frame), destination.partitioned_by);
            let Some(write) =
                log.begin(None, definition, save.properties.clone(), options, self.settings())?
            else {
                return Ok(());
            };
            let manifests = self.stage(frame, write.spec.clone(), &save.partitioned_by, None)?;
            let change =
                if save.mode == SaveMode::Append { Change::Nothing } else { Change::Everything };
            let commit = || Ok(write.commit(&manifests, Operation::Write, &change)?);
            return committer(BTreeSet::new(), Box::new(commit));
        };
        match save.mode {
            SaveMode::Ignore => return Ok(()),
            SaveMode::ErrorIfExists if !read.has_made(&options)? => {
                let message = format!(
                    "{} already exists. Set the mode to append or overwrite.",
                    destination.path
                );
                return Err(SparkError::new("DELTA_PATH_EXISTS", message));
            }
            _ => {}
        }
        let known = read.columns()?;
        let columns = widened(&known, frame);
        let is_same = || {
            plain_fields(&known)
                .iter()
                .map(|own| (own.name().as_str(), own.data_type()))
                .eq(frame.columns().map(|(name, own, _)| (name, own)))
        };
        if overwrites_schema && save.mode == SaveMode::Overwrite && !is_same() {
            return Err(SparkError::unsupported(
                "overwriteSchema with other columns. Add columns with mergeSchema, or write a new table",
            ));
        }
        if let Some(new) = columns.get(known.len()).filter(|_| !merges) {
            let message = format!(
                "The table has no column `{}`. Set the option mergeSchema to add it.",
                new.name()
            );
            return Err(SparkError::new("DELTA_METADATA_MISMATCH", message));
        }
        let by_name = FieldMatch::NameOrNull;
        let rules = Rules { columns: by_name, fields: by_name, policy: save.policy };
        let rows = self.conformed(frame, &columns, rules)?;
        let rewrite = Rewrite { read: &read, columns: &columns, options, committer };
        let change = match (save.mode, condition, replace) {
            (SaveMode::Overwrite, Some(condition), _) => {
                return self.replace_where(rewrite, &rows, condition);
            }
            (SaveMode::Overwrite, _, Replace::Written) => Change::Partitions,
            (SaveMode::Overwrite, ..) => Change::Everything,
            _ => Change::Nothing,
        };
        self.commit_delta(rewrite, &rows, Operation::Write, &change)
    }

    fn replace_where(
        &self,
        rewrite: Rewrite,
        rows: &Arc<Frame>,
        condition: Expression,
    ) -> Result<()> {
        let Rewrite { read, columns, .. } = rewrite;
        let known = read.columns()?;
        let touched_in = |content| {
            self.files_of(
                Target { columns: &known, content }
                    .rows()
                    .then(FrameOperation::Filter(condition.clone())),
            )
        };
        let target = Target { columns: &known, content: read.content()? };
        let touched = touched_in(target.content.clone())?;
        let others = super::held::without(target.only(&touched).rows(), condition.clone())?;
        let others = self.analyse(others.select((0..known.len()).map(Expression::column)))?;
        let kept = self.conformed(&others, columns, Rules::UNCHANGED)?;
        let check = "CASE WHEN :a THEN true ELSE raise_error('[DELTA_REPLACE_WHERE_MISMATCH] A row does not meet the condition of replaceWhere.') END";
        let checked =
            rows.relation().then(FrameOperation::Filter(compose(check, [condition.clone()])?));
        let all = self.analyse(Relation::union(vec![kept.relation(), checked]))?;
        let affects = |added| Ok(!touched_in(added).map_err(DataFusionError::from)?.is_empty());
        self.commit_delta(
            rewrite,
            &all,
            Operation::Write,
            &Change::Files(touched.clone(), &affects),
        )
    }

    /// The files that a target's rows come from.
    pub(super) fn files_of(&self, rows: Relation) -> Result<HashSet<String>> {
        let paths =
            rows.select([parse_expression(&format!("{FILE}.file_path"), Position::NOWHERE)?]);
        let batches = self.collect(&*self.analyse(RelationKind::Distinct(paths.into()).into())?)?;
        Ok(batches
            .iter()
            .flat_map(|own| own.column(0).as_string_view())
            .flatten()
            .map(str::to_owned)
            .collect())
    }

    /// Whether the query reads the table, other than through a [`Target`].
    pub(super) fn reads_delta(&self, rows: &Frame, log: &Log) -> Result<bool> {
        let root = changes::Target::Path(log.root().clone());
        Ok(tables_of(&rows.plan, &|_| None)?.iter().any(|table| table.targets.contains(&root)))
    }

    /// Stages and commits `rows`, which have exactly the rewrite's columns.
    pub(super) fn commit_delta(
        &self,
        Rewrite { read, columns, options, committer }: Rewrite,
        rows: &Frame,
        operation: Operation,
        change: &Change,
    ) -> Result<()> {
        let (log, definition) = (read.log(), (columns.clone(), read.partition_columns().to_vec()));
        let write =
            log.begin(Some(read), definition, Default::default(), options, self.settings())?;
        let Some(mut write) = write else { return Ok(()) };
        write.reads_table = self.reads_delta(rows, log)?;
        let manifests = self.stage(rows, write.spec.clone(), read.partition_columns(), None)?;
        committer(BTreeSet::new(), Box::new(|| Ok(write.commit(&manifests, operation, change)?)))
    }
}
