//! When a routine is due.

mod cron;

use std::fmt;
use std::time::Duration;

use baton_protocol::Time;
use chrono::DateTime;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use self::cron::Cron;
use crate::Zone;
use crate::parse_duration;
use crate::problem::excerpt;
use crate::units::{MAX_DURATION, format_duration};

const DAY_SECONDS: u32 = 86_400;

/// Stored in the keys that a bot's file uses: `{"cron", "timezone"}`, `{"every"}` or `{"at", "timezone"}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Schedule(Kind);

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Cron(Box<Cron>, Tz),
    Every(Duration),
    Once(Time, Tz),
}

impl Schedule {
    /// Five fields, read in `zone` or else UTC. One that can never fire is refused.
    pub fn cron(expression: &str, zone: Option<&str>) -> Result<Self, String> {
        Ok(Self(Kind::Cron(Cron::parse(expression)?.into(), time_zone(zone)?)))
    }

    /// Due at each multiple of `interval` since 1970, so that a restart does not shift it.
    pub fn every(interval: Duration) -> Result<Self, String> {
        if !(Duration::from_secs(60)..=MAX_DURATION).contains(&interval) || interval.subsec_nanos() != 0 {
            return Err("an interval is from 1m to 3650d, in whole seconds".to_owned());
        }
        Ok(Self(Kind::Every(interval)))
    }

    /// `text` is RFC 3339, or a local time in `zone` or else UTC.
    pub fn once(text: &str, zone: Option<&str>) -> Result<Self, String> {
        let (text, zone) = (text.trim(), time_zone(zone)?);
        // The years that RFC 3339 can hold in any zone, since that is how it is stored.
        let seconds = Zone(zone).read(text).map(|time| time.millis().div_euclid(1000));
        let seconds = seconds.filter(|seconds| (0..253_402_000_000).contains(seconds));
        let seconds = seconds.ok_or_else(|| {
            format!("`{}` is not a time such as 2027-01-31 09:00 or 2027-01-31T09:00:00+01:00", excerpt(text))
        })?;
        Ok(Self(Kind::Once(Time::from_millis(seconds * 1000), zone)))
    }

    /// The first due time that is later than `time`.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        match &self.0 {
            Kind::Cron(cron, zone) => cron.next_after(time, *zone),
            Kind::Every(interval) => {
                let step = i64::try_from(interval.as_millis()).ok()?;
                (time.millis().div_euclid(step) + 1).checked_mul(step).map(Time::from_millis)
            }
            Kind::Once(due, _) => (*due > time).then_some(*due),
        }
    }

    /// The most runs in a day of 24 hours.
    pub fn most_per_day(&self) -> u32 {
        match &self.0 {
            Kind::Cron(cron, _) => cron.most_per_day(),
            Kind::Every(interval) => {
                u32::try_from(interval.as_secs()).map_or(1, |step| DAY_SECONDS.div_ceil(step))
            }
            Kind::Once(..) => 1,
        }
    }
}

fn time_zone(name: Option<&str>) -> Result<Tz, String> {
    Ok(name.map(str::parse::<Zone>).transpose()?.unwrap_or_default().0)
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match &self.0 {
            Kind::Cron(cron, zone) => format!("{} ({zone})", cron.describe()),
            Kind::Every(interval) => format!("every {}", format_duration(*interval)),
            Kind::Once(due, zone) => {
                let local =
                    DateTime::from_timestamp_millis(due.millis()).unwrap_or_default().with_timezone(zone);
                let local = local.naive_local().to_string();
                format!(
                    "once, on {} ({zone})",
                    local.strip_suffix(":00").unwrap_or(&local).replace(' ', " at ")
                )
            }
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Cron { cron: String, timezone: Option<String> },
    Every { every: String },
    Once { at: String, timezone: Option<String> },
}

impl From<Schedule> for Stored {
    fn from(schedule: Schedule) -> Self {
        match schedule.0 {
            Kind::Cron(cron, zone) => Self::Cron { cron: cron.source, timezone: Some(zone.to_string()) },
            Kind::Every(interval) => Self::Every { every: format_duration(interval) },
            Kind::Once(due, zone) => Self::Once { at: due.to_string(), timezone: Some(zone.to_string()) },
        }
    }
}

impl TryFrom<Stored> for Schedule {
    type Error = String;

    fn try_from(stored: Stored) -> Result<Self, String> {
        match stored {
            Stored::Cron { cron, timezone } => Self::cron(&cron, timezone.as_deref()),
            Stored::Every { every } => {
                Self::every(parse_duration(&every).map_err(|error| error.to_string())?)
            }
            Stored::Once { at, timezone } => Self::once(&at, timezone.as_deref()),
        }
    }
}
