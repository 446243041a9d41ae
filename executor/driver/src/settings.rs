//! The settings that a session refuses, because it would otherwise ignore them and answer wrongly.

use firesteel_functions::Context;
use firesteel_settings::Settings;
use firesteel_sql::{Result, SqlError};

/// Settings under `spark.sql.` that change answers, each with the one value that is supported.
const FIXED: [(&str, &str); 27] = [
    ("ansi.doubleQuotedIdentifiers", "false"),
    ("ansi.enforceReservedKeywords", "false"),
    ("ansi.relationPrecedence", "false"),
    ("binaryOutputStyle", "HEX_DISCRETE"),
    ("caseSensitive", "false"),
    ("decimalOperations.allowPrecisionLoss", "true"),
    ("extensions", ""),
    ("files.ignoreCorruptFiles", "false"),
    ("files.ignoreMissingFiles", "false"),
    ("files.maxRecordsPerFile", "0"),
    ("function.concatBinaryAsString", "false"),
    ("groupByAliases", "true"),
    ("groupByOrdinal", "true"),
    ("legacy.allowNegativeScaleOfDecimal", "false"),
    ("legacy.timeParserPolicy", "CORRECTED"),
    ("orderByOrdinal", "true"),
    ("parquet.binaryAsString", "false"),
    ("parquet.datetimeRebaseModeInRead", "CORRECTED"),
    ("parquet.datetimeRebaseModeInWrite", "CORRECTED"),
    ("parquet.inferTimestampNTZ.enabled", "true"),
    ("parquet.mergeSchema", "false"),
    ("parquet.outputTimestampType", "TIMESTAMP_MICROS"),
    ("parquet.writeLegacyFormat", "false"),
    ("parser.escapedStringLiterals", "false"),
    ("parser.quotedRegexColumnNames", "false"),
    ("sources.partitionColumnTypeInference.enabled", "true"),
    ("timestampType", "TIMESTAMP_LTZ"),
];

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

pub const SUBSTITUTE: &str = "spark.sql.variable.substitute";

pub fn check(settings: &Settings) -> Result<()> {
    Context::new(settings)?;
    settings.flag(SUBSTITUTE)?;
    for (key, value) in settings.iter() {
        let Some(name) = key.strip_prefix("spark.sql.") else { continue };
        let fixed = FIXED.iter().find(|(own, _)| *own == name).map(|(_, supported)| *supported);
        let supported = fixed.or(name.starts_with("legacy.").then_some("false"));
        if let Some(supported) = supported.filter(|own| !own.eq_ignore_ascii_case(value.trim())) {
            return Err(settings
                .invalid(key, format!("Firesteel supports only '{supported}'"))
                .into());
        }
    }
    Ok(())
}

pub fn is_read_at_start(key: &str) -> bool {
    READ_AT_START.iter().any(|prefix| key.starts_with(prefix))
}

pub fn check_changeable(key: &str) -> Result<()> {
    if is_read_at_start(key) {
        let message =
            format!("{key} cannot change while the application runs. Set it in sparkConf.");
        return Err(SqlError::new("CANNOT_MODIFY_CONFIG", message));
    }
    Ok(())
}
