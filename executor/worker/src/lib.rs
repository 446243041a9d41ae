//! Runs tasks, and stores and serves their shuffle output.
