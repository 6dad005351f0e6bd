//! The saved states, as `read` is given them and hands them on.

use serde::Deserialize;
use serde_json::{Value, json};

use super::StreamId;
use super::input::typed;
use crate::error::Result;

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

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
}
