//! The days, months and years that a question names, on the asker's own clocks.

use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use baton_config::LocalTime;
use baton_protocol::Time;
use regex::{Captures, Regex};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// People tell of a thing for some days after it.
const AFTERWARDS: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// A date without a year may be in any of these.
const YEARS_BACK: i32 = 10;
const DATES: usize = 4;
/// In English, German and Spanish.
const MONTHS: [&str; 12] = [
    "january|januar|enero",
    "february|februar|febrero",
    "march|märz|marzo",
    "april|abril",
    "may|mai|mayo",
    "june|juni|junio",
    "july|juli|julio",
    "august|agosto",
    "september|septiembre",
    "october|oktober|octubre",
    "november|noviembre",
    "december|dezember|diciembre",
];
/// Each with the days before today at which it begins, and how many it lasts.
const RELATIVE: [(&str, u32, u32); 4] = [
    ("today|heute|hoy|今天|今日", 0, 1),
    ("yesterday|gestern|ayer|昨天|昨日", 1, 1),
    ("last week|letzte woche|semana pasada|上周|先週", 14, 14),
    ("last month|letzten monat|mes pasado|上个月|先月", 62, 62),
];

/// Each has the groups `year`, `month`, and `day` or `later_day`, or some of them.
static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let (day, ending) = ("[0-3]?[0-9]", r"(?:st|nd|rd|th|\.)?");
    let in_words = format!(
        r"(?<in>\bin )?(?:\b(?<day>{day}){ending} (?:of |de )?)?\b(?<month>{})\b(?: (?<later_day>{day}){ending}\b)?(?:,? (?:of |de )?(?<year>[0-9]{{4}}))?",
        MONTHS.join("|")
    );
    let forms = [
        r"(?<year>[0-9]{4})-(?<month>[0-9]{2})(?:-(?<day>[0-9]{2}))?",
        r"(?:(?<year>[0-9]{4})年)?(?<month>[0-9]{1,2})月(?:(?<day>[0-9]{1,2})[日号])?",
        &in_words,
        r"\b(?<year>20[0-9]{2})(?:\b|年)",
    ];
    forms.into_iter().flat_map(Regex::new).collect()
});

pub(super) struct Periods(Vec<Range<Time>>);

impl Periods {
    pub fn named_in(question: &str, now: LocalTime) -> Self {
        let question = question.to_lowercase();
        let dates = |form: &Regex| -> Vec<Range<Time>> {
            form.captures_iter(&question)
                .take(DATES)
                .flat_map(|date| spans(&date, now).unwrap_or_default())
                .collect()
        };
        let mut periods = FORMS.iter().map(dates).find(|found| !found.is_empty()).unwrap_or_default();
        let today = now.to_string().get(..10).and_then(|date| now.zone.read(&format!("{date} 00:00")));
        for (words, back, days) in RELATIVE {
            let start = today
                .filter(|_| words.split('|').any(|word| question.contains(word)))
                .map(|it| it - DAY * back);
            periods.extend(start.map(|start| start..start + DAY * days));
        }
        Self(periods)
    }

    /// From 0 to 1.
    pub fn nearness(&self, time: Time) -> f32 {
        let to = |period: &Range<Time>| match time {
            _ if period.contains(&time) => 1.0,
            _ if (period.end..period.end + AFTERWARDS).contains(&time) => 0.5,
            _ => 0.0,
        };
        self.0.iter().map(to).fold(0.0, f32::max)
    }
}

fn spans(date: &Captures<'_>, now: LocalTime) -> Option<Vec<Range<Time>>> {
    let number = |group: &str| date.name(group)?.as_str().parse::<i32>().ok();
    let name = date.name("month").map(|month| month.as_str());
    let named = (1..).zip(MONTHS).find(|(_, names)| names.split('|').any(|it| Some(it) == name));
    let (month, day) =
        (number("month").or(named.map(|(month, _)| month)), number("day").or(number("later_day")));
    // These two are verbs as well.
    if matches!(name, Some("may" | "march")) && date.get_match().as_str().len() == name?.len() {
        return None;
    }
    let this_year: i32 = now.to_string().get(..4)?.parse().ok()?;
    let start = |year: i32, month: i32, day: i32| now.zone.read(&format!("{year}-{month:02}-{day:02} 00:00"));
    let in_year = |year| match (month, day) {
        (Some(month), Some(day)) => start(year, month, day).map(|start| start..start + DAY),
        (Some(month), None) => Some(start(year, month, 1)?..start(year + month / 12, month % 12 + 1, 1)?),
        (None, _) => Some(start(year, 1, 1)?..start(year + 1, 1, 1)?),
    };
    let years = number("year").map_or(this_year - YEARS_BACK..=this_year, |year| year..=year);
    Some(years.filter_map(in_year).collect())
}

#[cfg(test)]
mod tests {
    use baton_config::Zone;

    use super::*;

    fn nearness(question: &str, date: &str) -> f32 {
        let at = |date: &str| Zone::default().read(&format!("{date} 12:00")).unwrap();
        Periods::named_in(question, Zone::default().at(at("2027-01-04"))).nearness(at(date))
    }

    #[test]
    fn a_day_is_read_in_each_form() {
        for day in [
            "on 12 May 2025",
            "May 12th, 2025",
            "the 12th of May",
            "2025-05-12",
            "am 12. Mai",
            "12 de mayo de 2025",
            "2025年5月12日に",
        ] {
            let found =
                ["2025-05-11", "2025-05-12", "2025-05-15", "2025-05-25"].map(|date| nearness(day, date));
            assert_eq!(found, [0.0, 1.0, 0.5, 0.0], "{day}");
        }
    }

    #[test]
    fn so_are_months_years_and_words_for_the_days_before() {
        for (question, within, without) in [
            ("in December 2025", "2025-12-31", "2026-12-31"),
            ("in May", "2024-05-31", "2024-04-30"),
            ("during 2025", "2025-01-01", "2024-12-31"),
            ("what was said yesterday", "2027-01-03", "2027-01-02"),
        ] {
            assert_eq!((nearness(question, within), nearness(question, without)), (1.0, 0.0), "{question}");
        }
        assert_eq!(nearness("May I see 9999-99-99?", "2026-05-12"), 0.0);
    }
}
