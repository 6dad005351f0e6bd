//! Drives a walk by key: sends its ranges' requests side by side, and emits what they prove.

use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use xxhash_rust::xxh3::xxh3_64;

use super::chain::{Chain, Segment};
use super::range::{KeyShape, Phase, Range, Rows, Step};
use super::seek::{Seek, narrowed};
use super::split::{self, Boundary, Distance, Splitter};
use super::trail::Position;
use crate::error::{Error, ErrorKind, Result};
use crate::http::Persistence;
use crate::odata::Query;
use crate::record::Key;
use crate::sync::fetch::{Fetched, Paging, Reader, detached};
use crate::sync::scan::sieve::Sieve;
use crate::sync::scan::{Expect, Halt, Sink};

/// Keys in a descending probe. One or two could match by chance.
const LAST_KEYS: usize = 4;
/// A first page that takes longer is probably full, so the rows are counted in order to split them.
const SLOW_FIRST_PAGE: Duration = Duration::from_millis(100);

/// How long a finished walk whose proof is weak waits for its count.
const COUNT_PATIENCE: Duration = Duration::from_secs(10);

/// What a finished walk received.
#[derive(Debug, Default)]
pub struct Tally {
    pub rows: u64,
    /// A sum over the keys, equal for two walks over the same rows.
    pub digest: u64,
    pub first_key: Option<Key>,
    pub largest_page: usize,
    /// What `$count` said, if it was asked and answered in time.
    pub count: Option<u64>,
}

impl Tally {
    /// With pages this small, seams and probes can hold by coincidence.
    pub fn is_weak(&self) -> bool {
        self.rows > 0 && self.largest_page < 6
    }
}

enum Event {
    Rows(usize, Result<Fetched>),
    LastKeys(usize, Result<Vec<Key>>),
    /// A boundary after the range with this id, as it was after this many replies.
    Boundary((usize, usize), usize, Result<Option<Boundary>>),
    Count(Option<u64>),
    FirstPageIsSlow,
}

#[derive(PartialEq)]
enum Counting {
    NotYet,
    Asked,
    Over,
}

/// One walk.
pub struct Walk<'a> {
    reader: &'a Reader,
    base: &'a Query,
    shape: KeyShape,
    chain: Chain,
    splitter: Splitter,
    pending: FuturesUnordered<BoxFuture<'static, Event>>,
    is_probing: bool,
    counting: Counting,
    tally: Tally,
}

impl<'a> Walk<'a> {
    pub fn new(
        reader: &'a Reader,
        base: &'a Query,
        shape: KeyShape,
        resume: Option<Position>,
    ) -> Result<Self, Halt> {
        // A count says nothing of how many rows are left after a checkpoint.
        let (first, counting) = match resume {
            Some(position) => (
                Range::resume(shape, reader.page_size(), position)?,
                Counting::Over,
            ),
            None => (
                Range::new(shape, reader.page_size(), None),
                Counting::NotYet,
            ),
        };
        Ok(Self {
            reader,
            base,
            shape,
            chain: Chain::new(first),
            splitter: Splitter::new(reader.channel.concurrency),
            pending: FuturesUnordered::new(),
            is_probing: false,
            counting,
            tally: Tally::default(),
        })
    }

    pub async fn run(
        mut self,
        expect: Expect,
        sieve: &mut Sieve<'_, impl Sink>,
    ) -> Result<Tally, Halt> {
        self.send()?;
        match expect {
            Expect::Many => self.count(),
            Expect::Few => self.pending.push(
                tokio::time::sleep(SLOW_FIRST_PAGE)
                    .map(|()| Event::FirstPageIsSlow)
                    .boxed(),
            ),
            Expect::OnePage => {}
        }
        let mut saved = None;
        while let Some(event) = self.pending.next().await {
            let rows = self.take(event, sieve)?;
            self.chain.settle()?;
            // The next requests go out first, so that SAP works while the page is written.
            self.send()?;
            if let Some((fetched, fresh)) = rows {
                sieve.rows(fetched, fresh).await?;
            }
            match self.chain.outcome() {
                Some(Ok(())) => return Ok(self.finish(sieve).await),
                Some(Err(error)) => return Err(Halt::from_request(error)),
                None => {}
            }
            let position = self
                .chain
                .segments
                .front()
                .and_then(|first| first.range.position());
            if position.is_some() && position != saved {
                saved.clone_from(&position);
                sieve.checkpoint(position);
            }
        }
        Err(Error::new(
            ErrorKind::Internal,
            "A walk by key stalled. Please report this.",
        )
        .into())
    }

    fn take(
        &mut self,
        event: Event,
        sieve: &mut Sieve<'_, impl Sink>,
    ) -> Result<Option<(Fetched, Vec<usize>)>, Halt> {
        match event {
            Event::Rows(id, reply) => {
                if let Some((index, fetched)) = self.answered(id, reply) {
                    let fresh = self.take_page(index, &fetched)?;
                    return Ok(Some((fetched, fresh)));
                }
            }
            Event::LastKeys(id, reply) => {
                if let Some((index, keys)) = self.answered(id, reply) {
                    self.chain.segments[index].range.take_last_keys(keys)?;
                }
            }
            Event::Boundary(origin, overlap, reply) => self.take_boundary(origin, overlap, reply),
            Event::Count(count) => self.take_count(count, sieve),
            Event::FirstPageIsSlow if self.tally.largest_page == 0 => self.count(),
            Event::FirstPageIsSlow => {}
        }
        Ok(None)
    }

    fn answered<T>(&mut self, id: usize, reply: Result<T>) -> Option<(usize, T)> {
        let index = self.chain.answered(id)?;
        let failed = |error| {
            self.splitter.stop();
            self.chain.fail(index, error);
        };
        Some((index, reply.map_err(failed).ok()?))
    }

    fn take_page(&mut self, index: usize, fetched: &Fetched) -> Result<Vec<usize>, Halt> {
        let rows = &fetched.page.rows;
        let keys = rows.iter().map(|row| row.key.clone()).collect();
        let has_link = fetched.page.next_link.is_some();
        let fresh = self.chain.take_rows(
            index,
            Rows {
                keys,
                top: fetched.top,
                has_link,
            },
        )?;
        // No probe has counted the rows of the last range, nor those before a jump.
        let is_before_jump = self.chain.segments[index]
            .distance
            .is_some_and(|distance| distance.after_jump.is_some());
        if is_before_jump || index + 1 == self.chain.segments.len() {
            self.splitter.planned += fresh.len() as u64;
        }
        let tally = &mut self.tally;
        if index == 0 && tally.first_key.is_none() {
            tally.first_key = rows.first().map(|row| row.key.clone());
        }
        tally.rows += fresh.len() as u64;
        tally.largest_page = tally.largest_page.max(rows.len());
        let hashes = fresh
            .iter()
            .map(|&row| xxh3_64(rows[row].key.as_str().as_bytes()));
        tally.digest = hashes.fold(tally.digest, u64::wrapping_add);
        Ok(fresh)
    }

    fn take_boundary(
        &mut self,
        origin: (usize, usize),
        overlap: usize,
        reply: Result<Option<Boundary>>,
    ) {
        self.is_probing = false;
        // A service that ignores the probe's options names the same row again and again.
        let is_known = matches!(&reply, Ok(Some(Boundary { mark, .. }))
            if self.chain.starts_at(&mark.key) || self.tally.first_key.as_ref() == Some(&mark.key));
        // A range that has read on meanwhile may be past the boundary already.
        let Some(last) = self
            .chain
            .segments
            .back_mut()
            .filter(|last| (last.id, last.replies) == origin)
        else {
            return;
        };
        match reply {
            Ok(Some(Boundary { mark, mut distance })) if !is_known => {
                if distance.after_jump.is_none() {
                    distance.rows = distance.rows.saturating_sub(overlap);
                }
                last.distance = Some(distance);
                self.splitter.found(distance);
                let boundary = Some(mark.key.clone());
                self.chain.push(
                    Range::new(self.shape, self.reader.page_size(), Some(mark)),
                    boundary,
                );
            }
            Ok(_) => self.splitter.stop(),
            Err(_) => self.splitter.failed(),
        }
    }

    fn take_count(&mut self, count: Option<u64>, sieve: &mut Sieve<'_, impl Sink>) {
        (self.counting, self.splitter.total, self.tally.count) = (Counting::Over, count, count);
        if let Some(count) = count {
            sieve.estimate(count);
        }
    }

    /// Sends every request that can go now.
    fn send(&mut self) -> Result<(), Halt> {
        let is_last_held = self.split();
        let concurrency = self.reader.channel.concurrency;
        let busy = self
            .chain
            .segments
            .iter()
            .filter(|segment| segment.is_busy)
            .count();
        let open = self.chain.segments.len() - usize::from(is_last_held);
        let ready = self
            .chain
            .segments
            .iter_mut()
            .take(open)
            .filter(|segment| segment.is_ready());
        for segment in ready.take(concurrency.saturating_sub(busy)) {
            self.pending
                .extend(request(self.reader, self.base, segment)?);
        }
        if self
            .chain
            .segments
            .iter()
            .any(|segment| matches!(segment.range.phase(), Phase::Overlap { .. }))
        {
            self.count();
        }
        Ok(())
    }

    /// Looks for the last range's end. Says whether that range must wait for it, lest it read past.
    fn split(&mut self) -> bool {
        let page = self.reader.page_size();
        let open = self
            .chain
            .segments
            .iter()
            .filter(|segment| segment.range.step().is_some())
            .count();
        let (Some(last), Some(length)) = (
            self.chain.segments.back(),
            self.splitter.next_length(page, self.shape, open),
        ) else {
            return self.is_probing;
        };
        let (Some(Step::Rows { seek, overlap }), false) = (
            last.range.step(),
            matches!(last.range.phase(), Phase::Jump { .. }),
        ) else {
            return false;
        };
        // The set's first page does not wait: it may be the only one.
        let skip = match (&seek, last.is_busy) {
            (None, true) if self.splitter.total.is_some() => {
                page.saturating_sub(split::fence(page, self.shape)).max(1)
            }
            (None, _) | (Some(_), true) => return false,
            (Some(_), false) => overlap + length,
        };
        let concurrency = self.reader.channel.concurrency;
        let waiting = self
            .chain
            .segments
            .iter()
            .filter(|segment| segment.is_ready() && segment.replies == 0)
            .count();
        if !self.is_probing
            && waiting <= 2 * concurrency
            && self.chain.segments.len() < 8 * concurrency
        {
            self.is_probing = true;
            let origin = (last.id, last.replies);
            let probe = detached(split::find(
                self.reader.clone(),
                self.base.clone(),
                self.shape,
                seek,
                skip,
            ));
            self.pending.push(
                probe
                    .map(move |reply| Event::Boundary(origin, overlap, reply))
                    .boxed(),
            );
        }
        true
    }

    fn count(&mut self) {
        if self.counting == Counting::NotYet {
            self.counting = Counting::Asked;
            let count = self.reader.count(self.base, Persistence::Brief);
            self.pending
                .push(count.map(|count| Event::Count(count.ok())).boxed());
        }
    }

    async fn finish(mut self, sieve: &mut Sieve<'_, impl Sink>) -> Tally {
        while self.counting == Counting::Asked
            && self.tally.is_weak()
            && let Ok(Some(event)) = tokio::time::timeout(COUNT_PATIENCE, self.pending.next()).await
        {
            if let Event::Count(count) = event {
                self.take_count(count, sieve);
            }
        }
        self.tally
    }
}

/// Sends a range's next request.
fn request(
    reader: &Reader,
    base: &Query,
    segment: &mut Segment,
) -> Result<Option<BoxFuture<'static, Event>>, Halt> {
    let seeking = |seek: Option<Seek>| narrowed(base, seek.as_ref(), &reader.source);
    let id = segment.id;
    segment.is_busy = true;
    if let (Phase::Jump { depth }, Some(distance)) = (segment.range.phase(), &mut segment.distance)
    {
        distance.after_jump.take_if(|jump| jump == depth);
    }
    Ok(match segment.range.step() {
        Some(Step::Rows { seek, overlap }) => {
            // Up to the boundary itself, and a little more in case rows were inserted.
            let top = match segment.distance {
                Some(Distance {
                    after_jump: None,
                    rows,
                }) => Some(overlap + rows + 2 + rows / 500),
                _ => None,
            };
            let page = reader.page(
                Query {
                    top,
                    ..seeking(seek)?
                },
                Paging::Top,
                Persistence::Full,
            );
            Some(page.map(move |reply| Event::Rows(id, reply)).boxed())
        }
        Some(Step::LastKeys { seek }) => {
            let query = Query {
                descending: true,
                top: Some(LAST_KEYS),
                ..seeking(seek)?
            };
            Some(
                reader
                    .keys(query, Persistence::Full)
                    .map(move |reply| Event::LastKeys(id, reply))
                    .boxed(),
            )
        }
        None => None,
    })
}
