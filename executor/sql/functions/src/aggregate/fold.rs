//! Aggregates whose state is a fixed number of words. A kernel reads the result off that state.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray};
use arrow::datatypes::{DataType, Field, FieldRef, ToByteSlice};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};

use super::sliding::Sliding;
use super::summary::Summary;
use crate::kernel::Reader;
use crate::types::BINARY;

/// An aggregate that gives each group's [`Summary`] as bytes.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Fold {
    signature: Signature,
    pub summary: Summary,
}

pub fn words(state: &[u8]) -> impl Iterator<Item = u64> {
    state.as_chunks().0.iter().copied().map(u64::from_ne_bytes)
}

impl Fold {
    pub const NAME: &str = "spark_fold";

    /// The function for a summary. Its arguments must be doubles or longs.
    pub fn udaf(summary: Summary) -> Arc<AggregateUDF> {
        Arc::new(Self { signature: Signature::variadic_any(Volatility::Immutable), summary }.into())
    }

    fn states(&self) -> States {
        States { summary: self.summary, words: Vec::new() }
    }
}

impl AggregateUDFImpl for Fold {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(BINARY)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        Ok(vec![Field::new(format!("{}[state]", call.name), BINARY, true).into()])
    }

    fn default_value(&self, _: &DataType) -> Result<ScalarValue> {
        Accumulator::evaluate(&mut self.states())
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(self.states()))
    }

    fn create_sliding_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let empty = self.states();
        Ok(Box::new(Sliding::new(move || Box::new(empty.clone()))))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.states()))
    }
}

/// One state after another. All zeros is the state of no rows.
#[derive(Debug, Clone)]
struct States {
    summary: Summary,
    words: Vec<u64>,
}

impl GroupsAccumulator for States {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        let width = self.summary.width();
        self.words.resize(group_count * width, 0);
        let (first, last) =
            (Reader::<i64>::new(&values[0])?, Reader::<i64>::new(&values[values.len() - 1])?);
        for (row, group) in groups.iter().enumerate() {
            if filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row))
                && let (Some(first), Some(last)) = (first.get(row), last.get(row))
            {
                self.summary.add(
                    &mut self.words[group * width..][..width],
                    first as u64,
                    last as u64,
                );
            }
        }
        Ok(())
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        let (width, mut other) = (self.summary.width(), Vec::new());
        self.words.resize(group_count * width, 0);
        for (state, group) in states[0].as_binary_view().iter().zip(groups) {
            let Some(state) = state else { continue };
            other.splice(.., words(state));
            self.summary.merge(&mut self.words[group * width..][..width], &other);
        }
        Ok(())
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let width = self.summary.width();
        let emit_to =
            if let EmitTo::First(count) = emit_to { EmitTo::First(count * width) } else { emit_to };
        let words = emit_to.take_needed(&mut self.words);
        Ok(Arc::new(BinaryViewArray::from_iter_values(
            words.chunks(width).map(|state| state.to_byte_slice()),
        )))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![GroupsAccumulator::evaluate(self, emit_to)?])
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let (mut each, rows) = (Self { summary: self.summary, words: Vec::new() }, values[0].len());
        GroupsAccumulator::update_batch(&mut each, values, &Vec::from_iter(0..rows), filter, rows)?;
        GroupsAccumulator::state(&mut each, EmitTo::All)
    }

    fn size(&self) -> usize {
        self.words.capacity() * size_of::<u64>()
    }
}

impl Accumulator for States {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        GroupsAccumulator::update_batch(self, values, &vec![0; values[0].len()], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        GroupsAccumulator::merge_batch(self, states, &vec![0; states[0].len()], 1)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.words.resize(self.summary.width(), 0);
        Ok(ScalarValue::BinaryView(Some(self.words.to_byte_slice().to_vec())))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![Accumulator::evaluate(self)?])
    }

    fn size(&self) -> usize {
        GroupsAccumulator::size(self)
    }
}
