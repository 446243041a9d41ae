//! Databases, under the options of Spark's JDBC source.

#![deny(missing_docs)]

mod dialect;
mod options;
mod partitions;
mod postgres;
mod predicate;
mod read;

use firesteel_storage::error::refusal;
use std::sync::Arc;

use arrow::datatypes::Fields;
use datafusion_common::Result;
use firesteel_functions::types;
use firesteel_settings::Settings;
use firesteel_sql::{parse_columns, parse_type};
use firesteel_storage::ScanSource;
use firesteel_storage::table::{
    Capabilities, Resource, Rows, Snapshot, TableFormat, TableSpec, TableWrite, WriteRequest,
};

use dialect::Dialect;
use read::DatabaseTable;

/// The databases that are supported.
const DIALECTS: [&dyn Dialect; 1] = [&postgres::Postgres];

/// The dialect that the option `url` names. The URL may hold a password, so no message repeats it.
fn dialect_of(table: &TableSpec) -> Result<&'static dyn Dialect> {
    let url = table.options.get("url");
    let url = url.ok_or_else(|| refusal("INVALID_OPTIONS", "The option url is required."))?;
    let start = |dialect: &dyn Dialect| format!("jdbc:{}://", dialect.scheme());
    DIALECTS.into_iter().find(|dialect| url.starts_with(&start(*dialect))).ok_or_else(|| {
        let scheme = url.split(':').nth(1).filter(|word| word.chars().all(char::is_alphanumeric));
        let message = format!(
            "The database '{}' is not supported. The url must start with {}.",
            scheme.unwrap_or_default(),
            DIALECTS.map(start).join(" or ")
        );
        refusal("UNSUPPORTED_FEATURE", message)
    })
}

/// Tables and queries in a database, under the name `jdbc`.
pub struct JdbcFormat;

impl TableFormat for JdbcFormat {
    fn name(&self) -> &'static str {
        "jdbc"
    }

    fn is_named(&self, name: &str) -> bool {
        name == self.name() || DIALECTS.iter().any(|dialect| dialect.scheme() == name)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { keeps_definition: true, is_remote: true, ..Capabilities::default() }
    }

    fn load(&self, table: &TableSpec, settings: &Settings) -> Result<Arc<dyn Snapshot>> {
        let mut options = table.parse_options();
        let custom = options.take("customSchema").map(|text| parse_type(&text)).transpose()?;
        let given =
            || Some(types::plain(&arrow::datatypes::DataType::Struct(table.columns.clone()?)));
        let row = custom.map(|(row, _)| row).or_else(given);
        let columns = row.map(|row| types::parts(&row).into()).unwrap_or_default();
        let opened = DatabaseTable::open(
            dialect_of(table)?,
            options,
            table.predicates.clone(),
            &columns,
            settings,
        )?;
        Ok(Arc::new(Described(Arc::new(opened))))
    }

    fn begin_write(
        &self,
        request: WriteRequest,
        settings: &Settings,
    ) -> Result<Option<Box<dyn TableWrite>>> {
        let mut options = request.table.parse_options();
        let declared = options.take("createTableColumnTypes").map(|text| parse_columns(&text));
        let declared = declared.transpose()?.unwrap_or_default();
        dialect_of(&request.table)?.begin_write(request, options, &declared, settings)
    }

    fn resources(&self, table: &TableSpec) -> Vec<Resource> {
        let option = |name| table.options.get(name).map_or("", String::as_str);
        let system = option("url").split('?').next().unwrap_or_default().to_owned();
        let text = format!("{} {}", option("dbtable"), option("query")).to_lowercase();
        let words = text.split(|next: char| !next.is_alphanumeric() && next != '_');
        let words = words.filter(|word| !word.is_empty()).map(str::to_owned).collect();
        vec![Resource::Named { system, words }]
    }
}

/// Only the columns are fixed. Each scan reads the rows that are there when its statements run.
struct Described(Arc<dyn ScanSource>);

impl Snapshot for Described {
    fn columns(&self) -> Result<Fields> {
        Ok(self.0.schema().fields().clone())
    }

    fn rows(&self) -> Result<Rows> {
        Ok(Rows { source: Arc::clone(&self.0), places: None })
    }
}
