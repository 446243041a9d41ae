//! The rows that each kind of join gives, from pairs that match and rows that have had their chance.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use arrow::datatypes::SchemaRef;
use datafusion_common::{JoinSide, JoinType, Result};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::joins::NestedLoopJoinExec;
use datafusion_physical_plan::joins::utils::{ColumnIndex, JoinFilter, build_join_schema};
use firesteel_stage::block::with_columns;
use itertools::Itertools;

/// Rows of the build side and of the probe side, and the places in each of some pairs.
pub(super) struct Pairs<'a> {
    pub(super) rows: [&'a RecordBatch; 2],
    pub(super) places: [UInt32Array; 2],
}

impl Pairs<'_> {
    fn batch(&self, schema: &SchemaRef, columns: &[ColumnIndex]) -> Result<RecordBatch> {
        let column = |column: &ColumnIndex| {
            let side = usize::from(column.side == JoinSide::Right);
            take(self.rows[side].column(column.index), &self.places[side], None)
        };
        with_columns(
            Arc::clone(schema),
            columns.iter().map(column).try_collect()?,
            self.places[0].len(),
        )
    }

    /// Those that meet the join's condition.
    pub(super) fn matching(self, filter: &JoinFilter) -> Result<Self> {
        let input = self.batch(filter.schema(), filter.column_indices())?;
        let verdicts = filter.expression().evaluate(&input)?.into_array(input.num_rows())?;
        let [build, probe] =
            self.places.map(|places| arrow::compute::filter(&places, verdicts.as_boolean()));
        Ok(Self {
            rows: self.rows,
            places: [build?, probe?].map(|places| places.as_primitive().clone()),
        })
    }
}

pub(super) struct Output {
    kind: JoinType,
    schema: SchemaRef,
    columns: Vec<ColumnIndex>,
}

impl Output {
    pub(super) fn of(join: &NestedLoopJoinExec) -> Self {
        let (_, all) =
            build_join_schema(&join.left().schema(), &join.right().schema(), join.join_type());
        let chosen = join
            .projection()
            .as_ref()
            .map(|places| places.iter().map(|place| all[*place].clone()).collect());
        Self { kind: *join.join_type(), schema: join.schema(), columns: chosen.unwrap_or(all) }
    }

    /// Whether the join gives a row for each pair that matches.
    pub(super) fn has_pairs(&self) -> bool {
        matches!(self.kind, JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full)
    }

    pub(super) fn pairs(&self, pairs: &Pairs) -> Result<RecordBatch> {
        pairs.batch(&self.schema, &self.columns)
    }

    /// What the join gives for rows of one side, once it is known which of them have `matched`.
    pub(super) fn singles(
        &self,
        side: JoinSide,
        rows: &RecordBatch,
        matched: BooleanBuffer,
    ) -> Result<Option<RecordBatch>> {
        let kind = if side == JoinSide::Left { self.kind } else { self.kind.swap() };
        let kept = match kind {
            JoinType::Left | JoinType::Full | JoinType::LeftAnti => !&matched,
            JoinType::LeftSemi => matched.clone(),
            JoinType::LeftMark => BooleanBuffer::new_set(matched.len()),
            _ => return Ok(None),
        };
        let places = UInt32Array::from_iter_values(kept.set_indices_u32());
        let columns = self.columns.iter().zip(self.schema.fields()).map(|(column, field)| {
            match column.side {
                JoinSide::None => Ok(Arc::new(BooleanArray::from(matched.clone())) as ArrayRef),
                other if other == side => take(rows.column(column.index), &places, None),
                _ => Ok(new_null_array(field.data_type(), places.len())),
            }
        });
        with_columns(Arc::clone(&self.schema), columns.try_collect()?, places.len()).map(Some)
    }
}
