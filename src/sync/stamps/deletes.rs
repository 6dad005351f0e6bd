//! `detect_deletes`: walks the keys alone, and emits a delete for each that has gone.
//!
//! This happens before any row is emitted, and only rows among the walked keys are emitted after
//! it. So every emitted row's key is in a state that came before the row, wherever the run is cut.
//! A row inserted after the walk is newer than the run, and the next run brings it.

use super::key_set::{KeySet, StoredKeys};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Key;
use crate::sync::emitter::Emitter;
use crate::sync::fetch::{Fetched, Reader};
use crate::sync::scan::{Expect, Proof, Scanner, Sink};

/// From this many rows on, losing more than half at once is not believed.
const SIZEABLE: usize = 100;
const DELETES_PER_PAGE: usize = 5000;

/// Emits the deletes since `previous`. Gives the keys that exist, also in their stored form.
pub async fn reconcile(
    reader: &Reader,
    previous: Option<&StoredKeys>,
    emitter: &Emitter<'_>,
) -> Result<(KeySet, StoredKeys)> {
    let previous = previous.map(StoredKeys::unpack).transpose()?;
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
    Ok((live, stored))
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
