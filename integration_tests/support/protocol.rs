//! Checks that every run's output must pass.
//!
//! Messages are checked against the protocol's schema only where `../shared` holds it.
//! CONTRIBUTING.md says which file that is and where it comes from.

use std::collections::HashMap;
use std::sync::LazyLock;

use jsonschema::Validator;
use serde_json::{Value, json};

use super::Run;

/// Airbyte's schema of a message, where `../shared` holds it.
pub fn protocol_schema() -> Option<&'static Validator> {
    static SCHEMA: LazyLock<Option<Validator>> = LazyLock::new(|| {
        let path = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../shared/airbyte-protocol/airbyte_protocol.yaml"
        );
        let protocol: Value =
            serde_yaml_ng::from_str(&std::fs::read_to_string(path).ok()?).unwrap();
        let schema =
            json!({"$ref": "#/definitions/AirbyteMessage", "definitions": protocol["definitions"]});
        Some(jsonschema::draft7::new(&schema).unwrap())
    });
    SCHEMA.as_ref()
}

/// Messages fit the protocol's schema, if it is there; each STATE counts its records; cursors rise;
/// a stream says nothing before it has started or after it has ended; and exit 0 means that all
/// were complete.
pub fn check_messages(run: &Run) {
    #[derive(Default)]
    struct Seen {
        uncounted: f64,
        cursor: Option<i64>,
        status: Option<String>,
    }
    let mut streams: HashMap<String, Seen> = HashMap::new();
    for message in &run.messages {
        if let Some(Err(fault)) = protocol_schema().map(|schema| schema.validate(message)) {
            panic!("{fault}: {message}");
        }
        let (record, state, status) = (
            &message["record"],
            &message["state"],
            &message["trace"]["stream_status"],
        );
        let names = [
            &record["stream"],
            &state["stream"]["stream_descriptor"]["name"],
            &status["stream_descriptor"]["name"],
        ];
        let Some(name) = names.into_iter().find_map(Value::as_str) else {
            continue;
        };
        let seen = streams.entry(name.into()).or_default();
        let is_open = matches!(seen.status.as_deref(), Some("STARTED" | "RUNNING"));
        assert!(
            is_open != (status["status"] == "STARTED"),
            "out of turn: {message}"
        );
        if record.is_object() {
            let cursor = record["data"]["_ab_cdc_cursor"].as_i64();
            assert!(
                cursor.is_none() || cursor > seen.cursor,
                "the cursor does not rise: {message}"
            );
            (seen.uncounted, seen.cursor) = (seen.uncounted + 1.0, cursor);
        } else if state.is_object() {
            assert_eq!(
                state["sourceStats"]["recordCount"],
                std::mem::take(&mut seen.uncounted),
                "{message}"
            );
        } else {
            assert!(
                status["status"] != "COMPLETE" || seen.uncounted == 0.0,
                "{name} ends without a state"
            );
            seen.status = status["status"].as_str().map(str::to_owned);
        }
    }
    for (name, seen) in streams {
        let status = seen.status.unwrap_or_default();
        assert!(
            status == "COMPLETE" || (status == "INCOMPLETE" && run.code != Some(0)),
            "{name} is left {status}"
        );
    }
}

/// Records fit their streams' schemas, formats included, and have no field that those lack.
pub fn check_records(run: &Run, catalog: &Value) {
    for stream in catalog["streams"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|entry| &entry["stream"])
    {
        let (records, schema) = (
            run.records(stream["name"].as_str().unwrap_or_default()),
            &stream["json_schema"],
        );
        if records.is_empty()
            || schema["properties"]
                .as_object()
                .is_none_or(|columns| columns.is_empty())
        {
            continue;
        }
        // RFC 3339, which these two formats stand for, has no times without a zone.
        let options = jsonschema::draft7::options().should_validate_formats(true);
        let validator = options
            .with_format("date-time", is_timestamp)
            .with_format("time", is_time)
            .build(schema)
            .unwrap();
        for data in records {
            if let Err(fault) = validator.validate(data) {
                panic!("{fault}: {data}");
            }
            let undeclared = data
                .as_object()
                .unwrap()
                .keys()
                .find(|name| schema["properties"].get(name).is_none());
            assert_eq!(undeclared, None, "{data}");
        }
    }
}

fn is_timestamp(text: &str) -> bool {
    text.split_once('T').is_some_and(|(date, time)| {
        date.parse::<chrono::NaiveDate>().is_ok() && is_time(time.trim_end_matches('Z'))
    })
}

/// Six fraction digits or none.
fn is_time(text: &str) -> bool {
    [8, 15].contains(&text.len()) && text.parse::<chrono::NaiveTime>().is_ok()
}
