//! Every option of Delta's reader and writer, and what becomes of it here.

use firesteel_settings::Setting;
use firesteel_storage::options::Fate::{Harmless, Honoured, Ignored, Only, Refused};
use firesteel_storage::options::{OptionRules, Rule};

pub const RULES: OptionRules = OptionRules { source: "delta", groups: &[DELTA] };

const DELTA: &[Rule] = &[
    ("versionAsOf timestampAsOf", Honoured, Refused),
    ("ignoreCorruptFiles ignoreMissingFiles datetimeRebaseMode int96RebaseMode", Honoured, Ignored),
    ("compression parquet.compression parquet.block.size", Ignored, Honoured),
    ("maxRecordsPerFile txnAppId txnVersion", Ignored, Honoured),
    // These have been acted on before a write begins.
    ("path mergeSchema overwriteSchema partitionOverwriteMode", Harmless, Harmless),
    ("readChangeFeed readChangeData", Only("false"), Ignored),
    ("startingVersion startingTimestamp endingVersion endingTimestamp", Refused, Ignored),
    ("replaceWhere replaceOn replaceUsing targetAlias userMetadata delta.*", Ignored, Refused),
    ("useNullIntolerantEqualityWithDPO writePartitionColumns", Ignored, Refused),
    ("dataChange", Ignored, Only("true")),
    ("parquet.crypto.* parquet.encryption.*", Refused, Refused),
    ("optimizeWrite parquet.*", Harmless, Harmless),
];

/// Whether every write may add columns, `MERGE` included.
pub const AUTO_MERGE: Setting<bool> =
    Setting::off("spark.databricks.delta.schema.autoMerge.enabled");
