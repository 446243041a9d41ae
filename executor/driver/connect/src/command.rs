//! Requests that change something: statements, views, writes, functions and checkpoints.

use std::sync::Arc;

use arrow::datatypes::Schema;
use firesteel_functions::{schema, types};
use firesteel_sql::tree::{IfExists, Lifetime, Statement};
use firesteel_sql::{Result, SparkError, parse_table_name};
use prost::Message;

use crate::error::{decode, malformed, present, variant_name};
use crate::expression::python_function;
use crate::proto::command::CommandType;
use crate::proto::execute_plan_response::{ResponseType, SqlCommandResult};
use crate::proto::relation::RelType;
use crate::proto::{self, CachedRemoteRelation, CheckpointCommandResult};
use crate::relation::{Translator, table_function};
use crate::results;

impl Translator<'_> {
    /// Carries out a command, and gives its reply if it has one.
    pub fn command(&self, command: &proto::Command) -> Result<Option<ResponseType>> {
        let session = &self.client.session;
        match present(command.command_type.as_ref(), "a command")? {
            CommandType::SqlCommand(sql) => return self.sql_command(sql),
            CommandType::CheckpointCommand(checkpoint) => {
                let frame = self.frame(&checkpoint.relation)?;
                let folder = self.client.checkpoint_folder.lock().clone();
                let kept = self.run.analyse(match checkpoint.local {
                    true => self.run.local_checkpoint(&frame, checkpoint.eager)?,
                    false => self.run.checkpoint(&frame, folder, checkpoint.eager)?,
                })?;
                let relation =
                    Some(CachedRemoteRelation { relation_id: self.client.hold(kept).to_string() });
                return Ok(Some(ResponseType::CheckpointCommandResult(CheckpointCommandResult {
                    relation,
                })));
            }
            CommandType::GetResourcesCommand(_) => {
                return Ok(Some(ResponseType::GetResourcesCommandResult(Default::default())));
            }
            CommandType::RemoveCachedRemoteRelationCommand(removal) => {
                self.client.forget(
                    present(removal.relation.as_ref(), "a relation")?
                        .relation_id
                        .parse()
                        .map_err(malformed)?,
                );
            }
            CommandType::CreateDataframeView(view) => {
                let lifetime = if view.is_global { Lifetime::Global } else { Lifetime::Session };
                let if_exists = if view.replace { IfExists::Replace } else { IfExists::Fail };
                self.run.create_frame_view(
                    &parse_table_name(&view.name)?,
                    lifetime,
                    if_exists,
                    self.frame(&view.input)?,
                )?;
            }
            CommandType::RegisterFunction(function) => {
                session.register(&function.function_name, python_function(function)?)
            }
            CommandType::RegisterTableFunction(function) => {
                session.register(&function.function_name, table_function(function)?)
            }
            CommandType::WriteOperation(write) => self.write(write)?,
            CommandType::MergeIntoTableCommand(merge) => self.merge_into(merge)?,
            CommandType::WriteOperationV2(write) => self.write_to(write)?,
            other => {
                return Err(SparkError::unsupported(format!(
                    "the command {}",
                    variant_name(other)
                )));
            }
        }
        Ok(None)
    }

    /// Runs a statement and replies with its rows. A query is only parsed, since the client keeps
    /// its text and sends it again.
    fn sql_command(&self, command: &proto::SqlCommand) -> Result<Option<ResponseType>> {
        let (root, references) = match decode::<proto::Relation>(&command.input)?.rel_type {
            Some(RelType::WithRelations(query)) => {
                (decode::<proto::Relation>(&query.root)?.rel_type, query.references)
            }
            root => (root, Vec::new()),
        };
        let Some(RelType::Sql(sql)) = root else { return Err(malformed("it lacks a statement")) };
        let frame = match self.statement(&sql, &references)? {
            Statement::Query(_) => return Ok(None),
            other => self.run.analyse(self.outcome(other)?)?,
        };
        let (row, shape) = frame.row_type();
        let data = frame
            .local_rows()
            .map(|rows| results::stream(rows, &Arc::new(Schema::new(types::parts(&row).to_vec()))))
            .transpose()?;
        let rows =
            proto::LocalRelation { data, schema: Some(schema::to_json(&row, &shape).to_string()) };
        let relation =
            proto::Relation { rel_type: Some(RelType::LocalRelation(rows)), ..Default::default() }
                .encode_to_vec()
                .into();
        Ok(Some(ResponseType::SqlCommandResult(SqlCommandResult { relation })))
    }
}
