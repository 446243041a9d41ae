//! What a kernel's function may give for a row.

use std::borrow::Cow;

use arrow::array::{
    ArrayBuilder, ArrayRef, AsArray, BinaryViewBuilder, BooleanBuilder, Decimal128Builder,
    Float32Builder, Float64Builder, Int32Builder, Int64Builder, IntervalMonthDayNanoBuilder,
    ListBuilder, StringViewBuilder, make_array,
};
use arrow::compute::cast;
use arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion_common::Result;

use crate::interval::IntervalType;

/// A value, an `Option` for one that may be null, a `Result`, or a `Vec` for an array.
pub trait Output {
    type Builder: ArrayBuilder;
    fn builder(rows: usize) -> Self::Builder;
    fn append(self, builder: &mut Self::Builder) -> Result<()>;
    fn append_null(builder: &mut Self::Builder);
}

macro_rules! outputs {
    ($($value:ty => $builder:ty),*) => {$(
        impl Output for $value {
            type Builder = $builder;

            fn builder(rows: usize) -> $builder {
                <$builder>::with_capacity(rows)
            }

            #[inline]
            fn append(self, builder: &mut $builder) -> Result<()> {
                builder.append_value(self);
                Ok(())
            }

            fn append_null(builder: &mut $builder) {
                builder.append_null();
            }
        }
    )*};
}

outputs! {
    bool => BooleanBuilder,
    i32 => Int32Builder,
    i64 => Int64Builder,
    i128 => Decimal128Builder,
    f32 => Float32Builder,
    f64 => Float64Builder,
    IntervalMonthDayNano => IntervalMonthDayNanoBuilder,
    &str => StringViewBuilder,
    String => StringViewBuilder,
    &[u8] => BinaryViewBuilder,
    Vec<u8> => BinaryViewBuilder
}

impl Output for Cow<'_, str> {
    type Builder = StringViewBuilder;

    fn builder(rows: usize) -> Self::Builder {
        String::builder(rows)
    }

    fn append(self, builder: &mut Self::Builder) -> Result<()> {
        self.as_ref().append(builder)
    }

    fn append_null(builder: &mut Self::Builder) {
        builder.append_null();
    }
}

impl<T: Output> Output for Option<T> {
    type Builder = T::Builder;

    fn builder(rows: usize) -> T::Builder {
        T::builder(rows)
    }

    #[inline]
    fn append(self, builder: &mut T::Builder) -> Result<()> {
        match self {
            Some(value) => value.append(builder)?,
            None => T::append_null(builder),
        }
        Ok(())
    }

    fn append_null(builder: &mut T::Builder) {
        T::append_null(builder);
    }
}

impl<T: Output> Output for Result<T> {
    type Builder = T::Builder;

    fn builder(rows: usize) -> T::Builder {
        T::builder(rows)
    }

    #[inline]
    fn append(self, builder: &mut T::Builder) -> Result<()> {
        self?.append(builder)
    }

    fn append_null(builder: &mut T::Builder) {
        T::append_null(builder);
    }
}

impl<T: Output> Output for Vec<T> {
    type Builder = ListBuilder<T::Builder>;

    fn builder(rows: usize) -> Self::Builder {
        ListBuilder::with_capacity(T::builder(rows), rows)
    }

    fn append(self, builder: &mut Self::Builder) -> Result<()> {
        self.into_iter().try_for_each(|element| element.append(builder.values()))?;
        builder.append(true);
        Ok(())
    }

    fn append_null(builder: &mut Self::Builder) {
        builder.append_null();
    }
}

/// Gives plain numbers the type that they stand for, in which they already fit.
pub fn conform(values: ArrayRef, to: &DataType) -> Result<ArrayRef> {
    match values.data_type() {
        from if from == to => Ok(values),
        DataType::Int64 if let Some(interval) = IntervalType::of(to) => {
            interval.array(values.as_primitive())
        }
        from if from.is_primitive() && from.primitive_width() == to.primitive_width() => {
            Ok(make_array(values.to_data().into_builder().data_type(to.clone()).build()?))
        }
        _ => Ok(cast(&values, to)?),
    }
}
