//! Prints an instant by a pattern.

use super::{
    ERAS, HALF_DAYS, JULIAN_EPOCH, MONTHS, Part, Pattern, WEEKDAYS, name, offsets, zone_names,
};
use crate::Zone;
use crate::calendar::{self, Civil, HOUR, MINUTE, SECOND};
use crate::text::{padded, put};

const QUARTERS: [&str; 4] = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];

impl Pattern {
    /// The instant as the zone's clocks show it.
    pub fn format(&self, instant: i64, zone: Zone) -> String {
        let mut out = String::with_capacity(3 * self.parts.len());
        self.write(instant, zone, &mut out);
        out
    }

    /// As [`Self::format`], adding to `out`.
    pub fn write(&self, instant: i64, zone: Zone, out: &mut String) {
        let (date, time) = calendar::split(zone.local(instant));
        let Civil { year, month, day } = Civil::of(date);
        let shown_year = i64::from(if self.has_era && year < 1 { 1 - year } else { year });
        for part in &self.parts {
            let (letter, count) = match *part {
                Part::Field(letter, count) => (letter, count),
                Part::Literal(literal) => {
                    out.push(literal);
                    continue;
                }
                _ => continue,
            };
            let number = match (letter, count) {
                ('y', 2) => shown_year.abs() % 100,
                ('y', _) => {
                    let is_wider = count >= 4 && shown_year >= 10_i64.pow(count as u32);
                    out.extend(is_wider.then_some('+'));
                    shown_year
                }
                ('M' | 'L', ..=2) => month.into(),
                ('Q' | 'q', ..=2) => i64::from(month + 2) / 3,
                ('d', _) => day.into(),
                ('D', _) => calendar::day_of_year(date).into(),
                ('F', _) => i64::from(day - 1) % 7 + 1,
                ('g', _) => i64::from(date) + JULIAN_EPOCH,
                ('H', _) => time / HOUR,
                ('k', _) => (time / HOUR + 23) % 24 + 1,
                ('K', _) => time / HOUR % 12,
                ('h', _) => (time / HOUR + 11) % 12 + 1,
                ('m', _) => time / MINUTE % 60,
                ('s', _) => time / SECOND % 60,
                ('S', _) => time % SECOND * 1000 / 10_i64.pow(9 - count as u32),
                _ => {
                    match (letter, count) {
                        ('G', _) => *out += ERAS[usize::from(year > 0)][usize::from(count == 4)],
                        ('M' | 'L', _) => *out += name(MONTHS[month as usize - 1], count),
                        ('Q' | 'q', 3) => put(out, format_args!("Q{}", (month + 2) / 3)),
                        ('Q' | 'q', _) => *out += QUARTERS[(month as usize - 1) / 3],
                        ('E', _) => *out += name(WEEKDAYS[calendar::weekday(date) as usize], count),
                        ('a', _) => *out += HALF_DAYS[usize::from(time >= 12 * HOUR)],
                        ('V' | 'v' | 'z', _) => {
                            zone_names::write(out, zone, instant, letter, count)
                        }
                        _ => offsets::write(out, zone.offset(instant) / SECOND, letter, count),
                    }
                    continue;
                }
            };
            if number < 0 {
                out.push('-');
            }
            padded(out, number.unsigned_abs(), count);
        }
    }
}
