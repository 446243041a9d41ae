//! The common type to which values of different types are implicitly cast.

use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::Expr;
use itertools::Itertools;

use crate::decimal::{Digits, digit_count};
use crate::error::refuse;
use crate::interval::IntervalType;
use crate::types::{self, STRING};
use crate::{Context, Shape, Typed, coerce};

/// The type of a `UNION`'s column, a `CASE` or an array that has values of all these types, or
/// `None` if they have no common type.
pub fn common_type(context: &Context, all: &[DataType]) -> Option<DataType> {
    // Without ANSI mode a string absorbs types that have nothing else in common, so it goes first.
    let mut ordered = all.iter().sorted_by_key(|one| context.ansi || **one != STRING);
    ordered.try_fold(DataType::Null, |known, next| wider(context, &known, next, true))
}

/// As [`common_type`], but a string has no common type with anything else, as in `greatest`.
pub fn common_type_without_strings(context: &Context, all: &[DataType]) -> Option<DataType> {
    all.iter().try_fold(DataType::Null, |known, next| wider(context, &known, next, false))
}

fn wider(context: &Context, left: &DataType, right: &DataType, strings: bool) -> Option<DataType> {
    use DataType::*;
    if let (Some(left), Some(right)) = (IntervalType::of(left), IntervalType::of(right)) {
        return Some(left.wider(right)?.data_type());
    }
    Some(match (left, right) {
        _ if left == right => left.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if left.is_integer() && right.is_integer() => {
            std::cmp::max_by_key(left, right, |one| one.primitive_width()).clone()
        }
        (Float32, other) | (other, Float32) if other.is_integer() && !context.ansi => Float32,
        _ if let (Some(left), Some(right)) = (Digits::find(left), Digits::find(right)) => {
            left.wider(right).data_type()
        }
        _ if left.is_numeric() && right.is_numeric() => Float64,
        (Date32, time @ Timestamp(..)) | (time @ Timestamp(..), Date32) => time.clone(),
        (Timestamp(..), Timestamp(..)) => types::timestamp(),
        (Utf8View, other) | (other, Utf8View) if strings => match other {
            _ if !context.ansi => (!matches!(
                other,
                Boolean | BinaryView | LargeBinary | List(_) | Struct(_) | Map(..)
            ))
            .then_some(STRING)?,
            _ if other.is_nested() || *other == types::VARIANT => return None,
            _ if other.is_integer() => Int64,
            _ if other.is_numeric() => Float64,
            _ => other.clone(),
        },
        (List(left), List(right)) => {
            types::array(wider(context, left.data_type(), right.data_type(), strings)?)
        }
        (Map(..), Map(..)) => {
            let part =
                |at| wider(context, &types::part(left, at), &types::part(right, at), strings);
            types::map(part(0)?, part(1)?)
        }
        (Struct(left), Struct(right)) if left.len() == right.len() => {
            let fields = left.iter().zip(right).map(|(left, right)| {
                let to = wider(context, left.data_type(), right.data_type(), strings)?;
                left.name().eq_ignore_ascii_case(right.name()).then(|| (left.name().clone(), to))
            });
            types::structure(fields.collect::<Option<Vec<_>>>()?)
        }
        _ => return None,
    })
}

/// The type that two values are compared in.
pub(crate) fn comparison_type(
    context: &Context,
    left: &DataType,
    right: &DataType,
) -> Option<DataType> {
    use DataType::*;
    match (left, right) {
        (Utf8View, Decimal128(..)) | (Decimal128(..), Utf8View) => Some(Float64),
        (Utf8View, other) | (other, Utf8View)
            if !context.ansi && !other.is_nested() && !other.is_null() =>
        {
            Some(other.clone())
        }
        // The names of fields do not matter here.
        (Struct(ours), Struct(theirs))
            if ours.len() == theirs.len() && IntervalType::of(left).is_none() =>
        {
            let fields = ours.iter().zip(theirs).map(|(ours, theirs)| {
                Some((
                    ours.name().clone(),
                    wider(context, ours.data_type(), theirs.data_type(), false)?,
                ))
            });
            Some(types::structure(fields.collect::<Option<Vec<_>>>()?))
        }
        _ => wider(context, left, right, !left.is_nested() && !right.is_nested()),
    }
}

/// Beside a decimal, an integer literal counts only the digits that it has.
pub(crate) fn beside_decimal(value: Typed, other: &DataType) -> Typed {
    let whole: i128 = match &value.expr {
        _ if !matches!(other, DataType::Decimal128(..)) => return value,
        Expr::Literal(ScalarValue::Int16(Some(whole)), _) => (*whole).into(),
        Expr::Literal(ScalarValue::Int32(Some(whole)), _) => (*whole).into(),
        Expr::Literal(ScalarValue::Int64(Some(whole)), _) => (*whole).into(),
        _ => return value,
    };
    Typed::literal(ScalarValue::Decimal128(Some(whole), digit_count(whole), 0))
}

pub(crate) fn common_shape<'a>(values: impl IntoIterator<Item = &'a Typed>) -> Shape {
    Shape::common(values.into_iter().map(|value| (&value.shape, &value.data_type)))
}

pub(crate) fn types_of(values: &[Typed]) -> Vec<DataType> {
    values.iter().map(|value| value.data_type.clone()).collect()
}

/// Brings the operands of `what` to their common type.
pub(crate) fn unify(
    context: &Context,
    what: &str,
    values: Vec<Typed>,
) -> Result<(Vec<Typed>, DataType)> {
    let to = common_type(context, &types_of(&values));
    unify_as(context, what, values, to)
}

pub(crate) fn unify_as(
    context: &Context,
    what: &str,
    values: Vec<Typed>,
    to: Option<DataType>,
) -> Result<(Vec<Typed>, DataType)> {
    let Some(to) = to else {
        let given = values.iter().map(|value| types::sql(&value.data_type)).unique().join(", ");
        return refuse(
            "DATATYPE_MISMATCH.DATA_DIFF_TYPES",
            format!("{what} needs values of one type, not {given}."),
        );
    };
    Ok((values.into_iter().map(|value| coerce(context, value, &to)).try_collect()?, to))
}
