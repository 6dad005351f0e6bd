//! One stream's way out: its records with their cursors, its states, and its figures.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use chrono::Utc;
use serde_json::json;

use super::fetch::Fetched;
use super::state::{Progress, State};
use crate::airbyte::{
    AddedColumns, Message, Output, Record, Records, StreamId, StreamStatus, Written,
};
use crate::error::Result;

/// What a stream has done so far.
#[derive(Debug, Default)]
pub struct Figures {
    pub rows: Cell<u64>,
    pub estimate: Cell<Option<u64>>,
    pub waited_for_destination: Cell<Duration>,
}

/// Emits for one stream.
pub struct Emitter<'a> {
    output: &'a Output,
    id: &'a StreamId,
    figures: &'a Figures,
    added: AddedColumns,
    fingerprint: String,
    cursor: Cell<i64>,
    unwritten: RefCell<Option<Written>>,
}

impl<'a> Emitter<'a> {
    /// An emitter whose cursors lie above `cursor`.
    pub fn new(
        output: &'a Output,
        id: &'a StreamId,
        figures: &'a Figures,
        added: AddedColumns,
        fingerprint: String,
        cursor: i64,
    ) -> Self {
        Self {
            output,
            id,
            figures,
            added,
            fingerprint,
            cursor: Cell::new(cursor),
            unwritten: RefCell::default(),
        }
    }

    /// Emits these rows of a page.
    pub async fn rows(
        &self,
        fetched: Fetched,
        rows: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        self.changes(fetched, rows.into_iter().map(|row| (row, false)))
            .await
    }

    /// Emits these rows of a page, each with whether it is a delete. Returns once the page before
    /// it has been written.
    pub async fn changes(
        &self,
        mut fetched: Fetched,
        rows: impl IntoIterator<Item = (usize, bool)>,
    ) -> Result<()> {
        let mut all = std::mem::take(&mut fetched.page.rows);
        let record = |(row, deleted): (usize, bool)| Record {
            fields: all[row].fields.clone(),
            nulled: std::mem::take(&mut all[row].nulled),
            deleted,
        };
        let records: Vec<Record> = rows.into_iter().map(record).collect();
        if records.is_empty() {
            return Ok(());
        }
        let count = records.len() as u64;
        if self.figures.rows.replace(self.figures.rows.get() + count) == 0 {
            self.output
                .send(Message::status(self.id, StreamStatus::Running));
        }
        let first_cursor = (self.cursor.get() + 1).max(Utc::now().timestamp_micros());
        self.cursor
            .set(first_cursor.saturating_add_unsigned(count - 1));
        let records = Records {
            bytes: Box::new(fetched),
            records,
            added: self.added,
            first_cursor,
        };
        let earlier = self
            .unwritten
            .replace(Some(self.output.records(self.id, records)));
        self.wait_for(earlier).await
    }

    /// Emits a state. It follows every record emitted so far.
    pub fn state(&self, progress: Progress) {
        let state = State::new(self.fingerprint.clone(), self.cursor.get(), progress);
        self.output.state(self.id, json!(state));
    }

    /// Says that about this many more rows will come, unless an estimate has been given.
    pub fn estimate(&self, rows: u64) {
        if self.figures.estimate.get().is_none() {
            self.figures.estimate.set(Some(rows));
            self.output.send(Message::estimate(self.id, rows));
        }
    }

    /// Waits until the last record has been written.
    pub async fn finish(self) -> Result<()> {
        self.estimate(self.figures.rows.get());
        self.wait_for(self.unwritten.take()).await
    }

    async fn wait_for(&self, records: Option<Written>) -> Result<()> {
        let Some(records) = records else {
            return Ok(());
        };
        let since = Instant::now();
        records.wait().await?;
        self.figures
            .waited_for_destination
            .update(|waited| waited + since.elapsed());
        Ok(())
    }
}
