//! Functions that take Java's regular expressions.

use arrow::array::ArrayRef;
use datafusion_common::Result;
use fancy_regex::Captures;

use super::substring::characters;
use crate::error::{error, refuse};
use crate::kernel::{Budget, Input, Output, check_size};
use crate::regex::Regex;
use crate::registry::{Family, computed};

pub const FAMILY: Family = (
    "Strings",
    &[
        computed("RLIKE|REGEXP|REGEXP_LIKE(string, string) -> boolean", |input| {
            with_regex(input, |regex, text, _| Some(regex.is_match(text)))
        }),
        computed("regexp_extract(string, string, int = 1) -> string", |input| {
            let groups = input.reader::<i32>(2)?;
            with_regex(input, |regex, text, row| {
                let (index, found) = (groups.get(row)?, regex.captures(text).next().transpose());
                Some(
                    found.and_then(|found| {
                        found.map_or(Ok(""), |found| group(regex, &found, index))
                    }),
                )
            })
        }),
        computed("regexp_extract_all(string, string, int = 1) -> array of string", |input| {
            let groups = input.reader::<i32>(2)?;
            with_regex(input, |regex, text, row| {
                let index = groups.get(row)?;
                Some(
                    regex
                        .captures(text)
                        .map(|found| group(regex, &found?, index))
                        .collect::<Result<Vec<_>>>(),
                )
            })
        }),
        computed("regexp_count(string, string) -> int", |input| {
            with_regex(input, |regex, text, _| {
                Some(regex.matches(text).try_fold(0, |count, found| found.map(|_| count + 1)))
            })
        }),
        computed("regexp_substr(string, string) -> string", |input| {
            with_regex(input, |regex, text, _| {
                Some(
                    regex.matches(text).next().transpose().map(|found| {
                        found.map(|found| found.as_str()).filter(|part| !part.is_empty())
                    }),
                )
            })
        }),
        computed("regexp_instr(string, string, int = 0) -> int", |input| {
            with_regex(input, |regex, text, _| {
                let position =
                    |found: fancy_regex::Match| text[..found.start()].chars().count() as i32 + 1;
                Some(regex.matches(text).next().transpose().map(|found| found.map_or(0, position)))
            })
        }),
        computed("regexp_replace(string, string, string, int = 1) -> string", |input| {
            let (replacements, starts) = (input.reader::<&str>(2)?, input.reader::<i32>(3)?);
            let budget = Budget::default();
            with_regex(input, |regex, text, row| {
                let kept = characters(text, 0..starts.get(row)?.max(1) as usize - 1);
                let replaced = replace(regex, &text[kept.len()..], replacements.get(row)?);
                Some(if kept.len() == text.len() && !kept.is_empty() {
                    budget.keep(text.to_owned())
                } else {
                    replaced.and_then(|rest| {
                        budget.keep(if kept.is_empty() { rest } else { kept.to_owned() + &rest })
                    })
                })
            })
        }),
        computed("split(string, string, int = -1) -> array of string", |input| {
            let limits = input.reader::<i32>(2)?;
            with_regex(input, |regex, text, row| Some(split(regex, text, limits.get(row)?)))
        })
        .planned_by(|call| Ok(call.run_as_declared()?.with_parts([crate::Shape::new(false)]))),
    ],
);

fn with_regex<'a, O: Output>(
    input: &Input<'a>,
    apply: impl Fn(&Regex, &'a str, usize) -> Option<O>,
) -> Result<ArrayRef> {
    let texts = input.reader::<&str>(0)?;
    input.map_compiled(1, Regex::new, |regex, row| apply(regex, texts.get(row)?, row))
}

/// What stands before the first match, or after it.
pub(super) fn half(input: &Input, which: usize) -> Result<ArrayRef> {
    with_regex(input, |regex, text, _| {
        Some(split(regex, text, 2).map(|parts| parts.get(which).copied()))
    })
}

fn group<'a>(regex: &Regex, found: &Captures<'a, str>, index: i32) -> Result<&'a str> {
    regex.group(found, index.try_into().unwrap_or(usize::MAX))?.ok_or_else(|| {
        let message = format!("The regular expression has no group {index}.");
        error("INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX", message)
    })
}

/// In `replacement`, `$1` and `${name}` are groups, and a backslash quotes the next character.
fn replace(regex: &Regex, text: &str, replacement: &str) -> Result<String> {
    let (mut out, mut copied) = (String::with_capacity(text.len() + replacement.len()), 0);
    // A match is found much sooner than its groups are.
    if !replacement.contains(['$', '\\']) {
        for found in regex.matches(text) {
            let found = found?;
            out.extend([&text[copied..found.start()], replacement]);
            check_size(out.len())?;
            copied = found.end();
        }
        return Ok(out + &text[copied..]);
    }
    for found in regex.captures(text) {
        let found = found?;
        let whole = found.get(0).map_or(copied..copied, |whole| whole.range());
        out += &text[copied..whole.start];
        check_size(out.len())?;
        copied = whole.end;
        if expand(regex, &found, replacement, &mut out)?.is_none() {
            let message = format!(
                "The replacement '{replacement}' names a group that '{}' lacks, \
                 or needs a backslash before a plain '$' or backslash.",
                regex.source()
            );
            return refuse("INVALID_REGEXP_REPLACE", message);
        }
    }
    Ok(out + &text[copied..])
}

/// Adds the replacement for one match, or gives `None` if it is malformed.
fn expand(
    regex: &Regex,
    found: &Captures<str>,
    mut rest: &str,
    out: &mut String,
) -> Result<Option<()>> {
    while let Some(at) = rest.find(['$', '\\']) {
        let (plain, mark, after) = (&rest[..at], &rest[at..=at], &rest[at + 1..]);
        let piece = match mark {
            "$" => match group_reference(regex, found.len(), after) {
                Some((index, after)) => regex.group(found, index)?.map(|part| (part, after)),
                None => None,
            },
            _ => after.chars().next().map(|quoted| after.split_at(quoted.len_utf8())),
        };
        let Some((piece, after)) = piece else { return Ok(None) };
        out.extend([plain, piece]);
        check_size(out.len())?;
        rest = after;
    }
    *out += rest;
    Ok(Some(()))
}

/// Reads `{name}`, or as many digits as make a number below `groups`. Gives the group and the rest.
fn group_reference<'a>(regex: &Regex, groups: usize, text: &'a str) -> Option<(usize, &'a str)> {
    if let Some(named) = text.strip_prefix('{') {
        let (name, rest) = named.split_once('}')?;
        return Some((regex.group_named(name)?, rest));
    }
    let numbers = text.bytes().take_while(u8::is_ascii_digit).scan(0, |number, digit| {
        *number = *number * 10 + usize::from(digit - b'0');
        Some(*number).filter(|number| *number < groups)
    });
    numbers.enumerate().last().map(|(last, number)| (number, &text[last + 1..]))
}

fn split<'a>(regex: &Regex, text: &'a str, limit: i32) -> Result<Vec<&'a str>> {
    if let Some(only) = regex.only_character() {
        let most = usize::try_from(limit).ok().filter(|most| *most > 0).unwrap_or(usize::MAX);
        return Ok(text.splitn(most, only).collect());
    }
    let (mut parts, mut start) = (Vec::with_capacity(8), 0);
    for found in regex.matches(text) {
        let found = found?;
        if parts.len() as i32 + 1 == limit
            || (regex.source().is_empty() && found.end() == text.len())
        {
            break;
        }
        if found.end() > 0 {
            parts.push(&text[start..found.start()]);
            start = found.end();
        }
    }
    parts.push(&text[start..]);
    Ok(parts)
}
