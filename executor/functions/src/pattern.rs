//! Java's patterns for dates and times, such as `yyyy-MM-dd HH:mm`.

use std::fmt;

use datafusion_common::Result;
use itertools::Itertools;

use crate::Zone;
use crate::calendar::{self, Civil, HOUR, MINUTE, SECOND};
use crate::error::{refuse, unsupported};
use crate::text::put;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub struct Pattern {
    text: String,
    parts: Vec<Part>,
}

enum Part {
    Literal(char),
    /// A letter, and how many times it stands.
    Field(char, usize),
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let (mut parts, mut quoted) = (Vec::new(), false);
        for (count, letter) in text.chars().dedup_with_count() {
            let literals = |count| std::iter::repeat_with(|| Part::Literal(letter)).take(count);
            match (letter, count) {
                ('\'', _) => {
                    parts.extend(literals(count / 2));
                    quoted ^= count % 2 == 1;
                }
                _ if quoted || !(letter.is_ascii_alphabetic() || "[]{}#".contains(letter)) => {
                    parts.extend(literals(count));
                }
                ('y' | 'M' | 'E', ..=4)
                | ('d' | 'H' | 'h' | 'm' | 's', ..=2)
                | ('S', ..=9)
                | ('a', 1)
                | ('X' | 'Z', ..=3) => {
                    parts.push(Part::Field(letter, count));
                }
                _ => {
                    return unsupported(format!(
                        "'{}' in the pattern '{text}'",
                        letter.to_string().repeat(count)
                    ));
                }
            }
        }
        match quoted {
            true => refuse(
                "INVALID_DATETIME_PATTERN",
                format!("The pattern '{text}' leaves a quote open."),
            ),
            false => Ok(Self { text: text.to_owned(), parts }),
        }
    }

    pub fn format(&self, instant: i64, zone: Zone) -> String {
        let (date, time) = calendar::split(zone.local(instant));
        let Civil { year, month, day } = Civil::of(date);
        let mut out = String::new();
        for part in &self.parts {
            let (letter, count) = match *part {
                Part::Field(letter, count) => (letter, count),
                Part::Literal(literal) => {
                    out.push(literal);
                    continue;
                }
            };
            let number = match (letter, count) {
                ('y', 2) => i64::from(year).rem_euclid(100),
                ('y', _) => year.into(),
                ('M', ..=2) => month.into(),
                ('d', _) => day.into(),
                ('H', _) => time / HOUR,
                ('h', _) => (time / HOUR + 11) % 12 + 1,
                ('m', _) => time / MINUTE % 60,
                ('s', _) => time / SECOND % 60,
                ('S', _) => time % SECOND * 1000 / 10_i64.pow(9 - count as u32),
                _ => {
                    match letter {
                        'M' => out += name(MONTHS[month as usize - 1], count),
                        'E' => out += name(WEEKDAYS[calendar::weekday(date) as usize], count),
                        'a' => out += if time < 12 * HOUR { "AM" } else { "PM" },
                        _ => put_offset(&mut out, zone.offset(instant) / MINUTE, letter, count),
                    }
                    continue;
                }
            };
            put(&mut out, format_args!("{number:0count$}"));
        }
        out
    }

    /// `zone` applies unless the text gives an offset.
    pub fn parse(&self, mut text: &str, mut zone: Zone) -> Option<i64> {
        let mut civil = Civil { year: 1970, month: 1, day: 1 };
        let (mut time, mut half_day_hour, mut afternoon) = (0, None, None);
        for part in &self.parts {
            match *part {
                Part::Literal(literal) => text = text.strip_prefix(literal)?,
                Part::Field('M', count @ 3..) => civil.month = word(&mut text, &MONTHS, count)? + 1,
                Part::Field('E', _) => return None,
                Part::Field('a', _) => {
                    afternoon = Some(i64::from(word(&mut text, &["AM", "PM"], 4)?))
                }
                Part::Field('X' | 'Z', _) => {
                    let rest = text.trim_start_matches(|next: char| {
                        next.is_ascii_digit() || "Z+-:".contains(next)
                    });
                    (zone, text) = (text[..text.len() - rest.len()].parse().ok()?, rest);
                }
                Part::Field(letter, count) => {
                    let (least, most) = match (letter, count) {
                        ('S', _) => (1, count),
                        ('y', 1 | 3) => (count, 4),
                        _ => (count, count.max(2)),
                    };
                    let length = text.bytes().take(most).take_while(u8::is_ascii_digit).count();
                    let (digits, rest) = text.split_at(length);
                    let number = crate::parse::digits(digits, least..=most)?;
                    text = rest;
                    match (letter, number) {
                        ('y', _) => civil.year = number as i32 + if count == 2 { 2000 } else { 0 },
                        ('M', _) => civil.month = number as i32,
                        ('d', _) => civil.day = number as i32,
                        ('H', ..24) => time += number * HOUR,
                        ('h', 1..=12) => half_day_hour = Some(number),
                        ('m', ..60) => time += number * MINUTE,
                        ('s', ..60) => time += number * SECOND,
                        ('S', _) => time += crate::parse::fraction(digits)?,
                        _ => return None,
                    }
                }
            }
        }
        time += half_day_hour.map_or(0, |hour| hour % 12 + 12 * afternoon.unwrap_or(0)) * HOUR;
        Some(zone.instant(calendar::join(civil.date()?, time)?)).filter(|_| text.is_empty())
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn name(full: &str, letters: usize) -> &str {
    if letters < 4 { &full[..3] } else { full }
}

/// Takes one of the names from the start of the text, and gives its place.
fn word(text: &mut &str, names: &[&str], letters: usize) -> Option<i32> {
    let starts =
        |own: &&str| text.get(..own.len()).is_some_and(|head| head.eq_ignore_ascii_case(own));
    let (place, found) = names.iter().map(|full| name(full, letters)).find_position(starts)?;
    *text = &text[found.len()..];
    Some(place as i32)
}

fn put_offset(out: &mut String, minutes: i64, letter: char, count: usize) {
    let (sign, hours, minutes) =
        (if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60);
    match (letter, count) {
        ('X', _) if hours + minutes == 0 => out.push('Z'),
        ('X', 1) if minutes == 0 => put(out, format_args!("{sign}{hours:02}")),
        ('X', 3) => put(out, format_args!("{sign}{hours:02}:{minutes:02}")),
        _ => put(out, format_args!("{sign}{hours:02}{minutes:02}")),
    }
}
