//! What a task of a SQL stage runs.
