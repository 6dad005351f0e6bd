//! A whole SAP system: its services and its settings.

use std::time::Duration;

use super::clock::Clock;
use super::table::Table;
use crate::gateway::access::Access;
use crate::lock;
use crate::odp::queue::Queue;

/// One service, offered as both V2 and V4.
#[derive(Debug)]
pub struct Service {
    /// Whether it answers.
    pub status: ServiceStatus,
    /// A document to send as `$metadata` in place of the generated one.
    pub metadata: Option<String>,
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) tables: Vec<Table>,
}

/// Whether a service can be used.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ServiceStatus {
    /// Registered, and the user may read it.
    Active,
    /// Not registered: 403 `/IWFND/MED/170` in V2, 404 in V4, and in no catalog.
    Inactive,
    /// In the catalogs, but the user lacks the authorisation: 403.
    Forbidden,
}

impl Service {
    /// An active service with these entity sets.
    pub fn new(name: &str, tables: impl IntoIterator<Item = Table>) -> Self {
        Self {
            status: ServiceStatus::Active,
            metadata: None,
            name: name.to_owned(),
            title: name.to_owned(),
            tables: tables.into_iter().collect(),
        }
    }

    /// Sets the description that the catalogs show.
    pub fn title(self, title: &str) -> Self {
        Self {
            title: title.to_owned(),
            ..self
        }
    }

    pub(crate) fn table(&self, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.name == name)
    }
}

/// What a request costs SAP. The simulator sleeps that long and adds it to its counters.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cost {
    /// For every request, counts included.
    pub per_request: Duration,
    /// For every row sent.
    pub per_row: Duration,
    /// For every row passed over by `$skip` or an offset `$skiptoken`.
    pub per_skipped_row: Duration,
    /// How many requests are worked on at once; the others queue.
    pub work_processes: Option<usize>,
}

/// Everything that a test can set up, or change while the simulator runs.
#[derive(Debug)]
pub struct System {
    /// The system's time and zone.
    pub clock: Clock,
    /// Who may log on, and how.
    pub access: Access,
    /// How slow the system is.
    pub cost: Cost,
    /// Compress replies for clients that accept it.
    pub gzip: bool,
    /// Longer URLs get 414.
    pub max_url_length: Option<usize>,
    /// A path in front of `/sap/`, as API Management adds, such as `/s4hanacloud`.
    pub path_prefix: String,
    /// Whether the V2 and V4 catalogs answer.
    pub catalogs_open: bool,
    /// Entries in a page of a catalog.
    pub catalog_page: usize,
    pub(crate) services: Vec<Service>,
}

impl System {
    /// A system with these services that asks for no logon and costs nothing.
    pub fn new(services: impl IntoIterator<Item = Service>) -> Self {
        Self {
            clock: Clock::default(),
            access: Access::default(),
            cost: Cost::default(),
            gzip: false,
            max_url_length: None,
            path_prefix: String::new(),
            catalogs_open: true,
            catalog_page: 50,
            services: services.into_iter().collect(),
        }
    }

    /// Adds a service.
    pub fn with_service(mut self, service: Service) -> Self {
        self.services.push(service);
        self
    }

    /// The service of this name. Panics if there is none.
    pub fn service(&mut self, name: &str) -> &mut Service {
        let service = self
            .services
            .iter_mut()
            .find(|service| service.name == name);
        service.unwrap_or_else(|| panic!("there is no service {name}"))
    }

    /// The first set called `Name`, or the one at `SERVICE/Name`. Panics if there is none.
    pub fn table(&mut self, name: &str) -> &mut Table {
        let (service, set) = name
            .split_once('/')
            .map_or((None, name), |(service, set)| (Some(service), set));
        (self.services.iter_mut())
            .filter(|candidate| service.is_none_or(|name| candidate.name == name))
            .flat_map(|service| &mut service.tables)
            .find(|table| table.name == set)
            .unwrap_or_else(|| panic!("there is no entity set {name}"))
    }

    /// Every set of every service.
    pub fn tables(&mut self) -> impl Iterator<Item = &mut Table> {
        self.services
            .iter_mut()
            .flat_map(|service| &mut service.tables)
    }

    /// Another consumer with the same user runs an initial load, which voids all earlier tokens.
    pub fn take_over_subscription(&mut self, provider: &str) {
        self.with_queue(provider, |queue, now| {
            let token = queue.subscribe(now, Default::default());
            queue.finish_load(&token);
        });
    }

    /// An administrator deletes the provider's subscription.
    pub fn delete_subscription(&mut self, provider: &str) {
        self.with_queue(provider, Queue::void);
    }

    fn with_queue(
        &mut self,
        provider: &str,
        act: impl FnOnce(&mut Queue, chrono::DateTime<chrono::Utc>),
    ) {
        let now = self.clock.now();
        act(
            &mut lock(
                self.table(provider)
                    .queue
                    .as_ref()
                    .expect("the set is an ODP provider"),
            ),
            now,
        );
    }
}
