//! What a query means, how it is planned, and how files are read and written.

use std::time::Duration;

crate::setting::settings! {
    /// Overflow, bad casts and division by zero are errors. Off by default if `sparkVersion` is below 4.
    ANSI: bool = flag("sql.ansi.enabled", "true");
    /// By default the zone of the driver's machine: that of `TZ`, or else of `/etc/localtime`.
    TIME_ZONE: String = text("sql.session.timeZone");
    /// With `LAST_WIN`, a repeated key of a map keeps its last value.
    MAP_KEY_POLICY: String = text("sql.mapKeyDedupPolicy", "EXCEPTION");
    /// Whether `${name}` in a statement is replaced.
    SUBSTITUTE: bool = flag("sql.variable.substitute", "true");
    /// The levels that a recursive query may reach. `-1` is no limit.
    RECURSION_LEVELS: i64 = number("sql.cteRecursionLevelLimit", "100");
    /// The rows that a recursive query may reach. `-1` is no limit.
    RECURSION_ROWS: i64 = number("sql.cteRecursionRowLimit", "1000000");
    /// The columns that `pivot` may find by itself.
    PIVOT_VALUES: i32 = number("sql.pivotMaxValues", "10000");
    /// The columns that `transpose` may make.
    TRANSPOSE_VALUES: i32 = number("sql.transposeMaxValues", "500");
    /// A side of a join this small is broadcast, and a larger one if that is cheaper. `-1` forbids it.
    BROADCAST_THRESHOLD: Option<u64> = bytes_or_never("sql.autoBroadcastJoinThreshold", "10485760b");
    /// What a task reads from a shuffle. By default 4 to 16 MiB, according to the executors' memory.
    TASK_BYTES: u64 = bytes("sql.adaptive.advisoryPartitionSizeInBytes");
    /// Whether a join's [skewed partitions](storage.md#skew) are cut.
    SKEW_JOIN: bool = flag("sql.adaptive.skewJoin.enabled", "true");
    /// How many slots stages are cut for. By default, the executors'.
    PARALLELISM: usize = number("default.parallelism");
    /// The rows that a Python function gets at once, up to 8,192.
    ARROW_BATCH_ROWS: i64 = number("sql.execution.arrow.maxRecordsPerBatch", "10000");
    /// The format of a reader or writer that names none.
    DEFAULT_FORMAT: String = text("sql.sources.default", "parquet");
    /// The most that a task reads from files.
    FILE_TASK_BYTES: u64 = bytes("sql.files.maxPartitionBytes", "134217728b");
    /// The default of the option `ignoreCorruptFiles`.
    IGNORE_CORRUPT_FILES: bool = flag("sql.files.ignoreCorruptFiles", "false");
    /// The default of the option `ignoreMissingFiles`.
    IGNORE_MISSING_FILES: bool = flag("sql.files.ignoreMissingFiles", "false");
    /// The default of the option `maxRecordsPerFile`. `0` is no limit.
    RECORDS_PER_FILE: i64 = number("sql.files.maxRecordsPerFile", "0");
    /// The default of the option `partitionOverwriteMode`.
    OVERWRITE_MODE: String = text("sql.sources.partitionOverwriteMode", "STATIC");
    /// If false, the columns that folders give are strings.
    INFER_FOLDER_TYPES: bool = flag("sql.sources.partitionColumnTypeInference.enabled", "true");
    /// The default of the option `columnNameOfCorruptRecord`.
    CORRUPT_RECORD_COLUMN: String = text("sql.columnNameOfCorruptRecord", "_corrupt_record");
    /// The default of the option `ignoreNullFields`, for JSON files and `to_json`.
    JSON_IGNORES_NULLS: bool = flag("sql.jsonGenerator.ignoreNullFields", "true");
    /// The default of the option `compression`, for Parquet.
    PARQUET_CODEC: String = text("sql.parquet.compression.codec", "snappy");
    /// The default of the option `compression`, for Avro.
    AVRO_CODEC: String = text("sql.avro.compression.codec", "snappy");
    /// The default of the option `mergeSchema`, for Parquet.
    PARQUET_MERGES_SCHEMAS: bool = flag("sql.parquet.mergeSchema", "false");
    /// The default of the option `mergeSchema`, for ORC.
    ORC_MERGES_SCHEMAS: bool = flag("sql.orc.mergeSchema", "false");
    /// Where [tables](storage.md#tables) outlast the application.
    WAREHOUSE: String = text("sql.warehouse.dir");
    /// Where [checkpoints](dataframes.md#caches-and-checkpoints) go, unless the program calls `setCheckpointDir`.
    CHECKPOINT_DIR: String = text("checkpoint.dir");
    /// Without a warehouse, where managed tables' files lie. A local run's default is `spark-warehouse`.
    TABLES_FOLDER: String = text("firesteel.tables.dir");
    /// With `hive`, tables in `spark.firesteel.tables.dir` outlast the application too.
    CATALOG_IMPLEMENTATION: String = text("sql.catalogImplementation", "in-memory");
    /// Which casts a write to a table may make: `ANSI`, `STRICT` or `LEGACY`.
    STORE_ASSIGNMENT: String = text("sql.storeAssignmentPolicy", "ANSI");
    /// How long after a driver's last sign of life its [staged files](storage.md#plain-files) may be removed.
    WRITE_LEASE: Duration = seconds("firesteel.write.lease", "300s");
}
