//! Recognises ODP providers, and the helper sets and functions of their delta queues.
//!
//! SAP shortens long helper names, and administrators may leave helpers out, so structure decides.

use std::collections::HashMap;

use tracing::warn;
use url::Url;

use super::Delta;
use crate::odata::{EdmType, EntitySet, Model, Role, Version, encode, resource_url};

const CHANGE_MODE: &str = "ODQ_CHANGEMODE";
const PROVIDER_PREFIXES: [&str; 5] = ["EntityOf", "FactsOf", "AttrOf", "TextOf", "TextsOf"];

/// Whether the delta queue adds this column to describe a change.
pub fn is_queue_column(name: &str) -> bool {
    name.starts_with("ODQ_")
}

/// The ODP providers of a service.
pub struct Providers<'a> {
    by_set: HashMap<&'a str, Provider<'a>>,
}

/// An ODP provider, with the names of its helpers.
#[derive(Clone, Copy)]
pub struct Provider<'a> {
    has_deltas: bool,
    links: Option<&'a str>,
    subscribed: Option<&'a str>,
}

impl<'a> Providers<'a> {
    pub fn of(model: &'a Model) -> Self {
        let sets = || model.sets.iter().filter(|_| model.version == Version::V2);
        let links_by_type: HashMap<&str, &str> = sets()
            .filter(|set| lists_tokens(set))
            .flat_map(|set| {
                set.entity_type
                    .navigations
                    .iter()
                    .map(|it| (&*it.target, &*set.name))
            })
            .collect();
        let mut by_set = HashMap::new();
        for set in sets().filter(|set| !lists_tokens(set)) {
            let links = links_by_type.get(&*set.entity_type.name).copied();
            if links.is_some()
                || set.entity_type.field(CHANGE_MODE).is_some()
                || has_provider_name(set)
            {
                let has_deltas = set.capabilities.tracks_changes || links.is_some();
                by_set.insert(
                    &*set.name,
                    Provider {
                        has_deltas,
                        links,
                        subscribed: None,
                    },
                );
            }
        }
        let mut providers = Self { by_set };
        providers.add_subscription_functions(model);
        providers
    }

    /// Only a function that returns `SubscribedFlag` is taken: its twin ends the subscription.
    fn add_subscription_functions(&mut self, model: &'a Model) {
        let functions: Vec<_> = model
            .functions
            .iter()
            .filter(|it| matches!(&it.returns, EdmType::Complex(members) if members.iter().any(|it| it.name == "SubscribedFlag")))
            .filter_map(|it| Some((&*it.name, it.name.strip_prefix("Subscr")?.split_once("To")?.1)))
            .collect();
        let tracked: Vec<_> = self
            .by_set
            .iter()
            .filter(|(_, it)| it.has_deltas)
            .map(|(name, _)| *name)
            .collect();
        for &(function, subject) in &functions {
            let owner = match *tracked {
                _ if self.by_set.contains_key(subject) => Some(subject),
                [only] if functions.len() == 1 => Some(only),
                _ => {
                    let piece = subject.trim_end_matches("$P");
                    let mut owners = tracked.iter().copied().filter(|it| it.contains(piece));
                    owners.next().filter(|_| owners.next().is_none())
                }
            };
            if let Some(provider) = owner.and_then(|it| self.by_set.get_mut(it)) {
                provider.subscribed = Some(function);
            }
        }
    }

    pub fn provider(&self, set: &EntitySet) -> Option<Provider<'a>> {
        self.by_set.get(&*set.name).copied()
    }

    /// Whether the set lists a provider's delta tokens, and so holds no data.
    pub fn is_helper(&self, set: &EntitySet) -> bool {
        !self.by_set.is_empty() && lists_tokens(set)
    }
}

impl Provider<'_> {
    /// The provider's delta queue, if it has one.
    pub fn delta(self, root: &Url, skip_initial_load: bool) -> Option<Delta> {
        let url = |name| resource_url(root, &encode(name));
        self.has_deltas.then(|| Delta {
            links: self.links.map(url),
            subscribed: self.subscribed.map(url),
            skip_initial_load,
        })
    }
}

fn lists_tokens(set: &EntitySet) -> bool {
    let has = |name| set.entity_type.field(name).is_some();
    has("DeltaToken") && has("IsInitialLoad")
}

/// Whether the name is a prefix and an ABAP object's name, which has no lower-case letters.
fn has_provider_name(set: &EntitySet) -> bool {
    let mut objects = PROVIDER_PREFIXES
        .iter()
        .filter_map(|it| set.name.strip_prefix(it));
    objects.any(|it| !it.is_empty() && !it.chars().any(char::is_lowercase))
}

/// Warns of a key that changes with a row's amounts, as the keys that SAP makes up for cubes do.
pub fn warn_of_measures(set: &EntitySet, key: &[String]) {
    let fields = key.iter().filter_map(|it| set.entity_type.field(it));
    let measures: Vec<_> = fields
        .filter(|it| it.role == Role::Measure)
        .map(|it| it.name())
        .collect();
    if !measures.is_empty() {
        warn!(
            "The key of {} includes the measures {}, so a changed amount arrives as another row. Set `primary_key` in `stream_settings` to the properties that identify a row.",
            set.name,
            measures.join(", ")
        );
    }
}
