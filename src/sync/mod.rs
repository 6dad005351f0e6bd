//! How rows are found: in full, by change stamps, or from a delta queue.

mod delta;
mod emitter;
mod fetch;
mod full_refresh;
mod sample;
mod scan;
mod stamps;
mod state;

use std::sync::Arc;

use serde_json::Value;

pub use emitter::Figures;
pub use sample::first_rows;

use self::emitter::Emitter;
use self::fetch::{Buffers, Channel, Reader};
use self::state::{Progress, State};
use crate::airbyte::{
    AddedColumns, CURSOR, ConfiguredStream, DELETED_AT, Output, SyncMode, UPDATED_AT,
};
use crate::config::Config;
use crate::error::Result;
use crate::http::{Client, Meter};
use crate::streams::{Stream, Tracking};

/// What the streams of one `read` share.
pub struct Replication<'a> {
    config: &'a Config,
    client: &'a Client,
    output: &'a Output,
    buffers: Buffers,
}

/// One stream to read.
pub struct Job<'a> {
    pub stream: &'a Stream,
    pub configured: &'a ConfiguredStream,
    pub saved: Option<&'a Value>,
    pub meter: Arc<Meter>,
    pub figures: &'a Figures,
}

/// A saved state's progress, and whether it was made under today's settings.
struct Saved {
    progress: Progress,
    is_current: bool,
}

impl<'a> Replication<'a> {
    pub fn new(config: &'a Config, client: &'a Client, output: &'a Output) -> Self {
        Self {
            config,
            client,
            output,
            buffers: Buffers::for_requests(config.max_concurrent_requests),
        }
    }

    /// Reads one stream to its end, and emits its records and states.
    pub async fn read(&self, job: Job<'_>) -> Result<()> {
        let Job {
            stream,
            configured,
            saved,
            meter,
            figures,
        } = job;
        // PyAirbyte asks for incremental reads even of streams that offer none.
        let is_incremental = configured.mode == SyncMode::Incremental && stream.is_incremental();
        let columns = selected_columns(stream, configured, is_incremental);
        let fingerprint = state::fingerprint(self.config, stream, &columns);
        let state = saved.map(State::from_value).transpose()?;
        let cursor = state.as_ref().map_or(0, |state| state.cursor);
        let saved = state.map(|state| Saved {
            is_current: state.fingerprint == fingerprint,
            progress: state.progress,
        });

        let added = added_columns(stream, configured, is_incremental);
        let emitter = Emitter::new(
            self.output,
            &configured.id,
            figures,
            added,
            fingerprint,
            cursor,
        );
        let channel = Channel {
            client: self.client.clone(),
            meter,
            buffers: self.buffers.clone(),
            concurrency: self.config.max_concurrent_requests,
        };
        tracing::info!(
            "{}: {}; read {}.",
            stream.name,
            describe(stream, is_incremental),
            scan::describe(&stream.source.access)
        );

        match &stream.tracking {
            Tracking::Delta(delta) if is_incremental => {
                delta::read(&channel, stream, delta, &columns, &emitter, saved).await?
            }
            _ if is_incremental => {
                stamps::read(
                    &channel,
                    stream,
                    &columns,
                    self.config.lookback,
                    &emitter,
                    saved,
                )
                .await?
            }
            _ => {
                let reader = Reader::of_columns(&channel, stream, &columns);
                let sync_id = configured
                    .sync_id
                    .filter(|_| configured.mode == SyncMode::FullRefresh);
                let progress = saved
                    .filter(|saved| saved.is_current)
                    .map(|saved| saved.progress);
                full_refresh::read(reader, &emitter, sync_id, progress).await?;
            }
        }
        emitter.finish().await
    }
}

/// The selected columns that SAP still has.
fn selected_columns(
    stream: &Stream,
    configured: &ConfiguredStream,
    is_incremental: bool,
) -> Vec<String> {
    let all = stream.source.column_names();
    let Some(selected) = &configured.columns else {
        return all;
    };
    let is_dropped = |name: &&String| {
        !all.contains(name) && ![CURSOR, UPDATED_AT, DELETED_AT].contains(&name.as_str())
    };
    let dropped: Vec<&str> = selected
        .iter()
        .filter(is_dropped)
        .map(String::as_str)
        .collect();
    if !dropped.is_empty() {
        tracing::warn!(
            "{}: SAP no longer has {}. Refresh the source's schema in Airbyte.",
            stream.name,
            dropped.join(", ")
        );
    }
    // A delete needs its key, and Airbyte drops a record without any field.
    let is_any_left = all.iter().any(|name| selected.contains(name));
    let needs_key = !is_any_left || (is_incremental && stream.carries_deletes());
    let key = stream.primary_key();
    let is_wanted = |name: &String| {
        selected.contains(name) || (needs_key && (key.is_empty() || key.contains(name)))
    };
    all.into_iter().filter(is_wanted).collect()
}

fn added_columns(
    stream: &Stream,
    configured: &ConfiguredStream,
    is_incremental: bool,
) -> AddedColumns {
    let is_selected = configured
        .columns
        .as_ref()
        .is_none_or(|columns| columns.iter().any(|name| name == CURSOR));
    match (
        is_incremental || (stream.is_incremental() && is_selected),
        stream.carries_deletes(),
    ) {
        (false, _) => AddedColumns::None,
        (true, false) => AddedColumns::Cursor,
        (true, true) => AddedColumns::CursorAndDeletes,
    }
}

fn describe(stream: &Stream, is_incremental: bool) -> String {
    let names = |stamps| stamps::names(stamps).join(", ");
    let changes = match &stream.tracking {
        Tracking::Stamps(stamps) if is_incremental => format!("incremental by {}", names(stamps)),
        Tracking::Parent(parent) if is_incremental => format!(
            "incremental by {} of {}",
            names(&parent.stamps),
            parent.source.entity_set
        ),
        Tracking::Delta(_) if is_incremental => "incremental from its delta queue".to_owned(),
        _ => "all rows".to_owned(),
    };
    let deletes = if is_incremental && stream.detect_deletes {
        ", with deletes"
    } else {
        ""
    };
    format!("{changes}{deletes}")
}
