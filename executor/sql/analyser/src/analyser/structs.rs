//! Making structs, and changing their fields.

use firesteel_functions::types::same_name;
use firesteel_functions::{Typed, ops, types};
use itertools::Itertools;

use super::Analyser;
use super::expression::Term;
use crate::{Result, SparkError};

impl Analyser<'_> {
    pub(super) fn structure(&self, fields: Vec<Term>) -> Result<Term> {
        let text = format!("struct({})", fields.iter().map(|field| &field.text).join(", "));
        let named = fields.into_iter().zip(1..).map(|(field, position)| {
            (field.name.unwrap_or_else(|| format!("col{position}")), field.value)
        });
        Ok(Term::new(self.named_struct(named)?, text))
    }

    fn named_struct(&self, fields: impl IntoIterator<Item = (String, Typed)>) -> Result<Typed> {
        self.builtin(
            "named_struct",
            fields
                .into_iter()
                .flat_map(|(name, value)| [Typed::literal(name.as_str()), value])
                .collect(),
        )
    }

    /// The struct with the field at `path` set to `value`, or without it.
    pub(super) fn update_field(
        &self,
        base: Typed,
        path: &[String],
        value: Option<Typed>,
    ) -> Result<Typed> {
        let ([name, deeper @ ..], true) = (path, types::is_struct(&base.data_type)) else {
            let message = format!("Only a struct has fields, not {}.", types::sql(&base.data_type));
            return Err(SparkError::new("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message));
        };
        let value = match deeper {
            [] => value,
            _ => Some(self.update_field(
                ops::field(&self.context, base.repeated()?, name)?,
                deeper,
                value,
            )?),
        };
        let (mut fields, mut is_new) = (Vec::new(), true);
        for (index, field) in types::parts(&base.data_type).iter().enumerate() {
            if same_name(field.name(), name) {
                is_new = false;
                fields.extend(value.clone().map(|value| (name.clone(), value)));
            } else {
                fields.push((
                    field.name().clone(),
                    ops::field_at(&self.context, base.repeated()?.never_null(), index)?,
                ));
            }
        }
        fields.extend(value.filter(|_| is_new).map(|value| (name.clone(), value)));
        if fields.is_empty() {
            return Err(SparkError::new(
                "DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS",
                "A struct must keep a field.",
            ));
        }
        let (nullable, updated) = (base.shape.nullable, self.named_struct(fields)?);
        Ok(ops::case(&self.context, vec![(ops::is_not_null(base), updated)], None)?
            .never_null()
            .or_null(nullable))
    }
}
