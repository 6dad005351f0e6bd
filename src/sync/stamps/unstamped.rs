//! Where a set has no creation stamp, a new row may have no stamp at all, and no bound finds it.

use super::watermark::{self, Reading};
use crate::error::{ErrorKind, Result};
use crate::http::Persistence;
use crate::odata::Query;
use crate::record::Page;
use crate::streams::Stamp;
use crate::sync::fetch::{Paging, Reader};

/// Whether new rows of this set may lack stamps.
pub fn may_occur(stamps: &[Stamp]) -> bool {
    !stamps.is_empty() && !stamps.iter().any(|stamp| stamp.creation)
}

/// Whether all of a row's stamps are empty.
pub fn is_unstamped(stamps: &[Stamp], page: &Page, row: usize) -> bool {
    let mut readings = stamps
        .iter()
        .enumerate()
        .map(|(index, stamp)| watermark::read(stamp.form, page.watched(row, index)));
    readings.all(|reading| reading == Reading::Empty)
}

/// The conditions of a walk that brings the unstamped rows, unless there are none. `were_seen` says
/// whether the set has ever had one.
pub async fn conditions(
    reader: &Reader,
    stamps: &[Stamp],
    were_seen: bool,
) -> Result<Option<Vec<String>>> {
    let spelled = |is_plain| {
        stamps
            .iter()
            .map(|stamp| watermark::unset(&reader.source, stamp, is_plain))
            .collect::<Option<Vec<_>>>()
    };
    let mut filters: Vec<Vec<String>> = [false, true].into_iter().filter_map(spelled).collect();
    filters.dedup();
    for conditions in filters {
        let query = Query {
            top: Some(1),
            order: Vec::new(),
            ..reader.query(&conditions)
        };
        match reader.page(query, Paging::Top, Persistence::Full).await {
            Ok(sample) if sample.page.rows.is_empty() => return Ok(None),
            Ok(sample) if is_unstamped(stamps, &sample.page, 0) => return Ok(Some(conditions)),
            // The filter is ignored.
            Ok(_) => {}
            // Gateway answers some literals that it cannot use with 500.
            Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::Dump) => {}
            Err(error) => return Err(error),
        }
    }
    if were_seen {
        tracing::warn!(
            "{}: some rows have no stamp and SAP cannot filter for them, so all rows are read. Add a creation stamp to change_stamps to avoid this.",
            reader.name
        );
    }
    Ok(were_seen.then(Vec::new))
}
