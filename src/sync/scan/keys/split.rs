//! Cuts a walk into ranges, at keys that SAP names.
//!
//! A boundary is only a hint. The range before it must still meet it in a page of its own, so a
//! wrong one costs time and never a row.

use super::range::KeyShape;
use super::seek::{Operator, Seek, narrowed};
use super::trail::Mark;
use crate::error::Result;
use crate::http::Persistence;
use crate::odata::Query;
use crate::record::Key;
use crate::sync::fetch::Reader;

/// Probes that may fail in a row before the rest is read as one range.
const MOST_FAILURES: u32 = 3;

/// Where a range starts, and how far that is from where the search began.
#[derive(Debug)]
pub struct Boundary {
    pub mark: Mark,
    pub distance: Distance,
}

/// The rows that a range has yet to read. It lets the last page ask for just enough.
#[derive(Clone, Copy, Debug)]
pub struct Distance {
    /// The rows are counted only from the jump at this depth on.
    pub after_jump: Option<usize>,
    pub rows: usize,
}

/// Decides how long the next range is.
#[derive(Debug)]
pub struct Splitter {
    concurrency: usize,
    /// What `$count` said.
    pub total: Option<u64>,
    /// About how many rows lie before the last range's next page.
    pub planned: u64,
    failures: u32,
}

impl Splitter {
    pub fn new(concurrency: usize) -> Self {
        let failures = if concurrency > 1 { 0 } else { MOST_FAILURES };
        Self {
            concurrency,
            total: None,
            planned: 0,
            failures,
        }
    }

    /// The next range's length, or `None` if the rest is best read as one.
    ///
    /// Short ranges keep `$skip` shallow and checkpoints close. They shrink towards the end, so that
    /// all requests finish together. While fewer ranges are `open` than requests are allowed, they
    /// are one page long, since a shorter probe answers sooner.
    pub fn next_length(&self, page: usize, shape: KeyShape, open: usize) -> Option<usize> {
        let pages = if open < self.concurrency { 1 } else { 2 };
        // The overlap and the boundary must fit into the last page too.
        let margin = page / 100 + fence(page, shape) + 8;
        let longest = if margin < page / 2 {
            pages * page - margin
        } else {
            page
        };
        let shortest = page.div_ceil(6).max(50).min(longest);
        // A count that has proved too low says nothing of the end.
        let Some(total) = self
            .total
            .filter(|&total| self.planned <= total.saturating_add(page as u64))
        else {
            return (self.failures < MOST_FAILURES).then_some(longest);
        };
        let left = usize::try_from(total.saturating_sub(self.planned)).unwrap_or(usize::MAX);
        let is_worthwhile =
            total > page as u64 && left >= 2 * shortest && self.failures < MOST_FAILURES;
        is_worthwhile.then(|| (left / self.concurrency).clamp(shortest, longest))
    }

    pub fn found(&mut self, distance: Distance) {
        self.planned += distance.rows as u64;
        self.failures = 0;
    }

    pub fn failed(&mut self) {
        self.failures += 1;
    }

    pub fn stop(&mut self) {
        self.failures = MOST_FAILURES;
    }
}

/// How many keys a probe asks for. For a composite key they should span a group's beginning.
pub fn fence(page: usize, shape: KeyShape) -> usize {
    if shape.parts == 1 {
        1
    } else {
        (page / 100).clamp(4, 32).min(page)
    }
}

/// Finds a boundary about `skip` rows after `from`, or after the set's first row.
pub async fn find(
    reader: Reader,
    base: Query,
    shape: KeyShape,
    from: Option<Seek>,
    skip: usize,
) -> Result<Option<Boundary>> {
    let top = Some(fence(reader.page_size(), shape));
    let (mut seek, mut skip, half) = (from, skip, skip / 2);
    loop {
        let Ok(query) = narrowed(&base, seek.as_ref(), &reader.source) else {
            return Ok(None);
        };
        let query = Query { skip, top, ..query };
        let keys = reader.keys(query, Persistence::Brief).await?;
        let after_jump = seek
            .as_ref()
            .filter(|s| s.operator == Operator::After)
            .map(|s| s.depth);
        if seek
            .as_ref()
            .is_some_and(|seek| keys.first() == Some(&seek.key))
        {
            // The service ignores `$skip`.
            return Ok(None);
        }
        if let Some((index, mark)) = shallowest(keys, shape) {
            return Ok(Some(Boundary {
                mark,
                distance: Distance {
                    after_jump,
                    rows: skip + index,
                },
            }));
        }
        // The group ends sooner, so look in the rows after it.
        match seek {
            Some(Seek { key, depth, .. }) if depth > 0 => {
                skip = half;
                seek = Some(Seek {
                    key,
                    depth: depth - 1,
                    operator: Operator::After,
                });
            }
            _ => return Ok(None),
        }
    }
}

/// Of consecutive keys, the one at which a filter on the fewest parts can start.
fn shallowest(mut keys: Vec<Key>, shape: KeyShape) -> Option<(usize, Mark)> {
    let depths = keys
        .windows(2)
        .zip(1..)
        .map(|(pair, index)| (pair[0].shared_parts(&pair[1]), index));
    let (depth, index) = if shape.parts == 1 && !keys.is_empty() {
        (0, 0)
    } else {
        depths.min()?
    };
    (depth < shape.comparable_parts).then(|| {
        (
            index,
            Mark {
                key: keys.swap_remove(index),
                depth,
            },
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sync::scan::keys::trail::tests::keys;

    const ITEMS: KeyShape = KeyShape {
        parts: 2,
        comparable_parts: 2,
    };

    #[test]
    fn a_boundary_lies_where_a_group_begins() {
        let found = |text| shallowest(keys(text), ITEMS).map(|(index, mark)| (index, mark.depth));
        assert_eq!(found("1/b 1/c 2/a 3/a"), Some((2, 0)));
        assert_eq!(found("1/b 1/c 1/d"), Some((1, 1)));
        assert_eq!(found("1/b"), None);
    }

    #[test]
    fn ranges_shrink_towards_the_end_and_a_single_page_is_not_split() {
        let length = |total, planned| {
            Splitter {
                total: Some(total),
                planned,
                ..Splitter::new(4)
            }
            .next_length(5000, ITEMS, 4)
        };
        assert_eq!(length(100_000, 0), Some(9910));
        assert_eq!(length(100_000, 92_000), Some(2000));
        assert_eq!(length(100_000, 99_000), None);
        assert_eq!(length(5000, 0), None);
        assert_eq!(length(5000, 20_000), Some(9910));
        assert_eq!(Splitter::new(1).next_length(5000, ITEMS, 1), None);
        assert_eq!(Splitter::new(4).next_length(5000, ITEMS, 1), Some(4910));
    }
}
