//! The settings that bring JVM code into an application, and the code that Firesteel can do without.

use super::listed::lines;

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

/// Whether the setting names jars, packages or classes for Spark to load, or configures a catalog's.
pub fn brings_code(key: &str) -> bool {
    key.strip_prefix("spark.")
        .is_some_and(|name| BRING_CODE.contains(&name) || name.starts_with("sql.catalog."))
}

/// Whether Firesteel does by itself what this jar, Maven package or class does in Spark.
pub fn is_built_in(entry: &str) -> bool {
    let file = entry.rsplit('/').next().unwrap_or_default();
    let artifact = file.split(':').nth(1).unwrap_or(file);
    let names = || lines(include_str!("built_in.txt"));
    let is_listed = names().any(|name| file.starts_with(name) || artifact.starts_with(name));
    let mut exceptions = names().filter_map(|name| name.strip_prefix('!'));
    entry.is_empty() || is_listed && !exceptions.any(|name| artifact.starts_with(name))
}
