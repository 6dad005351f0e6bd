//! Seeded rows for any table.

use std::sync::Arc;

use fastrand::Rng;

use super::property::{Edm, Property, Scale};
use super::row::{Cell, Row};
use super::table::Table;
use super::value::{DAY, SECOND, Value};
use crate::odp::{CHANGE_MODE, COUNTER};

/// Generated dates lie in the six years from 2019.
pub(crate) const FIRST_DAY: i64 = 17_897 * DAY;
pub(crate) const HISTORY: i64 = 6 * 365 * DAY;
const MOST_TEMPLATES: usize = 512;
/// In a composite key, each part after the first takes this many values.
const GROUP: usize = 4;

impl Table {
    /// Replaces the rows with `count` seeded ones, of any number at little cost in memory.
    ///
    /// Keys count up from 1 (GUIDs are random), four rows to each leading part of a composite key.
    /// Timestamps lie in 2019 to 2024. The other columns repeat 512 random combinations.
    pub fn generate(mut self, count: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let stamps = (0..self.properties.len()).filter(|column| {
            self.properties[*column].edm == Edm::DateTimeOffset && !self.key.contains(column)
        });
        let own: Vec<_> = self.key.iter().copied().chain(stamps.take(1)).collect();
        let templates = templates(&self, &own, count, |column| {
            let property = &self.properties[column];
            match property.name.as_str() {
                CHANGE_MODE | COUNTER => Value::initial(property),
                _ => random(&property.edm, property, &mut rng),
            }
        });
        let row = |index: usize| {
            let cell = |(part, &column): (usize, &usize)| {
                let property = &self.properties[column];
                let Some(later_parts) = self.key.len().checked_sub(part + 1) else {
                    return random(&property.edm, property, &mut rng);
                };
                let group = index / GROUP.saturating_pow(later_parts as u32);
                counted(
                    property,
                    1 + if part == 0 { group } else { group % GROUP },
                    seed,
                )
            };
            let values: Vec<_> = own.iter().enumerate().map(cell).collect();
            Row::from_template(&templates[index % templates.len()], values)
        };
        let rows = (0..count).map(row).collect();
        self.load(rows);
        self
    }
}

/// Enough templates for `count` rows that hold the columns `own` themselves.
pub(crate) fn templates(
    table: &Table,
    own: &[usize],
    count: usize,
    mut shared: impl FnMut(usize) -> Value,
) -> Vec<Arc<[Cell]>> {
    let mut cell = |column| match own.iter().position(|&own| own == column) {
        Some(position) => Cell::Own(position),
        None => Cell::Shared(shared(column)),
    };
    (0..count.clamp(1, MOST_TEMPLATES))
        .map(|_| (0..table.properties.len()).map(&mut cell).collect())
        .collect()
}

/// The n-th value of a key part.
fn counted(property: &Property, n: usize, seed: u64) -> Value {
    match property.edm {
        Edm::Guid => random(
            &Edm::Guid,
            property,
            &mut Rng::with_seed(seed.rotate_left(32) ^ n as u64),
        ),
        Edm::Boolean => Value::Bool(n.is_multiple_of(2)),
        Edm::Date => Value::Ticks(FIRST_DAY + n as i64 * DAY),
        Edm::DateTime | Edm::DateTimeOffset => Value::Ticks(FIRST_DAY + n as i64 * SECOND),
        Edm::Time => Value::Ticks(n as i64 * SECOND % DAY),
        Edm::Binary => Value::Binary(Arc::new(n.to_be_bytes().to_vec())),
        _ => Value::parse(&n.to_string(), &property.edm, property).unwrap_or(Value::Null),
    }
}

pub(crate) fn random(edm: &Edm, property: &Property, rng: &mut Rng) -> Value {
    let step = 10_i64.pow(7_u32.saturating_sub(property.precision.unwrap_or(0)));
    match edm {
        Edm::String => {
            let length = rng.usize(..=property.max_length.unwrap_or(20));
            Value::text((0..length).map(|_| rng.uppercase()).collect::<String>())
        }
        Edm::Guid => {
            let hex = format!("{:032x}", rng.u128(..));
            Value::text(
                [
                    &hex[..8],
                    &hex[8..12],
                    &hex[12..16],
                    &hex[16..20],
                    &hex[20..],
                ]
                .join("-"),
            )
        }
        Edm::Boolean => Value::Bool(rng.bool()),
        Edm::Byte | Edm::SByte => Value::Int(rng.i64(0..128)),
        Edm::Int16 => Value::Int(rng.i16(..).into()),
        Edm::Int32 => Value::Int(rng.i32(..).into()),
        Edm::Int64 => Value::Int(rng.i64(..)),
        Edm::Single | Edm::Double | Edm::Decimal => {
            let scale = match property.scale {
                Some(Scale::Digits(scale)) => scale,
                _ => 2,
            };
            let whole =
                rng.u64(..10_u64.pow(property.precision.unwrap_or(8).saturating_sub(scale).min(5)));
            let fraction: String = (0..scale).map(|_| rng.digit(10)).collect();
            Value::number(format!("{whole}.{fraction}").trim_end_matches('.'))
                .unwrap_or(Value::Null)
        }
        Edm::Date => Value::Ticks(FIRST_DAY + rng.i64(0..HISTORY) / DAY * DAY),
        Edm::DateTime | Edm::DateTimeOffset => {
            Value::Ticks(FIRST_DAY + rng.i64(0..HISTORY) / step * step)
        }
        Edm::Time => Value::Ticks(rng.i64(0..DAY) / step * step),
        Edm::Binary => Value::Binary(Arc::new((0..16).map(|_| rng.u8(..)).collect())),
        Edm::Duration => Value::text(format!("PT{}M", rng.u8(1..60))),
        Edm::Enum(_, members) => rng.choice(members).map_or(Value::Null, Value::text),
        Edm::Complex(_, members) => Value::Parts(Arc::new(
            members
                .iter()
                .map(|member| random(&member.edm, member, rng))
                .collect(),
        )),
        Edm::Collection(item) => Value::Parts(Arc::new(
            (0..rng.u8(..3))
                .map(|_| random(item, property, rng))
                .collect(),
        )),
    }
}
