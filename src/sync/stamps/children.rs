//! `parent`: reads the children of changed parents, many parents to a request.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use url::Position;

use super::outlet::Outlet;
use crate::error::{Error, ErrorKind, Result};
use crate::http::Persistence;
use crate::odata::{Query, URL_BUDGET, encode};
use crate::record::Key;
use crate::streams::Source;
use crate::sync::fetch::Fetched;
use crate::sync::scan::{Expect, Scanner, Sink, condition};

/// Room in the URL that each key part may need for `desc` and for the walk's own conditions.
const ROOM_PER_KEY_PART: usize = 110;

/// How the children of a parent can be had.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lookup {
    Untried,
    ByFilter,
    /// The service cannot be trusted with the filter, so all children must be read.
    Unusable,
    /// They have been, which covers every parent that changed before this run.
    AllRead,
}

/// The child set of a stream with `parent`. With a set as its own parent, it looks rows up by key.
pub struct Children<'a> {
    scanner: &'a Scanner,
    outlet: &'a Outlet<'a>,
    /// The parent's key properties.
    names: &'a [String],
    lookup: Cell<Lookup>,
    /// The parents for which a filter has found children, since the last look at them.
    found: RefCell<HashSet<Key>>,
    /// For each key part, the fewest digits of a number by which a filter has found children.
    fewest_digits: RefCell<Vec<usize>>,
}

impl<'a> Children<'a> {
    pub fn new(scanner: &'a Scanner, parent: &'a Source, outlet: &'a Outlet<'a>) -> Self {
        Self {
            scanner,
            outlet,
            names: &parent.key,
            lookup: Cell::new(Lookup::Untried),
            found: RefCell::default(),
            fewest_digits: RefCell::new(vec![usize::MAX; parent.key.len()]),
        }
    }

    /// Emits every child of these parents.
    pub async fn read(&self, parents: &[Key]) -> Result<()> {
        if parents.is_empty() {
            return Ok(());
        }
        if self.lookup.get() == Lookup::Untried {
            self.lookup.set(if self.filter_finds_children().await? {
                Lookup::ByFilter
            } else {
                Lookup::Unusable
            });
        }
        let concurrency = self.scanner.reader.channel.concurrency;
        let mut batches = stream::iter(self.batches(parents))
            .map(|batch| self.read_batch(batch))
            .buffer_unordered(concurrency);
        while let Some(outcome) = batches.next().await {
            outcome?;
        }
        if self.lookup.get() == Lookup::ByFilter && !self.are_the_rest_childless(parents) {
            self.lookup.set(Lookup::Unusable);
        }
        if self.lookup.get() == Lookup::Unusable {
            tracing::warn!(
                "{}: a filter on {} is not shown to work, so all rows are read.",
                self.scanner.reader.name,
                self.names.join(", ")
            );
            self.scanner
                .scan(
                    &[],
                    None,
                    Expect::Many,
                    &mut Batch {
                        children: self,
                        parents: None,
                    },
                )
                .await?;
            self.lookup.set(Lookup::AllRead);
        }
        Ok(())
    }

    async fn read_batch(&self, parents: &[Key]) -> Result<()> {
        if self.lookup.get() != Lookup::ByFilter {
            return Ok(());
        }
        let Some(conditions) = self.conditions(parents) else {
            self.lookup.set(Lookup::Unusable);
            return Ok(());
        };
        let mut sink = Batch {
            children: self,
            parents: Some(parents),
        };
        match self
            .scanner
            .scan(&conditions, None, Expect::OnePage, &mut sink)
            .await
        {
            Err(error) if error.kind() == ErrorKind::Refused => self.lookup.set(Lookup::Unusable),
            outcome => drop(outcome?),
        }
        Ok(())
    }

    /// A filter that a conversion exit defeats yields no rows, just as a parent without children
    /// does. So it is tried on the parents of the first and the last child.
    async fn filter_finds_children(&self) -> Result<bool> {
        let Some(ends) = self.outer_parents(&[]).await? else {
            return Ok(false);
        };
        let Some(conditions) = self.conditions(&ends) else {
            return Ok(false);
        };
        let is_found = self
            .outer_parents(&conditions)
            .await?
            .is_some_and(|found| found == ends);
        self.found.borrow_mut().extend(ends);
        Ok(is_found)
    }

    /// Whether the parents without a child really have none. SAP pads short numbers with zeros, so
    /// the filter must have worked for a number that is no longer than theirs.
    fn are_the_rest_childless(&self, parents: &[Key]) -> bool {
        let digits = |part: Option<&str>| {
            part.filter(|text| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()))
                .map(str::len)
        };
        let (found, mut fewest) = (self.found.take(), self.fewest_digits.borrow_mut());
        for parent in &found {
            for (fewest, part) in fewest.iter_mut().zip(parent.parts()) {
                *fewest = digits(part).map_or(*fewest, |count| count.min(*fewest));
            }
        }
        let is_shown = |parent: &Key| {
            fewest
                .iter()
                .zip(parent.parts())
                .all(|(&fewest, part)| digits(part).is_none_or(|count| count >= fewest))
        };
        parents.iter().all(is_shown)
    }

    /// The parents of the first and the last child that pass `conditions`.
    async fn outer_parents(&self, conditions: &[String]) -> Result<Option<Vec<Key>>> {
        let reader = &self.scanner.reader;
        let end = |descending| {
            reader.keys(
                Query {
                    descending,
                    top: Some(1),
                    ..reader.query(conditions)
                },
                Persistence::Full,
            )
        };
        match tokio::try_join!(end(false), end(true)) {
            Ok((first, last)) => Ok([first, last]
                .iter()
                .map(|keys| keys.first().map(|key| self.parent_of(key)))
                .collect()),
            Err(error) if error.kind() == ErrorKind::Refused => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn parent_of(&self, child: &Key) -> Key {
        let part = |name| {
            let mut parts = self.scanner.reader.source.key.iter().zip(child.parts());
            parts
                .find(|(own, _)| *own == name)
                .and_then(|(_, value)| value)
        };
        Key::from_parts(self.names.iter().map(part))
    }

    /// One list of values for each key property, since services drop an `or` across properties. For
    /// a composite key this also admits parents that were not asked for.
    fn conditions(&self, parents: &[Key]) -> Option<Vec<String>> {
        let one_of = |(index, name): (usize, &String)| {
            let mut terms: Vec<String> = Vec::new();
            for parent in parents {
                let term = condition(
                    &self.scanner.reader.source,
                    name,
                    "eq",
                    parent.parts().nth(index)??,
                )?;
                if !terms.contains(&term) {
                    terms.push(term);
                }
            }
            Some(if terms.len() == 1 {
                terms.concat()
            } else {
                format!("({})", terms.join(" or "))
            })
        };
        self.names.iter().enumerate().map(one_of).collect()
    }

    /// Cuts the parents into runs whose filters fit a URL.
    fn batches<'k>(&self, parents: &'k [Key]) -> Vec<&'k [Key]> {
        let reader = &self.scanner.reader;
        let bare = reader
            .query(&[])
            .url(&reader.source.url, reader.source.version);
        let room = URL_BUDGET.saturating_sub(
            bare[Position::BeforePath..].len() + ROOM_PER_KEY_PART * reader.source.key.len(),
        );
        let length = |parent: &Key| {
            let terms = self
                .conditions(std::slice::from_ref(parent))
                .unwrap_or_default();
            // A quote becomes three characters in a query.
            terms
                .iter()
                .map(|term| encode(&format!("{term} or ")).len() + 2 * term.matches('\'').count())
                .sum::<usize>()
        };
        let (mut batches, mut start, mut used) = (Vec::new(), 0, 0);
        for (index, length) in parents.iter().map(length).enumerate() {
            if index > start && used + length > room {
                batches.push(&parents[start..index]);
                (start, used) = (index, 0);
            }
            used += length;
        }
        batches.extend(parents.get(start..).filter(|rest| !rest.is_empty()));
        batches
    }
}

/// Takes the children of some parents, or of all.
struct Batch<'a> {
    children: &'a Children<'a>,
    parents: Option<&'a [Key]>,
}

impl Sink for Batch<'_> {
    async fn rows(&mut self, fetched: Fetched, mut rows: Vec<usize>) -> Result<()> {
        if let Some(parents) = self.parents {
            let values: HashSet<_> = parents
                .iter()
                .flat_map(|parent| parent.parts().enumerate())
                .collect();
            let mut found = self.children.found.borrow_mut();
            for row in std::mem::take(&mut rows) {
                let parent = self.children.parent_of(&fetched.page.rows[row].key);
                if parents.contains(&parent) {
                    rows.push(row);
                    found.insert(parent);
                } else if !parent
                    .parts()
                    .enumerate()
                    .all(|value| values.contains(&value))
                {
                    return Err(Error::new(
                        ErrorKind::Refused,
                        "The service ignores a filter on the parent's key.",
                    ));
                }
            }
        }
        self.children.outlet.emit(fetched, rows).await
    }
}
