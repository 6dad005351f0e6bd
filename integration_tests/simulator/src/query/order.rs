//! `$orderby`, and the order of what it leaves tied.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::search::Selection;
use crate::data::quirks::NaturalOrder;
use crate::data::table::Table;
use crate::gateway::error::SapError;

/// Columns, each with whether it descends.
pub(crate) struct Order(Vec<(usize, bool)>);

impl Order {
    /// The order that the set applies when asked for `text`, which its quirks may make none.
    pub(crate) fn applied(text: Option<&str>, table: &Table) -> Result<Self, SapError> {
        let term = |term: &str| {
            let (name, descending) = match term.split_whitespace().collect::<Vec<_>>()[..] {
                [name] | [name, "asc"] => (name, false),
                [name, "desc"] => (name, true),
                _ => {
                    return Err(SapError::bad_request(format!(
                        "Invalid token detected in $orderby at {term}"
                    )));
                }
            };
            let column = table
                .column(name)
                .ok_or_else(|| SapError::no_property(name, table))?;
            let property = &table.properties[column];
            if !property.sortable || table.quirks.refuse_order_on.contains(&property.name) {
                return Err(SapError::bad_request(format!(
                    "Property '{name}' is not sortable"
                )));
            }
            Ok((column, descending))
        };
        let terms = text
            .into_iter()
            .flat_map(|text| text.split(','))
            .map(term)
            .collect::<Result<_, _>>()?;
        Ok(Self(if table.quirks.ignore_orderby {
            Vec::new()
        } else {
            terms
        }))
    }

    /// Sorts a selection that is in the order of `key`. `request` seeds an unstable order.
    pub(crate) fn sort(
        &self,
        selection: Selection,
        key: &[usize],
        natural: NaturalOrder,
        request: usize,
    ) -> Selection {
        let backwards = self.0.first().is_some_and(|&(_, descending)| descending);
        let follows_key = self.0.len() <= key.len()
            && self
                .0
                .iter()
                .zip(key)
                .all(|(term, &part)| *term == (part, backwards));
        let leaves_ties = key.is_empty() || self.0.len() < key.len();
        if follows_key && (natural == NaturalOrder::Key || !leaves_ties) {
            return Selection {
                backwards,
                ..selection
            };
        }
        let rows = &selection.view.rows;
        let mut positions: Vec<_> = selection.positions().collect();
        let hash = |seed: u64, position: usize| {
            let mut hasher = DefaultHasher::new();
            (seed, rows[position].pick(key).collect::<Vec<_>>()).hash(&mut hasher);
            hasher.finish()
        };
        match natural {
            NaturalOrder::Key => {}
            NaturalOrder::Reversed => positions.reverse(),
            NaturalOrder::Unstable => {
                fastrand::Rng::with_seed(request as u64).shuffle(&mut positions)
            }
            NaturalOrder::Shuffled(seed) => {
                positions.sort_by_cached_key(|&position| hash(seed, position))
            }
            NaturalOrder::MostlyKey(seed) => {
                positions.sort_by_cached_key(|&position| hash(seed, position).is_multiple_of(8))
            }
        }
        positions.sort_by(|&a, &b| {
            let compare = |&(column, descending): &(usize, bool)| {
                let (first, second) = if descending { (b, a) } else { (a, b) };
                rows[first][column].cmp(&rows[second][column])
            };
            self.0
                .iter()
                .map(compare)
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        });
        Selection {
            runs: positions
                .into_iter()
                .map(|position| position..position + 1)
                .collect(),
            ..selection
        }
    }
}
