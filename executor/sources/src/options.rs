//! A data source's options. Each is taken by the code that honours it, and what is left is refused.

use std::collections::BTreeMap;
use std::fmt::Display;

use datafusion_common::{DataFusionError, Result};

use crate::error::refusal;

/// Options by name, ignoring case. Of two with one name, the later counts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options(BTreeMap<String, Given>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Given {
    name: String,
    value: String,
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Options {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let given = pairs.into_iter().map(|(k, v)| Given { name: k.into(), value: v.into() });
        Self(given.map(|option| (option.name.to_lowercase(), option)).collect())
    }
}

impl Options {
    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(&name.to_lowercase()).map(|option| option.value)
    }

    /// Takes an option as `parser` reads it. The parser's error says what was expected.
    pub(crate) fn parse<T, E: Display>(
        &mut self,
        name: &str,
        parser: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let parse = |value: String| parser(&value).map_err(|reason| invalid(name, &value, reason));
        self.take(name).map(parse).transpose()
    }

    pub(crate) fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        self.parse(name, |text| text.to_lowercase().parse().map_err(|_| "expected true or false"))
    }

    /// Takes an option of which only the given value is supported.
    pub(crate) fn only(&mut self, name: &str, supported: &str) -> Result<()> {
        let check = |text: &str| match text.eq_ignore_ascii_case(supported) {
            true => Ok(()),
            false => Err(format!("only '{supported}' is supported")),
        };
        self.parse(name, check).map(drop)
    }

    /// Refuses whatever nothing has taken. `work` is, for example, "reading csv".
    pub(crate) fn finish(self, work: impl Display) -> Result<()> {
        match self.0.into_values().next() {
            Some(Given { name, .. }) => Err(refusal(
                "UNSUPPORTED_OPTION",
                format!("The option '{name}' is not supported for {work}."),
            )),
            None => Ok(()),
        }
    }
}

pub(crate) fn invalid(name: &str, value: &str, reason: impl Display) -> DataFusionError {
    refusal("INVALID_OPTIONS", format!("The option {name} is set to '{value}': {reason}"))
}
