//! Time zones, named as Java names them.

use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;
use std::{env, fmt, fs};

use chrono::{DateTime, Offset, TimeZone, Utc};
use chrono_tz::{OffsetComponents, Tz, TzOffset};

use crate::SparkError;
use crate::calendar::{self, Civil, DAY, SECOND};

/// A time zone. It is parsed from the names that Spark takes, such as `Europe/Paris`, `+01:00` or
/// `PST`; any other is the error `INVALID_TIMEZONE`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Zone {
    /// A constant offset in seconds east of Greenwich, and the prefix of its name.
    Fixed(i32, OffsetPrefix),
    /// A region of the tz database, whose offset changes over time.
    Region(Tz),
}

/// What stands before the offset in a fixed zone's name, such as `GMT` in `GMT+01:00`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct OffsetPrefix(&'static str);

/// The abbreviations that Java takes as names of zones.
const SHORT_NAMES: &str = "ACT=Australia/Darwin AET=Australia/Sydney \
    AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo AST=America/Anchorage \
    BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare CNT=America/St_Johns \
    CST=America/Chicago CTT=Asia/Shanghai EAT=Africa/Addis_Ababa ECT=Europe/Paris EST=-05:00 \
    HST=-10:00 IET=America/Indiana/Indianapolis IST=Asia/Kolkata JST=Asia/Tokyo MIT=Pacific/Apia \
    MST=-07:00 NET=Asia/Yerevan NST=Pacific/Auckland PLT=Asia/Karachi PNT=America/Phoenix \
    PRT=America/Puerto_Rico PST=America/Los_Angeles SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh";
/// The start of 2100, where `chrono-tz`'s list of clock changes ends.
const END_OF_RULES: i64 = 4_102_444_800 * SECOND;
const ZONE_FILES: &str = "/usr/share/zoneinfo";

impl Zone {
    /// Coordinated Universal Time.
    pub const UTC: Self = Self::Fixed(0, OffsetPrefix("UTC"));

    /// The zone so many seconds east of Greenwich.
    pub(crate) fn at_offset(seconds: i32) -> Self {
        Self::Fixed(seconds, OffsetPrefix(""))
    }

    /// This machine's zone as Java finds it, from `TZ` or else the system's files. It is read once.
    pub fn machine() -> Self {
        static MACHINE: LazyLock<Zone> = LazyLock::new(|| {
            let name = env::var("TZ").ok().filter(|name| !name.is_empty()).or_else(system_zone);
            let name = name.as_deref().unwrap_or("UTC").trim_start_matches(':');
            // Java reads `GMT+3` itself, but leaves `UTC+3` to the C library, where it lies west.
            match name.trim_start_matches("posix/").parse() {
                Ok(zone) if !name.contains(['+', '-']) || !name.starts_with("UT") => zone,
                _ => Zone::Fixed(
                    chrono::Local::now().offset().local_minus_utc(),
                    OffsetPrefix("GMT"),
                ),
            }
        });
        *MACHINE
    }

    /// How many microseconds the clocks are ahead of UTC at an instant.
    pub(crate) fn offset(self, instant: i64) -> i64 {
        let seconds = match self {
            Self::Fixed(seconds, _) => seconds,
            Self::Region(region) => rule_at(region, instant).fix().local_minus_utc(),
        };
        i64::from(seconds) * SECOND
    }

    /// Whether Java counts the instant as daylight saving time.
    pub(crate) fn saves_daylight(self, instant: i64) -> bool {
        let Self::Region(region) = self else { return false };
        let (rule, year) = (rule_at(region, instant), Civil::of(calendar::split(instant).0).year);
        // The database gives these a negative saving, where Java takes the lower offset as standard.
        let standard = match (region, year) {
            (Tz::Europe__Dublin | Tz::Eire, 1968..) => 0,
            (Tz::Africa__Casablanca | Tz::Africa__El_Aaiun, 2018..) => 0,
            (Tz::Africa__Windhoek, 1995..2018) => 3600,
            _ => return rule.dst_offset().num_seconds() > 0,
        };
        rule.fix().local_minus_utc() > standard
    }

    /// The local time at an instant. Both are microseconds since 1970.
    #[inline]
    pub fn local(self, instant: i64) -> i64 {
        instant.saturating_add(self.offset(instant))
    }

    /// The instant of a local time. One that a clock change skips or repeats takes the offset from
    /// before the change.
    pub fn instant(self, local: i64) -> i64 {
        let before = self.offset(local.saturating_sub(DAY));
        let after = self.offset(local.saturating_add(DAY));
        let holds = |offset| self.offset(local.saturating_sub(offset)) == offset;
        local.saturating_sub(if before == after || holds(before) || !holds(after) {
            before
        } else {
            after
        })
    }
}

fn rule_at(region: Tz, instant: i64) -> TzOffset {
    let instant = if instant < END_OF_RULES { instant } else { in_listed_year(instant) };
    let at = DateTime::from_timestamp_micros(instant).unwrap_or(DateTime::<Utc>::MIN_UTC);
    region.offset_from_utc_datetime(&at.naive_utc())
}

/// The same time in a year that has a zone's last rules, and the same weekdays from March on.
#[cold]
fn in_listed_year(instant: i64) -> i64 {
    let march = |year| Civil { year, month: 3, day: 1 }.date().unwrap_or_default();
    let actual = march(Civil::of(calendar::split(instant).0).year);
    let mut distances = (2089..2099).map(|year| i64::from(actual - march(year)));
    instant - distances.find(|days| days % 7 == 0).unwrap_or(0) * DAY
}

/// The name in `/etc/timezone`, or else that of the file which `/etc/localtime` links to or copies.
fn system_zone() -> Option<String> {
    let written = fs::read_to_string("/etc/timezone").unwrap_or_default();
    if let Some(name) = written.split_whitespace().next() {
        return Some(name.to_owned());
    }
    if let Ok(target) = fs::read_link("/etc/localtime") {
        return Some(target.to_str()?.rsplit("zoneinfo/").next()?.to_owned());
    }
    let rules = fs::read("/etc/localtime").ok()?;
    let holds_them =
        |name: &&str| fs::read(Path::new(ZONE_FILES).join(name)).is_ok_and(|other| other == rules);
    let mut names = ["UTC"].into_iter().chain(chrono_tz::TZ_VARIANTS.map(|region| region.name()));
    Some(names.find(holds_them).unwrap_or_default().to_owned())
}

/// Reads `+h`, `+hh:mm`, `+hhmm` and their forms with seconds.
fn offset_seconds(text: &str) -> Option<i32> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let digits = text.strip_prefix(['+', '-']).filter(|digits| digits.is_ascii())?;
    let parts: Vec<&str> = match digits.len() {
        4 | 6 if !digits.contains(':') => {
            (0..digits.len()).step_by(2).map(|at| &digits[at..at + 2]).collect()
        }
        _ => digits.split(':').collect(),
    };
    let mut seconds = 0;
    for (index, part) in parts.iter().enumerate() {
        let amount = crate::parse::digits(part, 1..=2).filter(|amount| *amount < 60)?;
        seconds += amount as i32 * [3600, 60, 1].get(index)?;
    }
    (seconds <= 18 * 3600).then_some(sign * seconds)
}

impl FromStr for Zone {
    type Err = SparkError;

    fn from_str(name: &str) -> Result<Self, SparkError> {
        let long_name = |pair: &'static str| pair.strip_prefix(name)?.strip_prefix('=');
        let is_short = name.len() == 3 && !matches!(name, "UTC" | "GMT");
        let name =
            is_short.then(|| SHORT_NAMES.split(' ').find_map(long_name)).flatten().unwrap_or(name);
        let with_prefix = |prefix: &'static str| match name.strip_prefix(prefix)? {
            "" if !prefix.is_empty() => Some(Self::Fixed(0, OffsetPrefix(prefix))),
            offset => Some(Self::Fixed(offset_seconds(offset)?, OffsetPrefix(prefix))),
        };
        let fixed = match name {
            "Z" => Some(Self::at_offset(0)),
            "Etc/UTC" => Some(Self::Fixed(0, OffsetPrefix("Etc/UTC"))),
            _ => ["UTC", "GMT", "UT", ""].into_iter().find_map(with_prefix),
        };
        fixed.or_else(|| name.parse().ok().map(Self::Region)).ok_or_else(|| {
            let message = format!(
                "'{name}' is no time zone. Give a region such as 'Europe/Paris' or an offset such as '+01:00'."
            );
            SparkError::new("INVALID_TIMEZONE", message)
        })
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Fixed(0, OffsetPrefix(name)) if !name.is_empty() => f.write_str(name),
            Self::Region(region) => f.write_str(region.name()),
            Self::Fixed(offset, OffsetPrefix(prefix)) => {
                let (sign, seconds) = (if offset < 0 { '-' } else { '+' }, offset.abs());
                write!(f, "{prefix}{sign}{:02}:{:02}", seconds / 3600, seconds / 60 % 60)?;
                if seconds % 60 == 0 { Ok(()) } else { write!(f, ":{:02}", seconds % 60) }
            }
        }
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.to_string()
    }
}

impl TryFrom<String> for Zone {
    type Error = SparkError;

    fn try_from(name: String) -> Result<Self, SparkError> {
        name.parse()
    }
}

#[cfg(test)]
mod tests {

    use super::Zone;
    use crate::testing::eval;
    use crate::{parse, text};

    #[test]
    fn a_time_that_the_clocks_skip_moves_forward() {
        let zone: Zone = "America/New_York".parse().unwrap();
        let instant = parse::timestamp("2021-03-14 02:30:00", zone).unwrap();
        assert_eq!(
            text::written(|out| text::timestamp(out, zone.local(instant))),
            "2021-03-14 03:30:00"
        );
    }

    #[test]
    fn daylight_saving_goes_on_after_2099() {
        let in_chicago = |time: &str| eval!("from_utc_timestamp", time, "America/Chicago");
        assert_eq!(in_chicago("2100-03-14 07:59:59"), "2100-03-14 01:59:59");
        assert_eq!(in_chicago("2100-03-14 08:00:00"), "2100-03-14 03:00:00");
        assert_eq!(in_chicago("9999-11-07 07:00:00"), "9999-11-07 01:00:00");
    }

    #[test]
    fn javas_abbreviations_name_zones() {
        assert_eq!(eval!("from_utc_timestamp", "2025-01-01", "VST"), "2025-01-01 07:00:00");
        assert_eq!(eval!("from_utc_timestamp", "2025-01-01", "NST"), "2025-01-01 13:00:00");
        assert_eq!(eval!("from_utc_timestamp", "1900-07-01", "EST"), "1900-06-30 19:00:00");
    }

    #[test]
    fn irelands_summer_is_its_daylight_saving_time() {
        let zone: Zone = "Europe/Dublin".parse().unwrap();
        let saves = |date| zone.saves_daylight(parse::timestamp(date, zone).unwrap());
        assert_eq!((saves("2025-01-01"), saves("2025-07-01")), (false, true));
    }
}
