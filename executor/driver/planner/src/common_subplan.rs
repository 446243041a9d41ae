//! Finds the parts of a plan that compute the same rows, such as two uses of one view, and runs them once.
//!
//! Only the results of aggregations are shared: storing a scan or a join can cost more than repeating it.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::datatypes::DataType;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{DFSchema, JoinType, Result};
use datafusion_expr::{Expr, LogicalPlan, ident};
use firesteel_sql::plan::Expand;
use itertools::Itertools;
use tokio::sync::OnceCell;

use crate::fragment::Fragment;
use crate::hint::Hints;
use crate::query::Query;
use crate::subquery::direct_subqueries;
use crate::tree::Node;

/// A use whose key filters should keep less than this share of the rows runs on its own.
const MIN_SHARE_USED: f64 = 0.25;

/// The rows of equal nodes, stored by the first that needs them.
#[derive(Default)]
pub(crate) struct Shared {
    has_begun: AtomicBool,
    rows: OnceCell<Fragment>,
}

pub(crate) type SharedRows = Arc<Shared>;

/// The nodes of a plan whose rows another node computes too. They are known by their addresses, so
/// the plan must stay where it is.
#[derive(Default)]
pub(crate) struct CommonSubplans(HashMap<usize, SharedRows>);

/// A node without the names of its columns.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    kind: Discriminant<LogicalPlan>,
    options: String,
    exprs: Vec<Expr>,
    /// Two literals can be equal and still differ in type.
    types: Vec<DataType>,
    inputs: Vec<usize>,
}

/// Gives equal nodes one number.
#[derive(Default)]
struct Numbering {
    shapes: HashMap<Shape, usize>,
    by_address: HashMap<usize, usize>,
}

fn address(plan: &LogicalPlan) -> usize {
    std::ptr::from_ref(plan).addr()
}

impl CommonSubplans {
    pub(crate) fn of(plan: &LogicalPlan) -> Result<Self> {
        let mut aggregations = 0;
        plan.apply_with_subqueries(|node| {
            aggregations += usize::from(matches!(node, LogicalPlan::Aggregate(_)));
            Ok(TreeNodeRecursion::Continue)
        })?;
        if aggregations < 2 {
            return Ok(Self::default());
        }
        let (mut numbering, mut uses) = (Numbering::default(), HashMap::new());
        numbering.number(plan)?;
        numbering.count(plan, false, &mut uses)?;
        let repeated = uses.into_iter().filter(|(_, count)| *count > 1);
        let rows: HashMap<_, _> =
            repeated.map(|(number, _)| (number, SharedRows::default())).collect();
        let nodes = numbering.by_address.into_iter();
        Ok(Self(nodes.filter_map(|(at, number)| Some((at, rows.get(&number)?.clone()))).collect()))
    }

    pub(crate) fn get(&self, plan: &LogicalPlan) -> Option<SharedRows> {
        self.0.get(&address(plan)).cloned()
    }
}

impl Numbering {
    #[recursive::recursive]
    fn number(&mut self, plan: &LogicalPlan) -> Result<usize> {
        if let Some(known) = self.by_address.get(&address(plan)) {
            return Ok(*known);
        }
        let inputs = plan.inputs().into_iter().map(|input| self.number(input)).try_collect()?;
        let schemas = match plan {
            LogicalPlan::TableScan(scan) => {
                let all = DFSchema::try_from_qualified_schema(
                    scan.table_name.clone(),
                    &scan.source.schema(),
                );
                vec![Arc::new(all?)]
            }
            _ => plan.inputs().iter().map(|input| Arc::clone(input.schema())).collect(),
        };
        let mut options = options(plan);
        let mut unnamed = |expr: Expr| {
            Ok(Transformed::yes(match expr {
                Expr::Alias(alias) => *alias.expr,
                Expr::Column(column) => {
                    let places = schemas.iter().map(|schema| schema.maybe_index_of_column(&column));
                    let places = places.collect_vec();
                    options.take_if(|_| places.iter().flatten().count() != 1);
                    ident(format!("{places:?}"))
                }
                Expr::ScalarSubquery(scalar) => ident(self.number(&scalar.subquery)?.to_string()),
                other => {
                    options.take_if(|_| other.is_volatile_node());
                    return Ok(Transformed::no(other));
                }
            }))
        };
        let exprs = plan.expressions().into_iter().map(|expr| expr.transform_up(&mut unnamed));
        let exprs = exprs.map_ok(|expr| expr.data).try_collect()?;
        let options = options.unwrap_or_else(|| format!("only at {}", address(plan)));
        let types = plan.schema().fields().iter().map(|field| field.data_type().clone()).collect();
        let (shape, next) =
            (Shape { kind: discriminant(plan), options, exprs, types, inputs }, self.shapes.len());
        let number = *self.shapes.entry(shape).or_insert(next);
        self.by_address.insert(address(plan), number);
        Ok(number)
    }

    /// Counts the uses of what may be shared. What lies below a shared node runs only once, but for
    /// its subqueries.
    #[recursive::recursive]
    fn count(
        &self,
        plan: &LogicalPlan,
        mut is_repeat: bool,
        uses: &mut HashMap<usize, usize>,
    ) -> Result<()> {
        if let Some(number) =
            self.by_address.get(&address(plan)).filter(|_| !is_repeat && is_aggregated(plan))
        {
            let count = uses.entry(*number).or_default();
            *count += 1;
            is_repeat = *count > 1;
        }
        plan.inputs().into_iter().try_for_each(|input| self.count(input, is_repeat, uses))?;
        direct_subqueries(plan)?
            .iter()
            .try_for_each(|scalar| self.count(&scalar.subquery, false, uses))
    }
}

/// All that decides the node's rows but its inputs and expressions. `None` if that is not known.
fn options(plan: &LogicalPlan) -> Option<String> {
    Some(match plan {
        LogicalPlan::Projection(_)
        | LogicalPlan::Filter(_)
        | LogicalPlan::Window(_)
        | LogicalPlan::Union(_)
        | LogicalPlan::SubqueryAlias(_) => String::new(),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.len().to_string(),
        LogicalPlan::Join(join) if !join.null_aware => {
            format!("{:?}", (join.join_type, join.null_equality, join.on.len()))
        }
        LogicalPlan::TableScan(scan) => {
            format!("{:?}", (Arc::as_ptr(&scan.source).addr(), &scan.projection, scan.fetch))
        }
        _ => Expand::of(plan)?.projections.len().to_string(),
    })
}

/// Whether it has no more rows than an aggregation at its start.
fn is_aggregated(mut plan: &LogicalPlan) -> bool {
    loop {
        plan = match plan {
            LogicalPlan::Aggregate(_) => return true,
            LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Window(_) => {
                plan.inputs()[0]
            }
            LogicalPlan::Join(join)
                if matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti) =>
            {
                &join.left
            }
            _ => return false,
        }
    }
}

impl Query<'_> {
    pub(crate) async fn shared(
        &self,
        node: &Node,
        shared: &Shared,
        hints: &Hints,
    ) -> Result<Fragment> {
        let (columns, all) = (&node.columns, node.estimate());
        if !shared.has_begun.load(Ordering::Relaxed)
            && hints.narrow(all).rows < MIN_SHARE_USED * all.rows
        {
            return self.plan(node, hints).await;
        }
        shared.has_begun.store(true, Ordering::Relaxed);
        let compute = async || {
            let rows = self.plan(node, &Hints::default()).await?;
            self.store(rows.rename(columns, columns)?, &[], 0.0).await
        };
        shared.rows.get_or_try_init(compute).await?.clone().relabel(columns)
    }
}
