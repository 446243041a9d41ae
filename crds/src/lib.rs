//! The SparkApplication resource.
