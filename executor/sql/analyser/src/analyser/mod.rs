//! Resolves a tree into a DataFusion plan by Spark's rules for names and types.
//!
//! Every column of the plan has a unique name, such as `price#12`, and no qualifier. What users call
//! a column lives only in a [`scope::Attribute`]. Every expression leaves here fully typed, and the
//! only subqueries left are uncorrelated scalar ones.

mod aggregate;
mod assignment;
mod call;
mod common_table;
mod dataframe;
mod decorrelate;
mod distinct;
mod draws;
mod expression;
mod frame;
mod generator;
mod join;
mod lambda;
mod lift;
mod literal;
mod names;
mod operators;
mod pivot;
mod python;
mod recursion;
mod relation;
mod scope;
mod select;
mod set_operation;
mod structs;
mod subquery;
mod subquery_join;
mod table;
#[cfg(test)]
mod tests;
mod window;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
pub use assignment::match_fields;
pub use call::function_names;
use datafusion_expr::LogicalPlan;
use firesteel_functions::{Context, Shape, Typed};
pub use frame::{Frame, Observation, Query};
use scope::Attribute;

use crate::tree::{PythonFunction, Relation, WindowSpec};
use crate::{MAX_DEPTH, MAX_NODES, Position, Result, SparkError, build, too_deep, too_large};

/// One level of the parser's, or one DataFrame, can be a few of the analyser's.
const MAX_LEVELS: usize = 4 * MAX_DEPTH;

/// What the analyser asks of a session: the meaning of the names that a statement does not define.
pub trait Catalog {
    /// Looks up a view, a table or a path with its format, and gives `None` if there is none.
    /// `options` are the reader's, such as `versionasof`.
    fn view(
        &self,
        name: &[String],
        namespace: &Namespace,
        options: BTreeMap<String, String>,
    ) -> Result<Option<View>>;

    /// The Python function that the program has registered under `name`. Table functions have names
    /// of their own, and `table` says which kind is meant.
    fn function(&self, name: &str, table: bool) -> Option<Arc<PythonFunction>>;

    /// The current database, in which names with no database are looked up.
    fn database(&self) -> String;

    /// Whether the frame's rows are cached, so that its plan counts as one table.
    fn is_cached(&self, _frame: &Frame) -> bool {
        false
    }

    /// Runs a plan and gives its rows. The analyser needs this only to ask a Python table function
    /// for its columns.
    fn run(&self, plan: LogicalPlan) -> Result<Vec<RecordBatch>>;
}

/// Where a table's name is looked up.
#[derive(Clone, PartialEq, Eq)]
pub struct Namespace {
    /// The database of the names that give none.
    pub database: String,
    /// If set, the only temporary views that are seen, in lower case. A view over a query sees just
    /// those that it used when it was created.
    pub temporary_views: Option<Arc<BTreeSet<String>>>,
}

/// What a table's name stands for.
#[expect(clippy::large_enum_variant, reason = "only ever returned, never stored")]
pub enum View {
    /// A relation that is resolved as a part of the statement, such as a table or a DataFrame.
    Relation(Relation),
    /// A view that was defined by a query.
    Query(Arc<QueryView>),
}

/// A view over a query. As in Spark, it is analysed again at each use, and keeps the settings and
/// the columns that it was created with.
pub struct QueryView {
    query: Relation,
    context: Context,
    namespace: Namespace,
    /// The columns as the query named them.
    schema: SchemaRef,
    names: Vec<String>,
    /// If so, a column whose type has changed is cast back only where that loses nothing.
    is_temporary: bool,
}

struct Analyser<'a> {
    catalog: &'a dyn Catalog,
    context: Context,
    namespace: Namespace,
    environment: Environment,
    /// The views being expanded, outermost first.
    views: Vec<(String, Arc<QueryView>)>,
    /// The calls of `grouping` and `grouping_id` in the `SELECT` being resolved.
    groupings: Vec<aggregate::GroupingCall>,
    observations: Vec<Arc<Observation>>,
    /// Whether the next projection leaves its input's columns within reach.
    keeps_dropped: bool,
    /// Whether rows carry the metadata of their files, which a query that does not use it is spared.
    shows_files: bool,
    /// Whether any rows so far come from outside the program.
    reads_tables: bool,
    depth: usize,
    /// The depth of the deepest leaf of the node being resolved, below the operators added so far.
    deepest: usize,
    nodes: usize,
}

/// What the enclosing parts of a statement have defined, innermost last.
#[derive(Default)]
struct Environment {
    common_tables: Vec<common_table::CommonTable>,
    windows: Vec<(String, WindowSpec)>,
    /// The columns of each query around the current subquery.
    outer: Vec<Vec<Attribute>>,
    /// If the query around the current subquery may hold aggregate functions, those that the
    /// subquery has called for it.
    outer_aggregates: Option<subquery::OuterAggregates>,
    lambda_parameters: Vec<Attribute>,
    /// The recursive tables whose steps are being resolved.
    previous: Vec<(String, SchemaRef)>,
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
            namespace: Namespace { database: catalog.database(), temporary_views: None },
            environment: Environment::default(),
            views: Vec::new(),
            groupings: Vec::new(),
            observations: Vec::new(),
            keeps_dropped: false,
            shows_files: false,
            reads_tables: false,
            deepest: 0,
            depth: 0,
            nodes: 0,
        }
    }

    /// A new column.
    fn attribute(&self, name: &str, data_type: &DataType) -> Attribute {
        Attribute {
            name: name.to_owned(),
            qualifier: None,
            column: self.column_name(name),
            data_type: data_type.clone(),
            shape: Shape::default(),
            hidden: false,
            dropped: false,
            is_join_key: false,
            lineage: None,
        }
    }

    fn attribute_for(&self, name: &str, value: &Typed) -> Attribute {
        Attribute { shape: value.shape.clone(), ..self.attribute(name, &value.data_type) }
    }

    /// A unique name. Its first part is only for readers of plans, and has nothing that DataFusion
    /// would quote or take for a qualifier.
    fn column_name(&self, hint: &str) -> String {
        // Frames that were analysed apart meet in one plan.
        static MADE: AtomicU64 = AtomicU64::new(1);
        let word = hint.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').take(40);
        format!("{}#{}", word.collect::<String>(), MADE.fetch_add(1, Ordering::Relaxed))
    }

    /// Resolves one node within the limits of depth and size, and places its errors.
    fn node<T>(&mut self, at: Position, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.count_nodes(1).map_err(|error| error.or_at(at))?;
        self.reach_depth(self.depth + 1, at)?;
        self.depth += 1;
        let siblings = std::mem::replace(&mut self.deepest, self.depth);
        let resolved = resolve(self);
        self.deepest = self.deepest.max(siblings);
        self.depth -= 1;
        resolved.map_err(|error| error.or_at(at))
    }

    fn reach_depth(&mut self, depth: usize, at: Position) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_LEVELS { Err(too_deep(at)) } else { Ok(()) }
    }

    /// Accounts for `count` operators above `input`, since a flat list can ask for any number.
    fn count_operators(&mut self, count: usize, input: &LogicalPlan) -> Result<()> {
        self.reach_depth(self.deepest + count, Position::NOWHERE).map_err(|error| {
            let hint = "Each distinct window, subquery, random value and Python call adds to that.";
            SparkError { message: format!("{} {hint}", error.message), ..error }
        })?;
        // Each passes on the columns of all before it.
        self.count_cells(count * (input.schema().fields().len() + count / 2))
    }

    /// A column that an operator only passes on is cheaper than a part.
    fn count_cells(&mut self, cells: usize) -> Result<()> {
        self.count_nodes(cells / 4)
    }

    /// Accounts for one more copy of the term.
    fn copied(&mut self, term: &expression::Term) -> Result<expression::Term> {
        self.count_nodes(build::size(&term.value.expr)).map(|()| term.clone())
    }

    fn count_nodes(&mut self, nodes: usize) -> Result<()> {
        self.nodes += nodes;
        if self.nodes > MAX_NODES { Err(too_large()) } else { Ok(()) }
    }
}
