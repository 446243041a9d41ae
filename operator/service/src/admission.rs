//! Turns a pod's token into a certificate and an assignment.

use async_trait::async_trait;
use firesteel_protocol::join::admission_server::Admission;
use firesteel_protocol::join::{JoinReply, JoinRequest};
use firesteel_protocol::{Identity, Role};
use tonic::{Request, Response, Status};

use crate::Service;

/// The host's way of telling which pod holds a token.
#[async_trait]
pub trait Authenticator: Send + Sync + 'static {
    /// The driver or executor that holds `token`, or why it may not join.
    async fn authenticate(&self, token: &str) -> Result<Pod, Refusal>;
}

/// A driver or an executor whose token has been accepted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pod {
    /// What its certificate will state.
    pub identity: Identity,
    /// How many tasks an executor runs at once. 0 for the driver.
    pub slots: u32,
}

/// Why a token is not accepted. The text goes to the pod.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    /// The token will never do. The pod exits.
    Invalid(String),
    /// The host cannot tell yet. The pod asks again.
    NotYet(String),
}

#[async_trait]
impl Admission for Service {
    async fn join(&self, request: Request<JoinRequest>) -> Result<Response<JoinReply>, Status> {
        let JoinRequest { token, public_key } = request.into_inner();
        let pod = self.authenticator.authenticate(&token).await;
        let Pod { identity, slots } = pod.map_err(|refusal| match refusal {
            Refusal::Invalid(reason) => Status::unauthenticated(reason),
            Refusal::NotYet(reason) => Status::unavailable(reason),
        })?;
        let application = self.find(&identity.submission)?;
        let certificate = self.authority.issue(&identity, &public_key);
        let settings = application.settings.iter();
        Ok(Response::new(JoinReply {
            certificate: certificate.map_err(|why| Status::invalid_argument(why.to_string()))?,
            settings: settings.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
            program: (identity.role == Role::Driver).then(|| application.program.clone()),
            slots,
        }))
    }
}
