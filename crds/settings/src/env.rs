//! The environment that starts a driver or an executor. All else comes from the operator.

/// `host:port` of the scheduler. Every address of the host is dialled.
pub const OPERATOR: &str = "FIRESTEEL_OPERATOR";
/// The certificate, as PEM, of the authority that signs for all three roles.
pub const AUTHORITY: &str = "FIRESTEEL_AUTHORITY";
/// A file with the token that is traded for a certificate.
pub const TOKEN_FILE: &str = "FIRESTEEL_TOKEN_FILE";
/// The audience of that token on Kubernetes.
pub const TOKEN_AUDIENCE: &str = "firesteel";
/// The IP address to listen on and to give to peers.
pub const ADDRESS: &str = "FIRESTEEL_ADDRESS";
/// Folders for shuffle and spill files, separated by commas. They outlive a restart.
pub const LOCAL_DIRS: &str = "FIRESTEEL_LOCAL_DIRS";
/// The bytes of memory that the process must stay within.
pub const MEMORY: &str = "FIRESTEEL_MEMORY";
/// A file that gets the message of the driver's failure.
pub const TERMINATION_LOG: &str = "FIRESTEEL_TERMINATION_LOG";
