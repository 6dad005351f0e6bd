//! The configured catalog, as `read` is given it.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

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

/// Reads an input file's JSON as `T`, or says where it does not fit.
pub(super) fn typed<T: DeserializeOwned>(value: Value, file: &str, remedy: &str) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|cause| {
        Error::new(
            ErrorKind::Config,
            format!("The {file} cannot be read: {cause}. {remedy}"),
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
