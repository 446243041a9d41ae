//! `spark.catalog`. Each answer is a table whose columns the client reads by position.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListBuilder, StringViewBuilder, new_null_array};
use arrow::datatypes::Fields;
use firesteel_functions::types::same_name;
use firesteel_functions::{Function, lookup, types};
use firesteel_session::{TableSummary, flags, local, matches_pattern, texts};
use firesteel_sql::tree::{
    Alteration, Aspect, IfExists, Lifetime, Name, ObjectKind, Relation, RelationKind, Statement,
    TableDefinition,
};
use firesteel_sql::{CATALOG, Catalog, Result, SparkError, parse_table_name};
use itertools::Itertools;

use crate::analysis::storage_level;
use crate::proto;
use crate::proto::catalog::CatType;
use crate::relation::{Translator, files};

fn table<const N: usize>(columns: [ArrayRef; N]) -> Result<Relation> {
    local(columns.map(|column| ("value", column)))
}

fn nulls(rows: usize) -> ArrayRef {
    new_null_array(&types::STRING, rows)
}

fn namespaces<'a>(databases: impl Iterator<Item = Option<&'a str>>) -> ArrayRef {
    let mut lists = ListBuilder::new(StringViewBuilder::new())
        .with_field(types::parts(&types::array(types::STRING))[0].clone());
    databases.for_each(|database| lists.append_value(database.map(Some)));
    Arc::new(lists.finish())
}

fn tables(all: &[TableSummary]) -> Result<Relation> {
    let is_temporary = |summary: &TableSummary| summary.kind == "TEMPORARY";
    table([
        texts::<&str>(all.iter().map(|summary| summary.name.as_str())),
        texts::<&str>(all.iter().map(|summary| (!is_temporary(summary)).then_some(CATALOG))),
        namespaces(all.iter().map(|summary| summary.database.as_deref())),
        texts::<String>(all.iter().map(|summary| summary.comment.clone())),
        texts::<&str>(all.iter().map(|summary| summary.kind)),
        flags(all.iter().map(is_temporary)),
    ])
}

fn databases(names: &[String]) -> Result<Relation> {
    let each = |text: fn(&str) -> &str| texts::<&str>(names.iter().map(|name| text(name)));
    table([
        each(|name| name),
        each(|_| CATALOG),
        each(|name| if name == "default" { "default database" } else { "" }),
        nulls(names.len()),
    ])
}

fn functions(names: &[String]) -> Result<Relation> {
    let none = || nulls(names.len());
    let described = |text: fn(&Function) -> String| {
        texts::<String>(names.iter().map(|name| lookup(name).as_ref().map(text)))
    };
    let (usages, families) =
        (described(Function::usage), described(|function| function.family().to_owned()));
    table([
        texts::<&String>(names),
        none(),
        none(),
        usages,
        families,
        flags(names.iter().map(|_| true)),
    ])
}

fn qualified(name: &str, database: &Option<String>) -> Result<Name> {
    database.as_ref().map_or_else(
        || parse_table_name(name),
        |database| Ok(vec![database.clone(), name.to_owned()]),
    )
}

/// The last part of a dotted name, in lower case.
fn last_part(name: &str) -> Result<String> {
    Ok(parse_table_name(name)?.pop().unwrap_or_default().to_lowercase())
}

impl Translator<'_> {
    /// Carries out a call of `spark.catalog`, and gives its answer as a table.
    pub(crate) fn catalog(&self, request: CatType) -> Result<Relation> {
        let (run, session) = (self.run, &self.client.session);
        let matching = |names: Vec<String>, pattern: &Option<String>| {
            names.into_iter().filter(|name| matches_pattern(name, pattern.as_deref())).collect_vec()
        };
        let listed = |database: &Option<String>, pattern: &Option<String>, kinds: &[&str]| {
            let mut all = run.tables(database.as_deref().map(last_part).transpose()?.as_deref())?;
            all.retain(|summary| {
                matches_pattern(&summary.name, pattern.as_deref())
                    && (kinds.is_empty() || kinds.contains(&summary.kind))
            });
            tables(&all)
        };
        let has_function =
            |name: &str| Ok::<_, SparkError>(session.functions().contains(&last_part(name)?));
        let statement = match request {
            CatType::CurrentCatalog(_) => return table([texts::<&str>([CATALOG])]),
            CatType::ListCatalogs(request) => {
                let names = matching(vec![CATALOG.to_owned()], &request.pattern);
                return table([texts::<&String>(&names), nulls(names.len())]);
            }
            CatType::SetCurrentCatalog(request) if same_name(&request.catalog_name, CATALOG) => {
                return table([]);
            }
            CatType::SetCurrentCatalog(request) => {
                return Err(SparkError::new(
                    "CATALOG_NOT_FOUND",
                    format!("The only catalog is {CATALOG}, not `{}`.", request.catalog_name),
                ));
            }

            CatType::CurrentDatabase(_) => return table([texts::<String>([run.database()])]),
            CatType::ListDatabases(request) => {
                return databases(&matching(run.databases()?, &request.pattern));
            }
            CatType::GetDatabase(request) => {
                return last_part(&request.db_name)
                    .and_then(|name| run.tables(Some(&name)).and(databases(&[name])));
            }
            CatType::DatabaseExists(request) => {
                return table([flags([run.databases()?.contains(&last_part(&request.db_name)?)])]);
            }
            CatType::SetCurrentDatabase(request) => Statement::Use(last_part(&request.db_name)?),
            CatType::CreateDatabase(request) => Statement::CreateDatabase {
                name: last_part(&request.db_name)?,
                if_exists: if request.if_not_exists { IfExists::Keep } else { IfExists::Fail },
            },
            CatType::DropDatabase(request) => Statement::DropDatabase {
                name: last_part(&request.db_name)?,
                if_exists: request.if_exists,
                cascade: request.cascade,
            },

            CatType::ListFunctions(request) => {
                return functions(&matching(Vec::from_iter(session.functions()), &request.pattern));
            }
            CatType::FunctionExists(request) => {
                return table([flags([has_function(&request.function_name)?])]);
            }
            CatType::GetFunction(request) if has_function(&request.function_name)? => {
                return functions(&[last_part(&request.function_name)?]);
            }
            CatType::GetFunction(request) => {
                return Err(SparkError::new(
                    "UNRESOLVED_ROUTINE",
                    format!("The function `{}` does not exist.", request.function_name),
                ));
            }

            CatType::ListTables(request) => return listed(&request.db_name, &request.pattern, &[]),
            CatType::ListViews(request) => {
                return listed(&request.db_name, &request.pattern, &["TEMPORARY", "VIEW"]);
            }
            CatType::GetTable(request) => {
                return tables(&[run.summary(&qualified(&request.table_name, &request.db_name)?)?]);
            }
            CatType::TableExists(request) => {
                return table([flags([
                    run.has_table(&qualified(&request.table_name, &request.db_name)?)?
                ])]);
            }
            CatType::ListColumns(request) => {
                return self.list_columns(qualified(&request.table_name, &request.db_name)?);
            }
            CatType::CreateTable(request) => {
                return self.create_table(
                    &request.table_name,
                    request.source.as_deref(),
                    request.path,
                    request.schema,
                    &request.options,
                );
            }
            CatType::CreateExternalTable(request) => {
                return self.create_table(
                    &request.table_name,
                    request.source.as_deref(),
                    request.path,
                    request.schema,
                    &request.options,
                );
            }
            CatType::DropTempView(request) => {
                return table([flags([
                    run.drop_temporary_view(&request.view_name, Lifetime::Session)?
                ])]);
            }
            CatType::DropGlobalTempView(request) => {
                return table([flags([
                    run.drop_temporary_view(&request.view_name, Lifetime::Global)?
                ])]);
            }
            CatType::DropTable(request) => Statement::Drop {
                name: parse_table_name(&request.table_name)?,
                kind: ObjectKind::Table,
                if_exists: request.if_exists,
            },
            CatType::DropView(request) => Statement::Drop {
                name: parse_table_name(&request.view_name)?,
                kind: ObjectKind::View,
                if_exists: request.if_exists,
            },
            CatType::TruncateTable(request) => {
                Statement::Truncate(parse_table_name(&request.table_name)?, Vec::new())
            }
            CatType::RefreshTable(request) => {
                Statement::Refresh { name: parse_table_name(&request.table_name)? }
            }
            CatType::RecoverPartitions(request) => {
                let recovery = Alteration::RecoverPartitions { adds: true, drops: false };
                Statement::Alter(
                    parse_table_name(&request.table_name)?,
                    ObjectKind::Table,
                    recovery,
                )
            }
            CatType::ListPartitions(request) => Statement::ShowTable(
                parse_table_name(&request.table_name)?,
                Aspect::Partitions(Vec::new()),
            ),
            CatType::GetTableProperties(request) => {
                Statement::ShowTable(parse_table_name(&request.table_name)?, Aspect::Properties)
            }
            CatType::GetCreateTableString(request) => {
                Statement::ShowTable(parse_table_name(&request.table_name)?, Aspect::Definition)
            }
            CatType::RefreshByPath(request) => {
                return run.refresh_path(&request.path).and(table([]));
            }
            // Plans are made from measured sizes, so there are no statistics to gather.
            CatType::AnalyzeTable(request) => {
                return run.summary(&parse_table_name(&request.table_name)?).and(table([]));
            }

            CatType::IsCached(request) => {
                return table([flags([run.is_cached(parse_table_name(&request.table_name)?)?])]);
            }
            CatType::CacheTable(request) => {
                return run
                    .cache_table(
                        parse_table_name(&request.table_name)?,
                        storage_level(request.storage_level),
                        false,
                    )
                    .and(table([]));
            }
            CatType::UncacheTable(request) => Statement::Uncache {
                name: Some(parse_table_name(&request.table_name)?),
                if_exists: false,
            },
            CatType::ClearCache(_) => Statement::Uncache { name: None, if_exists: true },
        };
        self.outcome(statement)
    }

    fn list_columns(&self, name: Name) -> Result<Relation> {
        let (partitioned_by, frame) =
            (self.run.summary(&name)?.partitioned_by, self.run.table(name)?);
        let never = || flags(frame.columns().map(|_| false));
        table([
            texts::<&str>(frame.columns().map(|(name, ..)| name)),
            texts::<String>(frame.columns().map(|(.., shape)| shape.comment())),
            texts::<String>(frame.columns().map(|(_, data_type, _)| types::name(data_type))),
            flags(frame.columns().map(|(.., shape)| shape.nullable)),
            flags(frame.columns().map(|(name, ..)| {
                partitioned_by.iter().any(|partition_column| same_name(partition_column, name))
            })),
            never(),
            never(),
        ])
    }

    fn create_table(
        &self,
        name: &str,
        format: Option<&str>,
        path: Option<String>,
        schema: Option<proto::DataType>,
        options: &HashMap<String, String>,
    ) -> Result<Relation> {
        let (name, files) =
            (parse_table_name(name)?, files(self.run, format, Vec::from_iter(path), options));
        let schema = schema
            .as_ref()
            .map(crate::types::read)
            .transpose()?
            .map(|(row, _)| Fields::from(types::parts(&row)));
        let definition = TableDefinition { schema, files, ..TableDefinition::default() };
        self.run.create_table(&name, IfExists::Fail, definition)?;
        Ok(RelationKind::Table(name).into())
    }
}
