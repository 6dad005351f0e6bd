//! Stands before a sink, so that a read which starts over does not emit its rows twice.

use std::collections::HashMap;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::{Position, Sink};
use crate::error::Result;
use crate::record::Page;
use crate::sync::fetch::Fetched;

/// Rows that a first walk by key remembers. A service that misbehaves nearly always shows it in the
/// first pages, and memory must stay flat.
const REMEMBERED_ROWS: usize = 20_000;

/// Tells a version of a row from every other, by its key and its fields.
pub fn content_hash(page: &Page, row: usize) -> u128 {
    let row = &page.rows[row];
    xxh3_128_with_seed(
        &page.bytes[row.fields.clone()],
        xxh3_64(row.key.as_str().as_bytes()),
    )
}

/// How often each row has occurred. Rows without a unique key can be identical.
#[derive(Default)]
pub struct Occurrences(HashMap<u128, u32>);

impl Occurrences {
    /// Counts one more, and gives the count.
    pub fn add(&mut self, id: u128) -> u32 {
        let count = self.0.entry(id).or_default();
        *count += 1;
        *count
    }

    /// Raises the count to `count`, and says whether that changed it.
    pub fn raise(&mut self, id: u128, count: u32) -> bool {
        let held = self.0.entry(id).or_default();
        let is_more = count > *held;
        *held = count.max(*held);
        is_more
    }
}

/// The sink of one scan, and the rows that have been through.
pub struct Sieve<'a, S> {
    sink: &'a mut S,
    emitted: Occurrences,
    /// The first walk's rows, until the read starts over.
    first_walk: Option<Vec<u128>>,
}

impl<'a, S: Sink> Sieve<'a, S> {
    pub fn new(sink: &'a mut S) -> Self {
        Self {
            sink,
            emitted: Occurrences::default(),
            first_walk: Some(Vec::new()),
        }
    }

    /// Whether starting over now would emit nothing twice.
    pub fn remembers_all(&self) -> bool {
        self.first_walk
            .as_ref()
            .is_none_or(|rows| rows.len() < REMEMBERED_ROWS)
    }

    /// From now on, rows that have been emitted as they are, are held back.
    pub fn start_over(&mut self) {
        for id in self.first_walk.take().into_iter().flatten() {
            self.emitted.raise(id, 1);
        }
    }

    /// Passes rows on. Identical rows count as several only within one call.
    pub async fn rows(&mut self, fetched: Fetched, rows: Vec<usize>) -> Result<()> {
        self.counted_rows(fetched, rows, &mut Occurrences::default())
            .await
    }

    /// Passes rows on. Identical rows count as several as long as `occurrences` is kept.
    pub async fn counted_rows(
        &mut self,
        fetched: Fetched,
        mut rows: Vec<usize>,
        occurrences: &mut Occurrences,
    ) -> Result<()> {
        let id = |row: &usize| content_hash(&fetched.page, *row);
        match &mut self.first_walk {
            Some(remembered) => {
                remembered.extend(rows.iter().take(REMEMBERED_ROWS - remembered.len()).map(id))
            }
            None => rows.retain(|row| {
                let id = id(row);
                self.emitted.raise(id, occurrences.add(id))
            }),
        }
        if rows.is_empty() {
            Ok(())
        } else {
            self.sink.rows(fetched, rows).await
        }
    }

    pub fn checkpoint(&mut self, position: Option<Position>) {
        self.sink.checkpoint(position);
    }

    pub fn estimate(&mut self, rows: u64) {
        self.sink.estimate(rows);
    }
}
