//! Stored values, their order, and the plain JSON in which tests give and get them.

use std::cmp::Ordering;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use serde_json::{Value as Json, json};

use super::property::{Edm, Property, Scale, all_digits};

/// ABAP's long timestamps count in steps of 100 ns.
pub(crate) const SECOND: i64 = 10_000_000;
pub(crate) const DAY: i64 = 86_400 * SECOND;

/// A cell that is sent exactly as this JSON text, whatever its column's type.
pub fn raw(json_text: &str) -> Json {
    json!({ "$raw": json_text })
}

/// A cell that Gateway cannot serialise: any page that holds it gives 500.
pub fn poison() -> Json {
    json!({ "$poison": true })
}

/// One cell. Pointers are thin, so that a cell takes 16 bytes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Int(i64),
    /// Ticks since 1970, or since midnight for a time of day.
    Ticks(i64),
    Number(Arc<Number>),
    Text(Arc<String>),
    Binary(Arc<Vec<u8>>),
    /// The members of a complex value, or the items of a collection.
    Parts(Arc<Vec<Value>>),
    Raw(Arc<String>),
    Poison,
}

/// A number of any length that keeps its spelling and compares by value.
#[derive(Debug)]
pub(crate) struct Number {
    pub(crate) text: String,
    sign: i8,
    /// The value is `0.digits` times ten to this power.
    exponent: i64,
    digits: String,
}

impl Number {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (mantissa, power) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        if !all_digits(whole) || !all_digits(fraction) {
            return None;
        }
        let all = format!("{whole}{fraction}");
        let significant = all.trim_start_matches('0');
        let exponent = i64::from(power.parse::<i32>().ok()?) + significant.len() as i64
            - fraction.len() as i64;
        let (sign, exponent) = match significant {
            "" => (0, 0),
            _ if text.starts_with('-') => (-1, exponent),
            _ => (1, exponent),
        };
        let digits = significant.trim_end_matches('0').to_owned();
        Some(Self {
            text: text.to_owned(),
            sign,
            exponent,
            digits,
        })
    }

    pub(crate) fn integer_digits(&self) -> i64 {
        self.exponent.max(0)
    }

    pub(crate) fn fraction_digits(&self) -> i64 {
        (self.digits.len() as i64 - self.exponent).max(0)
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign
            .cmp(&other.sign)
            .then(if self.sign < 0 { size.reverse() } else { size })
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl std::hash::Hash for Number {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.sign, self.exponent, &self.digits).hash(state);
    }
}

impl Value {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::Text(Arc::new(text.into()))
    }

    pub(crate) fn number(text: &str) -> Option<Self> {
        Number::parse(text).map(|number| Self::Number(Arc::new(number)))
    }

    /// What ABAP holds in a field that nobody has set.
    pub(crate) fn initial(property: &Property) -> Self {
        match &property.edm {
            Edm::String => Self::text(""),
            Edm::Boolean => Self::Bool(false),
            Edm::Byte | Edm::SByte | Edm::Int16 | Edm::Int32 | Edm::Int64 => Self::Int(0),
            Edm::Single | Edm::Double | Edm::Decimal => {
                let scale = match property.scale {
                    Some(Scale::Digits(scale)) => scale as usize,
                    _ => 0,
                };
                Self::number(&format!("{:.scale$}", 0.0)).unwrap_or(Self::Null)
            }
            Edm::Time => Self::Ticks(0),
            Edm::Collection(_) => Self::Parts(Arc::default()),
            _ => Self::Null,
        }
    }

    /// Reads plain JSON as a value of `edm`, which is the property's type or that of its items.
    pub(crate) fn from_plain(plain: &Json, edm: &Edm, property: &Property) -> Option<Self> {
        if let Some(text) = plain.get("$raw") {
            return Some(Self::Raw(Arc::new(text.as_str()?.to_owned())));
        }
        let parts = |parts: Option<Vec<Self>>| parts.map(|parts| Self::Parts(Arc::new(parts)));
        match (plain, edm) {
            (Json::Null, _) => Some(Self::Null),
            _ if plain.get("$poison").is_some() => Some(Self::Poison),
            (Json::Array(items), Edm::Collection(item)) => parts(
                items
                    .iter()
                    .map(|plain| Self::from_plain(plain, item, property))
                    .collect(),
            ),
            (Json::Object(given), Edm::Complex(_, members)) => parts(
                members
                    .iter()
                    .map(|member| match given.get(&member.name) {
                        Some(plain) => Self::from_plain(plain, &member.edm, member),
                        None => Some(Self::initial(member)),
                    })
                    .collect(),
            ),
            (Json::String(text), _) => Self::parse(text, edm, property),
            (Json::Bool(_) | Json::Number(_), _) => Self::parse(&plain.to_string(), edm, property),
            _ => None,
        }
    }

    /// Reads the plain text of a value.
    pub(crate) fn parse(text: &str, edm: &Edm, property: &Property) -> Option<Self> {
        Some(match edm {
            Edm::String => Self::text(property.stored(text)),
            Edm::Guid => Self::text(text.to_lowercase()),
            Edm::Duration | Edm::Enum(..) => Self::text(text),
            Edm::Boolean => Self::Bool(text.parse().ok()?),
            Edm::Byte => Self::Int(text.parse::<u8>().ok()?.into()),
            Edm::SByte => Self::Int(text.parse::<i8>().ok()?.into()),
            Edm::Int16 => Self::Int(text.parse::<i16>().ok()?.into()),
            Edm::Int32 => Self::Int(text.parse::<i32>().ok()?.into()),
            Edm::Int64 => Self::Int(text.parse().ok()?),
            Edm::Single | Edm::Double | Edm::Decimal => Self::number(text)?,
            Edm::Date => Self::Ticks(parse_timestamp(text)?.div_euclid(DAY) * DAY),
            Edm::DateTime | Edm::DateTimeOffset => Self::Ticks(parse_timestamp(text)?),
            Edm::Time if text == "24:00:00" => Self::Ticks(DAY),
            Edm::Time => Self::Ticks(ticks(NaiveDateTime::new(
                NaiveDate::default(),
                text.parse::<NaiveTime>().ok()?,
            ))?),
            Edm::Binary => Self::Binary(Arc::new(BASE64_STANDARD.decode(text).ok()?)),
            Edm::Complex(..) | Edm::Collection(_) => return None,
        })
    }

    pub(crate) fn to_plain(&self, edm: &Edm, property: &Property) -> Json {
        match (self, edm) {
            (Self::Null, _) => Json::Null,
            (Self::Bool(flag), _) => json!(flag),
            (Self::Int(number), _) => json!(number),
            (Self::Ticks(ticks), Edm::Date) => json!(timestamp(*ticks).date().to_string()),
            (Self::Ticks(ticks), Edm::Time) => json!(time_text(*ticks)),
            (Self::Ticks(ticks), Edm::DateTime) => json!(timestamp_text(*ticks)),
            (Self::Ticks(ticks), _) => json!(timestamp_text(*ticks) + "Z"),
            (Self::Number(number), _) => json!(number.text),
            (Self::Text(text), _) => json!(property.shown(text)),
            (Self::Binary(bytes), _) => json!(BASE64_STANDARD.encode(&**bytes)),
            (Self::Parts(parts), Edm::Complex(_, members)) => (members.iter().zip(parts.iter()))
                .map(|(member, part)| (member.name.clone(), part.to_plain(&member.edm, member)))
                .collect(),
            (Self::Parts(parts), Edm::Collection(item)) => parts
                .iter()
                .map(|part| part.to_plain(item, property))
                .collect(),
            (Self::Raw(text), _) => raw(text),
            (Self::Parts(_) | Self::Poison, _) => poison(),
        }
    }
}

pub(crate) fn ticks(time: NaiveDateTime) -> Option<i64> {
    let seconds = time.and_utc().timestamp().checked_mul(SECOND)?;
    seconds.checked_add(i64::from(time.nanosecond() / 100))
}

pub(crate) fn timestamp(ticks: i64) -> NaiveDateTime {
    let time = DateTime::from_timestamp(ticks.div_euclid(SECOND), 0);
    time.unwrap_or_default().naive_utc()
}

fn parse_timestamp(text: &str) -> Option<i64> {
    let time = (DateTime::parse_from_rfc3339(text).map(|time| time.naive_utc()))
        .or_else(|_| text.parse())
        .or_else(|_| NaiveDateTime::parse_from_str(text, "%Y-%m-%dT%H:%M"))
        .or_else(|_| text.parse::<NaiveDate>().map(NaiveDateTime::from));
    ticks(time.ok()?)
}

/// `2024-03-01T10:11:12.5`, with no more fraction digits than it needs.
pub(crate) fn timestamp_text(ticks: i64) -> String {
    format!(
        "{}T{}",
        timestamp(ticks).date(),
        time_text(ticks.rem_euclid(DAY))
    )
}

/// `10:11:12.5`, with no more fraction digits than it needs.
pub(crate) fn time_text(ticks: i64) -> String {
    let seconds = ticks / SECOND;
    let text = format!(
        "{:02}:{:02}:{:02}.{:07}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        ticks % SECOND
    );
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
