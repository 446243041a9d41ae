//! How a read is cut into statements, each of which gives one partition.

use arrow::datatypes::{DataType, Schema};
use datafusion_common::{Result, ScalarValue};
use firesteel_functions::{Zone, parse, types};
use firesteel_storage::Options;
use firesteel_storage::error::refusal;
use firesteel_storage::schema::position;

use crate::dialect::Dialect;
use crate::predicate::Conditions;
use crate::read::Column;

pub enum Partitions {
    /// The program's own SQL for each.
    Conditions(Vec<String>),
    /// A column as the server compares it, and its values between one partition and the next.
    Ranges(Column, Vec<ScalarValue>),
}

impl Partitions {
    /// At least one.
    pub fn count(&self) -> usize {
        match self {
            Self::Conditions(each) => each.len().max(1),
            Self::Ranges(_, bounds) => bounds.len() + 1,
        }
    }

    /// What the rows of one partition meet. The first range also has the nulls.
    pub fn conditions_of(&self, index: usize, conditions: &mut Conditions) -> Result<Vec<String>> {
        let (column, bounds) = match self {
            Self::Conditions(each) => {
                return Ok(Vec::from_iter(each.get(index).map(|sql| format!("({sql}\n)"))));
            }
            Self::Ranges(column, bounds) => (column, bounds),
        };
        let mut bind = |bound: &ScalarValue| {
            let unfit = || refusal("INVALID_OPTIONS", "A bound is out of the database's range.");
            conditions.bind(column, bound).ok_or_else(unfit)
        };
        let (name, mut sql) = (&column.selected, Vec::new());
        if let Some(low) = index.checked_sub(1) {
            sql.push(format!("{name} >= {}", bind(&bounds[low])?));
        }
        if let Some(high) = bounds.get(index) {
            let nulls = if index == 0 { format!(" OR {name} IS NULL") } else { String::new() };
            sql.push(format!("({name} < {}{nulls})", bind(high)?));
        }
        Ok(sql)
    }
}

/// The ranges that `partitionColumn` asks for, if it is set. Their bounds ascend in the server's own
/// order, or else two partitions would get the same rows.
pub fn ranges(
    dialect: &dyn Dialect,
    options: &mut Options,
    schema: &Schema,
    columns: &[Column],
    zone: Zone,
) -> Result<Option<Partitions>> {
    let (count, bounds) = (
        options.parse("numPartitions", str::parse::<u16>)?,
        ["lowerBound", "upperBound"].map(|name| options.take(name)),
    );
    let Some(name) = options.take("partitionColumn") else { return Ok(None) };
    let wrong = |problem: &str| {
        refusal("INVALID_OPTIONS", format!("With the partitionColumn {name}, {problem}."))
    };
    let place = position(schema.fields(), name.trim_matches('"'))
        .ok_or_else(|| wrong("the table must have that column"))?;
    let mut column = columns[place].clone();
    if column.decoded == types::STRING
        && let Some(cast) = dialect.cast(&column.selected, &column.shown)
    {
        column.selected = cast;
        column.decoded = column.shown.clone();
    }
    // Local times are spaced as such, since the clocks may go back between two instants.
    let (clocks, of) = (column.zone.take(), &column.decoded);
    let read = |text: &Option<String>| match (text.as_deref()?, of) {
        (text, DataType::Date32) => parse::date(text).map(i64::from),
        (text, DataType::Timestamp(_, None)) => match clocks {
            Some(zone) => parse::timestamp(text, zone).map(|instant| zone.local(instant)),
            None => parse::timestamp_ntz(text),
        },
        (text, DataType::Timestamp(..)) => parse::timestamp(text, zone),
        (text, _) => parse::integer(text).filter(|_| of.is_numeric()),
    };
    let (Some(count), [Some(low), Some(high)]) = (count, bounds.each_ref().map(read)) else {
        return Err(wrong(
            "set numPartitions, and lowerBound and upperBound to whole numbers, dates or timestamps as the column is",
        ));
    };
    let span = u128::try_from(i128::from(high) - i128::from(low))
        .map_err(|_| wrong("lowerBound must not exceed upperBound"))?;
    let count = span.min(count.into());
    let bound = |index: u128| {
        let value = (i128::from(low) + (span * index / count) as i128) as i64;
        match of {
            DataType::Date32 => Ok(ScalarValue::Date32(Some(value as i32))),
            DataType::Timestamp(..) => ScalarValue::from(value).cast_to(of),
            _ => Ok(value.into()),
        }
    };
    let between = (1..count).map(bound).collect::<Result<Vec<_>>>()?;
    Ok(Some(Partitions::Ranges(column, between)))
}
