//! Values as messages.

use arrow::array::{Array, AsArray, Int64Array};
use arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion_common::ScalarValue;
use firesteel_functions::interval::IntervalType;
use firesteel_functions::{Shape, types};
use firesteel_sql::tree::Expression;
use firesteel_sql::{Position, Result, SparkError, parse_expression};
use itertools::Itertools;

use crate::error::{present, variant_name};
use crate::proto::expression::Literal;
use crate::proto::expression::literal::{self, LiteralType};

/// The expression for a client's constant. Refuses a struct, and a decimal that is no number.
pub fn read(message: &Literal) -> Result<Expression> {
    let all = |elements: &[Literal]| elements.iter().map(read).collect::<Result<Vec<_>>>();
    let interval = |units: IntervalType, count: i64| {
        ScalarValue::try_from_array(&units.array(&Int64Array::from(vec![count]))?, 0)
    };
    let value = match present(message.literal_type.as_ref(), "a value")? {
        LiteralType::Null(data_type) => {
            ScalarValue::try_new_null(&crate::types::read(data_type)?.0)?
        }
        LiteralType::Binary(bytes) => ScalarValue::BinaryView(Some(bytes.to_vec())),
        LiteralType::Boolean(value) => (*value).into(),
        LiteralType::Byte(value) => (*value as i8).into(),
        LiteralType::Short(value) => (*value as i16).into(),
        LiteralType::Integer(value) => (*value).into(),
        LiteralType::Long(value) => (*value).into(),
        LiteralType::Float(value) => (*value).into(),
        LiteralType::Double(value) => (*value).into(),
        LiteralType::String(value) => value.as_str().into(),
        LiteralType::Date(days) => ScalarValue::Date32(Some(*days)),
        LiteralType::Timestamp(micros) => {
            ScalarValue::TimestampMicrosecond(Some(*micros), None).cast_to(&types::timestamp())?
        }
        LiteralType::TimestampNtz(micros) => ScalarValue::TimestampMicrosecond(Some(*micros), None),
        LiteralType::Time(time) => ScalarValue::Time64Nanosecond(Some(time.nano)),
        LiteralType::YearMonthInterval(months) => {
            interval(IntervalType::YEAR_MONTH, (*months).into())?
        }
        LiteralType::DayTimeInterval(micros) => interval(IntervalType::DAY_TIME, *micros)?,
        LiteralType::CalendarInterval(calendar) => ScalarValue::IntervalMonthDayNano(Some(
            IntervalMonthDayNano::new(calendar.months, calendar.days, calendar.microseconds),
        )),
        LiteralType::Decimal(decimal) if decimal.value.parse::<f64>().is_ok_and(f64::is_finite) => {
            return parse_expression(&format!("{}BD", decimal.value), Position::NOWHERE);
        }
        LiteralType::Decimal(decimal) => {
            return Err(SparkError::new(
                "INVALID_DECIMAL",
                format!("{:.50} is no decimal.", decimal.value),
            ));
        }
        LiteralType::Array(list) => {
            let array = Expression::call("array", all(&list.elements)?, Position::NOWHERE);
            #[expect(deprecated, reason = "clients before 4.1 send nothing else")]
            let element = list
                .element_type
                .as_ref()
                .map(crate::types::read)
                .transpose()?
                .map(|(element_type, _)| types::array(element_type));
            let declared = message
                .data_type
                .as_ref()
                .map(crate::types::read)
                .transpose()?
                .map(|(data_type, _)| data_type);
            return Ok(declared.or(element).iter().fold(array, Expression::cast));
        }
        LiteralType::Map(map) => {
            let entries = all(&map.keys)?.into_iter().interleave(all(&map.values)?);
            return Ok(Expression::call("map", entries.collect(), Position::NOWHERE));
        }
        other => {
            return Err(SparkError::unsupported(format!(
                "a literal of the kind {}",
                variant_name(other)
            )));
        }
    };
    Ok(Expression::literal(value))
}

/// Each of the values as a constant, for the metrics of `observe`.
pub fn write_all(values: &dyn Array) -> Result<Vec<Literal>> {
    (0..values.len()).map(|row| write(values, row)).collect()
}

#[expect(deprecated, reason = "PySpark reads the types of parts nowhere else")]
fn write(values: &dyn Array, row: usize) -> Result<Literal> {
    let described = |data_type: &DataType| crate::types::write(data_type, &Shape::default());
    let (data_type, part) =
        (values.data_type(), |index| Some(described(&types::part(values.data_type(), index))));
    let value = match ScalarValue::try_from_array(values, row)? {
        null if null.is_null() => LiteralType::Null(described(data_type)),
        ScalarValue::Boolean(Some(value)) => LiteralType::Boolean(value),
        ScalarValue::Int8(Some(value)) => LiteralType::Byte(value.into()),
        ScalarValue::Int16(Some(value)) => LiteralType::Short(value.into()),
        ScalarValue::Int32(Some(value)) => LiteralType::Integer(value),
        ScalarValue::Int64(Some(value)) => LiteralType::Long(value),
        ScalarValue::Float32(Some(value)) => LiteralType::Float(value),
        ScalarValue::Float64(Some(value)) => LiteralType::Double(value),
        ScalarValue::Utf8View(Some(text)) => LiteralType::String(text),
        ScalarValue::BinaryView(Some(bytes)) => LiteralType::Binary(bytes.into()),
        ScalarValue::Date32(Some(days)) => LiteralType::Date(days),
        ScalarValue::TimestampMicrosecond(Some(micros), Some(_)) => LiteralType::Timestamp(micros),
        ScalarValue::TimestampMicrosecond(Some(micros), None) => LiteralType::TimestampNtz(micros),
        ScalarValue::Decimal128(_, precision, scale) => LiteralType::Decimal(literal::Decimal {
            value: values.as_primitive::<arrow::datatypes::Decimal128Type>().value_as_string(row),
            precision: Some(precision.into()),
            scale: Some(scale.into()),
        }),
        ScalarValue::List(list) => LiteralType::Array(literal::Array {
            element_type: part(0),
            elements: write_all(&list.value(0))?,
        }),
        ScalarValue::Map(map) => {
            let entries = map.value(0);
            let (keys, values) = (write_all(entries.column(0))?, write_all(entries.column(1))?);
            LiteralType::Map(literal::Map { key_type: part(0), value_type: part(1), keys, values })
        }
        ScalarValue::Struct(fields) if types::is_struct(data_type) => {
            let elements = fields.columns().iter().map(|column| write(column, 0)).try_collect()?;
            LiteralType::Struct(literal::Struct {
                struct_type: Some(described(data_type)),
                elements,
            })
        }
        _ => {
            return Err(SparkError::unsupported(format!(
                "observing a value of the type {}",
                types::sql(data_type)
            )));
        }
    };
    Ok(Literal { literal_type: Some(value), data_type: None })
}

#[cfg(test)]
mod tests {
    use firesteel_sql::tree::ExpressionKind;

    use super::*;

    fn value(message: &Literal) -> Result<ScalarValue> {
        match read(message)?.kind {
            ExpressionKind::Literal(value) => Ok(value),
            other => panic!("{other:?} is no constant"),
        }
    }

    #[test]
    fn a_value_comes_back_from_its_message_with_its_type() {
        for original in [
            ScalarValue::Int8(Some(-1)),
            ScalarValue::Int64(None),
            ScalarValue::Float32(Some(0.5)),
            ScalarValue::Utf8View(Some("é".to_owned())),
            ScalarValue::Date32(Some(-1)),
            ScalarValue::TimestampMicrosecond(Some(1), None),
            ScalarValue::Decimal128(Some(725), 3, 2),
        ] {
            let messages = write_all(&original.to_array().unwrap()).unwrap();
            assert_eq!(value(&messages[0]).unwrap(), original);
        }
    }

    #[test]
    fn a_decimals_text_must_be_a_number_and_is_never_taken_for_sql() {
        for text in ["NaN", "Infinity", "1 + 1"] {
            let decimal = literal::Decimal { value: text.to_owned(), ..Default::default() };
            let message =
                Literal { literal_type: Some(LiteralType::Decimal(decimal)), data_type: None };
            assert!(value(&message).unwrap_err().is("INVALID_DECIMAL"), "{text}");
        }
    }
}
