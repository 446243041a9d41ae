//! Java's patterns for dates and times, such as `yyyy-MM-dd HH:mm`.

mod offsets;
mod print;
mod read;
mod zone_names;

use std::fmt;

use datafusion_common::Result;
use itertools::Itertools;

use crate::calendar::{self, Civil};
use crate::error::refuse;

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
/// Each era's short name and its full one.
const ERAS: [[&str; 2]; 2] = [["BC", "Before Christ"], ["AD", "Anno Domini"]];
const HALF_DAYS: [&str; 2] = ["AM", "PM"];
/// The modified Julian day of 1 January 1970.
const JULIAN_EPOCH: i64 = 40_587;
/// The letters of Spark 2's patterns.
const LEGACY_LETTERS: &str = "GyMdkHmsSEDFwWahKzZYuXL";

pub struct Pattern {
    text: String,
    parts: Vec<Part>,
    /// With an era, `y` counts from 1 in both directions.
    has_era: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Literal(char),
    /// A letter, and how many times it stands.
    Field(char, usize),
    /// `[` and `]`, around what a text may leave out.
    Open,
    Close,
}

impl Pattern {
    /// Fails as Spark does for a pattern that it cannot print with.
    pub fn new(text: &str) -> Result<Self> {
        Self::checked(text, "")
    }

    /// As [`Self::new`], for a pattern that is to read text.
    pub fn for_parsing(text: &str) -> Result<Self> {
        Self::checked(text, "EFQq")
    }

    fn checked(text: &str, unreadable: &str) -> Result<Self> {
        let Some(parts) = split(text) else {
            return refuse(
                "INVALID_DATETIME_PATTERN",
                format!("The pattern '{text}' leaves a quote open."),
            );
        };
        let mut depth = 0;
        let fault = parts.iter().find_map(|part| match *part {
            Part::Field(letter, _) if "YWwuec".contains(letter) => {
                Some(format!("counts in weeks with '{letter}'; use extract"))
            }
            Part::Field(letter, _) if unreadable.contains(letter) => {
                Some(format!("can print '{letter}', but not read it"))
            }
            Part::Field(letter, count) if !is_field(letter, count) => {
                Some(format!("cannot have {count} of '{letter}'"))
            }
            _ => {
                depth += i32::from(*part == Part::Open) - i32::from(*part == Part::Close);
                (depth < 0).then(|| "has a ']' that closes nothing".to_owned())
            }
        });
        match fault {
            Some(fault) => refuse(condition(&parts), format!("The pattern '{text}' {fault}.")),
            None => {
                let has_era = parts.iter().any(|part| matches!(part, Part::Field('G', _)));
                Ok(Self { text: text.to_owned(), parts, has_era })
            }
        }
    }
}

/// `None` if a quote is not closed. Any letter and any reserved character makes a field.
fn split(text: &str) -> Option<Vec<Part>> {
    let (mut parts, mut rest) = (Vec::new(), text.chars().peekable());
    while let Some(next) = rest.next() {
        match next {
            '\'' => {
                let before = parts.len();
                loop {
                    match rest.next()? {
                        '\'' if rest.next_if_eq(&next).is_none() => break,
                        quoted => parts.push(Part::Literal(quoted)),
                    }
                }
                // Two quotes with nothing between them stand for one.
                if parts.len() == before {
                    parts.push(Part::Literal(next));
                }
            }
            '[' => parts.push(Part::Open),
            ']' => parts.push(Part::Close),
            _ if next.is_ascii_alphabetic() || "{}#".contains(next) => {
                let count = 1 + rest.peeking_take_while(|same| *same == next).count();
                parts.push(Part::Field(next, count));
            }
            _ => parts.push(Part::Literal(next)),
        }
    }
    Some(parts)
}

fn is_field(letter: char, count: usize) -> bool {
    matches!(
        (letter, count),
        ('y', ..=6)
            | ('G' | 'M' | 'L' | 'E' | 'Q' | 'q' | 'z', ..=4)
            | ('d' | 'H' | 'h' | 'K' | 'k' | 'm' | 's', ..=2)
            | ('S', ..=9)
            | ('a' | 'F', 1)
            | ('O' | 'v', 1 | 4)
            | ('V', 2)
            | ('D', ..=3)
            | ('X' | 'x' | 'Z', ..=5)
            | ('g', ..=19)
    )
}

fn is_legacy(parts: &[Part]) -> bool {
    parts.iter().all(|part| match *part {
        Part::Field('X', count) => count <= 3,
        Part::Field(letter, _) => LEGACY_LETTERS.contains(letter) || !letter.is_alphabetic(),
        _ => true,
    })
}

/// Spark's name for the error of a faulty pattern, which tells whether Spark 2 took it.
fn condition(parts: &[Part]) -> &'static str {
    let counts_weeks =
        |part: &Part| matches!(part, Part::Field(letter, _) if "YWwuec".contains(*letter));
    if parts.iter().any(counts_weeks) {
        "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN"
    } else if is_legacy(parts) {
        "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION"
    } else {
        "INVALID_DATETIME_PATTERN"
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub fn month_name(date: i32) -> &'static str {
    name(MONTHS[Civil::of(date).month as usize - 1], 3)
}

pub fn day_name(date: i32) -> &'static str {
    name(WEEKDAYS[calendar::weekday(date) as usize], 3)
}

/// From 0 for Monday, by its name or the first two or three letters of that.
pub fn weekday_named(text: &str) -> Option<i32> {
    let is_named = |full: &&str| {
        [&full[..2], &full[..3], full].iter().any(|form| form.eq_ignore_ascii_case(text))
    };
    WEEKDAYS.iter().position(is_named).map(|place| place as i32)
}

fn name(full: &str, letters: usize) -> &str {
    if letters < 4 { &full[..3] } else { full }
}

/// Takes a word, in any case, from the start of the text.
fn eat(text: &mut &str, word: &str) -> bool {
    let split = text.split_at_checked(word.len());
    split
        .filter(|(head, _)| head.eq_ignore_ascii_case(word))
        .map(|(_, rest)| *text = rest)
        .is_some()
}

#[cfg(test)]
mod tests {

    use super::Pattern;
    use crate::testing::eval;
    use crate::{Zone, parse};

    #[test]
    fn the_count_of_a_letter_chooses_its_form() {
        assert_eq!(eval!("date_format", "2024-02-29", "EEE, d MMM yy"), "Thu, 29 Feb 24");
        assert_eq!(
            eval!("date_format", "2021-01-03 14:05:06.789", "EEEE MMMM h:mm a 'at' XXX Z"),
            "Sunday January 2:05 PM at Z +0000"
        );
    }

    #[test]
    fn fields_are_read_without_separators_and_with_offsets() {
        assert_eq!(
            eval!("to_timestamp", "20240229 1:05 PM", "yyyyMMdd h:mm a"),
            "2024-02-29 13:05:00"
        );
        assert_eq!(
            eval!("to_timestamp", "2024-01-01T00:00:00+02:00", "yyyy-MM-dd'T'HH:mm:ssXXX"),
            "2023-12-31 22:00:00"
        );
    }

    #[test]
    fn a_day_that_does_not_exist_is_not_read() {
        assert_eq!(eval!("to_date", "29/02/2024", "dd/MM/yyyy"), "2024-02-29");
        assert_eq!(eval!("to_date", "30/02/2024", "dd/MM/yyyy"), "error CANNOT_PARSE_TIMESTAMP");
    }

    #[test]
    fn fields_that_contradict_each_other_are_not_read() {
        assert_eq!(eval!("try_to_timestamp", "13 AM", "HH a"), "NULL");
        assert_eq!(eval!("try_to_timestamp", "2025-02-01 001", "yyyy-MM-dd DDD"), "NULL");
    }

    #[test]
    fn a_zones_name_stands_for_its_region_in_any_season() {
        let read = |zone| {
            eval!(
                "try_to_timestamp",
                format!("2025-07-04 21:10 {zone}").as_str(),
                "yyyy-MM-dd HH:mm z"
            )
        };
        assert_eq!(read("EDT"), "2025-07-05 01:10:00");
        assert_eq!(read("EST"), "2025-07-05 01:10:00");
        assert_eq!(read("XYZ"), "NULL");
    }

    #[test]
    fn a_zone_is_printed_by_the_name_of_its_season() {
        let zone: Zone = "America/Sao_Paulo".parse().unwrap();
        let pattern = Pattern::new("z|zzzz|XXXXX").unwrap();
        let print = |date| pattern.format(parse::timestamp(date, zone).unwrap(), zone);
        assert_eq!(print("2018-01-01"), "BRST|Brasilia Summer Time|-02:00");
        assert_eq!(print("1900-01-01"), "BRT|Brasilia Standard Time|-03:06:28");
    }
}
