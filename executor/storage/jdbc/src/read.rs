//! Reading a table or a query, with a statement for each partition.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use datafusion_common::stats::Precision;
use datafusion_common::{Result, Statistics};
use datafusion_physical_expr::PhysicalExpr;
use firesteel_functions::{Zone, types};
use firesteel_settings::Settings;
use firesteel_storage::Options;
use firesteel_storage::error::refusal;
use firesteel_storage::nested::with_leaves;
use firesteel_storage::options::Direction;
use firesteel_storage::scan::predicate::columns_read;
use firesteel_storage::scan::{Scan, ScanHeader, ScanSource, Split};
use firesteel_storage::schema::{check_unique_names, position};
use itertools::Itertools;

use crate::dialect::{Database, Description, Dialect, RemoteColumn};
use crate::partitions::{Partitions, ranges};
use crate::predicate::Conditions;

/// The guess for a query: too many to broadcast unmeasured.
const UNKNOWN_ROWS: u64 = 10_000_000;

/// A column of the server's, and how it becomes one of the table's.
#[derive(Clone)]
pub struct Column {
    /// The SQL that selects it.
    pub selected: String,
    /// The type that its values are decoded as.
    pub decoded: DataType,
    /// The type that the program sees.
    pub shown: DataType,
    /// Set if it has no zone of its own and is read as instants.
    pub zone: Option<Zone>,
    /// Whether the server's values are exactly those that the program sees.
    pub compares_alike: bool,
}

impl Column {
    /// With a `zone`, local times are read as instants. `custom` gives some columns other types.
    fn new(remote: &RemoteColumn, zone: Option<Zone>, custom: &Fields) -> Self {
        let stored = &remote.data_type;
        let zone = zone.filter(|_| types::holds(stored, |part| *part == types::TIMESTAMP_NTZ));
        let usual = with_leaves(stored, &|leaf| {
            if zone.is_some() { types::timestamp() } else { leaf.clone() }
        });
        let shown = position(custom, &remote.name)
            .map_or(usual.clone(), |place| custom[place].data_type().clone());
        let compares_alike = remote.compares_alike
            && zone.is_none_or(|zone| matches!(zone, Zone::Fixed(..)))
            && shown == usual;
        let decoded = if *stored == types::TIMESTAMP_NTZ { stored.clone() } else { usual };
        Self { selected: remote.selected.clone(), decoded, shown, zone, compares_alike }
    }
}

/// A table or a query in a database.
pub struct DatabaseTable {
    dialect: &'static dyn Dialect,
    database: Box<dyn Database>,
    /// What follows `FROM`.
    from: String,
    schema: SchemaRef,
    columns: Vec<Column>,
    partitions: Partitions,
    pushes_filters: bool,
    statistics: Statistics,
}

impl DatabaseTable {
    /// Asks the server for the columns. `custom` gives some of them other types.
    pub fn open(
        dialect: &'static dyn Dialect,
        mut options: Options,
        predicates: Vec<String>,
        custom: &Fields,
        settings: &Settings,
    ) -> Result<Self> {
        let zone = options.zone(settings)?;
        let (text, table) = match (options.take("dbtable"), options.take("query")) {
            (Some(text), None) => (text.clone(), dialect.table_name(&text)),
            (None, Some(query)) => {
                (format!("({}\n) AS query", query.trim().trim_end_matches(';')), None)
            }
            _ => {
                let message = "Set exactly one of the options dbtable and query.";
                return Err(refusal("INVALID_OPTIONS", message));
            }
        };
        let from = table.clone().unwrap_or(text);
        let Description { database, columns: remote, rows } =
            dialect.describe(&mut options, &from, table.as_deref())?;
        let instants_in = (options.flag("preferTimestampNTZ")? != Some(true)).then_some(zone);
        let columns =
            remote.iter().map(|column| Column::new(column, instants_in, custom)).collect_vec();
        let fields = remote.iter().zip(&columns);
        let fields =
            fields.map(|(remote, column)| Field::new(&remote.name, column.shown.clone(), true));
        let schema = Arc::new(Schema::new(fields.collect_vec()));
        check_unique_names(&schema)?;
        let partitions = ranges(dialect, &mut options, &schema, &columns, zone)?
            .unwrap_or(Partitions::Conditions(predicates));
        let pushes_filters = options.flag("pushDownPredicate")? != Some(false);
        options.finish(dialect.option_rules(), Direction::Reading)?;
        let num_rows = Precision::Inexact(rows.unwrap_or(UNKNOWN_ROWS) as usize);
        let statistics = Statistics { num_rows, ..Statistics::new_unknown(&schema) };
        Ok(Self {
            dialect,
            database,
            from,
            schema,
            columns,
            partitions,
            pushes_filters,
            statistics,
        })
    }

    /// One partition's statement, and the values of its parameters.
    fn statement(
        &self,
        index: usize,
        needed: &[&Column],
        filters: &[Arc<dyn PhysicalExpr>],
    ) -> Result<(String, Vec<String>)> {
        let mut conditions = Conditions::new(self.dialect, &self.columns);
        let mut all = self.partitions.conditions_of(index, &mut conditions)?;
        if self.pushes_filters {
            all.extend(filters.iter().filter_map(|filter| conditions.implied_by(&**filter)));
        }
        let items = needed.iter().map(|column| &column.selected).join(", ");
        let condition = all.into_iter().chain(["true".into()]).join(" AND ");
        Ok((format!("SELECT {items} FROM {} WHERE {condition}", self.from), conditions.values))
    }
}

impl ScanSource for DatabaseTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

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
        let places = columns_read(projection, filters);
        let needed = places.into_iter().map(|place| &self.columns[place]).collect_vec();
        let count = self.partitions.count();
        let rows = self.statistics.num_rows.get_value().copied().unwrap_or_default() as u64;
        let bytes = rows * 8 * needed.len().max(1) as u64 / count as u64;
        let decoded = needed.iter().map(|column| Field::new("", column.decoded.clone(), true));
        let zones = needed.iter().map(|column| column.zone).collect();
        let split = |index| Ok(vec![Split::new(&self.statement(index, &needed, filters)?, bytes)?]);
        let header = ScanHeader {
            name: format!("{:?}", self.database),
            schema: self.schema(),
            projection: projection.to_vec(),
            rows,
            opener: self.database.opener(Schema::new(decoded.collect_vec()).into(), zones),
        };
        Ok(Scan::new(header, (0..count).map(split).collect::<Result<_>>()?))
    }
}
