//! The configured catalog and the saved states, as `read` is given them.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::StreamId;
use crate::error::{Error, ErrorKind, Result};

/// How the user wants a stream read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SyncMode {
    FullRefresh,
    Incremental,
}

/// A stream that the user selected.
#[derive(Clone, Debug)]
pub struct ConfiguredStream {
    pub id: StreamId,
    pub mode: SyncMode,
    /// The selected columns; `None` where the catalog names none, which means all.
    pub columns: Option<Vec<String>>,
    /// The job, which stays the same over its attempts.
    pub sync_id: Option<i64>,
}

/// The streams of a configured catalog.
pub fn configured_streams(catalog: Value) -> Result<Vec<ConfiguredStream>> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with `streams`")]
    struct Catalog {
        streams: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        stream: Described,
        sync_mode: SyncMode,
        sync_id: Option<i64>,
    }
    #[derive(Deserialize)]
    struct Described {
        name: String,
        namespace: Option<String>,
        #[serde(default)]
        json_schema: Value,
    }

    let remedy = "Give a configured catalog, whose `streams` each have `stream` and `sync_mode`, \
                  or name the streams with --stream.";
    let catalog: Catalog = typed(catalog, "catalog", remedy)?;
    let mut streams: Vec<ConfiguredStream> = Vec::new();
    for Entry {
        stream,
        sync_mode: mode,
        sync_id,
    } in catalog.streams
    {
        let id = StreamId {
            name: stream.name,
            namespace: stream.namespace,
        };
        if streams.iter().any(|earlier| earlier.id == id) {
            let message = format!("The catalog lists the stream {id} twice. Remove one entry.");
            return Err(Error::new(ErrorKind::Config, message));
        }
        let properties = stream.json_schema["properties"].as_object();
        let columns = properties
            .filter(|p| !p.is_empty())
            .map(|p| p.keys().cloned().collect());
        streams.push(ConfiguredStream {
            id,
            mode,
            columns,
            sync_id,
        });
    }
    Ok(streams)
}

/// Each stream's latest state.
#[derive(Clone, Debug, Default)]
pub struct SavedStates(Vec<(StreamId, Value)>);

impl SavedStates {
    /// Reads a state file: a list of STATE bodies, or of whole STATE messages, oldest first.
    pub fn from_value(file: Value) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "the body of a STATE message")]
        struct Body {
            stream: PerStream,
        }
        #[derive(Deserialize)]
        struct PerStream {
            stream_descriptor: StreamId,
            #[serde(default)]
            stream_state: Value,
        }

        let entries = match file {
            Value::Array(entries) => entries,
            single => vec![single],
        };
        let remedy = "Give the list of STATE messages that an earlier read wrote, or clear the \
                      streams to read everything again.";
        let mut states = Self::default();
        for mut entry in entries.into_iter().filter(|entry| !is_blank(entry)) {
            if entry["type"] == "STATE" {
                entry = entry["state"].take();
            }
            // A connection that has never synced may hand over an empty state of the legacy kind.
            if entry["type"] == "LEGACY" && is_blank(&entry["data"]) {
                continue;
            }
            let Body { stream } = typed(entry, "state", remedy)?;
            states.set(stream.stream_descriptor, stream.stream_state);
        }
        Ok(states)
    }

    /// The state file for the next run.
    pub fn to_value(&self) -> Value {
        self.0
            .iter()
            .map(|(stream, state)| state_body(stream, state))
            .collect()
    }

    /// A stream's state, unless it has none or was cleared.
    pub fn get(&self, stream: &StreamId) -> Option<&Value> {
        let (_, state) = self.0.iter().find(|(id, _)| id == stream)?;
        (!is_blank(state)).then_some(state)
    }

    /// Takes over every state of `later`.
    pub fn update(&mut self, later: Self) {
        for (stream, state) in later.0 {
            self.set(stream, state);
        }
    }

    pub(super) fn set(&mut self, stream: StreamId, state: Value) {
        match self.0.iter_mut().find(|(id, _)| *id == stream) {
            Some((_, held)) => *held = state,
            None => self.0.push((stream, state)),
        }
    }
}

pub(super) fn state_body(stream: &StreamId, state: &Value) -> Value {
    json!({"type": "STREAM", "stream": {"stream_descriptor": stream, "stream_state": state}})
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(|object| object.is_empty())
}

fn typed<T: DeserializeOwned>(value: Value, file: &str, remedy: &str) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|cause| {
        Error::new(
            ErrorKind::Config,
            format!("The {file} cannot be read: {cause}. {remedy}"),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn orders() -> StreamId {
        StreamId {
            name: "Orders".into(),
            namespace: None,
        }
    }

    #[test]
    fn every_spelling_of_no_state_is_no_state() {
        let cleared = json!([state_body(&orders(), &Value::Null)]);
        let legacy = json!([{"type": "LEGACY", "data": {}}]);
        for file in [
            json!(null),
            json!([]),
            json!({}),
            json!([null]),
            cleared,
            legacy,
        ] {
            assert_eq!(SavedStates::from_value(file).unwrap().get(&orders()), None);
        }
    }

    #[test]
    fn the_last_state_of_a_stream_counts_even_as_a_whole_message_with_null_extras() {
        let last = json!({"type": "STATE", "state": {"type": "STREAM", "global_": null, "stream": {
            "stream_descriptor": {"name": "Orders", "namespace": null}, "stream_state": {"n": 2}}}});
        let file = json!([state_body(&orders(), &json!({"n": 1})), last]);
        assert_eq!(
            SavedStates::from_value(file).unwrap().get(&orders()),
            Some(&json!({"n": 2}))
        );
    }

    #[test]
    fn a_state_of_another_shape_is_refused() {
        for file in [json!({"Orders": {"cursor": 1}}), json!([7]), json!("text")] {
            assert_eq!(
                SavedStates::from_value(file).unwrap_err().kind(),
                ErrorKind::Config
            );
        }
    }

    #[test]
    fn a_catalog_from_discover_is_refused_with_the_remedy() {
        let error = configured_streams(json!({"streams": [{"name": "Orders"}]})).unwrap_err();
        assert!(
            error.to_string().contains("missing field `stream`"),
            "{error}"
        );
        assert!(error.to_string().contains("--stream"), "{error}");
    }
}
