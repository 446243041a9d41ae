//! Spark's settings and the way their values are written.

#![deny(missing_docs)]

pub mod connect;
pub mod env;
pub mod known;
pub mod limits;
mod secrets;
mod setting;
pub mod support;
mod units;

use std::borrow::Cow;
use std::collections::BTreeMap;

use regex::Regex;
use serde::{Deserialize, Serialize};

pub use secrets::{hide_if_secret, redact, redact_property};
pub use setting::{Entry, Setting};
pub use units::{GIB, KIB, MIB, SIZE_PATTERN, UnitError, parse_size};

/// The release of Spark whose answers are followed.
pub const SPARK_VERSION: &str = "4.3.0";

/// A setting whose value cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key} is set to '{value}': {reason}")]
pub struct InvalidSetting {
    /// The setting's full name.
    pub key: String,
    /// The value as it may be printed: one that looks secret is redacted.
    pub value: String,
    /// What is wrong with the value, or what was expected.
    pub reason: String,
}

/// Settings by their full names, such as `spark.task.maxFailures`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    /// Gives `key` this value in place of any other. The value is checked when it is read.
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.0.insert(key.into(), value.into());
    }

    /// Removes `key`, so that its default applies again.
    pub fn unset(&mut self, key: &str) {
        self.0.remove(key);
    }

    /// The value under exactly this name, as it is written. Defaults do not count.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Every setting, ordered by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Every setting as it may be printed: without the values that look secret.
    pub fn redacted(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        // A pattern that cannot be read hides everything.
        let pattern = self.get(known::REDACTION.key).map(Regex::new);
        self.iter().map(move |(key, value)| {
            let matches = |pattern: &Regex| pattern.is_match(key) || pattern.is_match(value);
            let is_hidden =
                pattern.as_ref().is_some_and(|parsed| parsed.as_ref().map_or(true, matches));
            (key, if is_hidden { secrets::REDACTED.into() } else { shown(key, value) })
        })
    }

    /// Makes [`redact`] hide the passwords, tokens and keys among these wherever they turn up, as
    /// when a program has copied one into a query.
    pub fn hide_credentials(&self) {
        let credentials = self.iter().filter(|(key, value)| secrets::is_credential(key, value));
        credentials.for_each(|(key, value)| hide_if_secret(key, value));
    }

    /// The settings under `prefix`, named without it.
    pub fn under(&self, prefix: &str) -> impl Iterator<Item = (String, String)> + use<> {
        let matching =
            self.iter().filter_map(|(key, value)| Some((key.strip_prefix(prefix)?, value)));
        matching
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect::<Vec<_>>()
            .into_iter()
    }

    /// The tasks that an executor of this many cores runs at once. Fails if one task needs more.
    pub fn slots(&self, cores: u32) -> Result<u32, InvalidSetting> {
        match cores / self.value(known::TASK_CORES)? {
            0 => Err(self.invalid(known::TASK_CORES.key, "an executor has fewer cores")),
            slots => Ok(slots),
        }
    }

    /// Whether the application may run Python: it is a PySpark program or a Spark Connect server.
    pub fn is_python(&self) -> bool {
        self.text(known::LANGUAGE) == Some("python")
    }

    /// The setting's value, or its default if it is not set. Fails if the value is malformed. For a
    /// setting without a default, use [`Self::given`].
    pub fn value<T>(&self, setting: Setting<T>) -> Result<T, InvalidSetting> {
        let parse = setting.parse;
        self.value_as(setting, parse)
    }

    /// As [`Self::value`], but read by `parser`, for a type that this crate does not know.
    pub fn value_as<T, E: ToString>(
        &self,
        Setting { key, default, .. }: Setting<impl Sized>,
        parser: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, InvalidSetting> {
        let key = self.name_in_use(key);
        parser(self.get(key).map_or(default, str::trim))
            .map_err(|reason| self.invalid(key, reason.to_string()))
    }

    /// The setting's value, or `None` if it is not set, whatever its default. Fails if the value is
    /// malformed.
    pub fn given<T>(&self, setting: Setting<T>) -> Result<Option<T>, InvalidSetting> {
        self.parse(self.name_in_use(setting.key), setting.parse)
    }

    /// The value as it is written, or else the default if there is one.
    pub fn text(&self, Setting { key, default, .. }: Setting<impl Sized>) -> Option<&str> {
        self.get(self.name_in_use(key)).or((!default.is_empty()).then_some(default))
    }

    /// The key, unless the setting is given only under another name that Spark has for it.
    fn name_in_use(&self, key: &'static str) -> &'static str {
        let mut names = std::iter::once(&key).chain(support::other_names(key));
        names.find(|name| self.0.contains_key(**name)).map_or(key, |name| *name)
    }

    /// The trimmed value under `key` as `parser` reads it, or `None` if it is not set.
    pub fn parse<T, E: ToString>(
        &self,
        key: &str,
        parser: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, InvalidSetting> {
        let parsed = self.get(key).map(|value| parser(value.trim()));
        parsed.transpose().map_err(|reason| self.invalid(key, reason.to_string()))
    }

    /// The error for a value that parses but breaks some other rule.
    pub fn invalid(&self, key: &str, reason: impl Into<String>) -> InvalidSetting {
        let value = shown(key, self.get(key).unwrap_or_default()).into();
        InvalidSetting { key: key.to_owned(), value, reason: reason.into() }
    }
}

fn shown<'a>(key: &str, value: &'a str) -> Cow<'a, str> {
    if secrets::is_secret(key) { secrets::REDACTED.into() } else { redact(value) }
}

impl<K: Into<String>, V: Into<String>> Extend<(K, V)> for Settings {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        self.0.extend(pairs.into_iter().map(|(key, value)| (key.into(), value.into())));
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Settings {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut settings = Self::default();
        settings.extend(pairs);
        settings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_trimmed_and_flags_ignore_case() {
        let settings = Settings::from_iter([(known::SPECULATION.key, " TRUE ")]);
        assert_eq!(settings.value(known::SPECULATION), Ok(true));
        assert_eq!(settings.value(known::MAX_RESULT_SIZE), Ok(GIB));
        assert_eq!(settings.given(known::MAX_RESULT_SIZE), Ok(None));
    }

    #[test]
    fn a_setting_is_read_under_its_other_name_unless_it_has_its_own() {
        let mut settings =
            Settings::from_iter([("spark.hadoop.hive.metastore.warehouse.dir", "a")]);
        assert_eq!(settings.text(known::WAREHOUSE), Some("a"));
        settings.set(known::WAREHOUSE.key, "b");
        assert_eq!(settings.value(known::WAREHOUSE).unwrap(), "b");
    }

    #[test]
    fn an_application_may_name_more_secrets() {
        let pairs = [("a.pin", "1"), ("b", "pin 2"), ("c", "3"), (known::REDACTION.key, "(?i)PIN")];
        let settings = Settings::from_iter(pairs);
        let shown: Vec<_> = settings.redacted().map(|(_, value)| value).take(3).collect();
        assert_eq!(shown, ["(redacted)", "(redacted)", "3"]);
    }

    #[test]
    fn an_error_names_the_key_and_the_value() {
        let settings = Settings::from_iter([("spark.speculation", "yes")]);
        assert_eq!(
            settings.value(known::SPECULATION).unwrap_err().to_string(),
            "spark.speculation is set to 'yes': expected true or false"
        );
    }
}
