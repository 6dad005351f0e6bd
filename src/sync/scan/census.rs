//! Counts the distinct rows of a fallback read, to hold them against `$count`.

use xxhash_rust::xxh3::xxh3_128;

use super::sieve::{Occurrences, content_hash};
use crate::error::{Error, ErrorKind};
use crate::record::Page;

/// What tells a row from the others: its key, or without one all of it.
pub fn identity(page: &Page, row: usize) -> u128 {
    match page.rows[row].key.as_str() {
        "" => content_hash(page, row),
        key => xxh3_128(key.as_bytes()),
    }
}

/// The identity of each row of a page.
pub fn identities(page: &Page) -> Vec<u128> {
    (0..page.rows.len())
        .map(|row| identity(page, row))
        .collect()
}

/// The distinct rows of one pass.
#[derive(Default)]
pub struct Census {
    seen: Occurrences,
    pub distinct: u64,
}

impl Census {
    /// Adds rows of one page, and says whether any was new. Rows that look alike are distinct within
    /// a page; in two pages they may be one row that was sent twice.
    pub fn add(&mut self, identities: &[u128]) -> bool {
        let mut in_page = Occurrences::default();
        let new = identities
            .iter()
            .filter(|&&id| self.seen.raise(id, in_page.add(id)))
            .count();
        self.distinct += new as u64;
        new > 0
    }
}

/// The failure of a read that fell short of the count again and again.
pub fn shortfall(distinct: u64, before: u64, after: u64) -> Error {
    let (kind, remedy) = if before == after {
        (
            ErrorKind::Data,
            "The service must sort by a unique key and implement $skip and $top; \
          or split the set by filter into parts that fit one page.",
        )
    } else {
        (
            ErrorKind::Unproven,
            "Its rows changed meanwhile, so sync when the system is quieter.",
        )
    };
    let count = before.min(after);
    Error::new(
        kind,
        format!(
            "SAP counts {count} rows but sent only {distinct} distinct ones, also when asked again. {remedy}"
        ),
    )
}
