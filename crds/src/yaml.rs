//! Reads and writes YAML. No other module names the YAML library.

use kube::{CustomResourceExt, Resource};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::definition::{self, SCHEMA};
use crate::error::Invalid;
use crate::unknown::dropped_fields;
use crate::{ScheduledSparkApplication, SparkApplication, SparkConnect};

/// Why a file holds no manifest that can be read.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    /// It is not YAML. This is the parser's message.
    #[error("not valid YAML: {0}")]
    Syntax(String),
    /// It is YAML, but holds none of the three resources.
    #[error("no document is a SparkApplication, a ScheduledSparkApplication or a SparkConnect")]
    NoApplication,
}

/// One of the resources that users apply.
#[derive(Debug, Clone)]
pub enum Manifest {
    /// A program that runs once, or as its restart policy says.
    Application(Box<SparkApplication>),
    /// An application that is started at set times.
    Schedule(Box<ScheduledSparkApplication>),
    /// A Spark Connect server.
    Connect(Box<SparkConnect>),
}

/// A manifest with the number of its document, from 1.
pub type Document = (usize, Result<Manifest, Invalid>);

/// Every manifest in a file, at least one. Documents of other API groups are passed over.
///
/// A field that the resource lacks is an error, as it is for `kubectl apply`.
pub fn read_manifests(text: &str) -> Result<Vec<Document>, ManifestError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut documents = Vec::new();
    for (number, yaml) in (1..).zip(serde_yaml::Deserializer::from_str(text)) {
        let object = to_json(yaml).map_err(|error| ManifestError::Syntax(error.to_string()))?;
        let listed = object["items"].as_array().filter(|_| object["kind"] == "List");
        let objects = listed.map_or(std::slice::from_ref(&object), Vec::as_slice);
        documents.extend(objects.iter().filter_map(|object| Some((number, manifest(object)?))));
    }
    if documents.is_empty() { Err(ManifestError::NoApplication) } else { Ok(documents) }
}

fn manifest(object: &Value) -> Option<Result<Manifest, Invalid>> {
    let group = object["apiVersion"].as_str().and_then(|version| version.split('/').next());
    Some(match object["kind"].as_str().unwrap_or_default() {
        "SparkApplication" => decode_strictly(object).map(Manifest::Application),
        "ScheduledSparkApplication" => decode_strictly(object).map(Manifest::Schedule),
        "SparkConnect" => decode_strictly(object).map(Manifest::Connect),
        kind if group == Some(&SparkApplication::group(&())) => {
            Err(Invalid::field("kind", format!("the API group has no kind '{kind}'")))
        }
        _ => return None,
    })
}

/// One object as the API server stores it. An error names the field.
pub fn decode<K: DeserializeOwned>(object: &Value) -> Result<K, Invalid> {
    serde_path_to_error::deserialize(object)
        .map_err(|error| Invalid::field(error.path().to_string(), error.inner()))
}

/// Writes `value` as one YAML document.
pub fn to_yaml(value: &impl Serialize) -> Result<String, ManifestError> {
    serde_yaml::to_string(value).map_err(|error| ManifestError::Syntax(error.to_string()))
}

fn to_json(yaml: serde_yaml::Deserializer<'_>) -> Result<Value, serde_yaml::Error> {
    let mut value = serde_yaml::Value::deserialize(yaml)?;
    value.apply_merge()?;
    Value::deserialize(value)
}

fn decode_strictly<K>(object: &Value) -> Result<Box<K>, Invalid>
where
    K: Resource<DynamicType = ()> + CustomResourceExt + DeserializeOwned + Serialize,
{
    let (found, expected) = (&object["apiVersion"], K::api_version(&()));
    if *found != *expected {
        return Err(Invalid::field("apiVersion", format!("expected {expected}, found {found}")));
    }
    let mut object = object.clone();
    object.as_object_mut().map(|fields| fields.remove("status"));
    let resource: K = decode(&object)?;
    let kept = serde_json::to_value(&resource).map_err(|error| Invalid::field("spec", error))?;
    if dropped_fields(&object, &kept, &Value::Null, "").is_empty() {
        return Ok(resource.into());
    }
    let definition = definition::of::<K>();
    let schema = definition.pointer(SCHEMA).unwrap_or_default();
    Err(Invalid::UnknownFields(dropped_fields(&object, &kept, schema, "")))
}
