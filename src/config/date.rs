//! Reads dates as people write them.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Utc};

use super::invalid;
use crate::error::Result;

/// Dates with the year last and slashes are left out: their day and month cannot be told apart.
const DATES: [&str; 4] = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%Y%m%d"];
const TIMES: [&str; 2] = ["%H:%M:%S%.f", "%H:%M"];

/// A date, perhaps with a time, perhaps with an offset. No offset means UTC.
pub fn parse_date(typed: &str) -> Option<DateTime<Utc>> {
    let text = typed.to_ascii_uppercase();
    // Without separators, 2025111 could be in January or in November.
    if matches!(text.bytes().take_while(u8::is_ascii_digit).count(), 5..=7) {
        return None;
    }
    DATES
        .iter()
        .filter_map(|format| NaiveDate::parse_and_remainder(&text, format).ok())
        .filter(|(date, _)| (1000..=9999).contains(&date.year()))
        .find_map(|(date, rest)| at_time(date, rest))
}

/// The date in the config's `field`.
pub(super) fn instant(typed: &str, field: &str) -> Result<DateTime<Utc>> {
    parse_date(typed).ok_or_else(|| {
        invalid(
            field,
            "must be a real date with the year first, such as 2024-01-31 or \
             2024-01-31T06:00:00Z, so that day and month cannot be mixed up.",
        )
    })
}

fn at_time(date: NaiveDate, text: &str) -> Option<DateTime<Utc>> {
    if text.is_empty() {
        return Some(NaiveDateTime::from(date).and_utc());
    }
    let text = text.strip_prefix(['T', ' '])?;
    let (time, zone) = TIMES
        .iter()
        .find_map(|format| NaiveTime::parse_and_remainder(text, format).ok())?;
    let offset = match zone.trim() {
        "" | "Z" | "UTC" => "+00:00",
        offset => offset,
    };
    let with_offset = format!("{} {offset}", date.and_time(time));
    DateTime::parse_from_str(&with_offset, "%Y-%m-%d %H:%M:%S%.f %#z")
        .ok()
        .map(|at| at.to_utc())
}
