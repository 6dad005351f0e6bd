//! One pass: a walk for each stamp's filter, after which the bounds move.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::children::Children;
use super::repeats::Repeats;
use super::watermark::{self, Reading};
use super::{Outlet, Watermarks};
use crate::error::{Error, ErrorKind, Result};
use crate::http::Persistence;
use crate::odata::Query;
use crate::record::{Key, Page};
use crate::streams::Stamp;
use crate::sync::fetch::{Fetched, Paging};
use crate::sync::scan::{Expect, Position, Scanner, Sink, content_hash};
use crate::sync::state::Progress;

/// A state that carries a key set is large, so it is written seldom.
const KEY_SET_INTERVAL: Duration = Duration::from_secs(600);

/// A value for each stamp, by its name.
pub type PerStamp = BTreeMap<String, NaiveDateTime>;

/// A pass under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    /// By SAP's clock. It stays the same when the pass is resumed.
    start: DateTime<Utc>,
    /// How many of its walks are done. They go in the order of their stamps' names.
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
    /// In the order in which the scanner watches them.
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
        let mut changes = Changes {
            stamped: self,
            marks,
            repeats: (walks.len() > 1).then(|| Repeats::new(pass.position.is_some())),
            pass,
            foreign: None,
            saved_at: Instant::now(),
        };
        while let Some(conditions) = walks.get(changes.pass.walks) {
            let resume = changes.pass.position.clone();
            self.scanner
                .scan(conditions, resume, expect, &mut changes)
                .await?;
            (changes.pass.walks, changes.pass.position) = (changes.pass.walks + 1, None);
            changes.repeats.iter_mut().for_each(Repeats::end_walk);
        }
        if changes.marks.bounds.is_some()
            && let Some(conditions) = self.unstamped_rows().await
        {
            self.scanner
                .scan(&conditions, None, expect, &mut changes)
                .await?;
        }
        changes.finish()
    }

    /// The conditions of each walk.
    fn walks(&self, bounds: Option<&PerStamp>) -> Result<Vec<Vec<String>>> {
        let Some(bounds) = bounds.filter(|_| !self.stamps.is_empty()) else {
            return Ok(vec![Vec::new()]);
        };
        let walk = |stamp: &Stamp| {
            let missing = || {
                crate::sync::state::unreadable(format_args!(
                    "it has no bound for {}",
                    stamp.property
                ))
            };
            let bound = bounds.get(&stamp.property).ok_or_else(missing)?;
            let condition = watermark::since(&self.scanner.reader.source, stamp, *bound);
            Ok(vec![condition.ok_or_else(|| unusable(stamp))?])
        };
        self.stamps.iter().map(walk).collect()
    }

    /// Without a creation stamp, a new row may have no stamp at all. Gives the conditions for such
    /// rows, if there are any and the service can filter for them.
    async fn unstamped_rows(&self) -> Option<Vec<String>> {
        if self.stamps.is_empty() || self.stamps.iter().any(|stamp| stamp.creation) {
            return None;
        }
        let reader = &self.scanner.reader;
        let conditions: Vec<String> = self
            .stamps
            .iter()
            .map(|stamp| watermark::unset(&reader.source, stamp))
            .collect::<Option<_>>()?;
        let query = Query {
            top: Some(1),
            order: Vec::new(),
            ..reader.query(&conditions)
        };
        let sample = reader
            .page(query, Paging::Top, Persistence::Brief)
            .await
            .ok()?;
        let is_unstamped = !sample.page.rows.is_empty()
            && self
                .readings(&sample.page, 0)
                .all(|(_, value)| value == Reading::Empty);
        is_unstamped.then_some(conditions)
    }

    fn readings<'a>(
        &'a self,
        page: &'a Page,
        row: usize,
    ) -> impl Iterator<Item = (&'a Stamp, Reading)> {
        let stamps = self.stamps.iter().enumerate();
        stamps.map(move |(index, stamp)| {
            (stamp, watermark::read(stamp.form, page.watched(row, index)))
        })
    }
}

/// Takes the rows of a pass's walks.
struct Changes<'a> {
    stamped: &'a Stamped<'a>,
    marks: &'a mut Watermarks,
    pass: Pass,
    repeats: Option<Repeats>,
    /// A stamp that held something other than a point in time.
    foreign: Option<Stamp>,
    saved_at: Instant,
}

impl Changes<'_> {
    fn note_stamps(&mut self, page: &Page, rows: &[usize]) {
        for (index, stamp) in self.stamped.stamps.iter().enumerate() {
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

    /// Whether a row has not changed since the pass began, and passes an earlier walk's filter.
    fn came_earlier(&self, page: &Page, row: usize) -> bool {
        let (mut is_settled, mut has_matched) = (true, false);
        for (walk, (stamp, reading)) in self.stamped.readings(page, row).enumerate() {
            if let Reading::At(time) = reading {
                let bound = self
                    .marks
                    .bounds
                    .as_ref()
                    .and_then(|bounds| bounds.get(&stamp.property));
                is_settled &=
                    time < watermark::settled(stamp.form, self.pass.start, self.stamped.lookback);
                has_matched |= walk < self.pass.walks && bound.is_some_and(|&bound| time >= bound);
            }
        }
        is_settled && has_matched
    }

    fn finish(self) -> Result<()> {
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
        marks.advance(stamped.stamps, &pass.highest, pass.start, stamped.lookback);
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
        if let Some(mut repeats) = self.repeats.take() {
            rows.retain(|&row| {
                !repeats.is_repeat(content_hash(page, row), || self.came_earlier(page, row))
            });
            self.repeats = Some(repeats);
        }
        match self.stamped.children {
            None => self.stamped.outlet.emit(fetched, rows).await,
            Some(_) if rows.is_empty() => Ok(()),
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
