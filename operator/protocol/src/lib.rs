//! The gRPC messages between operator, driver and executors, and who may send them.
