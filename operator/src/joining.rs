//! Says which pod holds a token, and what that pod is to its application.
//!
//! The API server names the pod. Its owner and labels give its role, and count only for an
//! application in the pod's own namespace.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use firesteel_pods::labels::Purpose;
use firesteel_protocol::{Identity, Role};
use firesteel_service::{Authenticator, Pod, Refusal};
use firesteel_settings::env::TOKEN_AUDIENCE;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, TokenReviewStatus};
use kube::api::PostParams;
use kube::{Api, Client};
use parking_lot::Mutex;

use crate::cluster::{Cluster, Owner};
use crate::phrases;

const POD_UID: &str = "authentication.kubernetes.io/pod-uid";

pub struct TokenAuthenticator {
    reviews: Api<TokenReview>,
    cluster: Arc<Cluster>,
    /// Each application's current submission, and the slots of its executors.
    expected: Mutex<HashMap<Owner, (String, u32)>>,
}

impl TokenAuthenticator {
    pub fn new(client: Client, cluster: Arc<Cluster>) -> Self {
        Self { reviews: Api::all(client), cluster, expected: Mutex::default() }
    }

    pub fn expect_pods(&self, owner: &Owner, submission: &str, slots: u32) {
        self.expected.lock().insert(owner.clone(), (submission.to_owned(), slots));
    }

    pub fn forget(&self, owner: &Owner) {
        self.expected.lock().remove(owner);
    }

    async fn pod_uid(&self, token: &str) -> Result<String, Refusal> {
        let audiences = Some(vec![TOKEN_AUDIENCE.to_owned()]);
        let spec = TokenReviewSpec { audiences, token: token.to_owned().into() };
        let review = TokenReview { spec, ..Default::default() };
        let review =
            self.reviews.create(&PostParams::default(), &review).await.map_err(|error| {
                tracing::warn!("cannot review a token: {error}");
                Refusal::NotYet("the token cannot be reviewed now".into())
            })?;
        let verdict = review.status.unwrap_or_default();
        // The lookup may succeed later, so this refusal is not final.
        if verdict.error.as_deref().is_some_and(phrases::lacks_pod_of_token) {
            return Err(Refusal::NotYet("the token's pod is not known".into()));
        }
        let uid = holder(verdict);
        uid.ok_or_else(|| Refusal::Invalid("the token is not a pod's token for Firesteel".into()))
    }
}

fn holder(verdict: TokenReviewStatus) -> Option<String> {
    let is_for_us = verdict.audiences?.iter().any(|audience| audience == TOKEN_AUDIENCE);
    let user = verdict.user.filter(|_| verdict.authenticated == Some(true) && is_for_us)?;
    user.extra?.remove(POD_UID)?.pop()
}

#[async_trait]
impl Authenticator for TokenAuthenticator {
    async fn authenticate(&self, token: &str) -> Result<Pod, Refusal> {
        let not_yet = || Refusal::NotYet("the pod is not part of a running application".into());
        let pod = self.cluster.managed_pod(&self.pod_uid(token).await?).ok_or_else(not_yet)?;
        let expected = self.expected.lock().get(&pod.owner).cloned();
        let current = expected.filter(|(submission, _)| pod.belongs_to(submission));
        let (submission, slots) = current.ok_or_else(not_yet)?;
        let (role, slots) = match (pod.purpose, pod.executor) {
            (Purpose::Driver, _) => (Role::Driver, 0),
            (Purpose::Executor, Some(id)) => (Role::Executor(id), slots),
            (Purpose::Speculation, Some(id)) => (Role::Executor(id), 1),
            _ => return Err(Refusal::Invalid("the pod is no driver and no executor".into())),
        };
        Ok(Pod { identity: Identity { submission, role }, slots })
    }
}
