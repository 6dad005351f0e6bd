//! The ranges of one walk, in SAP's order. A range ends where a later one starts, so together they
//! leave no gap. Only the first range's position is a checkpoint.

use std::collections::VecDeque;

use super::range::{Phase, Range, Rows};
use super::split::Distance;
use crate::error::Error;
use crate::record::Key;
use crate::sync::scan::Distrust;

/// A range and its place in the chain.
pub struct Segment {
    pub id: usize,
    pub range: Range,
    /// The key at which it was asked to start.
    boundary: Option<Key>,
    pub distance: Option<Distance>,
    pub is_busy: bool,
    pub replies: usize,
    failure: Option<Error>,
}

impl Segment {
    /// Whether a request could be sent for it now.
    pub fn is_ready(&self) -> bool {
        !self.is_busy && self.failure.is_none() && self.range.step().is_some()
    }
}

/// The ranges that are not yet part of the complete prefix.
pub struct Chain {
    pub segments: VecDeque<Segment>,
    next_id: usize,
}

impl Chain {
    pub fn new(first: Range) -> Self {
        let mut chain = Self {
            segments: VecDeque::new(),
            next_id: 0,
        };
        chain.push(first, None);
        chain
    }

    pub fn push(&mut self, range: Range, boundary: Option<Key>) {
        let id = self.next_id;
        self.next_id += 1;
        self.segments.push_back(Segment {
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
        self.segments
            .iter()
            .any(|segment| segment.boundary.as_ref() == Some(key))
    }

    /// Notes a reply for a range, and gives its index unless the range has been dropped meanwhile.
    pub fn answered(&mut self, id: usize) -> Option<usize> {
        let index = self.segments.iter().position(|segment| segment.id == id)?;
        self.segments[index].is_busy = false;
        self.segments[index].replies += 1;
        Some(index)
    }

    /// Gives a range its page; says which rows to emit.
    pub fn take_rows(&mut self, index: usize, rows: Rows) -> Result<Vec<usize>, Distrust> {
        let later: Vec<Key> = self
            .segments
            .iter()
            .skip(index + 1)
            .filter_map(|segment| segment.boundary.clone())
            .collect();
        let segment = &mut self.segments[index];
        let fresh = segment.range.take_rows(rows, |key| later.contains(key))?;
        if let Some(Distance {
            after_jump: None,
            rows,
        }) = segment.distance
        {
            segment.distance = rows.checked_sub(fresh.len()).map(|rows| Distance {
                after_jump: None,
                rows,
            });
        }
        Ok(fresh)
    }

    /// Gives up a range and those after it. The ones before it go on, so that their progress is kept.
    pub fn fail(&mut self, index: usize, error: Error) {
        self.segments.truncate(index + 1);
        let segment = &mut self.segments[index];
        segment.failure = Some(match (segment.range.last_key(), &segment.boundary) {
            (Some(key), _) => error.note(format!("The last good key is {key}.")),
            (None, Some(key)) => error.note(format!("The last good key is the one before {key}.")),
            (None, None) => error,
        });
    }

    /// Mends the chain around ranges that have ended, and drops the complete prefix.
    pub fn settle(&mut self) -> Result<(), Distrust> {
        if let Some(first) = self
            .segments
            .front_mut()
            .filter(|segment| *segment.range.phase() == Phase::Void)
        {
            first.range.restart()?;
        }
        self.segments
            .retain(|segment| *segment.range.phase() != Phase::Void);
        let mut index = 0;
        while let Some(segment) = self.segments.get(index) {
            index += 1;
            match segment.range.phase() {
                Phase::Finished => self.segments.truncate(index),
                Phase::Met(key) => {
                    let mut later = self.segments.iter().skip(index);
                    match later.position(|segment| segment.boundary.as_ref() == Some(key)) {
                        // Ranges in between start at rows that were deleted, and have been read over.
                        Some(between) => drop(self.segments.drain(index..index + between)),
                        None => self.segments[index - 1].range.go_on()?,
                    }
                }
                _ => {}
            }
        }
        // A range that has no rows yet may still turn out void, and need the one before it.
        while let (Some(first), Some(second)) = (self.segments.front(), self.segments.get(1))
            && matches!(first.range.phase(), Phase::Met(_))
            && (second.range.last_key().is_some() || second.failure.is_some())
        {
            self.segments.pop_front();
        }
        Ok(())
    }

    /// How the walk has ended, if it has.
    pub fn outcome(&self) -> Option<Result<(), Error>> {
        let first = self.segments.front()?;
        let is_finished = *first.range.phase() == Phase::Finished;
        first
            .failure
            .clone()
            .map(Err)
            .or(is_finished.then_some(Ok(())))
    }
}
