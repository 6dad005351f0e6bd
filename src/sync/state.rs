//! A stream's state, as it is stored between runs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::delta::Subscription;
use super::scan::Position;
use super::stamps::Watermarks;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::streams::{Source, Stamp, Stream, Tracking};

const VERSION: u64 = 1;
/// Far beyond any clock, and far enough from overflow.
const HIGHEST_CURSOR: i64 = i64::MAX / 2;

/// All that a later run needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    version: u64,
    /// Of everything that gives `progress` its meaning.
    pub fingerprint: String,
    /// The highest `_ab_cdc_cursor` so far.
    pub cursor: i64,
    pub progress: Progress,
}

/// How far a stream has been read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    FullRefresh {
        /// The job that may go on from `position`.
        sync_id: Option<i64>,
        position: Option<Position>,
    },
    Stamps(Watermarks),
    Delta(Subscription),
}

impl State {
    pub fn new(fingerprint: String, cursor: i64, progress: Progress) -> Self {
        Self {
            version: VERSION,
            fingerprint,
            cursor,
            progress,
        }
    }

    /// Reads a saved state. One that cannot be read is an error: a silent restart could lose deletes.
    pub fn from_value(saved: &Value) -> Result<Self> {
        if let Some(version) = saved["version"]
            .as_u64()
            .filter(|&version| version > VERSION)
        {
            return Err(unreadable(format_args!(
                "it has version {version}, from a newer release of the connector"
            )));
        }
        let state: Self = serde_path_to_error::deserialize(saved).map_err(unreadable)?;
        if state.version != VERSION || !(0..=HIGHEST_CURSOR).contains(&state.cursor) {
            return Err(unreadable("its version or cursor is impossible"));
        }
        Ok(state)
    }
}

/// The failure of a state that this build cannot use.
pub fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Config,
        format!(
            "The saved state cannot be read: {cause}. Use the release that wrote it, or clear the \
             stream in Airbyte to read it from the start."
        ),
    )
}

/// A digest of all that decides which rows a state speaks of. It is stored, so it must not change
/// between releases.
pub fn fingerprint(config: &Config, stream: &Stream, columns: &[String]) -> String {
    let rows = |source: &Source| json!([source.url.as_str(), source.key, source.filter]);
    let names = |stamps: &[Stamp]| {
        let mut names: Vec<&str> = stamps.iter().map(|stamp| stamp.property.as_str()).collect();
        names.sort_unstable();
        json!(names)
    };
    let since = stream.start_date.map(|date| date.timestamp_millis());
    // Conversion exits spell keys by the logon language.
    let language = &config.sap_language;
    let tracking = match &stream.tracking {
        Tracking::None => json!([language]),
        Tracking::Stamps(stamps) => json!([language, since, names(stamps)]),
        Tracking::Parent(parent) => {
            json!([language, since, names(&parent.stamps), rows(&parent.source)])
        }
        Tracking::Delta(_) => {
            let mut columns = columns.to_vec();
            columns.sort_unstable();
            json!({"language": language, "user": config.principal(), "columns": columns})
        }
    };
    let meaning = json!([config.sap_client, rows(&stream.source), tracking]);
    format!("{:032x}", xxh3_128(meaning.to_string().as_bytes()))
}

#[cfg(test)]
mod tests;
