//! When a schedule's runs are due.

use chrono::DateTime;
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, Seconds};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::error::Invalid;
use crate::scheduled::ScheduleSpec;

/// The times at which a schedule starts runs.
pub enum Timetable {
    /// At a fixed interval, from `@every`.
    Every(SignedDuration),
    /// Whenever the cron expression matches the time in this zone.
    Cron(Box<Cron>, Tz),
}

impl Timetable {
    /// Reads `schedule` and `timeZone`. Fails, naming the field, if either is malformed.
    pub fn of(spec: &ScheduleSpec) -> Result<Self, Invalid> {
        Self::parse(&spec.schedule, spec.time_zone.as_deref().unwrap_or_default())
    }

    fn parse(schedule: &str, zone: &str) -> Result<Self, Invalid> {
        let invalid = |reason: String| Invalid::field("spec.schedule", reason);
        let schedule = schedule.trim();
        let with_zone = ["CRON_TZ=", "TZ="].iter().find_map(|key| schedule.strip_prefix(key));
        let (field, (zone, schedule)) = match with_zone {
            Some(rest) => ("spec.schedule", rest.split_once(' ').unwrap_or((rest, ""))),
            None => ("spec.timeZone", (zone, schedule)),
        };
        let zone = match zone {
            "" | "Local" => Tz::UTC,
            name => (name.parse())
                .map_err(|_| Invalid::field(field, format!("{name} is no IANA time zone")))?,
        };
        if let Some(span) = schedule.trim().strip_prefix("@every ") {
            let span = span.trim().parse().ok().filter(|span: &SignedDuration| span.as_secs() > 0);
            let expected = || invalid("@every takes a span of 1s or more, such as 1h30m".into());
            return span.map(Self::Every).ok_or_else(expected);
        }
        let parser = CronParser::builder().seconds(Seconds::Disallowed).sloppy_ranges(true).build();
        let cron = parser.parse(&schedule.replace("@midnight", "@daily"));
        Ok(Self::Cron(cron.map_err(|cause| invalid(cause.to_string()))?.into(), zone))
    }

    /// The first whole second after `time` at which a run is due. Fails if there is none, as for 30
    /// February.
    pub fn next_after(&self, time: Timestamp) -> Result<Timestamp, Invalid> {
        let second = time.as_second();
        let next = match self {
            Self::Every(span) => second.checked_add(span.as_secs()),
            Self::Cron(cron, zone) => DateTime::from_timestamp(second, 0)
                .and_then(|time| cron.find_next_occurrence(&time.with_timezone(zone), false).ok())
                .map(|next| next.timestamp()),
        };
        let next = next.and_then(|next| Timestamp::from_second(next).ok());
        next.ok_or_else(|| Invalid::field("spec.schedule", "that time never comes"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(schedule: &str, zone: &str) -> Result<String, Invalid> {
        let saturday = "2026-03-28T10:07:30.5Z".parse().unwrap();
        Ok(Timetable::parse(schedule, zone)?.next_after(saturday)?.to_string())
    }

    #[test]
    fn schedules_are_read_as_kubeflow_reads_them() {
        for (schedule, zone, expected) in [
            ("*/15 * * * *", "", "2026-03-28T10:15:00Z"),
            ("5/20 * * * ?", "", "2026-03-28T10:25:00Z"),
            ("@every 1h30m", "", "2026-03-28T11:37:30Z"),
            ("@midnight", "Asia/Tokyo", "2026-03-28T15:00:00Z"),
            // Summer time begins in between.
            ("CRON_TZ=Europe/Paris 0 9 * * *", "Asia/Tokyo", "2026-03-29T07:00:00Z"),
            // Either day will do.
            ("0 0 15 * MON", "Local", "2026-03-30T00:00:00Z"),
        ] {
            assert_eq!(next(schedule, zone).unwrap(), expected, "{schedule}");
        }
    }

    #[test]
    fn a_bad_schedule_or_zone_is_named() {
        for schedule in ["", "* * * * * *", "61 * * * *", "@every 0s", "0 0 30 2 *", "TZ=Mars"] {
            let message = next(schedule, "").unwrap_err().to_string();
            assert!(message.starts_with("spec.schedule: "), "{schedule}: {message}");
        }
        assert!(next("@daily", "Mars").unwrap_err().to_string().starts_with("spec.timeZone: "));
    }
}
