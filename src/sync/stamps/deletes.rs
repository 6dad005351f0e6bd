//! `detect_deletes`: walks the keys alone, and emits a delete for each that has gone.
//!
//! This happens before any row is emitted, and only rows among the walked keys are emitted after
//! it. So every emitted row's key is in a state that came before the row, wherever the run is cut.
//! A row inserted after the walk is new to the next run, which owes the destination every new
//! key's row, whatever its stamps say.

use super::Watermarks;
use super::key_set::{KeySet, StoredKeys};
use super::outlet::Outlet;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Key;
use crate::sync::emitter::Emitter;
use crate::sync::fetch::{Fetched, Reader};
use crate::sync::scan::{Expect, Proof, Scanner, Sink};
use crate::sync::state::Progress;

/// From this many rows on, losing more than half at once is not believed.
const SIZEABLE: usize = 100;
const DELETES_PER_PAGE: usize = 5000;

/// Emits the deletes since `marks`, and a state with the keys that exist.
pub async fn reconcile<'a>(
    reader: &Reader,
    marks: &mut Watermarks,
    emitter: &'a Emitter<'a>,
) -> Result<Outlet<'a>> {
    let unpack = |keys: &Option<StoredKeys>| keys.as_ref().map(StoredKeys::unpack).transpose();
    let (previous, unpaid) = (unpack(&marks.keys)?, unpack(&marks.owed)?);
    let live = live_keys(&Scanner::new(reader.keys_only())).await?;
    let stored = live.store(&reader.source.key)?;
    let known = previous.as_ref().map_or(&[][..], KeySet::keys);
    let gone: Vec<Key> = known
        .iter()
        .filter(|key| !live.contains(key))
        .cloned()
        .collect();
    if known.len() >= SIZEABLE && gone.len() > known.len() / 2 {
        return Err(Error::new(
            ErrorKind::Config,
            format!(
                "{} of {} rows have vanished at once, so no delete was sent: a withdrawn authorisation \
                 looks the same. Check the SAP user's roles. If the rows are really gone, clear or \
                 refresh the stream in Airbyte.",
                gone.len(),
                known.len(),
            ),
        ));
    }
    for keys in gone.chunks(DELETES_PER_PAGE) {
        let deletes = (0..keys.len()).map(|row| (row, true));
        emitter.changes(reader.key_page(keys)?, deletes).await?;
    }
    // A first load brings every row anyway.
    let is_owed = |key: &&Key| {
        let is_new =
            marks.bounds.is_some() && previous.as_ref().is_some_and(|known| !known.contains(key));
        is_new || unpaid.as_ref().is_some_and(|unpaid| unpaid.contains(key))
    };
    let owed = KeySet::new(live.keys().iter().filter(is_owed).cloned().collect());
    if marks.keys.as_ref() != Some(&stored) {
        marks.owed = (!owed.keys().is_empty())
            .then(|| owed.store(&stored.of))
            .transpose()?;
        marks.keys = Some(stored);
        emitter.state(Progress::Stamps(marks.clone()));
    }
    Ok(Outlet::new(emitter, Some(live), owed.keys()))
}

/// A key that a walk misses would be taken for a delete, so the walk must be proved complete.
async fn live_keys(scanner: &Scanner) -> Result<KeySet> {
    let mut earlier = None;
    for _ in 0..3 {
        let mut keys = Keys(Vec::new());
        let proof = scanner.scan(&[], None, Expect::Many, &mut keys).await?;
        let keys = KeySet::new(keys.0);
        // The same keys twice show that the set was at rest.
        if proof == Proof::Complete || earlier.as_ref() == Some(&keys) {
            return Ok(keys);
        }
        earlier = Some(keys);
    }
    Err(Error::new(
        ErrorKind::Unproven,
        "detect_deletes needs every key, but this service's list is complete only at rest, and its \
         rows kept changing. Sync when the system is quieter.",
    ))
}

struct Keys(Vec<Key>);

impl Sink for Keys {
    async fn rows(&mut self, fetched: Fetched, rows: Vec<usize>) -> Result<()> {
        self.0
            .extend(rows.iter().map(|&row| fetched.page.rows[row].key.clone()));
        Ok(())
    }
}
