//! `to_number` and `to_char`, with formats such as `$999,990.00MI`.

use std::iter::repeat_n;

use datafusion_common::Result;

use super::formatting::DecimalText;
use crate::decimal::Digits;
use crate::error::{error, refuse};
use crate::registry::{Call, Family, computed};
use crate::{Typed, cast, parse, text, types};

pub const FAMILY: Family = (
    "Conversion",
    &[
        computed("to_number|try_to_number(string, string)", |input| {
            let format = Format::new(input.reader::<&str>(1)?.get(0).unwrap_or_default())?;
            input.map(|text: &str| {
                let mismatch = || {
                    error(
                        "INVALID_FORMAT.MISMATCH_INPUT",
                        format!("'{text:.200}' does not match the format."),
                    )
                };
                input.rules.mode.always().check(format.read(text), mismatch)
            })
        })
        .planned_by(|call| {
            let Format { whole, fraction, .. } = Format::new(&call.text(1)?)?;
            let scale = fraction.map_or(0, |digits| digits.len() as u32);
            call.run(types::decimal(places(&whole) as u32 + scale, scale)?)
        }),
        computed("to_char|to_varchar(any, string)", |input| {
            let format = Format::new(input.reader::<&str>(1)?.get(0).unwrap_or_default())?;
            let scale = Digits::of(input.data_type(0))?.scale as usize;
            input.map(|unscaled| {
                let mut plain = String::new();
                text::decimal(&mut plain, unscaled, scale);
                format.print(&DecimalText::of(&plain))
            })
        })
        .planned_by(to_char),
    ],
);

fn to_char(mut call: Call) -> Result<Typed> {
    let (context, given) = (call.context, call.data_type(0));
    if types::is_time(&given) {
        return context.call("date_format", call.arguments);
    }
    let (format, value) = (call.text(1)?, call.arguments[0].clone());
    if given == types::BINARY {
        return match format.to_lowercase().as_str() {
            name @ ("base64" | "hex") => context.call(name, [value]),
            "utf-8" => context.call("decode", [value, Typed::literal("UTF-8")]),
            _ => refuse(
                "INVALID_PARAMETER_VALUE.BINARY_FORMAT",
                "The format is 'base64', 'hex' or 'utf-8'.",
            ),
        };
    }
    Format::new(&format)?;
    call.arguments[0] = cast(context, value, &crate::decimal::holding(&given))?;
    call.run(types::STRING)
}

struct Format {
    /// The marks before and after the digits: `S`, `$`, `M` for `MI`, and `<` and `>` for `PR`.
    before: String,
    after: String,
    /// `0`, `9` and `,`.
    whole: String,
    fraction: Option<String>,
}

fn places(part: &str) -> usize {
    part.matches(['0', '9']).count()
}

impl Format {
    fn new(text: &str) -> Result<Self> {
        let marks = text
            .to_uppercase()
            .replace("MI", "M")
            .replace("PR", ">")
            .replace('G', ",")
            .replace('D', ".");
        let is_digit = |mark| "09,.".contains(mark);
        let (before, rest) = marks.split_at(marks.find(is_digit).unwrap_or(marks.len()));
        let (digits, after) =
            rest.split_at(rest.find(|mark| !is_digit(mark)).unwrap_or(rest.len()));
        let (whole, fraction) = digits
            .split_once('.')
            .map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
        let problem = match () {
            () if text.is_empty() => "INVALID_FORMAT.EMPTY",
            () if places(digits) == 0 => "INVALID_FORMAT.WRONG_NUM_DIGIT",
            () if "SM$.>".chars().any(|mark| marks.matches(mark).count() > 1) => {
                "INVALID_FORMAT.WRONG_NUM_TOKEN"
            }
            () if fraction.is_some_and(|fraction| fraction.contains(',')) => {
                "INVALID_FORMAT.THOUSANDS_SEPS_MUST_BEFORE_DEC"
            }
            () if whole.contains(',') && whole.split(',').any(str::is_empty) => {
                "INVALID_FORMAT.CONT_THOUSANDS_SEPS"
            }
            () if !matches!(before, "" | "S" | "M" | "$" | "S$" | "M$")
                || !matches!(after, "" | "S" | "M" | ">") =>
            {
                "INVALID_FORMAT.UNEXPECTED_TOKEN"
            }
            () => {
                let before = format!("{}{before}", if after == ">" { "<" } else { "" });
                return Ok(Self {
                    before,
                    after: after.into(),
                    whole: whole.into(),
                    fraction: fraction.map(Into::into),
                });
            }
        };
        refuse(problem, format!("'{text}' is no number format."))
    }

    fn read(&self, text: &str) -> Option<i128> {
        let (mut rest, mut negative) = (text.trim(), false);
        let mut take_marks = |marks: &str, rest: &mut &str| {
            for mark in marks.chars() {
                let options: &[char] = match mark {
                    'S' => &['+', '-'],
                    'M' => &['-'],
                    _ => &[mark],
                };
                match rest.strip_prefix(options) {
                    Some(tail) => {
                        (negative, *rest) =
                            (negative ^ rest.starts_with(['-', '<']), tail.trim_start())
                    }
                    None if mark == '$' => return None,
                    None => {}
                }
            }
            Some(())
        };
        take_marks(&self.before, &mut rest)?;
        let digits;
        (digits, rest) = rest.split_at(
            rest.find(|character: char| !character.is_ascii_digit() && !",.".contains(character))
                .unwrap_or(rest.len()),
        );
        rest = rest.trim_start();
        take_marks(&self.after, &mut rest)?;
        let (whole, fraction) = digits
            .split_once('.')
            .map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
        let scale = self.fraction.as_ref().map_or(0, String::len);
        let (mut given, mut wanted) = (whole.rsplit(','), self.whole.rsplit(','));
        let fits = wanted.by_ref().all(|group| match given.next().unwrap_or("").len() {
            length if group.starts_with('0') => length == group.len(),
            length => length <= group.len(),
        });
        let is_whole =
            rest.is_empty() && given.next().is_none() && text.contains('<') == text.contains('>');
        let has_room =
            fraction.is_none_or(|fraction| self.fraction.is_some() && fraction.len() <= scale);
        let value = parse::decimal(&digits.replace(',', ""), 38, scale as i8)
            .filter(|_| fits && is_whole && has_room)?;
        Some(if negative { -value } else { value })
    }

    fn print(&self, number: &DecimalText) -> String {
        let (whole, fraction) =
            (number.whole.trim_start_matches('0'), number.fraction.trim_end_matches('0'));
        let scale = self.fraction.as_ref().map_or(0, String::len);
        let overflows = whole.len() > places(&self.whole) || fraction.len() > scale;
        // Not a width in `format!`, which panics above 65,535.
        let missing = places(&self.whole).saturating_sub(whole.len());
        let (mut digits, mut padding) = (repeat_n(b' ', missing).chain(whole.bytes()), false);
        let mut body = String::new();
        for (at, mark) in self.whole.char_indices() {
            padding |= mark == '0' && (at == 0 || self.whole[..at].ends_with(','));
            body.push(match if mark == ',' { None } else { digits.next().map(char::from) } {
                None if body.ends_with(|last: char| last.is_ascii_digit()) => ',',
                None => ' ',
                Some(_) if overflows => '#',
                Some(' ') if padding => '0',
                Some(digit) => digit,
            });
        }
        if self.fraction.is_some() {
            let (kept, filler) = if overflows { ("", '#') } else { (fraction, '0') };
            body.extend([".", kept]);
            body.extend(repeat_n(filler, scale - kept.len()));
        }
        let mark = |mark| match (mark, number.negative) {
            ('S' | 'M', true) => "-",
            ('S', false) => "+",
            ('<', true) => "<",
            ('>', true) => ">",
            ('$', _) => "$",
            ('<', false) => "",
            ('>', false) => "  ",
            _ => " ",
        };
        let mut out: String = self.before.chars().map(mark).collect();
        // A leading sign stands next to the first digit.
        let blanks =
            if out.ends_with(['-', '+', '<']) { body.len() - body.trim_start().len() } else { 0 };
        out.insert_str(0, &body[..blanks]);
        let out = out + &body[blanks..] + &self.after.chars().map(mark).collect::<String>();
        out.replacen(" .", "0.", 1)
    }
}
