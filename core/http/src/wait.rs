//! How long to wait before trying again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

/// The wait that an answer asks for, in seconds, as a date or in `retry-after-ms`. It is a day at most.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str, per_second: f64| {
        let seconds = header(name)?.parse::<f64>().ok().filter(|number| *number >= 0.0)? / per_second;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(LONGEST))
    };
    let date = || {
        let time = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(time.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let wait = number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(date)?;
    Some(wait.min(LONGEST))
}

/// `first`, doubled for each of the `earlier` pauses in a row, up to `longest`.
pub fn backoff(first: Duration, longest: Duration, earlier: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(earlier)).min(longest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_form_and_nonsense_is_none() {
        for (name, value, millis) in [
            ("retry-after", "2", Some(2000)),
            ("retry-after", "0.5", Some(500)),
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT", Some(0)),
            ("retry-after", "Fri, 31 Dec 9999 23:59:59 GMT", Some(86_400_000)),
            ("retry-after", "1e999", Some(86_400_000)),
            ("retry-after", "-1", None),
            ("retry-after", "NaN", None),
            ("retry-after", "soon", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(retry_after(&headers), millis.map(Duration::from_millis), "{value}");
        }
    }

    #[test]
    fn pauses_double_up_to_the_longest() {
        let pause = |earlier| backoff(Duration::from_secs(1), Duration::from_secs(5), earlier).as_secs();
        assert_eq!([0, 1, 2, 3, u32::MAX].map(pause), [1, 2, 4, 5, 5]);
    }
}
