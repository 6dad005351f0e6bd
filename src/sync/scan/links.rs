//! The last fallback: the server's own next links, held against `$count`.

use super::census::{Census, identities, shortfall};
use super::sieve::Sieve;
use super::{Halt, Proof, Sink};
use crate::error::{Error, Result};
use crate::http::Persistence;
use crate::odata::{LinkGuard, Query};
use crate::sync::fetch::{Paging, Reader};

const MOST_PASSES: u32 = 3;
/// Pages in a row that may hold only rows that came before.
const MOST_STALE_PAGES: u32 = 10;

/// Reads every row by next links, or fails.
pub async fn read(
    reader: &Reader,
    base: &Query,
    sieve: &mut Sieve<'_, impl Sink>,
) -> Result<Proof, Halt> {
    let count = || async {
        reader
            .count(base, Persistence::Full)
            .await
            .map_err(uncounted)
    };
    let mut before = count().await?;
    sieve.estimate(before);
    let mut passes = 0;
    loop {
        let (distinct, pages) = pass(reader, base, sieve).await?;
        let after = count().await?;
        passes += 1;
        let is_enough = distinct >= before.min(after);
        // A link is an offset, so a delete in mid-read skips a row, and lowers the count to match.
        if is_enough && (pages == 1 || before == after || passes == MOST_PASSES) {
            return Ok(if pages == 1 {
                Proof::Complete
            } else {
                Proof::AtRest
            });
        }
        if passes == MOST_PASSES {
            return Err(shortfall(distinct, before, after).into());
        }
        before = after;
    }
}

/// Follows the links to their end. Gives the number of distinct rows, and of pages.
async fn pass(
    reader: &Reader,
    base: &Query,
    sieve: &mut Sieve<'_, impl Sink>,
) -> Result<(u64, u32), Halt> {
    let (mut census, mut guard) = (Census::default(), LinkGuard::default());
    let mut fetched = reader
        .page(base.clone(), Paging::Preferred, Persistence::Full)
        .await
        .map_err(Halt::from_request)?;
    let (mut pages, mut stale_pages) = (1, 0);
    loop {
        let (link, top, rows) = (
            reader.next_link(&fetched)?,
            fetched.top,
            fetched.page.rows.len(),
        );
        let has_new = census.add(&identities(&fetched.page));
        stale_pages = if has_new {
            0
        } else {
            stale_pages + u32::from(rows > 0)
        };
        sieve.rows(fetched, (0..rows).collect()).await?;
        let Some(link) = link.filter(|_| stale_pages <= MOST_STALE_PAGES) else {
            return Ok((census.distinct, pages));
        };
        guard.admit(&link, has_new)?;
        fetched = reader.follow(link, Paging::Preferred, top).await?;
        pages += 1;
    }
}

fn uncounted(error: Error) -> Error {
    error.context("Only $count could show that a read by next links is complete, and it failed")
}
