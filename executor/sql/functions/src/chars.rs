//! `CHAR(n)` and `VARCHAR(n)`. Their values are strings, and a table's column remembers its lengths.
//!
//! As in Spark, a column's metadata spells its declared type, such as `array<char(3)>`. A `CHAR` is
//! padded with spaces when it is read, and when its column is compared with a constant or another.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringViewArray};
use arrow::datatypes::{DataType, Field};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::Expr;
use itertools::Itertools;

use crate::kernel::{Budget, Input};
use crate::registry::{Family, total};
use crate::types::{self, STRING};
use crate::{Context, Shape, Typed};

/// The metadata key under which Spark keeps a column's declared type.
pub(crate) const DECLARED_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";

const KINDS: [&str; 2] = ["char", "varchar"];

pub(crate) const FAMILY: Family = ("Strings", &[total("pad_chars", pad_chars)]);

/// Spells a type, given how each string in it was declared, from left to right.
pub fn spell(data_type: &DataType, strings: &mut impl Iterator<Item = String>) -> String {
    let mut parts = types::parts(data_type).iter().map(|part| {
        let spelt = spell(part.data_type(), strings);
        match types::is_struct(data_type) {
            true => format!("{}:{spelt}", types::quoted_if_needed(part.name())),
            false => spelt,
        }
    });
    let parts = parts.join(",");
    match data_type {
        DataType::Utf8View => strings.next().unwrap_or_else(|| types::name(data_type)),
        DataType::List(_) => format!("array<{parts}>"),
        DataType::Map(..) => format!("map<{parts}>"),
        _ if types::is_struct(data_type) => format!("struct<{parts}>"),
        _ => types::name(data_type),
    }
}

/// Notes a column's declared type in its metadata, if that type has a `CHAR` or a `VARCHAR`.
///
/// For a plain `CHAR(n)` or `VARCHAR(n)`, the metadata has `n` under the key `char` or `varchar`.
pub fn declare(mut column: Field, declared: Option<String>) -> Field {
    if let Some(declared) = declared.filter(|spelt| spelt.contains("char(")) {
        let (key, value) = match declared.trim_end_matches(')').split_once('(') {
            Some((kind, length)) if KINDS.contains(&kind) => (kind, length),
            _ => (DECLARED_TYPE, declared.as_str()),
        };
        column.metadata_mut().insert(key.to_owned(), value.to_owned());
    }
    column
}

/// The type that [`declare`] has noted.
pub fn declared_type(column: &Field) -> Option<String> {
    let metadata = column.metadata();
    let sized = KINDS.iter().find_map(|kind| Some(format!("{kind}({})", metadata.get(kind)?)));
    sized.or_else(|| Some(metadata.get(DECLARED_TYPE)?.to_string()))
}

/// For each string in the type, from left to right, its length if it is a `CHAR` and otherwise 0.
fn lengths(shape: &Shape) -> Option<Vec<i32>> {
    let declared = shape.declared_type()?;
    // Every other piece is a quoted name.
    let unquoted = declared.split('`').step_by(2).join("");
    let length = |part: &str| {
        let name = part.rsplit(':').next()?.trim();
        match name.strip_prefix("char(") {
            Some(rest) => rest.split(')').next()?.parse().ok(),
            None => (name.starts_with("string") || name.starts_with("varchar(")).then_some(0),
        }
    };
    Some(unquoted.split(['<', ',', '>']).filter_map(length).collect())
}

/// A stored column with each `CHAR` in it padded to its length. `None` if it has none.
pub fn padded_on_read(column: Typed) -> Result<Option<Typed>> {
    let lengths = lengths(&column.shape).filter(|all| all.iter().any(|length| *length > 0));
    lengths.map(|lengths| padded(column, &lengths)).transpose()
}

/// Pads the operands of a comparison or of `IN` to one length, if they are `CHAR` columns, or one
/// such column and constant strings. Anything else compares as it is.
pub fn align(operands: &mut [Typed]) -> Result<()> {
    let of_column = |operand: &Typed| match operand.expr {
        Expr::Column(_) | Expr::OuterReferenceColumn(..) => lengths(&operand.shape),
        _ => None,
    };
    let declared = operands.iter().map(of_column).collect_vec();
    let columns = declared.iter().flatten().collect_vec();
    let Some(mut widest) = columns.first().map(|first| first.to_vec()) else { return Ok(()) };
    if columns.len() == operands.len() && columns.iter().map(|all| all.len()).all_equal() {
        for lengths in &columns {
            for (most, length) in widest.iter_mut().zip(*lengths) {
                *most = if *most > 0 && *length > 0 { *length.max(most) } else { 0 };
            }
        }
    } else if let ([_], [most @ (1..)]) = (&columns[..], &mut widest[..]) {
        for (operand, lengths) in operands.iter().zip(&declared) {
            match (&operand.data_type, lengths) {
                (&STRING, Some(_)) => {}
                (&STRING, None)
                    if let Some(ScalarValue::Utf8View(text)) = operand.constant()? =>
                {
                    *most = text.map_or(0, |text| text.chars().count() as i32).max(*most);
                }
                _ => return Ok(()),
            }
        }
    } else {
        return Ok(());
    }
    for (operand, lengths) in operands.iter_mut().zip(declared) {
        let is_short =
            |lengths: Vec<i32>| lengths.iter().zip(&widest).any(|(has, most)| has < most);
        if lengths.is_none_or(is_short) {
            *operand = padded(operand.clone(), &widest)?;
        }
    }
    Ok(())
}

fn padded(value: Typed, lengths: &[i32]) -> Result<Typed> {
    let (data_type, shape) = (value.data_type.clone(), value.shape.clone());
    let arguments = [value].into_iter().chain(lengths.iter().copied().map(Typed::literal));
    Ok(Typed { shape, ..Context::default().rules().kernel("pad_chars", arguments, data_type)? })
}

/// Takes a value and then a length for each string in its type. A longer string stays whole.
fn pad_chars(input: &Input) -> Result<ArrayRef> {
    let lengths = input.readers::<i32>(1)?;
    let mut lengths = lengths.iter().map(|length| length.get(0).unwrap_or(0) as usize);
    pad_strings(&input.full(0)?, &mut lengths)
}

fn pad_strings(values: &ArrayRef, lengths: &mut dyn Iterator<Item = usize>) -> Result<ArrayRef> {
    if let Some(strings) = values.as_string_view_opt() {
        let (length, budget) = (lengths.next().unwrap_or(0), Budget::default());
        let missing = |text: &str| length.saturating_sub(text.chars().count());
        if strings.iter().flatten().all(|text| missing(text) == 0) {
            return Ok(Arc::clone(values));
        }
        let pad = |text: &str| {
            budget.spend(length).map(|()| text.to_owned() + &" ".repeat(missing(text)))
        };
        let padded = strings.iter().map(|text| text.map(pad).transpose());
        return Ok(Arc::new(padded.collect::<Result<StringViewArray>>()?));
    }
    crate::kernel::map_children(values, |child| pad_strings(child, lengths))
}
