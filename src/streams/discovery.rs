//! All streams that a config yields, and why others are missing.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;
use tracing::warn;

use super::lookup::{self, Unoffered, by_name, wrong};
use super::names::{Names, differ_by_suffix};
use super::offer::{Offer, offers};
use super::{Failure, Scope, Service, Stream, filter, services};
use crate::config::{Config, StreamSettings, did_you_mean};
use crate::error::{Error, Result};
use crate::http::Client;

/// What the configured services offer.
#[derive(Debug, Default)]
pub struct Discovery {
    pub services: Vec<Service>,
    pub streams: Vec<Arc<Stream>>,
    pub left_out: Vec<LeftOut>,
    pub failures: Vec<Failure>,
    /// The names of the streams that an entry in `stream_settings` has shaped.
    with_settings: HashSet<String>,
}

/// An entity set that cannot be read as configured.
#[derive(Clone, Debug)]
pub struct LeftOut {
    pub namespace: String,
    pub name: String,
    /// Whole sentences that say why, and what to set.
    pub reason: String,
    /// Whether `stream_settings` has an entry for it, so that the user expects a stream.
    pub has_settings: bool,
}

impl LeftOut {
    /// The error for someone who expects the stream.
    pub fn to_error(&self) -> Error {
        wrong(format!(
            "{} of {} cannot be read. {}",
            self.name, self.namespace, self.reason
        ))
    }
}

/// Loads the services within `scope` side by side, and derives their streams.
pub async fn discover(client: &Client, config: &Config, scope: Scope) -> Discovery {
    let (services, failures) = services::load(client, config, &scope).await;
    Discovery::new(services, failures, config, &scope)
}

impl Discovery {
    pub(super) fn new(
        services: Vec<Service>,
        failures: Vec<Failure>,
        config: &Config,
        scope: &Scope,
    ) -> Self {
        let mut discovery = Self {
            failures,
            ..Self::default()
        };
        let mut names = Names::default();
        let offered: Vec<_> = services.par_iter().map(|it| offers(it, config)).collect();
        for (service, offers) in services.iter().zip(offered) {
            discovery.add_streams(&service.namespace, offers, &mut names);
        }
        discovery.services = services;
        let strays = config
            .stream_settings
            .iter()
            .filter_map(|entry| discovery.stray(entry, config, scope));
        for failure in strays.collect::<Vec<_>>() {
            if !matches!(scope, Scope::All) {
                warn!("{}", failure.error);
            }
            discovery.failures.push(failure);
        }
        discovery
    }

    fn add_streams(&mut self, namespace: &str, offers: Vec<Offer>, names: &mut Names) {
        for offer in offers {
            match offer.stream {
                Ok(mut stream) => {
                    stream.name = names.claim(&offer.name, namespace);
                    if offer.has_settings {
                        self.with_settings.insert(stream.name.clone());
                    }
                    self.streams.push(Arc::new(stream));
                }
                Err(Unoffered::LeftOut(reason)) => self.left_out.push(LeftOut {
                    namespace: namespace.into(),
                    name: offer.name,
                    reason,
                    has_settings: offer.has_settings,
                }),
                Err(Unoffered::Wrong(error)) => self.failures.push(Failure {
                    namespace: Some(namespace.into()),
                    error: error.context(format!(
                        "`stream_settings` for {} of {namespace}",
                        offer.name
                    )),
                    // The name stays taken, lest it pass to a later service's set.
                    stream: Some(names.claim(&offer.name, namespace)),
                }),
            }
        }
    }

    /// The failure of an entry that fits no entity set, if the services that it could mean are loaded.
    fn stray(&self, entry: &StreamSettings, config: &Config, scope: &Scope) -> Option<Failure> {
        let typed = &*entry.entity_set;
        let meant: Vec<_> = self
            .services
            .iter()
            .filter(|it| lookup::is_for_service(entry, &it.namespace))
            .collect();
        let has_set = |service: &&Service| {
            lookup::entity_set(&service.model, typed).is_some()
                || by_name(&service.model.broken_sets, typed, |it| &it.name).is_some()
        };
        let hides_it = |failure: &Failure| {
            failure.stream.is_none()
                && failure
                    .namespace
                    .as_ref()
                    .is_none_or(|it| lookup::is_for_service(entry, it))
        };
        let is_all_loaded = matches!(scope, Scope::All)
            || (entry.service.is_some() && !meant.is_empty())
            || services::are_all_named_within(config, scope);
        if !is_all_loaded || meant.iter().any(has_set) || self.failures.iter().any(hides_it) {
            return None;
        }
        let message = match &entry.service {
            Some(service) if meant.is_empty() => {
                let hint = did_you_mean(service, self.services.iter().map(|it| &*it.namespace));
                format!(
                    "`service` names {service}, which is not one of the active `services`.{hint}"
                )
            }
            _ => {
                let sets = meant.iter().flat_map(|it| &it.model.sets);
                let hint = did_you_mean(typed, sets.map(|it| &*it.name));
                let place = entry.service.as_deref().unwrap_or("any of the `services`");
                format!("There is no such entity set in {place}.{hint}")
            }
        };
        Some(Failure {
            namespace: None,
            stream: Some(entry.name.as_deref().unwrap_or(typed).into()),
            error: wrong(message).context(format!("`stream_settings` for {typed}")),
        })
    }

    /// Whether one of `streams` has an entry in `stream_settings`, however that spells its set.
    pub fn has_settings(&self, stream: &Stream) -> bool {
        self.with_settings.contains(&stream.name)
    }

    /// The stream that a catalog or a person means, under the name by which they know it.
    pub fn resolve(&self, name: &str, namespace: Option<&str>) -> Result<Arc<Stream>> {
        let is_here = |it: &str| namespace.is_none_or(|namespace| namespace == it);
        for is_exact in [true, false] {
            let fits = |known: &str, space: &str| {
                is_here(space)
                    && if is_exact {
                        known == name
                    } else {
                        differ_by_suffix(known, name, space)
                    }
            };
            let mut streams = self.streams.iter();
            let fits_suffix = |it: &Stream| {
                // Without a namespace, only a suffix can tell which service is meant.
                is_exact || namespace.is_some() || name.len() > it.name.len()
            };
            if let Some(stream) =
                streams.find(|it| fits(&it.name, &it.namespace) && fits_suffix(it))
            {
                return Ok(if stream.name == name {
                    stream.clone()
                } else {
                    Arc::new(Stream {
                        name: name.into(),
                        ..Stream::clone(stream)
                    })
                });
            }
            let is_its = |it: &&Failure| match (&it.stream, &it.namespace) {
                (Some(stream), Some(space)) => fits(stream, space),
                (stream, _) => !is_exact && stream.as_deref() == Some(name),
            };
            if let Some(failure) = self.failures.iter().find(is_its) {
                return Err(failure.error.clone());
            }
            if let Some(left_out) = self
                .left_out
                .iter()
                .find(|it| fits(&it.name, &it.namespace))
            {
                return Err(left_out.to_error());
            }
        }
        Err(self.absence(name, namespace))
    }

    /// Why there is nothing of this name: its service has failed, or the name is wrong.
    fn absence(&self, name: &str, namespace: Option<&str>) -> Error {
        let is_loaded = self
            .services
            .iter()
            .any(|it| Some(&*it.namespace) == namespace);
        let mut outages = self
            .failures
            .iter()
            .filter(|it| it.stream.is_none() && !is_loaded);
        let own = outages
            .clone()
            .find(|it| it.namespace.as_deref() == namespace);
        if let Some(failure) =
            own.or_else(|| outages.find(|it| it.namespace.is_none() || namespace.is_none()))
        {
            return failure.error.clone();
        }
        let streams = self
            .streams
            .iter()
            .filter(|it| namespace.is_none_or(|space| space == it.namespace));
        let hint = did_you_mean(name, streams.map(|it| &*it.name));
        wrong(match namespace {
            Some(namespace) if is_loaded => format!(
                "The service {namespace} has no stream {name}.{hint} Refresh the source's schema."
            ),
            Some(namespace) => format!(
                "The stream {name} belongs to the service {namespace}, which is not in `services`. Add the service, or refresh the source's schema."
            ),
            None => format!("None of the `services` has a stream {name}.{hint}"),
        })
    }

    /// Checks a further filter on a stream as one in `stream_settings` is checked, and tidies it.
    pub fn check_filter(&self, stream: &Stream, typed: &str) -> Result<String> {
        let service = self
            .services
            .iter()
            .find(|it| it.namespace == stream.namespace);
        let set = service
            .and_then(|it| lookup::entity_set(&it.model, &stream.source.entity_set))
            .ok_or_else(|| self.absence(&stream.name, Some(&stream.namespace)))?;
        Ok(filter::check(typed, set)?.text)
    }
}
