//! Every message but RECORD and STATE, which the writer builds itself.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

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
#[derive(Debug, Serialize)]
pub struct Message(Value);

impl Message {
    /// SPEC, around the JSON Schema of the config.
    pub fn spec(connection_specification: Value) -> Self {
        Self(json!({"type": "SPEC", "spec": {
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
        Self(json!({"type": "CONNECTION_STATUS", "connectionStatus": status}))
    }

    /// CATALOG.
    pub fn catalog(streams: Vec<Value>) -> Self {
        // Moved in, since `json!` would copy what may be megabytes.
        let mut message = json!({"type": "CATALOG", "catalog": {}});
        message["catalog"]["streams"] = Value::Array(streams);
        Self(message)
    }

    /// LOG.
    pub fn log(level: LogLevel, message: &str) -> Self {
        Self(json!({"type": "LOG", "log": {"level": level, "message": message}}))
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
        let mut message = Self::status(stream, StreamStatus::Running);
        message.0["trace"]["stream_status"]["reasons"] = json!([{
            "type": "RATE_LIMITED",
            "rate_limited": {"quota_reset": until.timestamp_millis()},
        }]);
        message
    }

    fn trace(kind: &str, field: &str, body: Value) -> Self {
        let now = Utc::now().timestamp_millis();
        Self(json!({"type": "TRACE", "trace": {"type": kind, "emitted_at": now, field: body}}))
    }
}
