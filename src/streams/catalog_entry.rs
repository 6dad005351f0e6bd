//! Describes a stream to Airbyte.

use std::sync::LazyLock;

use serde::Serialize;

use super::{Access, Stream};
use crate::airbyte::{CURSOR, DELETED_AT, UPDATED_AT};
use crate::odata::{EdmType, Property};
use crate::record::{Columns, json_schema};

/// The cursor, then the two columns of a stream that carries deletes.
static ADDED_COLUMNS: LazyLock<[Property; 3]> = LazyLock::new(|| {
    let timestamp = || EdmType::DateTimeOffset { precision: 6 };
    [
        (
            CURSOR,
            EdmType::Int64,
            "Rises with every record; the highest marks a row's latest version.",
        ),
        (
            UPDATED_AT,
            timestamp(),
            "When the change was read from SAP.",
        ),
        (
            DELETED_AT,
            timestamp(),
            "When the row was found to be deleted in SAP.",
        ),
    ]
    .map(|(name, edm_type, label)| Property {
        name: name.into(),
        label: Some(label.into()),
        edm_type,
    })
});

#[derive(Serialize)]
struct AirbyteStream<'a> {
    name: &'a str,
    namespace: &'a str,
    json_schema: RecordSchema<'a>,
    supported_sync_modes: &'static [&'static str],
    /// With this, Airbyte picks incremental whether it is supported or not.
    source_defined_cursor: bool,
    is_resumable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    default_cursor_field: Option<[&'static str; 1]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    source_defined_primary_key: Vec<[&'a str; 1]>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RecordSchema<'a> {
    #[serde(rename = "$schema")]
    dialect: &'static str,
    r#type: &'static str,
    additional_properties: bool,
    properties: Columns<'a>,
}

impl Stream {
    /// The `AirbyteStream` that `discover` lists.
    pub fn catalog_entry(&self) -> impl Serialize + Send {
        let is_incremental = self.is_incremental();
        let added = if self.carries_deletes() {
            3
        } else {
            usize::from(is_incremental)
        };
        let columns = self.source.properties.iter().chain(&ADDED_COLUMNS[..added]);
        AirbyteStream {
            name: &self.name,
            namespace: &self.namespace,
            json_schema: RecordSchema {
                dialect: "http://json-schema.org/draft-07/schema#",
                r#type: "object",
                additional_properties: true,
                properties: json_schema(columns, &self.source.key, self.decimals_as_strings),
            },
            supported_sync_modes: if is_incremental {
                &["full_refresh", "incremental"]
            } else {
                &["full_refresh"]
            },
            source_defined_cursor: is_incremental,
            is_resumable: matches!(self.source.access, Access::Keys { .. }),
            default_cursor_field: is_incremental.then_some([CURSOR]),
            source_defined_primary_key: self.primary_key().iter().map(|it| [it.as_str()]).collect(),
        }
    }
}
