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

pub struct Translator<'a> {
    pub client: &'a Client,
    pub run: &'a Run<'a>,
    /// The DataFrames that subqueries name, by their numbers.
    pub references: RefCell<HashMap<i64, Bytes>>,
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
    pub fn deeper<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.depth.get() > 4 * MAX_DEPTH {
            return Err(too_deep(Position::NOWHERE));
        }
        self.depth.update(|depth| depth + 1);
        let outcome = work();
        self.depth.update(|depth| depth - 1);
        outcome
    }

    pub fn frame(&self, bytes: &Bytes) -> Result<Arc<Frame>> {
        match self.relation(bytes)? {
            Relation { kind: RelationKind::Analysed(frame), .. } => Ok(frame),
            tree => self.run.analyse(tree),
        }
    }

    pub fn relation(&self, bytes: &Bytes) -> Result<Relation> {
        if let Some((_, frame)) = self.client.persisted.lock().iter().find(|(own, _)| own == bytes)
        {
            return Ok(frame.relation());
        }
        let message: proto::Relation = decode(bytes)?;
        let tree = self.deeper(|| self.operator(present(message.rel_type, "a relation")?))?;
        Ok(match (message.common.and_then(|own| own.plan_id), &tree.kind) {
            (plan_id, RelationKind::Analysed(frame)) if frame.plan_id() == plan_id => tree,
            (Some(plan_id), _) => RelationKind::Tagged { input: tree.into(), plan_id }.into(),
            (None, _) => tree,
        })
    }

    fn operator(&self, message: RelType) -> Result<Relation> {
        let then = |input: &Bytes, operation| Ok(self.relation(input)?.then(operation));
        match message {
            RelType::Read(own) => self.read(own),
            RelType::Parse(own) => self.parse(&own),
            RelType::LocalRelation(own) => self.local_relation(Vec::from_iter(own.data), own.schema.as_deref()),
            RelType::CachedLocalRelation(own) => self.operator(RelType::LocalRelation(decode(&self.blob(&own.hash)?)?)),
            RelType::ChunkedCachedLocalRelation(own) => self.chunked_relation(&own),
            RelType::CachedRemoteRelation(own) => Ok(self.client.held(own.relation_id.parse().map_err(malformed)?)?.relation()),
            RelType::Range(own) => Ok(leaves::range(&own)),
            RelType::Sql(own) => self.sql_relation(&own, &[]),
            RelType::UnresolvedTableValuedFunction(own) => self.call_table(&own.function_name, &own.arguments, None),
            RelType::CommonInlineUserDefinedTableFunction(own) => self.call_table(&own.function_name, &own.arguments, Some(table_function(&own)?)),
            RelType::Catalog(own) => self.catalog(present(own.cat_type, "a request of the catalog")?),
            RelType::WithRelations(own) => match present(decode::<proto::Relation>(&own.root)?.rel_type, "a relation")? {
                RelType::Sql(sql) => self.sql_relation(&sql, &own.references),
                root => self.note_references(&own.references).and_then(|()| self.deeper(|| self.operator(root))),
            },

            RelType::Project(own) if own.input.is_empty() => Ok(Relation::from(RelationKind::OneRow).select(self.expressions(&own.expressions)?)),
            RelType::Project(own) => then(&own.input, FrameOperation::Select(self.expressions(&own.expressions)?)),
            RelType::WithColumns(own) => {
                then(&own.input, FrameOperation::WithColumns(own.aliases.iter().map(|own| self.alias(own)).collect::<Result<_>>()?))
            }
            RelType::Drop(own) => then(&own.input, FrameOperation::Drop { columns: self.expressions(&own.columns)?, names: own.column_names }),
            RelType::WithColumnsRenamed(own) => self.renamed(&own),
            RelType::ToDf(own) => self.with_names(&own),
            RelType::ToSchema(own) => self.to_schema(&own),
            RelType::SubqueryAlias(own) => Ok(self.relation(&own.input)?.aliased(own.alias)),

            RelType::Filter(own) => then(&own.input, FrameOperation::Filter(self.expression(&own.condition)?)),
            RelType::Sort(own) => then(&own.input, FrameOperation::Sort { keys: self.sort_keys(&own.order)?, global: own.is_global() }),
            RelType::Limit(own) => Ok(self.relation(&own.input)?.limit(own.limit)),
            RelType::Offset(own) => {
                Ok(RelationKind::Limit { input: self.relation(&own.input)?.into(), limit: None, offset: Some(Expression::literal(own.offset)) }.into())
            }
            RelType::Tail(own) => then(&own.input, FrameOperation::Tail(placement::count(own.limit, 0, "tail")?)),
            RelType::Sample(own) => {
                let (bounds, with_replacement) = ((own.lower_bound, own.upper_bound), own.with_replacement());
                let input = if own.deterministic_order { self.in_fixed_order(&own.input) } else { self.relation(&own.input) };
                Ok(input?.then(FrameOperation::Sample { bounds, with_replacement, seed: own.seed() }))
            }
            RelType::Repartition(own) => self.repartition(&own),
            RelType::RepartitionByExpression(own) => self.place(&own.input, &own.partition_exprs, own.num_partitions),
            RelType::Hint(own) => self.hint(&own),
            // It bears on streams alone.
            RelType::WithWatermark(own) => self.relation(&own.input),
            RelType::CollectMetrics(own) => {
                then(&own.input, FrameOperation::Observe { metrics: self.expressions(&own.metrics)?, name: own.name })
            }

            RelType::Aggregate(own) => self.aggregate(&own),
            RelType::Deduplicate(own) => self.deduplicate(&own),
            RelType::Unpivot(own) => self.unpivot(own),
            RelType::Transpose(own) => self.transpose(&own),

            RelType::Join(own) => self.join(&own),
            RelType::LateralJoin(own) => self.lateral_join(&own),
            RelType::AsOfJoin(own) => self.as_of_join(&own),
            RelType::NearestByJoin(own) => self.nearest_by_join(&own),
            RelType::SetOp(own) => self.set_operation(&own),
            RelType::Zip(own) => then(&own.left, FrameOperation::Zip(self.relation(&own.right)?.into())),

            RelType::MapPartitions(own) => self.apply(&own.input, own.func.as_ref(), None, None, own.is_barrier()),
            RelType::GroupMap(own) if own.transform_with_state_info.is_none() && own.is_map_groups_with_state.is_none() => {
                self.apply(&own.input, own.func.as_ref(), Some(&own.grouping_expressions), None, false)
            }
            RelType::CoGroupMap(own) => {
                let other = (self.relation(&own.other)?.into(), self.expressions(&own.other_grouping_expressions)?);
                self.apply(&own.input, own.func.as_ref(), Some(&own.input_grouping_expressions), Some(other), false)
            }

            RelType::FillNa(own) => self.fill(&own),
            RelType::DropNa(own) => self.drop_missing(&own),
            RelType::Replace(own) => self.replace(&own),
            RelType::Summary(own) => self.summary(self.frame(&own.input)?, &own.statistics),
            RelType::Describe(own) => self.describe(&own),
            RelType::Crosstab(own) => self.crosstab(&own),
            RelType::Cov(own) => self.moment("coalesce(covar_samp(:a, :b), 0D) AS cov", &own.input, [&own.col1, &own.col2]),
            RelType::Corr(own) => self.moment("coalesce(try_divide(covar_pop(:a, :b), stddev_pop(:a) * stddev_pop(:b)), double('NaN')) AS corr", &own.input, [&own.col1, &own.col2]),
            RelType::ApproxQuantile(own) => self.quantiles(&own),
            RelType::FreqItems(own) => self.frequent_items(&own),
            RelType::SampleBy(own) => self.sample_by(&own),

            RelType::ShowString(own) => self.show(&own.input, if own.vertical { Layout::Vertical } else { Layout::Grid }, own.num_rows, own.truncate),
            RelType::HtmlString(own) => self.show(&own.input, Layout::Html, own.num_rows, own.truncate),
            other => Err(SparkError::unsupported(format!("the DataFrame operator {}", variant_name(&other)))),
        }
    }

    fn note_references(&self, references: &[Bytes]) -> Result<()> {
        for reference in references {
            let plan_id = decode::<proto::Relation>(reference)?.common.and_then(|own| own.plan_id);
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
