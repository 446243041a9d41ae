//! The proleptic Gregorian calendar. Dates count days since 1970, and times microseconds.
//!
//! Spark's dates reach millions of years further than chrono's, and these sums are quicker too.

/// Microseconds in a second.
pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

const DAYS_IN_400_YEARS: i64 = 146_097;
/// Counting starts on 1 March of a year so early that no date comes before it.
const FIRST_YEAR: i64 = -400 * 100_000;
const DAYS_TO_1970: i64 = 719_468 + DAYS_IN_400_YEARS * 100_000;

/// A date as its year, its month from 1 and its day from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Civil {
    pub year: i32,
    pub month: i32,
    pub day: i32,
}

impl Civil {
    /// The date that lies so many days after 1 January 1970.
    #[inline]
    pub fn of(date: i32) -> Self {
        let quarter_days = 4 * (i64::from(date) + DAYS_TO_1970) as u64 + 3;
        let century = quarter_days / DAYS_IN_400_YEARS as u64;
        let in_century = (quarter_days % DAYS_IN_400_YEARS as u64) as u32 | 3;
        let since_march = in_century % 1461 / 4;
        let month = (5 * since_march + 2) / 153;
        let year = FIRST_YEAR as i32 + 100 * century as i32 + (in_century / 1461) as i32;
        Self {
            year: year + i32::from(since_march >= 306),
            month: ((month + 2) % 12 + 1) as i32,
            day: (since_march - (153 * month + 2) / 5 + 1) as i32,
        }
    }

    /// Days since 1970, or `None` if there is no such day or it is out of range.
    pub fn date(self) -> Option<i32> {
        if !(1..=12).contains(&self.month) || !(1..=self.days_in_month()).contains(&self.day) {
            return None;
        }
        let years = i64::from(self.year) - FIRST_YEAR - i64::from(self.month < 3);
        let since_march = (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1;
        let days = years * 365 + years / 4 - years / 100 + years / 400 + i64::from(since_march);
        (days - DAYS_TO_1970).try_into().ok()
    }

    pub fn days_in_month(self) -> i32 {
        let leap = self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0);
        match self.month {
            2 => 28 + i32::from(leap),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }
}

/// Moves a date by whole months. A day past the end of the new month becomes its last.
pub fn add_months(date: i32, months: i64) -> Option<i32> {
    let Civil { year, month, day } = Civil::of(date);
    let months = months.checked_add(i64::from(year) * 12 + i64::from(month) - 1)?;
    let year = months.div_euclid(12).try_into().ok()?;
    let moved = Civil { year, month: months.rem_euclid(12) as i32 + 1, day };
    Civil { day: day.min(moved.days_in_month()), ..moved }.date()
}

/// A time's date, and how far into that day it is.
#[inline]
pub fn split(time: i64) -> (i32, i64) {
    (time.div_euclid(DAY) as i32, time.rem_euclid(DAY))
}

/// The inverse of [`split`], or `None` on overflow.
pub fn join(date: i32, time_of_day: i64) -> Option<i64> {
    i64::from(date).checked_mul(DAY)?.checked_add(time_of_day)
}

/// The day of the week, from 0 for Monday.
pub fn weekday(date: i32) -> i32 {
    (date.rem_euclid(7) + 3) % 7
}

/// The day of the year, from 1 for 1 January.
pub fn day_of_year(date: i32) -> i32 {
    let Civil { year, month, day } = Civil::of(date);
    (1..month).map(|month| Civil { year, month, day }.days_in_month()).sum::<i32>() + day
}
