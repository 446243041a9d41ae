//! The names of types.

use arrow::datatypes::{DataType, Field};
use firesteel_functions::types;

use super::Parser;
use crate::{Result, SqlError};

impl Parser<'_> {
    pub(super) fn data_type(&mut self) -> Result<DataType> {
        let at = self.at();
        self.nested(Self::unplaced_type).map_err(|error| error.or_at(at))
    }

    /// A name and a type, as in a struct or a list of columns.
    pub(super) fn field(&mut self) -> Result<Field> {
        let name = self.identifier()?;
        self.eat(":");
        let data_type = self.data_type()?;
        // Spark too takes every column of a file to be nullable.
        self.eat("NOT NULL");
        self.after("COMMENT", Self::string)?;
        Ok(Field::new(name, data_type, true))
    }

    fn unplaced_type(&mut self) -> Result<DataType> {
        self.refuse(&["MAP", "VARIANT", "TIME"])?;
        if self.eat("ARRAY <") {
            let element = self.data_type()?;
            self.expect(">")?;
            return Ok(types::array(element));
        }
        if self.eat("STRUCT <") {
            let fields = self.list(Self::field)?;
            self.expect(">")?;
            let pair = |field: &Field| (field.name().clone(), field.data_type().clone());
            return Ok(types::structure(fields.iter().map(pair)));
        }
        if self.eat("INTERVAL") {
            return Ok(self.interval_type()?.data_type());
        }
        if self.eat("TIMESTAMP WITHOUT TIME ZONE") {
            return Ok(types::TIMESTAMP_NTZ);
        }
        let name = self.identifier().map_err(|_| self.expected("a type"))?.to_uppercase();
        let sizes = if self.sees("(") { self.tuple(Self::whole_number)? } else { Vec::new() };
        let known = match (name.as_str(), &sizes[..]) {
            ("DECIMAL" | "DEC" | "NUMERIC", &[precision]) => Some(types::decimal(precision, 0)?),
            ("DECIMAL" | "DEC" | "NUMERIC", &[precision, scale]) => {
                Some(types::decimal(precision, scale)?)
            }
            // Only a stored table pads or checks these.
            ("VARCHAR" | "CHAR" | "CHARACTER", [_]) => Some(types::STRING),
            (_, []) => types::named(&name),
            _ => None,
        };
        known.ok_or_else(|| {
            SqlError::new("UNSUPPORTED_DATATYPE", format!("Unsupported data type \"{name}\"."))
        })
    }
}
