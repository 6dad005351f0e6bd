//! Rows, stored so that millions of generated ones fit in memory.

use std::ops::Index;
use std::sync::Arc;

use super::value::Value;

/// One cell of a template that many generated rows share.
#[derive(Debug, Clone)]
pub(crate) enum Cell {
    Shared(Value),
    /// The position of the value among those that each row holds itself.
    Own(usize),
}

/// An immutable row, cheap to clone, indexed by column.
#[derive(Debug, Clone)]
pub(crate) struct Row {
    own: Arc<[Value]>,
    template: Option<Arc<[Cell]>>,
}

impl Row {
    pub(crate) fn from_template(template: &Arc<[Cell]>, own: impl Into<Arc<[Value]>>) -> Self {
        Self {
            own: own.into(),
            template: Some(Arc::clone(template)),
        }
    }

    pub(crate) fn values(&self) -> Vec<Value> {
        let width = self
            .template
            .as_ref()
            .map_or(self.own.len(), |cells| cells.len());
        (0..width).map(|column| self[column].clone()).collect()
    }

    /// A copy with some cells replaced.
    pub(crate) fn with(&self, changes: impl IntoIterator<Item = (usize, Value)>) -> Self {
        let mut values = self.values();
        for (column, value) in changes {
            values[column] = value;
        }
        values.into()
    }

    pub(crate) fn pick<'a>(&'a self, columns: &'a [usize]) -> impl Iterator<Item = &'a Value> {
        columns.iter().map(|&column| &self[column])
    }
}

impl From<Vec<Value>> for Row {
    fn from(values: Vec<Value>) -> Self {
        Self {
            own: values.into(),
            template: None,
        }
    }
}

impl Index<usize> for Row {
    type Output = Value;

    fn index(&self, column: usize) -> &Value {
        match self.template.as_ref().map(|cells| &cells[column]) {
            None => &self.own[column],
            Some(Cell::Own(position)) => &self.own[*position],
            Some(Cell::Shared(value)) => value,
        }
    }
}
