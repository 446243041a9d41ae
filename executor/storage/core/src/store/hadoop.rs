//! Clients of object stores, from the keys that Hadoop's connectors take and from the environment.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion_common::Result;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;

use super::remote::Client;
use crate::error::refusal;

type Keys = BTreeMap<String, String>;

/// Hadoop's names, and object_store's.
const S3: [(&str, &str); 6] = [
    ("access.key", "access_key_id"),
    ("secret.key", "secret_access_key"),
    ("session.token", "token"),
    ("endpoint.region", "region"),
    ("encryption.key", "sse_kms_key_id"),
    ("server-side-encryption.key", "sse_kms_key_id"),
];
const AZURE: [(&str, &str); 4] = [
    ("account.key", "access_key"),
    ("sas.fixed.token", "sas_token"),
    ("account.oauth2.client.id", "client_id"),
    ("account.oauth2.client.secret", "client_secret"),
];
const GOOGLE: [(&str, &str); 2] = [
    ("auth.service.account.json.keyfile", "service_account_path"),
    ("storage.root.url", "base_url"),
];

pub fn client(url: &str, keys: &Keys) -> Result<Arc<dyn Client>> {
    let (scheme, bucket) = url.split_once("://").unwrap_or_default();
    let client = match scheme {
        "gs" => google(bucket, keys),
        "abfs" | "abfss" => azure(url, bucket, keys),
        _ => s3(bucket, keys),
    };
    client.map_err(|cause| refusal("INVALID_CONF_VALUE", format!("Cannot use {url}: {cause}")))
}

type Built = Result<Arc<dyn Client>, Box<dyn std::error::Error>>;

fn s3(bucket: &str, keys: &Keys) -> Built {
    let get = |name: &str| {
        let names = [format!("fs.s3a.bucket.{bucket}.{name}"), format!("fs.s3a.{name}")];
        names
            .iter()
            .find_map(|key| keys.get(key))
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    };
    let is = |name, value: &str| get(name).is_some_and(|given| given.eq_ignore_ascii_case(value));
    if let Some(name) = ["assumed.role.arn", "proxy.host"].iter().find(|name| get(name).is_some()) {
        return Err(format!("fs.s3a.{name} is not supported").into());
    }
    // With a key in the settings, a token in the environment belongs to another.
    let own_key = get("access.key").is_some();
    let mut builder = if own_key { AmazonS3Builder::new() } else { AmazonS3Builder::from_env() };
    for (name, client_key) in S3 {
        if let Some(value) = get(name) {
            builder = builder.with_config(client_key.parse()?, value);
        }
    }
    if let Some(name) = get("encryption.algorithm").or(get("server-side-encryption-algorithm")) {
        let encryption = match name {
            "AES256" | "SSE-S3" => "AES256",
            "SSE-KMS" => "aws:kms",
            "DSSE-KMS" => "aws:kms:dsse",
            _ => return Err(format!("the encryption {name} is not supported").into()),
        };
        builder = builder.with_config("server_side_encryption".parse()?, encryption);
    }
    if get("aws.credentials.provider")
        .is_some_and(|provider| provider.contains("Anonymous") && !own_key)
    {
        builder = builder.with_skip_signature(true);
    }
    let usual = if is("connection.ssl.enabled", "false") { "http" } else { "https" };
    let endpoint =
        get("endpoint").map(|endpoint| endpoint.split_once("://").unwrap_or((usual, endpoint)));
    builder = match endpoint {
        None | Some((_, "s3.amazonaws.com")) => {
            builder.with_virtual_hosted_style_request(!bucket.contains('.'))
        }
        Some((scheme, host)) => {
            if let Some(region) = region_of(host).filter(|_| get("endpoint.region").is_none()) {
                builder = builder.with_region(region);
            }
            // Most other stores take only a bucket in the path, and all but this endpoint take that.
            let by_host = is("path.style.access", "false") || host.starts_with("s3-accelerate.");
            let prefix = if by_host { format!("{bucket}.") } else { String::new() };
            builder
                .with_endpoint(format!("{scheme}://{prefix}{host}"))
                .with_virtual_hosted_style_request(by_host)
                .with_allow_http(scheme == "http")
        }
    };
    Ok(Arc::new(builder.with_bucket_name(bucket).build()?))
}

/// The region that one of Amazon's endpoints names, if any.
fn region_of(host: &str) -> Option<&str> {
    let name = host.trim_end_matches('/').trim_end_matches(".cn").strip_suffix(".amazonaws.com")?;
    let last = name.strip_prefix("s3")?.rsplit('.').next()?;
    match last.trim_start_matches("-fips").trim_start_matches('-') {
        "" | "accelerate" | "dualstack" => None,
        "external-1" => Some("us-east-1"),
        region => Some(region),
    }
}

fn azure(url: &str, authority: &str, keys: &Keys) -> Built {
    let host = authority.rsplit('@').next().unwrap_or_default().to_lowercase();
    let get = |name: &str| {
        keys.get(&format!("fs.azure.{name}.{host}")).or(keys.get(&format!("fs.azure.{name}")))
    };
    let mut builder = MicrosoftAzureBuilder::from_env().with_url(url);
    for (name, client_key) in AZURE {
        if let Some(value) = get(name) {
            builder = builder.with_config(client_key.parse()?, value);
        }
    }
    // The endpoint is `https://login.microsoftonline.com/TENANT/oauth2/token`.
    if let Some(tenant) =
        get("account.oauth2.client.endpoint").and_then(|endpoint| endpoint.split('/').nth(3))
    {
        builder = builder.with_tenant_id(tenant);
    }
    Ok(Arc::new(builder.build()?))
}

fn google(bucket: &str, keys: &Keys) -> Built {
    let mut builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
    for (name, client_key) in GOOGLE {
        if let Some(value) = keys.get(&format!("fs.gs.{name}")) {
            builder = builder.with_config(client_key.parse()?, value.trim_end_matches('/'));
        }
    }
    Ok(Arc::new(builder.build()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_gives_the_region_that_it_names() {
        let region = |name: &str| region_of(&format!("{name}.amazonaws.com")).map(str::to_owned);
        for start in ["s3.", "s3-", "s3.dualstack.", "s3-fips.", "s3-fips-", "s3-fips.dualstack."] {
            assert_eq!(region(&format!("{start}us-west-2")).unwrap(), "us-west-2", "{start}");
        }
        assert_eq!(region("s3-external-1").unwrap(), "us-east-1");
        for name in ["s3", "s3-accelerate", "s3-accelerate.dualstack", "other"] {
            assert_eq!(region(name), None, "{name}");
        }
    }
}
