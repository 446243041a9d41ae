//! Spark's types, casts, operators and functions.
