//! Every message but RECORD and STATE, which the writer builds itself.

use std::fmt;

use chrono::{DateTime, Utc};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::line::to_line;
use crate::error::Error;

/// A stream's name and namespace, as the catalog gives them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StreamId {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// The level of a LOG message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

/// Where a stream's read stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum StreamStatus {
    Started,
    Running,
    Complete,
    Incomplete,
}

/// One line of output.
#[derive(Debug)]
pub struct Message(String);

impl Message {
    /// SPEC, around the JSON Schema of the config.
    pub fn spec(connection_specification: Value) -> Self {
        Self::of(&json!({"type": "SPEC", "spec": {
            "protocol_version": "0.2.0",
            "connectionSpecification": connection_specification,
        }}))
    }

    /// CONNECTION_STATUS: the outcome of `check`, with a message either way.
    pub fn connection_status(outcome: Result<String, String>) -> Self {
        let (status, message) = match outcome {
            Ok(message) => ("SUCCEEDED", message),
            Err(message) => ("FAILED", message),
        };
        let status = json!({"status": status, "message": message});
        Self::of(&json!({"type": "CONNECTION_STATUS", "connectionStatus": status}))
    }

    /// CATALOG, from each stream's description.
    pub fn catalog(streams: impl IndexedParallelIterator<Item = impl Serialize>) -> Self {
        // On all cores and with no tree in between, since a catalog can take megabytes.
        let streams: Vec<String> = streams.map(|stream| to_line(&stream)).collect();
        let mut text = streams.join(",");
        text.insert_str(0, r#"{"type":"CATALOG","catalog":{"streams":["#);
        Self(text + "]}}")
    }

    /// LOG.
    pub fn log(level: LogLevel, message: &str) -> Self {
        Self::of(&json!({"type": "LOG", "log": {"level": level, "message": message}}))
    }

    /// An ERROR trace, of one stream or of the whole command.
    pub fn error(error: &Error, stream: Option<&StreamId>) -> Self {
        let mut body = json!({"message": error.to_string(), "failure_type": error.failure_type()});
        if let Some(detail) = error.detail() {
            body["internal_message"] = json!(detail);
        }
        if let Some(stream) = stream {
            body["stream_descriptor"] = json!(stream);
        }
        Self::trace("ERROR", "error", body)
    }

    /// An ESTIMATE trace: how many rows the stream is expected to give.
    pub fn estimate(stream: &StreamId, rows: u64) -> Self {
        let mut body = json!(stream);
        body["type"] = json!("STREAM");
        body["row_estimate"] = json!(rows);
        Self::trace("ESTIMATE", "estimate", body)
    }

    /// A STREAM_STATUS trace.
    pub fn status(stream: &StreamId, status: StreamStatus) -> Self {
        let body = json!({"stream_descriptor": stream, "status": status});
        Self::trace("STREAM_STATUS", "stream_status", body)
    }

    /// A STREAM_STATUS trace that says the stream is waiting for the server's leave.
    pub fn rate_limited(stream: &StreamId, until: DateTime<Utc>) -> Self {
        let reason = json!({"type": "RATE_LIMITED", "rate_limited": {"quota_reset": until.timestamp_millis()}});
        let body = json!({"stream_descriptor": stream, "status": StreamStatus::Running, "reasons": [reason]});
        Self::trace("STREAM_STATUS", "stream_status", body)
    }

    /// The line, without its line break.
    pub(super) fn into_text(self) -> String {
        self.0
    }

    pub(super) fn of(message: &impl Serialize) -> Self {
        Self(to_line(message))
    }

    fn trace(kind: &str, field: &str, body: Value) -> Self {
        let now = Utc::now().timestamp_millis();
        Self::of(&json!({"type": "TRACE", "trace": {"type": kind, "emitted_at": now, field: body}}))
    }
}
