//! Runs an application's SQL script.
