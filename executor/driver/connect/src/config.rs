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
    /// With the defaults of those that are not set.
    pub fn effective_settings(&self) -> Settings {
        let mut all: Settings = defaults().collect();
        all.extend(self.session.settings().iter());
        all
    }

    pub fn config(&self, request: &ConfigRequest) -> Result<ConfigResponse> {
        let (set, all) = (self.session.settings(), self.effective_settings());
        let pair = |key: &str, value: Option<&str>| KeyValue {
            key: key.to_owned(),
            value: value.map(str::to_owned),
        };
        let (mut pairs, mut warnings) = (Vec::new(), Vec::new());
        match present(
            request.operation.as_ref().and_then(|own| own.op_type.as_ref()),
            "an operation",
        )? {
            OpType::Set(own) => {
                for KeyValue { key, value } in &own.pairs {
                    match self.session.set(key, value.as_deref()) {
                        // A setting that would change answers is never passed over.
                        Err(error) if own.silent() && is_read_at_start(key) => {
                            warnings.push(error.to_string())
                        }
                        outcome => outcome?,
                    }
                }
            }
            OpType::Unset(own) => {
                own.keys.iter().try_for_each(|key| self.session.set(key, None))?
            }
            OpType::Get(own) => {
                let missing = |key| {
                    SparkError::new(
                        "SQL_CONF_NOT_FOUND",
                        format!("The setting \"{key}\" cannot be found."),
                    )
                };
                pairs = own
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
            OpType::GetOption(own) => {
                pairs.extend(own.keys.iter().map(|key| pair(key, all.get(key))))
            }
            OpType::GetWithDefault(own) => pairs.extend(
                own.pairs
                    .iter()
                    .map(|own| pair(&own.key, set.get(&own.key).or(own.value.as_deref()))),
            ),
            OpType::GetAll(own) => pairs.extend(set.iter().filter_map(|(key, value)| {
                Some(pair(key.strip_prefix(own.prefix())?, Some(value)))
            })),
            OpType::IsModifiable(own) => {
                let is_modifiable = |key: &str| defaults().any(|(own, _)| own == key).to_string();
                pairs.extend(own.keys.iter().map(|key| pair(key, Some(&is_modifiable(key)))));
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
