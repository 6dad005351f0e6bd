//! A converted page.

use std::ops::Range;
use std::sync::Arc;

use super::key::Key;
use super::plan::{Column, Plan};
use super::reader::Reader;
use crate::error::{Error, ErrorKind, Result};

/// The rows of one reply, ready to be written as records.
#[derive(Default)]
pub struct Page {
    /// Holds the fields of all rows.
    pub bytes: Vec<u8>,
    pub rows: Vec<Row>,
    pub next_link: Option<String>,
    pub delta_link: Option<String>,
    /// The size of the reply, and of those that filled its gaps.
    pub wire_bytes: usize,
    pub(super) watched: Watched,
    pub(super) gaps: Vec<Gap>,
}

/// One row of a [`Page`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Where the page's bytes hold `"A":1,"B":"x"`, without braces.
    pub fields: Range<usize>,
    pub key: Key,
    /// The fields whose values could not be converted; nested ones as `Outer.Inner`.
    pub nulled: Vec<String>,
}

/// The wire texts of the watched properties, row after row.
#[derive(Default)]
pub(super) struct Watched {
    pub per_row: usize,
    text: String,
    values: Vec<Option<Range<usize>>>,
}

/// An expanded collection that the server cut short.
pub(super) struct Gap {
    pub row: usize,
    /// The position of the collection's closing bracket in the page's bytes.
    pub at: usize,
    pub link: String,
    pub item: Arc<Column>,
}

impl Page {
    /// The wire text of the plan's `index`th watched property; `None` if it is null or absent.
    ///
    /// `row` counts the rows as they were converted.
    pub fn watched(&self, row: usize, index: usize) -> Option<&str> {
        let Watched {
            per_row,
            text,
            values,
        } = &self.watched;
        let range = values.get(row * per_row..(row + 1) * per_row)?.get(index)?;
        text.get(range.clone()?)
    }

    /// The next link of some expanded collection, at any depth, that the server cut short.
    pub fn gap(&self) -> Option<&str> {
        self.gaps.last().map(|gap| gap.link.as_str())
    }

    /// Splices in the reply to [`Page::gap`]'s link. On an error the page is unchanged.
    pub fn fill_gap(&mut self, plan: &Plan, body: &[u8]) -> Result<()> {
        let Some(gap) = self.gaps.last() else {
            return Err(Error::new(
                ErrorKind::Internal,
                "The page has no gap to fill.",
            ));
        };
        let item = Arc::clone(&gap.item);
        let more = Reader::new(plan, body, Vec::new())
            .continuation(&item)
            .map_err(|error| *error)?;

        let (row, at) = (gap.row, gap.at);
        let needs_comma = !more.items.is_empty() && !self.bytes[..at].ends_with(b"[");
        let comma: &[u8] = if needs_comma { b"," } else { b"" };
        self.insert(at, [comma, &more.items].concat());
        if let Some(mut gap) = self.gaps.pop()
            && let Some(link) = more.next_link
        {
            gap.link = link;
            self.gaps.push(gap);
        }
        self.gaps.extend(more.gaps.into_iter().map(|inner| Gap {
            row,
            at: at + comma.len() + inner.at,
            ..inner
        }));
        if let Some(row) = self.rows.get_mut(row) {
            for column in more.nulled {
                plan.warn_once(column, &row.key);
                row.note_nulled(column);
            }
        }
        self.wire_bytes += body.len();
        Ok(())
    }

    /// Inserts bytes inside a row, and moves all that points at or behind them.
    fn insert(&mut self, at: usize, bytes: Vec<u8>) {
        let added = bytes.len();
        self.bytes.splice(at..at, bytes);
        let rows = self
            .rows
            .iter_mut()
            .flat_map(|row| [&mut row.fields.start, &mut row.fields.end]);
        for position in rows.chain(self.gaps.iter_mut().map(|gap| &mut gap.at)) {
            if *position >= at {
                *position += added;
            }
        }
    }
}

/// Leaves the values out, so that they cannot reach a log.
impl std::fmt::Debug for Page {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Page of {} rows", self.rows.len())
    }
}

impl Row {
    /// A row from the range of its fields, each of which was written with a comma in front.
    pub(super) fn written(range: Range<usize>, key: Key) -> Self {
        Self {
            fields: range.end.min(range.start + 1)..range.end,
            key,
            nulled: Vec::new(),
        }
    }

    pub(super) fn note_nulled(&mut self, column: &Column) {
        if !self.nulled.contains(&column.path) {
            self.nulled.push(column.path.clone());
        }
    }
}

impl Watched {
    pub fn push(&mut self, wire: Option<&str>) {
        let start = self.text.len();
        self.text.push_str(wire.unwrap_or_default());
        self.values.push(wire.map(|_| start..self.text.len()));
    }
}
