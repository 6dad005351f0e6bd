//! The type table: for each EDM scalar, its column's schema and the conversion of its values.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};

use super::scanner::Token;
use super::schema::Schema;
use super::text::{skip_plain, split_at_quote, write_string};
use crate::odata::{EdmType, Moment, Numeral, Scale, TimeOfDay, parse_binary, split_digits};

/// NUMERIC(38,9), the narrowest exact number among destinations.
const NUMERIC_SCALE: u32 = 9;
const NUMERIC_WHOLE_DIGITS: u32 = 29;
/// Airbyte's JSON parser refuses a longer number.
const MAX_NUMBER_LENGTH: usize = 1000;
/// Any integer of this many digits fits 64 bits.
const SAFE_DIGITS: usize = 18;

/// What a scalar column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Text,
    Boolean,
    Integer,
    Number,
    /// A decimal whose digits only a string column keeps everywhere.
    DecimalText,
    Date,
    Timestamp,
    UtcTimestamp,
    Time,
    Binary,
}

impl Scalar {
    /// The column for an EDM type; `None` for objects and arrays.
    pub fn of(edm_type: &EdmType, decimal_as_string: bool) -> Option<Self> {
        Some(match edm_type {
            EdmType::String { .. } | EdmType::Guid | EdmType::Enum(_) | EdmType::Duration => {
                Self::Text
            }
            EdmType::Boolean => Self::Boolean,
            EdmType::Int32 | EdmType::Int64 => Self::Integer,
            EdmType::Decimal { precision, scale }
                if decimal_as_string || !fits_numeric(*precision, *scale) =>
            {
                Self::DecimalText
            }
            EdmType::Single | EdmType::Double | EdmType::Decimal { .. } => Self::Number,
            EdmType::Date => Self::Date,
            EdmType::DateTime { .. } => Self::Timestamp,
            EdmType::DateTimeOffset { .. } => Self::UtcTimestamp,
            EdmType::Time => Self::Time,
            EdmType::Binary => Self::Binary,
            EdmType::Complex(_) | EdmType::Collection(_) | EdmType::Opaque => return None,
        })
    }

    /// The column's JSON Schema.
    pub fn schema(self) -> Schema<'static> {
        match self {
            Self::Text | Self::DecimalText | Self::Binary => Schema::of("string"),
            Self::Boolean => Schema::of("boolean"),
            Self::Integer => Schema::of("integer"),
            Self::Number => Schema::of("number"),
            Self::Date => Schema::temporal("date", None),
            Self::Timestamp => Schema::temporal("date-time", Some("timestamp_without_timezone")),
            Self::UtcTimestamp => Schema::temporal("date-time", Some("timestamp_with_timezone")),
            Self::Time => Schema::temporal("time", Some("time_without_timezone")),
        }
    }

    /// What a value must be; completes "… is not".
    pub fn expected(self) -> &'static str {
        match self {
            Self::Text => "valid text",
            Self::Boolean => "true or false",
            Self::Integer => "a whole number of at most 64 bits",
            Self::Number | Self::DecimalText => "a finite number",
            Self::Date => "a date in the years 1 to 9999",
            Self::Timestamp | Self::UtcTimestamp => "a timestamp in the years 1 to 9999",
            Self::Time => "a time of day",
            Self::Binary => "base64",
        }
    }

    /// What follows the value that `input` starts with, if one look shows that it needs no change.
    #[inline]
    pub fn skip_unchanged(self, input: &[u8]) -> Option<&[u8]> {
        let rest = match (self, input) {
            (Self::Text, [b'"', ..]) => return skip_plain(input),
            (_, [b'"', ..]) => return None,
            (_, [b'n', b'u', b'l', b'l', rest @ ..])
            | (Self::Boolean, [b't', b'r', b'u', b'e', rest @ ..])
            | (Self::Boolean, [b'f', b'a', b'l', b's', b'e', rest @ ..]) => rest,
            (Self::Integer | Self::Number, _) => self.skip_plain_number(input)?,
            _ => return None,
        };
        matches!(rest, [b',' | b'}', ..]).then_some(rest)
    }

    /// Converts the quoted number, date or time that `input` starts with, and returns what follows.
    /// `None`, with nothing appended, leaves the value to [`Scalar::write`].
    #[inline]
    pub fn write_quoted<'a>(self, input: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
        if self == Self::Text {
            return None;
        }
        // If the quote found is an escaped one, the text ends in a backslash and does not parse.
        let (wire, rest) = split_at_quote(input.strip_prefix(b"\"")?)?;
        self.write_parsed(wire, out).map(|()| rest)
    }

    /// Appends the converted value; `None`, with nothing appended, if it is bad.
    #[inline]
    pub fn write(self, token: Token, out: &mut Vec<u8>) -> Option<()> {
        match (self, token) {
            (_, Token::Null) => {
                out.extend_from_slice(b"null");
                Some(())
            }
            (Self::Text, Token::Quoted(quoted)) => quoted.write(out),
            (_, Token::Quoted(quoted)) => self
                .write_parsed(quoted.inner(), out)
                .or_else(|| self.write_wire_text(&quoted.decode()?, out)),
            (Self::Text | Self::Binary, Token::Bare(_)) => None,
            (_, Token::Bare(word)) => self.write_parsed(word, out),
        }
    }

    /// As [`Scalar::write`], for a value that is already out of its JSON.
    pub fn write_wire_text(self, wire: &str, out: &mut Vec<u8>) -> Option<()> {
        if self == Self::Text {
            write_string(wire, out);
            return Some(());
        }
        self.write_parsed(wire.as_bytes(), out)
    }

    fn write_parsed(self, wire: &[u8], out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Integer | Self::Number if matches!(self.skip_plain_number(wire), Some([])) => {
                out.extend_from_slice(wire);
            }
            Self::Boolean if matches!(wire, b"true" | b"false") => out.extend_from_slice(wire),
            Self::Boolean | Self::Text => return None,
            Self::Integer => {
                let value = Numeral::parse(wire)?.integer()?;
                out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
            }
            Self::Number => {
                let start = out.len();
                Numeral::parse(wire)?.write(out);
                if !parsers_accept(&out[start..]) {
                    out.truncate(start);
                    return None;
                }
            }
            Self::DecimalText => {
                let numeral = Numeral::parse(wire)?;
                in_quotes(out, |out| numeral.write(out));
            }
            Self::Date | Self::Timestamp | Self::UtcTimestamp => match Moment::parse(wire)? {
                Moment::Unset => out.extend_from_slice(b"null"),
                Moment::At(at) if self == Self::Date => {
                    in_quotes(out, |out| write_date(at.date, out))
                }
                Moment::At(at) => in_quotes(out, |out| {
                    write_date(at.utc.date(), out);
                    out.push(b'T');
                    write_time(at.utc.time(), out);
                    if self == Self::UtcTimestamp {
                        out.push(b'Z');
                    }
                }),
            },
            Self::Time => match TimeOfDay::parse(wire)?.time() {
                Some(time) => in_quotes(out, |out| write_time(time, out)),
                // Destinations have no 24:00, and 00:00 would be the wrong end of the day.
                None => out.extend_from_slice(br#""23:59:59.999999""#),
            },
            Self::Binary => {
                let base64 = STANDARD.encode(parse_binary(wire)?);
                in_quotes(out, |out| out.extend_from_slice(base64.as_bytes()));
            }
        }
        Some(())
    }

    /// What follows the short JSON number without an exponent that `input` starts with.
    #[inline]
    fn skip_plain_number(self, input: &[u8]) -> Option<&[u8]> {
        let unsigned = input.strip_prefix(b"-").unwrap_or(input);
        let (whole, rest) = split_digits(unsigned);
        if !matches!(whole, [b'0'] | [b'1'..=b'9', ..]) || whole.len() > SAFE_DIGITS {
            return None;
        }
        match (self, rest) {
            (Self::Number, [b'.', fraction @ ..]) => {
                let (digits, rest) = split_digits(fraction);
                (1..=SAFE_DIGITS).contains(&digits.len()).then_some(rest)
            }
            // Parsers read `-0` as a float.
            _ if input.starts_with(b"-0") => None,
            _ => Some(rest),
        }
    }
}

fn fits_numeric(precision: Option<u32>, scale: Scale) -> bool {
    match scale {
        Scale::Fixed(scale) => {
            let whole_digits = precision.unwrap_or(0).saturating_sub(scale);
            scale <= NUMERIC_SCALE && whole_digits <= NUMERIC_WHOLE_DIGITS
        }
        // This is how SAP types amounts, whose real scale is their currency's.
        Scale::Variable => true,
        Scale::Floating => false,
    }
}

/// Whether every JSON parser takes this number: some refuse the line, or read infinity, beyond
/// the range of a double. The float is only looked at.
fn parsers_accept(number: &[u8]) -> bool {
    let value = str::from_utf8(number)
        .ok()
        .and_then(|text| text.parse().ok());
    number.len() <= MAX_NUMBER_LENGTH && value.is_some_and(f64::is_finite)
}

#[inline]
fn in_quotes(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    write(out);
    out.push(b'"');
}

fn write_date(date: NaiveDate, out: &mut Vec<u8>) {
    let year = date.year().unsigned_abs();
    let [[y1, y2], [y3, y4], [m1, m2], [d1, d2]] =
        [year / 100, year % 100, date.month(), date.day()].map(two_digits);
    out.extend_from_slice(&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2]);
}

/// Six fraction digits or none: other counts fail in some destinations.
fn write_time(time: NaiveTime, out: &mut Vec<u8>) {
    let [[h1, h2], [m1, m2], [s1, s2]] =
        [time.hour(), time.minute(), time.second()].map(two_digits);
    out.extend_from_slice(&[h1, h2, b':', m1, m2, b':', s1, s2]);
    let micros = time.nanosecond() / 1000;
    if micros != 0 {
        let [[f1, f2], [f3, f4], [f5, f6]] =
            [micros / 10_000, micros / 100 % 100, micros % 100].map(two_digits);
        out.extend_from_slice(&[b'.', f1, f2, f3, f4, f5, f6]);
    }
}

#[inline]
fn two_digits(value: u32) -> [u8; 2] {
    let value = value as u8;
    [b'0' + value / 10, b'0' + value % 10]
}
