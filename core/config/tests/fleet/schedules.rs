//! Schedules, across weekends and clock changes.

use std::time::Duration;

use baton_config::Schedule;
use baton_protocol::Time;
use serde_json::json;

const NEW_YORK: Option<&str> = Some("America/New_York");

#[track_caller]
fn assert_next(schedule: Result<Schedule, String>, from: &str, expected: &[&str]) {
    let schedule = schedule.expect("a valid schedule");
    let times = std::iter::successors(from.parse().ok(), |time| schedule.next_after(*time));
    let times: Vec<_> = times.skip(1).take(expected.len()).collect();
    assert_eq!(times, expected.iter().map(|time| time.parse().expect("a time")).collect::<Vec<Time>>());
}

#[test]
fn weekdays_are_monday_to_friday() {
    let weekdays = || Schedule::cron("0 13 * * 1-5", None);
    assert_next(weekdays(), "2026-12-25T12:59:59.999Z", &["2026-12-25T13:00:00Z", "2026-12-28T13:00:00Z"]);
    assert_next(weekdays(), "2026-12-25T13:00:00.001Z", &["2026-12-28T13:00:00Z"]);
}

#[test]
fn either_day_field_may_match() {
    let times = ["2026-12-27T00:00:00Z", "2027-01-01T00:00:00Z", "2027-01-03T00:00:00Z"];
    assert_next(Schedule::cron("0 0 1 * 7", None), "2026-12-25T00:00:00Z", &times);
}

#[test]
fn a_time_that_the_clocks_skip_runs_once_when_the_gap_ends() {
    let (from, three) = ("2027-03-14T00:00:00-05:00", "2027-03-14T03:00:00-04:00");
    assert_next(Schedule::cron("30 2 * * *", NEW_YORK), from, &[three, "2027-03-15T02:30:00-04:00"]);
    assert_next(Schedule::cron("0,30 2 * * *", NEW_YORK), from, &[three, "2027-03-15T02:00:00-04:00"]);
    assert_next(Schedule::once("2027-03-14 02:30", NEW_YORK), from, &[three]);
}

#[test]
fn a_time_that_the_clocks_repeat_runs_once() {
    let (from, first) = ("2027-11-07T04:00:00Z", "2027-11-07T05:30:00Z");
    assert_next(Schedule::cron("30 1 * * *", NEW_YORK), from, &[first, "2027-11-08T06:30:00Z"]);
    assert_next(Schedule::cron("30 1 * * *", NEW_YORK), "2027-11-07T06:10:00Z", &["2027-11-08T06:30:00Z"]);
    assert_next(Schedule::cron("30 1,9 * * *", NEW_YORK), from, &[first, "2027-11-07T14:30:00Z"]);
    assert_next(Schedule::once("2027-11-07T01:30", NEW_YORK), from, &[first]);
}

#[test]
fn an_hourly_schedule_keeps_its_pace_through_a_clock_change() {
    let times = ["2027-11-07T05:30:00Z", "2027-11-07T06:30:00Z", "2027-11-07T07:30:00Z"];
    assert_next(Schedule::cron("30 * * * *", NEW_YORK), "2027-11-07T05:00:00Z", &times);
}

#[test]
fn an_interval_does_not_depend_on_when_it_is_asked() {
    for from in ["2027-01-01T00:00:00Z", "2027-01-01T05:59:59Z"] {
        let every = Schedule::every(Duration::from_secs(6 * 3600));
        assert_next(every, from, &["2027-01-01T06:00:00Z", "2027-01-01T12:00:00Z"]);
    }
}

#[test]
fn each_kind_is_stored_in_a_fixed_form_and_shown_in_words() {
    for (schedule, stored, words, most) in [
        (
            Schedule::cron(" 0  9 * * * ", Some("europe/berlin")),
            json!({ "cron": "0 9 * * *", "timezone": "Europe/Berlin" }),
            "at 09:00 (Europe/Berlin)",
            1,
        ),
        (
            Schedule::cron("*/15 * * * *", None),
            json!({ "cron": "*/15 * * * *", "timezone": "UTC" }),
            "every 15 minutes (UTC)",
            96,
        ),
        (Schedule::every(Duration::from_secs(7 * 3600)), json!({ "every": "7h" }), "every 7h", 4),
        (
            Schedule::once("2027/01/31 09:00", NEW_YORK),
            json!({ "at": "2027-01-31T14:00:00Z", "timezone": "America/New_York" }),
            "once, on 2027-01-31 at 09:00 (America/New_York)",
            1,
        ),
    ] {
        let schedule = schedule.unwrap();
        assert_eq!(
            (json!(schedule), schedule.to_string(), schedule.most_per_day()),
            (stored.clone(), words.into(), most)
        );
        assert_eq!(serde_json::from_value::<Schedule>(stored).unwrap(), schedule);
        assert_eq!(schedule.next_after(Time::from_millis(i64::MAX)), None);
    }
}

#[test]
fn a_bad_schedule_is_refused_with_its_position() {
    for (schedule, words) in [
        (Schedule::cron("0  24 * * *", None), "at column 4: field 2, the hour, cannot be `24`"),
        (Schedule::cron("0 9 * * 語", None), "at column 9: field 5"),
        (Schedule::cron("*/0 * * * *", None), "field 1"),
        (Schedule::cron("0 0 9 * * *", None), "this one has 6"),
        (Schedule::cron("@reboot", None), "this one has 1"),
        (Schedule::cron("0 0 30 2 *", None), "never fires"),
        (Schedule::cron("0 9 * * *", Some("Berlin")), "did you mean `Europe/Berlin`?"),
        (Schedule::every(Duration::from_secs(59)), "from 1m"),
        (Schedule::once("2027-02-30 09:00", None), "not a time"),
    ] {
        assert!(schedule.as_ref().is_err_and(|fault| fault.contains(words)), "{words}: {schedule:?}");
    }
    assert_next(Schedule::cron("0 0 29 2 *", None), "2027-01-01T00:00:00Z", &["2028-02-29T00:00:00Z"]);
}

/// Models write cron expressions, so no field may panic or give a time that is not later.
#[test]
fn any_field_is_refused_or_fires_later() {
    let pieces = ["", "*", "0", "5", "31", "65535", "-", "/", ",", "L", "W", "#", "?", "+", "SUN", "ß"];
    let now = "2027-03-14T06:59:59Z".parse().unwrap();
    for index in 0..5 {
        for (a, b, c) in
            pieces.iter().flat_map(|a| pieces.iter().flat_map(move |b| pieces.map(|c| (a, b, c))))
        {
            let source = format!("{}{a}{b}{c}{}", "* ".repeat(index), " *".repeat(4 - index));
            if let Ok(schedule) = Schedule::cron(&source, NEW_YORK) {
                assert!(schedule.next_after(now).is_some_and(|next| next > now), "{source}: {schedule}");
                assert!(schedule.to_string().ends_with("(America/New_York)"));
            }
        }
    }
}
