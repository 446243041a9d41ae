//! DataFrames as the analyser's relations. An operator that SQL can express becomes that SQL's tree.

mod columns;
mod grouping;
mod joins;
mod leaves;
mod missing;
mod placement;
mod statistics;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_session::{Layout, Run, local, texts};
use firesteel_sql::tree::{
    CommonTableDefinition, Expression, FrameOperation, Relation, RelationKind, Statement,
};
use firesteel_sql::{
    Frame, MAX_DEPTH, Parameters, Position, Result, SparkError, parse_statement, too_deep,
};
pub use leaves::{files, table_function};

use crate::Client;
use crate::error::{decode, malformed, present, variant_name};
use crate::expression::python_function;
use crate::proto::relation::RelType;
use crate::proto::{self, CommonInlineUserDefinedFunction};

/// Turns the messages of one request into the analyser's trees.
pub struct Translator<'a> {
    pub client: &'a Client,
    pub run: &'a Run<'a>,
    /// The DataFrames that subqueries name, by their numbers.
    pub references: RefCell<HashMap<i64, Bytes>>,
    /// How many messages enclose the one that is being translated.
    pub depth: Cell<usize>,
    /// Whether a column has been marked as an outer query's.
    pub saw_outer: Cell<bool>,
}

/// A query in which `t` is the input, and `:a`, `:b` and so on stand for the `parts`.
fn query<const N: usize>(text: &str, input: Relation, parts: [Expression; N]) -> Result<Relation> {
    let parameters = Parameters {
        named: ('a'..).map(String::from).zip(parts).collect(),
        ..Parameters::default()
    };
    match parse_statement(text, Position::NOWHERE, parameters)? {
        Statement::Query(query) => Ok(with_tables([("t".to_owned(), input)], query)),
        _ => Err(malformed("a query is none")),
    }
}

/// `query`, with each of `tables` as a common table expression.
pub fn with_tables(
    tables: impl IntoIterator<Item = (String, Relation)>,
    query: Relation,
) -> Relation {
    let definitions = tables.into_iter().map(|(name, query)| {
        let query = query.aliased(&name);
        Arc::new(CommonTableDefinition { name, query, recursive: false, max_levels: None })
    });
    RelationKind::With { definitions: definitions.collect(), input: query.into() }.into()
}

impl Translator<'_> {
    /// Does `work` one level further down, and refuses a plan that nests too deep.
    pub fn deeper<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.depth.get() > 4 * MAX_DEPTH {
            return Err(too_deep(Position::NOWHERE));
        }
        self.depth.update(|depth| depth + 1);
        let outcome = work();
        self.depth.update(|depth| depth - 1);
        outcome
    }

    /// Translates and analyses a DataFrame.
    pub fn frame(&self, bytes: &Bytes) -> Result<Arc<Frame>> {
        match self.relation(bytes)? {
            Relation { kind: RelationKind::Analysed(frame), .. } => Ok(frame),
            tree => self.run.analyse(tree),
        }
    }

    /// Translates a DataFrame, without analysing more of it than that needs.
    pub fn relation(&self, bytes: &Bytes) -> Result<Relation> {
        if let Some((_, frame)) =
            self.client.persisted.lock().iter().find(|(persisted, _)| persisted == bytes)
        {
            return Ok(frame.relation());
        }
        let message: proto::Relation = decode(bytes)?;
        let tree = self.deeper(|| self.operator(present(message.rel_type, "a relation")?))?;
        Ok(match (message.common.and_then(|common| common.plan_id), &tree.kind) {
            (plan_id, RelationKind::Analysed(frame)) if frame.plan_id() == plan_id => tree,
            (Some(plan_id), _) => RelationKind::Tagged { input: tree.into(), plan_id }.into(),
            (None, _) => tree,
        })
    }

    fn operator(&self, message: RelType) -> Result<Relation> {
        let then = |input: &Bytes, operation| Ok(self.relation(input)?.then(operation));
        match message {
            RelType::Read(read) => self.read(read),
            RelType::Parse(parse) => self.parse(&parse),
            RelType::LocalRelation(local) => self.local_relation(Vec::from_iter(local.data), local.schema.as_deref()),
            RelType::CachedLocalRelation(cached) => self.operator(RelType::LocalRelation(decode(&self.blob(&cached.hash)?)?)),
            RelType::ChunkedCachedLocalRelation(cached) => self.chunked_relation(&cached),
            RelType::CachedRemoteRelation(cached) => Ok(self.client.held(cached.relation_id.parse().map_err(malformed)?)?.relation()),
            RelType::Range(range) => Ok(leaves::range(&range)),
            RelType::Sql(sql) => self.sql_relation(&sql, &[]),
            RelType::UnresolvedTableValuedFunction(function) => self.call_table(&function.function_name, &function.arguments, None),
            RelType::CommonInlineUserDefinedTableFunction(function) => self.call_table(&function.function_name, &function.arguments, Some(table_function(&function)?)),
            RelType::Catalog(request) => self.catalog(present(request.cat_type, "a request of the catalog")?),
            RelType::WithRelations(query) => match present(decode::<proto::Relation>(&query.root)?.rel_type, "a relation")? {
                RelType::Sql(sql) => self.sql_relation(&sql, &query.references),
                root => self.note_references(&query.references).and_then(|()| self.deeper(|| self.operator(root))),
            },

            RelType::Project(project) if project.input.is_empty() => Ok(Relation::from(RelationKind::OneRow).select(self.expressions(&project.expressions)?)),
            RelType::Project(project) => then(&project.input, FrameOperation::Select(self.expressions(&project.expressions)?)),
            RelType::WithColumns(additions) => {
                then(&additions.input, FrameOperation::WithColumns(additions.aliases.iter().map(|alias| self.alias(alias)).collect::<Result<_>>()?))
            }
            RelType::Drop(removal) => then(&removal.input, FrameOperation::Drop { columns: self.expressions(&removal.columns)?, names: removal.column_names }),
            RelType::WithColumnsRenamed(renaming) => self.renamed(&renaming),
            RelType::ToDf(to_df) => self.with_names(&to_df),
            RelType::ToSchema(to_schema) => self.to_schema(&to_schema),
            RelType::SubqueryAlias(alias) => Ok(self.relation(&alias.input)?.aliased(alias.alias)),

            RelType::Filter(filter) => then(&filter.input, FrameOperation::Filter(self.expression(&filter.condition)?)),
            RelType::Sort(sort) => then(&sort.input, FrameOperation::Sort { keys: self.sort_keys(&sort.order)?, global: sort.is_global() }),
            RelType::Limit(limit) => Ok(self.relation(&limit.input)?.limit(limit.limit)),
            RelType::Offset(offset) => {
                Ok(RelationKind::Limit { input: self.relation(&offset.input)?.into(), limit: None, offset: Some(Expression::literal(offset.offset)) }.into())
            }
            RelType::Tail(tail) => then(&tail.input, FrameOperation::Tail(placement::count(tail.limit, 0, "tail")?)),
            RelType::Sample(sample) => {
                let (bounds, with_replacement) = ((sample.lower_bound, sample.upper_bound), sample.with_replacement());
                let input = if sample.deterministic_order { self.in_fixed_order(&sample.input) } else { self.relation(&sample.input) };
                Ok(input?.then(FrameOperation::Sample { bounds, with_replacement, seed: sample.seed() }))
            }
            RelType::Repartition(repartition) => self.repartition(&repartition),
            RelType::RepartitionByExpression(repartition) => self.place(&repartition.input, &repartition.partition_exprs, repartition.num_partitions),
            RelType::Hint(hint) => self.hint(&hint),
            // A watermark has no effect on a batch query.
            RelType::WithWatermark(watermark) => self.relation(&watermark.input),
            RelType::CollectMetrics(observation) => {
                then(&observation.input, FrameOperation::Observe { metrics: self.expressions(&observation.metrics)?, name: observation.name })
            }

            RelType::Aggregate(aggregate) => self.aggregate(&aggregate),
            RelType::Deduplicate(deduplicate) => self.deduplicate(&deduplicate),
            RelType::Unpivot(unpivot) => self.unpivot(unpivot),
            RelType::Transpose(transpose) => self.transpose(&transpose),

            RelType::Join(join) => self.join(&join),
            RelType::LateralJoin(join) => self.lateral_join(&join),
            RelType::AsOfJoin(join) => self.as_of_join(&join),
            RelType::NearestByJoin(join) => self.nearest_by_join(&join),
            RelType::SetOp(operation) => self.set_operation(&operation),
            RelType::Zip(zip) => then(&zip.left, FrameOperation::Zip(self.relation(&zip.right)?.into())),

            RelType::MapPartitions(map) => self.apply(&map.input, map.func.as_ref(), None, None, map.is_barrier()),
            RelType::GroupMap(map) if map.transform_with_state_info.is_none() && map.is_map_groups_with_state.is_none() => {
                self.apply(&map.input, map.func.as_ref(), Some(&map.grouping_expressions), None, false)
            }
            RelType::CoGroupMap(map) => {
                let other = (self.relation(&map.other)?.into(), self.expressions(&map.other_grouping_expressions)?);
                self.apply(&map.input, map.func.as_ref(), Some(&map.input_grouping_expressions), Some(other), false)
            }

            RelType::FillNa(fill) => self.fill(&fill),
            RelType::DropNa(drop_na) => self.drop_missing(&drop_na),
            RelType::Replace(replace) => self.replace(&replace),
            RelType::Summary(summary) => self.summary(self.frame(&summary.input)?, &summary.statistics),
            RelType::Describe(describe) => self.describe(&describe),
            RelType::Crosstab(crosstab) => self.crosstab(&crosstab),
            RelType::Cov(pair) => self.moment("coalesce(covar_samp(:a, :b), 0D) AS cov", &pair.input, [&pair.col1, &pair.col2]),
            RelType::Corr(pair) => self.moment("coalesce(try_divide(covar_pop(:a, :b), stddev_pop(:a) * stddev_pop(:b)), double('NaN')) AS corr", &pair.input, [&pair.col1, &pair.col2]),
            RelType::ApproxQuantile(quantiles) => self.quantiles(&quantiles),
            RelType::FreqItems(frequent) => self.frequent_items(&frequent),
            RelType::SampleBy(sample) => self.sample_by(&sample),

            RelType::ShowString(show) => self.show(&show.input, if show.vertical { Layout::Vertical } else { Layout::Grid }, show.num_rows, show.truncate),
            RelType::HtmlString(show) => self.show(&show.input, Layout::Html, show.num_rows, show.truncate),
            other => Err(SparkError::unsupported(format!("the DataFrame operator {}", variant_name(&other)))),
        }
    }

    fn note_references(&self, references: &[Bytes]) -> Result<()> {
        for reference in references {
            let plan_id =
                decode::<proto::Relation>(reference)?.common.and_then(|common| common.plan_id);
            self.references.borrow_mut().extend(plan_id.map(|id| (id, reference.clone())));
        }
        Ok(())
    }

    fn apply(
        &self,
        input: &Bytes,
        function: Option<&CommonInlineUserDefinedFunction>,
        keys: Option<&[Bytes]>,
        other: Option<(Box<Relation>, Vec<Expression>)>,
        barrier: bool,
    ) -> Result<Relation> {
        let (function, keys) = (
            python_function(present(function, "a function")?)?,
            keys.map(|keys| self.expressions(keys)).transpose()?,
        );
        Ok(self.relation(input)?.then(FrameOperation::Apply { function, keys, other, barrier }))
    }

    fn show(&self, input: &Bytes, layout: Layout, rows: i32, width: i32) -> Result<Relation> {
        let rows = rows.clamp(0, i32::MAX - 1);
        let table = self.run.show(&*self.run.analyse(self.relation(input)?.limit(rows + 1))?)?;
        local([(
            "show_string",
            texts::<String>([table.text(layout, rows as usize, width.max(0) as usize)]),
        )])
    }
}
