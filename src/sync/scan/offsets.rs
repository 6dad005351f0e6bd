//! The first fallback: overlapping pages by `$skip` and `$top`.

use std::collections::{HashMap, HashSet};

use super::census::{Census, identities, shortfall};
use super::sieve::{Occurrences, Sieve};
use super::{Distrust, Halt, Proof, Sink};
use crate::http::Persistence;
use crate::odata::Query;
use crate::sync::fetch::{Paging, Reader};

const OVERLAP: usize = 3;
/// Pages that may go wrong before a new row comes.
const MOST_STRIKES: u32 = 10;

const UNSTABLE: Distrust = Distrust("does not keep its rows in one order");

/// Reads every row by offsets, or finds that the service cannot be read so.
pub async fn read(
    reader: &Reader,
    base: &Query,
    sieve: &mut Sieve<'_, impl Sink>,
) -> Result<Proof, Halt> {
    let count = || async { reader.count(base, Persistence::Brief).await.ok() };
    let mut before = count().await;
    if let Some(count) = before {
        sieve.estimate(count);
    }
    let mut is_repeat = false;
    loop {
        let (cursor, distinct) = pass(reader, base, None, sieve).await?;
        let listed = cursor.rows.len() as u64;
        let mut after = before;
        if before.is_some_and(|before| distinct < before) {
            after = count().await.or(before);
        }
        let expected = before.min(after);
        let proof = if cursor.largest_page > 1 || listed <= 1 {
            Proof::Complete
        } else {
            Proof::AtRest
        };

        if cursor.is_steady
            && distinct < listed
            && expected.is_none_or(|expected| listed >= expected)
        {
            // Rows that look alike are really several if the very same list comes a second time.
            pass(reader, base, Some(&cursor.rows), sieve).await?;
            return Ok(proof);
        }
        match before.zip(after) {
            Some((before, after)) if distinct >= before.min(after) => return Ok(proof),
            Some(_) if is_repeat && !cursor.is_steady && before == after => {
                return Err(UNSTABLE.into());
            }
            Some((before, after)) if is_repeat => {
                return Err(shortfall(distinct, before, after).into());
            }
            None if proof == Proof::AtRest => return Err(Distrust("sends one row a page").into()),
            None if is_repeat || (cursor.is_steady && cursor.largest_page >= 2 * OVERLAP) => {
                return Ok(proof);
            }
            _ => (before, is_repeat) = (after, true),
        }
    }
}

/// Reads to the end once. With `script`, the rows must be exactly those, and each one is emitted.
async fn pass(
    reader: &Reader,
    base: &Query,
    script: Option<&[u128]>,
    sieve: &mut Sieve<'_, impl Sink>,
) -> Result<(Cursor, u64), Halt> {
    let (mut cursor, mut census, mut occurrences) =
        (Cursor::new(), Census::default(), Occurrences::default());
    loop {
        let query = Query {
            skip: cursor.skip(),
            ..base.clone()
        };
        let fetched = reader
            .page(query, Paging::Top, Persistence::Full)
            .await
            .map_err(Halt::from_request)?;
        let page = identities(&fetched.page);
        let Taken { first_new, is_last } =
            cursor.take(&page, fetched.top, fetched.page.next_link.is_some())?;
        if census.add(&page[first_new..]) {
            cursor.strikes = 0;
        }
        let rows = (first_new..page.len()).collect();
        match script {
            None => sieve.rows(fetched, rows).await?,
            Some(script) if cursor.is_steady && script.starts_with(&cursor.rows) => {
                sieve.counted_rows(fetched, rows, &mut occurrences).await?;
            }
            Some(_) => return Err(UNSTABLE.into()),
        }
        if is_last {
            return Ok((cursor, census.distinct));
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Taken {
    /// Rows from this one on may be new.
    first_new: usize,
    is_last: bool,
}

/// The decisions of one pass: which offset is next, and what its page proves.
#[derive(Debug)]
struct Cursor {
    /// The rows so far, in SAP's order, with no gap between them.
    rows: Vec<u128>,
    /// The offset of the row after them.
    end: usize,
    /// How many rows before `end` the next page starts.
    overlap: usize,
    largest_page: usize,
    previous_page: Vec<u128>,
    /// Whether every page so far began exactly where it should.
    is_steady: bool,
    /// Pages that went wrong since the last row that was new to the pass.
    strikes: u32,
}

impl Cursor {
    fn new() -> Self {
        Self {
            rows: Vec::new(),
            end: 0,
            overlap: 0,
            largest_page: 0,
            previous_page: Vec::new(),
            is_steady: true,

            strikes: 0,
        }
    }

    fn skip(&self) -> usize {
        self.end - self.overlap
    }

    fn take(&mut self, page: &[u128], top: usize, has_link: bool) -> Result<Taken, Distrust> {
        let skip = self.skip();
        // The same page for another offset is how an ignored `$skip` shows.
        let is_repeated = !page.is_empty() && page == self.previous_page;
        if is_repeated && skip > 0 && self.strikes > 0 {
            return Err(Distrust("ignores $skip"));
        }
        self.previous_page = page.to_vec();
        let is_exact = page
            .get(..self.overlap)
            .is_some_and(|known| self.rows.ends_with(known));
        self.strikes += u32::from(!is_exact || is_repeated || page.len() == self.overlap);
        if self.strikes > MOST_STRIKES {
            return Err(UNSTABLE);
        }
        let is_short =
            !has_link && page.len() < top && (page.len() < self.largest_page || page.is_empty());
        let taken = if is_exact {
            self.rows.extend(&page[self.overlap..]);
            Taken {
                first_new: self.overlap,
                is_last: is_short && page.len() == self.overlap,
            }
        } else {
            self.is_steady = false;
            let Some(has_new) = self.realign(page, skip == 0)? else {
                // So many rows were deleted or inserted behind us that the page proves nothing.
                self.overlap = (self.overlap * 4).clamp(1, self.end);
                return Ok(Taken {
                    first_new: page.len(),
                    is_last: false,
                });
            };
            // The set's first rows at a later offset show only that `$skip` may be ignored.
            let has_skipped = skip == 0 || self.rows.len() > page.len();
            Taken {
                first_new: 0,
                is_last: is_short && !has_new && has_skipped,
            }
        };

        self.end = skip + page.len();
        self.largest_page = self.largest_page.max(page.len());
        let room = if has_link && page.len() > 1 {
            page.len()
        } else {
            self.largest_page
        };
        self.overlap = OVERLAP
            .min(room.min(top) / 2)
            .min(self.end)
            .min(self.rows.len());
        Ok(taken)
    }

    /// Joins a page whose rows have shifted. Says whether it has new rows, or `None` if it does not
    /// begin with a known one.
    fn realign(&mut self, page: &[u128], is_first: bool) -> Result<Option<bool>, Distrust> {
        let known = page
            .first()
            .and_then(|first| self.rows.iter().rposition(|row| row == first));
        let Some(from) = (if is_first { Some(0) } else { known }) else {
            return Ok(None);
        };
        let places: HashMap<u128, usize> = self.rows[from..].iter().copied().zip(0..).collect();
        let matched: Vec<usize> = page
            .iter()
            .filter_map(|row| places.get(row).copied())
            .collect();
        let new: HashSet<&u128> = page
            .iter()
            .filter(|row| !places.contains_key(row))
            .collect();
        if !matched.is_sorted() || self.rows[..from].iter().any(|row| new.contains(row)) {
            return Err(UNSTABLE);
        }
        self.rows.truncate(from);
        self.rows.extend(page);
        Ok(Some(!new.is_empty()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the offsets that were asked for, and whether the last page ended the pass.
    fn play(pages: &[&[u128]]) -> Result<(Vec<usize>, bool), Distrust> {
        let (mut cursor, mut skips, mut is_last) = (Cursor::new(), Vec::new(), false);
        for page in pages {
            skips.push(cursor.skip());
            is_last = cursor.take(page, 4, false)?.is_last;
        }
        Ok((skips, is_last))
    }

    #[test]
    fn only_a_short_page_with_nothing_new_is_the_end() {
        assert_eq!(play(&[&[1, 2, 3, 4], &[3, 4, 5]]), Ok((vec![0, 2], false)));
        assert_eq!(
            play(&[&[1, 2, 3, 4], &[3, 4, 5], &[4, 5]]),
            Ok((vec![0, 2, 3], true))
        );
        assert_eq!(play(&[&[]]), Ok((vec![0], true)));
    }

    #[test]
    fn deletes_behind_the_read_make_it_step_back() {
        let pages: [&[u128]; 4] = [&[1, 2, 3, 4], &[6, 7], &[4, 5, 6, 7], &[6, 7]];
        assert_eq!(play(&pages), Ok((vec![0, 2, 0, 2], true)));
    }

    #[test]
    fn an_ignored_skip_and_a_changing_order_are_noticed() {
        assert_eq!(
            play(&[&[1, 2, 3, 4][..]; 3]),
            Err(Distrust("ignores $skip"))
        );
        assert_eq!(play(&[&[1, 2, 3, 4], &[4, 9, 1, 8]]), Err(UNSTABLE));
    }
}
