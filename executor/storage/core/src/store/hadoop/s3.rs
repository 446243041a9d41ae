//! Clients of S3 and of the stores that speak its protocol, from S3A's keys.

use std::io;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::{HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector};
use object_store::{ClientOptions, HeaderMap, HeaderValue};

use super::acl::WithAcl;
use super::{Built, Keys, shared};
use crate::store::pending::Pending;

/// Hadoop's names, and object_store's.
const NAMES: [(&str, &str); 7] = [
    ("access.key", "access_key_id"),
    ("secret.key", "secret_access_key"),
    ("session.token", "token"),
    ("endpoint.region", "region"),
    ("encryption.key", "sse_kms_key_id"),
    ("server-side-encryption.key", "sse_kms_key_id"),
    ("requester.pays.enabled", "request_payer"),
];
const CANNED_ACLS: [&str; 7] = [
    "private",
    "public-read",
    "public-read-write",
    "authenticated-read",
    "aws-exec-read",
    "bucket-owner-read",
    "bucket-owner-full-control",
];
const REGION_PATIENCE: Duration = Duration::from_secs(2);

/// S3A's keys as they hold for one bucket.
struct BucketKeys<'a> {
    bucket: &'a str,
    keys: &'a Keys,
}

impl BucketKeys<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        let names = [format!("fs.s3a.bucket.{}.{name}", self.bucket), format!("fs.s3a.{name}")];
        let value = names.iter().find_map(|key| self.keys.get(key));
        value.map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    fn is_off(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("false"))
    }

    /// Whether the first of the listed providers that has credentials is the anonymous one.
    fn is_anonymous(&self, has_variable: impl Fn(&str) -> bool) -> bool {
        let has_credentials = |provider: &&str| match provider {
            name if name.contains("SimpleAWS") => self.get("access.key").is_some(),
            name if name.contains("TemporaryAWS") => self.get("session.token").is_some(),
            name if name.contains("EnvironmentVariable") => has_variable("AWS_ACCESS_KEY_ID"),
            name if name.contains("WebIdentity") => has_variable("AWS_WEB_IDENTITY_TOKEN_FILE"),
            _ => true,
        };
        let mut providers = self.get("aws.credentials.provider").unwrap_or_default().split(',');
        providers.find(has_credentials).is_some_and(|provider| provider.contains("Anonymous"))
    }

    /// The scheme and the host of an endpoint other than Amazon's central one.
    fn endpoint(&self) -> Option<(&str, &str)> {
        let usual = if self.is_off("connection.ssl.enabled") { "http" } else { "https" };
        let endpoint = self.get("endpoint")?.trim_end_matches('/');
        Some(endpoint.split_once("://").unwrap_or((usual, endpoint)))
            .filter(|(_, host)| *host != "s3.amazonaws.com")
    }

    /// Says where requests go, and for which region they are signed.
    fn address(&self, mut builder: AmazonS3Builder) -> AmazonS3Builder {
        let (bucket, configured) = (self.bucket, self.get("endpoint.region"));
        let asks = !self.is_off("cross.region.access.enabled");
        let region = if let Some((scheme, host)) = self.endpoint() {
            // Most other stores take only a bucket in the path, and all but this endpoint take that.
            let by_host = self.is_off("path.style.access") || host.starts_with("s3-accelerate.");
            let (prefix, path) =
                if by_host { (format!("{bucket}."), "") } else { ("".into(), bucket) };
            let endpoint = format!("{scheme}://{prefix}{host}");
            builder = builder
                .with_config(AmazonS3ConfigKey::S3Endpoint, &endpoint)
                .with_virtual_hosted_style_request(by_host)
                .with_allow_http(scheme == "http");
            let named = configured.or(region_of(host)).map(str::to_owned);
            named.or_else(|| asks.then(|| ask_region(&format!("{endpoint}/{path}")))?)
        } else {
            builder = builder.with_virtual_hosted_style_request(!bucket.contains('.'));
            let near = configured.unwrap_or("us-east-1");
            asks.then(|| ask_region(&format!("https://s3.{near}.amazonaws.com/{bucket}"))).flatten()
        };
        region.into_iter().fold(builder, AmazonS3Builder::with_region)
    }
}

pub fn client(bucket: &str, keys: &Keys) -> Built {
    let keys = BucketKeys { bucket, keys };
    let refused = ["assumed.role.arn", "proxy.host"];
    if let Some(name) = refused.iter().find(|name| keys.get(name).is_some()) {
        return Err(format!("fs.s3a.{name} is not supported").into());
    }
    // With a key in the settings, a token in the environment belongs to another.
    let has_key = keys.get("access.key").is_some();
    let mut builder = if has_key { AmazonS3Builder::new() } else { AmazonS3Builder::from_env() };
    for (name, client_key) in NAMES {
        if let Some(value) = keys.get(name) {
            builder = builder.with_config(client_key.parse()?, value);
        }
    }
    let encryption = keys.get("encryption.algorithm");
    if let Some(name) = encryption.or(keys.get("server-side-encryption-algorithm")) {
        let encryption = match name {
            "AES256" | "SSE-S3" => "AES256",
            "SSE-KMS" => "aws:kms",
            "DSSE-KMS" => "aws:kms:dsse",
            _ => return Err(format!("the encryption {name} is not supported").into()),
        };
        builder = builder.with_config("server_side_encryption".parse()?, encryption);
    }
    if keys.is_anonymous(|name| std::env::var_os(name).is_some()) {
        builder = builder.with_skip_signature(true);
    }
    let acl = keys.get("acl.default").map(canned_acl).transpose()?;
    let builder = keys.address(builder.with_bucket_name(bucket));
    let Some(acl) = acl else { return shared(builder.build()?) };
    let mut headers = HeaderMap::new();
    headers.insert("x-amz-acl", HeaderValue::from_static(acl));
    let is_plain = keys.endpoint().is_some_and(|(scheme, _)| scheme == "http");
    let options = ClientOptions::new().with_allow_http(is_plain).with_default_headers(headers);
    let creator = builder.clone().with_client_options(options).build()?;
    shared(WithAcl { creator, other: builder.build()? })
}

/// The header's value for a name such as `BucketOwnerFullControl`.
fn canned_acl(name: &str) -> Result<&'static str, String> {
    let is_named = |acl: &&str| acl.replace('-', "").eq_ignore_ascii_case(&name.replace('-', ""));
    let found = CANNED_ACLS.into_iter().find(is_named);
    found.ok_or_else(|| format!("fs.s3a.acl.default is {name}, which is no ACL of an object"))
}

/// The region that a store names for a bucket. It does so in any answer, also in a refusal.
fn ask_region(bucket_url: &str) -> Option<String> {
    let mut request = HttpRequest::new(HttpRequestBody::empty());
    (*request.method_mut(), *request.uri_mut()) = ("HEAD".parse().ok()?, bucket_url.parse().ok()?);
    let options = ClientOptions::new().with_allow_http(true).with_timeout(REGION_PATIENCE);
    let answer = Pending::start(async move {
        let client = ReqwestConnector::default().connect(&options)?;
        client.execute(request).await.map_err(io::Error::other)
    });
    Some(answer.wait().ok()?.headers().get("x-amz-bucket-region")?.to_str().ok()?.to_owned())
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

    #[test]
    fn requests_are_unsigned_only_if_no_earlier_provider_has_credentials() {
        let is_anonymous = |providers: &str, variable: &str| {
            let keys = super::super::keys(&[("fs.s3a.aws.credentials.provider", providers)]);
            BucketKeys { bucket: "b", keys: &keys }.is_anonymous(|name| name == variable)
        };
        let both = "a.WebIdentityTokenCredentialsProvider, b.AnonymousAWSCredentialsProvider";
        assert!(is_anonymous(both, ""));
        assert!(!is_anonymous(both, "AWS_WEB_IDENTITY_TOKEN_FILE"));
        assert!(!is_anonymous("a.IAMInstanceCredentialsProvider,b.Anonymous", ""));
        assert!(!is_anonymous("", ""));
    }
}
