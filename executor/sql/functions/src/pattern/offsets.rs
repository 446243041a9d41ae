//! A zone's offset in the forms of the pattern letters `X`, `x`, `Z` and `O`.

use super::eat;
use crate::text::put;

/// The form that so many of a letter ask for.
struct Form {
    prefix: &'static str,
    /// What stands for no offset, after the prefix.
    zero: &'static str,
    pads_hours: bool,
    separator: &'static str,
    needs_minutes: bool,
    has_seconds: bool,
}

impl Form {
    fn of(letter: char, count: usize) -> Self {
        let (letter, count) = match (letter, count) {
            ('Z', ..4) => ('x', 2),
            ('Z', 4) => ('O', 4),
            ('Z', _) => ('X', 5),
            other => other,
        };
        let is_gmt = letter == 'O';
        Self {
            prefix: if is_gmt { "GMT" } else { "" },
            zero: match (letter, count) {
                ('O', _) => "",
                ('X', _) => "Z",
                (_, 1) => "+00",
                (_, 2 | 4) => "+0000",
                _ => "+00:00",
            },
            pads_hours: (letter, count) != ('O', 1),
            separator: if is_gmt || count == 3 || count == 5 { ":" } else { "" },
            needs_minutes: count > 1,
            has_seconds: is_gmt || count > 3,
        }
    }
}

/// Adds an offset of so many seconds.
pub fn write(out: &mut String, offset: i64, letter: char, count: usize) {
    let form = Form::of(letter, count);
    let (hours, minutes) = (offset.abs() / 3600, offset.abs() / 60 % 60);
    let seconds = if form.has_seconds { offset.abs() % 60 } else { 0 };
    *out += form.prefix;
    if hours + minutes + seconds == 0 {
        return *out += form.zero;
    }
    let (sign, width) = (if offset < 0 { '-' } else { '+' }, 1 + usize::from(form.pads_hours));
    put(out, format_args!("{sign}{hours:0width$}"));
    if form.needs_minutes || minutes + seconds > 0 {
        put(out, format_args!("{}{minutes:02}", form.separator));
    }
    if seconds > 0 {
        put(out, format_args!("{}{seconds:02}", form.separator));
    }
}

/// Takes an offset from the start of the text, and gives its seconds.
pub fn read(text: &mut &str, letter: char, count: usize) -> Option<i64> {
    let form = Form::of(letter, count);
    if !eat(text, form.prefix) {
        return None;
    }
    if (!form.zero.is_empty() || !text.starts_with(['+', '-'])) && eat(text, form.zero) {
        return Some(0);
    }
    let sign = if eat(text, "-") { -1 } else { eat(text, "+").then_some(1)? };
    let mut digits = |before: &str, width: usize| {
        let (digits, rest) = text.strip_prefix(before)?.split_at_checked(width)?;
        crate::parse::digits(digits, width..=width).filter(|n| *n < 60).inspect(|_| *text = rest)
    };
    let hours = digits("", 2).or_else(|| if form.pads_hours { None } else { digits("", 1) })?;
    let minutes = digits(form.separator, 2);
    let seconds = minutes.filter(|_| form.has_seconds).and_then(|_| digits(form.separator, 2));
    let minutes = minutes.or((!form.needs_minutes).then_some(0))?;
    Some(sign * (hours * 3600 + minutes * 60 + seconds.unwrap_or(0)))
}
