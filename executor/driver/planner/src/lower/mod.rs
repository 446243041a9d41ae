//! Turns an optimised logical plan into the planner's tree.

mod custom;
mod fields;
mod joins;
mod leaves;

use std::collections::HashMap;

use arrow::compute::SortOptions;
use datafusion_common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion_common::{
    DFSchema, Result, ScalarValue, TableReference, internal_err, not_impl_err,
};
use datafusion_expr::utils::split_conjunction_owned;
use datafusion_expr::{
    Expr, FetchType, LogicalPlan, Partitioning, SkipType, SortExpr, Subquery, ident, lit,
};
use firesteel_sql::plan::{Custom, Expand};
use itertools::Itertools;

use self::fields::UsedFields;
use crate::common_subplan::CommonSubplans;
use crate::fragment::Fragment;
use crate::tree::{Name, Node, Op, Order, Unary, Window};

/// The most rows that a top-k keeps. It cannot spill, so more go through a full sort.
const MAX_TOP_ROWS: usize = 100_000;

/// A tree, and its name for each column of the logical plan. A name may repeat.
pub(crate) struct Lowered {
    pub(crate) node: Node,
    pub(crate) names: Vec<Name>,
}

pub(crate) struct Lowering<'a> {
    subplans: &'a CommonSubplans,
    subqueries: HashMap<Subquery, ScalarValue>,
    tables: HashMap<TableReference, Fragment>,
    used_fields: UsedFields,
    named: usize,
}

impl<'a> Lowering<'a> {
    /// Lowers a plan, given the value of each of its scalar subqueries and the rows of each table
    /// that has run.
    pub(crate) fn run(
        plan: &LogicalPlan,
        subqueries: HashMap<Subquery, ScalarValue>,
        tables: HashMap<TableReference, Fragment>,
        subplans: &'a CommonSubplans,
    ) -> Result<Lowered> {
        let used_fields = UsedFields::of(plan)?;
        Self { subplans, subqueries, tables, used_fields, named: 0 }.lower(plan)
    }

    #[recursive::recursive]
    fn lower(&mut self, plan: &LogicalPlan) -> Result<Lowered> {
        let Lowered { mut node, names } = match (plan, plan.inputs().as_slice()) {
            (LogicalPlan::Join(join), _) => self.join(join)?,
            (LogicalPlan::Union(union), inputs) => {
                let inputs = inputs.iter().map(|input| self.lower(input));
                let inputs = inputs.map_ok(|input| (input.node, input.names)).try_collect()?;
                let names = self.fresh_for(&union.schema);
                Lowered { node: Node::new(Op::Union(inputs, names.clone()), vec![]), names }
            }
            (_, []) => self.leaf(plan)?,
            (_, [input]) => {
                let Lowered { node, names } = self.lower(input)?;
                self.unary(plan, node, Scope { schema: input.schema(), names })?
            }
            _ => return unsupported(plan),
        };
        node.columns = names.iter().unique().cloned().collect();
        if let Some(rows) = self.subplans.get(plan) {
            let columns = node.columns.clone();
            node = Node::new(Op::Shared(Box::new(node), rows), columns);
        }
        Ok(Lowered { node, names })
    }

    fn unary(&mut self, plan: &LogicalPlan, mut node: Node, scope: Scope) -> Result<Lowered> {
        let (node, names) = match plan {
            LogicalPlan::SubqueryAlias(_) => (node, scope.names),
            LogicalPlan::Projection(projection) => self.columns(node, &projection.expr, &scope)?,
            LogicalPlan::Filter(filter) => {
                (filtered(node, self.expr(&filter.predicate, &scope)?), scope.names)
            }
            LogicalPlan::Aggregate(aggregate) => {
                let (node, mut names) = self.columns(node, &aggregate.group_expr, &scope)?;
                let keys = names.iter().unique().cloned().collect();
                let mut aggregates = Vec::new();
                for aggregate in &aggregate.aggr_expr {
                    aggregates.push((self.fresh("aggregate"), self.expr(aggregate, &scope)?));
                }
                names.extend(aggregates.iter().map(|(name, _)| name.clone()));
                (
                    Node::new(Op::Aggregate { input: Box::new(node), keys, aggregates }, vec![]),
                    names,
                )
            }
            LogicalPlan::Window(window) => {
                let mut names = scope.names.clone();
                for function in &window.window_expr {
                    names.push(self.fresh("window"));
                    node = self.window(node, function, &names[names.len() - 1], &scope)?;
                }
                (node, names)
            }
            LogicalPlan::Sort(sort) => {
                let (node, order) = self.order(node, &sort.expr, &scope)?;
                let node = match sort.fetch {
                    None => above(node, Op::Sort, order),
                    Some(rows @ 1..=MAX_TOP_ROWS) => over(node, Unary::Top(order, rows)),
                    fetch => over(above(node, Op::Sort, order), Unary::Limit { skip: 0, fetch }),
                };
                (node, scope.names)
            }
            LogicalPlan::Limit(limit) => match (limit.get_skip_type()?, limit.get_fetch_type()?) {
                (SkipType::Literal(skip), FetchType::Literal(fetch)) => {
                    (over(node, Unary::Limit { skip, fetch }), scope.names)
                }
                _ => return unsupported(plan),
            },
            LogicalPlan::Repartition(repartition) => {
                let (keys, partitions) = match &repartition.partitioning_scheme {
                    Partitioning::RoundRobinBatch(count) => (&[][..], Some(*count)),
                    Partitioning::Hash(keys, count) => (&keys[..], Some(*count)),
                    Partitioning::DistributeBy(keys) => (&keys[..], None),
                    Partitioning::Range(_) => return unsupported(plan),
                };
                let (node, keys) = self.columns(node, keys, &scope)?;
                (over(node, Unary::Repartition { keys, partitions }), scope.names)
            }
            LogicalPlan::Unnest(unnest) => {
                let outputs = self.fresh_for(&unnest.schema);
                let (plan, inputs) = (unnest.clone(), scope.names);
                (over(node, Unary::Unnest { plan, inputs, outputs: outputs.clone() }), outputs)
            }
            _ if let Some(custom) = Custom::of(plan) => self.custom(custom, node, scope)?,
            _ if let Some(expand) = Expand::of(plan) => {
                let (node, chosen) = self.columns(node, &expand.projections.concat(), &scope)?;
                let names = self.fresh_for(plan.schema());
                let choice = |index: usize| chosen[index * names.len()..][..names.len()].to_vec();
                let choices = (0..expand.projections.len()).map(choice).collect();
                (over(node, Unary::Expand { choices, names: names.clone() }), names)
            }
            _ => return unsupported(plan),
        };
        Ok(Lowered { node, names })
    }

    /// Adds a window function, to the node below if that has the same partition and order.
    fn window(&mut self, node: Node, function: &Expr, name: &Name, scope: &Scope) -> Result<Node> {
        let Expr::WindowFunction(original) = function.clone().unalias_nested().data else {
            return internal_err!("{function} is no window function");
        };
        let (node, partition) = self.columns(node, &original.params.partition_by, scope)?;
        let (mut node, order) = self.order(node, &original.params.order_by, scope)?;
        let mut lowered = self.expr(function, scope)?;
        if let Expr::WindowFunction(lowered) = &mut lowered {
            lowered.params.partition_by = partition.iter().map(ident).collect();
            for (sort, order) in lowered.params.order_by.iter_mut().zip(&order) {
                sort.expr = ident(&order.column);
            }
        }
        let function = (name.clone(), lowered);
        match &mut node.op {
            Op::Unary(
                _,
                Unary::Window(Window { partition: below, order: ordered, functions, .. }),
            ) if *below == partition
                && *ordered == order
                && functions.iter().all(|(made, _)| !mentions(&function.1, made)) =>
            {
                functions.push(function);
            }
            _ => {
                node = over(
                    node,
                    Unary::Window(Window {
                        partition,
                        order,
                        functions: vec![function],
                        max_rank: None,
                    }),
                )
            }
        }
        node.columns.push(name.clone());
        Ok(node)
    }

    fn order(
        &mut self,
        node: Node,
        sorts: &[SortExpr],
        scope: &Scope,
    ) -> Result<(Node, Vec<Order>)> {
        let exprs = sorts.iter().map(|sort| sort.expr.clone()).collect_vec();
        let (node, names) = self.columns(node, &exprs, scope)?;
        let order = names.into_iter().zip(sorts).map(|(column, sort)| Order {
            column,
            options: SortOptions::new(!sort.asc, sort.nulls_first),
        });
        Ok((node, order.collect()))
    }

    /// The node with a column for each expression, and their names.
    fn columns(&mut self, node: Node, exprs: &[Expr], scope: &Scope) -> Result<(Node, Vec<Name>)> {
        let (mut names, mut computed) = (Vec::new(), Vec::new());
        for expr in exprs {
            names.push(match self.expr(expr, scope)? {
                Expr::Column(column) => column.name,
                other => {
                    let name = self.fresh("value");
                    computed.push((name.clone(), other));
                    name
                }
            });
        }
        Ok((with_computed(node, computed), names))
    }

    /// The expression over the tree's names, with values in place of subqueries.
    fn expr(&self, expr: &Expr, scope: &Scope) -> Result<Expr> {
        let rewrite = |expr| {
            Ok(Transformed::yes(match expr {
                Expr::Alias(alias) => *alias.expr,
                Expr::Column(column) => ident(&scope.names[scope.schema.index_of_column(&column)?]),
                Expr::ScalarSubquery(subquery) => match self.subqueries.get(&subquery) {
                    Some(value) => lit(value.clone()),
                    None => return internal_err!("a subquery has not run"),
                },
                other => return Ok(Transformed::no(other)),
            }))
        };
        expr.clone().transform_up(rewrite).data()
    }

    fn fresh(&mut self, like: &str) -> Name {
        self.named += 1;
        format!("{}#{}", like.split_once('#').map_or(like, |(stem, _)| stem), self.named)
    }

    fn fresh_for(&mut self, schema: &DFSchema) -> Vec<Name> {
        schema.fields().iter().map(|field| self.fresh(field.name())).collect()
    }
}

/// The tree's names for the columns of a logical schema.
struct Scope<'a> {
    schema: &'a DFSchema,
    names: Vec<Name>,
}

/// A node that starts with the columns of its input.
fn above<T>(input: Node, op: fn(Box<Node>, T) -> Op, details: T) -> Node {
    let columns = input.columns.clone();
    Node::new(op(Box::new(input), details), columns)
}

fn over(input: Node, op: Unary) -> Node {
    above(input, Op::Unary, op)
}

fn with_computed(input: Node, computed: Vec<(Name, Expr)>) -> Node {
    if computed.is_empty() {
        return input;
    }
    let names = computed.iter().map(|(name, _)| name.clone()).collect_vec();
    let mut node = over(input, Unary::Compute(computed));
    node.columns.extend(names);
    node
}

fn filtered(mut node: Node, predicate: Expr) -> Node {
    match &mut node.op {
        Op::Scan(scan) => {
            scan.filters.extend(split_conjunction_owned(predicate));
            // A filter that cannot be built fails when the scan is planned.
            let _ = scan.narrow();
        }
        Op::InnerJoins(joins) => joins.predicates.extend(split_conjunction_owned(predicate)),
        Op::Unary(_, Unary::Window(window)) => {
            window.max_rank = window.max_rank_kept_by(&predicate);
            return over(node, Unary::Filter(predicate));
        }
        _ => return over(node, Unary::Filter(predicate)),
    }
    node
}

pub(crate) fn mentions(expr: &Expr, column: &str) -> bool {
    expr.column_refs().iter().any(|used| used.name == column)
}

fn unsupported<T>(plan: &LogicalPlan) -> Result<T> {
    not_impl_err!("executors cannot run {}", plan.display())
}
