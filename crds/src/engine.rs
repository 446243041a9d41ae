//! Whether Firesteel or Spark itself runs an application.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Invalid;
use crate::role::Role;
use crate::spec::{ApplicationType, SparkApplicationSpec};

const PYTHON_IMAGE: &str = "firesteel-python";

/// What runs an application.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Engine {
    /// Firesteel's driver and executors, with no JVM.
    Firesteel,
    /// Apache Spark, from the application's image.
    #[serde(rename = "JVM")]
    Jvm,
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Firesteel => "Firesteel",
            Self::Jvm => "JVM",
        })
    }
}

/// The images, beside ours, whose Python applications run on Firesteel unless they say otherwise.
///
/// An entry is an image, a repository, or the start of either followed by `*`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NativeImages(pub Vec<String>);

impl NativeImages {
    /// The image without its tag and digest.
    pub fn repository(image: &str) -> &str {
        let named = without_digest(image);
        named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(named, |(name, _)| name)
    }

    fn has(&self, image: &str) -> bool {
        let (named, repository) = (without_digest(image), Self::repository(image));
        let matches = |entry: &String| match entry.strip_suffix('*') {
            Some(start) => image.starts_with(start),
            None => [image, named, repository].contains(&entry.as_str()),
        };
        repository.rsplit('/').next() == Some(PYTHON_IMAGE) || self.0.iter().any(matches)
    }
}

fn without_digest(image: &str) -> &str {
    image.split('@').next().unwrap_or(image)
}

/// The engine and the reason for it. `needs` are the fields and settings that only Spark honours.
pub(crate) fn choose(
    spec: &SparkApplicationSpec,
    images: &[Option<String>; 2],
    needs: Vec<String>,
    native: &NativeImages,
) -> Result<(Engine, String), Invalid> {
    let is_sql = spec.kind == ApplicationType::Sql;
    let foreign = images.iter().flatten().find(|image| !native.has(image));
    let (engine, reason) = match (spec.engine, foreign) {
        (Some(engine), _) => (engine, "spec.engine says so".into()),
        _ if is_sql => (Engine::Firesteel, "it is SQL".into()),
        _ if !needs.is_empty() => (Engine::Jvm, format!("only Spark has {}", needs.join(", "))),
        (_, Some(image)) => (
            Engine::Jvm,
            format!("its image {image} is not listed as native, and spec.engine is not set"),
        ),
        (_, None) => (Engine::Firesteel, "it has a native image and needs no JVM".into()),
    };
    let without_image = Role::BOTH.into_iter().find(|role| images[*role as usize].is_none());
    match (engine, without_image) {
        (Engine::Firesteel, _) if !needs.is_empty() => Err(Invalid::Unsupported(needs)),
        (Engine::Jvm, _) if is_sql => {
            Err(Invalid::field("spec.engine", "only Firesteel runs the type SQL"))
        }
        (Engine::Jvm, Some(role)) => Err(Invalid::field(
            "spec.image",
            format!("the {role} needs an image with Spark, as it runs on the JVM: {reason}"),
        )),
        _ => Ok((engine, reason)),
    }
}
