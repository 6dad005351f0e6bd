//! The ways in which SAP stamps a row.

use chrono::{DateTime, TimeDelta, Utc};
use sap_simulator::{Edm, Property, Version};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stamps {
    /// One UTC timestamp, set on creation too.
    Precise,
    /// As business partners: two local dates, the change date empty until the first edit.
    Dates,
    /// As products: those dates, and a timestamp that is midnight until the first edit.
    Midnight,
    /// Two timestamps in whole seconds, without a zone in V2.
    Seconds,
    /// Two packed numbers in UTC, the change stamp zero until the first edit.
    Packed,
    /// Fourteen digits of local time, set on creation too.
    Digits,
}

impl Stamps {
    pub const ALL: [Self; 6] = [
        Self::Precise,
        Self::Dates,
        Self::Midnight,
        Self::Seconds,
        Self::Packed,
        Self::Digits,
    ];

    pub fn properties(self) -> Vec<Property> {
        let precise = Property::new("LastChangeDateTime", Edm::DateTimeOffset);
        let dates = ["LastChangeDate", "CreationDate"].map(|name| Property::new(name, Edm::Date));
        let moments = ["LastChangeDateTime", "CreationDateTime"];
        match self {
            Self::Precise => vec![precise],
            Self::Dates => dates.into(),
            Self::Midnight => dates.into_iter().chain([precise]).collect(),
            Self::Seconds => moments
                .map(|name| Property::new(name, Edm::DateTime))
                .into(),
            Self::Packed => moments.map(|name| Property::decimal(name, 21, 7)).into(),
            Self::Digits => vec![Property::string("LastChangeDateTime", 14)],
        }
    }

    /// The columns that SAP sets when it creates or edits a row at this time.
    pub fn written(
        self,
        is_new: bool,
        at: DateTime<Utc>,
        zone: TimeDelta,
        version: Version,
    ) -> Value {
        let local = at.naive_utc() + zone;
        let (day, moment) = if is_new {
            ("CreationDate", "CreationDateTime")
        } else {
            ("LastChangeDate", "LastChangeDateTime")
        };
        let date = local.date().to_string();
        match self {
            Self::Precise => json!({ "LastChangeDateTime": at }),
            Self::Dates => json!({ day: date }),
            Self::Midnight if is_new => json!({ day: date, "LastChangeDateTime": date }),
            Self::Midnight => json!({ day: date, "LastChangeDateTime": at }),
            Self::Seconds if version == Version::V2 => {
                json!({ moment: local.format("%FT%T").to_string() })
            }
            Self::Seconds => json!({ moment: at.format("%FT%T").to_string() }),
            Self::Packed => {
                json!({ moment: format!("{}.{:07}", at.format("%Y%m%d%H%M%S"), at.timestamp_subsec_nanos() / 100) })
            }
            Self::Digits => {
                json!({ "LastChangeDateTime": local.format("%Y%m%d%H%M%S").to_string() })
            }
        }
    }
}
