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
    let is_temporary = |own: &TableSummary| own.kind == "TEMPORARY";
    table([
        texts::<&str>(all.iter().map(|own| own.name.as_str())),
        texts::<&str>(all.iter().map(|own| (!is_temporary(own)).then_some(CATALOG))),
        namespaces(all.iter().map(|own| own.database.as_deref())),
        texts::<String>(all.iter().map(|own| own.comment.clone())),
        texts::<&str>(all.iter().map(|own| own.kind)),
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

/// Without its catalog.
fn last_part(name: &str) -> Result<String> {
    Ok(parse_table_name(name)?.pop().unwrap_or_default().to_lowercase())
}

impl Translator<'_> {
    pub(crate) fn catalog(&self, request: CatType) -> Result<Relation> {
        let (run, session) = (self.run, &self.client.session);
        let matching = |names: Vec<String>, pattern: &Option<String>| {
            names.into_iter().filter(|name| matches_pattern(name, pattern.as_deref())).collect_vec()
        };
        let listed = |database: &Option<String>, pattern: &Option<String>, kinds: &[&str]| {
            let mut all = run.tables(database.as_deref().map(last_part).transpose()?.as_deref())?;
            all.retain(|own| {
                matches_pattern(&own.name, pattern.as_deref())
                    && (kinds.is_empty() || kinds.contains(&own.kind))
            });
            tables(&all)
        };
        let has_function =
            |name: &str| Ok::<_, SparkError>(session.functions().contains(&last_part(name)?));
        let statement = match request {
            CatType::CurrentCatalog(_) => return table([texts::<&str>([CATALOG])]),
            CatType::ListCatalogs(own) => {
                let names = matching(vec![CATALOG.to_owned()], &own.pattern);
                return table([texts::<&String>(&names), nulls(names.len())]);
            }
            CatType::SetCurrentCatalog(own) if same_name(&own.catalog_name, CATALOG) => {
                return table([]);
            }
            CatType::SetCurrentCatalog(own) => {
                return Err(SparkError::new(
                    "CATALOG_NOT_FOUND",
                    format!("The only catalog is {CATALOG}, not `{}`.", own.catalog_name),
                ));
            }

            CatType::CurrentDatabase(_) => return table([texts::<String>([run.database()])]),
            CatType::ListDatabases(own) => {
                return databases(&matching(run.databases()?, &own.pattern));
            }
            CatType::GetDatabase(own) => {
                return last_part(&own.db_name)
                    .and_then(|name| run.tables(Some(&name)).and(databases(&[name])));
            }
            CatType::DatabaseExists(own) => {
                return table([flags([run.databases()?.contains(&last_part(&own.db_name)?)])]);
            }
            CatType::SetCurrentDatabase(own) => Statement::Use(last_part(&own.db_name)?),
            CatType::CreateDatabase(own) => Statement::CreateDatabase {
                name: last_part(&own.db_name)?,
                if_exists: if own.if_not_exists { IfExists::Keep } else { IfExists::Fail },
            },
            CatType::DropDatabase(own) => Statement::DropDatabase {
                name: last_part(&own.db_name)?,
                if_exists: own.if_exists,
                cascade: own.cascade,
            },

            CatType::ListFunctions(own) => {
                return functions(&matching(Vec::from_iter(session.functions()), &own.pattern));
            }
            CatType::FunctionExists(own) => {
                return table([flags([has_function(&own.function_name)?])]);
            }
            CatType::GetFunction(own) if has_function(&own.function_name)? => {
                return functions(&[last_part(&own.function_name)?]);
            }
            CatType::GetFunction(own) => {
                return Err(SparkError::new(
                    "UNRESOLVED_ROUTINE",
                    format!("The function `{}` does not exist.", own.function_name),
                ));
            }

            CatType::ListTables(own) => return listed(&own.db_name, &own.pattern, &[]),
            CatType::ListViews(own) => {
                return listed(&own.db_name, &own.pattern, &["TEMPORARY", "VIEW"]);
            }
            CatType::GetTable(own) => {
                return tables(&[run.summary(&qualified(&own.table_name, &own.db_name)?)?]);
            }
            CatType::TableExists(own) => {
                return table([flags(
                    [run.has_table(&qualified(&own.table_name, &own.db_name)?)?],
                )]);
            }
            CatType::ListColumns(own) => {
                return self.list_columns(qualified(&own.table_name, &own.db_name)?);
            }
            CatType::CreateTable(own) => {
                return self.create_table(
                    &own.table_name,
                    own.source.as_deref(),
                    own.path,
                    own.schema,
                    &own.options,
                );
            }
            CatType::CreateExternalTable(own) => {
                return self.create_table(
                    &own.table_name,
                    own.source.as_deref(),
                    own.path,
                    own.schema,
                    &own.options,
                );
            }
            CatType::DropTempView(own) => {
                return table([flags([
                    run.drop_temporary_view(&own.view_name, Lifetime::Session)?
                ])]);
            }
            CatType::DropGlobalTempView(own) => {
                return table([flags(
                    [run.drop_temporary_view(&own.view_name, Lifetime::Global)?],
                )]);
            }
            CatType::DropTable(own) => Statement::Drop {
                name: parse_table_name(&own.table_name)?,
                kind: ObjectKind::Table,
                if_exists: own.if_exists,
            },
            CatType::DropView(own) => Statement::Drop {
                name: parse_table_name(&own.view_name)?,
                kind: ObjectKind::View,
                if_exists: own.if_exists,
            },
            CatType::TruncateTable(own) => {
                Statement::Truncate(parse_table_name(&own.table_name)?, Vec::new())
            }
            CatType::RefreshTable(own) => {
                Statement::Refresh { name: parse_table_name(&own.table_name)? }
            }
            CatType::RecoverPartitions(own) => {
                let recovery = Alteration::RecoverPartitions { adds: true, drops: false };
                Statement::Alter(parse_table_name(&own.table_name)?, ObjectKind::Table, recovery)
            }
            CatType::ListPartitions(own) => Statement::ShowTable(
                parse_table_name(&own.table_name)?,
                Aspect::Partitions(Vec::new()),
            ),
            CatType::GetTableProperties(own) => {
                Statement::ShowTable(parse_table_name(&own.table_name)?, Aspect::Properties)
            }
            CatType::GetCreateTableString(own) => {
                Statement::ShowTable(parse_table_name(&own.table_name)?, Aspect::Definition)
            }
            CatType::RefreshByPath(request) => {
                return run.refresh_path(&request.path).and(table([]));
            }
            // Plans are made from measured sizes, so there are no statistics to gather.
            CatType::AnalyzeTable(own) => {
                return run.summary(&parse_table_name(&own.table_name)?).and(table([]));
            }

            CatType::IsCached(own) => {
                return table([flags([run.is_cached(parse_table_name(&own.table_name)?)?])]);
            }
            CatType::CacheTable(own) => {
                return run
                    .cache_table(
                        parse_table_name(&own.table_name)?,
                        storage_level(own.storage_level),
                        false,
                    )
                    .and(table([]));
            }
            CatType::UncacheTable(own) => Statement::Uncache {
                name: Some(parse_table_name(&own.table_name)?),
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
            texts::<String>(frame.columns().map(|(_, own, _)| types::name(own))),
            flags(frame.columns().map(|(.., shape)| shape.nullable)),
            flags(
                frame
                    .columns()
                    .map(|(name, ..)| partitioned_by.iter().any(|own| same_name(own, name))),
            ),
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
