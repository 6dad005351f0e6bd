//! A fixed list of rows, with the bytes that have already been rendered from it.

use std::sync::{Arc, Mutex, OnceLock};

use super::row::Row;
use crate::lock;
use crate::wire::body::Piece;

/// Rows are rendered and compressed in blocks of this many, on first use.
pub(crate) const BLOCK_ROWS: usize = 64;
const MOST_RENDERINGS: usize = 8;
const MOST_RENDERED_BYTES: usize = 2 << 30;

/// Rows in key order. A change to a table makes a new view, so nothing here goes stale.
#[derive(Debug, Default)]
pub(crate) struct View {
    pub(crate) rows: Vec<Row>,
    renderings: Mutex<Vec<(String, Arc<Rendering>)>>,
}

/// Every block of a view in one shape; `None` where a row cannot be rendered.
pub(crate) type Rendering = Vec<OnceLock<Option<Block>>>;

/// Consecutive rows as JSON, each after a comma.
#[derive(Debug)]
pub(crate) struct Block {
    pub(crate) piece: Piece,
    /// Where each row starts, and where the last one ends.
    pub(crate) offsets: Vec<usize>,
}

impl View {
    pub(crate) fn new(rows: Vec<Row>) -> Arc<Self> {
        Arc::new(Self {
            rows,
            renderings: Mutex::default(),
        })
    }

    /// The rows, to be changed. Whoever else holds the view keeps the old ones.
    pub(crate) fn rows_mut(view: &mut Arc<Self>) -> &mut Vec<Row> {
        let view = Arc::make_mut(view);
        lock(&view.renderings).clear();
        &mut view.rows
    }

    /// The blocks of the shape with this description. A new wide shape may evict the others.
    pub(crate) fn rendering(&self, shape: String, wide: bool) -> Arc<Rendering> {
        let mut renderings = lock(&self.renderings);
        if let Some((_, rendering)) = renderings.iter().find(|(known, _)| *known == shape) {
            return Arc::clone(rendering);
        }
        let blocks = renderings
            .iter()
            .flat_map(|(_, rendering)| rendering.iter());
        let bytes: usize = blocks
            .filter_map(|block| Some(block.get()?.as_ref()?.piece.bytes.len()))
            .sum();
        if renderings.len() >= MOST_RENDERINGS || (wide && bytes > MOST_RENDERED_BYTES) {
            renderings.clear();
        }
        let blocks = self.rows.chunks(BLOCK_ROWS).map(|_| OnceLock::new());
        let rendering = Arc::new(blocks.collect::<Rendering>());
        renderings.push((shape, Arc::clone(&rendering)));
        rendering
    }
}

impl Clone for View {
    fn clone(&self) -> Self {
        Self {
            rows: self.rows.clone(),
            renderings: Mutex::default(),
        }
    }
}
