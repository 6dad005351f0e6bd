//! Asks one collection for pages, keys and counts.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use url::Url;

use super::projection::Projection;
use super::{Buffers, Fetched, Paging, Wanted};
use crate::error::{Error, ErrorKind, Result};
use crate::http::{Client, Meter, Persistence, Reply, Request};
use crate::odata::{LinkGuard, Query, URL_BUDGET};
use crate::record::{Key, Page};
use crate::shared::Shared;
use crate::streams::{Access, Source, Stream};

/// A reply this small is converted sooner than it is handed to another thread.
const SMALL_REPLY_BYTES: usize = 32 * 1024;

/// The way to SAP, for one stream.
#[derive(Clone)]
pub struct Channel {
    pub client: Client,
    pub meter: Arc<Meter>,
    pub buffers: Buffers,
    pub concurrency: usize,
}

/// Reads one collection. Clones share the page size.
#[derive(Clone)]
pub struct Reader {
    pub channel: Channel,
    pub source: Arc<Source>,
    /// For log lines.
    pub name: Arc<str>,
    rows: Arc<Projection>,
    keys: Arc<Projection>,
}

/// Starts work that goes on even if its result is dropped. SAP does not stop working on a request
/// that we abandon, so the request must keep its slot until the reply comes.
pub fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> impl Future<Output = Result<T>> + Send + 'static {
    let task = tokio::spawn(work);
    async { task.await? }
}

impl Reader {
    /// A reader of `source`, which is the stream's own or its parent's.
    pub fn new(channel: &Channel, stream: &Stream, source: &Source, wanted: Wanted<'_>) -> Self {
        Self {
            channel: channel.clone(),
            source: Arc::new(source.clone()),
            name: stream.name.as_str().into(),
            rows: Arc::new(Projection::new(stream, source, wanted)),
            keys: Arc::new(Projection::new(stream, source, Wanted::default())),
        }
    }

    /// A reader of these columns of a stream.
    pub fn of_columns(channel: &Channel, stream: &Stream, columns: &[String]) -> Self {
        Self::new(
            channel,
            stream,
            &stream.source,
            Wanted {
                columns,
                watched: &[],
            },
        )
    }

    /// A reader of the same rows' keys alone.
    pub fn keys_only(&self) -> Self {
        Self {
            rows: self.keys.clone(),
            ..self.clone()
        }
    }

    /// The most rows that a page is asked for at present.
    pub fn page_size(&self) -> usize {
        self.rows.size().rows()
    }

    /// A query for the rows that pass the user's filter and `conditions`, in the source's order.
    pub fn query(&self, conditions: &[String]) -> Query {
        // An aggregate can have more dimensions than a URL has room for.
        let mut length = 0;
        let fits = |name: &&String| {
            length += name.len() + 1;
            length <= URL_BUDGET / 2 || matches!(self.source.access, Access::Keys { .. })
        };
        Query {
            filters: self
                .source
                .filter
                .iter()
                .chain(conditions)
                .cloned()
                .collect(),
            order: self.source.order.iter().take_while(fits).cloned().collect(),
            ..Query::default()
        }
    }

    /// The URL of a query for this reader's properties.
    pub fn url(&self, query: &Query) -> Url {
        let (select, expand) = (self.rows.select.clone(), self.rows.expand.clone());
        Query {
            select,
            expand,
            insists_on_select: self.rows.insists_on_select.load(Ordering::Relaxed),
            ..query.clone()
        }
        .url(&self.source.url, self.source.version)
    }

    /// The first page with rows that `query` yields, or its last page if none has any.
    pub fn page(
        &self,
        query: Query,
        paging: Paging,
        persistence: Persistence,
    ) -> impl Future<Output = Result<Fetched>> + Send + use<> {
        let reader = self.clone();
        detached(async move {
            let mut fetched = match reader.first_page(query.clone(), paging, persistence).await {
                Err(error) if error.kind() == ErrorKind::Dump => {
                    reader
                        .with_long_select(query.clone(), paging, error)
                        .await?
                }
                reply => reply?,
            };
            let mut guard = LinkGuard::default();
            while fetched.page.rows.is_empty()
                && let Some(link) = reader.next_link(&fetched)?
            {
                guard.admit(&link, false)?;
                let top = fetched.top;
                drop(fetched);
                fetched = reader
                    .fetch(query.clone(), Some(link), top, paging, persistence)
                    .await?;
            }
            Ok(fetched)
        })
    }

    /// The keys of the first rows that `query` yields.
    pub fn keys(
        &self,
        query: Query,
        persistence: Persistence,
    ) -> impl Future<Output = Result<Vec<Key>>> + Send + use<> {
        let page = self.keys_only().page(query, Paging::Top, persistence);
        async { Ok(page.await?.page.rows.drain(..).map(|row| row.key).collect()) }
    }

    /// How many rows pass the query's filters.
    pub fn count(
        &self,
        query: &Query,
        persistence: Persistence,
    ) -> impl Future<Output = Result<u64>> + Send + use<> {
        let (channel, countable) = (self.channel.clone(), self.source.countable);
        let request = Request {
            persistence,
            ..Request::text(query.count_url(&self.source.url))
        };
        detached(async move {
            // The flag is only a hint, so a count that is needed is asked for anyway.
            if !countable && persistence == Persistence::Brief {
                return Err(Error::new(ErrorKind::Refused, "$metadata forbids $count."));
            }
            let parse = |reply: Reply| async move {
                serde_json::from_slice(reply.body()).map_err(|_| {
                    Error::new(
                        ErrorKind::BadReply,
                        "SAP's reply to $count is not a number.",
                    )
                })
            };
            channel
                .client
                .fetch(&channel.meter, |_| request.clone(), parse)
                .await
        })
    }

    /// Where a page's next link leads.
    pub fn next_link(&self, fetched: &Fetched) -> Result<Option<Url>> {
        let link = fetched.page.next_link.as_deref();
        link.map(|link| self.channel.client.resolve(&fetched.url, link))
            .transpose()
    }

    /// The page behind a next link, in a chain whose pages hold up to `top` rows.
    pub fn follow(
        &self,
        link: Url,
        paging: Paging,
        top: usize,
    ) -> impl Future<Output = Result<Fetched>> + Send + use<> {
        let (reader, request) = (self.clone(), paging.request(link, top));
        detached(async move {
            let Channel { client, meter, .. } = &reader.channel;
            let fetched = client.fetch(
                meter,
                |_| request.clone(),
                |reply| reader.convert(reply, top),
            );
            reader.fill_gaps(fetched.await?).await
        })
    }

    /// A reply that is yet to be converted, so that the caller can ask for the next meanwhile.
    pub fn reply(&self, request: Request) -> impl Future<Output = Result<Reply>> + Send + use<> {
        let Channel { client, meter, .. } = self.channel.clone();
        detached(async move {
            client
                .fetch(&meter, |_| request.clone(), |reply| async { Ok(reply) })
                .await
        })
    }

    /// Converts a reply, off the I/O threads.
    pub async fn convert(&self, reply: Reply, top: usize) -> Result<Fetched> {
        let (mut buffer, mut lease) = (Vec::new(), None);
        if self.rows.pooled {
            let leased = self.channel.buffers.lease().await;
            (buffer, lease) = (leased.0, Some(leased.1));
        }
        let (projection, is_small) = (self.rows.clone(), reply.body().len() < SMALL_REPLY_BYTES);
        let convert = move || {
            let page = projection.plan.convert(reply.body(), buffer)?;
            projection.size().measure(page.rows.len(), page.wire_bytes);
            Ok(Fetched {
                page,
                url: reply.url().clone(),
                top,
                lease,
            })
        };
        if is_small {
            convert()
        } else {
            tokio::task::spawn_blocking(convert).await?
        }
    }

    /// Rows that hold these keys alone.
    pub fn key_page(&self, keys: &[Key]) -> Result<Fetched> {
        let page = self.rows.plan.key_page(keys)?;
        Ok(Fetched {
            page,
            url: self.source.url.clone(),
            top: keys.len(),
            lease: None,
        })
    }

    /// The first page that `query` yields, with or without rows.
    pub async fn first_page(
        &self,
        query: Query,
        paging: Paging,
        persistence: Persistence,
    ) -> Result<Fetched> {
        let top = query.top.unwrap_or(usize::MAX).min(self.page_size());
        self.fetch(query, None, top, paging, persistence).await
    }

    /// Asks for `link`, or else for `query`; and for fewer of the query's rows after each failure
    /// that a large page may have caused.
    async fn fetch(
        &self,
        mut query: Query,
        mut link: Option<Url>,
        mut top: usize,
        paging: Paging,
        persistence: Persistence,
    ) -> Result<Fetched> {
        let (mut failed_at, mut failures) = (None, 0);
        let request = |failure: Option<&Error>| {
            failures += u32::from(failure.is_some());
            let smaller =
                failure.map_or(top, |failure| paging.after_failure(top, failure, failures));
            if smaller < top {
                (failed_at, top, link) = (Some(top), smaller, None);
            }
            query.top = matches!(paging, Paging::Top).then_some(top);
            let url = link.clone().unwrap_or_else(|| self.url(&query));
            Request {
                persistence,
                ..paging.request(url, top)
            }
        };
        let Channel { client, meter, .. } = &self.channel;
        let mut fetched = client
            .fetch(meter, request, |reply| self.convert(reply, 0))
            .await?;
        fetched.top = top;
        // An empty page says nothing of the size that SAP can manage.
        if failed_at.is_some() || !fetched.page.rows.is_empty() {
            self.rows.size().succeeded(top, failed_at);
        }
        self.fill_gaps(fetched).await
    }

    /// A `$select` that was left out for its length may be what keeps a faulty column away. The
    /// server's limit for URLs is unknown, so it is worth one try.
    async fn with_long_select(&self, query: Query, paging: Paging, dump: Error) -> Result<Fetched> {
        let is_narrower = (1..self.source.properties.len()).contains(&self.rows.select.len());
        let is_left_out = !self
            .url(&query)
            .query_pairs()
            .any(|(name, _)| name == "$select");
        if !is_narrower || !is_left_out {
            return Err(dump);
        }
        self.rows.insists_on_select.store(true, Ordering::Relaxed);
        self.first_page(query, paging, Persistence::Brief).await.map_err(|error| match error.kind() {
            ErrorKind::Refused => dump.note("The selected columns' names are too long for one URL, so SAP was asked for all columns: deselect more."),
            _ => dump,
        })
    }

    /// Completes the expanded collections that the server cut short.
    async fn fill_gaps(&self, mut fetched: Fetched) -> Result<Fetched> {
        let Channel { client, meter, .. } = &self.channel;
        let mut guard = LinkGuard::default();
        while let Some(gap) = fetched.page.gap() {
            let request = Request::json(client.resolve(&fetched.url, gap)?);
            guard.admit(&request.url, true)?;
            // Holding a pooled buffer while waiting for a request could block every stream.
            fetched.lease = None;
            let page: Shared<&mut Page> = Shared::new(&mut fetched.page);
            let splice = |reply: Reply| {
                let mut page = page.lock();
                std::future::ready(page.fill_gap(&self.rows.plan, reply.body()))
            };
            client.fetch(meter, |_| request.clone(), splice).await?;
        }
        Ok(fetched)
    }
}
