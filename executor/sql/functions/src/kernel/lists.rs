//! Arrays and maps as runs of elements. A map's elements are structs of a key and a value.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, UInt32Array, make_array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{SortOptions, concat, take};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::{Result, internal_err};
use itertools::Itertools;

use super::{Input, check_elements, take_checked};
use crate::ops::normalized;

/// A column of arrays or maps, as one array of elements and each row's range in it. No element lies
/// outside those ranges, or belongs to a null row.
pub struct Lists {
    pub elements: ArrayRef,
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
}

/// The indexes of the elements to take for a result, where `None` is a null element.
pub type TakeIndexes = Vec<Option<u32>>;

impl Lists {
    pub fn of(values: &ArrayRef) -> Result<Self> {
        let (elements, ends): (ArrayRef, _) = match values.data_type() {
            DataType::List(_) => {
                let lists = values.as_list::<i32>();
                (Arc::clone(lists.values()), lists.offsets())
            }
            DataType::Map(..) => {
                (Arc::new(values.as_map().entries().clone()), values.as_map().offsets())
            }
            other => return internal_err!("{other} has no elements"),
        };
        let span = |row: usize| match values.is_valid(row) {
            true => ends[row] as u32..ends[row + 1] as u32,
            false => 0..0,
        };
        let spans = (0..values.len()).map(span);
        let offsets = OffsetBuffer::<i32>::from_lengths(spans.clone().map(|span| span.len()));
        let elements = match offsets[values.len()] as usize == elements.len() {
            true => elements,
            false => take(&elements, &UInt32Array::from_iter_values(spans.flatten()), None)?,
        };
        Ok(Self { elements, offsets, nulls: values.nulls().cloned() })
    }

    /// Runs of `length` elements.
    pub fn regular(elements: ArrayRef, length: usize, rows: usize) -> Self {
        Self { elements, offsets: OffsetBuffer::from_repeated_length(length, rows), nulls: None }
    }

    /// For each row, `pick` adds places in `source` and says whether the row has an array.
    pub fn gather(
        source: &ArrayRef,
        rows: usize,
        mut pick: impl FnMut(usize, &mut TakeIndexes) -> Result<Option<()>>,
    ) -> Result<Self> {
        let (mut picks, mut ends, mut valid) = (Vec::new(), vec![0], Vec::with_capacity(rows));
        for row in 0..rows {
            let (start, is_valid) = (picks.len(), pick(row, &mut picks)?.is_some());
            picks.truncate(if is_valid { picks.len() } else { start });
            check_elements(picks.len())?;
            ends.push(picks.len() as i32);
            valid.push(is_valid);
        }
        let elements = take_checked(source, &UInt32Array::from(picks))?;
        Ok(Self { elements, offsets: OffsetBuffer::new(ends.into()), nulls: Some(valid.into()) })
    }

    /// The same rows, each with the elements that `pick` chooses from its own.
    pub fn choose(
        &self,
        mut pick: impl FnMut(usize, Range<usize>, &mut TakeIndexes) -> Result<Option<()>>,
    ) -> Result<Self> {
        Self::gather(&self.elements, self.rows(), |row, picks| {
            self.span(row).map_or(Ok(None), |span| pick(row, span, picks))
        })
    }

    pub fn keep(&self, wanted: impl Fn(usize, usize) -> bool) -> Result<Self> {
        self.choose(|row, span, picks| {
            Ok(added(picks, span.filter(|at| wanted(row, *at)).map(place)))
        })
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Where a row's elements are, unless it is null.
    #[inline]
    pub fn span(&self, row: usize) -> Option<Range<usize>> {
        let is_valid = self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        is_valid.then(|| self.offsets[row] as usize..self.offsets[row + 1] as usize)
    }

    /// For each element, its row.
    pub fn owners(&self) -> UInt32Array {
        let lengths = self.offsets.lengths().zip(0..);
        lengths
            .flat_map(|(length, row)| std::iter::repeat_n::<u32>(row, length))
            .collect_vec()
            .into()
    }

    /// For each element, its index in its row.
    pub fn indexes(&self) -> ArrayRef {
        let indexes = self.offsets.lengths().flat_map(|length| 0..length as i32);
        Arc::new(arrow::array::Int32Array::from_iter_values(indexes))
    }

    /// A map's keys or values, or one field of an array of structs.
    pub fn part(&self, index: usize) -> &ArrayRef {
        self.elements.as_struct().column(index)
    }

    pub fn finish(&self, to: &DataType) -> Result<ArrayRef> {
        self.with_elements(Arc::clone(&self.elements), to)
    }

    /// An array or a map with these runs of other elements.
    pub fn with_elements(&self, elements: ArrayRef, to: &DataType) -> Result<ArrayRef> {
        let (offsets, nulls) = (self.offsets.clone(), self.nulls.clone());
        Ok(match to {
            DataType::Map(entry, _) => {
                let entries = elements.as_struct().clone();
                Arc::new(MapArray::try_new(Arc::clone(entry), offsets, entries, nulls, false)?)
            }
            DataType::List(element) => {
                Arc::new(ListArray::try_new(Arc::clone(element), offsets, elements, nulls)?)
            }
            other => return internal_err!("{other} has no elements"),
        })
    }
}

#[inline]
pub fn place(index: usize) -> Option<u32> {
    Some(index as u32)
}

/// Bytes for each value, which compare as Spark compares the values. A null comes first.
pub fn keys(values: &ArrayRef) -> Result<Rows> {
    let field = SortField::new_with_options(values.data_type().clone(), SortOptions::default());
    Ok(RowConverter::new(vec![field])?.convert_columns(&[normalized(values)?])?)
}

/// The array with each one directly inside it changed, from left to right, to one of the same type
/// and length.
pub fn map_children(
    values: &ArrayRef,
    mut change: impl FnMut(&ArrayRef) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    if !values.data_type().is_nested() {
        return Ok(Arc::clone(values));
    }
    let data = values.to_data();
    let children = data.child_data().iter().map(|child| make_array(child.clone()));
    let children = children.map(|child| Ok(change(&child)?.to_data())).collect::<Result<_>>()?;
    Ok(make_array(data.into_builder().child_data(children).build()?))
}

/// Several arguments' elements in one array, so that a result can take from any.
pub struct ElementPool {
    pub elements: ArrayRef,
    /// Each argument, and where its elements start. One that is no array has one element a row.
    members: Vec<(Lists, usize)>,
}

impl ElementPool {
    pub fn new(members: Vec<Lists>) -> Result<Self> {
        let elements =
            concat(&members.iter().map(|member| member.elements.as_ref()).collect_vec())?;
        let mut end = 0;
        let placed = |member: Lists| {
            let start = end;
            end += member.elements.len();
            (member, start)
        };
        Ok(Self { elements, members: members.into_iter().map(placed).collect() })
    }

    pub fn span(&self, member: usize, row: usize) -> Option<Range<usize>> {
        let (lists, start) = &self.members[member];
        lists.span(row).map(|span| span.start + start..span.end + start)
    }
}

impl Input<'_> {
    pub fn lists(&self, index: usize) -> Result<Lists> {
        Lists::of(&self.full(index)?)
    }

    /// Pools the elements of all arguments, which must be arrays or maps.
    pub fn pool(&self) -> Result<ElementPool> {
        ElementPool::new((0..self.arrays.len()).map(|at| self.lists(at)).try_collect()?)
    }

    /// An argument as arrays of one element.
    pub fn singletons(&self, index: usize) -> Result<Lists> {
        Ok(Lists::regular(self.full(index)?, 1, self.rows))
    }
}

/// Appends `places` to the current row, and gives the `Some` that marks it as not null.
pub fn added(picks: &mut TakeIndexes, places: impl IntoIterator<Item = Option<u32>>) -> Option<()> {
    picks.extend(places);
    Some(())
}
