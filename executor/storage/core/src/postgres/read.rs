//! Reading a table or a query, with a statement for each partition.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use datafusion_common::stats::Precision;
use datafusion_common::{Result, ScalarValue, Statistics};
use datafusion_expr::{Expr, TableProviderFilterPushDown, TableSource};
use datafusion_physical_expr::PhysicalExpr;
use firesteel_functions::{Zone, parse, types};
use firesteel_settings::Settings;
use itertools::Itertools;
use tokio_postgres::types::Type;

use super::connection::{Server, wait};
use super::fetch::Queries;
use super::predicate::Conditions;
use super::{decode, encode, qualified, quoted, table_name};
use crate::Options;
use crate::error::refusal;
use crate::files::Access;
use crate::files::folders::FolderColumns;
use crate::options::{Direction, Source};
use crate::scan::predicate::columns_read;
use crate::scan::{Decoding, Scan, Scannable, Split};
use crate::schema::{check_unique_names, position};

/// The guess for a query: too many to broadcast unmeasured.
const UNKNOWN_ROWS: u64 = 10_000_000;

#[derive(Clone)]
pub struct Stored {
    /// Its SQL.
    pub selected: String,
    pub decoded: DataType,
    pub shown: DataType,
    /// If it has none of its own and is read as instants.
    pub zone: Option<Zone>,
    /// Whether the server's values are exactly those that are read.
    pub compares_alike: bool,
}

pub struct PostgresTable {
    server: Server,
    from: String,
    schema: SchemaRef,
    columns: Vec<Stored>,
    partitions: Partitions,
    pushes_filters: bool,
    statistics: Statistics,
}

enum Partitions {
    /// The program's own SQL for each.
    Conditions(Vec<String>),
    /// A column as the server compares it, and its values between one partition and the next.
    Ranges(Stored, Vec<ScalarValue>),
}

impl PostgresTable {
    /// `custom` gives some columns other types.
    pub fn open(
        mut options: Options,
        predicates: Vec<String>,
        custom: &Fields,
        settings: &Settings,
    ) -> Result<Self> {
        let (server, zone) =
            (Server::new(&mut options, "statement_timeout")?, options.zone(settings)?);
        let (from, name) = match (options.take("dbtable"), options.take("query")) {
            (Some(table), None) => table_name(&table)
                .map_or((table, None), |parts| (qualified(&parts), Some(qualified(&parts)))),
            (None, Some(query)) => {
                (format!("({}\n) AS query", query.trim().trim_end_matches(';')), None)
            }
            _ => {
                return Err(refusal(
                    "INVALID_OPTIONS",
                    "Set exactly one of the options dbtable and query.",
                ));
            }
        };
        let (statement, rows) = wait(async {
            let client = server.connect().await?;
            let estimate = "SELECT max(reltuples)::int8 FROM pg_class WHERE oid = to_regclass($1) AND reltuples > 0";
            let found = async {
                let statement = client.prepare(&format!("SELECT * FROM {from}")).await?;
                Ok((
                    statement,
                    client.query_one(estimate, &[&name]).await?.try_get::<_, Option<i64>>(0)?,
                ))
            };
            found.await.map_err(|cause| server.failure(cause))
        })?;
        let keeps_local = options.flag("preferTimestampNTZ")? == Some(true);
        let column = |own: &tokio_postgres::Column| {
            let (mut decoded, cast) = decode::spark_type(own.type_(), own.type_modifier());
            let zone = (!keeps_local
                && types::holds(&decoded, |part| *part == types::TIMESTAMP_NTZ))
            .then_some(zone);
            let is_exact = *own.type_() != Type::BPCHAR
                && !matches!(decoded, DataType::Decimal128(38, _))
                && zone.is_none_or(|own| matches!(own, Zone::Fixed(..)));
            let usual = crate::nested::with_leaves(&decoded, &|leaf| {
                if zone.is_some() { types::timestamp() } else { leaf.clone() }
            });
            let shown = position(custom, own.name())
                .map_or(usual.clone(), |at| custom[at].data_type().clone());
            let compares_alike = is_exact && shown == usual;
            decoded =
                if zone.is_some() && decoded != types::TIMESTAMP_NTZ { usual } else { decoded };
            Stored { selected: quoted(own.name()) + cast, decoded, shown, zone, compares_alike }
        };
        let columns = statement.columns().iter().map(column).collect_vec();
        let fields = statement
            .columns()
            .iter()
            .zip(&columns)
            .map(|(own, column)| Field::new(own.name(), column.shown.clone(), true));
        let schema = Arc::new(Schema::new(fields.collect_vec()));
        check_unique_names(&schema)?;
        let partitions = ranges(&mut options, &schema, &columns, zone)?
            .unwrap_or(Partitions::Conditions(predicates));
        let pushes_filters = options.flag("pushDownPredicate")? != Some(false);
        options.finish(Source::Jdbc, Direction::Reading)?;
        let num_rows = Precision::Inexact(rows.map_or(UNKNOWN_ROWS, i64::unsigned_abs) as usize);
        let statistics = Statistics { num_rows, ..Statistics::new_unknown(&schema) };
        Ok(Self { server, from, schema, columns, partitions, pushes_filters, statistics })
    }
}

/// Bounds that did not ascend in the server's own order would give some rows to two partitions.
fn ranges(
    options: &mut Options,
    schema: &Schema,
    columns: &[Stored],
    zone: Zone,
) -> Result<Option<Partitions>> {
    let (count, bounds) = (
        options.parse("numPartitions", str::parse::<u16>)?,
        ["lowerBound", "upperBound"].map(|name| options.take(name)),
    );
    let Some(name) = options.take("partitionColumn") else { return Ok(None) };
    let wrong = |problem: &str| {
        refusal("INVALID_OPTIONS", format!("With the partitionColumn {name}, {problem}."))
    };
    let place = position(schema.fields(), name.trim_matches('"'))
        .ok_or_else(|| wrong("the table must have that column"))?;
    let mut column = columns[place].clone();
    if column.decoded == types::STRING
        && let Some(cast) = encode::sql_type(&column.shown)
    {
        column.selected = format!("{}::{cast}", column.selected);
        column.decoded = column.shown.clone();
    }
    // Local times are spaced as such, since the clocks may go back between two instants.
    let (clocks, of) = (column.zone.take(), &column.decoded);
    let read = |text: &Option<String>| match (text.as_deref()?, of) {
        (text, DataType::Date32) => parse::date(text).map(i64::from),
        (text, DataType::Timestamp(_, None)) => match clocks {
            Some(zone) => parse::timestamp(text, zone).map(|own| zone.local(own)),
            None => parse::timestamp_ntz(text),
        },
        (text, DataType::Timestamp(..)) => parse::timestamp(text, zone),
        (text, _) => parse::integer(text).filter(|_| of.is_numeric()),
    };
    let (Some(count), [Some(low), Some(high)]) = (count, bounds.each_ref().map(read)) else {
        return Err(wrong(
            "set numPartitions, and lowerBound and upperBound to whole numbers, dates or timestamps as the column is",
        ));
    };
    let span = u128::try_from(i128::from(high) - i128::from(low))
        .map_err(|_| wrong("lowerBound must not exceed upperBound"))?;
    let count = span.min(count.into());
    let bound = |index: u128| {
        let value = (i128::from(low) + (span * index / count) as i128) as i64;
        match of {
            DataType::Date32 => Ok(ScalarValue::Date32(Some(value as i32))),
            DataType::Timestamp(..) => ScalarValue::from(value).cast_to(of),
            _ => Ok(value.into()),
        }
    };
    let between = (1..count).map(bound).collect::<Result<Vec<_>>>()?;
    Ok(Some(Partitions::Ranges(column, between)))
}

impl Scannable for PostgresTable {
    fn statistics(&self) -> Option<&Statistics> {
        Some(&self.statistics)
    }

    fn plan_scan(
        &self,
        projection: &[usize],
        filters: &[Arc<dyn PhysicalExpr>],
        _: usize,
        _: &Settings,
    ) -> Result<Scan> {
        let needed =
            columns_read(projection, filters).into_iter().map(|at| &self.columns[at]).collect_vec();
        let count = match &self.partitions {
            Partitions::Conditions(each) => each.len().max(1),
            Partitions::Ranges(_, bounds) => bounds.len() + 1,
        };
        let statement = |index: usize| {
            let mut conditions = Conditions { columns: &self.columns, values: Vec::new() };
            let mut all = match &self.partitions {
                Partitions::Conditions(each) => {
                    Vec::from_iter(each.get(index).map(|own| format!("({own}\n)")))
                }
                Partitions::Ranges(column, bounds) => {
                    let name = &column.selected;
                    let mut bind = |at: Option<usize>| {
                        let bound = bounds.get(at?).map(|own| conditions.bind(column, own));
                        bound.map(|own| {
                            own.ok_or_else(|| {
                                refusal(
                                    "INVALID_OPTIONS",
                                    "A bound is out of the database's range.",
                                )
                            })
                        })
                    };
                    let low = bind(index.checked_sub(1))
                        .transpose()?
                        .map(|own| format!("{name} >= {own}"));
                    let nulls =
                        if index == 0 { format!(" OR {name} IS NULL") } else { String::new() };
                    low.into_iter()
                        .chain(
                            bind(Some(index))
                                .transpose()?
                                .map(|own| format!("({name} < {own}{nulls})")),
                        )
                        .collect()
                }
            };
            all.extend(
                filters
                    .iter()
                    .filter(|_| self.pushes_filters)
                    .filter_map(|own| conditions.implied_by(&**own)),
            );
            let (items, condition) = (
                needed.iter().map(|own| &own.selected).join(", "),
                all.into_iter().chain(["true".into()]).join(" AND "),
            );
            Ok((format!("SELECT {items} FROM {} WHERE {condition}", self.from), conditions.values))
        };
        let rows = self.statistics.num_rows.get_value().copied().unwrap_or_default() as u64;
        let bytes = rows * 8 * needed.len().max(1) as u64 / count as u64;
        let queries = Queries {
            server: self.server.clone(),
            statements: (0..count).map(statement).collect::<Result<_>>()?,
            decoded: Schema::new(
                needed.iter().map(|own| Field::new("", own.decoded.clone(), true)).collect_vec(),
            )
            .into(),
            zones: needed.iter().map(|own| own.zone).collect(),
        };
        Ok(Scan {
            name: format!("{:?}", self.server),
            schema: self.schema(),
            projection: projection.to_vec(),
            decoding: Decoding::Postgres(queries.into()),
            access: Access::default(),
            folder_columns: FolderColumns {
                places: Vec::new(),
                stored: self.columns.len(),
                zone: Zone::UTC,
            },
            files: Vec::new(),
            partitions: (0..count).map(|file| vec![Split { file, range: 0..0, bytes }]).collect(),
            rows,
        })
    }
}

impl TableSource for PostgresTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Exact; filters.len()])
    }
}
