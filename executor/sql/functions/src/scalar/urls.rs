//! URLs, taken apart as `java.net.URI` takes them: nothing is decoded or normalised.

use datafusion_common::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::error::error;
use crate::kernel::Input;
use crate::registry::{Family, computed, total};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'*').remove(b'-').remove(b'.').remove(b'_').remove(b' ');

pub const FAMILY: Family = (
    "Encodings",
    &[
        total("url_encode(string) -> string", |input| {
            input.map(|text| utf8_percent_encode(text, ESCAPED).to_string().replace(' ', "+"))
        }),
        computed("url_decode|try_url_decode(string) -> string", |input| {
            input.map(|text: &str| {
                let decoded = has_whole_escapes(text).then(|| {
                    percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()
                });
                let malformed =
                    || error("CANNOT_DECODE_URL", format!("'{text:.200}' has a malformed escape."));
                input.rules.mode.always().check(decoded, malformed)
            })
        }),
        computed("parse_url|try_parse_url(string, string, string?) -> string", |input| match input
            .arrays
            .len()
        {
            2 => input.map2(|url, name| part(input, url, name)),
            _ => input.map3(|url, name: &str, key: &str| -> Result<_> {
                let query = if name == "QUERY" { part(input, url, name)? } else { None };
                Ok(query.and_then(|query| {
                    query.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
                }))
            }),
        }),
    ],
);

fn has_whole_escapes(text: &str) -> bool {
    text.split('%').skip(1).all(|rest| {
        rest.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    })
}

fn part<'a>(input: &Input, url: &'a str, name: &str) -> Result<Option<&'a str>> {
    let is_illegal = |character: char| {
        character.is_whitespace()
            || character.is_control()
            || matches!(character, '"' | '<' | '>' | '\\' | '^' | '`' | '{'..='}')
    };
    let is_legal = has_whole_escapes(url) && !url.contains(is_illegal) && !url.starts_with(':');
    let parts = is_legal.then(|| Parts::of(url)).flatten();
    let invalid = || {
        error(
            "INVALID_URL",
            format!("'{url:.200}' is no URL. Use `try_parse_url` to get NULL instead."),
        )
    };
    let Some(parts) = input.rules.mode.check(parts, invalid)? else { return Ok(None) };
    Ok(parts.get(name))
}

struct Parts<'a> {
    protocol: Option<&'a str>,
    authority: Option<&'a str>,
    /// The path and the query.
    file: &'a str,
    reference: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(url: &'a str) -> Option<Self> {
        let (rest, reference) = url.split_once('#').map_or((url, None), |(a, b)| (a, Some(b)));
        let is_protocol = |scheme: &str| {
            scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+.-".contains(&byte))
        };
        let split = rest.split_once(':').filter(|(scheme, _)| is_protocol(scheme));
        let (protocol, rest) = split.map_or((None, rest), |(a, b)| (Some(a), b));
        let (authority, file) = rest.strip_prefix("//").map_or((None, rest), |location| {
            let (authority, file) =
                location.split_at(location.find(['/', '?']).unwrap_or(location.len()));
            (Some(authority), file)
        });
        let parts = Self { protocol, authority, file, reference };
        reference.is_none_or(|fragment| !fragment.contains('#')).then_some(parts)
    }

    /// The user and the host, unless the authority has another form.
    fn server(&self) -> Option<(Option<&'a str>, &'a str)> {
        let authority = self.authority?;
        let (user, rest) =
            authority.split_once('@').map_or((None, authority), |(a, b)| (Some(a), b));
        let has_port = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
        let host = rest.rsplit_once(':').filter(has_port).map_or(rest, |(host, _)| host);
        let is_host = match host.as_bytes() {
            [b'[', address @ .., b']'] => {
                !address.is_empty()
                    && address.iter().all(|byte| byte.is_ascii_hexdigit() || b":.".contains(byte))
            }
            [b'.' | b'-', ..] | [] => false,
            name => name.iter().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte)),
        };
        is_host.then_some((user, host))
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        let is_opaque =
            self.protocol.is_some() && self.authority.is_none() && !self.file.starts_with('/');
        match name {
            "PROTOCOL" => self.protocol,
            "REF" => self.reference,
            _ if is_opaque => None,
            "AUTHORITY" => self.authority.filter(|authority| !authority.is_empty()),
            "USERINFO" => self.server()?.0,
            "HOST" => Some(self.server()?.1),
            "FILE" => Some(self.file),
            "PATH" => self.file.split('?').next(),
            "QUERY" => Some(self.file.split_once('?')?.1),
            _ => None,
        }
    }
}
