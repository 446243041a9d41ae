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
    pub(crate) fn write(&self, own: &proto::WriteOperation) -> Result<()> {
        if own.bucket_by.is_some() || !own.sort_column_names.is_empty() {
            return Err(SparkError::unsupported("bucketBy and sortBy"));
        }
        let mode = match own.mode() {
            write_operation::SaveMode::Append => SaveMode::Append,
            write_operation::SaveMode::Overwrite => SaveMode::Overwrite,
            write_operation::SaveMode::Ignore => SaveMode::Ignore,
            _ => SaveMode::ErrorIfExists,
        };
        let frame = self.frame(&own.input)?;
        let mut table = self.definition(
            own.source.as_deref(),
            &own.options,
            &frame,
            own.partitioning_columns.clone(),
        );
        // As in Spark, plain files take no notice of it.
        if !own.clustering_columns.is_empty() && table.files.format == "delta" {
            return Err(SparkError::unsupported("clusterBy for a Delta table"));
        }
        let Some(SaveType::Table(target)) = &own.save_type else {
            table.files.paths.extend(if let Some(SaveType::Path(path)) = &own.save_type {
                Some(path.clone())
            } else {
                None
            });
            table.files.format =
                files(self.run, own.source.as_deref(), Vec::new(), &own.options).format;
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

    pub(crate) fn write_to(&self, own: &proto::WriteOperationV2) -> Result<()> {
        if !own.clustering_columns.is_empty() {
            return Err(SparkError::unsupported("clusterBy"));
        }
        let (name, frame) = (parse_table_name(&own.table_name)?, self.frame(&own.input)?);
        let partitioned_by = self
            .expressions(&own.partitioning_columns)?
            .into_iter()
            .map(|own| column_name(own).map(|parts| parts.concat()));
        let mut table = self.definition(
            own.provider.as_deref(),
            &own.options,
            &frame,
            partitioned_by.try_collect()?,
        );
        table.properties.extend(own.table_properties.clone());
        let mut insert = Insert {
            name: name.clone(),
            by_name: true,
            is_from_writer: true,
            options: table.files.options.clone(),
            ..Insert::default()
        };
        match own.mode() {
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
                    self.expressions(std::slice::from_ref(&own.overwrite_condition))?.pop()
            }
            Mode::OverwritePartitions => {
                insert.options.insert("partitionoverwritemode".into(), "dynamic".into());
                insert.overwrite = true;
            }
            _ => {}
        }
        self.run.insert(&insert, frame.relation())
    }

    pub(crate) fn merge_into(&self, own: &proto::MergeIntoTableCommand) -> Result<()> {
        let one = |bytes: &bytes::Bytes| {
            Ok::<_, SparkError>(self.expressions(std::slice::from_ref(bytes))?.remove(0))
        };
        let clause = |(when, bytes): (When, &bytes::Bytes)| {
            let Some(ExprType::MergeAction(own)) = decode::<proto::Expression>(bytes)?.expr_type
            else {
                return Err(malformed("it lacks an action"));
            };
            let assignments = own
                .assignments
                .iter()
                .map(|own| Ok::<_, SparkError>((column_name(one(&own.key)?)?, one(&own.value)?)));
            let action = match own.action_type() {
                ActionType::Delete => Action::Delete,
                ActionType::InsertStar | ActionType::UpdateStar => Action::Copy,
                _ => Action::Set(assignments.try_collect()?),
            };
            Ok(Clause { when, condition: own.condition.as_ref().map(one).transpose()?, action })
        };
        let all = [
            (When::Matched, &own.match_actions),
            (When::OnlyInSource, &own.not_matched_actions),
            (When::OnlyInTarget, &own.not_matched_by_source_actions),
        ];
        let clauses: Vec<_> = all
            .into_iter()
            .flat_map(|(when, each)| each.iter().map(move |own| (when, own)))
            .map(clause)
            .try_collect()?;
        if clauses.is_empty() {
            return Err(SparkError::new(
                "NO_MERGE_ACTION_SPECIFIED",
                "A merge needs at least one action.",
            ));
        }
        // With no source, it is an update or a delete.
        let source = (!own.source_table_plan.is_empty()).then(|| {
            let rows = self.frame(&own.source_table_plan)?.relation();
            let alias = rows.own_name().unwrap_or("source").to_owned();
            Ok::<_, SparkError>((rows, alias, one(&own.merge_condition)?))
        });
        let ((name, alias), evolves) =
            (parse_target(&own.target_table_name)?, own.with_schema_evolution);
        let change = Change { name, alias, source: source.transpose()?, clauses, evolves };
        self.run.execute(Statement::Change(change)).map(drop)
    }
}
