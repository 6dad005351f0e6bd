//! Finds the rows that match a filter, by binary search wherever the key allows it.

use std::ops::Range;
use std::sync::Arc;

use super::filter::{Condition, Filter, Operator};
use crate::data::row::Row;
use crate::data::table::Table;
use crate::data::value::Value;
use crate::data::view::View;

/// Some rows of a view in some order, as runs of neighbours.
#[derive(Debug, Clone)]
pub(crate) struct Selection {
    pub(crate) view: Arc<View>,
    pub(crate) runs: Vec<Range<usize>>,
    /// The runs are read from the last row of the last run.
    pub(crate) backwards: bool,
}

impl Selection {
    pub(crate) fn whole(view: Arc<View>) -> Self {
        let runs = std::iter::once(0..view.rows.len()).collect();
        Self {
            view,
            runs,
            backwards: false,
        }
    }

    /// The matching rows in key order.
    pub(crate) fn matching(table: &Table, filter: &Filter) -> Self {
        let on_key = |part: &&Filter| {
            part.conditions()
                .iter()
                .any(|condition| table.key.contains(&condition.column))
        };
        let (keyed, others): (Vec<_>, Vec<_>) = filter.conjuncts().into_iter().partition(on_key);
        // A walk changes only its key conditions from page to page, so the others are worth a view.
        let view = if others.is_empty() {
            Arc::clone(&table.view)
        } else {
            table.filtered(format!("{others:?}"), |row| {
                others.iter().all(|part| part.matches(row))
            })
        };
        let runs = search(&view.rows, 0..view.rows.len(), &table.key, keyed);
        Self {
            view,
            runs,
            backwards: false,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.runs.iter().map(Range::len).sum()
    }

    /// The positions in the view, in order.
    pub(crate) fn positions(&self) -> Box<dyn Iterator<Item = usize> + '_> {
        let forwards = self.runs.iter().cloned().flatten();
        if self.backwards {
            Box::new(forwards.rev())
        } else {
            Box::new(forwards)
        }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.positions().map(|position| &self.view.rows[position])
    }

    /// At most `take` rows after the first `skip`.
    pub(crate) fn window(&self, skip: usize, take: usize) -> Self {
        let total = self.len();
        let mut take = take.min(total.saturating_sub(skip));
        let mut skip = if self.backwards {
            total.saturating_sub(skip) - take
        } else {
            skip
        };
        let mut runs = Vec::new();
        for run in &self.runs {
            let skipped = skip.min(run.len());
            let taken = take.min(run.len() - skipped);
            (skip, take) = (skip - skipped, take - taken);
            runs.extend((taken > 0).then(|| run.start + skipped..run.start + skipped + taken));
        }
        Self {
            view: Arc::clone(&self.view),
            runs,
            backwards: self.backwards,
        }
    }
}

/// The runs within `span` that satisfy all `parts`, given that `span` is sorted by `key`.
fn search(
    rows: &[Row],
    mut span: Range<usize>,
    key: &[usize],
    mut parts: Vec<&Filter>,
) -> Vec<Range<usize>> {
    if let [leading, later @ ..] = key {
        parts.retain(|part| match bound(part, *leading) {
            Some(condition) => {
                span = narrow(rows, &span, condition);
                false
            }
            None => true,
        });
        if !span.is_empty() && !parts.is_empty() {
            if rows[span.start][*leading] == rows[span.end - 1][*leading] {
                return search(rows, span, later, parts);
            }
            if let Some(runs) = search_branches(rows, &span, key, &parts) {
                return runs;
            }
        }
    }
    if parts.is_empty() {
        return vec![span];
    }
    let matching = span.filter(|&position| parts.iter().all(|part| part.matches(&rows[position])));
    merge(matching.map(|position| position..position + 1))
}

/// Searches once for each branch of an `or` whose branches all bound the leading key part.
fn search_branches(
    rows: &[Row],
    span: &Range<usize>,
    key: &[usize],
    parts: &[&Filter],
) -> Option<Vec<Range<usize>>> {
    let bounded = |branch: &Filter| {
        branch
            .conjuncts()
            .iter()
            .any(|part| bound(part, key[0]).is_some())
    };
    let (chosen, branches) = parts
        .iter()
        .enumerate()
        .find_map(|(index, part)| match part {
            Filter::Any(branches) if branches.iter().all(bounded) => Some((index, branches)),
            _ => None,
        })?;
    let with_branch = |branch| {
        [
            &parts[..chosen],
            &parts[chosen + 1..],
            &Filter::conjuncts(branch),
        ]
        .concat()
    };
    let mut runs: Vec<_> = branches
        .iter()
        .flat_map(|branch| search(rows, span.clone(), key, with_branch(branch)))
        .collect();
    runs.sort_by_key(|run| run.start);
    Some(merge(runs))
}

fn bound(part: &Filter, column: usize) -> Option<&Condition> {
    use Operator::{Eq, Ge, Gt, Le, Lt};
    let Filter::Condition(condition) = part else {
        return None;
    };
    let is_range =
        matches!(condition.operator, Eq | Gt | Ge | Lt | Le) && condition.value != Value::Null;
    (is_range && condition.column == column).then_some(condition)
}

fn narrow(
    rows: &[Row],
    span: &Range<usize>,
    Condition {
        column,
        operator,
        value,
    }: &Condition,
) -> Range<usize> {
    let first_from =
        |value| span.start + rows[span.clone()].partition_point(|row| &row[*column] < value);
    let first_after =
        |value| span.start + rows[span.clone()].partition_point(|row| &row[*column] <= value);
    match operator {
        Operator::Gt => first_after(value)..span.end,
        Operator::Ge => first_from(value)..span.end,
        Operator::Lt => first_after(&Value::Null)..first_from(value),
        Operator::Le => first_after(&Value::Null)..first_after(value),
        _ => first_from(value)..first_after(value),
    }
}

/// Joins runs that touch or overlap; they must come sorted by their start.
fn merge(runs: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut merged: Vec<Range<usize>> = Vec::new();
    for run in runs {
        match merged.last_mut() {
            Some(last) if run.start <= last.end => last.end = last.end.max(run.end),
            _ => merged.push(run),
        }
    }
    merged
}
