//! Which casts Spark allows, and the expressions for them.

mod kernel;
pub(crate) mod vectors;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_expr::Expr;
pub(crate) use kernel::convert;

use crate::context::{Mode, Rules};
use crate::decimal::Digits;
use crate::error::refuse;
use crate::interval::IntervalType;
use crate::registry::{Family, computed, planned, total};
use crate::{Context, Shape, Typed, types};

pub(crate) const FAMILY: Family = (
    "Conversion",
    &[
        computed("cast", |input| kernel::convert(input.rules, &input.arrays[0], input.returns)),
        total("print_vectors", |input| vectors::print(&input.arrays[0], input.returns)),
        planned(
            "boolean|tinyint|smallint|int|bigint|float|double|decimal|string|binary|date|timestamp(any)",
            |mut call| {
                let [value] = call.take()?;
                cast(call.context, value, &types::named(call.name()).unwrap_or(types::STRING))
            },
        )
        .shown(|_, texts| texts.concat()),
        planned("typeof(any)", |call| Ok(Typed::literal(types::name(&call.data_type(0)).as_str()))),
    ],
);

/// `CAST(value AS to)`. Fails at once for a pair of types that Spark refuses. A value that does not
/// fit is an error in ANSI mode, and otherwise wraps round or becomes null.
pub fn cast(context: &Context, value: Typed, to: &DataType) -> Result<Typed> {
    build(context.rules(), named_time(context, value, to)?, to)
}

/// `TRY_CAST(value AS to)`: null wherever [`cast`] would raise an error for a value in ANSI mode.
pub fn try_cast(context: &Context, value: Typed, to: &DataType) -> Result<Typed> {
    build(context.trying(), named_time(context, value, to)?, to)
}

/// The time that a literal such as `'today'` names, if it is to become one. Otherwise the value.
fn named_time(context: &Context, value: Typed, to: &DataType) -> Result<Typed> {
    let text = value.expr.as_literal().and_then(|literal| literal.try_as_str().flatten());
    let Some(text) = text.filter(|_| types::is_time(to)) else { return Ok(value) };
    let day = |ahead: i32| {
        context.call("date_add", [context.call("current_date", [])?, Typed::literal(ahead)])
    };
    match text.trim().to_ascii_lowercase().as_str() {
        "epoch" => datafusion_common::ScalarValue::new_zero(to).map(Typed::literal),
        "now" => context.call("current_timestamp", []),
        "yesterday" => day(-1),
        "today" => day(0),
        "tomorrow" => day(1),
        _ => Ok(value),
    }
}

/// An implicit cast: as [`cast`], but a literal is cast at once, so that it stays a literal.
pub fn coerce(context: &Context, value: Typed, to: &DataType) -> Result<Typed> {
    let is_literal = matches!(value.expr, Expr::Literal(..));
    let result = cast(context, value, to)?;
    // A literal that cannot be cast is an error only if a row needs it.
    let folded = if is_literal { result.constant().ok().flatten() } else { None };
    Ok(match folded {
        Some(value) => Typed { shape: result.shape, ..Typed::literal(value) },
        None => result,
    })
}

/// As [`coerce`], for an operand that Spark does not compute once an earlier one is null. A string
/// that cannot be cast is then no error.
pub(crate) fn coerce_after(
    context: &Context,
    earlier: &[Typed],
    mut value: Typed,
    to: &DataType,
) -> Result<Typed> {
    if context.ansi
        && value.data_type == types::STRING
        && !is_plain(&value.data_type, to)
        && value.expr.as_literal().is_none()
    {
        for operand in earlier.iter().filter(|operand| operand.shape.nullable) {
            value.expr =
                datafusion_expr::when(operand.repeated()?.expr.is_not_null(), value.expr).end()?;
        }
    }
    coerce(context, value, to)
}

/// Casts an array of values at once, by the rules and with the errors of [`cast`].
pub fn cast_array(context: &Context, values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    check(context.rules(), values.data_type(), to)?;
    kernel::convert(context.rules(), values, to)
}

fn build(rules: Rules, value: Typed, to: &DataType) -> Result<Typed> {
    check(rules, &value.data_type, to)?;
    let value = with_vectors_printed(rules, value, to)?;
    match &value.expr {
        Expr::Literal(literal, _) if literal.is_null() => Typed::null(to),
        _ if is_plain(&value.data_type, to) => Ok(value.converted(to)),
        _ => {
            let shape = shape_after(rules.mode, value.shape.clone(), &value.data_type, to);
            Ok(Typed { shape, ..rules.kernel("cast", [value], to.clone())? })
        }
    }
}

/// Replaces with its text each ML vector in `value` that the cast to `to` makes a string.
fn with_vectors_printed(rules: Rules, value: Typed, to: &DataType) -> Result<Typed> {
    let printed = vectors::printed_type(&value.data_type, &value.shape, to);
    if printed == value.data_type {
        return Ok(value);
    }
    let shape = shape_after(rules.mode, value.shape.clone(), &value.data_type, &printed);
    Ok(Typed { shape, ..rules.kernel("print_vectors", [value], printed)? })
}

fn shape_after(mode: Mode, shape: Shape, from: &DataType, to: &DataType) -> Shape {
    use DataType::*;
    let parts = types::parts(from).iter().zip(types::parts(to)).enumerate();
    let parts = parts.map(|(place, (from, to))| {
        shape_after(mode, shape.part(place), from.data_type(), to.data_type())
    });
    let may_fail = match (from, to) {
        _ if is_plain(from, to) => false,
        (&types::VARIANT, _) => true,
        (_, Utf8View) => false,
        (Boolean, &Decimal128(precision, scale)) => precision as i8 == scale,
        (Utf8View, _) | (_, Decimal128(..)) | (Float32 | Float64, Timestamp(..)) => true,
        (Timestamp(..), Int8 | Int16 | Int32) => true,
        (Timestamp(..), Date32) => false,
        (Date32, Timestamp(..)) => false,
        (Date32, _) | (_, Date32) => true,
        (Float32 | Float64 | Decimal128(..), _) if to.is_integer() => true,
        _ => mode == Mode::Try,
    };
    Shape::new(shape.nullable || may_fail).with_parts(parts.collect::<Vec<_>>())
}

/// Whether the cast cannot fail, and Arrow's gives what Spark's does.
fn is_plain(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    match (from, to) {
        _ if from == to => true,
        _ if from.is_integer() && to.is_integer() => from.primitive_width() < to.primitive_width(),
        (Int8 | Int16 | Int32 | Float32, Float64) | (Utf8View, BinaryView) => true,
        (_, Decimal128(..))
            if let (Some(from), Some(to)) = (Digits::find(from), Digits::find(to)) =>
        {
            from.scale <= to.scale && from.whole() <= to.whole()
        }
        _ => false,
    }
}

fn check(rules: Rules, from: &DataType, to: &DataType) -> Result<()> {
    if is_allowed(rules.mode, from, to) {
        return Ok(());
    }
    let message = format!("Cannot cast {} to {}", types::sql(from), types::sql(to));
    match is_allowed(Mode::Legacy, from, to) && rules.mode == Mode::Ansi {
        true => refuse("DATATYPE_MISMATCH.CAST_WITH_CONF_SUGGESTION", message + " in ANSI mode."),
        false => refuse("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", message + "."),
    }
}

pub(crate) fn is_allowed(mode: Mode, from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    let legacy = mode == Mode::Legacy;
    match (from, to) {
        _ if from == to => true,
        (Null, _) | (_, Utf8View) => true,
        (_, Null) => false,
        (&types::VARIANT, _) => crate::document::variant::can_hold(to, true),
        (_, &types::VARIANT) => crate::document::variant::can_hold(from, false),
        _ if let Some(from) = IntervalType::of(from) => match IntervalType::of(to) {
            Some(to) => from.wider(to).is_some(),
            None => Digits::find(to).is_some(),
        },
        _ if IntervalType::of(to).is_some() => *from == Utf8View || Digits::find(from).is_some(),
        (List(_), List(_)) | (Map(..), Map(..)) | (Struct(_), Struct(_)) => {
            let (from, to) = (types::parts(from), types::parts(to));
            from.len() == to.len()
                && from
                    .iter()
                    .zip(to)
                    .all(|(from, to)| is_allowed(mode, from.data_type(), to.data_type()))
        }
        (Utf8View, _) => !to.is_nested(),
        (_, BinaryView) => legacy && from.is_integer(),
        (Date32 | Timestamp(..), Date32 | Timestamp(..)) => true,
        (Timestamp(_, Some(_)), Boolean) | (Boolean, Timestamp(_, Some(_))) => legacy,
        (Date32, _) => legacy && (to.is_numeric() || *to == Boolean),
        (Boolean | Timestamp(_, Some(_)), _) => to.is_numeric(),
        (_, Boolean | Timestamp(_, Some(_))) => from.is_numeric(),
        _ => from.is_numeric() && to.is_numeric(),
    }
}

#[cfg(test)]
mod tests {

    use crate::Context;
    use crate::testing::{Argument, answer, cast_in, constant, legacy};

    fn ansi(value: impl Argument, to: &str) -> String {
        answer(cast_in(&Context::default(), value, to))
    }

    #[test]
    fn a_fraction_is_dropped_from_a_number_but_refused_in_a_string() {
        assert_eq!(ansi(constant("1.9", "decimal(2,1)"), "int"), "1");
        assert_eq!(ansi(-1.9, "bigint"), "-1");
        assert_eq!(ansi(" 12 ", "int"), "12");
        assert_eq!(ansi("1.5", "int"), "error CAST_INVALID_INPUT");
    }

    #[test]
    fn a_value_that_does_not_fit_is_an_error_in_ansi_mode() {
        assert_eq!(ansi(300, "tinyint"), "error CAST_OVERFLOW");
        assert_eq!(ansi(1000, "decimal(3,1)"), "error NUMERIC_VALUE_OUT_OF_RANGE");
    }

    #[test]
    fn without_ansi_mode_integers_wrap_and_other_failures_give_null() {
        assert_eq!(answer(cast_in(&legacy(), 300, "tinyint")), "44");
        assert_eq!(answer(cast_in(&legacy(), "1.5", "int")), "1");
        assert_eq!(answer(cast_in(&legacy(), "x", "int")), "NULL");
        assert_eq!(answer(cast_in(&legacy(), 1000, "decimal(3,1)")), "NULL");
    }

    #[test]
    fn try_cast_gives_null_in_ansi_mode() {
        let tried =
            |text: &str, to| answer(super::try_cast(&Context::default(), text.typed(), &to));
        assert_eq!(tried("x", super::DataType::Int32), "NULL");
        assert_eq!(tried("20200105", super::DataType::Date32), "NULL");
    }

    #[test]
    fn a_cast_to_a_decimal_rounds_half_up() {
        assert_eq!(ansi(constant("1.005", "decimal(4,3)"), "decimal(3,2)"), "1.01");
        assert_eq!(ansi(constant("1.5", "decimal(2,1)"), "decimal"), "2");
    }

    #[test]
    fn doubles_print_as_in_java() {
        assert_eq!(ansi(1e7, "string"), "1.0E7");
        assert_eq!(ansi(0.001, "string"), "0.001");
        assert_eq!(ansi(1e-4, "string"), "1.0E-4");
        assert_eq!(ansi(-0.0, "string"), "-0.0");
        assert_eq!(ansi(f64::INFINITY, "string"), "Infinity");
        assert_eq!(ansi(1.1_f32, "string"), "1.1");
    }

    #[test]
    fn only_some_words_are_booleans() {
        assert_eq!(ansi("yes", "boolean"), "true");
        assert_eq!(ansi("on", "boolean"), "error CAST_INVALID_INPUT");
    }

    #[test]
    fn a_date_may_be_partial_but_must_exist() {
        assert_eq!(ansi("2020-1", "date"), "2020-01-01");
        assert_eq!(ansi("2020-13-01", "date"), "error CAST_INVALID_INPUT");
    }

    #[test]
    fn a_timestamp_as_a_number_is_its_seconds() {
        assert_eq!(ansi(constant("2021-01-03 14:05:06.789", "timestamp"), "bigint"), "1609682706");
    }
}
