//! SAP's side: the rows as they truly are, and the users who change them.

use std::collections::{BTreeMap, HashMap};

use chrono::TimeDelta;
use fastrand::Rng;
use sap_simulator::{Edm, Property, Restriction, Service, System, Table};
use serde_json::{Map, Value, json};

use crate::keys::{Key, Part};
use crate::scenario::{Limit, Mode, Scenario, one_in, pick};
use crate::stamps::Stamps;

pub const SERVICE: &str = "ZMODEL";
pub const PARENT: &str = "Heads";
pub const FILTER: &str = "Category eq 'A' or Category eq 'B'";

/// Every change takes the next number, which an insert or edit also writes into `Revision`.
pub type Revision = u64;

/// What has happened to one key.
#[derive(Debug, Default)]
pub struct History {
    pub written: Vec<Revision>,
    pub deleted: Vec<Revision>,
}

pub struct World {
    scenario: Scenario,
    rng: Rng,
    pub revision: Revision,
    /// The rows that exist, each with its last revision.
    pub live: BTreeMap<Key, Revision>,
    pub histories: HashMap<Key, History>,
    /// Each key that ever existed, by the text of its columns in a record.
    by_record: HashMap<String, Key>,
    /// The changes made, for the trace.
    pub diary: Vec<String>,
}

impl Scenario {
    pub fn entity_set(&self) -> &'static str {
        if self.is_provider() {
            "EntityOfZITEMS"
        } else {
            "Items"
        }
    }

    /// Whether the row is one that the stream should have.
    pub fn selects(&self, key: &Key) -> bool {
        !self.filtered || category(key) != "C"
    }

    fn table(&self) -> Table {
        let key = self.key.iter().enumerate().map(|(position, part)| {
            match (part.property(position), self.limit) {
                (property, Some(Limit::Unsortable(limited))) if limited == position => {
                    property.unsortable()
                }
                (property, Some(Limit::Unfilterable(limited))) if limited == position => {
                    property.unfilterable()
                }
                (property, Some(Limit::IntervalOnly(limited))) if limited == position => {
                    property.restricted(Restriction::Interval)
                }
                (property, _) => property,
            }
        });
        let stamps = if let Mode::Stamped(stamps) = self.mode {
            stamps.properties()
        } else {
            Vec::new()
        };
        let data = [
            Property::new("Revision", Edm::Int32),
            Property::string("Category", 1),
        ];
        let table = Table::new(self.entity_set(), key.chain(data).chain(stamps))
            .with_quirks(self.quirks.clone());
        match self.limit {
            _ if self.is_provider() => table.odp(self.odp.clone()),
            Some(Limit::NotPageable) => table.not_pageable(),
            Some(Limit::NotCountable) => table.not_countable(),
            Some(Limit::NoKey) => table.declared_key(&[]),
            _ => table,
        }
    }

    fn parent_table(&self) -> Option<Table> {
        let Mode::Parent(stamps, shared) = self.mode else {
            return None;
        };
        let key = self.key[..shared]
            .iter()
            .enumerate()
            .map(|(position, part)| part.property(position));
        Some(Table::new(PARENT, key.chain(stamps.properties())).with_quirks(self.quirks.clone()))
    }
}

fn category(key: &Key) -> &'static str {
    ["A", "B", "C"][key.iter().map(|part| part / 2).sum::<u32>() as usize % 3]
}

impl World {
    /// A system whose rows were written over the days before its present, many at the same moment.
    pub fn create(scenario: &Scenario) -> (Self, System) {
        let mut rng = Rng::with_seed(!scenario.seed);
        let tables = [scenario.table()]
            .into_iter()
            .chain(scenario.parent_table());
        let mut system = System::new([Service::new(SERVICE, tables)]);
        system.gzip = scenario.gzip;
        system.access.requires_client = true;
        system.clock.zone = scenario.zone;
        system.clock.set("2025-03-01T00:00:00Z".parse().unwrap());
        system
            .clock
            .advance(TimeDelta::milliseconds(rng.i64(0..86_400_000)));
        let mut world = Self {
            scenario: scenario.clone(),
            rng,
            revision: 0,
            live: BTreeMap::new(),
            histories: HashMap::new(),
            by_record: HashMap::new(),
            diary: Vec::new(),
        };
        for _ in 0..scenario.rows {
            let key = world.any_key();
            for _ in 0..world.rng.u8(1..=2) {
                system
                    .clock
                    .advance(TimeDelta::minutes(pick(&mut world.rng, &[0, 0, 0, 1, 200])));
                world.write(&mut system, &key);
            }
        }
        world.diary.clear();
        (world, system)
    }

    /// Lets a little time pass, and inserts, edits or deletes.
    pub fn change(&mut self, system: &mut System) {
        system.clock.advance(TimeDelta::microseconds(pick(
            &mut self.rng,
            &[0, 0, 300, 400_000, 20_000_000, 900_000_000],
        )));
        let position = self.rng.usize(..self.live.len().max(1));
        let neighbours = pick(&mut self.rng, &[1, 1, 1, 2, 4]);
        let chosen: Vec<_> = self
            .live
            .keys()
            .skip(position)
            .take(neighbours)
            .cloned()
            .collect();
        match self.rng.u8(..3) {
            0 => chosen.iter().for_each(|key| self.write(system, key)),
            1 => chosen.iter().for_each(|key| self.delete(system, key)),
            _ => {
                let key = self.any_key();
                self.write(system, &key);
            }
        }
    }

    /// The key whose columns a record holds.
    pub fn key_of(&self, data: &Value) -> Option<&Key> {
        let parts = (0..self.scenario.key.len()).map(|position| data[Part::name(position)].clone());
        self.by_record.get(&parts.collect::<Value>().to_string())
    }

    pub fn show(&self, key: &[u32]) -> Value {
        self.scenario
            .key
            .iter()
            .zip(key)
            .map(|(part, &n)| part.in_record(n, self.scenario.version))
            .collect()
    }

    fn any_key(&mut self) -> Key {
        self.scenario
            .key
            .iter()
            .map(|part| self.rng.u32(..part.values))
            .collect()
    }

    fn key_columns(&self, key: &[u32]) -> Map<String, Value> {
        let parts = self.scenario.key.iter().zip(key).enumerate();
        parts
            .map(|(position, (part, &n))| (Part::name(position), part.stored(n)))
            .collect()
    }

    fn write(&mut self, system: &mut System, key: &Key) {
        self.revision += 1;
        self.live.insert(key.clone(), self.revision);
        self.histories
            .entry(key.clone())
            .or_default()
            .written
            .push(self.revision);
        self.by_record
            .insert(self.show(key).to_string(), key.clone());
        let mut row = self.key_columns(key);
        row.extend([
            ("Revision".to_owned(), json!(self.revision)),
            ("Category".to_owned(), json!(category(key))),
        ]);
        let stamps = if let Mode::Stamped(stamps) = self.scenario.mode {
            Some(stamps)
        } else {
            None
        };
        self.save(system, self.scenario.entity_set(), row, stamps);
        if let Mode::Parent(stamps, shared) = self.scenario.mode {
            self.save(
                system,
                PARENT,
                self.key_columns(&key[..shared]),
                Some(stamps),
            );
        }
    }

    fn delete(&mut self, system: &mut System, key: &Key) {
        self.revision += 1;
        self.live.remove(key);
        self.histories
            .entry(key.clone())
            .or_default()
            .deleted
            .push(self.revision);
        self.diary.push(format!("delete {}", self.show(key)));
        system
            .table(self.scenario.entity_set())
            .delete(self.key_columns(key).into());
        let Mode::Parent(stamps, shared) = self.scenario.mode else {
            return;
        };
        let parent = self.key_columns(&key[..shared]);
        if self
            .live
            .keys()
            .any(|other| other.starts_with(&key[..shared]))
            || self.rng.bool()
        {
            self.save(system, PARENT, parent, Some(stamps));
        } else {
            system.table(PARENT).delete(parent.into());
        }
    }

    /// Inserts or edits. The stamp may be as old as the lookback allows, or wrong by decades.
    fn save(
        &mut self,
        system: &mut System,
        set: &str,
        mut row: Map<String, Value>,
        stamps: Option<Stamps>,
    ) {
        let is_new = system.table(set).get(row.clone().into()).is_none();
        if let Some(stamps) = stamps {
            let longest_commit = self.scenario.lookback - TimeDelta::minutes(1);
            let age = match pick(
                &mut self.rng,
                &[TimeDelta::zero(), TimeDelta::seconds(2), longest_commit],
            ) {
                _ if one_in(&mut self.rng, 60) => TimeDelta::days(-20_000),
                age => age,
            };
            let written = stamps.written(
                is_new,
                system.clock.now() - age,
                self.scenario.zone,
                self.scenario.version,
            );
            row.extend(written.as_object().unwrap().clone());
        }
        let row = Value::from(row);
        self.diary.push(format!(
            "{} {set} {row}",
            if is_new { "insert" } else { "edit" }
        ));
        if is_new {
            system.table(set).insert(row);
        } else {
            system.table(set).edit(row);
        }
    }
}
