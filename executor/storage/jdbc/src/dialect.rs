//! What differs from one kind of database to another.

use std::fmt;

use arrow::datatypes::{DataType, Field, SchemaRef};
use datafusion_common::Result;
use firesteel_functions::Zone;
use firesteel_settings::Settings;
use firesteel_storage::Options;
use firesteel_storage::options::OptionRules;
use firesteel_storage::scan::SplitOpener;
use firesteel_storage::table::{TableWrite, WriteRequest};

/// A kind of database: its SQL, its types and its protocol. The options of Spark's JDBC source, the
/// partitions and the filters of a read are handled above it. Every method may block.
pub trait Dialect: Send + Sync {
    /// The word after `jdbc:` in its URLs. It also names the format.
    fn scheme(&self) -> &'static str;

    /// What becomes of each option, those of its JDBC driver included.
    fn option_rules(&self) -> &'static OptionRules;

    /// The table that `text` names, quoted. `None` if it is no name, such as a subquery.
    fn table_name(&self, text: &str) -> Option<String>;

    /// SQL that casts `value` to a type of Spark's. `None` if the database has no such type.
    fn cast(&self, value: &str, to: &DataType) -> Option<String>;

    /// How a statement compares a column of the type `of` with a value that Spark prints as `text`.
    /// `number` counts from 1. `None` if the database would not read it as the same value.
    fn parameter(&self, number: usize, of: &DataType, text: String) -> Option<Parameter>;

    /// Takes the options that reach the server, and asks it about what follows `FROM`. `table` is
    /// set if that is a table's name.
    fn describe(
        &self,
        options: &mut Options,
        from: &str,
        table: Option<&str>,
    ) -> Result<Description>;

    /// As [`TableFormat::begin_write`](firesteel_storage::table::TableFormat::begin_write). `declared`
    /// has the columns of a new table whose types the program gives.
    fn begin_write(
        &self,
        request: WriteRequest,
        options: Options,
        declared: &[Field],
        settings: &Settings,
    ) -> Result<Option<Box<dyn TableWrite>>>;
}

/// A value that is sent apart from its statement.
pub struct Parameter {
    /// What stands for it in the statement.
    pub sql: String,
    /// The value, as text.
    pub value: String,
}

/// What a server says of a table or a query.
pub struct Description {
    /// Where it is.
    pub database: Box<dyn Database>,
    /// Its columns, in order.
    pub columns: Vec<RemoteColumn>,
    /// The server's estimate of its rows.
    pub rows: Option<u64>,
}

/// A column as the server describes it.
pub struct RemoteColumn {
    /// Its name, as the server spells it.
    pub name: String,
    /// The SQL that selects it.
    pub selected: String,
    /// The type of the values that the SQL gives.
    pub data_type: DataType,
    /// Whether the server compares exactly the values that are read, with no padding or rounding.
    pub compares_alike: bool,
}

/// A database on a server. It prints as its address, with no secret.
pub trait Database: Send + Sync + fmt::Debug {
    /// Runs splits that are each a statement and its parameters' values. The statements give the
    /// columns `decoded`. Where a column has a zone, its local times become instants in that zone.
    fn opener(&self, decoded: SchemaRef, zones: Vec<Option<Zone>>) -> Box<dyn SplitOpener>;
}
