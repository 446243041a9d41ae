//! The statements of a script.

use std::collections::BTreeMap;

use arrow::datatypes::Fields;

use super::{Expression, Relation};

/// A view's or a table's, after any database and catalog.
pub type Name = Vec<String>;

/// One parsed statement. Its names are not resolved yet.
#[derive(Debug, Clone)]
pub enum Statement {
    /// A query, whose rows are the result.
    Query(Relation),
    /// `extended` also shows the plan as it was before optimisation.
    Explain {
        /// What is explained.
        query: Relation,
        /// `EXPLAIN EXTENDED`
        extended: bool,
    },
    /// `DESCRIBE`, of a table or a query.
    Describe(Relation),
    /// `CREATE VIEW`
    CreateView {
        /// The new view's.
        name: Name,
        /// How long it lasts.
        lifetime: Lifetime,
        /// What happens if the name is taken.
        if_exists: IfExists,
        /// What gives its rows.
        definition: ViewDefinition,
    },
    /// `ALTER VIEW … AS`
    AlterView {
        /// The view's.
        name: Name,
        /// Its new query.
        query: Relation,
    },
    /// `CREATE TABLE` and `REPLACE TABLE`
    CreateTable {
        /// The new table's.
        name: Name,
        /// What happens if the name is taken.
        if_exists: IfExists,
        /// Its columns, its place and its first rows.
        definition: TableDefinition,
    },
    /// `DROP TABLE` and `DROP VIEW`
    Drop {
        /// What is dropped.
        name: Name,
        /// What it must be.
        kind: ObjectKind,
        /// Whether its absence is no error.
        if_exists: bool,
    },
    /// `ALTER … RENAME TO`
    Rename {
        /// The present name.
        name: Name,
        /// What it must be.
        kind: ObjectKind,
        /// The new name.
        to: Name,
    },
    /// `TRUNCATE TABLE`, of the partitions that match.
    Truncate(Name, Partition),
    /// `INSERT INTO` and `INSERT OVERWRITE`
    Insert {
        /// The table, and how the rows go in.
        insert: Insert,
        /// The rows.
        query: Relation,
    },
    /// `MERGE`, `UPDATE` and `DELETE`
    Change(Change),
    /// Any other `ALTER TABLE` or `ALTER VIEW`.
    Alter(Name, ObjectKind, Alteration),
    /// A `SHOW` or a `DESCRIBE HISTORY` about one table.
    ShowTable(Name, Aspect),
    /// `INSERT OVERWRITE DIRECTORY`
    InsertDirectory {
        /// The folder and its format.
        target: DataSource,
        /// The rows.
        query: Relation,
    },
    /// `CREATE DATABASE`
    CreateDatabase {
        /// With dots between its levels.
        name: String,
        /// What happens if the name is taken.
        if_exists: IfExists,
    },
    /// `DROP DATABASE`
    DropDatabase {
        /// With dots between its levels.
        name: String,
        /// Whether its absence is no error.
        if_exists: bool,
        /// Whether its tables and views go with it.
        cascade: bool,
    },
    /// `USE`, which sets the current database.
    Use(String),
    /// `SHOW TABLES` and its like.
    Show {
        /// What is listed.
        listing: Listing,
        /// In place of the current one.
        database: Option<String>,
        /// What names must match, as in Spark's `LIKE` for listings.
        pattern: Option<String>,
    },
    /// `SHOW COLUMNS`
    ShowColumns(Name),
    /// With a `query`, it also makes the temporary view.
    Cache {
        /// The table or the view.
        name: Name,
        /// What follows `AS`.
        query: Option<Relation>,
        /// Whether the rows are computed only when they are first read.
        lazy: bool,
    },
    /// With no name, everything.
    Uncache {
        /// The table or the view.
        name: Option<Name>,
        /// Whether its absence is no error.
        if_exists: bool,
    },
    /// `REFRESH TABLE`: list a view's files again.
    Refresh {
        /// The table or the view.
        name: Name,
    },
    /// `SET key = value`
    Set {
        /// The setting's full name.
        key: String,
        /// As it was written.
        value: String,
    },
    /// `SET key`, or a bare `SET` for every setting.
    ShowSetting(Option<String>),
    /// With no key, every setting.
    Reset(Option<String>),
}

impl Statement {
    /// The query within the statement, if it has one.
    pub fn query_mut(&mut self) -> Option<&mut Relation> {
        match self {
            Self::Query(query)
            | Self::Describe(query)
            | Self::Explain { query, .. }
            | Self::Insert { query, .. }
            | Self::AlterView { query, .. }
            | Self::InsertDirectory { query, .. }
            | Self::CreateView { definition: ViewDefinition::Query { query, .. }, .. } => {
                Some(query)
            }
            Self::Change(change) => change.source.as_mut().map(|(query, ..)| query),
            Self::Cache { query, .. }
            | Self::CreateTable { definition: TableDefinition { query, .. }, .. } => query.as_mut(),
            _ => None,
        }
    }
}

/// What a statement says that it is aimed at: `DROP TABLE` or `DROP VIEW`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    /// A table.
    Table,
    /// A view, temporary or not.
    View,
}

/// How long a view lasts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// A temporary view of one session.
    Session,
    /// In the database `global_temp`.
    Global,
    /// A view in the catalog, which all sessions see.
    Catalog,
}

/// What a `CREATE` does if the name is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    /// It fails.
    Fail,
    /// `OR REPLACE`
    Replace,
    /// `IF NOT EXISTS`
    Keep,
}

/// What a `SHOW` lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// Tables and views.
    Tables,
    /// Views only.
    Views,
    /// Databases.
    Databases,
    /// Functions.
    Functions,
}

/// What gives a view's rows.
#[derive(Debug, Clone)]
pub enum ViewDefinition {
    /// With no `columns`, the query names them.
    Query {
        /// What follows `AS`.
        query: Relation,
        /// The names of the view's columns.
        columns: Vec<String>,
    },
    /// With no `schema`, the files give it.
    DataSource {
        /// What follows `USING`.
        files: DataSource,
        /// The view's columns.
        schema: Option<Fields>,
    },
}

/// What `CREATE TABLE` or `saveAsTable` says of a table.
#[derive(Debug, Clone, Default)]
pub struct TableDefinition {
    /// With none, the query or the table's own files give the columns.
    pub schema: Option<Fields>,
    /// With no path, the table is managed. The format is empty if the program names none.
    pub files: DataSource,
    /// `CREATE EXTERNAL TABLE`, which needs a path.
    pub is_external: bool,
    /// These columns go last.
    pub partitioned_by: Vec<String>,
    /// Gives the first rows.
    pub query: Option<Relation>,
    /// `TBLPROPERTIES`
    pub properties: BTreeMap<String, String>,
    /// `COMMENT`
    pub comment: Option<String>,
}

/// Partition columns, some with values.
pub type Partition = Vec<(String, Option<Expression>)>;

/// How rows go into a table that exists.
#[derive(Debug, Clone, Default)]
pub struct Insert {
    /// The table's.
    pub name: Name,
    /// With none, the query gives all of the table's in order, unless it gives them `by_name`.
    pub columns: Vec<String>,
    /// Whether the query's columns are matched by name, not by position.
    pub by_name: bool,
    /// Whether a DataFrame writer asks by name, for which a table that evolves casts less than for SQL.
    pub is_from_writer: bool,
    /// Whether the rows replace others.
    pub overwrite: bool,
    /// Whether an overwrite is static, whatever the options and the settings say.
    pub is_static: bool,
    /// What follows `PARTITION`.
    pub partition: Partition,
    /// The condition of the rows that are replaced.
    pub replace_where: Option<Expression>,
    /// The write's own options, by their names in lower case.
    pub options: BTreeMap<String, String>,
}

/// `MERGE`. `UPDATE` and `DELETE` have no source, and one clause for which every row is matched.
#[derive(Debug, Clone)]
pub struct Change {
    /// The table's.
    pub name: Name,
    /// What the statement calls the table.
    pub alias: Option<String>,
    /// With its alias, and the condition of a match.
    pub source: Option<(Relation, String, Expression)>,
    /// In the statement's order. The first that applies to a row decides.
    pub clauses: Vec<Clause>,
    /// Whether the table gains the source's other columns.
    pub evolves: bool,
}

/// One `WHEN … THEN …` of a `MERGE`.
#[derive(Debug, Clone)]
pub struct Clause {
    /// The rows that it looks at.
    pub when: When,
    /// What follows `AND`.
    pub condition: Option<Expression>,
    /// What it does to them.
    pub action: Action,
}

/// The rows that a clause looks at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    /// `WHEN MATCHED`
    Matched,
    /// `WHEN NOT MATCHED`
    OnlyInSource,
    /// `WHEN NOT MATCHED BY SOURCE`
    OnlyInTarget,
}

/// What a clause does to a row.
#[derive(Debug, Clone)]
pub enum Action {
    /// Removes it.
    Delete,
    /// Gives these columns or fields new values.
    Set(Vec<(Name, Expression)>),
    /// Every column takes the source's of its name.
    Copy,
}

/// What an `ALTER` changes.
#[derive(Debug, Clone)]
pub enum Alteration {
    /// `ADD COLUMNS`
    AddColumns(Fields),
    /// `SET TBLPROPERTIES`
    SetProperties(BTreeMap<String, String>),
    /// `ADD PARTITION`
    AddPartitions {
        /// Each with a value for every partition column.
        partitions: Vec<Partition>,
        /// Whether one that exists is no error.
        if_not_exists: bool,
    },
    /// `DROP PARTITION`
    DropPartitions {
        /// Each stands for all that match it.
        partitions: Vec<Partition>,
        /// Whether one that is missing is no error.
        if_exists: bool,
    },
    /// Whether it `adds` the folders that have files, and `drops` the partitions that have none.
    RecoverPartitions {
        /// `ADD PARTITIONS`
        adds: bool,
        /// `DROP PARTITIONS`
        drops: bool,
    },
}

/// What is shown of a table.
#[derive(Debug, Clone)]
pub enum Aspect {
    /// `SHOW PARTITIONS`, of those that match.
    Partitions(Partition),
    /// `SHOW TBLPROPERTIES`
    Properties,
    /// `SHOW CREATE TABLE`
    Definition,
    /// `DESCRIBE HISTORY`
    History,
}

/// What a reader, a writer or `USING` names: a format, and where its rows lie.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DataSource {
    /// In lower case. Empty if the program names none.
    pub format: String,
    /// Files, folders or patterns. A database has none.
    pub paths: Vec<String>,
    /// By their names in lower case.
    pub options: BTreeMap<String, String>,
}
