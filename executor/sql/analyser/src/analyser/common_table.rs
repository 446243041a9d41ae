//! `WITH`. A definition is resolved anew at each use, unless two runs of it could differ.

use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion_expr::LogicalPlan;
use itertools::Itertools;

use super::decorrelate::outer_references;
use super::{Analyser, Resolved, build};
use crate::Result;
use crate::plan::{Custom, Operation, RecursiveTable};
use crate::tree::{CommonTableDefinition, Relation};

/// A definition that the query being resolved can use.
pub struct CommonTable {
    pub definition: Arc<CommonTableDefinition>,
    /// How many queries were around its definition.
    nesting: usize,
    /// Whether it is defined in the step of a recursion, and so has other rows at each level.
    is_in_step: bool,
    uses: usize,
    shared: Option<SharedRows>,
}

/// The one resolution of a definition, which all its uses read.
struct SharedRows {
    /// What its `Operation::Shared` nodes are known by.
    name: String,
    rows: Resolved,
    /// What each use adds to the statement's size and depth.
    nodes: usize,
    depth: usize,
}

/// Whether a second run of the plan must give the same rows, given the same tables.
fn is_repeatable(plan: &LogicalPlan) -> Result<bool> {
    let outcome = plan.apply_with_subqueries(|node| {
        let repeats = match (node, Custom::of(node).map(|custom| &custom.operation)) {
            (_, Some(Operation::Draw(_))) => false,
            (_, Some(Operation::Python(work))) => work.call.function.deterministic,
            (LogicalPlan::TableScan(scan), _) if let Some(table) = RecursiveTable::of(scan) => {
                is_repeatable(&table.anchor)? && is_repeatable(&table.step)?
            }
            _ => true,
        };
        Ok(if repeats { TreeNodeRecursion::Continue } else { TreeNodeRecursion::Stop })
    })?;
    Ok(outcome != TreeNodeRecursion::Stop)
}

/// The plan with the rows called `name` computed where they are used, and not stored.
fn inlined(plan: LogicalPlan, name: &str) -> Result<LogicalPlan> {
    let plan = plan.transform_up_with_subqueries(|node| match Custom::of(&node) {
        Some(Custom { operation: Operation::Shared(found), input, arguments, made, .. })
            if found == name =>
        {
            let columns = arguments.iter().zip(made).map(|(old, (new, _))| old.clone().alias(new));
            Ok(Transformed::yes(build::project(input.clone(), columns.collect())?))
        }
        _ => RecursiveTable::rewrite(node, |part| inlined(part, name)),
    });
    Ok(plan?.data)
}

impl Analyser<'_> {
    pub(super) fn with(
        &mut self,
        definitions: &[Arc<CommonTableDefinition>],
        input: &Relation,
    ) -> Result<Resolved> {
        if let Some(repeated) =
            definitions.iter().duplicates_by(|definition| definition.name.to_lowercase()).next()
        {
            let message = format!("WITH defines `{}` more than once.", repeated.name);
            return Err(repeated.query.at.error("DUPLICATED_CTE_NAMES", message));
        }
        let environment = &mut self.environment;
        let (first, nesting) = (environment.common_tables.len(), environment.outer.len());
        let is_in_step = !environment.previous.is_empty();
        for definition in definitions.iter().cloned() {
            let table = CommonTable { definition, nesting, is_in_step, uses: 0, shared: None };
            environment.common_tables.push(table);
        }
        let mut resolved = self.relation(input)?;
        // A mistake in a definition that nothing uses is still a mistake.
        for index in (first..first + definitions.len()).rev() {
            if self.environment.common_tables[index].uses == 0 {
                self.common_table(index)?;
            }
        }
        for table in self.environment.common_tables.split_off(first) {
            if let (1, Some(shared)) = (table.uses, table.shared) {
                resolved.plan = inlined(resolved.plan, &shared.name)?;
            }
        }
        Ok(resolved)
    }

    /// One use of a definition, which sees only what was defined before it.
    pub(super) fn common_table(&mut self, index: usize) -> Result<Resolved> {
        let mut later = self.environment.common_tables.split_off(index);
        let resolved = self.use_table(&mut later[0]);
        self.environment.common_tables.extend(later);
        resolved
    }

    fn use_table(&mut self, table: &mut CommonTable) -> Result<Resolved> {
        table.uses += 1;
        if let Some(shared) = &table.shared {
            self.count_nodes(shared.nodes)?;
            self.reach_depth(self.depth + shared.depth, table.definition.query.at)?;
            return self.read_shared(shared);
        }
        // It can refer to an outer query only if it is used in the subquery that defines it.
        let (moved, nodes) = (table.nesting != self.environment.outer.len(), self.nodes);
        self.environment.outer.extend(moved.then(Vec::new));
        let definition = &table.definition;
        let recursive =
            if definition.recursive { self.recursive(definition).transpose() } else { None };
        let rows = recursive.unwrap_or_else(|| self.relation(&definition.query));
        self.environment.outer.pop_if(|_| moved);
        let rows = rows?;
        if table.uses > 1
            || table.is_in_step
            || is_repeatable(&rows.plan)?
            || !outer_references(&rows.plan)?.is_empty()
        {
            return Ok(rows);
        }
        let (nodes, depth) = (self.nodes - nodes, self.deepest - self.depth);
        let shared = SharedRows { name: self.column_name(&definition.name), rows, nodes, depth };
        self.read_shared(table.shared.insert(shared))
    }

    fn read_shared(&self, SharedRows { name, rows, .. }: &SharedRows) -> Result<Resolved> {
        let (mut attributes, mut columns, mut made) = (rows.attributes.clone(), vec![], vec![]);
        for attribute in &mut attributes {
            columns.push(attribute.expr());
            attribute.column = self.column_name(&attribute.name);
            made.push((attribute.column.clone(), attribute.data_type.clone()));
        }
        let plan = Custom::plan(rows.plan.clone(), Operation::Shared(name.clone()), columns, made)?;
        Ok(Resolved { plan, attributes })
    }
}
