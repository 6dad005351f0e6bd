//! Change data capture from an ODP delta queue: an initial load, then one delta after another.
//!
//! A subscription is never terminated, and never opened anew while a state speaks of the old one.

mod change;
mod extraction;
mod queue;
mod token;
mod unlisted;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::change::{Change, MARKERS, classify};
use self::extraction::Extraction;
use self::queue::Queue;
use self::token::Token;
use self::unlisted::Unlisted;
use super::Saved;
use super::emitter::Emitter;
use super::fetch::{Channel, Fetched, Paging, Reader, Wanted};
use super::state::Progress;
use crate::error::{Error, ErrorKind, Result};
use crate::streams::{Delta, Stream};

/// The waits before a delta is asked for again. A void token and a second reader give the same error.
const WAITS: [Duration; 3] = [
    Duration::from_millis(100),
    Duration::from_millis(500),
    Duration::from_secs(2),
];

/// The progress of a tracked stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subscription {
    /// Some rows of an initial load have been emitted. A second initial load would leave those that
    /// have been deleted since in the destination for good.
    Loading(Load),
    /// Every change up to this token has been emitted.
    At(Token),
}

/// How an initial load is recognised in the list of tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    /// The newest token that was listed before it.
    after: Option<Token>,
    /// The digest of the token that it will end with, if its links tell.
    digest: Option<String>,
}

/// Emits the initial load if there has been none, else the changes since `saved`.
pub async fn read(
    channel: &Channel,
    stream: &Stream,
    helpers: &Delta,
    columns: &[String],
    emitter: &Emitter<'_>,
    saved: Option<Saved>,
) -> Result<()> {
    let is_present = |name: &&str| {
        stream
            .source
            .properties
            .iter()
            .any(|property| property.name == *name)
    };
    let markers: Vec<String> = MARKERS
        .into_iter()
        .filter(is_present)
        .map(str::to_owned)
        .collect();
    let reader = Reader::new(
        channel,
        stream,
        &stream.source,
        Wanted {
            columns,
            watched: &markers,
        },
    );
    let consumer = Consumer {
        reader,
        markers,
        queue: Queue { channel, helpers },
        emitter,
    };
    let Some(Saved {
        progress: Progress::Delta(subscription),
        is_current,
    }) = saved
    else {
        return consumer.subscribe().await;
    };
    match subscription {
        _ if !is_current => Err(lost(
            "the system, user, language, filter, key or columns have changed since the subscription was opened",
        )),
        Subscription::At(token) => consumer.catch_up(token).await,
        Subscription::Loading(load) => {
            let token = consumer.listed_token(&load).await?;
            consumer
                .repair(token.ok_or_else(|| lost("the initial load was interrupted"))?)
                .await
        }
    }
}

/// Emits every row of a provider without subscribing.
pub async fn read_untracked(reader: &Reader, emitter: &Emitter<'_>) -> Result<()> {
    let mut extraction = Extraction::open(reader, Paging::Preferred, None).await?;
    while let Some(fetched) = extraction.next_page().await? {
        let rows = 0..fetched.page.rows.len();
        emitter.rows(fetched, rows).await?;
    }
    Ok(())
}

struct Consumer<'a> {
    reader: Reader,
    /// The [`MARKERS`] that the provider has, as the reader watches them.
    markers: Vec<String>,
    queue: Queue<'a>,
    emitter: &'a Emitter<'a>,
}

/// What to make of an extraction's rows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rows {
    Initial,
    Discarded,
    Changes,
}

/// An extraction that has been read to its end.
struct Drained {
    /// From its delta link.
    token: Option<Token>,
    rows: usize,
}

impl Consumer<'_> {
    async fn subscribe(&self) -> Result<()> {
        if self.queue.is_subscribed().await? == Some(true) {
            tracing::warn!(
                "{}: this SAP user is subscribed already. The initial load voids the tokens of any other consumer.",
                self.reader.name
            );
        }
        let after = self.queue.tokens().await?.newest().cloned();
        let rows = if self.queue.helpers.skip_initial_load {
            Rows::Discarded
        } else {
            Rows::Initial
        };
        let extraction = Extraction::open(&self.reader, Paging::Tracked, None).await?;
        let load = Load {
            after,
            digest: extraction.expected_token().as_ref().map(Token::digest),
        };
        if rows == Rows::Initial {
            self.save(Subscription::Loading(load.clone()));
        }
        let token = match self.drain(extraction, rows).await {
            Ok(Drained {
                token: Some(token), ..
            }) => Some(token),
            Ok(_) => {
                let tokens = self.queue.tokens().await?;
                let loads = tokens.initial_loads_after(load.after.as_ref());
                // A request that was repeated has opened several loads, and ours is the last.
                loads
                    .iter()
                    .find(|token| Some(token.digest()) == load.digest)
                    .or(loads.last())
                    .copied()
                    .cloned()
            }
            Err(error) if error.kind() == ErrorKind::Unproven && rows == Rows::Initial => {
                return self
                    .repair(self.listed_token(&load).await?.ok_or(error)?)
                    .await;
            }
            Err(error) => return Err(error),
        };
        self.save(Subscription::At(token.ok_or_else(no_token)?));
        Ok(())
    }

    /// The token of an initial load that was not read to its end, if SAP lists it.
    async fn listed_token(&self, load: &Load) -> Result<Option<Token>> {
        let tokens = self.queue.tokens().await?;
        Ok(
            match (
                tokens.initial_loads_after(load.after.as_ref()).as_slice(),
                &load.digest,
            ) {
                (loads, Some(digest)) => loads
                    .iter()
                    .copied()
                    .find(|token| token.digest() == *digest)
                    .cloned(),
                (&[only], None) => Some(only.clone()),
                _ => None,
            },
        )
    }

    /// Makes up for an interrupted initial load: all rows as they are now, then every change since
    /// its token, which brings the deletes.
    async fn repair(&self, token: Token) -> Result<()> {
        self.check(&token).await?;
        tracing::warn!(
            "{}: the initial load was interrupted, so all rows are read again, and then the changes since it began.",
            self.reader.name
        );
        read_untracked(&self.reader, self.emitter).await?;
        self.save(Subscription::At(token.clone()));
        self.catch_up(token).await
    }

    /// Reads deltas until one is new. Those before it are replays of what the destination may lack.
    async fn catch_up(&self, mut token: Token) -> Result<()> {
        let mut unlisted = Unlisted::new(self.reader.channel.client.sap_now());
        let newest = self.check(&token).await?;

        loop {
            let delta = self.read_delta(&token).await?;
            let listed = self.queue.tokens().await?.successor(&token).cloned();
            let next = listed.or(delta.token).filter(|next| *next > token);
            let is_current = match (&newest, &next) {
                (Some(newest), _) if token >= *newest => true,
                (Some(_), Some(_)) => false,
                (Some(_), None) => {
                    return Err(lost("the tokens after the saved one have been purged"));
                }
                (None, Some(next)) => unlisted.is_current(next).await?,
                (None, None) if delta.rows > 0 => return Err(no_token()),
                (None, None) => true,
            };
            token = next.unwrap_or(token);
            self.save(Subscription::At(token.clone()));
            if is_current {
                return Ok(());
            }
            self.check(&token).await?;
        }
    }

    /// Emits the delta after `token`, and starts it again a few times if it breaks off.
    async fn read_delta(&self, token: &Token) -> Result<Drained> {
        let mut waits = WAITS.into_iter();
        loop {
            let attempt = async {
                self.drain(
                    Extraction::open(&self.reader, Paging::Tracked, Some(token)).await?,
                    Rows::Changes,
                )
                .await
            };
            let error = match attempt.await {
                Ok(delta) => return Ok(delta),
                Err(error) => error,
            };
            let is_refused = matches!(error.kind(), ErrorKind::Refused | ErrorKind::NotFound)
                || error.cause().contains("RODPS_REPL_ODP_OPEN");
            match waits.next() {
                // Any other failure has used up the request loop's own retries.
                Some(wait) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::Unproven) => {
                    tokio::time::sleep(wait).await
                }
                _ if is_refused => {
                    return Err(lost(
                        "SAP refuses the saved delta token, or another consumer is reading it",
                    )
                    .note(error.cause()));
                }
                _ => return Err(error),
            }
            self.check(token).await?;
        }
    }

    /// Fails if the changes after `token` can no longer be had. Gives the newest listed token.
    async fn check(&self, token: &Token) -> Result<Option<Token>> {
        if self.queue.is_subscribed().await? == Some(false) {
            return Err(lost("the subscription has been terminated"));
        }
        let tokens = self.queue.tokens().await?;
        match tokens.loss(token, self.reader.channel.client.sap_now()) {
            Some(cause) => Err(lost(cause)),
            None => Ok(tokens.newest().cloned()),
        }
    }

    async fn drain(&self, mut extraction: Extraction<'_>, rows: Rows) -> Result<Drained> {
        let mut count = 0;
        while let Some(fetched) = extraction.next_page().await? {
            count += fetched.page.rows.len();
            if rows != Rows::Discarded {
                let changes = self.changes(&fetched, rows)?;
                self.emitter.changes(fetched, changes).await?;
            }
        }
        Ok(Drained {
            token: extraction.token,
            rows: count,
        })
    }

    /// The rows to emit, each with whether it is a delete.
    fn changes(&self, fetched: &Fetched, rows: Rows) -> Result<Vec<(usize, bool)>> {
        let mut watched = MARKERS.map(|name| self.markers.iter().position(|marker| marker == name));
        if rows == Rows::Initial {
            // In an initial load, a classic extractor's cancellation flag is business data.
            watched[2..].fill(None);
        }
        let mut changes = Vec::with_capacity(fetched.page.rows.len());
        for row in 0..fetched.page.rows.len() {
            match classify(watched.map(|index| fetched.page.watched(row, index?)))? {
                Change::BeforeImage => {}
                change => changes.push((row, change == Change::Delete)),
            }
        }
        Ok(changes)
    }

    fn save(&self, subscription: Subscription) {
        self.emitter.state(Progress::Delta(subscription));
    }
}

fn lost(cause: &str) -> Error {
    Error::new(
        ErrorKind::Config,
        format!(
            "The changes since the last sync cannot be read: {cause}. Clear the stream in Airbyte, or \
             refresh it and remove its records; the next sync then starts with a new initial load. Give \
             each consumer its own SAP user, and see ODQMON for the subscription."
        ),
    )
}

fn no_token() -> Error {
    Error::new(
        ErrorKind::Config,
        "SAP gave no delta token, so changes cannot be tracked. Check that the provider is delta-enabled \
         and that its service was generated with the DeltaLinksOf set (SEGW), or use full refresh.",
    )
}
