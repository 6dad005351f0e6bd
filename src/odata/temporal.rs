//! Dates and times in the forms that OData V2 and V4 send.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use super::numeral::{digits_value, split_digits};

const NANOS_PER_SECOND: u64 = 1_000_000_000;
const SECONDS_PER_DAY: u64 = 86_400;
const MILLIS_PER_DAY: i64 = 86_400_000;
/// The ticks that stand for a date that was never set.
const UNSET_TICKS: i64 = -62_135_596_800_000;
/// 1582-10-15, in days since 1970. ABAP counts earlier days in the Julian calendar.
const FIRST_GREGORIAN_DAY: i64 = -141_427;

/// A date or timestamp as SAP sent it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// ABAP's initial value, in any of its spellings.
    Unset,
    At(Timestamp),
}

/// A point in the years 1 to 9999.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp {
    /// The day as it was written, whatever the offset.
    pub date: NaiveDate,
    pub utc: NaiveDateTime,
    /// How many fraction digits of the stored value can be known from the text.
    pub(super) known_digits: u8,
}

impl Moment {
    /// Reads V2 ticks, with their slashes escaped or not, or an ISO 8601 date or timestamp.
    #[inline]
    pub fn parse(wire: &[u8]) -> Option<Self> {
        let between = |open: &[u8], close: &[u8]| wire.strip_prefix(open)?.strip_suffix(close);
        match between(br"\/Date(", br")\/").or_else(|| between(b"/Date(", b")/")) {
            Some(ticks) => Self::from_ticks(ticks),
            None => Self::from_iso(wire).or_else(|| is_zero_date(wire).then_some(Self::Unset)),
        }
    }

    /// The timestamp, unless it is unset.
    pub fn timestamp(self) -> Option<Timestamp> {
        match self {
            Self::Unset => None,
            Self::At(timestamp) => Some(timestamp),
        }
    }

    fn from_ticks(text: &[u8]) -> Option<Self> {
        let (sign, unsigned) = match text {
            [b'-', rest @ ..] => (-1, rest),
            _ => (1, text),
        };
        // As in SAP's own clients, the ticks are UTC and an offset only names the zone.
        let (digits, offset) = split_digits(unsigned);
        let well_formed = match offset {
            [] => true,
            [b'+' | b'-', minutes @ ..] => !minutes.is_empty() && digits_value(minutes).is_some(),
            _ => false,
        };
        if digits.is_empty() || !well_formed {
            return None;
        }
        let ticks = sign * i64::try_from(digits_value(digits)?).ok()?;
        if ticks == UNSET_TICKS {
            return Some(Self::Unset);
        }
        let date = match ticks.div_euclid(MILLIS_PER_DAY) {
            day @ FIRST_GREGORIAN_DAY.. => NaiveDate::from_epoch_days(day.try_into().ok()?)?,
            day => julian_date(day)?,
        };
        let time = clock_time(ticks.rem_euclid(MILLIS_PER_DAY).unsigned_abs() * 1_000_000)?;
        Self::at(date, date.and_time(time), 3)
    }

    fn from_iso(text: &[u8]) -> Option<Self> {
        let (&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2], rest) = text.split_first_chunk()?
        else {
            return None;
        };
        let year = two_digits(y1, y2)? * 100 + two_digits(y3, y4)?;
        let date = NaiveDate::from_ymd_opt(year as i32, two_digits(m1, m2)?, two_digits(d1, d2)?)?;
        let (time, zone) = match rest {
            [] => return Self::at(date, date.into(), u8::MAX),
            [b'T' | b't' | b' ', rest @ ..] => TimeOfDay::from_clock(rest)?,
            _ => return None,
        };
        let local = match time.time() {
            Some(time) => date.and_time(time),
            None => date.succ_opt()?.into(),
        };
        let utc = match *zone {
            [] | [b'Z' | b'z'] => local,
            [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2]
            | [sign @ (b'+' | b'-'), h1, h2, m1, m2] => {
                let (hours, minutes) = (two_digits(h1, h2)?, two_digits(m1, m2)?);
                NaiveTime::from_hms_opt(hours, minutes, 0)?;
                let east = TimeDelta::minutes((hours * 60 + minutes).into());
                local.checked_sub_signed(if sign == b'+' { east } else { -east })?
            }
            _ => return None,
        };
        Self::at(date, utc, if time.exact { u8::MAX } else { 9 })
    }

    fn at(date: NaiveDate, utc: NaiveDateTime, known_digits: u8) -> Option<Self> {
        let in_range = date.year() >= 1 && (1..=9999).contains(&utc.year());
        in_range.then_some(Self::At(Timestamp {
            date,
            utc,
            known_digits,
        }))
    }
}

/// Any V2 or V4 date or timestamp, as UTC; `None` if it is unset or bad.
pub fn parse_instant(wire: &str) -> Option<NaiveDateTime> {
    Some(Moment::parse(wire.as_bytes())?.timestamp()?.utc)
}

/// A time from 00:00 to 24:00, both included: SAP sends the latter for the end of a day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeOfDay {
    nanos: u64,
    /// Whether nothing was lost by keeping nine fraction digits.
    pub(super) exact: bool,
}

impl TimeOfDay {
    /// Reads V2's `PT13H20M05S` or V4's `13:20:05`.
    pub fn parse(wire: &[u8]) -> Option<Self> {
        match wire {
            [b'P', duration @ ..] => Self::from_duration(duration),
            _ => Self::from_clock(wire).and_then(|(time, rest)| rest.is_empty().then_some(time)),
        }
    }

    /// The time on a clock, or `None` at 24:00.
    pub fn time(self) -> Option<NaiveTime> {
        clock_time(self.nanos)
    }

    /// Reads `hh:mm[:ss[.f]]` and returns what follows it.
    fn from_clock(text: &[u8]) -> Option<(Self, &[u8])> {
        let (&[h1, h2, b':', m1, m2], rest) = text.split_first_chunk()? else {
            return None;
        };
        let (seconds, (fraction, rest)) = match rest {
            [b':', s1, s2, rest @ ..] => (two_digits(*s1, *s2)?, split_fraction(rest)?),
            _ => (0, (&[][..], rest)),
        };
        let (hours, minutes) = (two_digits(h1, h2)?, two_digits(m1, m2)?);
        if minutes > 59 || seconds > 59 {
            return None;
        }
        let seconds = hours * 3600 + minutes * 60 + seconds;
        Some((Self::new(seconds.into(), fraction)?, rest))
    }

    /// Reads what follows the `P` of a duration, of which any part may be missing.
    fn from_duration(text: &[u8]) -> Option<Self> {
        let mut rest = match split_digits(text) {
            ([], [b'T', rest @ ..]) if !rest.is_empty() => rest,
            ([b'0'] | [b'0', b'0'], [b'D', b'T', rest @ ..]) if !rest.is_empty() => rest,
            _ => return None,
        };
        let mut seconds: u64 = 0;
        let mut fraction = &[][..];
        for (unit, length) in [(b'H', 3600), (b'M', 60), (b'S', 1)] {
            let (digits, mut after) = split_digits(rest);
            if unit == b'S' {
                (fraction, after) = split_fraction(after)?;
            }
            if !digits.is_empty() && after.first() == Some(&unit) {
                seconds = seconds.checked_add(digits_value(digits)?.checked_mul(length)?)?;
                rest = &after[1..];
            }
        }
        Self::new(seconds, fraction).filter(|_| rest.is_empty())
    }

    fn new(seconds: u64, fraction: &[u8]) -> Option<Self> {
        let (kept, dropped) = fraction.split_at(fraction.len().min(9));
        let part = digits_value(kept)? * 10_u64.pow(9 - kept.len() as u32);
        let exact = dropped.iter().all(|&digit| digit == b'0');
        (seconds < SECONDS_PER_DAY || (seconds == SECONDS_PER_DAY && part == 0)).then(|| Self {
            nanos: seconds * NANOS_PER_SECOND + part,
            exact,
        })
    }
}

fn clock_time(nanos: u64) -> Option<NaiveTime> {
    let (seconds, part) = (nanos / NANOS_PER_SECOND, nanos % NANOS_PER_SECOND);
    NaiveTime::from_num_seconds_from_midnight_opt(seconds as u32, part as u32)
}

/// The date that ABAP shows for a day before the Gregorian reform. The leap days that only the
/// Julian calendar has, such as 1500-02-29, fit no destination and give `None`.
fn julian_date(days_since_1970: i64) -> Option<NaiveDate> {
    // Years that start in March end with their leap day.
    let since_march_of_year_0 = days_since_1970 + 719_470;
    let year = (4 * since_march_of_year_0 + 3).div_euclid(1461);
    let day_of_year = since_march_of_year_0 - (1461 * year).div_euclid(4);
    let months_since_march = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * months_since_march + 2) / 5 + 1;
    let months_since_january = months_since_march + 2;
    NaiveDate::from_ymd_opt(
        (year + months_since_january / 12).try_into().ok()?,
        (months_since_january % 12 + 1) as u32,
        day as u32,
    )
}

/// `0000-00-00` or `00000000`, with or without a time of zeros.
fn is_zero_date(text: &[u8]) -> bool {
    (text.starts_with(b"0000-00-00") || text.starts_with(b"00000000"))
        && text.iter().all(|byte| b"0-:.+TZ ".contains(byte))
}

/// Splits off the digits after a leading point, of which there must then be some.
fn split_fraction(text: &[u8]) -> Option<(&[u8], &[u8])> {
    match text {
        [b'.', rest @ ..] => Some(split_digits(rest)).filter(|(digits, _)| !digits.is_empty()),
        _ => Some((&[], text)),
    }
}

fn two_digits(tens: u8, ones: u8) -> Option<u32> {
    digits_value(&[tens, ones]).map(|value| value as u32)
}
