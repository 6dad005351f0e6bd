//! Where a stream's rows leave, and where `detect_deletes` keeps them in step with its keys.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use super::key_set::KeySet;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Key;
use crate::sync::emitter::Emitter;
use crate::sync::fetch::Fetched;

/// Emits the rows of an incremental read.
pub struct Outlet<'a> {
    pub emitter: &'a Emitter<'a>,
    /// With `detect_deletes`: the keys that a state has recorded. No other row may leave.
    recorded: Option<KeySet>,
    held_back: Cell<usize>,
    owed: RefCell<HashSet<Key>>,
}

impl<'a> Outlet<'a> {
    /// `owed` are keys whose rows the destination lacks.
    pub fn new(emitter: &'a Emitter<'a>, recorded: Option<KeySet>, owed: &[Key]) -> Self {
        Self {
            emitter,
            recorded,
            held_back: Cell::new(0),
            owed: RefCell::new(owed.iter().cloned().collect()),
        }
    }

    /// The keys whose rows the destination still lacks.
    pub fn owed(&self) -> KeySet {
        KeySet::new(self.owed.borrow().iter().cloned().collect())
    }

    pub async fn emit(&self, fetched: Fetched, mut rows: Vec<usize>) -> Result<()> {
        if let Some(recorded) = &self.recorded {
            let (offered, key) = (rows.len(), |row: usize| &fetched.page.rows[row].key);
            rows.retain(|&row| recorded.contains(key(row)));
            self.held_back.update(|count| count + offered - rows.len());
            // So many inserts are unlikely. A service may list other keys than its rows have.
            if self.held_back.get() > (recorded.keys().len() / 2).max(100) {
                return Err(Error::new(
                    ErrorKind::Unproven,
                    "Many rows have keys that SAP did not list a moment ago, so deletes could not be tracked. \
                     If no mass load is running, the service does not suit detect_deletes.",
                ));
            }
            let mut owed = self.owed.borrow_mut();
            for &row in &rows {
                owed.remove(key(row));
            }
        }
        self.emitter.rows(fetched, rows).await
    }
}
