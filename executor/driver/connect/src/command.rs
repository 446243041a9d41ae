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
    pub fn command(&self, command: &proto::Command) -> Result<Option<ResponseType>> {
        let session = &self.client.session;
        match present(command.command_type.as_ref(), "a command")? {
            CommandType::SqlCommand(own) => return self.sql_command(own),
            CommandType::CheckpointCommand(own) => {
                let frame = self.frame(&own.relation)?;
                let folder = self.client.checkpoint_folder.lock().clone();
                let kept = self.run.analyse(match own.local {
                    true => self.run.local_checkpoint(&frame, own.eager)?,
                    false => self.run.checkpoint(&frame, folder, own.eager)?,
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
            CommandType::RemoveCachedRemoteRelationCommand(own) => {
                self.client.forget(
                    present(own.relation.as_ref(), "a relation")?
                        .relation_id
                        .parse()
                        .map_err(malformed)?,
                );
            }
            CommandType::CreateDataframeView(own) => {
                let lifetime = if own.is_global { Lifetime::Global } else { Lifetime::Session };
                let if_exists = if own.replace { IfExists::Replace } else { IfExists::Fail };
                self.run.create_frame_view(
                    &parse_table_name(&own.name)?,
                    lifetime,
                    if_exists,
                    self.frame(&own.input)?,
                )?;
            }
            CommandType::RegisterFunction(own) => {
                session.register(&own.function_name, python_function(own)?)
            }
            CommandType::RegisterTableFunction(own) => {
                session.register(&own.function_name, table_function(own)?)
            }
            CommandType::WriteOperation(own) => self.write(own)?,
            CommandType::MergeIntoTableCommand(own) => self.merge_into(own)?,
            CommandType::WriteOperationV2(own) => self.write_to(own)?,
            other => {
                return Err(SparkError::unsupported(format!(
                    "the command {}",
                    variant_name(other)
                )));
            }
        }
        Ok(None)
    }

    /// The client keeps a query as its text. Of any other statement it keeps the rows.
    fn sql_command(&self, own: &proto::SqlCommand) -> Result<Option<ResponseType>> {
        let (root, references) = match decode::<proto::Relation>(&own.input)?.rel_type {
            Some(RelType::WithRelations(own)) => {
                (decode::<proto::Relation>(&own.root)?.rel_type, own.references)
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
