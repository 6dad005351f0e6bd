//! The delta queue: one subscription, and the deltas delivered to it.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};

use super::{Odp, QueueStatus, Replay};
use crate::data::row::Row;
use crate::query::search::Selection;

const VOID_TOKENS_LINGER: TimeDelta = TimeDelta::minutes(5);

#[derive(Debug, Clone)]
pub(crate) enum Change {
    Inserted(Row),
    /// Before and after.
    Edited(Row, Row),
    Deleted(Row),
}

/// The `$filter` and `$select` of a read.
#[derive(Debug, Clone, Default)]
pub(crate) struct Options {
    pub(crate) filter: Option<String>,
    pub(crate) select: Option<String>,
}

/// An initial load or a delta. Its token stands for all data up to and including it.
#[derive(Debug, Clone)]
pub(crate) struct Delivery {
    pub(crate) token: String,
    pub(crate) created: DateTime<Utc>,
    pub(crate) initial: bool,
    finished: bool,
    changes: Vec<Change>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Untracked,
    InitialLoad,
    Delta,
}

/// A read whose pages are being fetched.
#[derive(Debug, Clone)]
pub(crate) struct Read {
    pub(crate) rows: Selection,
    pub(crate) select: Option<String>,
    pub(crate) kind: Kind,
    /// The token that follows its last page.
    pub(crate) token: String,
    pub(crate) page_size: usize,
    pub(crate) pages_sent: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Queue {
    /// Empty while there is no subscription.
    deliveries: Vec<Delivery>,
    pending: Vec<Change>,
    voided: Vec<(DateTime<Utc>, Delivery)>,
    pub(crate) options: Options,
    pub(crate) reads: HashMap<usize, Read>,
    pub(crate) terminations: usize,
    initial_loads: usize,
    tokens_issued: usize,
}

impl Queue {
    pub(crate) fn is_subscribed(&self) -> bool {
        !self.deliveries.is_empty()
    }

    pub(crate) fn status(&self) -> QueueStatus {
        QueueStatus {
            subscribed: self.is_subscribed(),
            tokens: self
                .deliveries
                .iter()
                .map(|delivery| delivery.token.clone())
                .collect(),
            initial_loads: self.initial_loads,
            terminations: self.terminations,
        }
    }

    pub(crate) fn record(&mut self, change: Change) {
        if self.is_subscribed() {
            self.pending.push(change);
        }
    }

    pub(crate) fn unsubscribe(&mut self) {
        self.deliveries.clear();
        self.pending.clear();
        self.reads.clear();
    }

    /// Ends the subscription, remembering its tokens for a while.
    pub(crate) fn void(&mut self, now: DateTime<Utc>) {
        self.voided
            .extend(self.deliveries.drain(..).map(|delivery| (now, delivery)));
        self.unsubscribe();
    }

    /// Starts over with an initial load, and gives its token.
    pub(crate) fn subscribe(&mut self, now: DateTime<Utc>, options: Options) -> String {
        self.void(now);
        self.options = options;
        self.initial_loads += 1;
        self.deliver(now);
        self.deliveries[0].token.clone()
    }

    pub(crate) fn finish_load(&mut self, token: &str) {
        self.deliveries
            .iter_mut()
            .filter(|delivery| delivery.token == token)
            .for_each(|delivery| delivery.finished = true);
    }

    pub(crate) fn new_token(&mut self, now: DateTime<Utc>) -> String {
        self.tokens_issued += 1;
        format!(
            "D{}_{:09}",
            now.format("%Y%m%d%H%M%S"),
            self.tokens_issued * 1000
        )
    }

    fn deliver(&mut self, now: DateTime<Utc>) {
        let (token, initial) = (self.new_token(now), self.deliveries.is_empty());
        self.deliveries.push(Delivery {
            token,
            created: now,
            initial,
            finished: !initial,
            changes: std::mem::take(&mut self.pending),
        });
    }

    /// The changes after `token` and the token that follows them; `None` if it is void.
    pub(crate) fn changes_after(
        &mut self,
        token: &str,
        odp: &Odp,
        now: DateTime<Utc>,
    ) -> Option<(Vec<Change>, String)> {
        let position = self
            .deliveries
            .iter()
            .position(|delivery| delivery.token == token)?;
        if self.is_unlisted_by_purge(position, odp, now) {
            return None;
        }
        let is_newest = position + 1 == self.deliveries.len();
        if (is_newest || odp.replay == Replay::AllSinceAndNew)
            && (odp.renew_empty_token || !self.pending.is_empty())
        {
            self.deliver(now);
        }
        let most = if odp.replay == Replay::OneDelta {
            1
        } else {
            usize::MAX
        };
        let deltas: Vec<_> = self.deliveries[position + 1..].iter().take(most).collect();
        let kept = deltas
            .iter()
            .filter(|delta| now - delta.created <= odp.retention);
        let next = deltas.last().map_or(token, |delta| &delta.token);
        Some((
            kept.flat_map(|delta| delta.changes.iter().cloned())
                .collect(),
            next.to_owned(),
        ))
    }

    fn is_unlisted_by_purge(&self, position: usize, odp: &Odp, now: DateTime<Utc>) -> bool {
        odp.unlist_purged
            && self
                .deliveries
                .get(position + 1)
                .is_some_and(|successor| now - successor.created > odp.retention)
    }

    /// What `DeltaLinksOf…` shows.
    pub(crate) fn listed(&self, odp: &Odp, now: DateTime<Utc>) -> Vec<&Delivery> {
        let lingering = self
            .voided
            .iter()
            .filter(|(since, _)| odp.list_void_tokens && now - *since < VOID_TOKENS_LINGER);
        let live = self
            .deliveries
            .iter()
            .enumerate()
            .filter(|(position, _)| !self.is_unlisted_by_purge(*position, odp, now));
        let all = lingering
            .map(|(_, delivery)| delivery)
            .chain(live.map(|(_, delivery)| delivery));
        all.filter(|delivery| delivery.finished || !odp.list_load_when_done)
            .collect()
    }
}
