//! What a pod must know in order to join, and the variables that carry it.

use std::ffi::OsString;
use std::net::IpAddr;
use std::path::PathBuf;

use firesteel_settings::env;

/// An environment variable that a pod needs is missing or malformed.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {name}, which the operator sets for its pods: {reason}")]
pub struct EnvironmentError {
    name: &'static str,
    reason: String,
}

/// What a driver or an executor needs in order to find the scheduler and prove who it is.
#[derive(Debug, Clone)]
pub struct Environment {
    /// The scheduler's `host:port`.
    pub operator: String,
    /// The authority's certificate, as PEM.
    pub authority: String,
    /// The file with the token that is traded for a certificate.
    pub token_file: PathBuf,
    /// Where this pod listens, and its peers reach it.
    pub address: IpAddr,
}

impl Environment {
    /// Reads this process's environment variables. Fails if one is missing or malformed.
    pub fn of_this_process() -> Result<Self, EnvironmentError> {
        Ok(Self {
            operator: Self::variable(env::OPERATOR)?,
            authority: Self::variable(env::AUTHORITY)?,
            token_file: Self::variable(env::TOKEN_FILE)?,
            address: Self::variable(env::ADDRESS)?,
        })
    }

    /// One variable of this process that must be set.
    pub fn variable<T>(name: &'static str) -> Result<T, EnvironmentError>
    where
        T: std::str::FromStr<Err: ToString>,
    {
        let error = |reason| EnvironmentError { name, reason };
        let text = std::env::var(name).map_err(|cause| error(cause.to_string()))?;
        text.parse().map_err(|cause: T::Err| error(cause.to_string()))
    }

    /// The variables from which a child process reads the same.
    pub fn variables(&self) -> [(&'static str, OsString); 4] {
        [
            (env::OPERATOR, self.operator.clone().into()),
            (env::AUTHORITY, self.authority.clone().into()),
            (env::TOKEN_FILE, self.token_file.clone().into()),
            (env::ADDRESS, self.address.to_string().into()),
        ]
    }
}
