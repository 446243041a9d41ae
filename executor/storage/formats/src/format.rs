//! The file formats, by the names that programs give them.

use crate::{avro, csv, json, orc, parquet, text};
use firesteel_functions::Shape;
use firesteel_settings::Settings;
use firesteel_storage::Options;
use firesteel_storage::file_table::{Decoding, FileFormat, Survey};
use firesteel_storage::options::OptionRules;
use firesteel_storage::write::Encoding;
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion_common::Result;
use firesteel_functions::interval::IntervalType;
use firesteel_functions::types;

use firesteel_storage::error::refusal;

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
    pub const ALL: [Self; 6] =
        [Self::Parquet, Self::Csv, Self::Json, Self::Text, Self::Avro, Self::Orc];

    pub fn name(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Text => "text",
            Self::Avro => "avro",
            Self::Orc => "orc",
        }
    }
}

impl FileFormat for Format {
    fn name(&self) -> &'static str {
        Self::name(*self)
    }

    fn is_named(&self, name: &str) -> bool {
        let packages = ["", "com.databricks.spark.", "org.apache.spark.sql."];
        name.strip_suffix(self.name()).is_some_and(|package| packages.contains(&package))
    }

    fn option_rules(&self) -> OptionRules {
        crate::options::rules(*self)
    }

    fn allows_blank_files(&self) -> bool {
        matches!(self, Self::Csv | Self::Json)
    }

    fn survey(&self, survey: Survey) -> Result<(Arc<dyn Decoding>, Vec<Field>)> {
        let (decoding, fields) = match self {
            Self::Parquet => parquet::survey(survey)?,
            Self::Avro => avro::survey(survey)?,
            Self::Orc => orc::survey(survey)?,
            Self::Csv => csv::survey(survey)?,
            Self::Json => json::survey(survey)?,
            Self::Text => text::survey(survey)?,
        };
        Ok((Arc::new(decoding), fields))
    }

    fn encoding(
        &self,
        columns: &Schema,
        shape: &Shape,
        options: &mut Options,
        settings: &Settings,
    ) -> Result<Box<dyn Encoding>> {
        Ok(match self {
            Self::Parquet => {
                let mut encoding = parquet::WriteOptions::new(options, settings)?;
                encoding.describe(columns, shape);
                Box::new(encoding)
            }
            Self::Avro => Box::new(avro::WriteOptions::new(options, settings)?),
            Self::Csv | Self::Json | Self::Text => {
                Box::new(text::WriteOptions::new(*self, options, settings)?)
            }
            Self::Orc => {
                let message = "Writing ORC is not supported. Use parquet.";
                return Err(refusal("UNSUPPORTED_FEATURE", message));
            }
        })
    }

    fn check_types(&self, fields: &[FieldRef]) -> Result<()> {
        let is_refused = |data_type: &DataType| match self {
            Self::Text => fields.len() > 1 || *data_type != types::STRING,
            Self::Csv => {
                !types::parts(data_type).is_empty()
                    || [types::VARIANT, types::CALENDAR_INTERVAL].contains(data_type)
            }
            Self::Json => false,
            Self::Parquet => types::holds(data_type, |part| {
                *part == types::CALENDAR_INTERVAL
                    || types::is_struct(part) && types::parts(part).is_empty()
            }),
            Self::Avro | Self::Orc => types::holds(data_type, |part| {
                [types::VARIANT, types::CALENDAR_INTERVAL].contains(part)
                    || IntervalType::of(part).is_some()
            }),
        };
        let Some(field) = fields.iter().find(|field| is_refused(field.data_type())) else {
            return Ok(());
        };
        let (name, type_name) = (field.name(), types::sql(field.data_type()));
        let message = match self {
            Self::Text => "A text file has one column, of strings.".to_owned(),
            _ => {
                format!(
                    "The format {self} does not support the column `{name}` of the type {type_name}."
                )
            }
        };
        Err(refusal("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
