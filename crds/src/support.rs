//! The parts of a manifest that only Spark itself honours, and those that change nothing.

use firesteel_settings::Settings;
use firesteel_settings::support::{HIVE_SITE, is_built_in, warehouse_refusal};
use serde_json::Value;

use crate::engine::Engine;
use crate::error::Invalid;
use crate::review::SettingsReview;
use crate::role::Role;
use crate::spec::{ApplicationType, DeployMode, SparkApplicationSpec};

const NEED_JVM: &[&str] = &["proxyUser", "sparkConfigMap", "hadoopConfigMap"];
const JVM_DEPS: &[&str] = &["jars", "packages", "excludePackages", "repositories"];
const NATIVE_SCHEMES: &[&str] = &["local", "file", "s3a", "s3", "s3n", "gs", "abfs", "abfss"];

/// The operator owns these. Each would let a manifest step around the fields that say the same.
const FORBIDDEN: &[(&str, &str)] = &[
    ("master", "the operator sets it"),
    ("container.image", "use the image fields"),
    ("serviceAccountName", "use the serviceAccount fields"),
    ("oauthToken", "pods use their service accounts"),
    ("oauthTokenFile", "pods use their service accounts"),
    ("podTemplateFile", "use the template fields"),
];

pub(crate) struct Support {
    pub needs_jvm: Vec<String>,
    without_effect: Vec<String>,
    without_effect_on_firesteel: Vec<String>,
    without_effect_on_jvm: Vec<String>,
}

impl Support {
    pub fn of(spec: &SparkApplicationSpec, settings: &Settings) -> Result<Self, Invalid> {
        check_forbidden(settings)?;
        let written = serde_json::to_value(spec).map_err(|error| Invalid::field("spec", error))?;
        for role in Role::BOTH {
            let (role_spec, path) = (&written[role.to_string()], format!("spec.{role}"));
            let misplaced = set_fields(role_spec, &path, role.foreign_fields());
            if !misplaced.is_empty() {
                return Err(Invalid::UnknownFields(misplaced));
            }
        }
        let mut without_effect = set_fields(&written, "spec", &["failureRetries", "retryInterval"]);
        without_effect.extend(
            (spec.mode == Some(DeployMode::Client)).then(|| "spec.mode: client".to_owned()),
        );

        let mut idle = set_fields(&written, "spec", &["monitoring"]);
        idle.extend(set_fields(&written["driver"], "spec.driver", &["kubernetesMaster"]));
        let mut needs_jvm = program_needs(spec);
        needs_jvm.extend(set_fields(&written, "spec", NEED_JVM));
        let deps = &written["deps"];
        let brought = ["jars", "packages"].iter().filter_map(|field| deps[field].as_array());
        let has_all = brought.flatten().all(|entry| entry.as_str().is_some_and(is_built_in));
        if has_all { &mut idle } else { &mut needs_jvm }.extend(set_fields(
            deps,
            "spec.deps",
            JVM_DEPS,
        ));
        let review = SettingsReview::of(settings);
        needs_jvm.extend(review.refused);
        needs_jvm.extend(warehouse_refusal(settings).map(|refusal| refusal.to_string()));
        let volumes = [&written["volumes"], &written["driver"]["volumeMounts"]];
        if volumes.iter().any(|volumes| volumes.to_string().contains(HIVE_SITE)) {
            needs_jvm.push(format!("{HIVE_SITE} in spec.volumes"));
        }
        idle.extend(review.without_effect);
        Ok(Self {
            needs_jvm,
            without_effect,
            without_effect_on_firesteel: idle,
            // Spark sets an executor's limit to its request, whatever the template says.
            without_effect_on_jvm: set_fields(
                &written["executor"],
                "spec.executor",
                &["memoryLimit"],
            ),
        })
    }

    pub fn without_effect(mut self, engine: Engine) -> Vec<String> {
        self.without_effect.extend(match engine {
            Engine::Firesteel => self.without_effect_on_firesteel,
            Engine::Jvm => self.without_effect_on_jvm,
        });
        self.without_effect
    }
}

fn program_needs(spec: &SparkApplicationSpec) -> Vec<String> {
    let is_native = matches!(spec.kind, ApplicationType::Sql | ApplicationType::Python);
    let scheme = spec.main_application_file.as_ref().and_then(|file| file.split_once("://"));
    let scheme = scheme.map(|(scheme, _)| scheme).filter(|scheme| !NATIVE_SCHEMES.contains(scheme));
    let needs = [
        (!is_native && !spec.is_connect_server()).then(|| format!("spec.type: {:?}", spec.kind)),
        (spec.python_version.as_deref() == Some("2")).then(|| "spec.pythonVersion: 2".into()),
        scheme.map(|scheme| format!("{scheme}:// in spec.mainApplicationFile")),
    ];
    needs.into_iter().flatten().collect()
}

fn check_forbidden(settings: &Settings) -> Result<(), Invalid> {
    let owned = |key: &&str| *key == "spark.master" || key.starts_with("spark.kubernetes.");
    let shapes_pods =
        |key: &&str| [".label.", ".annotation."].iter().any(|part| key.contains(part));
    for key in settings.iter().map(|(key, _)| key).filter(|key| owned(key) && !shapes_pods(key)) {
        if let Some((_, hint)) = FORBIDDEN.iter().find(|(end, _)| key.ends_with(&format!(".{end}")))
        {
            return Err(Invalid::field("spec.sparkConf", format!("cannot set {key}: {hint}")));
        }
    }
    Ok(())
}

fn set_fields(object: &Value, path: &str, fields: &[&str]) -> Vec<String> {
    let set = fields.iter().filter(|field| !asks_for_nothing(&object[field]));
    set.map(|field| format!("{path}.{field}")).collect()
}

/// Tools that fill in every field write such values as `deps: {jars: []}`.
fn asks_for_nothing(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) | Value::Number(_) => false,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(asks_for_nothing),
    }
}
