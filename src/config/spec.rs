//! Turns the config's structs into the spec.

use serde_json::{Value, json};

use super::form::Form;

/// The connection specification: the JSON Schema from which Airbyte builds its form.
pub fn spec() -> Value {
    let mut schema = schemars::generate::SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(schemars::transform::RecursiveTransform(fit_form))
        .into_generator()
        .into_root_schema_for::<Form>();
    schema.insert("additionalProperties".into(), json!(true));
    schema.to_value()
}

/// Rewrites one subschema into the part of JSON Schema that Airbyte's form can show.
fn fit_form(schema: &mut schemars::Schema) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    // An `Option` is a field that is not required; the form knows no null.
    if let Some(first) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema.insert("type".into(), first);
    }
    if schema.contains_key("oneOf") {
        schema.insert("type".into(), json!("object"));
    }
    if schema.get("type") == Some(&json!("integer")) {
        schema.shift_remove("format");
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        for (order, field) in fields
            .values_mut()
            .filter_map(Value::as_object_mut)
            .enumerate()
        {
            field.insert("order".into(), json!(order));
        }
    }
}
