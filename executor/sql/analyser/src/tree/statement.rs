//! The statements of a script.

use std::collections::BTreeMap;

use arrow::datatypes::Fields;

use super::{Expression, Relation};

/// A view's or a table's, after any database and catalog.
pub type Name = Vec<String>;

#[derive(Debug, Clone)]
pub enum Statement {
    Query(Relation),
    /// `extended` also shows the plan as it was before optimisation.
    Explain {
        query: Relation,
        extended: bool,
    },
    Describe(Relation),
    CreateView {
        name: Name,
        lifetime: Lifetime,
        if_exists: IfExists,
        definition: ViewDefinition,
    },
    /// `ALTER VIEW … AS`
    AlterView {
        name: Name,
        query: Relation,
    },
    CreateTable {
        name: Name,
        if_exists: IfExists,
        definition: TableDefinition,
    },
    Drop {
        name: Name,
        kind: ObjectKind,
        if_exists: bool,
    },
    Rename {
        name: Name,
        kind: ObjectKind,
        to: Name,
    },
    Truncate(Name, Partition),
    Insert {
        insert: Insert,
        query: Relation,
    },
    Change(Change),
    Alter(Name, ObjectKind, Alteration),
    ShowTable(Name, Aspect),
    InsertDirectory {
        target: Files,
        query: Relation,
    },
    CreateDatabase {
        name: String,
        if_exists: IfExists,
    },
    DropDatabase {
        name: String,
        if_exists: bool,
        cascade: bool,
    },
    Use(String),
    Show {
        listing: Listing,
        database: Option<String>,
        pattern: Option<String>,
    },
    ShowColumns(Name),
    /// With a `query`, it also makes the temporary view.
    Cache {
        name: Name,
        query: Option<Relation>,
        lazy: bool,
    },
    /// With no name, everything.
    Uncache {
        name: Option<Name>,
        if_exists: bool,
    },
    /// `REFRESH TABLE`: list a view's files again.
    Refresh {
        name: Name,
    },
    Set {
        key: String,
        value: String,
    },
    /// `SET key`, or a bare `SET` for every setting.
    ShowSetting(Option<String>),
    /// With no key, every setting.
    Reset(Option<String>),
}

impl Statement {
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
    Table,
    View,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Session,
    /// In the database `global_temp`.
    Global,
    Catalog,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    Fail,
    Replace,
    Keep,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    Tables,
    Views,
    Databases,
    Functions,
}

#[derive(Debug, Clone)]
pub enum ViewDefinition {
    /// With no `columns`, the query names them.
    Query { query: Relation, columns: Vec<String> },
    /// With no `schema`, the files give it.
    Files { files: Files, schema: Option<Fields> },
}

#[derive(Debug, Clone, Default)]
pub struct TableDefinition {
    pub schema: Option<Fields>,
    /// With no path, the table is managed. The format is empty if the program names none.
    pub files: Files,
    /// These columns go last.
    pub partitioned_by: Vec<String>,
    pub query: Option<Relation>,
    pub properties: BTreeMap<String, String>,
    pub comment: Option<String>,
}

/// Partition columns, some with values.
pub type Partition = Vec<(String, Option<Expression>)>;

#[derive(Debug, Clone, Default)]
pub struct Insert {
    pub name: Name,
    /// With none, the query gives all of the table's in order, unless it gives them `by_name`.
    pub columns: Vec<String>,
    pub by_name: bool,
    /// Whether a DataFrame writer asks by name, for which a Delta table casts less than for SQL.
    pub is_from_writer: bool,
    pub overwrite: bool,
    pub partition: Partition,
    pub replace_where: Option<Expression>,
    pub options: BTreeMap<String, String>,
}

/// `MERGE`. `UPDATE` and `DELETE` have no source, and one clause for which every row is matched.
#[derive(Debug, Clone)]
pub struct Change {
    pub name: Name,
    pub alias: Option<String>,
    /// With its alias, and the condition of a match.
    pub source: Option<(Relation, String, Expression)>,
    pub clauses: Vec<Clause>,
    /// Whether the table gains the source's other columns.
    pub evolves: bool,
}

#[derive(Debug, Clone)]
pub struct Clause {
    pub when: When,
    pub condition: Option<Expression>,
    pub action: Action,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    Matched,
    OnlyInSource,
    OnlyInTarget,
}

#[derive(Debug, Clone)]
pub enum Action {
    Delete,
    Set(Vec<(Name, Expression)>),
    /// Every column takes the source's of its name.
    Copy,
}

#[derive(Debug, Clone)]
pub enum Alteration {
    AddColumns(Fields),
    SetProperties(BTreeMap<String, String>),
    AddPartitions {
        partitions: Vec<Partition>,
        if_not_exists: bool,
    },
    DropPartitions {
        partitions: Vec<Partition>,
        if_exists: bool,
    },
    /// Whether it `adds` the folders that have files, and `drops` the partitions that have none.
    RecoverPartitions {
        adds: bool,
        drops: bool,
    },
}

#[derive(Debug, Clone)]
pub enum Aspect {
    Partitions(Partition),
    Properties,
    Definition,
    History,
}

/// Files in one format. The format and the options' names are in lower case.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Files {
    pub format: String,
    pub paths: Vec<String>,
    pub options: BTreeMap<String, String>,
}
