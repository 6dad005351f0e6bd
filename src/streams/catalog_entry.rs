//! Describes a stream to Airbyte.

use serde_json::{Value, json};

use super::{Access, Stream};
use crate::airbyte::{CURSOR, DELETED_AT, UPDATED_AT};
use crate::record::json_schema;

impl Stream {
    /// The `AirbyteStream` that `discover` lists.
    pub fn catalog_entry(&self) -> Value {
        let mut entry = json!({
            "name": self.name,
            "namespace": self.namespace,
            "json_schema": self.json_schema(),
            "supported_sync_modes": ["full_refresh"],
            // With a source-defined cursor, Airbyte picks incremental whether it is supported or not.
            "source_defined_cursor": self.is_incremental(),
            "is_resumable": matches!(self.source.access, Access::Keys { .. }),
        });
        if self.is_incremental() {
            entry["supported_sync_modes"] = json!(["full_refresh", "incremental"]);
            entry["default_cursor_field"] = json!([CURSOR]);
        }
        if !self.primary_key().is_empty() {
            entry["source_defined_primary_key"] =
                self.primary_key().iter().map(|it| json!([it])).collect();
        }
        entry
    }

    fn json_schema(&self) -> Value {
        let source = &self.source;
        let mut columns = json_schema(&source.properties, &source.key, self.decimals_as_strings);
        if self.is_incremental() {
            let description = "Rises with every record; the highest marks a row's latest version.";
            columns.insert(
                CURSOR.into(),
                json!({"type": ["null", "integer"], "description": description}),
            );
        }
        if self.carries_deletes() {
            columns.insert(
                UPDATED_AT.into(),
                timestamp("When the change was read from SAP."),
            );
            columns.insert(
                DELETED_AT.into(),
                timestamp("When the row was found to be deleted in SAP."),
            );
        }
        let mut schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "type": "object",
            "additionalProperties": true,
        });
        schema["properties"] = columns.into();
        schema
    }
}

fn timestamp(description: &str) -> Value {
    json!({
        "type": ["null", "string"],
        "format": "date-time",
        "airbyte_type": "timestamp_with_timezone",
        "description": description,
    })
}
