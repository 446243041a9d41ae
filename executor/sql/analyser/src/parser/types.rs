//! The names of types.

use arrow::datatypes::{DataType, Field};
use firesteel_functions::interval::Unit;
use firesteel_functions::types;

use super::Parser;
use crate::{Result, SparkError};

impl Parser<'_> {
    pub(super) fn data_type(&mut self) -> Result<DataType> {
        Ok(types::plain(&self.declared_type()?))
    }

    /// With its fields' `NOT NULL` and comments.
    pub(super) fn declared_type(&mut self) -> Result<DataType> {
        let at = self.at();
        self.nested(Self::unplaced_type).map_err(|error| error.or_at(at))
    }

    /// A name and a type, as in a struct or a list of columns.
    pub(super) fn field(&mut self) -> Result<Field> {
        let name = self.identifier()?;
        self.eat(":");
        let mut field = Field::new(name, self.declared_type()?, !self.eat("NOT NULL"));
        if let Some(comment) = self.after("COMMENT", Self::string)? {
            field.metadata_mut().insert("comment".to_owned(), comment);
        }
        Ok(field)
    }

    pub(super) fn collation(&mut self) -> Result<()> {
        match self.after("COLLATE", Self::identifier)? {
            Some(name) if !name.eq_ignore_ascii_case("UTF8_BINARY") => {
                Err(self.at().unsupported(format!("the collation {name}")))
            }
            _ => Ok(()),
        }
    }

    fn unplaced_type(&mut self) -> Result<DataType> {
        self.refuse(&["TIME", "GEOMETRY", "GEOGRAPHY"])?;
        if let Some(width) = self.choose(&[("ARRAY <", 1), ("MAP <", 2)]) {
            let first = self.declared_type()?;
            let whole = if width == 1 {
                types::array(first)
            } else {
                types::map(first, self.expect(",").and_then(|()| self.declared_type())?)
            };
            return self.expect(">").map(|()| whole);
        }
        if self.eat_any(&["STRUCT <>", "STRUCT < >"]) {
            return Ok(types::structure([]));
        }
        if self.eat("STRUCT <") {
            let fields = self.list(Self::field)?;
            return self.expect(">").map(|()| DataType::Struct(fields.into()));
        }
        if Unit::named(self.ahead(1).text).is_some() && self.eat("INTERVAL") {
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
        if known == Some(types::STRING) {
            let kind = if name == "VARCHAR" { "varchar" } else { "char" };
            let spelt = sizes.first().map(|length| format!("{kind}({length})"));
            self.string_types.push(spelt.unwrap_or_else(|| "string".to_owned()));
        }
        self.collation()?;
        known.ok_or_else(|| {
            SparkError::new("UNSUPPORTED_DATATYPE", format!("Unsupported data type \"{name}\"."))
        })
    }
}
