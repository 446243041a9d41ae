//! The CustomResourceDefinition, generated from the Rust types.

use kube::CustomResourceExt;
use serde_json::{Map, Value, json};

use crate::application::ONE_PROGRAM;
use crate::role::Role;
use crate::spec::SparkApplication;
use crate::yaml::{self, ManifestError};

/// Fields down to `spec.driver.cores` are described. With the text of Kubernetes' own types, the
/// definition would not fit in the annotation that `kubectl apply` writes.
const DESCRIBED_DEPTH: usize = 3;

/// The definition as the chart installs it.
pub fn definition_yaml() -> Result<String, ManifestError> {
    let mut definition = json!(SparkApplication::crd());
    let schema = &mut definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    tidy(schema, 0);

    let spec = &mut schema["properties"]["spec"];
    let rule = "has(self.mainApplicationFile) != has(self.mainApplicationSource)";
    spec["x-kubernetes-validations"] = json!([{"rule": rule, "message": ONE_PROGRAM}]);
    for role in Role::BOTH {
        if let Some(fields) = spec["properties"][role.to_string()]["properties"].as_object_mut() {
            fields.retain(|name, _| !role.foreign_fields().contains(&name.as_str()));
        }
    }
    // Other crates in a build decide whether JSON objects keep their order.
    definition.sort_all_objects();
    Ok(format!(
        "# Generated. To update: UPDATE=1 cargo test -p firesteel-crds\n{}",
        yaml::to_yaml(&definition)?
    ))
}

fn tidy(schema: &mut Value, depth: usize) {
    let Some(schema) = schema.as_object_mut() else { return };
    if depth > DESCRIBED_DEPTH {
        schema.remove("description");
    }
    // The API server then drops a null, and stores the spec as it was written.
    schema.remove("nullable");
    schema.remove("default");
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    use_signed_format(schema);

    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(fields)) => {
                fields.values_mut().for_each(|field| tidy(field, depth + 1));
            }
            ("items" | "additionalProperties", inner) => tidy(inner, DESCRIBED_DEPTH + 1),
            _ => {}
        }
    }
}

/// Kubernetes knows no unsigned formats. The schema's minimum says the same.
fn use_signed_format(schema: &mut Map<String, Value>) {
    if let Some(Value::String(format)) = schema.get_mut("format")
        && format.starts_with("uint")
    {
        format.remove(0);
    }
}
