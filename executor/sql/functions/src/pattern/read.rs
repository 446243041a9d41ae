//! Reads a time by a pattern, as Java's strict `DateTimeFormatter` does for Spark.

use super::{
    ERAS, HALF_DAYS, JULIAN_EPOCH, MONTHS, Part, Pattern, WEEKDAYS, eat, name, offsets, zone_names,
};
use crate::Zone;
use crate::calendar::{self, Civil, HOUR, MINUTE, SECOND};

#[derive(Clone, Copy)]
enum Field {
    Era,
    Year,
    Month,
    Day,
    DayOfYear,
    Weekday,
    JulianDay,
    HalfDay,
    Hour,
    /// From 1 to 24.
    ClockHour,
    HalfDayHour,
    /// From 1 to 12.
    HalfDayClockHour,
    Minute,
    Second,
    Microsecond,
    Offset,
}

/// What has been read so far.
#[derive(Clone, Copy, Default)]
struct Fields<'a> {
    rest: &'a str,
    values: [Option<i32>; Field::Offset as usize + 1],
    zone: Option<Zone>,
}

impl Pattern {
    /// The instant, or `None` if the text does not fit. `zone` applies unless the text gives one.
    pub fn parse(&self, text: &str, zone: Zone) -> Option<i64> {
        self.parse_local(text, zone).map(|(local, zone)| zone.instant(local))
    }

    /// As [`Self::parse`], but gives what the clocks show, and their zone.
    pub fn parse_local(&self, text: &str, zone: Zone) -> Option<(i64, Zone)> {
        let mut read = Fields { rest: text, ..Fields::default() };
        // What was read before each open section, and how many of those are being skipped.
        let (mut marks, mut skipped) = (Vec::new(), 0);
        for (index, part) in self.parts.iter().enumerate() {
            match part {
                Part::Open if skipped > 0 => skipped += 1,
                Part::Close if skipped > 0 => skipped -= 1,
                _ if skipped > 0 => {}
                Part::Open => marks.push(read),
                Part::Close => drop(marks.pop()),
                _ if read.take(*part, &self.parts[index + 1..]).is_none() => {
                    (read, skipped) = (marks.pop()?, 1)
                }
                _ => {}
            }
        }
        let zone = match (read.zone, read.get(Field::Offset)) {
            _ if !read.rest.is_empty() => return None,
            (None, Some(seconds)) => zone_names::offset_zone(seconds.into())?,
            (named, _) => named.unwrap_or(zone),
        };
        Some((calendar::join(read.date(self.has_era)?, read.time()?)?, zone))
    }
}

impl Fields<'_> {
    fn get(&self, field: Field) -> Option<i32> {
        self.values[field as usize]
    }

    /// Fails if the field already has another value.
    fn set(&mut self, field: Field, value: i32) -> Option<()> {
        (*self.values[field as usize].get_or_insert(value) == value).then_some(())
    }

    fn take(&mut self, part: Part, later: &[Part]) -> Option<()> {
        let text = &mut self.rest;
        let (letter, count) = match part {
            Part::Field(letter, count) => (letter, count),
            Part::Literal(literal) => {
                *text = text.strip_prefix(|next: char| {
                    next == literal || next.to_lowercase().eq(literal.to_lowercase())
                })?;
                return Some(());
            }
            Part::Open | Part::Close => return Some(()),
        };
        let (field, value) = match (letter, count) {
            ('M' | 'L', 3..) => {
                (Field::Month, word(text, MONTHS.map(|full| name(full, count)))? + 1)
            }
            ('E', _) => (Field::Weekday, word(text, WEEKDAYS.map(|full| name(full, count)))?),
            ('a', _) => (Field::HalfDay, word(text, HALF_DAYS)?),
            ('G', _) => (Field::Era, word(text, ERAS.map(|names| names[usize::from(count == 4)]))?),
            ('X' | 'x' | 'Z' | 'O', _) => {
                (Field::Offset, offsets::read(text, letter, count)? as i32)
            }
            ('V' | 'v' | 'z', _) => {
                self.zone = Some(zone_names::read(text, letter, count)?);
                return Some(());
            }
            ('S', _) => {
                let digits;
                (digits, *text) = text.split_at(leading_digits(text, count));
                (
                    Field::Microsecond,
                    crate::parse::fraction(digits).filter(|_| !digits.is_empty())? as i32,
                )
            }
            ('y', 2) => (Field::Year, 2000 + number(text, letter, count, later)?),
            _ => {
                let field = match letter {
                    'y' => Field::Year,
                    'M' | 'L' => Field::Month,
                    'd' => Field::Day,
                    'D' => Field::DayOfYear,
                    'g' => Field::JulianDay,
                    'H' => Field::Hour,
                    'k' => Field::ClockHour,
                    'K' => Field::HalfDayHour,
                    'h' => Field::HalfDayClockHour,
                    'm' => Field::Minute,
                    's' => Field::Second,
                    _ => return None,
                };
                (field, number(text, letter, count, later)?)
            }
        };
        self.set(field, value)
    }

    /// Fields that are missing are those of 1 January 1970, and all that are there must agree.
    fn date(&self, has_era: bool) -> Option<i32> {
        let year = match (self.get(Field::Year), self.get(Field::Era)) {
            (Some(..1), _) if has_era => return None,
            (Some(year), Some(0)) => Some(1 - year),
            (_, None) if has_era => None,
            (year, _) => year,
        };
        let (month, day) = (self.get(Field::Month), self.get(Field::Day));
        let new_year = Civil { year: year.unwrap_or(1970), month: 1, day: 1 };
        let date = match (self.get(Field::JulianDay), self.get(Field::DayOfYear)) {
            (Some(julian), _) => julian.checked_sub(JULIAN_EPOCH as i32)?,
            (_, Some(ordinal)) => new_year.date()?.checked_add(ordinal.checked_sub(1)?)?,
            _ if self.get(Field::Weekday).is_none() => {
                return Civil { month: month.unwrap_or(1), day: day.unwrap_or(1), ..new_year }
                    .date();
            }
            _ => Civil { month: month?, day: day?, ..new_year }.date()?,
        };
        let civil = Civil::of(date);
        let pairs = [
            (year, civil.year),
            (month, civil.month),
            (day, civil.day),
            (self.get(Field::DayOfYear), calendar::day_of_year(date)),
            (self.get(Field::Weekday), calendar::weekday(date)),
        ];
        pairs.iter().all(|(read, actual)| read.is_none_or(|read| read == *actual)).then_some(date)
    }

    fn time(&mut self) -> Option<i64> {
        let clocks = [
            (Field::ClockHour, Field::Hour, 24),
            (Field::HalfDayClockHour, Field::HalfDayHour, 12),
        ];
        for (clock, field, hours) in clocks {
            if let Some(hour) = self.get(clock) {
                self.set(field, (1..=hours).contains(&hour).then_some(hour % hours)?)?;
            }
        }
        let below =
            |field, limit| Some(self.get(field).unwrap_or(0)).filter(|n| (0..limit).contains(n));
        let (minute, second) = (below(Field::Minute, 60)?, below(Field::Second, 60)?);
        let hour = match self.get(Field::Hour) {
            Some(_) => below(Field::Hour, 24)?,
            None => below(Field::HalfDay, 2)? * 12 + below(Field::HalfDayHour, 12)?,
        };
        // Java compares the other fields of the hour only if no smaller unit is left out.
        let units =
            [Field::Minute, Field::Second, Field::Microsecond].map(|unit| self.get(unit).is_none());
        let has_both = self.get(Field::HalfDay).and(self.get(Field::HalfDayHour)).is_some();
        if self.get(Field::Hour).is_some() && (has_both || units.is_sorted()) {
            self.set(Field::HalfDay, hour / 12).and(self.set(Field::HalfDayHour, hour % 12))?;
        }
        let micros = i64::from(self.get(Field::Microsecond).unwrap_or(0));
        Some(
            i64::from(hour) * HOUR
                + i64::from(minute) * MINUTE
                + i64::from(second) * SECOND
                + micros,
        )
    }
}

/// Takes one of the names from the start of the text, and gives its place.
fn word<const N: usize>(text: &mut &str, names: [&str; N]) -> Option<i32> {
    names.iter().position(|name| eat(text, name)).map(|place| place as i32)
}

fn leading_digits(text: &str, most: usize) -> usize {
    text.bytes().take(most).take_while(u8::is_ascii_digit).count()
}

/// The least and the most digits of a part, if it is a number that Java reads beside others.
fn digits_of(part: Part) -> Option<(usize, usize)> {
    match part {
        Part::Field('S', 1) => Some((1, 1)),
        Part::Field('D', count @ 2..) => Some((count, 3)),
        Part::Field('y' | 'M' | 'L' | 'd' | 'H' | 'h' | 'K' | 'k' | 'm' | 's', 2) => Some((2, 2)),
        Part::Field('M' | 'L' | 'd' | 'D' | 'H' | 'h' | 'K' | 'k' | 'm' | 's', 1) => Some((1, 19)),
        Part::Field('y' | 'g', count) => Some((count, 19)),
        _ => None,
    }
}

/// Takes a number. One of varying width leaves their digits to the fixed ones that follow it at once.
fn number(text: &mut &str, letter: char, count: usize, later: &[Part]) -> Option<i32> {
    let (least, most) = digits_of(Part::Field(letter, count))?;
    let (mut negative, mut positive, mut reserved) = (false, false, 0);
    // A year of four letters or more has a plus sign just when it is wider than they are.
    let marks_excess = letter == 'y' && count >= 4;
    if least < most {
        negative = most > 3 && eat(text, "-");
        positive = !negative && marks_excess && eat(text, "+");
        let mut neighbours = later.iter().map_while(|part| digits_of(*part));
        reserved = neighbours
            .try_fold(0, |sum, (least, most)| (least == most).then_some(sum + most))
            .unwrap_or(0);
    }
    let length =
        leading_digits(text, most + reserved).checked_sub(least)?.saturating_sub(reserved) + least;
    let digits;
    (digits, *text) = text.split_at(length);
    let size = digits
        .bytes()
        .fold(0_i32, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
    match negative {
        true => (size > 0).then_some(-size),
        false => (!marks_excess || positive == (length > least)).then_some(size),
    }
}
