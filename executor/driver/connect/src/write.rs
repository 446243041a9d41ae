//! `df.write`, `df.writeTo` and `df.mergeInto`.

use std::collections::HashMap;
use std::sync::Arc;

use firesteel_session::{Save, SaveMode};
use firesteel_sql::tree::{
    Action, Change, Clause, Expression, ExpressionKind, IfExists, Insert, Statement,
    TableDefinition, When,
};
use firesteel_sql::{Frame, Result, SparkError, parse_table_name, parse_target};
use itertools::Itertools;

use crate::error::{decode, malformed};
use crate::proto;
use crate::proto::expression::ExprType;
use crate::proto::merge_action::ActionType;
use crate::proto::write_operation::save_table::TableSaveMethod;
use crate::proto::write_operation::{self, SaveType};
use crate::proto::write_operation_v2::Mode;
use crate::relation::{Translator, files};

fn column_name(column: Expression) -> Result<Vec<String>> {
    match column.kind {
        ExpressionKind::Name(parts) | ExpressionKind::OfFrame { parts, .. } => Ok(parts),
        _ => Err(SparkError::unsupported("anything but a column's name here")),
    }
}

impl Translator<'_> {
    pub(crate) fn write(&self, operation: &proto::WriteOperation) -> Result<()> {
        if operation.bucket_by.is_some() || !operation.sort_column_names.is_empty() {
            return Err(SparkError::unsupported("bucketBy and sortBy"));
        }
        let mode = match operation.mode() {
            write_operation::SaveMode::Append => SaveMode::Append,
            write_operation::SaveMode::Overwrite => SaveMode::Overwrite,
            write_operation::SaveMode::Ignore => SaveMode::Ignore,
            _ => SaveMode::ErrorIfExists,
        };
        let frame = self.frame(&operation.input)?;
        let mut table = self.definition(
            operation.source.as_deref(),
            &operation.options,
            &frame,
            operation.partitioning_columns.clone(),
        );
        if !operation.clustering_columns.is_empty() {
            self.run.check_clustering(&table.files)?;
        }
        let Some(SaveType::Table(target)) = &operation.save_type else {
            table.files.paths.extend(if let Some(SaveType::Path(path)) = &operation.save_type {
                Some(path.clone())
            } else {
                None
            });
            table.files.format =
                files(self.run, operation.source.as_deref(), Vec::new(), &operation.options).format;
            return self.run.save(&frame, &Save::new(table.files, mode, table.partitioned_by));
        };
        let name = parse_table_name(&target.table_name)?;
        if target.save_method() != TableSaveMethod::InsertInto {
            return self.run.save_as_table(&name, mode, &table);
        }
        if !table.partitioned_by.is_empty() {
            let message =
                "insertInto takes no partitionBy, since the table has its partition columns.";
            return Err(SparkError::new("PARTITION_BY_NOT_ALLOWED_WITH_INSERT_INTO", message));
        }
        let (overwrite, options) = (mode == SaveMode::Overwrite, table.files.options);
        self.run.insert(&Insert { name, overwrite, options, ..Insert::default() }, frame.relation())
    }

    /// Its format is empty if the writer names none.
    fn definition(
        &self,
        format: Option<&str>,
        options: &HashMap<String, String>,
        rows: &Arc<Frame>,
        partitioned_by: Vec<String>,
    ) -> TableDefinition {
        let mut files = files(self.run, format, Vec::new(), options);
        if format.is_none_or(str::is_empty) {
            files.format.clear();
        }
        TableDefinition {
            files,
            partitioned_by,
            query: Some(rows.relation()),
            ..TableDefinition::default()
        }
    }

    pub(crate) fn write_to(&self, operation: &proto::WriteOperationV2) -> Result<()> {
        if !operation.clustering_columns.is_empty() {
            return Err(SparkError::unsupported("clusterBy"));
        }
        let (name, frame) =
            (parse_table_name(&operation.table_name)?, self.frame(&operation.input)?);
        let partitioned_by = self
            .expressions(&operation.partitioning_columns)?
            .into_iter()
            .map(|column| column_name(column).map(|parts| parts.concat()));
        let mut table = self.definition(
            operation.provider.as_deref(),
            &operation.options,
            &frame,
            partitioned_by.try_collect()?,
        );
        table.properties.extend(operation.table_properties.clone());
        let mut insert = Insert {
            name: name.clone(),
            by_name: true,
            is_from_writer: true,
            options: table.files.options.clone(),
            ..Insert::default()
        };
        match operation.mode() {
            Mode::Create => return self.run.create_table(&name, IfExists::Fail, table),
            Mode::Replace => {
                return self
                    .run
                    .summary(&name)
                    .and_then(|_| self.run.create_table(&name, IfExists::Replace, table));
            }
            Mode::CreateOrReplace => return self.run.create_table(&name, IfExists::Replace, table),
            Mode::Overwrite => {
                insert.replace_where =
                    self.expressions(std::slice::from_ref(&operation.overwrite_condition))?.pop()
            }
            Mode::OverwritePartitions => {
                insert.options.insert("partitionoverwritemode".into(), "dynamic".into());
                insert.overwrite = true;
            }
            _ => {}
        }
        self.run.insert(&insert, frame.relation())
    }

    pub(crate) fn merge_into(&self, command: &proto::MergeIntoTableCommand) -> Result<()> {
        let one = |bytes: &bytes::Bytes| {
            Ok::<_, SparkError>(self.expressions(std::slice::from_ref(bytes))?.remove(0))
        };
        let clause = |(when, bytes): (When, &bytes::Bytes)| {
            let Some(ExprType::MergeAction(clause)) = decode::<proto::Expression>(bytes)?.expr_type
            else {
                return Err(malformed("it lacks an action"));
            };
            let assignments = clause.assignments.iter().map(|assignment| {
                Ok::<_, SparkError>((column_name(one(&assignment.key)?)?, one(&assignment.value)?))
            });
            let action = match clause.action_type() {
                ActionType::Delete => Action::Delete,
                ActionType::InsertStar | ActionType::UpdateStar => Action::Copy,
                _ => Action::Set(assignments.try_collect()?),
            };
            Ok(Clause { when, condition: clause.condition.as_ref().map(one).transpose()?, action })
        };
        let all = [
            (When::Matched, &command.match_actions),
            (When::OnlyInSource, &command.not_matched_actions),
            (When::OnlyInTarget, &command.not_matched_by_source_actions),
        ];
        let clauses: Vec<_> = all
            .into_iter()
            .flat_map(|(when, each)| each.iter().map(move |clause| (when, clause)))
            .map(clause)
            .try_collect()?;
        if clauses.is_empty() {
            return Err(SparkError::new(
                "NO_MERGE_ACTION_SPECIFIED",
                "A merge needs at least one action.",
            ));
        }
        // With no source, it is an update or a delete.
        let source = (!command.source_table_plan.is_empty()).then(|| {
            let rows = self.frame(&command.source_table_plan)?.relation();
            let alias = rows.own_name().unwrap_or("source").to_owned();
            Ok::<_, SparkError>((rows, alias, one(&command.merge_condition)?))
        });
        let ((name, alias), evolves) =
            (parse_target(&command.target_table_name)?, command.with_schema_evolution);
        let change = Change { name, alias, source: source.transpose()?, clauses, evolves };
        self.run.execute(Statement::Change(change)).map(drop)
    }
}
