//! The promises, as checks on one run of `read`.

use std::collections::{BTreeMap, HashSet};

use sap_simulator::{Counters, DeltaLink, Images, QueueStatus};
use serde_json::Value;

use crate::keys::Key;
use crate::replica::{Replica, is_delete};
use crate::scenario::{Mode, Scenario, Sync, Trouble};
use crate::world::{Revision, World};

/// `Err` says which promise was broken, and how.
pub type Verdict = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

/// The true rows at one moment.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub revision: Revision,
    pub rows: BTreeMap<Key, Revision>,
}

/// One finished run, with all that is known about it.
pub struct Run<'a> {
    pub scenario: &'a Scenario,
    pub sync: &'a Sync,
    pub world: &'a World,
    /// SAP when the run began.
    pub start: &'a Snapshot,
    /// The state that it was given.
    pub state: Option<&'a Value>,
    /// The token in that state was void, or its replay perhaps purged.
    pub token_is_lost: bool,
    pub exit_code: Option<i32>,
    pub messages: &'a [Value],
    pub counters: Counters,
    pub queue_before: QueueStatus,
    pub queue_after: QueueStatus,
}

impl Run<'_> {
    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }

    fn at_rest(&self) -> bool {
        self.world.revision == self.start.revision
    }

    fn records(&self) -> impl Iterator<Item = &Value> {
        self.messages
            .iter()
            .filter(|message| message["type"] == "RECORD")
            .map(|message| &message["record"]["data"])
    }

    fn error(&self) -> Option<&str> {
        self.messages
            .iter()
            .find_map(|message| message["trace"]["error"]["message"].as_str())
    }

    /// A set that only next links can read is complete only at rest, if the run says so.
    pub fn is_excused(&self) -> bool {
        let says_so = self.messages.iter().any(|message| {
            message["log"]["message"]
                .as_str()
                .is_some_and(|line| line.contains("at rest"))
        });
        let scenario = self.scenario;
        says_so
            && !self.at_rest()
            && !scenario.keys_work()
            && !scenario.offsets_work()
            && !scenario.is_provider()
    }

    /// Everything that holds whatever the destination had before.
    pub fn keeps_the_rules(&self) -> Verdict {
        self.ends_clearly()?;
        self.spares_sap()?;
        self.invents_nothing()?;
        self.repeats_nothing()?;
        require!(
            self.succeeded() || !self.must_succeed(),
            "a readable service failed: {}",
            self.error().unwrap_or_default()
        );
        Ok(())
    }

    fn ends_clearly(&self) -> Verdict {
        let status = self
            .messages
            .iter()
            .rev()
            .find_map(|message| message["trace"]["stream_status"]["status"].as_str());
        let ending = (self.exit_code, status, self.error());
        require!(
            matches!(
                ending,
                (Some(0), Some("COMPLETE"), None) | (Some(1), Some("INCOMPLETE"), Some(_))
            ),
            "the run ended as {ending:?}"
        );
        Ok(())
    }

    fn spares_sap(&self) -> Verdict {
        let (peak, allowed) = (self.counters.peak_concurrency, self.scenario.concurrency);
        // SAP learns a moment late that the client has given up on a stalled request.
        require!(
            peak <= allowed || self.sync.trouble == Trouble::Stall,
            "{peak} requests at once, of {allowed} allowed"
        );
        let (before, after) = (&self.queue_before, &self.queue_after);
        require!(after.terminations == 0, "a subscription was terminated");
        require!(
            self.scenario.is_incremental() || before == after,
            "a full refresh touched the subscription"
        );
        require!(
            self.state.is_none() || before.initial_loads == after.initial_loads,
            "a delta stream started over by itself"
        );
        Ok(())
    }

    fn invents_nothing(&self) -> Verdict {
        for data in self.records() {
            let key = self
                .world
                .key_of(data)
                .ok_or_else(|| format!("no row ever had the key of {data}"))?;
            require!(self.scenario.selects(key), "{data} is outside the filter");
            let history = &self.world.histories[key];
            if is_delete(data) {
                // A replayed delta repeats old deletes; a comparison of keys must speak of this run.
                let was_absent = match self.scenario.mode {
                    Mode::Delta => !history.deleted.is_empty(),
                    _ => !self.lasted(key, self.start),
                };
                require!(
                    was_absent && self.scenario.carries_deletes(),
                    "false delete: {data}"
                );
            } else {
                require!(
                    data["Revision"]
                        .as_u64()
                        .is_some_and(|revision| history.written.contains(&revision)),
                    "{data} was never written"
                );
                require!(
                    data["ODQ_CHANGEMODE"] != "U" || data["ODQ_ENTITYCNTR"] == 1,
                    "{data} is no after image"
                );
            }
            require!(
                !self.scenario.is_incremental() || data["_ab_cdc_cursor"].is_u64(),
                "{data} has no cursor"
            );
        }
        Ok(())
    }

    fn repeats_nothing(&self) -> Verdict {
        let undisturbed = match self.sync.trouble {
            Trouble::None => self.scenario.keys_work() || self.scenario.is_provider(),
            Trouble::Passing(_) | Trouble::Stall | Trouble::Lasting(_) => self.scenario.keys_work(),
            Trouble::Once(_) => false,
        };
        let is_full_read =
            self.state.is_none() && self.at_rest() && undisturbed && self.is_readable();
        let mut seen = HashSet::new();
        let repeated = self
            .records()
            .find(|data| is_full_read && !seen.insert(self.world.key_of(data)));
        require!(
            repeated.is_none(),
            "a full read at rest repeats {}",
            repeated.unwrap_or_default()
        );
        Ok(())
    }

    fn must_succeed(&self) -> bool {
        matches!(
            self.sync.trouble,
            Trouble::None | Trouble::Passing(_) | Trouble::Stall
        ) && self.is_readable()
    }

    fn is_readable(&self) -> bool {
        let (scenario, odp) = (self.scenario, &self.scenario.odp);
        // A page that SAP sends only once is gone if its reply breaks. Only a delta can be replayed.
        let may_lose_a_page = odp.refuse_reread
            && self.sync.trouble != Trouble::None
            && !self
                .state
                .is_some_and(|state| holds_token(state, &self.queue_before.tokens));
        match scenario.mode {
            Mode::Delta => {
                let names_its_tokens = !(odp.omit_links_set && odp.delta_link == DeltaLink::Absent);
                names_its_tokens
                    && !may_lose_a_page
                    && odp.images != Images::Additive
                    && !self.token_is_lost
            }
            Mode::UntrackedProvider => !may_lose_a_page,
            _ => {
                scenario.keys_work()
                    || (self.at_rest() && (scenario.offsets_work() || scenario.links_work()))
            }
        }
    }

    /// Whether the row has existed from `since` until now.
    fn lasted(&self, key: &Key, since: &Snapshot) -> bool {
        since.rows.contains_key(key)
            && self.world.histories[key]
                .deleted
                .iter()
                .all(|&deleted| deleted <= since.revision)
    }

    /// After exit 0 the destination has all that happened after `excused` and up to `since`.
    pub fn leaves_a_replica(
        &self,
        replica: &Replica,
        since: &Snapshot,
        excused: Revision,
    ) -> Verdict {
        let owed = since.rows.iter().filter(|&(key, &revision)| {
            revision > excused && self.scenario.selects(key) && self.lasted(key, since)
        });
        for (key, &revision) in owed {
            let held = replica.rows.get(key).map(|held| held.revision);
            require!(
                held.flatten() >= Some(revision),
                "lost revision {revision} of {}: the destination has {held:?}",
                self.world.show(key)
            );
        }
        for (key, held) in replica
            .rows
            .iter()
            .filter(|_| self.scenario.carries_deletes() && !self.is_excused())
        {
            let stayed_gone = !since.rows.contains_key(key)
                && self.world.histories[key]
                    .written
                    .iter()
                    .all(|&written| written <= since.revision);
            require!(
                !stayed_gone || held.revision.is_none(),
                "the delete of {} never arrived",
                self.world.show(key)
            );
        }
        Ok(())
    }
}

/// Whether a state names one of these delta tokens.
pub fn holds_token(state: &Value, tokens: &[String]) -> bool {
    let text = state.to_string();
    tokens.iter().any(|token| text.contains(token))
}
