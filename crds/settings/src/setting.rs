//! A setting's name, type and default, and the ways in which a value is read.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::units::{MIB, parse_duration, parse_size};

type Parsed<T> = Result<T, String>;

/// A setting whose value has the type `T`. Those that no table format owns are in [`crate::known`].
pub struct Setting<T> {
    /// The full name, such as `spark.task.maxFailures`.
    pub key: &'static str,
    /// As a user would write it. Empty if there is none, or if it depends on other things.
    pub default: &'static str,
    pub(crate) parse: fn(&str) -> Parsed<T>,
}

impl Setting<bool> {
    /// A table format's setting that is `false` unless it is set. `key` is its full name.
    pub const fn off(key: &'static str) -> Self {
        Self { key, default: "false", parse: flag }
    }
}

impl<T> fmt::Display for Setting<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.key)
    }
}

/// A setting as the manual lists it.
pub struct Entry {
    /// The full name.
    pub key: &'static str,
    /// As in [`Setting::default`].
    pub default: &'static str,
    /// What the setting does, in Markdown.
    pub meaning: &'static str,
}

/// Declares settings as `NAME: Type = parser("key", "default");`, and lists them in `ENTRIES`.
macro_rules! settings {
    ($($(#[doc = $meaning:literal])+
        $name:ident: $kind:ty = $parse:ident($key:literal $(, $default:literal)?);
    )*) => {
        $($(#[doc = $meaning])+
        pub const $name: $crate::Setting<$kind> = $crate::Setting {
            key: concat!("spark.", $key),
            default: concat!("" $(, $default)?),
            parse: $crate::setting::$parse,
        };)*

        pub(super) const ENTRIES: &[$crate::Entry] = &[$($crate::Entry {
            key: $name.key,
            default: $name.default,
            meaning: concat!($($meaning),+).trim_ascii(),
        }),*];

        #[test]
        fn the_defaults_are_valid() {
            $(assert!($name.default.is_empty() || ($name.parse)($name.default).is_ok(), "{}", $name);)*
        }
    };
}
pub(crate) use settings;

pub(crate) fn text(text: &str) -> Parsed<String> {
    Ok(text.to_owned())
}

pub(crate) fn flag(text: &str) -> Parsed<bool> {
    text.to_lowercase().parse().map_err(|_| "expected true or false".into())
}

pub(crate) fn number<T: FromStr>(text: &str) -> Parsed<T> {
    text.parse().map_err(|_| "expected a number in the setting's range".into())
}

pub(crate) fn positive(text: &str) -> Parsed<u32> {
    checked(number(text), |count| *count > 0, "expected at least 1")
}

pub(crate) fn share(text: &str) -> Parsed<f64> {
    checked(
        number(text),
        |share| *share > 0.0 && *share <= 1.0,
        "expected more than 0 and at most 1",
    )
}

pub(crate) fn factor(text: &str) -> Parsed<f64> {
    let rule = "expected more than 0 and at most 1000000";
    checked(number(text), |factor| *factor > 0.0 && *factor <= 1e6, rule)
}

pub(crate) fn overhead(text: &str) -> Parsed<f64> {
    checked(
        number(text),
        |factor| (0.0..=100.0).contains(factor),
        "expected a number from 0 to 100",
    )
}

// In these, the name says what a bare number counts.

pub(crate) fn bytes(text: &str) -> Parsed<u64> {
    parse_size(text, 1).map_err(|why| why.to_string())
}

pub(crate) fn mebibytes(text: &str) -> Parsed<u64> {
    parse_size(text, MIB).map_err(|why| why.to_string())
}

/// `None` if it is negative.
pub(crate) fn bytes_or_never(text: &str) -> Parsed<Option<u64>> {
    (!text.starts_with('-')).then(|| bytes(text)).transpose()
}

pub(crate) fn seconds(text: &str) -> Parsed<Duration> {
    parse_duration(text, Duration::from_secs(1)).map_err(|why| why.to_string())
}

pub(crate) fn milliseconds(text: &str) -> Parsed<Duration> {
    parse_duration(text, Duration::from_millis(1)).map_err(|why| why.to_string())
}

pub(crate) fn period_seconds(text: &str) -> Parsed<Duration> {
    period(seconds(text))
}

pub(crate) fn period_milliseconds(text: &str) -> Parsed<Duration> {
    period(milliseconds(text))
}

/// A timer repeats at it, so it is never zero.
fn period(span: Parsed<Duration>) -> Parsed<Duration> {
    checked(span, |span| span.as_millis() > 0, "expected at least 1ms")
}

fn checked<T>(value: Parsed<T>, holds: impl Fn(&T) -> bool, rule: &str) -> Parsed<T> {
    value.and_then(|value| if holds(&value) { Ok(value) } else { Err(rule.into()) })
}
