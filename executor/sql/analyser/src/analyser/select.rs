//! A projection or aggregation, with the operators above it that can reach into its input.
//!
//! All their expressions are first resolved over the input's columns. Then aggregation, windows
//! and generators each add a node, and replace their parts of those expressions with its columns.

use std::sync::Arc;

use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, LogicalPlan, Sort, SortExpr};
use firesteel_functions::types::same_name;
use firesteel_functions::{Typed, ops, types};

use itertools::Itertools;

use super::call::{is_aggregate, is_window};
use super::draws::{self, holds_draw};
use super::expression::{Names, Precedence, Term};
use super::generator::Generator;
use super::scope::Attribute;
use super::{Analyser, Resolved, build};
use crate::tree::{Expression, ExpressionKind, Grouping, Relation, RelationKind, SortKey};
use crate::{Position, Result, SparkError};

#[derive(Default)]
struct Clauses<'a> {
    /// `None` for every column.
    items: Option<&'a [Expression]>,
    grouping: Option<&'a Grouping>,
    having: Option<&'a Expression>,
    qualify: Option<&'a Expression>,
    distinct: bool,
    order: &'a [SortKey],
    /// Whether it is a DataFrame's, which passes on the hidden keys of a join.
    keeps_join_keys: bool,
}

/// An expression on its way up through the nodes of a `SELECT`.
pub struct PositionedExpr<'a> {
    pub expr: &'a mut Expr,
    pub at: Position,
}

struct Items {
    terms: Vec<Term>,
    positions: Vec<Position>,
    generators: Vec<Generator>,
}

/// The item that a whole number stands for.
pub fn ordinal<'a>(key: &Expression, items: &'a [Term], clause: &str) -> Result<Option<&'a Term>> {
    let ExpressionKind::Literal(ScalarValue::Int32(Some(position))) = key.kind else {
        return Ok(None);
    };
    let item = usize::try_from(position).ok().and_then(|n| items.get(n.checked_sub(1)?));
    item.map(Some).ok_or_else(|| {
        let count = items.len();
        let message = format!("{clause} position {position} is not between 1 and {count}.");
        key.at.error(format!("{}_POS_OUT_OF_RANGE", clause.replace(' ', "_")), message)
    })
}

/// A sort key, normalised.
pub fn orderable(value: Typed) -> Result<Typed> {
    if !types::is_orderable(&value.data_type) {
        let message = format!("Values of type {} have no order.", types::sql(&value.data_type));
        return Err(SparkError::new("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", message));
    }
    Ok(ops::normalize(value))
}

impl Analyser<'_> {
    pub(super) fn project(
        &mut self,
        input: Resolved,
        items: &[Expression],
        at: Position,
    ) -> Result<Resolved> {
        let clauses = Clauses { items: Some(items), keeps_join_keys: true, ..Clauses::default() };
        self.apply(&clauses, input, at)
    }

    /// One row, of aggregates over all the input's.
    pub(super) fn summarise(
        &mut self,
        input: Resolved,
        items: &[Expression],
        at: Position,
    ) -> Result<Resolved> {
        self.apply(
            &Clauses {
                items: Some(items),
                grouping: Some(&Grouping::Keys(Vec::new())),
                ..Clauses::default()
            },
            input,
            at,
        )
    }

    pub(super) fn select(&mut self, relation: &Relation) -> Result<Resolved> {
        let windows = self.environment.windows.len();
        let (clauses, input) = self.peel(relation);
        let input = self.relation(input)?;
        let groupings = std::mem::take(&mut self.groupings);
        let resolved = self.apply(&clauses, input, relation.at)?;
        self.groupings = groupings;
        self.environment.windows.truncate(windows);
        Ok(resolved)
    }

    /// Takes off the operators that stand in the order of SQL's clauses, and gives what is below.
    fn peel<'a>(&mut self, mut relation: &'a Relation) -> (Clauses<'a>, &'a Relation) {
        let mut clauses = Clauses::default();
        let mut level = 0;
        loop {
            (level, relation) = match &relation.kind {
                RelationKind::WithWindows { definitions, input } => {
                    self.environment.windows.extend_from_slice(definitions);
                    (level, &**input)
                }
                RelationKind::Sort { input, keys } if level < 1 => {
                    clauses.order = keys;
                    (1, &**input)
                }
                // The sort above it decides the partitions.
                RelationKind::Repartition { input, .. } if level == 1 => (1, &**input),
                RelationKind::Distinct(input) if level < 2 => {
                    clauses.distinct = true;
                    (2, &**input)
                }
                RelationKind::Qualify { input, condition } if level < 3 => {
                    clauses.qualify = Some(condition);
                    (3, &**input)
                }
                RelationKind::Having { input, condition } if level < 4 => {
                    clauses.having = Some(condition);
                    (4, &**input)
                }
                RelationKind::Project { input, items } => {
                    return (Clauses { items: Some(items), ..clauses }, input);
                }
                RelationKind::Aggregate { input, grouping, items } => {
                    let (items, grouping) = (Some(&items[..]), Some(grouping));
                    return (Clauses { items, grouping, ..clauses }, input);
                }
                _ => return (clauses, relation),
            };
        }
    }

    fn apply(&mut self, clauses: &Clauses, input: Resolved, at: Position) -> Result<Resolved> {
        let Resolved { mut plan, attributes: columns } = input;
        let (star, keeps_dropped) =
            ([Expression::star(at)], std::mem::take(&mut self.keeps_dropped));
        let Items { mut terms, positions, mut generators } =
            self.items(clauses.items.unwrap_or(&star), &columns, clauses.grouping)?;
        let names = Names { items: &terms, aggregates: true, ..Names::of(&columns, "HAVING") };
        let keys = self.grouping_keys(clauses.grouping, names)?;
        let precedence = Precedence::Key(&keys);
        let having = clauses.having.map(|c| {
            Ok::<_, SparkError>((self.condition(c, Names { precedence, ..names })?, c.at))
        });
        let mut having = having.transpose()?;
        let names = Names { windows: true, ..names };
        let qualify = clauses.qualify.map(|c| {
            Ok::<_, SparkError>((self.condition(c, Names { precedence, ..names })?, c.at))
        });
        let mut qualify = qualify.transpose()?;
        let grouped = clauses.grouping.is_some()
            || terms
                .iter()
                .map(|term| &term.value.expr)
                .chain(generators.iter().flat_map(|generator| &generator.arrays))
                .any(|expr| build::contains(expr, is_aggregate));
        let names = Names {
            precedence: Precedence::Item,
            aggregates: grouped,
            clause: "ORDER BY",
            ..names
        };
        let mut order = self.sort_keys(clauses.order, names)?;
        if let Some((condition, at)) = &qualify
            && !terms
                .iter()
                .map(|term| &term.value.expr)
                .chain([condition])
                .any(|e| build::contains(e, is_window))
        {
            let message = "QUALIFY needs a window function, in itself or in the SELECT.";
            return Err(at.error("QUALIFY_REQUIRES_WINDOW_FUNCTION", message));
        }

        if let Some(Grouping::Sets { .. }) = clauses.grouping {
            let has_key = |term: &Term| {
                build::contains(&term.value.expr, |part| {
                    keys.iter().any(|key| key.value.expr == *part)
                })
            };
            let padded = terms
                .iter_mut()
                .filter(|term| !build::contains(&term.value.expr, is_aggregate) && has_key(term));
            padded.for_each(|term| term.value.shape.nullable = true);
        }
        // Without grouping, windows and random values are for the rows that the generators give.
        for mut generator in generators.extract_if(.., |_| !grouped) {
            let arrays = generator.arrays.iter_mut().map(|expr| PositionedExpr { expr, at });
            plan = self.windows(plan, &mut arrays.collect_vec())?;
            plan = self.generate(plan, generator)?;
        }
        let item_count = terms.len();
        let items = terms.iter_mut().map(|term| &mut term.value.expr).zip(positions);
        let arrays = generators
            .iter_mut()
            .flat_map(|generator| &mut generator.arrays)
            .map(|array| (array, at));
        let sorted = order.iter_mut().map(|(key, at)| (&mut key.expr, *at));
        let filters = qualify.iter_mut().chain(&mut having).map(|(condition, at)| (condition, *at));
        let mut exprs: Vec<_> = items
            .chain(arrays)
            .chain(sorted)
            .chain(filters)
            .map(|(expr, at)| PositionedExpr { expr, at })
            .collect();
        if grouped {
            let sets = match clauses.grouping {
                Some(Grouping::Sets { sets, .. }) => Some(&sets[..]),
                _ => None,
            };
            plan = self.aggregate(plan, &columns, keys, sets, &mut exprs)?;
        }
        self.refuse_groupings()?;
        plan = self.draw_shared_items(plan, &mut exprs, item_count)?;
        if let Some(having) = exprs.pop_if(|_| clauses.having.is_some()) {
            plan = self.filter(plan, std::mem::take(having.expr))?;
        }
        plan = self.windows(plan, &mut exprs)?;
        if let Some((condition, _)) = qualify {
            plan = self.filter(plan, condition)?;
        }
        for generator in generators {
            let drawn = terms.iter_mut().map(|term| &mut term.value.expr);
            plan = self.add_operators(plan, drawn.filter(|expr| holds_draw(expr)))?;
            plan = self.generate(plan, generator)?;
        }
        let stays = |column: &Attribute| {
            keeps_dropped
                || column.is_file_metadata() && !clauses.distinct
                || column.is_join_key && clauses.keeps_join_keys
        };
        let dropped = columns.into_iter().filter(|column| !grouped && stays(column)).collect();
        self.output(plan, dropped, terms, clauses.distinct, order)
    }

    /// Computes each random item that a window, a filter or a generator also uses, so that all see
    /// one value. The first `items` of the expressions are the items.
    fn draw_shared_items(
        &mut self,
        mut plan: LogicalPlan,
        exprs: &mut [PositionedExpr],
        items: usize,
    ) -> Result<LogicalPlan> {
        for index in 0..items {
            if !holds_draw(exprs[index].expr) || build::contains(exprs[index].expr, is_window) {
                continue;
            }
            let item = exprs[index].expr.clone();
            let mut users = exprs
                .iter()
                .enumerate()
                .filter(|(place, other)| *place >= items || build::contains(other.expr, is_window));
            let serials = draws::serials(&item);
            if users.all(|(_, other)| draws::serials(other.expr).is_disjoint(&serials)) {
                continue;
            }
            let (mut value, name) = (item.clone(), self.column_name("drawn"));
            plan = self.add_operators(plan, [&mut value])?;
            plan = build::extend(plan, vec![value.alias(&name)])?;
            for other in exprs.iter_mut() {
                build::replace(other.expr, |part| {
                    let is_copy = *part == item && draws::serials(part) == serials;
                    Ok(is_copy.then(|| build::column(&name)))
                })?;
            }
        }
        Ok(plan)
    }

    fn items(
        &mut self,
        items: &[Expression],
        columns: &[Attribute],
        grouping: Option<&Grouping>,
    ) -> Result<Items> {
        let mut resolved =
            Items { terms: Vec::new(), positions: Vec::new(), generators: Vec::new() };
        // A window of time that is grouped by can be selected under its function's name.
        let keys = if let Some(Grouping::Keys(keys)) = grouping { &keys[..] } else { &[] };
        let is_window = |key: &&Expression| matches!(&key.kind, ExpressionKind::Call(call) if ["window", "session_window"].contains(&&*call.name));
        let windows = keys
            .iter()
            .filter(is_window)
            .map(|key| self.expression(key, Names::of(columns, "GROUP BY")));
        let mut aliases = windows.collect::<Result<Vec<_>>>()?;
        for item in items {
            let names = Names {
                items: &aliases,
                aggregates: true,
                windows: true,
                ..Names::of(columns, "SELECT")
            };
            if let Some(generator) = self.generator_item(item, names)? {
                let outputs = generator.outputs.iter();
                let outputs = outputs.map(|output| Term::named(output.value(), &output.name));
                aliases.extend(outputs.clone().filter(|_| grouping.is_none()));
                resolved.terms.extend(outputs);
                resolved.generators.push(generator);
            } else {
                let terms = self.expressions(std::slice::from_ref(item), names)?;
                if matches!(item.kind, ExpressionKind::Alias { .. }) {
                    aliases.extend_from_slice(&terms);
                }
                resolved.terms.extend(terms);
            }
            resolved.positions.resize(resolved.terms.len(), item.at);
        }
        Ok(resolved)
    }

    fn sort_keys(&mut self, keys: &[SortKey], names: Names) -> Result<Vec<(SortExpr, Position)>> {
        let mut order = Vec::new();
        for SortKey { value: key, ascending, nulls_first } in keys {
            let is_all = keys.len() == 1
                && key.as_bare_name().is_some_and(|name| same_name(name, "all"))
                && !names.items.iter().any(|item| same_name(item.column_name(), "all"));
            let terms = match ordinal(key, names.items, "ORDER BY")? {
                Some(item) => vec![self.copied(item)?],
                None if is_all => names.items.to_vec(),
                None => vec![self.expression(key, names)?],
            };
            for term in terms {
                let value = orderable(term.value).map_err(|error| error.or_at(key.at))?;
                order.push((SortExpr::new(value.expr, *ascending, *nulls_first), key.at));
            }
        }
        Ok(order)
    }

    /// Computes the items, drops repeated rows, and sorts.
    fn output(
        &mut self,
        plan: LogicalPlan,
        dropped: Vec<Attribute>,
        items: Vec<Term>,
        distinct: bool,
        order: Vec<(SortExpr, Position)>,
    ) -> Result<Resolved> {
        let mut attributes = Vec::new();
        let mut exprs = Vec::new();
        for item in &items {
            let (qualifier, lineage) = (item.qualifier.clone(), item.lineage.clone());
            let attribute = Attribute {
                qualifier,
                lineage,
                ..self.attribute_for(item.column_name(), &item.value)
            };
            let value =
                if distinct { ops::normalize(item.value.clone()) } else { item.value.clone() };
            exprs.push(value.expr.alias(&attribute.column));
            attributes.push(attribute);
        }
        let mut keys = Vec::new();
        for (mut key, at) in order {
            let mut over_items = key.expr.clone();
            build::replace(&mut over_items, |part| {
                let index = items.iter().position(|item| item.value.expr == *part);
                Ok(index.map(|index| attributes[index].expr()))
            })?;
            let needs_input = build::contains(&over_items, |part| match part {
                Expr::Column(column) => plan.schema().has_column(column),
                part => firesteel_functions::is_marker(part),
            });
            if needs_input && distinct {
                let message = "With SELECT DISTINCT, ORDER BY can use only what is selected.";
                return Err(at.error("UNRESOLVED_COLUMN.WITH_SUGGESTION", message));
            }
            if needs_input {
                let name = self.column_name("order");
                over_items = build::column(&name);
                exprs.push(key.expr.alias(name));
            }
            key.expr = over_items;
            keys.push(key);
        }
        exprs.extend(dropped.iter().map(Attribute::expr).unique());
        let plan = self.add_operators(plan, &mut exprs)?;
        let mut plan = build::project(plan, exprs)?;
        if distinct {
            let all = build::columns(&plan);
            plan = build::aggregate(plan, all, Vec::new())?;
        }
        if !keys.is_empty() {
            plan = LogicalPlan::Sort(Sort { expr: keys, input: Arc::new(plan), fetch: None });
        }
        if dropped.is_empty() {
            return Resolved { plan, attributes }.visible();
        }
        attributes.extend(dropped.into_iter().map(|column| Attribute {
            hidden: true,
            dropped: true,
            ..column
        }));
        Ok(Resolved { plan, attributes })
    }
}
