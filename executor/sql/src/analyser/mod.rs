//! Resolves a tree into a DataFusion plan by Spark's rules for names and types.
//!
//! Every column of the plan has a unique name, such as `price#12`, and no qualifier. What users call
//! a column lives only in a [`scope::Attribute`]. Every expression leaves here fully typed, and the
//! only subqueries left are uncorrelated scalar ones.

mod aggregate;
mod call;
mod decorrelate;
mod distinct;
mod expression;
mod generator;
mod join;
mod lift;
mod pivot;
mod relation;
mod scope;
mod select;
mod set_operation;
mod subquery;
mod subquery_join;
mod table;
mod window;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_expr::{LogicalPlan, TableSource};
use firesteel_functions::Context;
use scope::Attribute;

use crate::tree::{Relation, WindowSpec};
use crate::{MAX_DEPTH, Position, Result, SqlError, build, too_deep};

/// Views, common table expressions and aliases are expanded wherever they are used, so a short
/// statement can stand for a vast one.
const MAX_NODES: usize = 2_000_000;

/// What names outside a statement stand for.
pub trait Catalog {
    fn view(&self, name: &str) -> Result<Option<View>>;

    /// The table ``format.`path` ``, or `None` if there is no such format.
    fn files(&self, format: &str, path: &str) -> Result<Option<Arc<dyn TableSource>>>;
}

pub enum View {
    Table(Arc<dyn TableSource>),
    Query(Arc<QueryView>),
}

/// A view over a query. As in Spark, it is analysed again at each use, and keeps the settings and
/// the columns that it was created with.
pub struct QueryView {
    query: Relation,
    context: Context,
    /// The columns as the query named them.
    schema: SchemaRef,
    names: Vec<String>,
}

/// An analysed query.
pub struct Query {
    pub plan: LogicalPlan,
    /// The plan's columns under Spark's names for them, which can repeat.
    pub schema: SchemaRef,
}

/// Needs a stack of [`crate::STACK_BYTES`].
pub fn analyse(query: &Relation, catalog: &dyn Catalog, context: Context) -> Result<Query> {
    Analyser::new(catalog, context).query(query)
}

struct Analyser<'a> {
    catalog: &'a dyn Catalog,
    context: Context,
    environment: Environment,
    /// The views being expanded, outermost first.
    views: Vec<String>,
    /// The calls of `grouping` and `grouping_id` in the `SELECT` being resolved.
    groupings: Vec<aggregate::GroupingCall>,
    columns_made: usize,
    depth: usize,
    nodes: usize,
}

/// What the enclosing parts of a statement have defined, innermost last.
#[derive(Default)]
struct Environment {
    common_tables: Vec<table::CommonTable>,
    windows: Vec<(String, WindowSpec)>,
    /// The columns of each query around the current subquery.
    outer: Vec<Vec<Attribute>>,
}

/// A plan, and the names by which its columns can be reached.
struct Resolved {
    plan: LogicalPlan,
    attributes: Vec<Attribute>,
}

impl<'a> Analyser<'a> {
    fn new(catalog: &'a dyn Catalog, context: Context) -> Self {
        Self {
            catalog,
            context,
            environment: Environment::default(),
            views: Vec::new(),
            groupings: Vec::new(),
            columns_made: 0,
            depth: 0,
            nodes: 0,
        }
    }

    fn query(&mut self, query: &Relation) -> Result<Query> {
        let Resolved { plan, attributes } = self.relation(query)?.visible()?;
        let field = |column: Attribute| Field::new(column.name, column.data_type, true);
        let fields: Vec<_> = attributes.into_iter().map(field).collect();
        Ok(Query { plan, schema: Arc::new(Schema::new(fields)) })
    }

    /// A new column.
    fn attribute(&mut self, name: &str, data_type: &DataType) -> Attribute {
        Attribute {
            name: name.to_owned(),
            qualifier: None,
            column: self.column_name(name),
            data_type: data_type.clone(),
            hidden: false,
        }
    }

    /// A unique name. Its first part is only for readers of plans, and has nothing that DataFusion
    /// would quote or take for a qualifier.
    fn column_name(&mut self, hint: &str) -> String {
        self.columns_made += 1;
        let word = hint.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').take(40);
        format!("{}#{}", word.collect::<String>(), self.columns_made)
    }

    /// Resolves one node within the limits of depth and size, and places its errors.
    fn node<T>(&mut self, at: Position, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.count_nodes(1).map_err(|error| error.or_at(at))?;
        // One level of the parser's can be a few of these.
        if self.depth > 4 * MAX_DEPTH {
            return Err(too_deep(at));
        }
        self.depth += 1;
        let resolved = resolve(self);
        self.depth -= 1;
        resolved.map_err(|error| error.or_at(at))
    }

    fn count_nodes(&mut self, nodes: usize) -> Result<()> {
        self.nodes += nodes;
        if self.nodes > MAX_NODES {
            return Err(SqlError::unsupported(format!(
                "a statement of more than {MAX_NODES} parts once its views and aliases are expanded"
            )));
        }
        Ok(())
    }
}
