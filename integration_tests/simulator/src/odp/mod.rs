//! ODP providers over OData V2. Each behaviour that SAP does not document is a switch.

pub(crate) mod queue;
pub(crate) mod serve;

use std::time::Duration;

use chrono::TimeDelta;

pub(crate) const CHANGE_MODE: &str = "ODQ_CHANGEMODE";
pub(crate) const COUNTER: &str = "ODQ_ENTITYCNTR";
pub(crate) const CHANGES_AFTER: &str = "ChangesAfter";
pub(crate) const SUBSCRIBED_FLAG: &str = "SubscribedFlag";
pub(crate) const RESULT_FLAG: &str = "ResultFlag";

/// How a provider's delta queue behaves. In the default every flag is off.
#[derive(Debug, Clone)]
pub struct Odp {
    /// Helpers are named `DLinksOf…`, `SubscrTo…` and `TDeltFor…`.
    pub short_names: bool,
    /// There is no `DeltaLinksOf…` set.
    pub omit_links_set: bool,
    /// There are no `SubscribedTo…` and `TerminateDeltasFor…` functions.
    pub omit_functions: bool,
    /// What a token gives that already has a successor.
    pub replay: Replay,
    /// Where the last page names the next token.
    pub delta_link: DeltaLink,
    /// A delta without rows also gets a new token.
    pub renew_empty_token: bool,
    /// The token of an initial load is listed only once its last page has been sent.
    pub list_load_when_done: bool,
    /// Tokens are listed from the newest.
    pub list_newest_first: bool,
    /// Void tokens stay listed for five minutes.
    pub list_void_tokens: bool,
    /// A page can be fetched only once: 400 `RSODP_ODATA/012`.
    pub refuse_reread: bool,
    /// `preference-applied` comes with the last page, and not the first.
    pub applied_on_last_page: bool,
    /// How long the first page of a read takes.
    pub first_page_delay: Duration,
    /// `$filter` and `$select` count per request, and do not bind to the subscription.
    pub unbound_selection: bool,
    /// The rows that an edit gives.
    pub images: Images,
    /// An insert comes as `U`, and not `C`.
    pub inserts_as_updates: bool,
    /// A delete has only its key; the other columns are initial.
    pub key_only_deletes: bool,
    /// How long a delivered delta can be read again: 24 hours. After that it looks empty.
    pub retention: TimeDelta,
    /// A token whose delta is past the retention is unlisted and void instead.
    pub unlist_purged: bool,
}

/// What a token gives that already has a successor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Replay {
    /// The delta that followed it.
    OneDelta,
    /// Every delta since.
    AllSince,
    /// Every delta since, and a new one with the changes not yet delivered.
    AllSinceAndNew,
}

/// Where the last page of a read names the next token.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DeltaLink {
    /// In `__delta`.
    Present,
    /// Nowhere.
    Absent,
    /// In `__next`.
    InNext,
}

/// The rows that an edit puts in the queue.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Images {
    /// The new row: `U`, 1.
    After,
    /// The old row as `U`, -1, and then the new.
    BeforeAndAfter,
    /// One row to be added up: `U`, 0.
    Additive,
}

/// The state of a provider's queue.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct QueueStatus {
    /// Whether there is a subscription.
    pub subscribed: bool,
    /// The subscription's tokens, from its initial load on.
    pub tokens: Vec<String>,
    /// Tracked initial loads ever begun.
    pub initial_loads: usize,
    /// Calls of `TerminateDeltasFor…` ever made.
    pub terminations: usize,
}

impl Default for Odp {
    fn default() -> Self {
        Self {
            short_names: false,
            omit_links_set: false,
            omit_functions: false,
            replay: Replay::OneDelta,
            delta_link: DeltaLink::Present,
            renew_empty_token: false,
            list_load_when_done: false,
            list_newest_first: false,
            list_void_tokens: false,
            refuse_reread: false,
            applied_on_last_page: false,
            first_page_delay: Duration::ZERO,
            unbound_selection: false,
            images: Images::After,
            inserts_as_updates: false,
            key_only_deletes: false,
            retention: TimeDelta::hours(24),
            unlist_purged: false,
        }
    }
}

/// The names of the helper parts that a provider has.
pub(crate) struct Helpers {
    pub(crate) links: Option<String>,
    pub(crate) subscribed: Option<String>,
    pub(crate) terminate: Option<String>,
}

impl Odp {
    pub(crate) fn helpers(&self, set: &str) -> Helpers {
        let name = |omitted: bool, long, short| {
            (!omitted).then(|| format!("{}{set}", if self.short_names { short } else { long }))
        };
        Helpers {
            links: name(self.omit_links_set, "DeltaLinksOf", "DLinksOf"),
            subscribed: name(self.omit_functions, "SubscribedTo", "SubscrTo"),
            terminate: name(self.omit_functions, "TerminateDeltasFor", "TDeltFor"),
        }
    }
}
