//! The pages of one ODP extraction. They must be read in order, so the next is fetched while the
//! last is converted.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use url::Url;

use super::token::Token;
use crate::error::{Error, ErrorKind, Result};
use crate::http::{Persistence, Reply};
use crate::odata::{LinkGuard, Query};
use crate::record::peek_next_link;
use crate::sync::fetch::{Fetched, Paging, Reader, detached};

/// One extraction: a full read, an initial load or a delta.
pub struct Extraction<'a> {
    reader: &'a Reader,
    paging: Paging,
    top: usize,
    guard: LinkGuard,
    first: Option<Fetched>,
    next: Option<(Url, BoxFuture<'static, Result<Reply>>)>,
    /// The token of the last page's delta link. SAP does not always send one.
    pub token: Option<Token>,
}

impl<'a> Extraction<'a> {
    /// Starts an extraction, of the changes after `token` if there is one.
    pub async fn open(reader: &'a Reader, paging: Paging, token: Option<&Token>) -> Result<Self> {
        let query = Query {
            delta_token: token.map(|token| token.0.clone()),
            ..reader.query(&[])
        };
        let own = reader.clone();
        let first =
            detached(async move { own.first_page(query, paging, Persistence::Full).await }).await?;
        let mut extraction = Self {
            reader,
            paging,
            top: first.top,
            guard: LinkGuard::default(),
            first: None,
            next: None,
            token: None,
        };
        extraction.follow(&first)?;
        extraction.first = Some(first);
        Ok(extraction)
    }

    /// The token that this extraction will end with, as far as its links tell.
    pub fn expected_token(&self) -> Option<Token> {
        self.token
            .clone()
            .or_else(|| Token::of_next_link(&self.next.as_ref()?.0))
    }

    /// The next page, or `None` after the last.
    pub async fn next_page(&mut self) -> Result<Option<Fetched>> {
        if self.first.is_some() {
            return Ok(self.first.take());
        }
        let Some((url, reply)) = self.next.take() else {
            return Ok(None);
        };
        let reply = reply.await.map_err(broken_off)?;
        let client = &self.reader.channel.client;
        let guess = peek_next_link(reply.body()).and_then(|link| client.resolve(&url, &link).ok());
        let is_a_page = |link: &Url| *link != url && Token::of_delta_link(link).is_none();
        self.next = guess.filter(is_a_page).map(|link| self.request(link));
        let fetched = match self.reader.convert(reply, self.top).await {
            Err(error) if error.kind() == ErrorKind::BadReply => {
                self.next = None;
                self.reader
                    .follow(url, self.paging, self.top)
                    .await
                    .map_err(broken_off)?
            }
            converted => converted?,
        };
        self.follow(&fetched)?;
        Ok(Some(fetched))
    }

    /// Asks for the page after this one, unless that has been done on a guess.
    fn follow(&mut self, fetched: &Fetched) -> Result<()> {
        let link = self.reader.next_link(fetched)?;
        // Some systems send the delta link as the next link.
        let token = link.as_ref().and_then(Token::of_delta_link);
        let Some(link) = link.filter(|_| token.is_none()) else {
            let delta_link = fetched
                .page
                .delta_link
                .as_deref()
                .and_then(|link| fetched.url.join(link).ok());
            (self.next, self.token) = (None, token.or_else(|| Token::of_delta_link(&delta_link?)));
            return Ok(());
        };
        self.guard.admit(&link, !fetched.page.rows.is_empty())?;
        if self.next.as_ref().is_none_or(|(guess, _)| *guess != link) {
            self.next = Some(self.request(link));
        }
        Ok(())
    }

    fn request(&self, link: Url) -> (Url, BoxFuture<'static, Result<Reply>>) {
        (
            link.clone(),
            self.reader
                .reply(self.paging.request(link, self.top))
                .boxed(),
        )
    }
}

/// ODP may refuse to send a page a second time. That says nothing against the config or the token.
fn broken_off(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Refused | ErrorKind::NotFound => error
            .with_kind(ErrorKind::Unproven)
            .context("The extraction broke off"),
        _ => error,
    }
}
