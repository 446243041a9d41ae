//! A running sum for each group.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type};
use datafusion_common::Result;
use datafusion_expr::{EmitTo, GroupsAccumulator};

use crate::decimal::Digits;
use crate::error::overflow;
use crate::types;

/// What a sum does when it overflows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    Fails,
    Wraps,
    GivesNull,
}

pub trait Addend: ArrowPrimitiveType + Debug + Send + Sync {
    /// The sum, and whether it wrapped round.
    fn add(sum: Self::Native, value: Self::Native) -> (Self::Native, bool);

    /// Which of the finished sums have more digits than their type allows.
    fn too_large(_: &[Self::Native], _: &DataType) -> Vec<usize> {
        Vec::new()
    }
}

impl Addend for Int64Type {
    #[inline]
    fn add(sum: i64, value: i64) -> (i64, bool) {
        sum.overflowing_add(value)
    }
}

impl Addend for Float64Type {
    #[inline]
    fn add(sum: f64, value: f64) -> (f64, bool) {
        (sum + value, false)
    }
}

impl Addend for Decimal128Type {
    #[inline]
    fn add(sum: i128, value: i128) -> (i128, bool) {
        sum.overflowing_add(value)
    }

    fn too_large(sums: &[i128], returns: &DataType) -> Vec<usize> {
        let Some(digits) = Digits::find(returns) else { return Vec::new() };
        (0..sums.len()).filter(|group| digits.fit(sums[*group]).is_none()).collect()
    }
}

/// A grouped sum that can also serve a query with no `GROUP BY`, as its first group.
pub trait Sums: GroupsAccumulator + Debug + Sync {
    fn add_to_first(&mut self, values: &ArrayRef) -> Result<()>;
    /// A copy that has exactly one group.
    fn first(&self) -> Box<dyn Sums>;
}

#[derive(Debug)]
pub struct Totals<T: Addend> {
    sums: Vec<T::Native>,
    /// Which groups have had a value. It is kept only once some row has been passed over.
    seen: Option<Vec<bool>>,
    /// Which groups have overflowed. It may be shorter than `sums`: the rest have not.
    overflowed: Vec<bool>,
    returns: DataType,
    overflow: Overflow,
}

/// The rows that are not null and pass the filter, unless that is all of them.
fn counted(values: &dyn Array, filter: Option<&BooleanArray>) -> Option<NullBuffer> {
    let nulls = values.nulls().filter(|nulls| nulls.null_count() > 0);
    let Some(filter) = filter else { return nulls.cloned() };
    let passing =
        NullBuffer::union(Some(&NullBuffer::new(filter.values().clone())), filter.nulls());
    NullBuffer::union(passing.as_ref(), nulls).or_else(|| Some(NullBuffer::new_valid(values.len())))
}

impl<T: Addend> Totals<T> {
    pub fn new(returns: DataType, overflow: Overflow) -> Self {
        Self { sums: Vec::new(), seen: None, overflowed: Vec::new(), returns, overflow }
    }

    fn grow(&mut self, groups: usize, skips_rows: bool) {
        if skips_rows || self.seen.is_some() {
            self.seen.get_or_insert_with(|| vec![true; self.sums.len()]).resize(groups, false);
        }
        self.sums.resize(groups, T::Native::default());
    }

    fn note_overflows(&mut self, groups: Vec<usize>) -> Result<()> {
        for group in groups {
            match self.overflow {
                Overflow::Fails => {
                    return Err(overflow(format!("a sum of type {}", types::sql(&self.returns))));
                }
                Overflow::Wraps => {}
                Overflow::GivesNull => {
                    self.overflowed.resize(self.overflowed.len().max(group + 1), false);
                    self.overflowed[group] = true;
                }
            }
        }
        Ok(())
    }

    /// The sums, and for a sum that gives null on overflow, whether each has.
    fn emit(&mut self, emit_to: EmitTo) -> (PrimitiveArray<T>, Option<BooleanBuffer>) {
        let overflowed = (self.overflow == Overflow::GivesNull).then(|| {
            self.overflowed.resize(self.sums.len(), false);
            emit_to.take_needed(&mut self.overflowed).into()
        });
        let nulls = self.seen.as_mut().map(|seen| NullBuffer::from(emit_to.take_needed(seen)));
        let sums = PrimitiveArray::new(emit_to.take_needed(&mut self.sums).into(), nulls);
        (sums.with_data_type(self.returns.clone()), overflowed)
    }
}

fn state_of<T: Addend>(
    sums: PrimitiveArray<T>,
    overflowed: Option<BooleanBuffer>,
) -> Vec<ArrayRef> {
    let overflowed = overflowed.map(|flags| Arc::new(BooleanArray::from(flags)) as ArrayRef);
    [Arc::new(sums) as ArrayRef].into_iter().chain(overflowed).collect()
}

#[cold]
fn push(groups: &mut Vec<usize>, group: usize) {
    groups.push(group);
}

impl<T: Addend> GroupsAccumulator for Totals<T> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        let (rows, values) =
            (counted(&values[0], filter), &values[0].as_primitive::<T>().values()[..]);
        // DataFusion may have dropped the rows that fail a filter, so a new group need not be here.
        let reached = |next, group: &usize| next + usize::from(*group == next);
        let all_present = || {
            self.sums.len() == group_count
                || groups.iter().fold(self.sums.len(), reached) == group_count
        };
        self.grow(group_count, rows.is_some() || !all_present());
        let (sums, mut wrapped) = (&mut self.sums[..], Vec::new());
        let mut add = |group: usize, value| {
            let (sum, wraps) = T::add(sums[group], value);
            sums[group] = sum;
            if wraps {
                push(&mut wrapped, group);
            }
        };
        match (&rows, &mut self.seen) {
            (Some(rows), Some(seen)) => rows.valid_indices().for_each(|row| {
                add(groups[row], values[row]);
                seen[groups[row]] = true;
            }),
            (_, seen) => {
                groups.iter().zip(values).for_each(|(group, value)| add(*group, *value));
                seen.iter_mut()
                    .for_each(|seen| groups.iter().for_each(|group| seen[*group] = true));
            }
        }
        self.note_overflows(wrapped)
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.update_batch(states, groups, None, group_count)?;
        let overflowed =
            states.get(1).into_iter().flat_map(|flags| flags.as_boolean().values().set_indices());
        self.note_overflows(overflowed.map(|row| groups[row]).collect())
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let (sums, overflowed) = self.emit(emit_to);
        Ok(state_of(sums, overflowed))
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let sums = PrimitiveArray::<T>::new(
            values[0].as_primitive::<T>().values().clone(),
            counted(&values[0], filter),
        );
        let overflowed =
            (self.overflow == Overflow::GivesNull).then(|| BooleanBuffer::new_unset(sums.len()));
        Ok(state_of(sums.with_data_type(self.returns.clone()), overflowed))
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let finished = if let EmitTo::First(count) = emit_to { count } else { self.sums.len() };
        self.note_overflows(T::too_large(&self.sums[..finished], &self.returns))?;
        Ok(match self.emit(emit_to) {
            (sums, Some(overflowed)) => arrow::compute::nullif(&sums, &overflowed.into())?,
            (sums, None) => Arc::new(sums),
        })
    }

    fn size(&self) -> usize {
        let flags = self.seen.as_ref().map_or(0, Vec::capacity) + self.overflowed.capacity();
        self.sums.capacity() * size_of::<T::Native>() + flags
    }
}

impl<T: Addend> Sums for Totals<T> {
    fn add_to_first(&mut self, values: &ArrayRef) -> Result<()> {
        if values.null_count() == values.len() {
            return Ok(());
        }
        let values = values.as_primitive::<T>();
        let step = |(sum, wrapped): (T::Native, bool), value| {
            let (sum, wraps) = T::add(sum, value);
            (sum, wrapped | wraps)
        };
        let start = (self.sums.first().copied().unwrap_or_default(), false);
        let (sum, wrapped) = match values.null_count() {
            0 => values.values().iter().copied().fold(start, step),
            _ => values.iter().flatten().fold(start, step),
        };
        (self.sums, self.seen) = (vec![sum], None);
        self.note_overflows(if wrapped { vec![0] } else { Vec::new() })
    }

    fn first(&self) -> Box<dyn Sums> {
        let (sums, seen, overflowed) =
            (self.sums.clone(), self.seen.clone(), self.overflowed.clone());
        let mut copy =
            Self { sums, seen, overflowed, returns: self.returns.clone(), overflow: self.overflow };
        copy.grow(1, true);
        Box::new(copy)
    }
}
