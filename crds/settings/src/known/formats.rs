//! How the values in files are understood and written.

crate::setting::settings! {
    /// The [calendar](files.md#old-dates) of a Parquet file that does not name its own.
    PARQUET_REBASE_IN_READ: String = text("sql.parquet.datetimeRebaseModeInRead", "CORRECTED");
    /// The calendar of `INT96` timestamps in a Parquet file that names none.
    INT96_REBASE_IN_READ: String = text("sql.parquet.int96RebaseModeInRead", "CORRECTED");
    /// The calendar of an Avro file that names none.
    AVRO_REBASE_IN_READ: String = text("sql.avro.datetimeRebaseModeInRead", "CORRECTED");
    /// The calendar in which Parquet files are written.
    PARQUET_REBASE_IN_WRITE: String = text("sql.parquet.datetimeRebaseModeInWrite", "CORRECTED");
    /// The calendar in which `INT96` timestamps are written to Parquet files.
    INT96_REBASE_IN_WRITE: String = text("sql.parquet.int96RebaseModeInWrite", "CORRECTED");
    /// The calendar in which Avro files are written.
    AVRO_REBASE_IN_WRITE: String = text("sql.avro.datetimeRebaseModeInWrite", "CORRECTED");
    /// How Parquet files store timestamps. Also `TIMESTAMP_MILLIS` or `INT96`, which is Spark's default.
    PARQUET_TIMESTAMP_TYPE: String = text("sql.parquet.outputTimestampType", "TIMESTAMP_MICROS");
    /// Whether `INT96` values are local times of the session's zone, as Impala wrote them. Files from Spark and Hive are left alone.
    INT96_CONVERSION: bool = flag("sql.parquet.int96TimestampConversion", "false");
    /// Whether plain bytes are inferred as strings, in Parquet files without Spark's schema.
    PARQUET_BINARY_AS_STRING: bool = flag("sql.parquet.binaryAsString", "false");
    /// If false, local times in Parquet files without Spark's schema are inferred as `TIMESTAMP`.
    PARQUET_INFERS_NTZ: bool = flag("sql.parquet.inferTimestampNTZ.enabled", "true");
    /// Whether Parquet timestamps in nanoseconds are inferred as `BIGINT`.
    PARQUET_NANOS_AS_LONG: bool = flag("sql.legacy.parquet.nanosAsLong", "false");
    /// Whether a field with `parquet.field.id` in its metadata is found by that id, not by name.
    PARQUET_READS_IDS: bool = flag("sql.parquet.fieldId.read.enabled", "false");
    /// Whether fields that are found by id are null in a file without ids. Otherwise that is an error.
    PARQUET_IGNORES_MISSING_IDS: bool = flag("sql.parquet.fieldId.read.ignoreMissing", "false");
    /// Whether a streaming sink's folder is read whole, whatever its `_spark_metadata` lists.
    IGNORE_SINK_LOG: bool = flag("sql.streaming.fileStreamSink.ignoreMetadata", "false");
}
