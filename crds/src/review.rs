//! Sorts out the settings that Firesteel does not act on: harmless ones, and ones that are not.

use firesteel_settings::{Settings, known, support};

use crate::error::Invalid;

/// Settings that only tune a JVM or its libraries. In these lists, a final dot makes a prefix.
const JVM_ONLY: &[&str] = &[
    "closure.",
    "driver.defaultJavaOptions",
    "driver.extraJavaOptions",
    "driver.extraLibraryPath",
    "driver.userClassPathFirst",
    "executor.defaultJavaOptions",
    "executor.extraJavaOptions",
    "executor.extraLibraryPath",
    "executor.userClassPathFirst",
    "io.compression.",
    "kryo.",
    "kryoserializer.",
    "memory.fraction",
    "memory.storageFraction",
    "rpc.",
    "serializer",
    "serializer.",
    "shuffle.file.",
    "shuffle.manager",
    "shuffle.sort.",
    "sql.codegen.",
    "sql.inMemoryColumnarStorage.",
    "unsafe.",
];

/// Settings that name another cluster.
const REFUSED: &[&str] = &["master", "remote"];

const PYTHON_ONLY: &[&str] = &["archives", "files", "submit.pyFiles"];

/// Those under `spark.kubernetes.` that need Spark's own code.
const KUBERNETES_REFUSED: &[&str] = &[
    "allocation.pods.allocator",
    "driver.pod.featureSteps",
    "executor.pod.featureSteps",
    "hadoop.",
    "kerberos.",
];

/// Those under `spark.kubernetes.` that work. The others only steer Spark's client for the API.
const KUBERNETES_SETTINGS: &[&str] = &[
    "allocation.batch.delay",
    "allocation.batch.size",
    "allocation.maxPendingPods",
    "allocation.recoveryMode.enabled",
    "container.image.pullPolicy",
    "container.image.pullSecrets",
    "driver.pod.name",
    "driver.service.annotation.",
    "driver.service.label.",
    "driverEnv.",
    "executor.deleteOnTermination",
    "executor.podNamePrefix",
    "local.dirs.tmpfs",
    "memoryOverheadFactor",
    "namespace",
    "node.selector.",
    "scheduler.name",
];

/// Those that work under `spark.kubernetes.driver.` and `spark.kubernetes.executor.`.
const ROLE_SETTINGS: &[&str] = &[
    "annotation.",
    "label.",
    "limit.cores",
    "node.selector.",
    "podTemplateContainerName",
    "request.cores",
    "scheduler.name",
    "secretKeyRef.",
    "secrets.",
    "volumes.",
];

/// The settings of an application that Firesteel will not act on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SettingsReview {
    /// Accepted, and to be listed once.
    pub without_effect: Vec<String>,
    /// Would change the run if they worked, so only Spark can run it.
    pub refused: Vec<String>,
}

impl SettingsReview {
    /// Reviews every setting that has a value.
    pub fn of(settings: &Settings) -> Self {
        let mut review = Self::default();
        for (key, value) in settings.iter().filter(|(_, value)| !value.is_empty()) {
            if let Some(refusal) = support::refusal(key, value) {
                review.refused.push(refusal.to_string());
                continue;
            }
            let Some(name) = key.strip_prefix("spark.") else { continue };
            let kubernetes = name.strip_prefix("kubernetes.");
            if lists(REFUSED, name)
                || lists(PYTHON_ONLY, name) && !settings.is_python()
                || kubernetes.is_some_and(|name| lists(KUBERNETES_REFUSED, name))
            {
                review.refused.push(key.to_owned());
            } else if name.ends_with("JavaOptions") && value.contains("-Duser.timezone") {
                review
                    .refused
                    .push(format!("-Duser.timezone in {key} (set spark.sql.session.timeZone)"));
            } else if lists(JVM_ONLY, name)
                || support::brings_code(key)
                || support::is_unknown(key)
                || name.starts_with("firesteel.") && !known::has(key)
                || kubernetes.is_some_and(|name| !shapes_pods(name))
            {
                review.without_effect.push(key.to_owned());
            }
        }
        review
    }

    /// What has no effect, unless something is refused.
    pub fn accept(self) -> Result<Vec<String>, Invalid> {
        let Self { without_effect, refused } = self;
        if refused.is_empty() { Ok(without_effect) } else { Err(Invalid::Unsupported(refused)) }
    }
}

fn shapes_pods(name: &str) -> bool {
    let of_role = ["driver.", "executor."].iter().find_map(|role| name.strip_prefix(role));
    lists(KUBERNETES_SETTINGS, name) || of_role.is_some_and(|name| lists(ROLE_SETTINGS, name))
}

fn lists(list: &[&str], name: &str) -> bool {
    list.iter().any(|entry| *entry == name || entry.ends_with('.') && name.starts_with(entry))
}
