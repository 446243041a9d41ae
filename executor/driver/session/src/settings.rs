//! The settings that a session refuses, because it would otherwise ignore them and answer wrongly.

use std::sync::LazyLock;

use firesteel_functions::Context;
use firesteel_settings::support::{self, Refusal, USE_THE_JVM};
use firesteel_settings::{Settings, env, known};
use firesteel_sql::{Result, SparkError};

/// What programs and PySpark itself read of settings under `spark.` that the engine does not use.
const DEFAULTS: &[(&str, &str)] = &[
    ("connect.session.planCompression.defaultAlgorithm", "NONE"),
    ("connect.session.planCompression.threshold", "-1"),
    ("python.sql.dataFrameDebugging.enabled", "false"),
    ("sql.adaptive.enabled", "true"),
    ("sql.connect.serverStacktrace.enabled", "false"),
    ("sql.execution.arrow.pyspark.enabled", "true"),
    ("sql.execution.arrow.pyspark.fallback.enabled", "true"),
    ("sql.execution.arrow.pyspark.selfDestruct.enabled", "false"),
    ("sql.execution.arrow.useLargeVarTypes", "false"),
    ("sql.execution.pandas.convertToArrowArraySafely", "true"),
    ("sql.execution.pandas.inferPandasDictAsMap", "false"),
    ("sql.execution.pandas.structHandlingMode", "legacy"),
    ("sql.execution.pythonUDF.arrow.enabled", "true"),
    ("sql.execution.pythonUDTF.arrow.enabled", "true"),
    ("sql.pyspark.inferNestedDictAsStruct.enabled", "false"),
    ("sql.pyspark.jvmStacktrace.enabled", "false"),
    ("sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled", "false"),
    ("sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled", "false"),
    ("sql.pyspark.plotting.max_rows", "1000"),
    ("sql.repl.eagerEval.enabled", "false"),
    ("sql.repl.eagerEval.maxNumRows", "20"),
    ("sql.repl.eagerEval.truncate", "20"),
    ("sql.session.localRelationBatchOfChunksSizeBytes", "268435456"),
    ("sql.session.localRelationCacheThreshold", "67108864"),
    ("sql.session.localRelationChunkSizeBytes", "16777216"),
    ("sql.session.localRelationChunkSizeRows", "10000"),
    ("sql.session.localRelationSizeLimit", "3221225472"),
    ("sql.shuffle.partitions", "200"),
];

/// Every setting that has a value without being set.
pub fn defaults() -> impl Iterator<Item = (String, &'static str)> {
    static FIXED: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| support::fixed_values().collect());
    let fixed = FIXED.iter().map(|(key, value)| ((*key).to_owned(), *value));
    let others = DEFAULTS.iter().map(|(name, value)| (format!("spark.{name}"), *value));
    let declared = known::OF_SESSIONS
        .iter()
        .chain(known::OF_FORMATS)
        .filter(|entry| !entry.default.is_empty());
    fixed.chain(others).chain(declared.map(|entry| (entry.key.to_owned(), entry.default)))
}

/// What the scheduler and the pods read once, when the application starts.
const READ_AT_START: [&str; 10] = [
    "spark.driver.",
    "spark.dynamicAllocation.",
    "spark.excludeOnFailure.",
    "spark.executor.",
    "spark.kubernetes.",
    "spark.locality.",
    "spark.scheduler.",
    "spark.speculation",
    "spark.stage.",
    "spark.task.",
];

/// Refuses what `firesteel check` would, and values that cannot be read.
pub fn check(settings: &Settings) -> Result<()> {
    check_each(settings)?;
    // Only a pod's driver has an operator.
    let is_in_pod = std::env::var_os(env::OPERATOR).is_some();
    let warehouse = || support::warehouse_refusal(settings).filter(|_| is_in_pod);
    refuse(support::hive_site_refusal(settings).or_else(warehouse))
}

/// The same for a change, which says nothing about the settings that it leaves alone.
pub fn check_each(settings: &Settings) -> Result<()> {
    settings.hide_credentials();
    refuse(settings.iter().find_map(|(key, value)| support::refusal(key, value)))?;
    Context::new(settings)?;
    settings.value(known::SUBSTITUTE)?;
    Ok(())
}

fn refuse(refusal: Option<Refusal>) -> Result<()> {
    let message = refusal.map(|refusal| format!("Not supported: {refusal}. {USE_THE_JVM}"));
    message.map_or(Ok(()), |message| Err(SparkError::new("INVALID_CONF_VALUE", message)))
}

/// Whether the setting counts only when the application starts, so that a session cannot change it.
pub fn is_read_at_start(key: &str) -> bool {
    READ_AT_START.iter().any(|prefix| key.starts_with(prefix))
}

pub fn check_changeable(key: &str) -> Result<()> {
    if is_read_at_start(key) {
        let message =
            format!("{key} cannot change while the application runs. Set it in sparkConf.");
        return Err(SparkError::new("CANNOT_MODIFY_CONFIG", message));
    }
    Ok(())
}
