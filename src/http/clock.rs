//! SAP's clock, and the headers that tell the time.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use reqwest::header::{DATE, HeaderMap, HeaderName, RETRY_AFTER};

use crate::shared::Shared;

/// Runs on from the latest `Date` header. That is rounded down and older than its arrival, so this
/// clock is never ahead of SAP's.
#[derive(Default)]
pub(super) struct SapClock(Shared<Option<(DateTime<Utc>, Instant)>>);

impl SapClock {
    pub fn observe(&self, headers: &HeaderMap) {
        if let Some(date) = date_in(headers, DATE) {
            *self.0.lock() = Some((date, Instant::now()));
        }
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.0
            .lock()
            .map_or_else(Utc::now, |(date, seen)| date + seen.elapsed())
    }
}

/// The wait that a reply asks for, in seconds or as a date by the server's own clock.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(until) = date_in(headers, RETRY_AFTER) {
        let now = date_in(headers, DATE).unwrap_or_else(Utc::now);
        return Some((until - now).to_std().unwrap_or_default());
    }
    let seconds = headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}

fn date_in(headers: &HeaderMap, name: HeaderName) -> Option<DateTime<Utc>> {
    let date = DateTime::parse_from_rfc2822(headers.get(name)?.to_str().ok()?).ok()?;
    Some(date.to_utc())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(retry_after: &str) -> HeaderMap {
        let date = "Sat, 01 Mar 2025 10:00:00 GMT";
        HeaderMap::from_iter(
            [(DATE, date), (RETRY_AFTER, retry_after)]
                .map(|(name, value)| (name, value.parse().unwrap())),
        )
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_by_the_servers_clock() {
        for (value, seconds) in [
            ("0", Some(0)),
            ("120", Some(120)),
            ("Sat, 01 Mar 2025 10:00:30 GMT", Some(30)),
            ("Sat, 01 Mar 2025 09:00:00 GMT", Some(0)),
            ("-1", None),
            ("NaN", None),
            ("soon", None),
        ] {
            assert_eq!(
                retry_after(&headers(value)),
                seconds.map(Duration::from_secs),
                "{value}"
            );
        }
    }

    #[test]
    fn the_clock_follows_the_date_header() {
        let clock = SapClock::default();
        clock.observe(&headers("0"));
        assert_eq!(clock.now().date_naive().to_string(), "2025-03-01");
    }
}
