//! Who a pod is, and how its certificate says so.
//!
//! An identity is written as DNS names, so a client's ordinary check of the server's name already
//! refuses a peer of another submission or role. The names are never resolved.

use std::fmt;

use tonic::{Request, Status};
use x509_parser::extensions::GeneralName;

/// The name in the scheduler's certificate. It has too few labels to be any pod's.
pub(crate) const SCHEDULER_NAME: &str = "scheduler.firesteel";

/// The part that a pod plays in its application.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// Runs the program and submits its jobs.
    Driver,
    /// Runs tasks. The host mints its id, from 1.
    Executor(u32),
}

/// Who a pod is, as its certificate states it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    /// One run of one application: a DNS label in lower case, such as a UUID, never used again.
    pub submission: String,
    /// What the pod is within that run.
    pub role: Role,
}

impl Identity {
    /// Who made this request, by the certificate that TLS has verified.
    pub fn of_caller<T>(request: &Request<T>) -> Result<Self, Status> {
        let chain = request.peer_certs();
        let leaf = chain.as_ref().and_then(|chain| chain.first());
        let leaf = leaf.ok_or_else(|| Status::unauthenticated("a certificate is required"))?;
        Self::from_der(leaf).ok_or_else(|| Status::permission_denied("the caller is not a pod"))
    }

    pub(crate) fn from_pem(certificate: &str) -> Option<Self> {
        let (_, pem) = x509_parser::pem::parse_x509_pem(certificate.as_bytes()).ok()?;
        Self::from_der(&pem.contents)
    }

    fn from_der(certificate: &[u8]) -> Option<Self> {
        let (_, certificate) = x509_parser::parse_x509_certificate(certificate).ok()?;
        let names = certificate.subject_alternative_name().ok()??;
        let GeneralName::DNSName(name) = names.value.general_names.first()? else { return None };
        let (role, submission) = match name.split('.').collect::<Vec<_>>()[..] {
            ["driver", submission, "firesteel"] => (Role::Driver, submission),
            [id, "executor", submission, "firesteel"] => {
                (Role::Executor(id.parse().ok()?), submission)
            }
            _ => return None,
        };
        Some(Self { submission: submission.to_owned(), role })
    }

    /// The names for its certificate, the fullest first. `None` if the submission is not one label,
    /// since it could then pose as another.
    pub(crate) fn names(&self) -> Option<Vec<String>> {
        let submission = &self.submission;
        let is_label = (1..=63).contains(&submission.len())
            && submission.split('-').all(|word| {
                !word.is_empty() && word.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9'))
            });
        is_label.then(|| match self.role {
            Role::Driver => vec![driver_name(submission)],
            Role::Executor(id) => {
                vec![format!("{id}.{}", executor_name(submission)), executor_name(submission)]
            }
        })
    }
}

pub(crate) fn driver_name(submission: &str) -> String {
    format!("driver.{submission}.firesteel")
}

/// The name that all executors of a submission share.
pub(crate) fn executor_name(submission: &str) -> String {
    format!("executor.{submission}.firesteel")
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Driver => f.write_str("the driver"),
            Self::Executor(id) => write!(f, "executor {id}"),
        }
    }
}
