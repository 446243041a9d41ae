//! Clients of Azure's storage, from ABFS's keys.

use std::error::Error;

use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};

use super::Keys;

/// Hadoop's `account.auth.type` for each secret, the secret's key, and object_store's name for it.
const SECRETS: [(&str, &str, &str); 3] = [
    ("SharedKey", "account.key", "access_key"),
    ("SAS", "sas.fixed.token", "sas_token"),
    ("OAuth", "account.oauth2.client.secret", "client_secret"),
];

pub fn builder(url: &str, keys: &Keys) -> Result<MicrosoftAzureBuilder, Box<dyn Error>> {
    let host = url.rsplit(['@', '/']).next().unwrap_or_default().to_lowercase();
    let get = |name: &str| {
        keys.get(&format!("fs.azure.{name}.{host}")).or(keys.get(&format!("fs.azure.{name}")))
    };
    let mut builder = MicrosoftAzureBuilder::from_env().with_url(url);
    let is_chosen = |kind: &str| {
        get("account.auth.type").is_none_or(|chosen| chosen.eq_ignore_ascii_case(kind))
    };
    let mut chosen = SECRETS.into_iter().filter(|(kind, ..)| is_chosen(kind));
    // Naming the kind keeps a workload identity in the environment from going first.
    if let Some((name, secret)) = chosen.find_map(|(_, key, name)| Some((name, get(key)?))) {
        builder = builder.with_config(name.parse()?, secret);
        builder = builder.with_config(AzureConfigKey::CredentialType, name);
    }
    if let Some(id) = get("account.oauth2.client.id") {
        builder = builder.with_client_id(id);
    }
    // The endpoint is `https://login.microsoftonline.com/TENANT/oauth2/token`.
    if let Some(tenant) =
        get("account.oauth2.client.endpoint").and_then(|endpoint| endpoint.split('/').nth(3))
    {
        builder = builder.with_tenant_id(tenant);
    }
    Ok(builder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::hadoop::keys;

    #[test]
    fn the_secret_of_the_accounts_own_kind_is_the_only_credential() {
        let keys = keys(&[
            ("fs.azure.account.key", "a2V5"),
            ("fs.azure.sas.fixed.token", "sig=1"),
            ("fs.azure.account.auth.type.signed.dfs.core.windows.net", "SAS"),
        ]);
        let kinds = ["signed", "other"].map(|account| {
            let builder = builder(&format!("abfss://c@{account}.dfs.core.windows.net"), &keys);
            builder.unwrap().get_config_value(&AzureConfigKey::CredentialType).unwrap()
        });
        assert_eq!(kinds, ["sas_token", "access_key"]);
    }
}
