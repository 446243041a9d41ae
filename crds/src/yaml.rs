//! Reads and writes YAML. No other module names the YAML library.

use kube::Resource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Invalid;
use crate::spec::SparkApplication;

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error("not valid YAML: {0}")]
    Syntax(String),
    #[error("document {document}: {cause}")]
    Invalid { document: usize, cause: Invalid },
    #[error("no document has the kind SparkApplication")]
    NoApplication,
}

/// Every `SparkApplication` in a file, at least one. Documents of other API groups are passed over.
///
/// A field that the resource lacks is an error, as it is for `kubectl apply`.
pub fn read_manifests(text: &str) -> Result<Vec<SparkApplication>, ManifestError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut applications = Vec::new();
    for (document, yaml) in (1..).zip(serde_yaml::Deserializer::from_str(text)) {
        let object = to_json(yaml).map_err(|error| ManifestError::Syntax(error.to_string()))?;
        let group = object["apiVersion"].as_str().and_then(|version| version.split('/').next());
        if group == Some(&SparkApplication::group(&()))
            || object["kind"] == *SparkApplication::kind(&())
        {
            let application = decode_strictly(&object);
            applications
                .push(application.map_err(|cause| ManifestError::Invalid { document, cause })?);
        }
    }
    if applications.is_empty() { Err(ManifestError::NoApplication) } else { Ok(applications) }
}

/// One object as the API server stores it. An error names the field.
pub fn decode(object: &Value) -> Result<SparkApplication, Invalid> {
    serde_path_to_error::deserialize(object)
        .map_err(|error| Invalid::field(error.path().to_string(), error.inner()))
}

pub fn to_yaml(value: &impl Serialize) -> Result<String, ManifestError> {
    serde_yaml::to_string(value).map_err(|error| ManifestError::Syntax(error.to_string()))
}

fn to_json(yaml: serde_yaml::Deserializer<'_>) -> Result<Value, serde_yaml::Error> {
    let mut value = serde_yaml::Value::deserialize(yaml)?;
    value.apply_merge()?;
    Value::deserialize(value)
}

fn decode_strictly(object: &Value) -> Result<SparkApplication, Invalid> {
    let identity =
        [("apiVersion", SparkApplication::api_version(&())), ("kind", SparkApplication::kind(&()))];
    for (field, expected) in identity {
        if object[field] != *expected {
            return Err(Invalid::field(
                field,
                format!("expected {expected}, found {}", object[field]),
            ));
        }
    }
    let application = decode(object)?;
    let kept = serde_json::to_value(&application).map_err(|error| Invalid::field("spec", error))?;
    let mut unknown = Vec::new();
    for (field, value) in
        object.as_object().into_iter().flatten().filter(|(name, _)| *name != "status")
    {
        dropped_fields(value, &kept[field], field.clone(), &mut unknown);
    }
    if unknown.is_empty() { Ok(application) } else { Err(Invalid::UnknownFields(unknown)) }
}

/// Kubernetes' own types skip what they do not know, so unknown fields show only by their absence.
fn dropped_fields(written: &Value, kept: &Value, path: String, found: &mut Vec<String>) {
    match written {
        Value::Null => {}
        _ if kept.is_null() => found.push(path),
        Value::Object(fields) => {
            for (name, value) in fields {
                dropped_fields(value, &kept[name], format!("{path}.{name}"), found);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                dropped_fields(item, &kept[index], format!("{path}[{index}]"), found);
            }
        }
        _ => {}
    }
}
