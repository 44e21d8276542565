//! Durations, sizes, money, shares and rates, as people write them.

use std::time::Duration;

use baton_protocol::{Money, Rate};

/// Far enough for any deadline, and near enough to add to any time without overflow.
pub(crate) const MAX_DURATION: Duration = Duration::from_secs(3650 * 86_400);
const MAX_DOLLARS: f64 = 1e9;
const MAX_BYTES: f64 = 1e15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a duration such as 90s, 10m, 1h30m or 7d, of at most 3650d")]
pub struct InvalidDuration;

/// Reads `90s`, `10m`, `1h30m`, `2 hours` or `7d`, in any letter case.
pub fn parse_duration(text: &str) -> Result<Duration, InvalidDuration> {
    // To humantime, `10M` would be ten months.
    let duration = humantime::parse_duration(&text.trim().to_lowercase());
    duration.ok().filter(|duration| *duration <= MAX_DURATION).ok_or(InvalidDuration)
}

pub fn format_duration(duration: Duration) -> String {
    let millis = duration.as_millis();
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s")];
    let (size, unit) = units.into_iter().find(|(size, _)| millis.is_multiple_of(*size)).unwrap_or((1, "ms"));
    format!("{}{unit}", millis / size)
}

/// Reads `64kB`, `512 MB` or `1.5GiB` as bytes. Each unit is 1,024 of the one before.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let text = text.trim_end_matches('b').trim_end_matches('i');
    let in_unit =
        |(unit, shift): (char, i32)| Some(parse_number(text.strip_suffix(unit)?)? * 2f64.powi(shift));
    let bytes = [('k', 10), ('m', 20), ('g', 30), ('t', 40)].into_iter().find_map(in_unit)?;
    (1024.0..=MAX_BYTES).contains(&bytes).then_some(bytes as u64)
}

pub fn format_size(bytes: u64) -> String {
    let units = [(1 << 30, "GB"), (1 << 20, "MB")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| bytes.is_multiple_of(*size)).unwrap_or((1 << 10, "kB"));
    format!("{}{unit}", bytes / size)
}

/// A finite number that is not negative. Commas are refused: `1,500` has two readings.
pub(crate) fn parse_number(text: &str) -> Option<f64> {
    text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

pub(crate) fn parse_money(text: &str) -> Option<Money> {
    let text = text.to_lowercase();
    let bare =
        ["us$", "usd", "$"].iter().find_map(|sign| text.strip_prefix(sign).or(text.strip_suffix(sign)));
    parse_number(bare.unwrap_or(&text)).filter(|dollars| *dollars <= MAX_DOLLARS).map(Money::from_dollars)
}

/// `0.2` or `20%`.
pub(crate) fn parse_share(text: &str) -> Option<f64> {
    let share = match text.strip_suffix('%') {
        Some(percent) => parse_number(percent)? / 100.0,
        None => parse_number(text)?,
    };
    (share <= 1.0).then_some(share)
}

/// `10/1h` or `10/hour`.
pub(crate) fn parse_rate(text: &str) -> Option<Rate> {
    let (count, per) = text.split_once('/')?;
    let per = per.trim();
    let one = if per.starts_with(char::is_alphabetic) { "1" } else { "" };
    let rate = Rate { count: count.trim().parse().ok()?, per: parse_duration(&format!("{one}{per}")).ok()? };
    (rate.count > 0 && !rate.per.is_zero()).then_some(rate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_write_them() {
        for (text, seconds) in [("90s", 90), ("10M", 600), ("1h30m", 5400), ("1.5h", 5400), ("2 Hours", 7200)]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        for text in ["", "30", "-1s", "1:30", "soon", "9999d", "99999999999999999999h"] {
            assert_eq!(parse_duration(text), Err(InvalidDuration), "{text}");
        }
    }

    #[test]
    fn money_is_dollars_and_never_a_guess() {
        for text in ["5", "$5", "$ 5.00", "5 USD", "US$5", "5$"] {
            assert_eq!(parse_money(text), Some(Money::from_dollars(5.0)), "{text}");
        }
        for text in ["€5", "1,500", "0,50", "-1", "inf", "nan", "1e30", "$"] {
            assert_eq!(parse_money(text), None, "{text}");
        }
    }
}
