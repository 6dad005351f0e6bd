//! Pairs a service's entity sets with their settings, and decides what stream each pair makes.

use std::collections::{HashMap, HashSet};

use super::context::Context;
use super::lookup::{self, Unoffered, by_name, wrong};
use super::odp::Provider;
use super::{Access, Service, Source, Stream, Tracking, parent, source, stamps};
use crate::config::{Config, StreamSettings};
use crate::error::Result;
use crate::odata::EntitySet;

/// A stream, or the reason why there is none.
pub struct Offer {
    /// The alias or the entity set's name, not yet unique across services.
    pub name: String,
    pub has_settings: bool,
    pub stream: Result<Stream, Unoffered>,
}

/// One offer for each entry in `stream_settings`, and for each entity set that has no entry.
pub fn offers(service: &Service, config: &Config) -> Vec<Offer> {
    let model = &*service.model;
    let entries: Vec<_> = config
        .stream_settings
        .iter()
        .filter(|it| lookup::is_for_service(it, &service.namespace))
        .collect();
    let context = Context::new(service, config, &entries);

    let result_sets: HashSet<_> = model
        .sets
        .iter()
        .filter_map(EntitySet::result_set)
        .collect();
    let mut offers = Vec::new();
    for set in &model.sets {
        let entries = context.entries(set);
        offers.extend(entries.iter().map(|entry| context.offer(set, Some(entry))));
        if entries.is_empty()
            && !result_sets.contains(&*set.name)
            && !context.providers.is_helper(set)
        {
            offers.push(context.offer(set, None));
        }
    }
    offers.extend(model.broken_sets.iter().map(|set| Offer {
        name: set.name.clone(),
        has_settings: by_name(&entries, &set.name, |it| &it.entity_set).is_some(),
        stream: Err(Unoffered::LeftOut(format!(
            "Its description in $metadata is faulty: {}.",
            set.reason
        ))),
    }));
    refuse_shared_names(offers)
}

/// Replaces offers of one name by a single error, since neither has the better claim.
fn refuse_shared_names(offers: Vec<Offer>) -> Vec<Offer> {
    let mut unique: Vec<Offer> = Vec::with_capacity(offers.len());
    let mut positions = HashMap::new();
    for offer in offers {
        let position = *positions.entry(offer.name.clone()).or_insert(unique.len());
        match unique.get_mut(position) {
            Some(first) => {
                let message =
                    "Two streams would have this name. Give each entry a `name` of its own.";
                first.stream = Err(wrong(message).into());
            }
            None => unique.push(offer),
        }
    }
    unique
}

impl Context<'_> {
    fn offer(&self, set: &EntitySet, entry: Option<&StreamSettings>) -> Offer {
        let none = StreamSettings::default();
        let settings = entry.unwrap_or(&none);
        // A view goes by the name of its result set if that is how the entry knows it.
        let result_set = set
            .result_set()
            .filter(|it| it.eq_ignore_ascii_case(&settings.entity_set));
        let name = settings.name.as_deref().or(result_set).unwrap_or(&set.name);
        Offer {
            name: name.into(),
            has_settings: entry.is_some(),
            stream: self.stream(name, set, settings),
        }
    }

    fn stream(
        &self,
        name: &str,
        set: &EntitySet,
        settings: &StreamSettings,
    ) -> Result<Stream, Unoffered> {
        if self.providers.is_helper(set) {
            return Err(wrong(
                "This set only lists an ODP provider's delta tokens. Name the provider's own set.",
            )
            .into());
        }
        let provider = self.providers.provider(set);
        let source = source::build(self.service, set, settings, provider.is_some())?;
        let tracking = match provider {
            Some(provider) => self.odp_tracking(provider, set, settings, &source)?,
            None => self.tracking(set, settings, &source)?,
        };
        check_combinations(settings, &source, &tracking)?;
        Ok(Stream {
            name: name.into(),
            namespace: self.service.namespace.clone(),
            source,
            tracking,
            detect_deletes: settings.detect_deletes,
            start_date: settings.start_date.or(self.config.start_date),
            page_size: settings.page_size.unwrap_or(self.config.page_size),
            decimals_as_strings: self.config.decimals_as_strings,
        })
    }

    fn tracking(
        &self,
        set: &EntitySet,
        settings: &StreamSettings,
        source: &Source,
    ) -> Result<Tracking> {
        match &settings.parent {
            Some(_) if !settings.change_stamps.is_empty() => Err(wrong(
                "`parent` and `change_stamps` are two ways to find changes. Set one of them; the parent's stamps belong in the parent's own entry.",
            )),
            Some(name) => Ok(Tracking::Parent(parent::find(self, name, set, source)?)),
            None => {
                let stamps = stamps::find(set, settings, source)?;
                Ok(if stamps.is_empty() {
                    Tracking::None
                } else {
                    Tracking::Stamps(stamps)
                })
            }
        }
    }

    fn odp_tracking(
        &self,
        provider: Provider,
        set: &EntitySet,
        settings: &StreamSettings,
        source: &Source,
    ) -> Result<Tracking> {
        let needless = [
            ("change_stamps", !settings.change_stamps.is_empty()),
            ("parent", settings.parent.is_some()),
            ("detect_deletes", settings.detect_deletes),
            ("expand", !settings.expand.is_empty()),
            ("start_date", settings.start_date.is_some()),
        ];
        if let Some((setting, _)) = needless.iter().find(|(_, is_set)| *is_set) {
            return Err(wrong(format!(
                "`{setting}` does not apply to an ODP provider, which is read whole or through its delta queue. Remove it."
            )));
        }
        if settings.primary_key.is_empty() {
            super::odp::warn_of_measures(set, &source.key);
        }
        let Some(delta) = provider.delta(&self.service.root, settings.skip_initial_load) else {
            return Ok(Tracking::None);
        };
        if self.entries(set).len() > 1 {
            return Err(wrong(format!(
                "{} has several entries, but SAP keeps one delta subscription for each provider and user, so their streams would take each other's changes. Keep one entry, or use a source with another SAP user for each.",
                set.name
            )));
        }
        Ok(Tracking::Delta(delta))
    }
}

/// Refuses settings that could have no effect, since their author expects one.
fn check_combinations(
    settings: &StreamSettings,
    source: &Source,
    tracking: &Tracking,
) -> Result<()> {
    if settings.skip_initial_load && !matches!(tracking, Tracking::Delta(_)) {
        let what = if source.access == Access::Odp {
            "provider has no delta queue"
        } else {
            "set is no ODP provider"
        };
        return Err(wrong(format!(
            "`skip_initial_load` needs ODP deltas, and this {what}. Remove it."
        )));
    }
    if settings.detect_deletes && source.key.is_empty() {
        return Err(wrong(
            "`detect_deletes` compares keys, and this set has none. Set `primary_key` to the properties that identify a row.",
        ));
    }
    if settings.start_date.is_some() && matches!(tracking, Tracking::None) {
        return Err(wrong(
            "`start_date` bounds a change stamp, and this set has none. Set `change_stamps` or `parent`, or limit the rows with `filter`.",
        ));
    }
    Ok(())
}
