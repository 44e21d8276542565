//! Five-field cron expressions.
//!
//! croner reads them. The `cron` crate refuses five fields, runs `1-5` on Sunday, needs both day fields to match, and
//! mishandles both changes of the clocks.

use baton_protocol::Time;
use chrono::{DateTime, Datelike, NaiveDate};
use chrono_tz::Tz;
use croner::Weekday;
use croner::errors::CronError;
use croner::parser::{CronParser, FixedTimeRule};

use crate::filter::position;
use crate::problem::excerpt;

const MAX_LENGTH: usize = 400;
/// Each field's name, and what it takes.
const FIELDS: [(&str, &str); 5] = [
    ("minute", "0-59"),
    ("hour", "0-23"),
    ("day of the month", "1-31"),
    ("month", "1-12 or JAN-DEC"),
    ("day of the week", "0-7 or SUN-SAT"),
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cron {
    pub source: String,
    parsed: croner::Cron,
}

impl Cron {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("a cron expression has at most {MAX_LENGTH} characters"));
        }
        let fields: Vec<_> = text.split_whitespace().collect();
        let source = fields.join(" ");
        let is_nickname = fields.len() == 1 && source.starts_with('@');
        let parsed = match parse(&source) {
            Ok(parsed) if fields.len() == FIELDS.len() || is_nickname => parsed,
            _ if fields.len() != FIELDS.len() => {
                return Err(format!(
                    "a cron expression has 5 fields (minute, hour, day of the month, month, day of the week), \
                     and this one has {}",
                    fields.len()
                ));
            }
            _ => return Err(bad_field(text, &fields)),
        };
        let cron = Self { source, parsed };
        if !cron.has_a_day() || cron.most_per_day() == 0 {
            return Err(format!("`{}` never fires: no date fits its day and month", excerpt(&cron.source)));
        }
        Ok(cron)
    }

    pub fn next_after(&self, time: Time, zone: Tz) -> Option<Time> {
        let start = DateTime::from_timestamp(time.millis().div_euclid(1000), 0)?;
        // croner searches no further, and at chrono's very edge a zone's offset would overflow.
        if !(croner::YEAR_LOWER_LIMIT..croner::YEAR_UPPER_LIMIT).contains(&start.year()) {
            return None;
        }
        let next = self.parsed.find_next_occurrence(&start.with_timezone(&zone), false).ok()?;
        Some(Time::from_millis(next.timestamp_millis()))
    }

    pub fn most_per_day(&self) -> u32 {
        let pattern = &self.parsed.pattern;
        let hours: u32 = (0..24).map(|hour| u32::from(pattern.hour_match(hour).unwrap_or(false))).sum();
        let minutes: u32 =
            (0..60).map(|minute| u32::from(pattern.minute_match(minute).unwrap_or(false))).sum();
        hours * minutes
    }

    pub fn describe(&self) -> String {
        let words = self.parsed.describe().replacen("At every", "Every", 1);
        let mut chars = words.trim_end_matches('.').chars();
        chars.next().map(|first| first.to_ascii_lowercase()).into_iter().chain(chars).collect()
    }

    /// In 28 years every date falls on every day of the week.
    fn has_a_day(&self) -> bool {
        let pattern = &self.parsed.pattern;
        NaiveDate::default().iter_days().take(28 * 366).any(|day| {
            let weekday = Weekday::from_days_from_sunday(day.weekday().num_days_from_sunday());
            pattern.month_match(day.month()).unwrap_or(false)
                && pattern.day_match(day.year(), day.month(), day.day(), weekday).unwrap_or(false)
        })
    }
}

fn parse(expression: &str) -> Result<croner::Cron, CronError> {
    // As in standard cron, `30 1,2 * * *` names fixed times, which a clock change neither skips nor
    // repeats. Sloppy ranges admit the common `0/15`.
    CronParser::builder()
        .fixed_time_rule(FixedTimeRule::NoWildcard)
        .sloppy_ranges(true)
        .build()
        .parse(expression)
}

/// croner does not say which field it refused, so each is tried among stars.
fn bad_field(text: &str, fields: &[&str]) -> String {
    let mut rest = text;
    for (index, (field, (name, range))) in fields.iter().zip(FIELDS).enumerate() {
        rest = rest.trim_start();
        if parse(&format!("{}{field}{}", "* ".repeat(index), " *".repeat(FIELDS.len() - 1 - index))).is_err()
        {
            let at = position(text.strip_suffix(rest).unwrap_or_default());
            return format!(
                "at {at}: field {}, the {name}, cannot be `{}`; it takes {range}, lists, ranges, `*` and `*/N`",
                index + 1,
                excerpt(field)
            );
        }
        rest = rest.strip_prefix(field).unwrap_or(rest);
    }
    "this is not a cron expression such as \"0 9 * * 1-5\"".to_owned()
}
