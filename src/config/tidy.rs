//! Brings JSON as people type it into the shape that the spec describes.
//!
//! Errors name the field and never repeat its value, which may be a secret in the wrong place.

use serde_json::{Map, Value};

use super::{did_you_mean, invalid};
use crate::error::Result;

/// The property that tells the branches of `credentials` apart.
const TAG: &str = "auth_type";

/// Fits `config` to `spec`: trims text, drops what is empty, converts between text, numbers and
/// lists, and checks what is required and in range. Unknown keys are dropped with a warning.
pub(super) fn tidy(config: Value, spec: &Value, warnings: &mut Vec<String>) -> Result<Value> {
    match config {
        Value::Object(fields) => object(fields, spec, "", warnings),
        _ => Err(invalid(
            "The config",
            "must be a JSON object with base_url and credentials.",
        )),
    }
}

fn is_unset(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => trim(text).is_empty(),
        Value::Array(items) => items.iter().all(is_unset),
        Value::Object(fields) => fields.values().all(is_unset),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Also trims the invisible characters that come along when text is copied from a web page.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'))
}

fn field(value: Value, schema: &Value, path: &str, warnings: &mut Vec<String>) -> Result<Value> {
    match (schema["type"].as_str(), value) {
        (Some("object"), Value::Object(fields)) if schema["oneOf"].is_array() => {
            one_of(fields, schema, path, warnings)
        }
        (Some("object"), Value::Object(fields)) => object(fields, schema, path, warnings),
        (Some("object"), _) => Err(invalid(path, "must be a JSON object.")),
        (Some("array"), value) => list(value, &schema["items"], path, warnings),
        (Some("integer"), value) => integer(&value, schema, path),
        (Some("boolean"), value) => boolean(&value, path),
        (_, value) => text(value, schema, path),
    }
}

fn object(
    fields: Map<String, Value>,
    schema: &Value,
    path: &str,
    warnings: &mut Vec<String>,
) -> Result<Value> {
    let path_of = |key: &str| match path {
        "" => key.to_owned(),
        _ => format!("{path}.{key}"),
    };
    let mut tidied = Map::new();
    let mut unknown = Vec::new();
    for (key, value) in fields.into_iter().filter(|(_, value)| !is_unset(value)) {
        if let Some(schema) = schema["properties"].get(&key) {
            let value = field(value, schema, &path_of(&key), warnings)?;
            tidied.insert(key, value);
        } else {
            warnings.push(format!(
                "The config key {} is not known and is ignored.{}",
                path_of(&key).escape_debug(),
                did_you_mean(&key, keys(schema))
            ));
            unknown.push(key);
        }
    }
    match texts(&schema["required"]).find(|key| !tidied.contains_key(*key)) {
        None => Ok(Value::Object(tidied)),
        Some(missing) => {
            let hint = super::nearest(missing, unknown.iter().map(String::as_str))
                .first()
                .map(|typed| format!(" Is {} meant to be {missing}?", typed.escape_debug()))
                .unwrap_or_default();
            Err(invalid(&path_of(missing), format!("is required.{hint}")))
        }
    }
}

/// Picks the branch that the tag names or, without a tag, the only one whose fields are there.
fn one_of(
    mut fields: Map<String, Value>,
    schema: &Value,
    path: &str,
    warnings: &mut Vec<String>,
) -> Result<Value> {
    fn tag_of(branch: &Value) -> &str {
        branch["properties"][TAG]["const"]
            .as_str()
            .unwrap_or_default()
    }
    fields.retain(|_, value| !is_unset(value));
    let branches = || schema["oneOf"].as_array().into_iter().flatten();
    let mut fitting = branches().filter(|branch| match fields.get(TAG) {
        Some(typed) => typed
            .as_str()
            .is_some_and(|typed| same_word(typed, tag_of(branch))),
        None => keys(branch).any(|key| fields.contains_key(key)),
    });
    let (Some(branch), None) = (fitting.next(), fitting.next()) else {
        return Err(not_one_of(&format!("{path}.{TAG}"), branches().map(tag_of)));
    };
    // Forms and templates leave the fields of the other branches behind.
    fields.retain(|key, _| {
        let belongs_to = |branch: &Value| branch["properties"].get(key).is_some();
        belongs_to(branch) || !branches().any(belongs_to)
    });
    fields.insert(TAG.into(), tag_of(branch).into());
    object(fields, branch, path, warnings)
}

fn list(value: Value, item: &Value, path: &str, warnings: &mut Vec<String>) -> Result<Value> {
    let items = match value {
        Value::Array(items) => items,
        single => vec![single],
    };
    let mut tidied = Vec::new();
    for (index, value) in items.into_iter().enumerate() {
        let parts = match value {
            // In a pasted URL, commas belong to the query.
            Value::String(names) if !names.contains('?') => {
                names.split([',', '\n']).map(Value::from).collect()
            }
            other => vec![other],
        };
        for part in parts.into_iter().filter(|part| !is_unset(part)) {
            tidied.push(field(part, item, &format!("{path}[{index}]"), warnings)?);
        }
    }
    Ok(Value::Array(tidied))
}

fn integer(value: &Value, schema: &Value, path: &str) -> Result<Value> {
    let number = match value {
        // "5.000" is five thousand to half of SAP's users, so text must be plain digits.
        Value::String(digits) => trim(digits).parse::<u32>().ok().map(f64::from),
        other => other.as_f64(),
    };
    let bound = |name: &str| schema[name].as_f64().unwrap_or_default();
    let (least, most) = (bound("minimum"), bound("maximum"));
    number
        .filter(|number| number.fract() == 0.0 && (least..=most).contains(number))
        .map(|number| Value::from(number as u64))
        .ok_or_else(|| {
            invalid(
                path,
                format!("must be a whole number from {least} to {most}, in plain digits."),
            )
        })
}

fn boolean(value: &Value, path: &str) -> Result<Value> {
    let word = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    match trim(&word).to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true.into()),
        "false" | "no" | "0" => Ok(false.into()),
        _ => Err(invalid(path, "must be true or false.")),
    }
}

fn text(value: Value, schema: &Value, path: &str) -> Result<Value> {
    let text = match value {
        // A space may be part of a password; a line break comes from the file it was kept in.
        Value::String(text) if schema["format"] == "password" => {
            text.trim_matches(['\r', '\n']).to_owned()
        }
        Value::String(text) => trim(&text).to_owned(),
        Value::Number(number) if !number.is_f64() => number.to_string(),
        // Past 15 digits, or in a secret's trailing zeros, the parsed number is not what was typed.
        Value::Number(number)
            if schema["airbyte_secret"] != true && number.to_string().len() <= 15 =>
        {
            number.to_string()
        }
        Value::Bool(flag) => flag.to_string(),
        _ => return Err(invalid(path, "must be text in double quotes.")),
    };
    if !schema["enum"].is_array() {
        return Ok(text.into());
    }
    texts(&schema["enum"])
        .find(|choice| same_word(&text, choice))
        .map(Value::from)
        .ok_or_else(|| not_one_of(path, texts(&schema["enum"])))
}

/// Whether two words differ only in case and punctuation.
fn same_word(typed: &str, real: &str) -> bool {
    let letters = |word: &str| {
        word.replace(|c: char| !c.is_alphanumeric(), "")
            .to_lowercase()
    };
    letters(typed) == letters(real)
}

fn not_one_of<'a>(path: &str, choices: impl Iterator<Item = &'a str>) -> crate::error::Error {
    let choices: Vec<_> = choices.collect();
    invalid(path, format!("must be one of {}.", choices.join(", ")))
}

fn keys(schema: &Value) -> impl Iterator<Item = &str> {
    let fields = schema["properties"].as_object();
    fields.into_iter().flat_map(Map::keys).map(String::as_str)
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}
