//! Runs Spark applications without a JVM.
