//! One pass: a walk for each stamp's filter, after which the bounds move.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::children::Children;
use super::outlet::Outlet;
use super::repeats::Repeats;
use super::watermark::{self, Reading};
use super::{Watermarks, unstamped};
use crate::error::{Error, ErrorKind, Result};

use crate::record::{Key, Page};
use crate::streams::Stamp;
use crate::sync::fetch::Fetched;
use crate::sync::scan::{Expect, Position, Scanner, Sink};
use crate::sync::state::{Progress, unreadable};

/// A state that carries a key set is large, so it is written seldom.
const KEY_SET_INTERVAL: Duration = Duration::from_secs(600);

/// A value for each stamp, by its name.
pub type PerStamp = BTreeMap<String, NaiveDateTime>;

/// A pass under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    /// By SAP's clock. It stays the same when the pass is resumed.
    start: DateTime<Utc>,
    /// How many of its walks are done. Dates go first, and otherwise the stamps' names decide.
    walks: usize,
    position: Option<Position>,
    highest: PerStamp,
}

impl Pass {
    pub fn new(start: DateTime<Utc>) -> Self {
        Self {
            start,
            walks: 0,
            position: None,
            highest: PerStamp::new(),
        }
    }
}

/// The set whose stamps are read, and what a changed row of it leads to.
pub struct Stamped<'a> {
    pub scanner: &'a Scanner,
    /// Reads the same rows' keys and stamps alone, if `scanner` reads more.
    pub scout: Option<&'a Scanner>,
    /// In the order in which the scanners watch them.
    pub stamps: &'a [Stamp],
    /// If set, the rows are parents, and their children are emitted in their place.
    pub children: Option<&'a Children<'a>>,
    pub outlet: &'a Outlet<'a>,
    pub lookback: TimeDelta,
}

impl Stamped<'_> {
    /// Finishes `pass`, moves the bounds in `marks`, and emits that state.
    pub async fn run(&self, marks: &mut Watermarks, pass: Pass) -> Result<()> {
        let walks = self.walks(marks.bounds.as_ref())?;
        let expect = if walks.iter().all(Vec::is_empty) {
            Expect::Many
        } else {
            Expect::Few
        };
        let settled = |stamp: &Stamp| {
            (
                stamp.property.clone(),
                watermark::settled(stamp.form, pass.start, self.lookback),
            )
        };
        let settled: PerStamp = self.stamps.iter().map(settled).collect();
        let bounds = marks.bounds.clone().filter(|_| walks.len() > 1);
        let mut changes = Changes {
            stamped: self,
            marks,
            repeats: bounds
                .map(|bounds| Repeats::new(self.stamps, bounds, settled.clone(), pass.walks)),
            pass,
            foreign: None,
            saved_at: Instant::now(),
        };
        while let Some(conditions) = walks.get(changes.pass.walks) {
            let resume = changes.pass.position.clone();
            if resume.is_some()
                || !self
                    .is_covered(changes.pass.walks, conditions, changes.repeats.as_ref())
                    .await
            {
                self.scanner
                    .scan(conditions, resume, expect, &mut changes)
                    .await?;
            }
            (changes.pass.walks, changes.pass.position) = (changes.pass.walks + 1, None);
            changes.repeats.iter_mut().for_each(Repeats::end_walk);
        }
        if changes.marks.bounds.is_some()
            && unstamped::may_occur(self.stamps)
            && let Some(conditions) = unstamped::conditions(
                &self.scanner.reader,
                self.stamps,
                changes.marks.has_unstamped_rows,
            )
            .await?
        {
            self.scanner
                .scan(&conditions, None, expect, &mut changes)
                .await?;
        }
        changes.finish(&settled)
    }

    /// The conditions of each walk.
    fn walks(&self, bounds: Option<&PerStamp>) -> Result<Vec<Vec<String>>> {
        let Some(bounds) = bounds.filter(|_| !self.stamps.is_empty()) else {
            return Ok(vec![Vec::new()]);
        };
        let walk = |stamp: &Stamp| {
            let missing = || unreadable(format_args!("it has no bound for {}", stamp.property));
            let bound = bounds.get(&stamp.property).ok_or_else(missing)?;
            let condition = watermark::since(&self.scanner.reader.source, stamp, *bound);
            Ok(vec![condition.ok_or_else(|| unusable(stamp))?])
        };
        self.stamps.iter().map(walk).collect()
    }

    /// A timestamp usually moves together with a change date, whose walk has then brought all its
    /// rows. Keys and stamps alone can show that, at a fraction of the cost.
    async fn is_covered(
        &self,
        walk: usize,
        conditions: &[String],
        repeats: Option<&Repeats<'_>>,
    ) -> bool {
        let follows_change_date = self
            .stamps
            .iter()
            .take(walk)
            .any(|stamp| !stamp.creation && watermark::is_date(stamp.form));
        let is_likely = follows_change_date
            && self
                .stamps
                .get(walk)
                .is_some_and(|stamp| !watermark::is_date(stamp.form));
        let (Some(scout), Some(mut repeats)) = (
            self.scout,
            repeats.filter(|repeats| is_likely && repeats.has_rows()),
        ) else {
            return false;
        };
        scout
            .scan(conditions, None, Expect::OnePage, &mut repeats)
            .await
            .is_ok()
    }
}

/// Takes the rows of a pass's walks.
struct Changes<'a> {
    stamped: &'a Stamped<'a>,
    marks: &'a mut Watermarks,
    pass: Pass,
    repeats: Option<Repeats<'a>>,
    /// A stamp that held something other than a point in time.
    foreign: Option<Stamp>,
    saved_at: Instant,
}

impl Changes<'_> {
    fn note_stamps(&mut self, page: &Page, rows: &[usize]) {
        let stamps = self.stamped.stamps;
        self.marks.has_unstamped_rows |= unstamped::may_occur(stamps)
            && rows
                .iter()
                .any(|&row| unstamped::is_unstamped(stamps, page, row));
        for (index, stamp) in stamps.iter().enumerate() {
            let mut highest = self.pass.highest.get(&stamp.property).copied();
            for &row in rows {
                match watermark::read(stamp.form, page.watched(row, index)) {
                    Reading::At(time) => highest = highest.max(Some(time)),
                    Reading::Foreign if self.foreign.is_none() => {
                        self.foreign = Some(stamp.clone())
                    }
                    Reading::Foreign | Reading::Empty => {}
                }
            }
            self.pass
                .highest
                .extend(highest.map(|highest| (stamp.property.clone(), highest)));
        }
    }

    fn finish(self, settled: &PerStamp) -> Result<()> {
        let Self {
            stamped,
            marks,
            pass,
            foreign,
            ..
        } = self;
        // A filter on such a stamp would find nothing, for ever.
        if let Some(stamp) = foreign
            .filter(|stamp| marks.bounds.is_none() && !pass.highest.contains_key(&stamp.property))
        {
            return Err(unusable(&stamp));
        }
        marks.advance(stamped.stamps, &pass.highest, settled);
        stamped
            .outlet
            .emitter
            .state(Progress::Stamps(marks.clone()));
        Ok(())
    }
}

impl Sink for Changes<'_> {
    async fn rows(&mut self, fetched: Fetched, mut rows: Vec<usize>) -> Result<()> {
        let page = &fetched.page;
        self.note_stamps(page, &rows);
        if let Some(repeats) = &mut self.repeats {
            repeats.remove(page, &mut rows);
        }
        match self.stamped.children {
            None => self.stamped.outlet.emit(fetched, rows).await,

            Some(children) => {
                let parents: Vec<Key> =
                    rows.iter().map(|&row| page.rows[row].key.clone()).collect();
                children.read(&parents).await
            }
        }
    }

    fn checkpoint(&mut self, position: Option<Position>) {
        let is_due = match position {
            Some(_) => self.marks.keys.is_none() || self.saved_at.elapsed() > KEY_SET_INTERVAL,
            None => self.pass.position.is_some(),
        };
        if is_due {
            (self.pass.position, self.saved_at) = (position, Instant::now());
            let marks = Watermarks {
                pass: Some(self.pass.clone()),
                ..self.marks.clone()
            };
            self.stamped.outlet.emitter.state(Progress::Stamps(marks));
        }
    }

    fn estimate(&mut self, rows: u64) {
        if self.stamped.children.is_none() {
            self.stamped.outlet.emitter.estimate(rows);
        }
    }
}

fn unusable(stamp: &Stamp) -> Error {
    Error::new(
        ErrorKind::Config,
        format!(
            "{} cannot serve as a change stamp, since it does not hold a date, a timestamp or \
             YYYYMMDDhhmmss. Name others in change_stamps, or use full refresh.",
            stamp.property
        ),
    )
}
