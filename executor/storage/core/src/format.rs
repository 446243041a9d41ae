//! The file formats, by the names that programs give them.

use std::fmt;

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::Result;
use firesteel_functions::interval::IntervalType;
use firesteel_functions::types;

use crate::error::refusal;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Format {
    Parquet,
    Csv,
    Json,
    Text,
    Avro,
    Orc,
}

impl Format {
    /// The format of `USING name`, in any case.
    pub fn named(name: &str) -> Result<Self> {
        let lower = name.to_lowercase();
        let short = ["com.databricks.spark.", "org.apache.spark.sql."]
            .iter()
            .find_map(|own| lower.strip_prefix(own));
        let all = [Self::Parquet, Self::Csv, Self::Json, Self::Text, Self::Avro, Self::Orc];
        all.into_iter().find(|own| own.to_string() == short.unwrap_or(&lower)).ok_or_else(|| {
            let known = "parquet, csv, json, text, avro, orc, delta or jdbc";
            refusal(
                "DATA_SOURCE_NOT_FOUND",
                format!("The data source '{name}' is not supported. Use {known}."),
            )
        })
    }

    /// Refuses a column that the format cannot hold.
    pub fn check_types(self, fields: &[FieldRef]) -> Result<()> {
        let is_refused = |own: &DataType| match self {
            Self::Text => fields.len() > 1 || *own != types::STRING,
            Self::Csv => {
                !types::parts(own).is_empty()
                    || [types::VARIANT, types::CALENDAR_INTERVAL].contains(own)
            }
            Self::Json => false,
            Self::Parquet => types::holds(own, |part| {
                *part == types::CALENDAR_INTERVAL
                    || types::is_struct(part) && types::parts(part).is_empty()
            }),
            Self::Avro | Self::Orc => types::holds(own, |part| {
                [types::VARIANT, types::CALENDAR_INTERVAL].contains(part)
                    || IntervalType::of(part).is_some()
            }),
        };
        let Some(field) = fields.iter().find(|field| is_refused(field.data_type())) else {
            return Ok(());
        };
        let (name, own) = (field.name(), types::sql(field.data_type()));
        let message = match self {
            Self::Text => "A text file has one column, of strings.".to_owned(),
            _ => {
                format!("The format {self} does not support the column `{name}` of the type {own}.")
            }
        };
        Err(refusal("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
