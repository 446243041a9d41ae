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

pub fn read(message: &Literal) -> Result<Expression> {
    let all = |elements: &[Literal]| elements.iter().map(read).collect::<Result<Vec<_>>>();
    let interval = |units: IntervalType, count: i64| {
        ScalarValue::try_from_array(&units.array(&Int64Array::from(vec![count]))?, 0)
    };
    let value = match present(message.literal_type.as_ref(), "a value")? {
        LiteralType::Null(own) => ScalarValue::try_new_null(&crate::types::read(own)?.0)?,
        LiteralType::Binary(own) => ScalarValue::BinaryView(Some(own.to_vec())),
        LiteralType::Boolean(own) => (*own).into(),
        LiteralType::Byte(own) => (*own as i8).into(),
        LiteralType::Short(own) => (*own as i16).into(),
        LiteralType::Integer(own) => (*own).into(),
        LiteralType::Long(own) => (*own).into(),
        LiteralType::Float(own) => (*own).into(),
        LiteralType::Double(own) => (*own).into(),
        LiteralType::String(own) => own.as_str().into(),
        LiteralType::Date(own) => ScalarValue::Date32(Some(*own)),
        LiteralType::Timestamp(own) => {
            ScalarValue::TimestampMicrosecond(Some(*own), None).cast_to(&types::timestamp())?
        }
        LiteralType::TimestampNtz(own) => ScalarValue::TimestampMicrosecond(Some(*own), None),
        LiteralType::Time(own) => ScalarValue::Time64Nanosecond(Some(own.nano)),
        LiteralType::YearMonthInterval(own) => interval(IntervalType::YEAR_MONTH, (*own).into())?,
        LiteralType::DayTimeInterval(own) => interval(IntervalType::DAY_TIME, *own)?,
        LiteralType::CalendarInterval(own) => ScalarValue::IntervalMonthDayNano(Some(
            IntervalMonthDayNano::new(own.months, own.days, own.microseconds),
        )),
        LiteralType::Decimal(own) if own.value.parse::<f64>().is_ok_and(f64::is_finite) => {
            return parse_expression(&format!("{}BD", own.value), Position::NOWHERE);
        }
        LiteralType::Decimal(own) => {
            return Err(SparkError::new(
                "INVALID_DECIMAL",
                format!("{:.50} is no decimal.", own.value),
            ));
        }
        LiteralType::Array(own) => {
            let array = Expression::call("array", all(&own.elements)?, Position::NOWHERE);
            #[expect(deprecated, reason = "clients before 4.1 send nothing else")]
            let element = own
                .element_type
                .as_ref()
                .map(crate::types::read)
                .transpose()?
                .map(|(own, _)| types::array(own));
            let declared =
                message.data_type.as_ref().map(crate::types::read).transpose()?.map(|(own, _)| own);
            return Ok(declared.or(element).iter().fold(array, Expression::cast));
        }
        LiteralType::Map(own) => {
            let entries = all(&own.keys)?.into_iter().interleave(all(&own.values)?);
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

pub fn write_all(values: &dyn Array) -> Result<Vec<Literal>> {
    (0..values.len()).map(|row| write(values, row)).collect()
}

#[expect(deprecated, reason = "PySpark reads the types of parts nowhere else")]
fn write(values: &dyn Array, row: usize) -> Result<Literal> {
    let described = |own: &DataType| crate::types::write(own, &Shape::default());
    let (own, part) =
        (values.data_type(), |index| Some(described(&types::part(values.data_type(), index))));
    let value = match ScalarValue::try_from_array(values, row)? {
        null if null.is_null() => LiteralType::Null(described(own)),
        ScalarValue::Boolean(Some(own)) => LiteralType::Boolean(own),
        ScalarValue::Int8(Some(own)) => LiteralType::Byte(own.into()),
        ScalarValue::Int16(Some(own)) => LiteralType::Short(own.into()),
        ScalarValue::Int32(Some(own)) => LiteralType::Integer(own),
        ScalarValue::Int64(Some(own)) => LiteralType::Long(own),
        ScalarValue::Float32(Some(own)) => LiteralType::Float(own),
        ScalarValue::Float64(Some(own)) => LiteralType::Double(own),
        ScalarValue::Utf8View(Some(own)) => LiteralType::String(own),
        ScalarValue::BinaryView(Some(own)) => LiteralType::Binary(own.into()),
        ScalarValue::Date32(Some(own)) => LiteralType::Date(own),
        ScalarValue::TimestampMicrosecond(Some(own), Some(_)) => LiteralType::Timestamp(own),
        ScalarValue::TimestampMicrosecond(Some(own), None) => LiteralType::TimestampNtz(own),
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
        ScalarValue::Struct(fields) if types::is_struct(own) => {
            let elements = fields.columns().iter().map(|column| write(column, 0)).try_collect()?;
            LiteralType::Struct(literal::Struct { struct_type: Some(described(own)), elements })
        }
        _ => {
            return Err(SparkError::unsupported(format!(
                "observing a value of the type {}",
                types::sql(own)
            )));
        }
    };
    Ok(Literal { literal_type: Some(value), data_type: None })
}
