//! What the API server's refusals mean.

use kube::api::{DeleteParams, Preconditions};

use crate::phrases;

/// Why an object was not created.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    /// Another object has its name.
    NameTaken(String),
    /// Asking again may help.
    Passing(String),
    /// Asking again would get the same answer.
    Lasting(String),
}

impl From<kube::Error> for Refusal {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else { return Self::Passing(error.to_string()) };
        // These come with the code 403, like refusals that last.
        let may_pass =
            phrases::exceeds_quota(&status.message) || phrases::is_not_ready(&status.message);
        match status.code {
            _ if status.is_already_exists() => Self::NameTaken(status.message),
            400 | 403 | 413 | 422 if !may_pass => Self::Lasting(status.message),
            _ => Self::Passing(status.message),
        }
    }
}

/// Deletes the object with this uid, and never a later one of the same name.
pub fn only(uid: &str) -> DeleteParams {
    let preconditions = Preconditions { uid: Some(uid.to_owned()), resource_version: None };
    DeleteParams::default().preconditions(preconditions)
}

/// For a request about one uid: the object's absence is no error.
pub fn unless_gone(outcome: kube::Result<()>) -> kube::Result<()> {
    match outcome {
        Err(kube::Error::Api(status)) if status.is_not_found() || status.is_conflict() => Ok(()),
        outcome => outcome,
    }
}

#[cfg(test)]
mod tests {
    use kube::core::Status;

    use super::*;

    #[test]
    fn a_server_that_has_just_started_or_is_busy_refuses_nothing_for_good() {
        let passes = |code, message| {
            let status = Status::failure(message, "").with_code(code);
            matches!(kube::Error::Api(status.into()).into(), Refusal::Passing(_))
        };
        assert!(passes(403, "pods \"a\" is forbidden: not yet ready to handle request"));
        assert!(passes(429, "Too many requests"));
        assert!(!passes(403, "violates PodSecurity"));
    }
}
