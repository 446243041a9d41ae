//! Clients of Google Cloud Storage, from the keys of its Hadoop connector.

use std::error::Error;

use object_store::gcp::GoogleCloudStorageBuilder;

use super::Keys;

/// Credentials that would otherwise give way, unnoticed, to the pod's own.
const REFUSED: [&str; 5] = [
    "service.account.keyfile",
    "service.account.private.key",
    "impersonation.service.account",
    "access.token.provider.impl",
    "refresh.token",
];

pub fn builder(bucket: &str, keys: &Keys) -> Result<GoogleCloudStorageBuilder, Box<dyn Error>> {
    let auth = |name: &str| {
        let names = ["fs.gs", "google.cloud"].map(|prefix| format!("{prefix}.auth.{name}"));
        names.iter().find_map(|name| keys.get_key_value(name))
    };
    if let Some((key, _)) = REFUSED.into_iter().find_map(auth) {
        return Err(format!("{key} is not supported").into());
    }
    let mut builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
    if let Some((_, path)) = auth("service.account.json.keyfile") {
        builder = builder.with_service_account_path(path);
    }
    match auth("type").map(|(key, kind)| (key, kind.as_str())) {
        None
        | Some((_, "APPLICATION_DEFAULT" | "COMPUTE_ENGINE" | "SERVICE_ACCOUNT_JSON_KEYFILE")) => {}
        Some((_, "UNAUTHENTICATED")) => builder = builder.with_skip_signature(true),
        Some((key, kind)) => return Err(format!("{key}={kind} is not supported").into()),
    }
    if let Some(url) = keys.get("fs.gs.storage.root.url") {
        builder = builder.with_config("base_url".parse()?, url.trim_end_matches('/'));
    }
    Ok(builder)
}

#[cfg(test)]
mod tests {
    use object_store::gcp::GoogleConfigKey;

    use super::*;
    use crate::store::hadoop::keys;

    #[test]
    fn a_key_of_either_prefix_is_honoured_or_refused() {
        let file = |pairs| {
            builder("b", &keys(pairs)).unwrap().get_config_value(&GoogleConfigKey::ServiceAccount)
        };
        let pairs = [
            ("google.cloud.auth.service.account.json.keyfile", "general"),
            ("fs.gs.auth.service.account.json.keyfile", "particular"),
        ];
        assert_eq!(file(&pairs[..1]).unwrap(), "general");
        assert_eq!(file(&pairs).unwrap(), "particular");
        let refused = builder("b", &keys(&[("google.cloud.auth.type", "USER_CREDENTIALS")]));
        assert!(refused.unwrap_err().to_string().contains("google.cloud.auth.type"));
    }
}
