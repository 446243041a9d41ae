//! What the unit tests share: a catalog of two local tables, and SQL text analysed against it.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_expr::LogicalPlan;
use firesteel_functions::Context;

use crate::tree::{PythonFunction, Relation, Statement};
use crate::{
    Catalog, Frame, Namespace, Parameters, Position, Result, SparkError, View, parse_statement,
};

/// The columns are those of `l` and `r` in the session's `relations.sql`. Only `k` can be null.
const TABLES: [(&str, &str); 2] = [
    ("l", "SELECT * FROM VALUES (1, 1L), (NULL, 2L) AS t(k, a)"),
    ("r", "SELECT * FROM VALUES (1L, 'x'), (NULL, 'y') AS t(k, b)"),
];

struct LocalTables;

impl Catalog for LocalTables {
    fn view(
        &self,
        name: &[String],
        _: &Namespace,
        _: BTreeMap<String, String>,
    ) -> Result<Option<View>> {
        let found = TABLES.iter().find(|(table, _)| name.join(".").eq_ignore_ascii_case(table));
        found.map(|(_, rows)| parse_query(rows).map(View::Relation)).transpose()
    }

    fn function(&self, _: &str, _: bool) -> Option<Arc<PythonFunction>> {
        None
    }

    fn database(&self) -> String {
        "default".to_owned()
    }

    fn run(&self, _: LogicalPlan) -> Result<Vec<RecordBatch>> {
        Err(SparkError::plain("these tests have no executor"))
    }
}

pub fn parse_query(sql: &str) -> Result<Relation> {
    match parse_statement(sql, Position::START, Parameters::default())? {
        Statement::Query(query) => Ok(query),
        _ => panic!("{sql} is no query"),
    }
}

pub fn analyse(sql: &str, context: Context) -> Result<Arc<Frame>> {
    Frame::analyse(parse_query(sql)?, &LocalTables, context)
}
