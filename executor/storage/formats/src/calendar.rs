//! Dates and times in files that count by the hybrid calendar, as Spark 2 and Hive do.
//!
//! That calendar is Julian until 4 October 1582, and gives each zone its modern standard offset
//! until 1900. Rebasing changes a count so that the date and the clock time stay the same.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Date32Array, TimestampMicrosecondArray};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use datafusion_common::Result;
use firesteel_functions::{Context, SparkError, Zone};
use firesteel_settings::{Setting, Settings};
use serde::{Deserialize, Serialize};

use firesteel_storage::error::invalid_setting;

/// The key by which Spark knows that a file says which calendar it has.
pub const VERSION_KEY: &str = "org.apache.spark.version";
/// Marks a file whose dates and timestamps are hybrid.
pub const HYBRID_KEY: &str = "org.apache.spark.legacyDateTime";
/// Marks a Parquet file whose `INT96` timestamps are hybrid.
pub const HYBRID_INT96_KEY: &str = "org.apache.spark.legacyINT96";
const ZONE_KEY: &str = "org.apache.spark.timeZone";

/// In microseconds.
pub const DAY: i64 = 86_400_000_000;
/// 15 October 1582, from which the calendars agree on dates.
pub const FIRST_SHARED_DATE: i32 = -141_427;
/// The start of 1900, from which they agree on instants.
pub const FIRST_SHARED_INSTANT: i64 = -25_567 * DAY;
/// 1 March of the year 0 in each calendar.
const JULIAN_START: i64 = -719_470;
const GREGORIAN_START: i64 = -719_468;

/// What a program asks for old dates and times.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RebaseMode {
    #[default]
    Corrected,
    Legacy,
    Exception,
}

impl FromStr for RebaseMode {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_uppercase().as_str() {
            "CORRECTED" => Ok(Self::Corrected),
            "LEGACY" => Ok(Self::Legacy),
            "EXCEPTION" => Ok(Self::Exception),
            _ => Err("expected CORRECTED, LEGACY or EXCEPTION"),
        }
    }
}

impl RebaseMode {
    /// As the setting says.
    pub fn of(settings: &Settings, setting: Setting<String>) -> Result<Self> {
        settings.value_as(setting, str::parse).map_err(invalid_setting)
    }

    /// The calendar that this mode means for a program in `zone`.
    pub fn calendar(self, zone: Zone) -> Calendar {
        match self {
            Self::Corrected => Calendar::Gregorian,
            Self::Legacy => Calendar::Hybrid(zone),
            Self::Exception => Calendar::Undecided,
        }
    }
}

/// The zone in which Spark's JVM would run. Spark takes it for files that name no zone.
pub fn machine_zone() -> Result<Zone> {
    Ok(Context::new(&Settings::default()).map_err(invalid_setting)?.zone)
}

/// How a file counts its dates and instants.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Calendar {
    /// As the engine does.
    #[default]
    Gregorian,
    /// With the zone of the program that wrote it.
    Hybrid(Zone),
    /// A value on which the two would differ is an error.
    Undecided,
}

impl Calendar {
    /// The calendar that a file's keys give, or `usual` if Spark did not write the file.
    ///
    /// `marker` is [`HYBRID_KEY`] or [`HYBRID_INT96_KEY`].
    pub fn of_file<'a>(
        key: impl Fn(&str) -> Option<&'a str>,
        marker: &str,
        usual: RebaseMode,
        machine_zone: Zone,
    ) -> Self {
        let first_gregorian = if marker == HYBRID_INT96_KEY { "3.1.0" } else { "3.0.0" };
        let mode = match key(VERSION_KEY) {
            Some(version) if version < first_gregorian || key(marker).is_some() => {
                RebaseMode::Legacy
            }
            Some(_) => RebaseMode::Corrected,
            None => usual,
        };
        mode.calendar(key(ZONE_KEY).map_or(machine_zone, java_zone))
    }

    /// The keys, beside [`VERSION_KEY`], by which [`Self::of_file`] finds this calendar again.
    pub fn keys(self, marker: &'static str) -> Vec<(&'static str, String)> {
        match self {
            Self::Hybrid(zone) => vec![(marker, String::new()), (ZONE_KEY, zone.to_string())],
            _ => Vec::new(),
        }
    }

    /// An array that has no parts, with any dates or instants in it converted for a file.
    pub fn for_file(self, leaf: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        Ok(match leaf.data_type() {
            DataType::Date32 => Arc::new(self.dates(leaf.as_primitive(), Rebase::ToFile)?),
            DataType::Timestamp(_, Some(_)) => {
                Arc::new(self.instants(leaf.as_primitive(), Rebase::ToFile)?)
            }
            _ => Arc::clone(leaf),
        })
    }

    /// The dates, converted from a file or for one.
    pub fn dates(self, dates: &Date32Array, way: Rebase) -> Result<Date32Array, ArrowError> {
        match self {
            Self::Gregorian => Ok(dates.clone()),
            Self::Hybrid(_) => {
                dates.try_unary(|date| way.date(date.into()).try_into().map_err(|_| out_of_range()))
            }
            Self::Undecided => dates.try_unary(|date| way.check(date, FIRST_SHARED_DATE)),
        }
    }

    /// The instants, converted from a file or for one.
    pub fn instants(
        self,
        instants: &TimestampMicrosecondArray,
        way: Rebase,
    ) -> Result<TimestampMicrosecondArray, ArrowError> {
        let converted: TimestampMicrosecondArray = match self {
            Self::Gregorian => return Ok(instants.clone()),
            Self::Hybrid(zone) => {
                let zone = HybridZone::new(zone);
                instants.try_unary(|instant| zone.rebase(instant, way).ok_or_else(out_of_range))?
            }
            Self::Undecided => {
                instants.try_unary(|instant| way.check(instant, FIRST_SHARED_INSTANT))?
            }
        };
        Ok(converted.with_timezone_opt(instants.timezone()))
    }
}

/// As `java.util.TimeZone` reads a name: one that it does not know is UTC.
pub fn java_zone(name: &str) -> Zone {
    name.parse().unwrap_or(Zone::UTC)
}

/// The error for a value that the engine's types cannot hold.
pub fn out_of_range() -> ArrowError {
    ArrowError::CastError("a date or a timestamp is out of range".to_owned())
}

/// Which way values are converted.
#[derive(Clone, Copy)]
pub enum Rebase {
    FromFile,
    ToFile,
}

impl Rebase {
    fn date(self, date: i64) -> i64 {
        // The leap days that only the Julian calendar has, since the two agreed in the third century.
        let extra_days = |century: i64| century - century.div_euclid(4) - 2;
        match self {
            _ if date >= FIRST_SHARED_DATE.into() => date,
            Self::FromFile => date - extra_days((date - JULIAN_START).div_euclid(36_525)),
            Self::ToFile => {
                let century = (4 * (date - GREGORIAN_START) + 3).div_euclid(146_097);
                // The ten days that the reform left out become the first after it.
                (date + extra_days(century)).min(FIRST_SHARED_DATE.into())
            }
        }
    }

    /// A date with a clock time, in the other calendar. `None` if that is out of range.
    pub fn local_time(self, time: i64) -> Option<i64> {
        let date = time.div_euclid(DAY);
        time.checked_add((self.date(date) - date) * DAY)
    }

    fn check<T: PartialOrd>(self, value: T, first_shared: T) -> Result<T, ArrowError> {
        if value >= first_shared {
            return Ok(value);
        }
        let (condition, work, setting) = match self {
            Self::FromFile => {
                ("INCONSISTENT_BEHAVIOR_CROSS_VERSION.READ_ANCIENT_DATETIME", "read", "InRead")
            }
            Self::ToFile => {
                ("INCONSISTENT_BEHAVIOR_CROSS_VERSION.WRITE_ANCIENT_DATETIME", "write", "InWrite")
            }
        };
        let message = format!(
            "Cannot {work} a date before 1582-10-15 or a timestamp before 1900 while the rebase mode \
             is EXCEPTION. Set the format's datetimeRebaseMode{setting} or int96RebaseMode{setting} \
             to LEGACY for the calendar of Spark 2 and Hive, or else to CORRECTED."
        );
        Err(ArrowError::ExternalError(Box::new(SparkError::new(condition, message))))
    }
}

/// A zone as `java.util.TimeZone` knows it.
#[derive(Clone, Copy)]
pub struct HybridZone {
    zone: Zone,
    /// In microseconds.
    standard_offset: i64,
}

impl HybridZone {
    /// Finds the zone's standard offset, so make one for many values.
    pub fn new(zone: Zone) -> Self {
        // Midwinter of each hemisphere in 2021, when Spark fixed its tables for rebasing.
        let [north, south] = [18_642 * DAY, 18_823 * DAY].map(|time| zone.local(time) - time);
        Self { zone, standard_offset: north.min(south) }
    }

    /// What the clocks show at an instant.
    pub fn local(self, instant: i64) -> i64 {
        match instant < FIRST_SHARED_INSTANT {
            true => instant.saturating_add(self.standard_offset),
            false => self.zone.local(instant),
        }
    }

    fn rebase(self, instant: i64, way: Rebase) -> Option<i64> {
        match way {
            _ if instant >= FIRST_SHARED_INSTANT => Some(instant),
            Rebase::ToFile => {
                way.local_time(self.zone.local(instant))?.checked_sub(self.standard_offset)
            }
            Rebase::FromFile => {
                // Of a clock time that occurs twice, Spark takes the later.
                let local = way.local_time(self.local(instant))?;
                let next_day = local.checked_add(DAY)?;
                let later = local.checked_sub(self.zone.local(next_day) - next_day)?;
                Some(if self.zone.local(later) == local { later } else { self.zone.instant(local) })
            }
        }
    }
}
