//! A kernel's arguments, and the loops that apply a function to their rows.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayBuilder, ArrayRef, AsArray, BinaryViewArray, PrimitiveArray, StringViewArray,
    StringViewBuilder, UInt32Array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{ArrowNativeType, ArrowPrimitiveType, DataType, IntervalMonthDayNano};
use datafusion_common::cast::{as_binary_view_array, as_boolean_array, as_string_view_array};
use datafusion_common::{Result, internal_err};

use super::limits::{Budget, take_checked};
use super::output::{Output, conform};
use crate::Zone;
use crate::context::Rules;

/// The arguments and settings of one call of a kernel, for one batch.
pub struct Input<'a> {
    /// An argument that is the same for every row has a single value.
    pub arrays: &'a [ArrayRef],
    pub rows: usize,
    pub rules: Rules,
    pub returns: &'a DataType,
    pub lambdas: &'a [super::Lambda],
}

/// What an array's cells can be read as. `i64` and `f64` also read the narrower types of their kind.
pub trait Value<'a>: Sized {
    type Cells;
    fn cells(array: &'a ArrayRef) -> Result<Self::Cells>;
    fn read(cells: &Self::Cells, row: usize) -> Self;
}

fn native_cells<T: ArrowNativeType>(
    array: &ArrayRef,
    widest: &DataType,
) -> Result<ScalarBuffer<T>> {
    let data = match array.data_type() {
        // An interval.
        DataType::Struct(_) => return native_cells(array.as_struct().column(0), widest),
        from if from.primitive_width() == Some(size_of::<T>()) => array.to_data(),
        _ => cast(array, widest)?.to_data(),
    };
    match data.buffers() {
        [values] => Ok(ScalarBuffer::new(values.clone(), data.offset(), data.len())),
        _ => internal_err!("{} cannot be read as {widest}", array.data_type()),
    }
}

macro_rules! values {
    ($($value:ty: $cells:ty = $open:expr, $read:expr;)*) => {$(
        impl<'a> Value<'a> for $value {
            type Cells = $cells;

            fn cells(array: &'a ArrayRef) -> Result<$cells> {
                $open(array)
            }

            #[inline]
            fn read(cells: &$cells, row: usize) -> Self {
                $read(cells, row)
            }
        }
    )*};
}

#[inline]
fn native<T: ArrowNativeType>(cells: &ScalarBuffer<T>, row: usize) -> T {
    cells[row]
}

values! {
    i32: ScalarBuffer<i32> = |array| native_cells(array, &DataType::Int32), native;
    i64: ScalarBuffer<i64> = |array| native_cells(array, &DataType::Int64), native;
    i128: ScalarBuffer<i128> = |array| native_cells(array, &DataType::Decimal128(20, 0)), native;
    f64: ScalarBuffer<f64> = |array| native_cells(array, &DataType::Float64), native;
    bool: BooleanBuffer = |array| Ok(as_boolean_array(array)?.values().clone()), BooleanBuffer::value;
    &'a str: &'a StringViewArray = as_string_view_array, StringViewArray::value;
    &'a [u8]: &'a BinaryViewArray = as_binary_view_array, BinaryViewArray::value;
    IntervalMonthDayNano: ScalarBuffer<Self> = |array| native_cells(array, &crate::types::CALENDAR_INTERVAL), native;
}

/// One argument's cells.
pub struct Reader<'a, T: Value<'a>> {
    cells: T::Cells,
    nulls: Option<NullBuffer>,
    /// Zero for a single value, so that every row reads it.
    mask: usize,
}

impl<'a, T: Value<'a>> Reader<'a, T> {
    pub fn new(array: &'a ArrayRef) -> Result<Self> {
        let mask = if array.len() == 1 { 0 } else { usize::MAX };
        Ok(Self { cells: T::cells(array)?, nulls: array.logical_nulls(), mask })
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<T> {
        let row = row & self.mask;
        self.nulls
            .as_ref()
            .is_none_or(|nulls| nulls.is_valid(row))
            .then(|| T::read(&self.cells, row))
    }
}

/// Defines a loop that gives null wherever an argument is null.
macro_rules! map {
    ($name:ident: $($value:ident $reader:ident $index:literal),*) => {
        pub fn $name<$($value: Value<'a>,)* O: Output>(
            &self,
            mut compute: impl FnMut($($value),*) -> O,
        ) -> Result<ArrayRef> {
            $(let $reader = self.reader::<$value>($index)?;)*
            self.each_row(|row| Some(compute($($reader.get(row)?),*)))
        }
    };
}

impl<'a> Input<'a> {
    map!(map: A a 0);
    map!(map2: A a 0, B b 1);
    map!(map3: A a 0, B b 1, C c 2);
    map!(map4: A a 0, B b 1, C c 2, D d 3);

    pub fn reader<T: Value<'a>>(&self, index: usize) -> Result<Reader<'a, T>> {
        Reader::new(&self.arrays[index])
    }

    pub fn readers<T: Value<'a>>(&self, from: usize) -> Result<Vec<Reader<'a, T>>> {
        self.arrays[from..].iter().map(Reader::new).collect()
    }

    /// Every argument, with a value for each row.
    pub fn columns(&self) -> Result<Vec<ArrayRef>> {
        (0..self.arrays.len()).map(|index| self.full(index)).collect()
    }

    pub fn data_type(&self, index: usize) -> &'a DataType {
        self.arrays[index].data_type()
    }

    /// The zone in which an argument's times are read off a clock.
    pub fn zone_of(&self, index: usize) -> Zone {
        if matches!(self.data_type(index), DataType::Timestamp(_, Some(_))) {
            self.rules.zone
        } else {
            Zone::UTC
        }
    }

    /// An argument with a value for each row.
    pub fn full(&self, index: usize) -> Result<ArrayRef> {
        match &self.arrays[index] {
            array if array.len() == self.rows => Ok(Arc::clone(array)),
            single => take_checked(single, &UInt32Array::from_value(0, self.rows)),
        }
    }

    #[inline]
    pub fn each_row<O: Output>(&self, mut compute: impl FnMut(usize) -> O) -> Result<ArrayRef> {
        let mut builder = O::builder(self.rows);
        for row in 0..self.rows {
            compute(row).append(&mut builder)?;
        }
        conform(ArrayBuilder::finish(&mut builder), self.returns)
    }

    /// `write` puts a row's string into an empty buffer, or says that the row is null.
    #[inline]
    pub fn write_each(
        &self,
        write: impl FnMut(usize, &mut String) -> Option<()>,
    ) -> Result<ArrayRef> {
        self.write_checked(write, |_| Ok(()))
    }

    /// As [`Self::write_each`], within a [`Budget`].
    #[inline]
    pub fn write_limited(
        &self,
        write: impl FnMut(usize, &mut String) -> Option<()>,
    ) -> Result<ArrayRef> {
        let budget = Budget::default();
        self.write_checked(write, |bytes| budget.spend(bytes))
    }

    #[inline]
    fn write_checked(
        &self,
        mut write: impl FnMut(usize, &mut String) -> Option<()>,
        check: impl Fn(usize) -> Result<()>,
    ) -> Result<ArrayRef> {
        let (mut strings, mut text) = (StringViewBuilder::with_capacity(self.rows), String::new());
        for row in 0..self.rows {
            text.clear();
            match write(row, &mut text) {
                Some(()) => {
                    check(text.len())?;
                    strings.append_value(&text);
                }
                None => strings.append_null(),
            }
        }
        Ok(Arc::new(strings.finish()))
    }

    /// Computes each row with its argument `index` compiled, which is done once for equal neighbours.
    pub fn map_compiled<C, O: Output>(
        &self,
        index: usize,
        compile: fn(&str) -> Result<C>,
        compute: impl Fn(&C, usize) -> Option<O>,
    ) -> Result<ArrayRef> {
        let (sources, mut last) = (self.reader::<&str>(index)?, None);
        self.each_row(|row| -> Result<_> {
            let Some(source) = sources.get(row) else { return Ok(None) };
            if last.as_ref().is_none_or(|(known, _)| *known != source) {
                last = Some((source, compile(source)?));
            }
            Ok(last.as_ref().and_then(|(_, compiled)| compute(compiled, row)))
        })
    }

    /// Where any argument is null.
    pub fn nulls(&self) -> Option<NullBuffer> {
        self.arrays.iter().fold(None, |known, array| match array.logical_nulls() {
            Some(nulls) if nulls.null_count() == 0 => known,
            Some(nulls) if nulls.len() != self.rows => Some(NullBuffer::new_null(self.rows)),
            nulls => NullBuffer::union(known.as_ref(), nulls.as_ref()),
        })
    }

    /// A loop with no branch over two arguments, which also computes on what lies under nulls.
    /// `compute` says whether it doubts a result, and one doubt makes the whole answer `None`.
    #[inline]
    pub fn zip_quickly<T, N>(&self, compute: impl Fn(N, N) -> (N, bool)) -> Result<Option<ArrayRef>>
    where
        T: ArrowPrimitiveType<Native = N>,
        N: ArrowNativeType + Value<'a, Cells = ScalarBuffer<N>>,
    {
        let (left, right) = (N::cells(&self.arrays[0])?, N::cells(&self.arrays[1])?);
        let mut doubted = false;
        let mut step = |left, right| {
            let (result, doubt) = compute(left, right);
            doubted |= doubt;
            result
        };
        let results: Vec<N> = match (&left[..], &right[..]) {
            (left, &[right]) => left.iter().map(|left| step(*left, right)).collect(),
            (&[left], right) => right.iter().map(|right| step(left, *right)).collect(),
            (left, right) => {
                left.iter().zip(right).map(|(left, right)| step(*left, *right)).collect()
            }
        };
        if doubted {
            return Ok(None);
        }
        conform(Arc::new(PrimitiveArray::<T>::try_new(results.into(), self.nulls())?), self.returns)
            .map(Some)
    }
}
