//! The CustomResourceDefinitions, generated from the Rust types.

use kube::CustomResourceExt;
use serde_json::{Map, Value, json};

use crate::application::ONE_PROGRAM;
use crate::role::Role;
use crate::{ScheduledSparkApplication, SparkApplication, SparkConnect};

/// Fields down to `spec.driver.cores` are described. With the text of Kubernetes' own types, a
/// definition would not fit in the annotation that `kubectl apply` writes.
const DESCRIBED_DEPTH: usize = 3;
pub(crate) const SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";
/// Kubernetes asks for it in a `k8s.io` group.
const APPROVAL: &str = "https://github.com/kubeflow/spark-operator/pull/1298";

/// The CustomResourceDefinitions of the three resources, as the chart installs them.
pub fn definitions() -> [Value; 3] {
    [of::<SparkApplication>(), of::<ScheduledSparkApplication>(), of::<SparkConnect>()]
}

pub(crate) fn of<K: CustomResourceExt>() -> Value {
    let mut definition = json!(K::crd());
    definition["metadata"]["annotations"] = json!({"api-approved.kubernetes.io": APPROVAL});
    if let Some(schema) = definition.pointer_mut(SCHEMA) {
        tidy(schema, 0);
    }
    for place in ["", "/properties/template"] {
        let spec = definition.pointer_mut(&format!("{SCHEMA}/properties/spec{place}"));
        if let Some(spec) = spec.filter(|schema| schema["properties"]["driver"].is_object()) {
            refine_application(spec);
        }
    }
    // Other crates in a build decide whether JSON objects keep their order.
    definition.sort_all_objects();
    definition
}

fn refine_application(spec: &mut Value) {
    let rule = "has(self.mainApplicationFile) != has(self.mainApplicationSource)";
    spec["x-kubernetes-validations"] = json!([{"rule": rule, "message": ONE_PROGRAM}]);
    for role in Role::BOTH {
        if let Some(fields) = spec["properties"][role.to_string()]["properties"].as_object_mut() {
            fields.retain(|name, _| !role.foreign_fields().contains(&name.as_str()));
        }
    }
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
