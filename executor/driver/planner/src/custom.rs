//! Operators that depend on where rows lie: draws, row numbers, and the placements that a program asks for.

use arrow::array::AsArray;
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Int64Type};
use datafusion_common::{Result, internal_err};
use datafusion_expr::{ident, lit};
use firesteel_functions::random;
use firesteel_jobs::{Dependency, Determinism, Repeatability};
use firesteel_sql::plan::Operation;
use firesteel_stage::{Draw, Offsets, Partitioner, Repartition, SortKey, Step, merged_into};
use itertools::Itertools;

use crate::fragment::{Fragment, Lineage};
use crate::query::Query;
use crate::sizing::task_count;
use crate::tree::{Custom, Name, Order};

/// A temporary column with each row's position. No column of a plan has this name.
pub(crate) const ROW_POSITION: &str = "place";

pub(crate) fn ordering(
    keys: &[Name],
    options: impl IntoIterator<Item = SortOptions>,
) -> Vec<Order> {
    keys.iter().zip(options).map(|(key, options)| Order { column: key.clone(), options }).collect()
}

impl Query<'_> {
    pub(crate) async fn custom(&self, rows: Fragment, custom: &Custom) -> Result<Fragment> {
        let Custom { arguments, made, .. } = custom;
        match &custom.operation {
            Operation::Draw(draw) => rows.draw(*draw, arguments, made),
            Operation::Index => Ok(self.number(rows, made).await?.0),
            Operation::Tail(count) => {
                let (rows, total) =
                    self.number(rows, &[(ROW_POSITION.into(), DataType::Int64)]).await?;
                self.group(
                    rows.filter(&ident(ROW_POSITION).gt_eq(lit(total - *count as i64)))?,
                    &[],
                )
                .await
            }
            Operation::SortWithin(order) => {
                rows.sort_each(&ordering(arguments, order.iter().copied()), None)
            }
            Operation::Ranges(order, count) => {
                let rows = self.store(rows, &[], 0.0).await?;
                self.split_into_ranges(
                    rows.clone(),
                    rows,
                    &ordering(arguments, order.iter().copied()),
                    *count,
                )
                .await
            }
            Operation::Place(count) => {
                let keys =
                    vec![SortKey { column: rows.positions(arguments)?[0], ..Default::default() }];
                let how = Repartition {
                    reduces: task_count(*count)?,
                    partitioner: Partitioner::Direct.into(),
                    keys,
                    ..Default::default()
                };
                Ok(Fragment { stored: None, ..self.shuffle(rows, how).await?.read_each()? })
            }
            Operation::Coalesce(count) => Ok(self.coalesce(rows, *count)),
            Operation::Parse(parser) => {
                let lines = Fragment { layout: None, ..rows.keep(arguments)? };
                Ok(lines.step(Step::Parse(parser.clone()), false, made))
            }
            Operation::Python(work) => self.python(rows, work, custom).await,
            Operation::Shared(name) => internal_err!("{name} was planned for one of its uses"),
        }
    }

    /// Adds the column in `made`, which numbers the rows from 0. Also gives how many rows there
    /// are.
    async fn number(
        &self,
        mut rows: Fragment,
        made: &[(Name, DataType)],
    ) -> Result<(Fragment, i64)> {
        if rows.lineage.repeatability != Repeatability::SameOrder {
            // The rows that are counted must be those that are numbered.
            rows = self.store_partitions(rows).await?;
        }
        let counts =
            self.collect_and_rely_on(rows.clone().step(Step::Count(()), false, made)).await?;
        let mut total = 0;
        let before = counts.iter().map(|batch| {
            let count = batch.column(0).as_primitive::<Int64Type>().value(0);
            total += count;
            total - count
        });
        let offsets = Offsets { before: before.collect() };
        rows.lineage.apply(Determinism::OrderSensitive);
        Ok((rows.step(Step::Number(offsets), true, made), total))
    }

    /// Stores the rows, and reads them back in the partitions that they had.
    pub(crate) async fn store_partitions(&self, rows: Fragment) -> Result<Fragment> {
        let partitions = rows.partitions();
        self.shuffle_by_hash(rows, &[], 1).await?.read_by_maps(partitions)
    }

    pub(crate) fn coalesce(&self, rows: Fragment, count: usize) -> Fragment {
        let partitions = rows.partitions();
        if count >= partitions {
            return rows;
        }
        let ranges = (0..count).map(|task| merged_into(task, partitions, count)).collect_vec();
        let bytes = ranges
            .iter()
            .filter_map(|range| Some(rows.lineage.input_bytes.get(range.clone())?.iter().sum()));
        let ranges = ranges.iter().map(|range| range.start as u32..range.end as u32).collect();
        let dependencies = vec![Dependency::Ranges { parent: self.dataset(&rows), ranges }];
        let lineage =
            Lineage { dependencies, input_bytes: bytes.collect(), ..rows.lineage.clone() };
        Fragment { lineage, layout: None, ..rows.step(Step::Coalesce(count as u32), true, &[]) }
    }
}

impl Fragment {
    pub(crate) fn draw(
        mut self,
        kind: random::Draw,
        arguments: &[Name],
        made: &[(Name, DataType)],
    ) -> Result<Self> {
        self.lineage.apply(Determinism::OrderSensitive);
        let draw = Draw::new(kind, self.positions(arguments)?);
        Ok(self.step(Step::Draw(draw), true, made))
    }
}
