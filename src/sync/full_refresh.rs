//! Reads every row, and lets a later attempt of the same job go on where this one stopped.

use super::delta;
use super::emitter::Emitter;
use super::fetch::{Fetched, Reader};
use super::scan::{Expect, Position, Scanner, Sink};
use super::state::Progress;
use crate::error::Result;
use crate::streams::Access;

/// `sync_id` is the job, if its attempts may share progress.
pub async fn read(
    reader: Reader,
    emitter: &Emitter<'_>,
    sync_id: Option<i64>,
    saved: Option<Progress>,
) -> Result<()> {
    let resume = match saved {
        Some(Progress::FullRefresh {
            sync_id: job,
            position,
        }) if job.is_some() && job == sync_id => position,
        _ => None,
    };
    if resume.is_some() {
        tracing::info!(
            "{}: going on where this job's last attempt stopped.",
            reader.name
        );
    }
    let mut sink = Rows { emitter, sync_id };
    if reader.source.access == Access::Odp {
        delta::read_untracked(&reader, emitter).await?;
    } else {
        Scanner::new(reader)
            .scan(&[], resume, Expect::Many, &mut sink)
            .await?;
    }
    sink.checkpoint(None);
    Ok(())
}

struct Rows<'a> {
    emitter: &'a Emitter<'a>,
    sync_id: Option<i64>,
}

impl Sink for Rows<'_> {
    async fn rows(&mut self, fetched: Fetched, rows: Vec<usize>) -> Result<()> {
        self.emitter.rows(fetched, rows).await
    }

    fn checkpoint(&mut self, position: Option<Position>) {
        self.emitter.state(Progress::FullRefresh {
            sync_id: self.sync_id,
            position,
        });
    }

    fn estimate(&mut self, rows: u64) {
        self.emitter.estimate(rows);
    }
}
