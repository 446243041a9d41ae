//! The scheduler behind gRPC, for the operator and for local runs.
