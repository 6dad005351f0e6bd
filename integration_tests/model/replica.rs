//! Airbyte's side: a destination that keeps one version of each row, and the states it has saved.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::keys::Key;
use crate::world::{Revision, World};

/// The version of a row that won.
#[derive(Debug, Clone, Copy)]
pub struct Held {
    cursor: Option<u64>,
    /// `None` for a delete.
    pub revision: Option<Revision>,
}

#[derive(Debug, Clone, Default)]
pub struct Replica {
    pub rows: BTreeMap<Key, Held>,
    /// The body of each STATE, oldest first.
    pub states: Vec<Value>,
}

impl Replica {
    /// Takes in messages whose keys have been checked. Only a higher cursor replaces a row.
    pub fn receive(&mut self, messages: &[Value], world: &World) {
        for message in messages {
            if message["type"] == "STATE" {
                self.states.push(message["state"].clone());
            }
            let data = &message["record"]["data"];
            let Some(key) = world.key_of(data).filter(|_| data.is_object()) else {
                continue;
            };
            let arrived = Held {
                cursor: data["_ab_cdc_cursor"].as_u64(),
                revision: data["Revision"].as_u64().filter(|_| !is_delete(data)),
            };
            let held = self.rows.entry(key.clone()).or_insert(arrived);
            if arrived.cursor.is_none() || arrived.cursor > held.cursor {
                *held = arrived;
            }
        }
    }
}

pub fn is_delete(data: &Value) -> bool {
    !data["_ab_cdc_deleted_at"].is_null()
}
