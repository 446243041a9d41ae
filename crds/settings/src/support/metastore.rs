//! The ways to ask for a Hive metastore. Without it, tables would be missing or be saved elsewhere.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;

use super::Refusal;
use crate::{Settings, known};

/// The file in which Hive's client finds its settings.
pub const HIVE_SITE: &str = "hive-site.xml";
const NO_METASTORE: &str = "Firesteel cannot use a Hive metastore";

/// Hive's settings that name a metastore or a client for one, in lower case. They reach Hive behind
/// `spark.hadoop.`, behind `spark.` or bare.
const NAME_A_METASTORE: [&str; 6] = [
    "hive.metastore.uris",
    "metastore.thrift.uris",
    "metastore.client.factory.class",
    "imetastoreclient.factory.class",
    "metastore.glue.catalogid",
    "javax.jdo.option.connectionurl",
];

/// What Spark takes for its warehouse if `spark.sql.warehouse.dir` is not set.
pub(super) static WAREHOUSE_NAMES: [&str; 2] =
    ["spark.hive.metastore.warehouse.dir", "spark.hadoop.hive.metastore.warehouse.dir"];

pub(super) fn refusal(key: &str, value: &str) -> Option<Refusal> {
    if key == "spark.files" && value.contains(HIVE_SITE) {
        return Some(Refusal::new(key, format!("it has {HIVE_SITE}, and {NO_METASTORE}")));
    }
    names_metastore(key).then(|| Refusal::new(key, NO_METASTORE))
}

fn names_metastore(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    NAME_A_METASTORE.iter().any(|name| key.ends_with(name))
}

fn uses_hive(settings: &Settings) -> bool {
    settings
        .get(known::CATALOG_IMPLEMENTATION.key)
        .is_some_and(|name| name.trim().eq_ignore_ascii_case("hive"))
}

/// For an application on a cluster: refuses Hive support unless a warehouse outlasts its pods.
pub fn warehouse_refusal(settings: &Settings) -> Option<Refusal> {
    let has_warehouse =
        matches!(settings.given(known::WAREHOUSE), Ok(Some(path)) if !path.is_empty());
    let reason = format!("on a cluster, 'hive' needs {} to keep its tables in", known::WAREHOUSE);
    (uses_hive(settings) && !has_warehouse)
        .then(|| Refusal::new(known::CATALOG_IMPLEMENTATION.key, reason))
}

/// For a driver: refuses Hive support if Spark would find a metastore in a file on this machine.
pub fn hive_site_refusal(settings: &Settings) -> Option<Refusal> {
    static FOUND: LazyLock<Option<Refusal>> = LazyLock::new(|| {
        let folder = |variable| env::var_os(variable).map(PathBuf::from);
        let spark = folder("SPARK_CONF_DIR").or_else(|| Some(folder("SPARK_HOME")?.join("conf")));
        let folders = [spark, folder("HADOOP_CONF_DIR"), folder("YARN_CONF_DIR")];
        folders.into_iter().flatten().find_map(|folder| file_refusal(&folder.join(HIVE_SITE)))
    });
    uses_hive(settings).then(|| FOUND.clone())?
}

fn file_refusal(file: &Path) -> Option<Refusal> {
    let content = fs::read(file).ok()?;
    let key = metastore_key(&String::from_utf8_lossy(&content))?;
    Some(Refusal::new(&format!("{key} in {}", file.display()), NO_METASTORE))
}

/// The first property of a Hadoop configuration file that names a metastore.
fn metastore_key(xml: &str) -> Option<String> {
    let text = Regex::new(r"(?s)<!--.*?-->").ok()?.replace_all(xml, "");
    let named = |property: &str| {
        let element = |tag: &str| {
            Some(property.split_once(&format!("<{tag}>"))?.1.split_once("</")?.0.trim().to_owned())
        };
        element("value").filter(|value| !value.is_empty()).and(element("name"))
    };
    text.split("<property").filter_map(named).find(|key| names_metastore(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_property_with_a_value_and_outside_comments_names_a_metastore() {
        let uris =
            |value| format!("<property>\n<name> hive.metastore.uris </name>{value}</property>");
        let named = uris("<value>thrift://hms:9083</value>");
        assert_eq!(metastore_key(&named).as_deref(), Some("hive.metastore.uris"));
        for xml in [uris("<value/>"), uris("<value> </value>"), format!("<!--\n{named} -->")] {
            assert_eq!(metastore_key(&xml), None, "{xml}");
        }
    }
}
