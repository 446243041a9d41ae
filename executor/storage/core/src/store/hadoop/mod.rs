//! Clients of object stores, from the keys that Hadoop's connectors take and from the environment.

mod acl;
mod azure;
mod google;
mod s3;

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion_common::Result;

use super::remote::Client;
use crate::error::refusal;

type Keys = BTreeMap<String, String>;
type Built = Result<Arc<dyn Client>, Box<dyn std::error::Error>>;

/// The client of the bucket with this URL. Refuses keys that it cannot honour.
pub fn client(url: &str, keys: &Keys) -> Result<Arc<dyn Client>> {
    let (scheme, bucket) = url.split_once("://").unwrap_or_default();
    let client = match scheme {
        "gs" => google::builder(bucket, keys).and_then(|builder| shared(builder.build()?)),
        "abfs" | "abfss" => azure::builder(url, keys).and_then(|builder| shared(builder.build()?)),
        _ => s3::client(bucket, keys),
    };
    client.map_err(|cause| refusal("INVALID_CONF_VALUE", format!("Cannot use {url}: {cause}")))
}

fn shared(client: impl Client) -> Built {
    Ok(Arc::new(client))
}

#[cfg(test)]
fn keys(pairs: &[(&str, &str)]) -> Keys {
    pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect()
}
