//! The spec as Airbyte's form needs it, and the reference page that is generated from it.

use serde_json::Value;
use source_sap_s4hana::config::spec;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/configuration.md");

const INTRODUCTION: &str = "\
<!-- Generated from src/config/form.rs: UPDATE_DOCS=1 cargo test --workspace reference_page -->

# Configuration

Airbyte shows these settings as a form; on the command line they are one JSON object in UTF-8. Only
`base_url` and `credentials` are required. [Setting up SAP](setup.md) has whole examples.

- An empty string or `null` means unset. An unknown key gets a warning and is ignored.
- Numbers may be text, and a list of names may be one text with commas.
- Spaces around a value are dropped, except around a password or client secret.
- A pasted service or `$metadata` URL also gives its `sap-client` and `sap-language`. In `base_url`
  it names the service too, if `services` is unset. No scheme means `https://`.
- Dates have the year first, or are `31.01.2024`. A time without an offset is UTC.
- PEM text may have lost its line breaks.
";

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object["properties"].as_object().into_iter().flatten()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn table<'a>(object: &Value, fields: impl Iterator<Item = (&'a String, &'a Value)>) -> String {
    let mut table = String::from("\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n");
    let mut sections = String::new();
    for (key, field) in fields.filter(|(_, field)| field.get("const").is_none()) {
        let default = match field.get("default").filter(|default| *default != "") {
            _ if list(&object["required"]).contains(&key.as_str().into()) => "required".into(),
            Some(default) => format!("`{}`", text(default)),
            None => String::new(),
        };
        let mut meaning = text(&field["description"])
            .replace('*', "\\*")
            .replace('$', "\\$");
        if !list(&field["examples"]).is_empty() {
            meaning += &format!(" For example {}.", alternatives(&field["examples"]));
        }
        table += &format!("| `{key}` | {} | {default} | {meaning} |\n", kind(field));
        sections += &subsections(key, field);
    }
    table + &sections
}

fn subsections(key: &str, field: &Value) -> String {
    let mut sections = String::new();
    for branch in list(&field["oneOf"]) {
        let tag = &branch["properties"]["auth_type"]["const"];
        sections += &format!(
            "\n### `{key}` with `\"auth_type\": {tag}`\n{}",
            table(branch, fields(branch))
        );
    }
    let item = &field["items"];
    if item["type"] == "object" {
        sections += &format!("\n### Each entry of `{key}`\n{}", table(item, fields(item)));
    }
    sections
}

fn kind(field: &Value) -> String {
    match text(&field["type"]).as_str() {
        _ if field["airbyte_secret"] == true => "secret".into(),
        _ if field["enum"].is_array() => alternatives(&field["enum"]),
        "integer" => format!("{} to {}", field["minimum"], field["maximum"]),
        "array" => format!("list of {}s", text(&field["items"]["type"])),
        other => other.into(),
    }
}

fn alternatives(values: &Value) -> String {
    let quoted: Vec<_> = list(values)
        .iter()
        .map(|value| format!("`{}`", text(value)))
        .collect();
    quoted.join(" or ")
}

#[test]
fn the_reference_page_is_up_to_date() {
    let spec = spec();
    let mut page = INTRODUCTION.to_owned();
    for group in list(&spec["groups"]) {
        let members = fields(&spec).filter(|(_, field)| field["group"] == group["id"]);
        page += &format!("\n## {}\n{}", text(&group["title"]), table(&spec, members));
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    let is_fresh = std::fs::read_to_string(PAGE).unwrap() == page;
    assert!(
        is_fresh,
        "docs/configuration.md is stale; its first line says how to renew it"
    );
}

#[test]
fn every_field_is_one_that_the_form_can_show() {
    fn check(object: &Value) {
        for (key, field) in fields(object).filter(|(_, field)| field.get("const").is_none()) {
            for needed in ["title", "description", "type"] {
                assert!(field[needed].is_string(), "{key} lacks a plain {needed}");
            }
            assert!(field["order"].is_u64(), "{key} lacks an order");
            for unsupported in ["$ref", "anyOf", "allOf"] {
                assert!(field.get(unsupported).is_none(), "{key} has {unsupported}");
            }
            list(&field["oneOf"])
                .iter()
                .chain([&field["items"]])
                .for_each(check);
        }
    }
    let spec = spec();
    check(&spec);
    for (key, field) in fields(&spec) {
        assert!(
            list(&spec["groups"])
                .iter()
                .any(|group| group["id"] == field["group"]),
            "{key} lacks a group"
        );
    }
    // The form would save a default as if the user had named those services.
    assert!(spec["properties"]["services"].get("default").is_none());
}

#[test]
fn the_spec_changes_only_on_purpose() {
    insta::assert_json_snapshot!(spec());
}
