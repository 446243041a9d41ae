//! Makes a query's rows a table's: the same columns in the same order, cast and checked.

use std::sync::Arc;

use arrow::datatypes::Fields;
use datafusion_common::ScalarValue;
use firesteel_functions::StorePolicy;
use firesteel_settings::known;
use firesteel_sql::tree::{Expression, ExpressionKind, FieldMatch};
use firesteel_sql::{Frame, Result, match_fields};
use itertools::Itertools;

use super::declared_row;
use crate::Run;

/// How a query's values find their places in a table, and which casts they may undergo.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub columns: FieldMatch,
    /// For the fields of structs, at any depth.
    pub fields: FieldMatch,
    pub policy: StorePolicy,
}

impl Rules {
    /// For rows whose types are the table's already. A column that they lack is NULL.
    pub const UNCHANGED: Self = Self {
        columns: FieldMatch::NameOrNull,
        fields: FieldMatch::Position,
        policy: StorePolicy::Strict,
    };
}

impl Run<'_> {
    /// The session's `spark.sql.storeAssignmentPolicy`.
    pub(super) fn store_policy(&self) -> Result<StorePolicy> {
        let parse = |name: &str| match name.to_uppercase().as_str() {
            "ANSI" => Ok(StorePolicy::Ansi),
            "STRICT" => Ok(StorePolicy::Strict),
            "LEGACY" => Ok(StorePolicy::Legacy),
            _ => Err("expected ANSI, STRICT or LEGACY"),
        };
        Ok(self.settings().value_as(known::STORE_ASSIGNMENT, parse)?)
    }

    pub(super) fn conformed(
        &self,
        rows: &Arc<Frame>,
        table: &Fields,
        Rules { columns, fields, policy }: Rules,
    ) -> Result<Arc<Frame>> {
        let given = rows.columns().map(|(name, ..)| name).collect_vec();
        let (places, (_, shape)) =
            (match_fields(&given, table, columns, None)?, declared_row(table));
        let items = table.iter().zip(places).enumerate().map(|(index, (column, place))| {
            let value = place.map_or(Expression::literal(ScalarValue::Null), Expression::column);
            let value = value.assigned(column, policy, fields).aliased(column.name()).into();
            let shape = shape.part(index);
            ExpressionKind::Declared { value, metadata: shape.metadata.clone(), shape: Some(shape) }
                .into()
        });
        self.analyse(rows.relation().select(items))
    }
}
