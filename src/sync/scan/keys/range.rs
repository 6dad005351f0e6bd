//! The walk through one range of keys, as decisions over plain data: which request comes next, and
//! what its reply proves.
//!
//! A page's *scope* is the number of leading key parts that its filter fixes with `eq`. Within a
//! scope, overlapping pages prove that no row lies between them. The scope's end is proved by asking
//! for its last keys in descending order; only then does the walk jump to the rows after it.

use std::collections::HashSet;

use super::seek::{Operator, Seek};
use super::trail::{Mark, Position, Seam, Trail};
use crate::record::Key;
use crate::sync::scan::Distrust;

/// How often the end may elude the walk while no new row comes.
const MOST_STRIKES: u32 = 5;
/// How often the walk may find all of its trail deleted.
const MOST_RESTARTS: u32 = 3;

const FILTER_IGNORED: Distrust = Distrust("does not filter by key as asked");
const ROWS_HIDDEN: Distrust = Distrust("hides rows when it sorts or filters by key");
const ORDER_IGNORED: Distrust = Distrust("does not sort by key as asked");

/// The shape of a key.
#[derive(Clone, Copy, Debug)]
pub struct KeyShape {
    pub parts: usize,
    pub comparable_parts: usize,
}

/// What a range does next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Read the first page.
    Enter,
    /// Read a page that starts at this row of the trail.
    Overlap { anchor: usize },
    /// Ask for the last keys of this scope.
    Close { scope: usize },
    /// Read the page after the group of rows that share `depth + 1` parts with the last.
    Jump { depth: usize },
    /// Done: the next row is the first of another range.
    Met(Key),
    /// Done: no row is left.
    Finished,
    /// The range has lost its footing, since its rows were deleted.
    Void,
}

/// A request that a range needs.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// A page, of which the first `overlap` rows should be known.
    Rows { seek: Option<Seek>, overlap: usize },
    /// Some keys in descending order.
    LastKeys { seek: Option<Seek> },
}

/// A page, as far as the walk cares.
pub struct Rows {
    pub keys: Vec<Key>,
    pub top: usize,
    pub has_link: bool,
}

/// One range's walk.
#[derive(Debug)]
pub struct Range {
    shape: KeyShape,
    start: Option<Mark>,
    /// Whether the trail begins in the middle of the set.
    has_rows_before: bool,
    trail: Trail,
    phase: Phase,
    page_size: usize,
    largest_page: usize,
    /// The size of a page that the overlap filled entirely.
    narrow_room: Option<usize>,
    /// Last keys of a scope that lay ahead when they were asked for.
    horizon: Option<(usize, Vec<Key>)>,
    previous_probe: Vec<Key>,
    /// The walk's first page proves nothing until a descending probe has been sensible.
    is_order_probed: bool,
    /// A boundary in the first page, at which the range ends once the order is probed.
    met: Option<Key>,
    /// Keys that were received, and that a later reply should have held but did not.
    gone: HashSet<Key>,
    strikes: u32,
    rereads: u32,
    steps_back: u32,
    restarts: u32,
}

impl Range {
    /// A range that starts at a boundary, or else at the set's first row.
    pub fn new(shape: KeyShape, page_size: usize, start: Option<Mark>) -> Self {
        Self {
            shape,
            is_order_probed: start.is_some(),
            has_rows_before: start.is_some(),
            start,
            trail: Trail::default(),
            phase: Phase::Enter,
            page_size,
            largest_page: 0,
            narrow_room: None,
            horizon: None,
            previous_probe: Vec::new(),
            met: None,
            gone: HashSet::new(),
            strikes: 0,
            rereads: 0,
            steps_back: 0,
            restarts: 0,
        }
    }

    /// A range that goes on from a checkpoint.
    pub fn resume(shape: KeyShape, page_size: usize, position: Position) -> Result<Self, Distrust> {
        let mut range = Self {
            trail: position.into(),
            is_order_probed: true,
            has_rows_before: true,
            ..Self::new(shape, page_size, None)
        };
        range.go_on()?;
        Ok(range)
    }

    pub fn phase(&self) -> &Phase {
        &self.phase
    }

    pub fn last_key(&self) -> Option<&Key> {
        self.trail.last()
    }

    /// Where a later run could go on.
    pub fn position(&self) -> Option<Position> {
        self.trail
            .position(self.anchor())
            .filter(|_| self.is_order_probed)
    }

    /// The next request, unless the range is done.
    pub fn step(&self) -> Option<Step> {
        let from_last = |depth, operator| {
            self.trail.last().map(|key| Seek {
                key: key.clone(),
                depth,
                operator,
            })
        };
        match self.phase {
            Phase::Enter => Some(Step::Rows {
                seek: self.start.as_ref().map(Seek::from),
                overlap: 0,
            }),
            Phase::Overlap { anchor } => Some(Step::Rows {
                seek: self.trail.marks.get(anchor).map(Seek::from),
                overlap: self.trail.marks.len() - anchor,
            }),
            Phase::Jump { depth } => Some(Step::Rows {
                seek: from_last(depth, Operator::After),
                overlap: 0,
            }),
            // `le` and the jump's `gt` split the rows between them, whatever a conversion exit does
            // to the literal. If the last row under `le` is ours, the jump can miss nothing.
            Phase::Close { scope } => Some(Step::LastKeys {
                seek: scope
                    .checked_sub(1)
                    .and_then(|depth| from_last(depth, Operator::UpTo)),
            }),
            Phase::Met(_) | Phase::Finished | Phase::Void => None,
        }
    }

    /// Takes a page, and says which of its rows to emit: the new ones before any boundary.
    pub fn take_rows(
        &mut self,
        rows: Rows,
        is_boundary: impl Fn(&Key) -> bool,
    ) -> Result<Vec<usize>, Distrust> {
        let Some(Step::Rows { seek, overlap }) = self.step() else {
            return Ok(Vec::new());
        };
        let Rows {
            mut keys,
            top,
            has_link,
        } = rows;
        let scope = seek.as_ref().map_or(0, |seek| seek.depth);
        self.check_plausible(&keys, seek.as_ref())?;

        let from = self.trail.marks.len() - overlap;
        let (mut fresh, reached) = match self.seam(&keys) {
            Seam::Holds { fresh, reached } => (fresh, reached),
            Seam::Missing => return self.step_back(from).map(|()| Vec::new()),
            Seam::Broken => {
                return Err(Distrust("does not continue where the last page ended"));
            }
        };
        let size = keys.len();
        let is_cut = has_link || size == top;
        let may_be_capped = size == self.largest_page;
        self.largest_page = self.largest_page.max(size);
        self.steps_back = 0;

        let has_progress = !fresh.is_empty();
        if let Some(count) = fresh.iter().position(|&row| is_boundary(&keys[row])) {
            self.met = keys.drain(fresh[count]..).next();
            fresh.truncate(count);
        }
        if has_progress {
            self.trail.replace(from, keys, scope);
            (self.strikes, self.narrow_room) = (0, None);
        }

        if !self.is_order_probed {
            self.phase = Phase::Close { scope: 0 };
        } else if self.met.is_some() {
            self.go_on()?;
        } else if !is_cut && self.has_passed_horizon(scope) {
            self.leave(scope);
        } else if has_progress && (is_cut || may_be_capped) {
            self.go_on()?;
        } else if !has_progress
            && overlap > 0
            && (is_cut || (self.strikes > 0 && (may_be_capped || !reached)))
        {
            self.make_room(size, overlap)?;
        } else {
            self.phase = Phase::Close { scope };
        }
        Ok(fresh)
    }

    /// Takes the reply to a descending probe.
    pub fn take_last_keys(&mut self, keys: Vec<Key>) -> Result<(), Distrust> {
        let Phase::Close { scope } = self.phase else {
            return Ok(());
        };
        if !is_descending(&self.trail.places(&keys)) {
            return Err(ORDER_IGNORED);
        }
        if self.met.is_none() && keys.first() == self.trail.last() && self.has_strangers(&keys) {
            return self.read_again(keys.len());
        }
        // Rows just before the last may have been deleted since they were read. The same answer
        // twice is then as good, since an unstable order would not give it.
        let is_confirmed =
            keys.len() > 1 && keys.first() == self.trail.last() && keys == self.previous_probe;
        self.previous_probe.clone_from(&keys);
        if self.met.is_none() && (is_confirmed || self.trail.ends_with_reversed(&keys)) {
            self.leave(scope);
            return Ok(());
        }
        self.is_order_probed = true;
        self.strikes += 1;
        if self.strikes > MOST_STRIKES {
            return Err(Distrust("names a last row that no page brings"));
        }
        match keys.first().and_then(|key| self.trail.place(key)) {
            // SAP calls a row the last that has others after it. Those must have been deleted since; if
            // they come again, the service sorts only what it has already cut to a page.
            Some(last) if last + 1 < self.trail.marks.len() => {
                self.gone
                    .extend(self.trail.marks.drain(last + 1..).map(|mark| mark.key));
                (self.horizon, self.met) = (None, None);
            }
            _ => self.horizon = Some((scope, keys)),
        }
        self.go_on()
    }

    /// Reads on from the trail, unless a boundary is next.
    pub fn go_on(&mut self) -> Result<(), Distrust> {
        self.phase = match (self.met.take(), self.anchor()) {
            (Some(boundary), _) => Phase::Met(boundary),
            (None, Some(anchor)) => Phase::Overlap { anchor },
            (None, None) if self.trail.marks.is_empty() => Phase::Enter,
            (None, None) => {
                return Err(Distrust(
                    "has more than a page of rows that no key filter tells apart",
                ));
            }
        };
        Ok(())
    }

    /// Starts again at the set's first row.
    pub fn restart(&mut self) -> Result<(), Distrust> {
        self.restarts += 1;
        if self.restarts > MOST_RESTARTS {
            return Err(FILTER_IGNORED);
        }
        (self.start, self.trail, self.horizon) = (None, Trail::default(), None);
        self.has_rows_before = false;
        self.go_on()
    }

    /// Pages that do not overlap need no seam, as long as they start where they should.
    fn seam(&self, page: &[Key]) -> Seam {
        match (&self.phase, &self.start) {
            (Phase::Overlap { anchor }, _) => self.trail.seam(*anchor, page),
            (Phase::Enter, Some(start)) if page.first() != Some(&start.key) => Seam::Missing,
            _ if page
                .first()
                .and_then(|first| self.trail.place(first))
                .is_some() =>
            {
                Seam::Broken
            }
            _ => Seam::Holds {
                fresh: (0..page.len()).collect(),
                reached: true,
            },
        }
    }

    fn anchor(&self) -> Option<usize> {
        let seen = if self.largest_page == 0 {
            self.page_size
        } else {
            self.largest_page.min(self.page_size)
        };
        let comparable = self.shape.comparable_parts;
        // Pages may have been short only because their rows ran out.
        let roomy = || {
            self.trail
                .anchor(self.narrow_room.unwrap_or(self.page_size), comparable)
        };
        self.trail
            .anchor(self.narrow_room.unwrap_or(seen), comparable)
            .or_else(roomy)
    }

    fn check_plausible(&self, keys: &[Key], seek: Option<&Seek>) -> Result<(), Distrust> {
        if keys.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Distrust("has several rows with one key"));
        }
        let strays = seek.is_some_and(|seek| !keys.iter().all(|key| seek.may_yield(key)));
        let returns = !self.gone.is_empty() && keys.iter().any(|key| self.gone.contains(key));
        match (strays, returns) {
            (true, _) => Err(FILTER_IGNORED),
            (_, true) => Err(ROWS_HIDDEN),
            _ => Ok(()),
        }
    }

    /// The row at `anchor` was deleted, or so it seems. Forgets ever more rows, since many may have
    /// gone. If it comes again, the filter was at fault.
    fn step_back(&mut self, anchor: usize) -> Result<(), Distrust> {
        self.gone
            .extend(self.trail.marks.get(anchor).map(|mark| mark.key.clone()));
        let more = 4usize.saturating_pow(self.steps_back) - 1;
        self.steps_back += 1;
        self.trail.marks.truncate(anchor.saturating_sub(more));
        if self.trail.marks.is_empty() {
            self.phase = Phase::Void;
            return Ok(());
        }
        self.go_on()
    }

    /// Whether descending keys hold a row that the trail should have, and lacks.
    fn has_strangers(&self, keys: &[Key]) -> bool {
        let covered = if self.has_rows_before {
            self.trail.marks.len()
        } else {
            keys.len()
        };
        keys.iter()
            .take(covered)
            .any(|key| self.trail.place(key).is_none())
    }

    /// A row lies among the last that no page has brought. If it was inserted, reading them again
    /// brings it.
    fn read_again(&mut self, rows: usize) -> Result<(), Distrust> {
        self.rereads += 1;
        if self.rereads > MOST_STRIKES {
            return Err(ROWS_HIDDEN);
        }
        self.trail
            .marks
            .truncate(self.trail.marks.len().saturating_sub(rows));
        self.has_rows_before &= self.start.is_some() || !self.trail.marks.is_empty();
        self.horizon = None;
        self.go_on()
    }

    /// Known rows filled the page, so the server's pages are smaller than we thought.
    fn make_room(&mut self, size: usize, overlap: usize) -> Result<(), Distrust> {
        self.narrow_room = Some(size.min(overlap));
        if overlap > 1 {
            return self.go_on();
        }
        if self.shape.comparable_parts < self.shape.parts {
            return Err(Distrust("sends one row a page"));
        }
        self.phase = Phase::Close {
            scope: self.shape.parts,
        };
        Ok(())
    }

    /// Rows after a scope's former last row were inserted during the walk, so they need not be
    /// waited for. On a busy table, the end would otherwise never hold still.
    fn has_passed_horizon(&self, scope: usize) -> bool {
        let (Some((probed_scope, keys)), Some(last)) = (&self.horizon, self.trail.last()) else {
            return false;
        };
        let found = self.trail.places(keys);
        *probed_scope == scope
            && keys.first().is_some_and(|key| {
                self.trail.place(key).is_some() && key.shared_parts(last) >= scope
            })
            && found.len() >= keys.len().min(2)
            && is_descending(&found)
    }

    fn leave(&mut self, scope: usize) {
        (self.horizon, self.rereads) = (None, 0);
        self.phase = scope
            .checked_sub(1)
            .map_or(Phase::Finished, |depth| Phase::Jump { depth });
    }
}

fn is_descending(places: &[usize]) -> bool {
    places.is_sorted_by(|a, b| a > b)
}

#[cfg(test)]
mod tests;
