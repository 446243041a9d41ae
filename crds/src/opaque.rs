//! A Kubernetes object inside a manifest, which the schema does not describe.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::Invalid;
use crate::unknown::dropped_fields;

/// A Kubernetes object, such as a pod template, that is stored as it was written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opaque(pub Map<String, Value>);

impl Opaque {
    /// Reads it as a `T`, and gives the fields that `T` lacks too. Those and any error are named
    /// under `path`.
    pub fn read<T: DeserializeOwned + Serialize>(
        &self,
        path: &str,
    ) -> Result<(T, Vec<String>), Invalid> {
        let written = Value::Object(self.0.clone());
        let object: T = serde_path_to_error::deserialize(&written)
            .map_err(|error| Invalid::field(format!("{path}.{}", error.path()), error.inner()))?;
        let kept = serde_json::to_value(&object).map_err(|error| Invalid::field(path, error))?;
        Ok((object, dropped_fields(&written, &kept, &Value::Null, path)))
    }
}

impl JsonSchema for Opaque {
    fn schema_name() -> Cow<'static, str> {
        "Opaque".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}
