//! Runs a query stage by stage, planning each from the measured sizes of the last.
