//! A stamp's values, filters and bounds, as plain functions.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, TimeDelta, Utc};

use crate::odata::{parse_instant, time_literal};
use crate::streams::{Source, Stamp, StampForm};
use crate::sync::scan::condition;

/// How far behind UTC a stamp without a zone can be.
const UNKNOWN_ZONE: TimeDelta = TimeDelta::hours(12);
/// Earlier dates are placeholders, and their literals depend on the calendar.
const EARLIEST_BOUND: NaiveDateTime = NaiveDate::from_ymd_opt(1900, 1, 1)
    .expect("a date")
    .and_time(NaiveTime::MIN);

/// A stamp's value in one row.
#[derive(Debug, PartialEq, Eq)]
pub enum Reading {
    Empty,
    At(NaiveDateTime),
    /// Text or a number that is not the point in time it was taken for.
    Foreign,
}

/// Reads a stamp as SAP sent it.
pub fn read(form: StampForm, wire: Option<&str>) -> Reading {
    let Some(wire) = wire else {
        return Reading::Empty;
    };
    let time = match form {
        StampForm::Date | StampForm::DateTime { .. } | StampForm::DateTimeOffset { .. } => {
            Ok(parse_instant(wire).unwrap_or(NaiveDateTime::MIN))
        }
        _ if wire.bytes().all(|byte| b"0. ".contains(&byte)) => return Reading::Empty,
        StampForm::TextDate => NaiveDate::parse_from_str(wire, "%Y%m%d").map(NaiveDateTime::from),
        StampForm::DecimalTimestamp | StampForm::TextTimestamp => {
            NaiveDateTime::parse_from_str(wire.trim(), "%Y%m%d%H%M%S%.f")
        }
    };
    match time {
        Ok(time) if time < EARLIEST_BOUND => Reading::Empty,
        Ok(time) => Reading::At(time),
        Err(_) => Reading::Foreign,
    }
}

/// The filter for rows stamped at or after `bound`.
pub fn since(source: &Source, stamp: &Stamp, bound: NaiveDateTime) -> Option<String> {
    compare(
        source,
        stamp,
        "ge",
        floor(stamp.form, bound.max(EARLIEST_BOUND)),
    )
}

/// The filter for rows whose stamp is empty, which SAP stores as null or as a very early date. The
/// plain form asks only for null, and so has no `or`.
pub fn unset(source: &Source, stamp: &Stamp, is_plain: bool) -> Option<String> {
    let name = &stamp.property;
    let early = || compare(source, stamp, "lt", EARLIEST_BOUND);
    match stamp.form {
        StampForm::DecimalTimestamp => condition(source, name, "eq", "0"),
        StampForm::TextDate | StampForm::TextTimestamp if is_plain => {
            condition(source, name, "eq", "")
        }
        StampForm::TextDate | StampForm::TextTimestamp => early(),
        _ if !stamp.nullable => early(),
        _ if is_plain => Some(format!("{name} eq null")),
        _ => Some(format!("({name} eq null or {})", early()?)),
    }
}

fn compare(source: &Source, stamp: &Stamp, operator: &str, time: NaiveDateTime) -> Option<String> {
    let name = &stamp.property;
    let digits = |format| condition(source, name, operator, &time.format(format).to_string());
    match stamp.form {
        StampForm::TextDate => digits("%Y%m%d"),
        StampForm::DecimalTimestamp | StampForm::TextTimestamp => digits("%Y%m%d%H%M%S"),
        _ => {
            let property = source
                .properties
                .iter()
                .find(|property| property.name == *name)?;
            Some(format!(
                "{name} {operator} {}",
                time_literal(source.version, &property.edm_type, time)?
            ))
        }
    }
}

/// Rows stamped before this were all committed when a pass began at `start`.
pub fn settled(form: StampForm, start: DateTime<Utc>, lookback: TimeDelta) -> NaiveDateTime {
    let zone = if matches!(form, StampForm::DateTimeOffset { .. }) {
        TimeDelta::zero()
    } else {
        UNKNOWN_ZONE
    };
    let limit = start
        .naive_utc()
        .checked_sub_signed(lookback)
        .and_then(|time| time.checked_sub_signed(zone));
    floor(form, limit.unwrap_or(EARLIEST_BOUND))
}

/// A stamp's bound after a pass. It lies just above the highest value seen, so that old ties are
/// not read for ever, but never above what is `settled`, and it never moves back.
pub fn next_bound(
    form: StampForm,
    bound: Option<NaiveDateTime>,
    highest: Option<NaiveDateTime>,
    settled: NaiveDateTime,
) -> NaiveDateTime {
    let Some(highest) = highest else {
        return bound.unwrap_or(settled);
    };
    let above = floor(form, highest)
        .checked_add_signed(step(form))
        .map_or(settled, |above| above.min(settled));
    bound.map_or(above, |bound| bound.max(above))
}

/// Whether a stamp tells only the day.
pub fn is_date(form: StampForm) -> bool {
    matches!(form, StampForm::Date | StampForm::TextDate)
}

fn step(form: StampForm) -> TimeDelta {
    match form {
        _ if is_date(form) => TimeDelta::days(1),
        // V2 sends no more than milliseconds, whatever is stored.
        StampForm::DateTime { precision: 3.. } | StampForm::DateTimeOffset { precision: 3.. } => {
            TimeDelta::milliseconds(1)
        }
        _ => TimeDelta::seconds(1),
    }
}

/// Rounds down to the stamp's step.
fn floor(form: StampForm, time: NaiveDateTime) -> NaiveDateTime {
    match step(form).num_milliseconds() {
        1 => time.trunc_subsecs(3),
        1000 => time.trunc_subsecs(0),
        _ => time.date().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FINE: StampForm = StampForm::DateTimeOffset { precision: 7 };

    fn at(text: &str) -> NaiveDateTime {
        text.parse().unwrap()
    }

    fn after_pass(form: StampForm, bound: Option<&str>, highest: Option<&str>) -> NaiveDateTime {
        let settled = settled(
            form,
            at("2025-03-10T11:30:00.5").and_utc(),
            TimeDelta::hours(1),
        );
        next_bound(form, bound.map(at), highest.map(at), settled)
    }

    #[test]
    fn a_bound_lies_one_step_above_old_stamps() {
        assert_eq!(
            after_pass(FINE, None, Some("2025-03-01T10:00:00.6146789")),
            at("2025-03-01T10:00:00.615")
        );
        assert_eq!(
            after_pass(StampForm::Date, None, Some("2025-03-01T00:00:00")),
            at("2025-03-02T00:00:00")
        );
    }

    #[test]
    fn recent_and_future_stamps_leave_the_lookback_open_and_a_missing_zone_twelve_hours_more() {
        let future = Some("9999-12-31T00:00:00");
        assert_eq!(after_pass(FINE, None, future), at("2025-03-10T10:30:00.5"));
        assert_eq!(
            after_pass(StampForm::TextTimestamp, None, future),
            at("2025-03-09T22:30:00")
        );
        assert_eq!(
            after_pass(StampForm::Date, None, future),
            at("2025-03-09T00:00:00")
        );
    }

    #[test]
    fn a_bound_never_moves_back_and_stays_where_nothing_was_seen() {
        let bound = "2025-03-05T00:00:00";
        assert_eq!(
            after_pass(FINE, Some(bound), Some("2020-01-01T00:00:00")),
            at(bound)
        );
        assert_eq!(after_pass(FINE, Some(bound), None), at(bound));
        assert_eq!(after_pass(FINE, None, None), at("2025-03-10T10:30:00.5"));
    }

    #[test]
    fn stamps_in_digits_are_read_exactly() {
        let decimal = |wire| read(StampForm::DecimalTimestamp, Some(wire));
        assert_eq!(
            decimal("20250301101112.1234567"),
            Reading::At(at("2025-03-01T10:11:12.1234567"))
        );
        assert_eq!(decimal("0.0000000"), Reading::Empty);
        assert_eq!(decimal("1740823872"), Reading::Foreign);
        assert_eq!(
            read(StampForm::TextDate, Some("20250301")),
            Reading::At(at("2025-03-01T00:00:00"))
        );
    }
}
