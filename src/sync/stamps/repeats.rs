//! A pass walks once for each stamp, and most changed rows pass several of those filters.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::pass::PerStamp;
use super::watermark::{self, Reading};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Page;
use crate::streams::Stamp;
use crate::sync::fetch::Fetched;
use crate::sync::scan::{Sink, identity};

/// Rows remembered in one pass. Past this, memory would grow with the table.
const MOST_REMEMBERED: usize = 200_000;

/// Tells whether an earlier walk of the pass has brought a row with the stamps that it has now.
pub struct Repeats<'a> {
    stamps: &'a [Stamp],
    bounds: PerStamp,
    /// Rows whose stamps all lie below these have not changed since the pass began.
    settled: PerStamp,
    walks_done: usize,
    earlier: HashSet<u128>,
    current: Vec<u128>,
    has_forgotten: bool,
}

impl<'a> Repeats<'a> {
    /// `walks_done` were made by another run, and are not remembered.
    pub fn new(
        stamps: &'a [Stamp],
        bounds: PerStamp,
        settled: PerStamp,
        walks_done: usize,
    ) -> Self {
        Self {
            stamps,
            bounds,
            settled,
            walks_done,
            earlier: HashSet::new(),
            current: Vec::new(),
            has_forgotten: walks_done > 0,
        }
    }

    /// Takes the repeats out of `rows`, and remembers the others.
    pub fn remove(&mut self, page: &Page, rows: &mut Vec<usize>) {
        rows.retain(|&row| !self.is_repeat(page, row));
        let room = MOST_REMEMBERED.saturating_sub(self.earlier.len() + self.current.len());
        self.has_forgotten |= rows.len() > room;
        let versions: Vec<u128> = rows
            .iter()
            .take(room)
            .map(|&row| self.version(page, row))
            .collect();
        self.current.extend(versions);
    }

    /// Within one walk, rows that look alike are several rows; so they count only once it has ended.
    pub fn end_walk(&mut self) {
        self.walks_done += 1;
        self.earlier.extend(std::mem::take(&mut self.current));
    }

    /// Whether any row has come so far.
    pub fn has_rows(&self) -> bool {
        self.has_forgotten || !self.earlier.is_empty()
    }

    fn is_repeat(&self, page: &Page, row: usize) -> bool {
        (!self.earlier.is_empty() && self.earlier.contains(&self.version(page, row)))
            || (self.has_forgotten && self.stamps_say_so(page, row))
    }

    /// The row's key and stamps; without a key, all of it.
    fn version(&self, page: &Page, row: usize) -> u128 {
        let stamps =
            (0..self.stamps.len()).map(|index| page.watched(row, index).unwrap_or_default());
        stamps.fold(identity(page, row), |hash, stamp| {
            hash ^ xxh3_128_with_seed(stamp.as_bytes(), hash as u64)
        })
    }

    /// Where memory fails: the row has not changed since the pass began, and passes an earlier filter.
    fn stamps_say_so(&self, page: &Page, row: usize) -> bool {
        let (mut is_settled, mut has_matched) = (true, false);
        for (walk, stamp) in self.stamps.iter().enumerate() {
            if let Reading::At(time) = watermark::read(stamp.form, page.watched(row, walk)) {
                is_settled &= self
                    .settled
                    .get(&stamp.property)
                    .is_some_and(|&limit| time < limit);
                has_matched |= walk < self.walks_done
                    && self
                        .bounds
                        .get(&stamp.property)
                        .is_some_and(|&bound| time >= bound);
            }
        }
        is_settled && has_matched
    }
}

/// Lets a scan finish only if it finds nothing but repeats.
impl Sink for &Repeats<'_> {
    async fn rows(&mut self, fetched: Fetched, rows: Vec<usize>) -> Result<()> {
        if rows
            .into_iter()
            .all(|row| self.is_repeat(&fetched.page, row))
        {
            Ok(())
        } else {
            Err(Error::new(ErrorKind::Unproven, "A row has yet to be read."))
        }
    }
}
