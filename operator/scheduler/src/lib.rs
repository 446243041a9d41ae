//! DAG and task scheduling as a pure state machine.
