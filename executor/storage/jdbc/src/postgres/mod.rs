//! PostgreSQL, under the options of Spark's JDBC source.

mod commit;
mod connection;
mod copy;
mod decode;
mod encode;
mod fetch;
mod options;
mod publish;
mod tls;

use arrow::datatypes::{DataType, Field};
use datafusion_common::Result;
use firesteel_settings::Settings;
use firesteel_storage::Options;
use firesteel_storage::options::OptionRules;
use firesteel_storage::table::{TableWrite, WriteRequest};
use postgres_protocol::escape::escape_identifier as quoted;
use tokio_postgres::types::Type;

use self::connection::{Server, wait};
use self::publish::PostgresWrite;
use crate::dialect::{Description, Dialect, Parameter, RemoteColumn};

const ESTIMATED_ROWS: &str =
    "SELECT max(reltuples)::int8 FROM pg_class WHERE oid = to_regclass($1) AND reltuples > 0";

pub struct Postgres;

impl Dialect for Postgres {
    fn scheme(&self) -> &'static str {
        "postgresql"
    }

    fn option_rules(&self) -> &'static OptionRules {
        &options::RULES
    }

    fn table_name(&self, text: &str) -> Option<String> {
        table_name(text).ok().map(|parts| qualified(&parts))
    }

    fn cast(&self, value: &str, to: &DataType) -> Option<String> {
        Some(format!("{value}::{}", encode::sql_type(to)?))
    }

    fn parameter(&self, number: usize, of: &DataType, text: String) -> Option<Parameter> {
        let has_odd_year = text.starts_with(['+', '-']) || text.starts_with("0000");
        let (cast, value) = match of {
            _ if text.contains('\0') => return None,
            DataType::Date32 | DataType::Timestamp(..) if has_odd_year => return None,
            DataType::Timestamp(_, Some(_)) => ("timestamptz".to_owned(), text + "Z"),
            DataType::Decimal128(..) => ("numeric".to_owned(), text),
            DataType::Int16 | DataType::Int32 => ("int8".to_owned(), text),
            DataType::BinaryView | DataType::List(_) => return None,
            other => (encode::sql_type(other)?, text),
        };
        Some(Parameter { sql: format!("${number}::text::{cast}"), value })
    }

    fn describe(
        &self,
        options: &mut Options,
        from: &str,
        table: Option<&str>,
    ) -> Result<Description> {
        let server = Server::new(options, "statement_timeout")?;
        let (client, failure) = (wait(server.connect())?, |cause| server.failure(cause));
        let statement = wait(client.prepare(&format!("SELECT * FROM {from}"))).map_err(failure)?;
        let rows = wait(client.query_one(ESTIMATED_ROWS, &[&table]));
        let rows: Option<i64> = rows.and_then(|row| row.try_get(0)).map_err(failure)?;
        let columns = statement.columns().iter().map(remote_column).collect();
        Ok(Description { database: Box::new(server), columns, rows: rows.map(i64::unsigned_abs) })
    }

    fn begin_write(
        &self,
        request: WriteRequest,
        options: Options,
        declared: &[Field],
        settings: &Settings,
    ) -> Result<Option<Box<dyn TableWrite>>> {
        let write = PostgresWrite::begin(request, options, declared, settings)?;
        Ok(write.map(|write| Box::new(write) as _))
    }
}

fn remote_column(column: &tokio_postgres::Column) -> RemoteColumn {
    let (data_type, cast) = decode::spark_type(column.type_(), column.type_modifier());
    // A CHAR is compared without its padding, and a long NUMERIC is rounded as it is read.
    let compares_alike =
        *column.type_() != Type::BPCHAR && !matches!(data_type, DataType::Decimal128(38, _));
    let (name, selected) = (column.name().to_owned(), quoted(column.name()) + cast);
    RemoteColumn { name, selected, data_type, compares_alike }
}

/// A name such as `sales."Q1 orders"`, as its parts. As in SQL, bare ones are folded to lower case.
fn table_name(text: &str) -> Result<Vec<String>, &'static str> {
    const EXPECTED: &str =
        "expected a table's name, with double quotes around a part that is no plain word";
    let (mut parts, mut rest) = (Vec::new(), text.trim());
    loop {
        let mut part = String::new();
        let bare = rest
            .find(|next: char| !next.is_alphanumeric() && !"_$".contains(next))
            .unwrap_or(rest.len());
        part += &rest[..bare].to_ascii_lowercase();
        rest = &rest[bare..];
        while let Some(inside) = rest.strip_prefix('"').filter(|_| bare == 0) {
            let piece;
            (piece, rest) = inside.split_once('"').ok_or(EXPECTED)?;
            part.extend([piece, if rest.starts_with('"') { "\"" } else { "" }]);
        }
        parts.push(Some(part).filter(|part| !part.is_empty()).ok_or(EXPECTED)?);
        if rest.is_empty() {
            return Ok(parts);
        }
        rest = rest.strip_prefix('.').ok_or(EXPECTED)?;
    }
}

fn qualified(parts: &[String]) -> String {
    parts.iter().map(|part| quoted(part)).collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tables_name_stays_a_name() {
        let sql = |text| table_name(text).map(|parts| qualified(&parts));
        assert_eq!(sql("Sales.Orders").unwrap(), r#""sales"."orders""#);
        assert_eq!(sql(r#"a."x"";. DROP""#).unwrap(), r#""a"."x"";. DROP""#);
        for text in ["t; DROP TABLE u", "a..b", "\"open", ""] {
            assert!(sql(text).is_err(), "{text}");
        }
    }
}
