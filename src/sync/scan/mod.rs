//! Reads all rows of a collection that pass a filter, and proves that they were all.
//!
//! Services ignore query options without a word, so each way to page checks itself, and hands over
//! to the next where it finds the service wanting: keys, then offsets, then next links.

mod census;
mod keys;
mod links;
mod offsets;
mod sieve;

use std::cell::{Cell, RefCell};

pub use census::identity;
pub use keys::{Position, condition};

use self::sieve::Sieve;
use super::fetch::{Fetched, Reader};
use crate::error::{Error, ErrorKind, Result};
use crate::streams::Access;

/// Takes what a scan finds.
pub trait Sink {
    /// Takes these rows of a page.
    async fn rows(&mut self, fetched: Fetched, rows: Vec<usize>) -> Result<()>;

    /// Every row up to `position` has been taken. `None` withdraws an earlier position.
    fn checkpoint(&mut self, _position: Option<Position>) {}

    /// About this many rows will come.
    fn estimate(&mut self, _rows: u64) {}
}

/// Discards the rows.
impl Sink for () {
    async fn rows(&mut self, _: Fetched, _: Vec<usize>) -> Result<()> {
        Ok(())
    }
}

/// How many rows a scan is likely to find. Few are not worth a `$count`.
#[derive(Clone, Copy, Debug)]
pub enum Expect {
    Many,
    Few,
    OnePage,
}

/// What a finished scan has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// Every row that existed throughout has come.
    Complete,
    /// Every row has come, provided that none changed meanwhile.
    AtRest,
}

/// What is wrong with a service, so that one way to page cannot be used: "the service ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Distrust(&'static str);

/// Why one way to page did not finish.
enum Halt {
    Distrust(Distrust),
    /// SAP may have refused just the options that this way needs.
    Refused(Error),
    Failed(Error),
}

impl Halt {
    fn from_request(error: Error) -> Self {
        if error.kind() == ErrorKind::Refused {
            Self::Refused(error)
        } else {
            Self::Failed(error)
        }
    }
}

impl From<Distrust> for Halt {
    fn from(distrust: Distrust) -> Self {
        Self::Distrust(distrust)
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Scans one collection, and remembers which way to page has worked.
pub struct Scanner {
    pub reader: Reader,
    access: RefCell<Access>,
    is_sortable: Cell<bool>,
    has_warned: Cell<bool>,
}

impl Scanner {
    pub fn new(reader: Reader) -> Self {
        let access = RefCell::new(reader.source.access.clone());
        Self {
            reader,
            access,
            is_sortable: Cell::new(true),
            has_warned: Cell::new(false),
        }
    }

    /// Gives `sink` every row that passes the user's filter and `conditions`, from `resume` on.
    pub async fn scan(
        &self,
        conditions: &[String],
        mut resume: Option<Position>,
        expect: Expect,
        sink: &mut impl Sink,
    ) -> Result<Proof> {
        let (reader, mut sieve) = (&self.reader, Sieve::new(sink));
        let (mut access, mut is_sorted) = (self.access.borrow().clone(), self.is_sortable.get());
        loop {
            let mut base = reader.query(conditions);
            base.order.retain(|_| is_sorted);
            let is_by_key = matches!(access, Access::Keys { .. });
            if !is_by_key {
                sieve.start_over();
            }
            let outcome = match access {
                Access::Keys { comparable_parts } => keys::read(
                    reader,
                    &base,
                    comparable_parts,
                    resume.take(),
                    expect,
                    &mut sieve,
                )
                .await
                .map(|()| Proof::Complete),
                Access::Offsets { .. } => offsets::read(reader, &base, &mut sieve).await,
                Access::Links { .. } | Access::Odp => links::read(reader, &base, &mut sieve).await,
            };
            let why = match outcome {
                Ok(proof) => {
                    self.access.replace(access);
                    self.is_sortable.set(is_sorted);
                    self.warn_of(proof);
                    return Ok(proof);
                }
                Err(Halt::Refused(_)) if !is_by_key && !base.order.is_empty() => {
                    is_sorted = false;
                    continue;
                }
                Err(Halt::Refused(error))
                    if is_by_key || matches!(access, Access::Offsets { .. }) =>
                {
                    // The order was not at fault, so the next way gets it back.
                    is_sorted = self.is_sortable.get();
                    format!("a request was refused ({})", error.cause())
                }
                Err(Halt::Distrust(Distrust(fault))) => format!("the service {fault}"),
                Err(Halt::Refused(error) | Halt::Failed(error)) => return Err(error),
            };
            access = if is_by_key {
                sieve.checkpoint(None);
                Access::Offsets { why }
            } else {
                Access::Links { why }
            };
            tracing::warn!(
                "{}: starting over, to read {}.",
                reader.name,
                describe(&access)
            );
        }
    }

    fn warn_of(&self, proof: Proof) {
        if proof == Proof::AtRest && !self.has_warned.replace(true) {
            tracing::warn!(
                "{}: the pages could not be made to overlap, so this read is complete only at rest, \
                 that is, if no row was inserted or deleted meanwhile.",
                self.reader.name
            );
        }
    }
}

/// How a set is read and why, to follow the word "read".
pub fn describe(access: &Access) -> String {
    match access {
        Access::Keys { .. } => "by key, which $metadata allows".to_owned(),
        Access::Offsets { why } => format!("by offsets, because {why}"),
        Access::Links { why } => format!("by next links, because {why}"),
        Access::Odp => "page by page, because it is an ODP provider".to_owned(),
    }
}
