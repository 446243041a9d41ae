//! Where a DataFrame's rows come from: files, tables, functions and the client's own data.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, Field};
use bytes::Bytes;
use firesteel_functions::{Shape, interchange, types};
use firesteel_session::{Run, positional, source};
use firesteel_settings::known;
use firesteel_sql::plan::LocalTable;
use firesteel_sql::tree::{Call, DataSource, Expression, PythonFunction, Relation, RelationKind};
use firesteel_sql::{Result, SparkError, parse_table_name, parse_type};
use itertools::Itertools;

use super::Translator;
use crate::error::{malformed, present};
use crate::proto::common_inline_user_defined_table_function::Function;
use crate::proto::read::ReadType;
use crate::proto::{self, CommonInlineUserDefinedTableFunction};

/// What a reader or a writer is aimed at, in the session's default format unless one is given. The
/// option `path` counts as a path.
pub fn files(
    run: &Run,
    format: Option<&str>,
    mut paths: Vec<String>,
    options: &HashMap<String, String>,
) -> DataSource {
    let format = format
        .filter(|format| !format.is_empty())
        .or(run.settings().text(known::DEFAULT_FORMAT))
        .unwrap_or_default();
    let mut options: std::collections::BTreeMap<_, _> =
        options.iter().map(|(key, value)| (key.to_lowercase(), value.clone())).collect();
    paths.extend(options.remove("path"));
    DataSource { format: format.to_lowercase(), paths, options }
}

pub fn range(range: &proto::Range) -> Relation {
    let bounds = [range.start(), range.end, range.step]
        .into_iter()
        .chain(range.num_partitions.map(i64::from));
    let call = Call {
        name: "range".to_owned(),
        arguments: bounds.map(Expression::literal).collect(),
        ..Call::default()
    };
    RelationKind::TableFunction(call.into()).into()
}

pub fn table_function(
    message: &CommonInlineUserDefinedTableFunction,
) -> Result<Arc<PythonFunction>> {
    let Function::PythonUdtf(udtf) = present(message.function.as_ref(), "a function")?;
    Ok(Arc::new(PythonFunction {
        name: message.function_name.clone(),
        kind: udtf.eval_type,
        command: udtf.command[..].into(),
        python_version: udtf.python_ver.clone(),
        returns: udtf.return_type.as_ref().map(crate::types::read).transpose()?,
        deterministic: message.deterministic,
    }))
}

fn parse_row(schema: &str) -> Result<(DataType, Shape)> {
    let (row, shape) = parse_type(schema)?;
    Ok(match types::is_struct(&row) {
        true => (row, shape),
        false => {
            (types::structure([("value".to_owned(), row)]), Shape::new(false).with_parts([shape]))
        }
    })
}

impl Translator<'_> {
    pub(super) fn read(&self, read: proto::Read) -> Result<Relation> {
        match present(read.read_type, "a source")? {
            _ if read.is_streaming => Err(SparkError::unsupported("streaming")),
            ReadType::NamedTable(table) if table.options.is_empty() => {
                Ok(RelationKind::Table(parse_table_name(&table.unparsed_identifier)?).into())
            }
            ReadType::NamedTable(table) => {
                let options = table.options.iter().map(|(name, value)| {
                    (name.to_lowercase(), Expression::literal(value.as_str()))
                });
                Ok(RelationKind::TableWith(
                    parse_table_name(&table.unparsed_identifier)?,
                    options.collect(),
                )
                .into())
            }
            ReadType::DataSource(data_source) => {
                let schema = data_source
                    .schema
                    .as_deref()
                    .filter(|schema| !schema.is_empty())
                    .map(parse_row)
                    .transpose()?;
                let fields = schema.map(|(row, shape)| shape.declare(&row));
                self.run.read(
                    files(
                        self.run,
                        data_source.format.as_deref(),
                        data_source.paths,
                        &data_source.options,
                    ),
                    fields,
                    data_source.predicates,
                )
            }
        }
    }

    pub(super) fn parse(&self, parse: &proto::Parse) -> Result<Relation> {
        let format = match parse.format() {
            proto::parse::ParseFormat::Csv => "csv",
            proto::parse::ParseFormat::Json => "json",
            _ => return Err(SparkError::unsupported("reading XML")),
        };
        let schema = parse
            .schema
            .as_ref()
            .map(crate::types::read)
            .transpose()?
            .map(|(row, _)| types::parts(&row).into());
        self.run.parse_lines(
            &self.frame(&parse.input)?,
            format,
            files(self.run, None, Vec::new(), &parse.options).options,
            schema,
        )
    }

    pub(super) fn blob(&self, hash: &str) -> Result<Bytes> {
        present(self.client.blobs.lock().get(hash).cloned(), "the data that it has cached")
    }

    pub(super) fn chunked_relation(
        &self,
        chunked: &proto::ChunkedCachedLocalRelation,
    ) -> Result<Relation> {
        let schema = chunked
            .schema_hash
            .as_ref()
            .map(|hash| String::from_utf8(self.blob(hash)?.into()).map_err(malformed))
            .transpose()?;
        self.local_relation(
            chunked.data_hashes.iter().map(|hash| self.blob(hash)).try_collect()?,
            schema.as_deref(),
        )
    }

    /// Without a `schema`, the Arrow streams give it.
    pub(super) fn local_relation(
        &self,
        streams: Vec<Bytes>,
        schema: Option<&str>,
    ) -> Result<Relation> {
        let batches: Vec<RecordBatch> =
            streams.iter().map(|stream| interchange::read(stream)).try_collect()?;
        let row = match schema {
            Some(schema) => parse_row(schema)?,
            None => {
                let foreign = DataType::Struct(
                    present(batches.first(), "a schema")?.schema().fields().clone(),
                );
                (
                    interchange::native_type(&foreign)?,
                    Shape::declared(&Field::new("", foreign, false)),
                )
            }
        };
        let schema = positional(&row.0);
        let batches: Vec<_> = batches
            .iter()
            .map(|batch| interchange::converted(batch, schema.fields().clone()))
            .try_collect()?;
        Ok(source(LocalTable(concat_batches(&schema, &batches).map_err(SparkError::plain)?), row))
    }

    pub(super) fn call_table(
        &self,
        name: &str,
        arguments: &[Bytes],
        python: Option<Arc<PythonFunction>>,
    ) -> Result<Relation> {
        let call = Call {
            name: name.to_lowercase(),
            arguments: self.expressions(arguments)?,
            python,
            ..Call::default()
        };
        Ok(RelationKind::TableFunction(call.into()).into())
    }
}
