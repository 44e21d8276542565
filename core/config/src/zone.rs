//! Times as people read and write them where they live.

use std::fmt;
use std::str::FromStr;

use baton_protocol::Time;
use chrono::{DateTime, Datelike, NaiveDateTime, SecondsFormat, TimeDelta, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};
use serde::{Deserialize, Serialize};

use crate::problem::excerpt;

/// Dates with the day or the month first are left out, since they cannot be told apart.
const LOCAL_FORMS: [&str; 2] = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// The default is UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(pub(crate) Tz);

/// An instant in a zone. It is written as RFC 3339, with the zone's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalTime {
    pub time: Time,
    pub zone: Zone,
}

impl Zone {
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    pub fn at(self, time: Time) -> LocalTime {
        LocalTime { time, zone: self }
    }

    /// RFC 3339, or a time on this zone's clocks. As with cron, one that the clocks repeat is its first
    /// coming, and one that they skip is the end of the gap.
    pub fn read(self, text: &str) -> Option<Time> {
        if let Ok(time) = text.trim().parse() {
            return Some(time);
        }
        let plain = text.trim().replace('/', "-").replace('T', " ");
        let time = LOCAL_FORMS.iter().find_map(|form| NaiveDateTime::parse_from_str(&plain, form).ok())?;
        let mut minutes =
            (0..=24 * 60).filter_map(|minutes| time.checked_add_signed(TimeDelta::minutes(minutes)));
        let found = minutes.find_map(|time| self.0.from_local_datetime(&time).earliest())?;
        Some(Time::from_millis(found.timestamp_millis()))
    }
}

impl LocalTime {
    /// Another instant, in the same zone.
    #[must_use]
    pub fn with(self, time: Time) -> Self {
        Self { time, ..self }
    }

    /// With what a model needs to work out "tomorrow at 9" or "next Friday".
    pub fn in_full(self) -> String {
        let day = self.on_clocks().map_or(0, |time| time.weekday().num_days_from_monday());
        let weekday = WEEKDAYS.get(day as usize).unwrap_or(&"");
        if self.zone == Zone::default() {
            format!("{self}, {weekday}")
        } else {
            format!("{self}, {weekday}, {}", self.zone.name())
        }
    }

    fn on_clocks(self) -> Option<DateTime<Tz>> {
        Some(DateTime::from_timestamp_millis(self.time.millis())?.with_timezone(&self.zone.0))
    }
}

impl fmt::Display for LocalTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.on_clocks() {
            Some(time) => f.pad(&time.to_rfc3339_opts(SecondsFormat::Secs, true)),
            None => self.time.fmt(f),
        }
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.trim();
        let any_case = || TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(name));
        name.parse().ok().or_else(any_case).map(Self).ok_or_else(|| {
            let wanted = excerpt(name).to_lowercase().replace(' ', "_");
            let is_near = |zone: &&str| {
                let zone = zone.to_lowercase();
                zone.rsplit('/').next() == Some(&wanted)
                    || strsim::osa_distance(&zone, &wanted) <= zone.len() / 6
            };
            match TZ_VARIANTS.iter().map(|zone| zone.name()).find(is_near) {
                Some(zone) => format!("`{}` is not a time zone; did you mean `{zone}`?", excerpt(name)),
                None => format!("`{}` is not a time zone such as Europe/Berlin or UTC", excerpt(name)),
            }
        })
    }
}

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.name().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_without_an_offset_is_read_on_the_zones_clocks() {
        let berlin: Zone = "europe/berlin".parse().unwrap();
        for (written, meant) in [
            ("2027-03-04T09:00", "2027-03-04T09:00:00+01:00"),
            ("2027/03/04 09:00", "2027-03-04T09:00:00+01:00"),
            ("2027/7/4 9:00:30", "2027-07-04T09:00:30+02:00"),
            ("2027-03-04T09:00:00Z", "2027-03-04T10:00:00+01:00"),
            ("2027-03-28 02:30", "2027-03-28T03:00:00+02:00"),
        ] {
            assert_eq!(berlin.at(berlin.read(written).unwrap()).to_string(), meant);
        }
        assert_eq!(berlin.read("03/04/2027 09:00").filter(|time| time.millis() > 0), None);
    }

    #[test]
    fn the_weekday_is_the_zones_own() {
        let late = "2027-01-03T18:00:00Z".parse().unwrap();
        assert_eq!(Zone::default().at(late).in_full(), "2027-01-03T18:00:00Z, Sunday");
        let bangkok: Zone = "Asia/Bangkok".parse().unwrap();
        assert_eq!(bangkok.at(late).in_full(), "2027-01-04T01:00:00+07:00, Monday, Asia/Bangkok");
    }
}
