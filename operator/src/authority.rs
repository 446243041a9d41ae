//! The operator's Secret: the certificate authority, and the count of the leaders that have used it.
//!
//! The chart makes the Secret empty, so the operator needs rights on that one object only.

use anyhow::Context;
use firesteel_protocol::Authority;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::PostParams;
use kube::{Api, Client};

const CERTIFICATE: &str = "ca.crt";
const KEY: &str = "ca.key";
const TERM: &str = "term";

/// The authority, made on first use, and a term above that of every earlier leader.
pub async fn begin_term(client: Client, name: &str) -> anyhow::Result<(Authority, u32)> {
    let secrets = Api::<Secret>::default_namespaced(client);
    let mut secret = secrets.get(name).await?;
    let data = secret.data.get_or_insert_default();
    let text = |key| data.get(key).map(|value| String::from_utf8_lossy(&value.0));
    let authority = match text(CERTIFICATE).zip(text(KEY)) {
        Some((certificate, key)) => Authority::from_pem(&certificate, &key)?,
        None => Authority::generate()?,
    };
    let last: u32 = text(TERM).map_or(Ok(0), |term| term.parse()).context("its term is damaged")?;
    let term = last.saturating_add(1);
    let certificate = authority.certificate_pem().to_owned();
    let values = [(CERTIFICATE, certificate), (KEY, authority.key_pem()), (TERM, term.to_string())];
    data.extend(values.map(|(key, value)| (key.to_owned(), ByteString(value.into_bytes()))));
    // This fails if another replica has written since, so no two get the same term.
    secrets.replace(name, &PostParams::default(), &secret).await?;
    Ok((authority, term))
}
