//! An analysed query, which later queries can build on as a DataFrame builds on another.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use datafusion_expr::LogicalPlan;
use firesteel_functions::{Context, Shape, types};

use super::scope::{self, Attribute, Lineage};
use super::{Analyser, Catalog, Resolved, build};
use crate::plan::LocalTable;
use crate::tree::{Relation, RelationKind, SetOperator, Source};
use crate::{Position, Result};

/// How many unions may stand on one another before they become one.
const UNION_RUN: usize = 64;

/// An analysed query, as a DataFrame is. It keeps its meaning whatever becomes of the views and
/// settings that it was made with.
#[derive(Clone)]
pub struct Frame {
    /// The plan, not yet optimised. It may have more columns than the frame shows.
    pub plan: LogicalPlan,
    /// What `observe` has asked for, on this frame and on the frames that it builds on.
    pub observations: Vec<Arc<Observation>>,
    pub(super) attributes: Vec<Attribute>,
    pub(crate) tree: Relation,
    pub(super) context: Context,
    depth: usize,
    nodes: usize,
}

/// Metrics over the rows of a part of a plan.
pub struct Observation {
    /// The name under which the metrics are reported.
    pub name: String,
    /// The part of the plan whose rows are observed.
    pub rows: LogicalPlan,
    /// The query that computes the metrics, as one row.
    pub metrics: Query,
}

/// A plan with exactly the columns of its result.
#[derive(Clone)]
pub struct Query {
    /// The plan, in which each column has a unique internal name.
    pub plan: LogicalPlan,
    /// The plan's columns under Spark's names for them, which can repeat.
    pub schema: SchemaRef,
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Frame")
    }
}

impl Frame {
    /// Resolves the tree's names and types by Spark's rules, under the settings in `context`. An
    /// invalid query gives an error with Spark's condition. Needs a stack of
    /// [`crate::STACK_BYTES`].
    pub fn analyse(tree: Relation, catalog: &dyn Catalog, context: Context) -> Result<Arc<Self>> {
        let mut analyser = Analyser::new(catalog, context);
        let Resolved { plan, attributes } = match analyser.relation(&tree) {
            Err(error) if scope::asks_for_file_metadata(&error) => {
                analyser = Analyser { shows_files: true, ..Analyser::new(catalog, context) };
                analyser.relation(&tree)?
            }
            other => other?,
        };
        let Analyser { observations, deepest: depth, nodes, .. } = analyser;
        Ok(Arc::new(Self { plan, observations, attributes, tree, context, depth, nodes }))
    }

    /// The query that gives its rows, without its hidden columns.
    pub fn query(&self) -> Result<Query> {
        Resolved { plan: self.plan.clone(), attributes: self.attributes.clone() }.query()
    }

    /// The name, type and nullability of each column that `*` gives, in order.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &DataType, &Shape)> {
        let shown = self.attributes.iter().filter(|column| !column.hidden);
        shown.map(|column| (column.name.as_str(), &column.data_type, &column.shape))
    }

    /// The index among its columns of the one that a dotted name means, or `None` for a struct's
    /// field. Refuses a name that is unknown or ambiguous.
    pub fn index_of(&self, parts: &[String]) -> Result<Option<usize>> {
        let found = scope::find(&self.attributes, parts)?;
        let (found, fields) = found.ok_or_else(|| scope::unresolved(parts, &self.attributes))?;
        let mut shown = self.attributes.iter().filter(|column| !column.hidden);
        Ok(shown.position(|column| fields.is_empty() && column.column == found.column))
    }

    /// The source whose rows it shows, if it does nothing else.
    pub fn source(&self) -> Option<&Source> {
        let mut tree = &self.tree;
        loop {
            tree = match &tree.kind {
                RelationKind::Tagged { input, .. } => input,
                RelationKind::Analysed(frame) => &frame.tree,
                RelationKind::Source(source) => return Some(source),
                _ => return None,
            };
        }
    }

    /// Its rows, if it does nothing but show rows that the driver holds.
    pub fn local_rows(&self) -> Option<&RecordBatch> {
        (self.source()?.table.as_ref() as &dyn Any).downcast_ref().map(|LocalTable(rows)| rows)
    }

    /// The number by which a Spark Connect client knows it, if it has one.
    pub fn plan_id(&self) -> Option<i64> {
        if let RelationKind::Tagged { plan_id, .. } = self.tree.kind { Some(plan_id) } else { None }
    }

    /// A relation that stands for it in a later query.
    pub fn relation(self: &Arc<Self>) -> Relation {
        RelationKind::Analysed(Arc::clone(self)).at(Position::NOWHERE)
    }

    /// The inputs that stand for it at the start of a `UNION ALL`: itself, or the inputs of the
    /// long run of unions that it ends. So `reduce(union, frames)` is shallow, and still takes
    /// linear time. A cached frame, or one made under other settings, is never taken apart.
    pub fn union_inputs(
        self: &Arc<Self>,
        context: Context,
        is_cached: impl Fn(&Self) -> bool,
    ) -> Vec<Relation> {
        let (mut first, mut others) = (&**self, Vec::new());
        while let RelationKind::Tagged { input, .. } = &first.tree.kind
            && let RelationKind::SetOperation { operator: SetOperator::Union, all: true, inputs } =
                &input.kind
            && let [Relation { kind: RelationKind::Analysed(left), .. }, right] = &inputs[..]
            && (first.context.ansi, first.context.zone) == (context.ansi, context.zone)
            && !is_cached(first)
        {
            others.push(right);
            first = left;
        }
        if others.len() < UNION_RUN {
            return vec![self.relation()];
        }
        // The columns of the frames in between must still be found.
        let mut first = first.clone();
        let shown = first.attributes.iter_mut().filter(|column| !column.hidden);
        shown
            .zip(&self.attributes)
            .for_each(|(column, last)| column.lineage.clone_from(&last.lineage));
        [Arc::new(first).relation()].into_iter().chain(others.into_iter().rev().cloned()).collect()
    }

    /// The columns of a table made of it, which keep their metadata and their declared types.
    pub fn table_columns(&self) -> Fields {
        let (row, shape) = self.row_type();
        shape.declare(&row)
    }

    /// Its columns as one struct type, with their nullability and metadata.
    pub fn row_type(&self) -> (DataType, Shape) {
        let fields =
            self.columns().map(|(name, data_type, _)| (name.to_owned(), data_type.clone()));
        let shapes: Vec<_> = self.columns().map(|(.., shape)| shape.clone()).collect();
        (types::structure(fields), Shape::new(false).with_parts(shapes))
    }
}

impl Resolved {
    pub(super) fn query(self) -> Result<Query> {
        let Self { plan, attributes } = self.visible()?;
        let fields =
            attributes.into_iter().map(|column| Field::new(column.name, column.data_type, true));
        Ok(Query { plan, schema: Arc::new(Schema::new(fields.collect::<Vec<_>>())) })
    }

    /// Notes that its columns are those of the DataFrame `plan_id`.
    pub(super) fn tagged(mut self, plan_id: i64) -> Self {
        let width = self.attributes.iter().filter(|column| !column.hidden).count();
        let mut positions = 0..width;
        for column in &mut self.attributes {
            let position = if column.hidden { None } else { positions.next() };
            let (name, qualifier, earlier) =
                (column.name.clone(), column.qualifier.clone(), column.lineage.take());
            column.lineage =
                Some(Arc::new(Lineage { plan_id, name, qualifier, position, width, earlier }));
        }
        self
    }
}

impl Analyser<'_> {
    pub(super) fn reuse(&mut self, frame: &Frame, at: Position) -> Result<Resolved> {
        if self.shows_files {
            let context = std::mem::replace(&mut self.context, frame.context);
            let resolved = self.relation(&frame.tree);
            self.context = context;
            return resolved;
        }
        self.count_nodes(if self.catalog.is_cached(frame) { 1 } else { frame.nodes })?;
        self.reach_depth(self.depth + frame.depth, at)?;
        for observation in &frame.observations {
            if !self.observations.iter().any(|known| Arc::ptr_eq(known, observation)) {
                self.observations.push(Arc::clone(observation));
            }
        }
        let resolved = Resolved { plan: frame.plan.clone(), attributes: frame.attributes.clone() };
        // The query around a subquery may use the same frame.
        if self.environment.outer.is_empty() { Ok(resolved) } else { self.renewed(resolved) }
    }

    /// The same rows, in columns whose unique names nothing else has.
    pub(super) fn renewed(
        &mut self,
        Resolved { plan, mut attributes }: Resolved,
    ) -> Result<Resolved> {
        let mut exprs = Vec::new();
        for attribute in &mut attributes {
            let old = attribute.expr();
            attribute.column = self.column_name(&attribute.name);
            exprs.push(old.alias(&attribute.column));
        }
        Ok(Resolved { plan: build::project(plan, exprs)?, attributes })
    }
}
