//! The last keys that a walk received, and the check that a page continues them.
//!
//! Keys are only ever tested for equality: conversion exits make SAP's order differ from the text's.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::record::Key;

/// Keys kept from before the last page, to step back to.
const KEPT: usize = 256;
/// Rows that a page should repeat, so that a delete or two does not cost a request.
const OVERLAP: usize = 3;
/// Keys in a checkpoint, unless the next request needs more.
const SAVED: usize = 8;

/// A row's key, and how a filter can start at exactly that row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub key: Key,
    /// How many leading key parts the row shares with the row before it. It is thus the first row
    /// with `eq` on that many parts and `ge` on the next.
    pub depth: usize,
}

/// Where a walk can resume: every row up to the last of these has been emitted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Position(Vec<Mark>);

/// How a page joins the trail.
#[derive(Debug, PartialEq, Eq)]
pub enum Seam {
    /// It begins with rows that were seen, in their order.
    Holds {
        /// The page's rows that were not seen before.
        fresh: Vec<usize>,
        /// Whether the trail's last row is in the page.
        reached: bool,
    },
    /// It lacks the row that was asked for, which may have been deleted.
    Missing,
    /// No change to the data explains it.
    Broken,
}

/// Consecutive rows, in SAP's order.
#[derive(Debug, Default)]
pub struct Trail {
    pub marks: Vec<Mark>,
}

impl From<Position> for Trail {
    fn from(position: Position) -> Self {
        Self { marks: position.0 }
    }
}

impl Trail {
    pub fn last(&self) -> Option<&Key> {
        self.marks.last().map(|mark| &mark.key)
    }

    /// The row at which the next page should start, given pages of `room` rows.
    ///
    /// A filter on few key parts spans many groups of rows, but must repeat the last group from its
    /// beginning. So this is the shallowest start that does not repeat too much.
    pub fn anchor(&self, room: usize, comparable_parts: usize) -> Option<usize> {
        let wanted = OVERLAP.min(room / 2).max(1);
        let reach = (room / 20).max((room / 2).min(16)).clamp(1, KEPT);
        let mut best: Option<(usize, usize)> = None;
        for (index, mark) in self.marks.iter().enumerate().rev() {
            let overlap = self.marks.len() - index;
            let usable = best.is_some_and(|(_, depth)| depth < comparable_parts);
            if overlap > reach && (usable || overlap >= room) {
                break;
            }
            let is_better = best.is_none_or(|(held, depth)| {
                mark.depth < depth || (mark.depth == depth && self.marks.len() - held < wanted)
            });
            if is_better {
                best = Some((index, mark.depth));
            }
        }
        best.filter(|&(_, depth)| depth < comparable_parts)
            .map(|(index, _)| index)
    }

    /// Checks a page that was asked to start at `anchor`.
    pub fn seam(&self, anchor: usize, page: &[Key]) -> Seam {
        let known = self.indexes(anchor.saturating_sub(KEPT));
        let (Some(start), Some(first)) = (self.marks.get(anchor), page.first()) else {
            return Seam::Missing;
        };
        if !known.contains_key(first) {
            if !page.contains(&start.key) {
                return Seam::Missing;
            }
            // Only a row inserted into the anchor's own group can come before it.
            if first.shared_parts(&start.key) <= start.depth {
                return Seam::Broken;
            }
        }
        let (mut expected, mut fresh) = (anchor, Vec::with_capacity(page.len()));
        for (row, key) in page.iter().enumerate() {
            let is_past_the_seam = expected == self.marks.len() && fresh.len() > KEPT;
            match if is_past_the_seam {
                None
            } else {
                known.get(key)
            } {
                None => fresh.push(row),
                Some(&index) if index >= expected => expected = index + 1,
                Some(_) => return Seam::Broken,
            }
        }
        Seam::Holds {
            fresh,
            reached: expected == self.marks.len(),
        }
    }

    /// Continues the trail with a page that starts at `from`. `first_depth` serves an empty trail.
    pub fn replace(&mut self, from: usize, page: Vec<Key>, first_depth: usize) {
        self.marks.truncate(from);
        self.marks.drain(..self.marks.len().saturating_sub(KEPT));
        self.marks.reserve(page.len());
        for key in page {
            let depth = self
                .last()
                .map_or(first_depth, |last| last.shared_parts(&key));
            self.marks.push(Mark { key, depth });
        }
    }

    /// Whether these keys are the trail's last, in reverse.
    pub fn ends_with_reversed(&self, keys: &[Key]) -> bool {
        keys.is_empty() == self.marks.is_empty()
            && keys
                .iter()
                .zip(self.marks.iter().rev())
                .all(|(key, mark)| *key == mark.key)
    }

    /// Where a key lies in the trail.
    pub fn place(&self, key: &Key) -> Option<usize> {
        self.marks.iter().rposition(|mark| mark.key == *key)
    }

    /// The places of those of these keys that are in the trail.
    pub fn places(&self, keys: &[Key]) -> Vec<usize> {
        keys.iter().filter_map(|key| self.place(key)).collect()
    }

    /// The trail's end, with enough rows to go on from `anchor`.
    pub fn position(&self, anchor: Option<usize>) -> Option<Position> {
        let from = self
            .marks
            .len()
            .saturating_sub(SAVED)
            .min(anchor.unwrap_or(usize::MAX));
        (!self.marks.is_empty()).then(|| Position(self.marks[from..].to_vec()))
    }

    fn indexes(&self, from: usize) -> HashMap<&Key, usize> {
        let marks = self.marks.iter().enumerate().skip(from);
        marks.map(|(index, mark)| (&mark.key, index)).collect()
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Keys from text such as `1/10 1/20 2/10`.
    pub fn keys(text: &str) -> Vec<Key> {
        let key = |word: &str| Key::from_parts(word.split('/').map(Some));
        text.split_whitespace().map(key).collect()
    }

    fn trail(text: &str) -> Trail {
        let mut trail = Trail::default();
        trail.replace(0, keys(text), 0);
        trail
    }

    #[test]
    fn a_page_starts_a_few_rows_back_but_always_leaves_room_for_a_new_one() {
        let anchors = [100, 4, 2, 1].map(|room| trail("a b c d e").anchor(room, 1));
        assert_eq!(anchors, [Some(2), Some(3), Some(4), Some(4)]);
    }

    #[test]
    fn a_small_group_is_repeated_whole_and_a_large_one_is_entered_in_the_middle() {
        let items = trail("1/a 2/a 2/b 2/c 2/d 2/e");
        assert_eq!(items.anchor(100, 2), Some(1));
        assert_eq!(items.anchor(6, 2), Some(3));
        // Where the second part cannot be compared, the group must be repeated, if it fits.
        assert_eq!(items.anchor(6, 1), Some(1));
        assert_eq!(items.anchor(5, 1), None);
    }

    #[test]
    fn a_seam_survives_deletes_and_inserts_but_not_another_order() {
        let seam = |page| trail("a b c d e").seam(2, &keys(page));
        assert_eq!(
            seam("c d e f"),
            Seam::Holds {
                fresh: vec![3],
                reached: true
            }
        );
        assert_eq!(
            seam("d x e f"),
            Seam::Holds {
                fresh: vec![1, 3],
                reached: true
            }
        );
        assert_eq!(
            seam("c d"),
            Seam::Holds {
                fresh: vec![],
                reached: false
            }
        );
        assert_eq!([seam(""), seam("f g")], [Seam::Missing, Seam::Missing]);
        for page in ["a b c d", "d c e f", "x c d e", "c d e f a"] {
            assert_eq!(seam(page), Seam::Broken, "{page}");
        }
    }
}
