//! What is known of a service while its streams are decided.

use std::collections::HashMap;

use super::odp::Providers;
use super::{Service, lookup};
use crate::config::{Config, StreamSettings};
use crate::odata::EntitySet;

/// A service with the settings that are meant for it.
pub struct Context<'a> {
    pub service: &'a Service,
    pub providers: Providers<'a>,
    pub config: &'a Config,
    entries_by_set: HashMap<&'a str, Vec<&'a StreamSettings>>,
}

impl<'a> Context<'a> {
    /// Sorts the service's `entries` by their entity sets.
    pub fn new(service: &'a Service, config: &'a Config, entries: &[&'a StreamSettings]) -> Self {
        let model = &*service.model;
        let mut context = Self {
            service,
            providers: Providers::of(model),
            config,
            entries_by_set: HashMap::new(),
        };
        for entry in entries {
            if let Some(set) = lookup::entity_set(model, &entry.entity_set) {
                context
                    .entries_by_set
                    .entry(&set.name)
                    .or_default()
                    .push(entry);
            }
        }
        context
    }

    /// The entries in `stream_settings` for this set.
    pub fn entries(&self, set: &EntitySet) -> &[&'a StreamSettings] {
        self.entries_by_set
            .get(&*set.name)
            .map_or(&[], Vec::as_slice)
    }
}
