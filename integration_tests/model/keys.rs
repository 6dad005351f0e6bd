//! Keys of every type. A key is drawn as a number for each part, and shown in the part's type.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{NaiveDate, TimeDelta};
use fastrand::Rng;
use sap_simulator::{Edm, Property, Version};
use serde_json::{Value, json};

pub type Key = Vec<u32>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// Digits that sort as text, mixed with characters that a literal or a URL must escape.
    Text,
    /// Stored with leading zeros and shown without.
    Padded,
    /// The same, with some keys that are not numbers.
    PaddedOrName,
    Int32,
    Int64,
    Decimal,
    Guid,
    Date,
    Time,
    Binary,
    Boolean,
    /// Finer than the milliseconds that V2 shows.
    Timestamp,
}

/// One part of the key, which takes `values` different values.
#[derive(Debug, Clone, Copy)]
pub struct Part {
    pub kind: Kind,
    pub values: u32,
}

impl Part {
    /// One to three parts. Few leading values make large groups, and many make small ones.
    pub fn draw_key(rng: &mut Rng, fewest_parts: usize, rows: usize) -> Vec<Self> {
        use Kind::*;
        let count = fewest_parts.max([1, 1, 1, 2, 2, 3][rng.usize(..6)]);
        let room = 3 * rows as u32 + 20;
        let part = |position| {
            let is_last = position + 1 == count;
            let kind = if rng.bool() {
                [Text, Padded, Padded, PaddedOrName][rng.usize(..4)]
            } else {
                let typed = [
                    Int32, Int64, Decimal, Guid, Date, Time, Binary, Timestamp, Boolean,
                ];
                typed[rng.usize(..typed.len() - usize::from(count == 1))]
            };
            let values = match kind {
                Boolean => 2,
                _ if is_last => room,
                _ => [1, 2, 3, 6, 15, room][rng.usize(..6)],
            };
            Self { kind, values }
        };
        (0..count).map(part).collect()
    }

    pub fn name(position: usize) -> String {
        format!("K{position}")
    }

    pub fn property(&self, position: usize) -> Property {
        let name = &Self::name(position);
        let property = match self.kind {
            Kind::Text => Property::string(name, 12),
            Kind::Padded | Kind::PaddedOrName => Property::alpha(name, 10),
            Kind::Decimal => Property::decimal(name, 31, 2),
            Kind::Int32 => Property::new(name, Edm::Int32),
            Kind::Int64 => Property::new(name, Edm::Int64),
            Kind::Guid => Property::new(name, Edm::Guid),
            Kind::Date => Property::new(name, Edm::Date),
            Kind::Time => Property::new(name, Edm::Time),
            Kind::Binary => Property::new(name, Edm::Binary),
            Kind::Boolean => Property::new(name, Edm::Boolean),
            Kind::Timestamp => Property::new(name, Edm::DateTimeOffset),
        };
        property.key()
    }

    pub fn is_padded(&self) -> bool {
        matches!(self.kind, Kind::Padded | Kind::PaddedOrName)
    }

    /// Whether a value that SAP sent can be handed back as a bound.
    pub fn can_be_a_bound(&self, version: Version) -> bool {
        !matches!(
            (self.kind, version),
            (Kind::Boolean, _) | (Kind::Timestamp, Version::V2)
        )
    }

    /// The n-th value as SAP holds it.
    pub fn stored(&self, n: u32) -> Value {
        let day = NaiveDate::from_ymd_opt(1969, 12, 1).unwrap();
        match self.kind {
            Kind::Text if n == 1 => json!(""),
            Kind::Text => json!(format!(
                "{n}{}",
                ["", "", "'", " a", "&b=+", "%2F", "ü/\"", "',#"][n as usize % 8]
            )),
            Kind::PaddedOrName if n.is_multiple_of(3) => {
                json!(format!("{}{n}", ["TG", "TG", "0A", "1A"][n as usize % 4]))
            }
            Kind::Padded | Kind::PaddedOrName => json!((1 + 7 * n).to_string()),
            Kind::Int32 => json!(i64::from(n) - 9),
            Kind::Int64 => json!(9_007_199_254_740_990 + i64::from(n)),
            Kind::Decimal => json!(format!(
                "12345678901234567890{:03}.{:02}",
                n / 4,
                n % 4 * 25
            )),
            Kind::Guid => json!(format!(
                "{:08x}-0000-1ede-8000-00505600{:04x}",
                n.wrapping_mul(0x9e37_79b9),
                n
            )),
            Kind::Date => json!((day + TimeDelta::days(n.into())).to_string()),
            Kind::Time => json!(format!("{:02}:{:02}:{:02}", n / 60, n % 60, n % 7)),
            Kind::Binary => {
                json!(BASE64_STANDARD.encode(n.wrapping_mul(0x9e37_79b9).to_be_bytes()))
            }
            Kind::Boolean => json!(n == 1),
            Kind::Timestamp => json!(Self::instant(n, "4567")),
        }
    }

    /// The n-th value as a record must show it.
    pub fn in_record(&self, n: u32, version: Version) -> Value {
        match (self.kind, version) {
            (Kind::Timestamp, Version::V2) => json!(Self::instant(n, "000")),
            (Kind::Timestamp, Version::V4) => json!(Self::instant(n, "456")),
            _ => self.stored(n),
        }
    }

    fn instant(n: u32, below_milliseconds: &str) -> String {
        format!(
            "2020-05-06T07:08:{:02}.{:03}{below_milliseconds}Z",
            n / 500,
            1 + n % 500
        )
    }
}
