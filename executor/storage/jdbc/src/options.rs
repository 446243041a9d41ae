//! Every option of Spark's JDBC source, and what becomes of it here.

use firesteel_storage::options::Fate::{Harmless, Honoured, Ignored, Only, Refused};
use firesteel_storage::options::Rule;

/// A dialect adds those of its driver.
pub const JDBC: &[Rule] = &[
    ("url dbtable numPartitions queryTimeout sessionInitStatement", Honoured, Honoured),
    ("partitionColumn lowerBound upperBound", Honoured, Ignored),
    ("pushDownPredicate preferTimestampNTZ", Honoured, Ignored),
    ("query", Honoured, Refused),
    ("customSchema", Honoured, Ignored),
    ("createTableColumnTypes", Ignored, Honoured),
    // The driver has acted on this.
    ("partitionOverwriteMode", Ignored, Harmless),
    ("truncate cascadeTruncate createTableOptions txnAppId txnVersion", Ignored, Honoured),
    ("tableComment", Ignored, Refused),
    ("preferTimestampNanos", Only("false"), Ignored),
    ("prepareQuery", Refused, Ignored),
    ("keytab principal", Refused, Refused),
    ("connectionProvider", Only("basic"), Only("basic")),
    ("driver fetchsize batchsize isolationLevel hint refreshKrb5Config", Harmless, Harmless),
    ("pushDownAggregate pushDownJoin pushDownLimit", Harmless, Harmless),
    ("pushDownOffset pushDownTableSample", Harmless, Harmless),
];
