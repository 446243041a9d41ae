//! The aggregate behind `percentile_approx`: a [`Sketch`] of each group's doubles.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray, Float64Builder, ListBuilder,
};
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type, ToByteSlice};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use serde::{Deserialize, Serialize};

use super::fold::words;
use super::sketch::Sketch;
use super::sliding::Sliding;
use crate::types::{self, BINARY};

/// What a call asks for.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Percentiles {
    /// A rank may be off by the count of values over this.
    pub accuracy: i64,
    /// The bits of doubles from 0 to 1.
    pub fractions: Vec<u64>,
}

/// An aggregate that gives an array of doubles, one for each fraction, or null for no values.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Approximate {
    signature: Signature,
    pub percentiles: Percentiles,
}

impl Approximate {
    pub const NAME: &str = "spark_percentiles";

    pub fn udaf(percentiles: Percentiles) -> Arc<AggregateUDF> {
        Arc::new(
            Self { signature: Signature::variadic_any(Volatility::Immutable), percentiles }.into(),
        )
    }

    fn sketches(&self) -> Sketches {
        let fractions = self.percentiles.fractions.iter().copied().map(f64::from_bits).collect();
        Sketches {
            error: 1.0 / self.percentiles.accuracy as f64,
            fractions,
            groups: Vec::new(),
            bytes: 0,
            peak_bytes: 0,
        }
    }
}

impl AggregateUDFImpl for Approximate {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(types::array(DataType::Float64))
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        Ok(vec![Field::new(format!("{}[sketch]", call.name), BINARY, true).into()])
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(self.sketches()))
    }

    fn create_sliding_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let empty = self.sketches();
        Ok(Box::new(Sliding::new(move || Box::new(empty.clone()))))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.sketches()))
    }
}

#[derive(Debug, Clone)]
struct Sketches {
    error: f64,
    fractions: Arc<[f64]>,
    groups: Vec<Sketch>,
    /// What the sketches hold on the heap.
    bytes: usize,
    /// The most that they have held.
    peak_bytes: usize,
}

impl Sketches {
    fn change(&mut self, group: usize, change: impl FnOnce(&mut Sketch, f64)) {
        let sketch = &mut self.groups[group];
        let others = self.bytes - sketch.bytes();
        change(sketch, self.error);
        self.bytes = others + sketch.bytes();
        self.peak_bytes = self.peak_bytes.max(self.bytes);
    }

    fn emit(&mut self, emit_to: EmitTo) -> Vec<Sketch> {
        let emitted = emit_to.take_needed(&mut self.groups);
        self.bytes -= emitted.iter().map(Sketch::bytes).sum::<usize>();
        emitted
    }

    fn results(&self, sketches: Vec<Sketch>) -> ArrayRef {
        let element = Arc::clone(&types::parts(&types::array(DataType::Float64))[0]);
        let mut lists = ListBuilder::new(Float64Builder::new()).with_field(element);
        for sketch in sketches {
            let values =
                sketch.quantiles(&self.fractions, self.error).filter(|values| !values.is_empty());
            lists.append_option(values.map(|values| values.into_iter().map(Some)));
        }
        Arc::new(lists.finish())
    }

    /// A copy of the sketch of an aggregate without groups, which may go on.
    fn only(&self) -> Sketch {
        self.groups.first().cloned().unwrap_or_default()
    }
}

impl GroupsAccumulator for Sketches {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.groups.resize_with(group_count, Sketch::default);
        for (row, value) in values[0].as_primitive::<Float64Type>().iter().enumerate() {
            if let Some(value) = value
                && filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row))
            {
                self.change(groups[row], |sketch, error| sketch.add(value, error));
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
        self.groups.resize_with(group_count, Sketch::default);
        for (state, group) in states[0].as_binary_view().iter().zip(groups) {
            self.change(*group, |sketch, error| {
                sketch.merge(words(state.unwrap_or_default()), error)
            });
        }
        Ok(())
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let sketches = self.emit(emit_to);
        Ok(self.results(sketches))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let error = self.error;
        let states = self
            .emit(emit_to)
            .into_iter()
            .map(|sketch| sketch.into_words(error).to_byte_slice().to_vec());
        Ok(vec![Arc::new(BinaryViewArray::from_iter_values(states))])
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let (fractions, rows) = (Arc::clone(&self.fractions), values[0].len());
        let mut each =
            Self { error: self.error, fractions, groups: Vec::new(), bytes: 0, peak_bytes: 0 };
        GroupsAccumulator::update_batch(&mut each, values, &Vec::from_iter(0..rows), filter, rows)?;
        GroupsAccumulator::state(&mut each, EmitTo::All)
    }

    fn size(&self) -> usize {
        self.groups.capacity() * size_of::<Sketch>() + self.bytes
    }
}

impl Accumulator for Sketches {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        GroupsAccumulator::update_batch(self, values, &vec![0; values[0].len()], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        GroupsAccumulator::merge_batch(self, states, &vec![0; states[0].len()], 1)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.results(vec![self.only()]), 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let words = self.only().into_words(self.error);
        Ok(vec![ScalarValue::BinaryView(Some(words.to_byte_slice().to_vec()))])
    }

    /// Without groups, DataFusion reserves each growth and gives back nothing.
    fn size(&self) -> usize {
        self.peak_bytes
    }
}
