//! The ranges of one walk, in SAP's order. A range ends where a later one starts, so together they
//! leave no gap. Only the first range's position is a checkpoint.

use std::collections::VecDeque;

use super::range::{Phase, Range, Rows};
use super::split::Distance;
use crate::error::Error;
use crate::record::Key;
use crate::sync::scan::Distrust;

/// A range and its place in the chain.
pub struct Link {
    pub id: usize,
    pub range: Range,
    /// The key at which it was asked to start.
    boundary: Option<Key>,
    pub distance: Option<Distance>,
    pub is_busy: bool,
    pub replies: usize,
    failure: Option<Error>,
}

impl Link {
    /// Whether a request could be sent for it now.
    pub fn is_ready(&self) -> bool {
        !self.is_busy && self.failure.is_none() && self.range.step().is_some()
    }
}

/// The ranges that are not yet part of the complete prefix.
pub struct Chain {
    pub links: VecDeque<Link>,
    next_id: usize,
}

impl Chain {
    pub fn new(first: Range) -> Self {
        let mut chain = Self {
            links: VecDeque::new(),
            next_id: 0,
        };
        chain.push(first, None);
        chain
    }

    pub fn push(&mut self, range: Range, boundary: Option<Key>) {
        let id = self.next_id;
        self.next_id += 1;
        self.links.push_back(Link {
            id,
            range,
            boundary,
            distance: None,
            is_busy: false,
            replies: 0,
            failure: None,
        });
    }

    pub fn starts_at(&self, key: &Key) -> bool {
        self.links
            .iter()
            .any(|link| link.boundary.as_ref() == Some(key))
    }

    /// Notes a reply for a range, and gives its index unless the range has been dropped meanwhile.
    pub fn answered(&mut self, id: usize) -> Option<usize> {
        let index = self.links.iter().position(|link| link.id == id)?;
        self.links[index].is_busy = false;
        self.links[index].replies += 1;
        Some(index)
    }

    /// Gives a range its page; says which rows to emit.
    pub fn take_rows(&mut self, index: usize, rows: Rows) -> Result<Vec<usize>, Distrust> {
        let later: Vec<Key> = self
            .links
            .iter()
            .skip(index + 1)
            .filter_map(|link| link.boundary.clone())
            .collect();
        let link = &mut self.links[index];
        let fresh = link.range.take_rows(rows, |key| later.contains(key))?;
        if let Some(Distance {
            after_jump: None,
            rows,
        }) = link.distance
        {
            link.distance = rows.checked_sub(fresh.len()).map(|rows| Distance {
                after_jump: None,
                rows,
            });
        }
        Ok(fresh)
    }

    /// Gives up a range and those after it. The ones before it go on, so that their progress is kept.
    pub fn fail(&mut self, index: usize, error: Error) {
        self.links.truncate(index + 1);
        let link = &mut self.links[index];
        link.failure = Some(match (link.range.last_key(), &link.boundary) {
            (Some(key), _) => error.note(format!("The last good key is {key}.")),
            (None, Some(key)) => error.note(format!("The last good key is the one before {key}.")),
            (None, None) => error,
        });
    }

    /// Mends the chain around ranges that have ended, and drops the complete prefix.
    pub fn settle(&mut self) -> Result<(), Distrust> {
        if let Some(first) = self
            .links
            .front_mut()
            .filter(|link| *link.range.phase() == Phase::Void)
        {
            first.range.restart()?;
        }
        self.links.retain(|link| *link.range.phase() != Phase::Void);
        let mut index = 0;
        while let Some(link) = self.links.get(index) {
            index += 1;
            match link.range.phase() {
                Phase::Finished => self.links.truncate(index),
                Phase::Met(key) => {
                    let mut later = self.links.iter().skip(index);
                    match later.position(|link| link.boundary.as_ref() == Some(key)) {
                        // Ranges in between start at rows that were deleted, and have been read over.
                        Some(between) => drop(self.links.drain(index..index + between)),
                        None => self.links[index - 1].range.go_on()?,
                    }
                }
                _ => {}
            }
        }
        // A range that has no rows yet may still turn out void, and need the one before it.
        while let (Some(first), Some(second)) = (self.links.front(), self.links.get(1))
            && matches!(first.range.phase(), Phase::Met(_))
            && (second.range.last_key().is_some() || second.failure.is_some())
        {
            self.links.pop_front();
        }
        Ok(())
    }

    /// How the walk has ended, if it has.
    pub fn outcome(&self) -> Option<Result<(), Error>> {
        let first = self.links.front()?;
        let is_finished = *first.range.phase() == Phase::Finished;
        first
            .failure
            .clone()
            .map(Err)
            .or(is_finished.then_some(Ok(())))
    }
}
