//! Durations, sizes, times and schedules read back as they are written, and a schedule moves forward.

#![no_main]

use baton_config::{
    Schedule, fill_secret_names, format_duration, format_size, parse_duration, parse_size, secret_names,
};
use baton_protocol::Time;

const ZONES: [&str; 3] = ["UTC", "Europe/Berlin", "Australia/Lord_Howe"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(duration) = parse_duration(text) {
        assert_eq!(parse_duration(&format_duration(duration)).unwrap().as_millis(), duration.as_millis());
    }
    if let Some(size) = parse_size(text) {
        assert_eq!(parse_size(&format_size(size)), Some(size / 1024 * 1024));
    }
    if let Ok(time) = text.parse::<Time>()
        && (0..253_402_300_800_000).contains(&time.millis())
    {
        assert_eq!(time.to_string().parse(), Ok(Time::from_millis(time.millis() / 1000 * 1000)));
    }
    if secret_names(text).is_empty() {
        assert_eq!(fill_secret_names(text, |_| unreachable!()), text);
    }

    let zone = Some(ZONES[text.len() % ZONES.len()]);
    for schedule in [Schedule::cron(text, zone), Schedule::once(text, zone)].into_iter().flatten() {
        assert_eq!(serde_json::from_value::<Schedule>(serde_json::json!(schedule)).unwrap(), schedule);
        assert!(!schedule.to_string().is_empty() && schedule.most_per_day() > 0);
        // Hours before Berlin's clocks go forward.
        let now: Time = "2027-03-27T22:00:00Z".parse().unwrap();
        let times = std::iter::successors(Some(now), |time| schedule.next_after(*time)).take(4);
        assert!(times.is_sorted_by(|earlier, later| earlier < later));
    }
});
