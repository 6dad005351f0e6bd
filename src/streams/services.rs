//! Finds the services that the config asks for, and loads their `$metadata`.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;
use tracing::warn;
use url::Url;

use super::lookup::wrong;
use crate::config::{Config, ServiceRef, did_you_mean};
use crate::error::{Error, ErrorKind, Result};
use crate::http::Client;
use crate::odata::{
    CatalogEntry, Model, Version, is_closed, list_services, load_model, service_name,
};

/// A service whose `$metadata` has been read.
#[derive(Clone, Debug)]
pub struct Service {
    pub namespace: String,
    pub root: Url,
    pub version: Version,
    pub(super) model: Arc<Model>,
}

/// Which services to load.
#[derive(Clone, Debug)]
pub enum Scope {
    All,
    /// Only the services of these namespaces, as a read needs them.
    Namespaces(Vec<String>),
}

impl Scope {
    pub(super) fn includes(&self, namespace: &str) -> bool {
        match self {
            Self::All => true,
            Self::Namespaces(namespaces) => namespaces.iter().any(|it| it == namespace),
        }
    }
}

/// A service that must work and does not, or a wrong entry in `stream_settings`.
#[derive(Clone, Debug)]
pub struct Failure {
    pub namespace: Option<String>,
    pub stream: Option<String>,
    /// Names the service or the entry itself.
    pub error: Error,
}

impl Failure {
    pub(super) fn general(error: Error) -> Self {
        Self {
            namespace: None,
            stream: None,
            error,
        }
    }

    pub(super) fn of_service(namespace: &str, error: Error) -> Self {
        let error = error.context(format!("Service {namespace}"));
        Self {
            namespace: Some(namespace.into()),
            stream: None,
            error,
        }
    }
}

/// A service that is to be loaded.
struct Wanted {
    namespace: String,
    root: Url,
    origin: Origin,
}

/// Why a service is wanted, which decides what its absence costs.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Named,
    Default,
    Pattern,
}

/// Loads the services within `scope`, in the order of the config, and says which ones failed.
pub async fn load(client: &Client, config: &Config, scope: &Scope) -> (Vec<Service>, Vec<Failure>) {
    let mut failures = Vec::new();
    let mut wanted = wanted_services(client, config, scope, &mut failures).await;
    wanted.retain(|it| scope.includes(&it.namespace));
    let models = join_all(wanted.iter().map(|it| load_model(client, &it.root))).await;
    if let Some(error) = client.logon_failure().or_else(|| common_fault(&models)) {
        return (Vec::new(), vec![Failure::general(error)]);
    }

    // A read asks only for services whose streams are selected, so it can do without none of them.
    let may_skip = matches!(scope, Scope::All) && models.iter().any(Result::is_ok);
    let mut services = Vec::new();
    for (
        Wanted {
            namespace,
            root,
            origin,
        },
        model,
    ) in wanted.into_iter().zip(models)
    {
        match model {
            Ok(model) => {
                let (version, model) = (model.version, Arc::new(model));
                services.push(Service {
                    namespace,
                    root,
                    version,
                    model,
                });
            }
            Err(error) if may_skip && origin == Origin::Default && is_closed(&error) => {
                warn!("The default service {namespace} is left out. {error}");
            }
            Err(error) if may_skip && origin == Origin::Pattern && !error.is_transient() => {
                warn!("The service {namespace}, which a pattern found, is left out. {error}");
            }
            Err(error) => failures.push(Failure::of_service(&namespace, error)),
        }
    }
    (services, failures)
}

/// The error that every service gave word for word, such as a host that cannot be reached.
fn common_fault(models: &[Result<Model>]) -> Option<Error> {
    let [Err(first), rest @ ..] = models else {
        return None;
    };
    let is_same = |it: &Result<Model>| {
        it.as_ref()
            .is_err_and(|it| it.to_string() == first.to_string())
    };
    let is_of_a_service = is_closed(first) || first.kind() == ErrorKind::Data;
    (!rest.is_empty() && !is_of_a_service && rest.iter().all(is_same)).then(|| first.clone())
}

async fn wanted_services(
    client: &Client,
    config: &Config,
    scope: &Scope,
    failures: &mut Vec<Failure>,
) -> Vec<Wanted> {
    let named = |service: &ServiceRef| match service {
        ServiceRef::Root(root) => Some(service_name(root.path())),
        ServiceRef::Pattern(_) => None,
    };
    let names: Vec<_> = config.services.iter().filter_map(named).collect();
    let needs_catalog = names.len() < config.services.len()
        && match scope {
            Scope::All => true,
            Scope::Namespaces(namespaces) => !namespaces.iter().all(|it| names.contains(it)),
        };
    let mut catalog = None;
    if needs_catalog {
        match list_services(client, &config.base_url).await {
            Ok(entries) => catalog = Some(entries),
            Err(error) => failures.push(Failure::general(error)),
        }
    }

    let mut wanted = Vec::new();
    for service in &config.services {
        match (service, &catalog) {
            (ServiceRef::Root(root), _) => wanted.push(Wanted {
                namespace: service_name(root.path()),
                root: root.clone(),
                origin: if config.services_are_default {
                    Origin::Default
                } else {
                    Origin::Named
                },
            }),
            (ServiceRef::Pattern(pattern), Some(catalog)) => match matching(catalog, pattern) {
                // A service that is named too is loaded by that name, in that place.
                Ok(found) => wanted.extend(
                    found
                        .into_iter()
                        .filter(|it| !names.contains(&it.namespace)),
                ),
                Err(error) => failures.push(Failure::general(error)),
            },
            (ServiceRef::Pattern(_), None) => {}
        }
    }
    one_per_namespace(wanted, failures)
}

fn matching(catalog: &[CatalogEntry], pattern: &str) -> Result<Vec<Wanted>> {
    let found: Vec<_> = catalog
        .iter()
        .filter(|entry| entry.matches(pattern))
        .map(|entry| Wanted {
            namespace: entry.name.clone(),
            root: entry.root.clone(),
            origin: Origin::Pattern,
        })
        .collect();
    if found.is_empty() {
        let hint = did_you_mean(
            &pattern.replace('*', ""),
            catalog.iter().map(|it| &*it.name),
        );
        return Err(wrong(format!(
            "The pattern {pattern} in `services` fits none of the {} services in the catalog.{hint} The `services` command lists them.",
            catalog.len()
        )));
    }
    Ok(found)
}

/// Keeps the first service of each namespace: that is all by which `read` can tell services apart.
fn one_per_namespace(mut wanted: Vec<Wanted>, failures: &mut Vec<Failure>) -> Vec<Wanted> {
    let mut paths: HashMap<String, String> = HashMap::new();
    wanted.retain(|service| {
        let (namespace, path) = (&service.namespace, service.root.path());
        let Some(first) = paths.get(namespace) else {
            paths.insert(namespace.clone(), path.into());
            return true;
        };
        if !first.eq_ignore_ascii_case(path) {
            let clash = format!("{first} and {path} would share the namespace {namespace}.");
            match service.origin {
                Origin::Pattern => warn!("{clash} The second is left out; to read it instead, put its path in `services`."),
                _ => failures.push(Failure::general(wrong(format!(
                    "{clash} Take one out of `services`, and read it through a source of its own."
                )))),
            }
        }
        false
    });
    wanted
}

/// Whether `scope` is known, without asking a catalog, to cover every configured service.
pub fn are_all_named_within(config: &Config, scope: &Scope) -> bool {
    config.services.iter().all(
        |service| matches!(service, ServiceRef::Root(root) if scope.includes(&service_name(root.path()))),
    )
}
