//! The settings that bring JVM code into an application, and the code that Firesteel can do without.

use super::Refusal;

/// After `spark.`. Those under `sql.catalog.` do so too.
const BRING_CODE: [&str; 7] = [
    "driver.extraClassPath",
    "executor.extraClassPath",
    "extraListeners",
    "jars",
    "jars.packages",
    "plugins",
    "sql.extensions",
];

/// Jars, packages and classes that do in Spark what Firesteel does without them.
const BUILT_IN: [&str; 13] = [
    "aws-java-sdk",
    "azure-storage",
    "delta-core",
    "delta-spark",
    "delta-storage",
    "gcs-connector",
    "hadoop-aws",
    "hadoop-azure",
    "io.delta.sql.DeltaSparkSessionExtension",
    "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "postgresql",
    "software.amazon.awssdk:",
    "spark-avro",
];

/// It commits through a table in DynamoDB. A writer that does not can overwrite its commits.
const DYNAMO_DB_JAR: &str = "delta-storage-s3-dynamodb";
const DYNAMO_DB_SETTINGS: &str = "io.delta.storage.S3DynamoDBLogStore.";

/// Delta's own log stores, which need nothing but the table's folder.
const PLAIN_LOG_STORES: [&str; 5] = ["Azure", "GCS", "HDFS", "Local", "S3SingleDriver"];
const LOG_STORE_PACKAGES: [&str; 2] = ["io.delta.storage.", "org.apache.spark.sql.delta.storage."];

/// Whether the setting names jars, packages or classes for Spark to load, or configures a catalog's.
pub fn brings_code(key: &str) -> bool {
    key.strip_prefix("spark.")
        .is_some_and(|name| BRING_CODE.contains(&name) || name.starts_with("sql.catalog."))
}

/// Whether Firesteel does by itself what this jar, Maven package or class does in Spark.
pub fn is_built_in(entry: &str) -> bool {
    let file = entry.rsplit('/').next().unwrap_or_default();
    let artifact = file.split(':').nth(1).unwrap_or(file);
    let is_listed =
        BUILT_IN.iter().any(|name| file.starts_with(name) || artifact.starts_with(name));
    entry.is_empty() || is_listed && !artifact.starts_with(DYNAMO_DB_JAR)
}

/// Delta reads these with and without `spark.` before them.
pub(super) fn log_store_refusal(key: &str, value: &str) -> Option<Refusal> {
    let class = LOG_STORE_PACKAGES.iter().find_map(|package| value.strip_prefix(package));
    let kind = class.and_then(|class| class.strip_suffix("LogStore"));
    let is_plain = kind.is_some_and(|kind| PLAIN_LOG_STORES.contains(&kind));
    let names_class = key.ends_with(".class") || key.ends_with(".impl");
    let is_refused = key.contains("delta.logStore.") && names_class && !is_plain
        || key.contains(DYNAMO_DB_SETTINGS);
    is_refused.then(|| Refusal::new(key, "Firesteel's commits would bypass that log store"))
}
