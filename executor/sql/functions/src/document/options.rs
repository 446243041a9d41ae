//! The options of the functions that read and write documents, and how they spell single values.

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, AsArray};
use data_encoding::BASE64;
use datafusion_common::Result;

use super::json_text::Syntax;
use super::node::Node;
use crate::calendar::DAY;
use crate::error::{refuse, unsupported};
use crate::kernel::{Input, Lists};
use crate::pattern::Pattern;
use crate::registry::Call;
use crate::{Zone, text, types};

const COMMON: &str = "mode timezone dateformat timestampformat timestampntzformat columnnameofcorruptrecord multiline";

/// The options of a JSON, CSV or XML reader, writer or function. Their names are in lower case.
pub struct Options {
    /// By name, in lower case.
    given: BTreeMap<String, String>,
    /// The `timeZone` option, or else the session's zone.
    pub zone: Zone,
    /// The patterns for dates, local times and instants.
    patterns: [Pattern; 3],
    has_pattern: [bool; 3],
    pub(super) syntax: Syntax,
}

const PATTERNS: [(&str, &str); 3] = [
    ("dateformat", "yyyy-MM-dd"),
    ("timestampntzformat", "yyyy-MM-dd'T'HH:mm:ss.SSS"),
    ("timestampformat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"),
];

impl Options {
    pub(super) fn new(map: Option<&ArrayRef>, session_zone: Zone) -> Result<Self> {
        let mut given = BTreeMap::new();
        if let Some(entries) = map.map(Lists::of).transpose()? {
            let [names, values] = [0, 1].map(|at| entries.part(at).as_string_view().iter());
            given.extend(
                names
                    .zip(values)
                    .filter_map(|(name, value)| Some((name?.to_lowercase(), value?.to_owned()))),
            );
        }
        Self::from_map(given, session_zone)
    }

    /// Takes options whose names are in lower case. Fails for an invalid zone or date pattern.
    pub fn from_map(given: BTreeMap<String, String>, session_zone: Zone) -> Result<Self> {
        let zone = given.get("timezone").map_or(Ok(session_zone), |name| name.parse())?;
        let [date, local, instant] = PATTERNS
            .map(|(name, usual)| Pattern::new(given.get(name).map_or(usual, String::as_str)));
        let has_pattern = PATTERNS.map(|(name, _)| given.contains_key(name));
        let mut options = Self {
            given,
            zone,
            patterns: [date?, local?, instant?],
            has_pattern,
            syntax: Syntax::STRICT,
        };
        options.syntax = Syntax::of(&options);
        Ok(options)
    }

    pub(super) fn of(input: &Input, index: usize) -> Result<Self> {
        let mut options = Self::new(input.arrays.get(index), input.rules.zone)?;
        if !input.rules.json_ignores_nulls {
            options.given.entry("ignorenullfields".to_owned()).or_insert("false".to_owned());
        }
        Ok(options)
    }

    /// Reads the options in a call's argument `index`, which must be constant. Fails for a name
    /// that is neither common to all formats nor in `known`.
    pub(super) fn checked(call: &mut Call, index: usize, known: &str) -> Result<Self> {
        if let Some(map) = call.arguments.get_mut(index) {
            *map =
                crate::cast(call.context, map.clone(), &types::map(types::STRING, types::STRING))?;
        }
        let map =
            call.arguments.get(index).map(|_| call.constant(index)?.to_array()).transpose()?;
        let options = Self::new(map.as_ref(), call.context.zone)?;
        let is_known =
            |name: &String| COMMON.split(' ').chain(known.split(' ')).any(|option| option == name);
        if let Some(name) = options.given.keys().find(|name| !is_known(name)) {
            return unsupported(format!("the option {name} of {}", call.name()));
        }
        if !options.fails_fast()
            && !options.get("mode", "PERMISSIVE").eq_ignore_ascii_case("PERMISSIVE")
        {
            return refuse("PARSE_MODE_UNSUPPORTED", "The mode is PERMISSIVE or FAILFAST.");
        }
        Ok(options)
    }

    /// An option's value, or `usual` if it is not set.
    pub fn get<'a>(&'a self, name: &str, usual: &'a str) -> &'a str {
        self.given.get(name).map_or(usual, String::as_str)
    }

    /// Whether an option is `true`, in any case, or `usual` if it is not set.
    pub fn flag(&self, name: &str, usual: bool) -> bool {
        self.given.get(name).map_or(usual, |value| value.eq_ignore_ascii_case("true"))
    }

    /// Whether `mode` is `FAILFAST`, which makes a malformed record an error.
    pub(crate) fn fails_fast(&self) -> bool {
        self.get("mode", "").eq_ignore_ascii_case("FAILFAST")
    }

    /// The pattern that the options give for dates (0), local times (1) or instants (2).
    pub(super) fn pattern(&self, kind: usize) -> Option<&Pattern> {
        self.has_pattern[kind].then(|| &self.patterns[kind])
    }

    /// Whether `dateFormat`, `timestampFormat` or `timestampNTZFormat` is set.
    pub fn has_time_patterns(&self) -> bool {
        self.has_pattern.contains(&true)
    }

    /// Reads a date as days, a timestamp as microseconds, or an interval as months or microseconds,
    /// by the pattern that is set for `to`. `None` if the text does not fit.
    pub fn time(&self, text: &str, to: &arrow::datatypes::DataType) -> Option<i64> {
        match super::conform::time(text, to, self)? {
            Node::Date(date) => Some(date.into()),
            Node::Timestamp(amount, _) | Node::Integer(amount) => Some(amount),
            _ => None,
        }
    }

    /// Adds a value that is no list or object, and says whether JSON puts it in quotes.
    pub(super) fn spell(&self, node: &Node, out: &mut String) -> bool {
        match node {
            Node::Date(date) => {
                self.patterns[0].write(i64::from(*date).saturating_mul(DAY), Zone::UTC, out)
            }
            Node::Timestamp(time, false) => self.patterns[1].write(*time, Zone::UTC, out),
            Node::Timestamp(time, true) => self.patterns[2].write(*time, self.zone, out),
            other => return spell(other, out),
        }
        true
    }
}

/// As [`Options::spell`], for a value that is no time.
pub fn spell(node: &Node, out: &mut String) -> bool {
    match node {
        Node::Boolean(truth) => text::put(out, truth),
        Node::Integer(number) => text::integer(out, *number),
        Node::Number(written) if written.contains(['.', 'e', 'E']) => {
            return spell(&Node::Double(written.parse().unwrap_or(f64::NAN)), out);
        }
        Node::Number(written) => *out += written,
        Node::Decimal(unscaled, scale) => text::java_decimal(out, *unscaled, (*scale).into()),
        Node::Float(number) => text::float(out, *number),
        Node::Double(number) => text::float(out, *number),
        Node::Bytes(bytes) => BASE64.encode_append(bytes, out),
        Node::Text(text) => *out += text,
        _ => {}
    }
    match node {
        Node::Float(number) => !number.is_finite(),
        Node::Double(number) => !number.is_finite(),
        other => matches!(other, Node::Bytes(_) | Node::Text(_)),
    }
}
