//! A table as a relation.

use std::any::Any;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, SchemaRef};
use datafusion_common::tree_node::Transformed;
use datafusion_expr::{Expr, LogicalPlan, TableProviderFilterPushDown, TableScan, TableSource};
use firesteel_functions::{Shape, types};
use firesteel_planner::Kept;
use firesteel_sources::delta::{Content, Log, Version};
use firesteel_sources::postgres::PostgresTable;
use firesteel_sources::{FileTable, Format, Location, Options, Request};
use firesteel_sql::plan::{LocalTable, RecursiveTable};
use firesteel_sql::tree::{Expression, ExpressionKind, Files, Relation, RelationKind, Source};
use firesteel_sql::{Result, SqlError, parse_type};
use itertools::Itertools;

use super::{Facts, Kind, declared_row, plain_fields};
use crate::catalog::Place;
use crate::{Run, positional};

/// As in Spark, a DataFrame over a table reads what the table holds when the DataFrame runs.
struct Live {
    first: Arc<dyn TableSource>,
    origin: Origin,
}

enum Origin {
    Catalog(Place),
    /// With the version that `first` is of.
    Delta {
        log: Log,
        path: String,
        version: u64,
    },
}

/// `None` if there is nothing newer to read.
type Newer = Option<Arc<dyn TableSource>>;

/// What a query has found so far, so that all its scans of one table read the same rows.
#[derive(Default)]
struct Latest {
    tables: BTreeMap<Place, Newer>,
    /// By path. The files are listed only for a scan of an older version.
    deltas: BTreeMap<String, (Version, Newer)>,
}

impl TableSource for Live {
    fn schema(&self) -> SchemaRef {
        self.first.schema()
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion_common::Result<Vec<TableProviderFilterPushDown>> {
        self.first.supports_filters_pushdown(filters)
    }
}

pub(crate) fn as_files(table: &dyn TableSource) -> Option<&FileTable> {
    (table as &dyn Any).downcast_ref()
}

pub(super) fn options(files: &Files) -> Options {
    files.options.iter().collect()
}

pub(super) fn only_path(files: &Files) -> Result<&str> {
    let path = files.paths.iter().exactly_one().ok();
    let count = files.paths.len();
    path.map(String::as_str).ok_or_else(|| {
        SqlError::new(
            "INVALID_OPTIONS",
            format!("This use of {} takes one path, not {count}.", files.format),
        )
    })
}

/// Any column past `names` is the files' metadata.
fn scan(table: Arc<dyn TableSource>, names: Vec<String>, shape: Shape) -> Relation {
    RelationKind::Source(Source { table, names, shape }).into()
}

/// A row of the files, whose columns have the metadata of the `declared` ones of their names.
fn metadata_by_name(files: &FileTable, declared: &Fields) -> Shape {
    let parts = files.columns().iter().map(|column| {
        let field = declared.iter().find(|field| types::same_name(field.name(), column.name()));
        let metadata = field.and_then(|field| Shape::declared(field).metadata);
        Shape { metadata, ..Shape::default() }
    });
    Shape::default().with_parts(parts.collect_vec())
}

/// A version's columns in their order. With `shows_files`, the files' metadata comes last.
pub(super) fn delta_rows(
    table: Arc<dyn TableSource>,
    content: &Content,
    columns: &Fields,
    shows_files: Option<&str>,
) -> Relation {
    let names = content
        .table
        .columns()
        .iter()
        .map(|own| own.name().clone())
        .chain(shows_files.map(Into::into));
    let (row, shape) = declared_row(columns);
    let column = |(index, (field, place)): (usize, (&Arc<arrow::datatypes::Field>, &usize))| {
        let (stored, to) = (content.table.columns()[*place].data_type(), types::part(&row, index));
        let value = if *stored == to {
            Expression::column(*place)
        } else {
            Expression::column(*place).cast(&to)
        };
        ExpressionKind::Declared {
            value: value.aliased(field.name()).into(),
            metadata: shape.part(index).metadata,
            shape: Some(shape.part(index)),
        }
        .into()
    };
    let items = columns.iter().zip(&content.places).enumerate().map(column);
    let mut stored = vec![Shape::default(); content.table.columns().len()];
    for (index, place) in content.places.iter().enumerate() {
        stored[*place].metadata = shape.part(index).metadata;
    }
    scan(table, names.collect(), Shape::default().with_parts(stored))
        .select(items.chain(shows_files.map(|_| Expression::column(columns.len()))))
}

impl Run<'_> {
    /// `predicates` are the conditions of a database's partitions.
    pub fn read(
        &self,
        files: Files,
        schema: Option<Fields>,
        predicates: Vec<String>,
    ) -> Result<Relation> {
        let facts = Facts::of(files, schema);
        if facts.kind() == Kind::Database {
            let _ = facts.opened.set(self.open_database(&facts, predicates)?);
        }
        self.rows_of(&facts, None)
    }

    pub(crate) fn rows_of(&self, facts: &Facts, place: Option<Place>) -> Result<Relation> {
        if facts.kind() == Kind::Delta {
            let (log, version) = self.delta_version(&facts.files)?;
            let content = version.content()?;
            let is_latest = !["versionasof", "timestampasof"]
                .iter()
                .any(|own| facts.files.options.contains_key(*own));
            let first: Arc<dyn TableSource> = content.table.clone();
            let table = if is_latest {
                let path = Location::parse(only_path(&facts.files)?)?.to_string();
                let origin = Origin::Delta { log, path, version: version.number() };
                Arc::new(Live { first, origin })
            } else {
                first
            };
            return Ok(delta_rows(table, &content, &version.columns()?, None));
        }
        let first = self.open_table(facts)?;
        let schema = first.schema();
        let (names, shape) = match (&facts.columns, as_files(&*first)) {
            (Some(columns), _) if facts.kind() == Kind::Held => {
                (&columns[..], declared_row(columns).1)
            }
            (Some(columns), Some(files)) if facts.partitioned_by.is_some() => {
                (files.columns(), declared_row(columns).1)
            }
            (Some(columns), Some(files)) => (files.columns(), metadata_by_name(files, columns)),
            (_, files) => {
                (files.map_or(&schema.fields()[..], FileTable::columns), Shape::default())
            }
        };
        let names = names.iter().map(|own| own.name().clone()).collect();
        let table = match place {
            Some(place) => Arc::new(Live { first, origin: Origin::Catalog(place) }),
            None => first,
        };
        Ok(scan(table, names, shape))
    }

    pub(super) fn delta_version(&self, files: &Files) -> Result<(Log, Version)> {
        let mut options = options(files);
        let log = Log::new(only_path(files)?, &mut options, self.settings())?;
        Ok((log.clone(), log.chosen(options)?))
    }

    pub(crate) fn open_table(&self, facts: &Facts) -> Result<Arc<dyn TableSource>> {
        if let Some(known) = facts.opened.get() {
            return Ok(Arc::clone(known));
        }
        let table: Arc<dyn TableSource> = match facts.kind() {
            Kind::Held => self.open_held(facts)?,
            Kind::Database => self.open_database(facts, Vec::new())?,
            Kind::Delta => return Ok(self.delta_version(&facts.files)?.1.content()?.table),
            Kind::Files => Arc::new(self.list(facts)?),
        };
        Ok(Arc::clone(facts.opened.get_or_init(|| table)))
    }

    pub(super) fn list(&self, facts: &Facts) -> Result<FileTable> {
        let request = Request {
            paths: facts.files.paths.clone(),
            schema: facts.columns.clone(),
            options: options(&facts.files),
            partitioned_by: facts.partitioned_by.clone(),
            partitions: facts.partitions.clone(),
        };
        let (format, settings) = (Format::named(&facts.files.format)?, self.settings().clone());
        self.wait(firesteel_sources::blocking(move || FileTable::open(format, request, &settings)))
    }

    fn open_held(&self, facts: &Facts) -> Result<Arc<dyn TableSource>> {
        let schema = positional(&declared_row(&facts.columns.clone().unwrap_or_default()).0);
        Ok(match &facts.held[..] {
            [] => Arc::new(LocalTable(RecordBatch::new_empty(schema))),
            [Relation { kind: RelationKind::Source(only), .. }] => Arc::clone(&only.table),
            parts => {
                let all = self.analyse(Relation::union(parts.to_vec()))?;
                Arc::new(Kept::new(self.plan(&all)?, schema))
            }
        })
    }

    fn open_database(
        &self,
        facts: &Facts,
        predicates: Vec<String>,
    ) -> Result<Arc<dyn TableSource>> {
        let mut options = options(&facts.files);
        let custom = options.take("customSchema").map(|own| parse_type(&own)).transpose()?;
        let custom = custom
            .map(|(row, _)| types::parts(&row).into())
            .or(facts.columns.as_ref().map(plain_fields));
        Ok(Arc::new(PostgresTable::open(
            options,
            predicates,
            &custom.unwrap_or_default(),
            self.settings(),
        )?))
    }

    /// The plan, with each table as it is now. One whose columns have changed stays as it was.
    pub(crate) fn refreshed(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        self.refresh_scans(plan, &mut Latest::default())
    }

    fn refresh_scans(&self, plan: LogicalPlan, latest: &mut Latest) -> Result<LogicalPlan> {
        let plan = plan.transform_up_with_subqueries(|node| {
            let LogicalPlan::TableScan(scan) = &node else { return Ok(Transformed::no(node)) };
            let Some(live) = (scan.source.as_ref() as &dyn Any).downcast_ref::<Live>() else {
                return RecursiveTable::rewrite(node, |plan| self.refresh_scans(plan, latest));
            };
            let source = self
                .current(&live.origin, latest)?
                .filter(|own| own.schema() == live.first.schema())
                .unwrap_or_else(|| Arc::clone(&live.first));
            Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, ..scan.clone() })))
        })?;
        Ok(plan.data)
    }

    fn current(&self, origin: &Origin, latest: &mut Latest) -> Result<Newer> {
        match origin {
            Origin::Catalog(place) => {
                if !latest.tables.contains_key(place) {
                    let facts = self.session.get(place).and_then(|own| own.definition.into_facts());
                    let table = facts.map(|own| self.open_table(&own)).transpose()?;
                    latest.tables.insert(place.clone(), table);
                }
                Ok(latest.tables.get(place).cloned().flatten())
            }
            Origin::Delta { log, path, version } => {
                let (newest, table) = match latest.deltas.entry(path.clone()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(place) => place.insert((log.existing()?, None)),
                };
                if newest.number() == *version {
                    return Ok(None);
                }
                if table.is_none() {
                    let files: Arc<dyn TableSource> = newest.content()?.table;
                    *table = Some(files);
                }
                Ok(table.clone())
            }
        }
    }
}
