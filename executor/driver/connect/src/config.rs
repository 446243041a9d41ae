//! A session's settings, as `spark.conf` reaches them.

use firesteel_session::{defaults, is_read_at_start};
use firesteel_settings::Settings;
use firesteel_sql::{Result, SparkError};
use itertools::Itertools;

use crate::Client;
use crate::error::present;
use crate::proto::config_request::operation::OpType;
use crate::proto::{ConfigRequest, ConfigResponse, KeyValue};

impl Client {
    /// The session's settings, with the defaults of those that are not set.
    pub fn effective_settings(&self) -> Settings {
        let mut all: Settings = defaults().collect();
        all.extend(self.session.settings().iter());
        all
    }

    /// Reads or changes settings, as `spark.conf` does. Refuses a value that the session cannot
    /// use, and `get` of a setting that has no value and no default.
    pub fn config(&self, request: &ConfigRequest) -> Result<ConfigResponse> {
        let (set, all) = (self.session.settings(), self.effective_settings());
        let pair = |key: &str, value: Option<&str>| KeyValue {
            key: key.to_owned(),
            value: value.map(str::to_owned),
        };
        let (mut pairs, mut warnings) = (Vec::new(), Vec::new());
        match present(
            request.operation.as_ref().and_then(|operation| operation.op_type.as_ref()),
            "an operation",
        )? {
            OpType::Set(update) => {
                for KeyValue { key, value } in &update.pairs {
                    match self.session.set(key, value.as_deref()) {
                        // A setting that would change answers is never passed over.
                        Err(error) if update.silent() && is_read_at_start(key) => {
                            warnings.push(error.to_string())
                        }
                        outcome => outcome?,
                    }
                }
            }
            OpType::Unset(unset) => {
                unset.keys.iter().try_for_each(|key| self.session.set(key, None))?
            }
            OpType::Get(lookup) => {
                let missing = |key| {
                    SparkError::new(
                        "SQL_CONF_NOT_FOUND",
                        format!("The setting \"{key}\" cannot be found."),
                    )
                };
                pairs = lookup
                    .keys
                    .iter()
                    .map(|key| {
                        Ok::<_, SparkError>(pair(
                            key,
                            Some(all.get(key).ok_or_else(|| missing(key))?),
                        ))
                    })
                    .try_collect()?;
            }
            OpType::GetOption(lookup) => {
                pairs.extend(lookup.keys.iter().map(|key| pair(key, all.get(key))))
            }
            OpType::GetWithDefault(lookup) => pairs.extend(lookup.pairs.iter().map(|fallback| {
                pair(&fallback.key, set.get(&fallback.key).or(fallback.value.as_deref()))
            })),
            OpType::GetAll(listing) => pairs.extend(set.iter().filter_map(|(key, value)| {
                Some(pair(key.strip_prefix(listing.prefix())?, Some(value)))
            })),
            OpType::IsModifiable(lookup) => {
                let is_modifiable =
                    |key: &str| defaults().any(|(known_key, _)| known_key == key).to_string();
                pairs.extend(lookup.keys.iter().map(|key| pair(key, Some(&is_modifiable(key)))));
            }
        }
        Ok(ConfigResponse {
            session_id: request.session_id.clone(),
            server_side_session_id: self.id.clone(),
            pairs,
            warnings,
        })
    }
}
