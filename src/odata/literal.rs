//! Values written as literals for `$filter` and for view parameters.
//!
//! Each is the plainest literal that its type allows, and none is percent-encoded yet.

use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};
use chrono::{Datelike, NaiveDateTime, NaiveTime, SubsecRound, Timelike};

use super::numeral::Numeral;
use super::temporal::{Moment, TimeOfDay, parse_instant};
use super::types::{EdmType, Version};
use crate::config::parse_date;
use crate::error::{Error, ErrorKind, Result};

/// Hands a value back to SAP, given its text as SAP sent it.
///
/// `None` means that no literal is sure to name exactly the stored value.
pub fn literal(version: Version, edm_type: &EdmType, wire: &str) -> Option<String> {
    let numeral = || Numeral::parse(wire.as_bytes());
    let by_version = |v2: String, v4: String| match version {
        Version::V2 => v2,
        Version::V4 => v4,
    };
    let suffixed = |number: String, suffix: char| by_version(format!("{number}{suffix}"), number);
    match edm_type {
        EdmType::String { .. } => Some(quoted(wire)),
        EdmType::Enum(name) => Some(format!("{name}{}", quoted(wire))),
        EdmType::Duration => Some(format!("duration{}", quoted(wire))),
        EdmType::Guid => is_guid(wire).then(|| by_version(format!("guid'{wire}'"), wire.into())),
        EdmType::Boolean => matches!(wire, "true" | "false").then(|| wire.into()),
        EdmType::Int32 => Some(i32::try_from(numeral()?.integer()?).ok()?.to_string()),
        EdmType::Int64 => Some(suffixed(numeral()?.integer()?.to_string(), 'L')),
        EdmType::Single => Some(suffixed(numeral()?.positional(), 'F')),
        EdmType::Double => Some(suffixed(numeral()?.positional(), 'D')),
        EdmType::Decimal { .. } => Some(suffixed(numeral()?.positional(), 'M')),
        EdmType::Date | EdmType::DateTime { .. } | EdmType::DateTimeOffset { .. } => {
            let timestamp = Moment::parse(wire.as_bytes())?.timestamp()?;
            let exact = timestamp.known_digits >= fraction_digits(edm_type)
                && round_down(edm_type, timestamp.utc) == timestamp.utc;
            time_literal(version, edm_type, timestamp.utc).filter(|_| exact)
        }
        EdmType::Time => {
            let time = TimeOfDay::parse(wire.as_bytes()).filter(|time| time.exact)?;
            let time = time.time()?;
            let (hour, minute, second) = (time.hour(), time.minute(), seconds(time));
            Some(by_version(
                format!("time'PT{hour:02}H{minute:02}M{second}S'"),
                format!("{hour:02}:{minute:02}:{second}"),
            ))
        }
        EdmType::Binary => {
            let bytes = parse_binary(wire.as_bytes())?;
            let hex: String = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
            let base64 = URL_SAFE.encode(bytes);
            Some(by_version(format!("X'{hex}'"), format!("binary'{base64}'")))
        }
        EdmType::Complex(_) | EdmType::Collection(_) | EdmType::Opaque => None,
    }
}

/// The literal for a value as a person writes it: `2025-03-01`, `EUR`, `12.5`.
pub fn plain_literal(version: Version, edm_type: &EdmType, typed: &str) -> Result<String> {
    let trimmed = typed.trim();
    let wire = match edm_type {
        EdmType::String { max_length } => {
            let fits =
                |text: &&str| max_length.is_none_or(|max| text.chars().count() <= max as usize);
            [typed, trimmed].into_iter().find(fits).map(String::from)
        }
        EdmType::Boolean => match trimmed.to_lowercase().as_str() {
            "x" => Some("true".into()),
            other => Some(other.into()),
        },
        EdmType::Date | EdmType::DateTime { .. } | EdmType::DateTimeOffset { .. } => {
            parse_date(trimmed)
                .map(|at| at.naive_utc())
                // A value copied from SAP may be in a form of its own, or in the year 1.
                .or_else(|| parse_instant(trimmed))
                .map(iso_timestamp)
        }
        _ => Some(trimmed.into()),
    };
    wire.and_then(|wire| literal(version, edm_type, &wire))
        .ok_or_else(|| {
            let message = format!("{typed:?} is not {}.", expected(edm_type));
            Error::new(ErrorKind::Config, message)
        })
}

/// The literal for a bound on a date or timestamp property, rounded down to the property's
/// precision, because Gateway refuses a finer one. `at` is UTC where the type has a zone.
pub fn time_literal(version: Version, edm_type: &EdmType, at: NaiveDateTime) -> Option<String> {
    if !(1..=9999).contains(&at.year()) {
        return None;
    }
    let text = iso_timestamp(round_down(edm_type, at));
    match (version, edm_type) {
        (Version::V2, EdmType::Date | EdmType::DateTime { .. }) => {
            Some(format!("datetime'{text}'"))
        }
        (Version::V2, EdmType::DateTimeOffset { .. }) => Some(format!("datetimeoffset'{text}Z'")),
        (Version::V4, EdmType::Date) => Some(at.date().to_string()),
        (Version::V4, EdmType::DateTime { .. } | EdmType::DateTimeOffset { .. }) => {
            Some(format!("{text}Z"))
        }
        _ => None,
    }
}

/// Decodes base64 in either alphabet: SAP sends the standard one where OData asks for the other.
pub fn parse_binary(wire: &[u8]) -> Option<Vec<u8>> {
    let mut symbols: Vec<u8> = wire
        .iter()
        .filter(|symbol| !symbol.is_ascii_whitespace())
        .map(|&symbol| match symbol {
            b'+' => b'-',
            b'/' => b'_',
            other => other,
        })
        .collect();
    while symbols.pop_if(|symbol| *symbol == b'=').is_some() {}
    URL_SAFE_NO_PAD.decode(symbols).ok()
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn is_guid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

fn fraction_digits(edm_type: &EdmType) -> u8 {
    match edm_type {
        EdmType::DateTime { precision } | EdmType::DateTimeOffset { precision } => *precision,
        _ => 0,
    }
}

fn round_down(edm_type: &EdmType, at: NaiveDateTime) -> NaiveDateTime {
    match edm_type {
        EdmType::Date => at.date().into(),
        _ => at.trunc_subsecs(fraction_digits(edm_type).into()),
    }
}

fn iso_timestamp(at: NaiveDateTime) -> String {
    let (date, hour, minute) = (at.date(), at.hour(), at.minute());
    format!("{date}T{hour:02}:{minute:02}:{}", seconds(at.time()))
}

/// Two digits, and as many fraction digits as the time needs.
fn seconds(time: NaiveTime) -> String {
    let fraction = format!(".{:09}", time.nanosecond());
    let fraction = fraction.trim_end_matches(['0', '.']);
    format!("{:02}{fraction}", time.second())
}

/// What a person should have typed; completes "… is not".
fn expected(edm_type: &EdmType) -> String {
    match edm_type {
        EdmType::String {
            max_length: Some(max),
        } => format!("a text of at most {max} characters"),
        EdmType::Guid => "a GUID such as 005056b2-2f3a-1edb-a1c4-7e5d0c9b8a61".into(),
        EdmType::Boolean => "true or false".into(),
        EdmType::Int32 => "a whole number of at most 32 bits".into(),
        EdmType::Int64 => "a whole number of at most 64 bits".into(),
        EdmType::Single | EdmType::Double | EdmType::Decimal { .. } => {
            "a number such as 1234.5, with a point and no thousands separator".into()
        }
        EdmType::Date => "a date such as 2025-03-01".into(),
        EdmType::DateTime { precision } | EdmType::DateTimeOffset { precision } => format!(
            "a timestamp such as 2025-03-01T10:11:12, with at most {precision} fraction digits"
        ),
        EdmType::Time => "a time such as 13:20:05".into(),
        EdmType::Binary => "base64 text".into(),
        _ => "usable here: only single, simple values can be given".into(),
    }
}

#[cfg(test)]
mod tests;
