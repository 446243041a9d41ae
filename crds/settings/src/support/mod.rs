//! Which settings Firesteel refuses, because ignoring them would change what an application does.
//!
//! `firesteel check`, the choice of engine, a local run and a session all ask here, so they agree.

mod families;
mod jvm;
mod listed;
mod metastore;

use std::fmt;

pub use self::jvm::{brings_code, is_built_in};
use self::listed::Class;
pub use self::metastore::{HIVE_SITE, hive_site_refusal, warehouse_refusal};
use crate::known;

/// The way out that every refusal offers.
pub const USE_THE_JVM: &str = "Set `engine: JVM` to run this on Spark.";

/// The checks for settings that no list names one by one.
const RULES: [fn(&str, &str) -> Option<Refusal>; 2] = [metastore::refusal, families::refusal];

/// A setting that only Spark itself honours. It never holds the value, which may be a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// The setting's name as it was given, or the file that holds it.
    pub name: String,
    /// What Firesteel lacks, if the name does not say so.
    pub reason: Option<String>,
}

impl Refusal {
    fn new(name: &str, reason: impl Into<String>) -> Self {
        Self { name: name.to_owned(), reason: Some(reason.into()) }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        self.reason.iter().try_for_each(|reason| write!(formatter, " ({reason})"))
    }
}

/// Why Firesteel cannot run with this setting, if it cannot. An empty value asks for nothing.
pub fn refusal(key: &str, value: &str) -> Option<Refusal> {
    let value = Some(value.trim()).filter(|value| !value.is_empty())?;
    if brings_code(key) && !is_default(key, value) {
        let is_needed = !value.split([',', ' ']).all(is_built_in);
        return is_needed.then(|| Refusal { name: key.to_owned(), reason: None });
    }
    RULES.iter().find_map(|rule| rule(key, value)).or_else(|| other_value_refusal(key, value))
}

fn is_default(key: &str, value: &str) -> bool {
    listed::find(key).is_some_and(|(_, listed)| listed.default.eq_ignore_ascii_case(value))
}

fn other_value_refusal(name: &str, value: &str) -> Option<Refusal> {
    // Spark SQL's setting of this name falls back on the one of Spark's core.
    let key = if name == "spark.redaction.string.regex" {
        "spark.sql.redaction.string.regex"
    } else {
        name
    };
    let (key, listed) = listed::find(key)?;
    let Class::Fixed(other) = listed::class(key).unwrap_or(Class::Fixed(None)) else { return None };
    let implemented = [listed.default, other.unwrap_or_default()];
    if implemented.iter().any(|implemented| implemented.eq_ignore_ascii_case(value)) {
        return None;
    }
    let quoted =
        implemented.iter().filter(|value| !value.is_empty()).map(|choice| format!("'{choice}'"));
    let choices = quoted.collect::<Vec<_>>().join(" or ");
    let reason = match (listed.is_removed, choices.is_empty()) {
        (true, _) => "Spark 4 has removed it".to_owned(),
        (false, true) => "Firesteel supports only leaving it unset".to_owned(),
        (false, false) => format!("Firesteel supports only {choices}"),
    };
    Some(Refusal::new(name, reason))
}

/// Whether the key looks like a SQL setting and is none, so that Spark ignores it too.
pub fn is_unknown(key: &str) -> bool {
    ["spark.sql.", "spark.databricks."].iter().any(|start| key.starts_with(start))
        && !is_listed(key)
        && !known::has(key)
}

/// Whether Spark SQL or one of its table formats defines a setting of this name.
pub(crate) fn is_listed(key: &str) -> bool {
    listed::find(key).is_some()
}

/// Spark's settings that are in effect with one value whether or not they are set, with that value.
pub fn fixed_values() -> impl Iterator<Item = (&'static str, &'static str)> {
    let current = listed::SETTINGS.iter().filter(|(_, listed)| !listed.is_removed);
    current.filter(|(key, _)| key.starts_with("spark.sql.")).filter_map(|(key, listed)| {
        let Class::Fixed(other) = listed::class(key)? else { return None };
        Some((*key, Some(listed.default).filter(|default| !default.is_empty()).or(other)?))
    })
}

/// The names that Spark reads, in order, where `key` is not set.
pub(crate) fn other_names(key: &str) -> &'static [&'static str] {
    if key == known::WAREHOUSE.key {
        return &metastore::WAREHOUSE_NAMES;
    }
    listed::SETTINGS.get(key).map_or(&[], |listed| &listed.other_names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_of_every_setting_is_accepted_under_each_of_its_names() {
        for (key, listed) in listed::SETTINGS.iter() {
            for name in listed.other_names.iter().chain([key]) {
                assert_eq!(refusal(name, &listed.default.to_uppercase()), None);
                assert!(!is_unknown(name), "{name}");
            }
        }
    }

    #[test]
    fn what_would_change_results_is_refused_by_name_and_tuning_is_not() {
        for (setting, reason) in [
            ("spark.sql.legacy.sizeOfNull=false", "supports only 'true'"),
            ("spark.sql.function.eltOutputAsString=true", "supports only 'false'"),
            ("spark.sql.parquet.int64AsTimestampMillis=true", "removed"),
            ("spark.databricks.delta.write.txnAppId=load", "unset"),
            ("spark.databricks.delta.properties.defaults.appendOnly=true", "property"),
            ("spark.redaction.string.regex=[0-9]{16}", "unset"),
            ("hive.metastore.uris=thrift://hms:9083", "metastore"),
            ("spark.hive.metastore.uris=thrift://hms:9083", "metastore"),
            ("spark.hadoop.hive.metastore.client.factory.class=Glue", "metastore"),
            ("spark.hadoop.javax.jdo.option.ConnectionURL=jdbc:derby:x", "metastore"),
            ("spark.files=a.txt,s3a://conf/hive-site.xml", "metastore"),
            ("spark.delta.logStore.s3a.impl=io.delta.storage.S3DynamoDBLogStore", "log store"),
            ("delta.logStore.class=my.HDFSLogStore", "log store"),
            ("spark.io.delta.storage.S3DynamoDBLogStore.ddb.region=eu-west-1", "log store"),
            ("spark.jars.packages=io.delta:delta-storage-s3-dynamodb:4.0.0", ""),
            ("spark.jars=/jars/delta-storage-s3-dynamodb-4.0.0.jar", ""),
            ("spark.sql.catalog.lake=org.apache.iceberg.spark.SparkCatalog", ""),
        ] {
            let (key, value) = setting.split_once('=').unwrap();
            let message =
                refusal(key, value).map(|refused| refused.to_string()).unwrap_or_default();
            assert!(message.starts_with(key) && message.contains(reason), "{setting}: {message}");
        }
        for setting in [
            "spark.sql.shuffle.partitions=8",
            "spark.sql.hive.metastore.version=3.1.3",
            "spark.sql.legacy.parquet.datetimeRebaseModeInRead=corrected",
            "spark.sql.legacy.noSuchThing=true",
            "spark.databricks.delta.optimizeWrite.enabled=true",
            "spark.hadoop.hive.metastore.uris=",
            "spark.delta.logStore.class=org.apache.spark.sql.delta.storage.S3SingleDriverLogStore",
            "spark.jars.packages=io.delta:delta-storage:4.0.0",
        ] {
            let (key, value) = setting.split_once('=').unwrap();
            assert_eq!(refusal(key, value), None);
        }
    }
}
