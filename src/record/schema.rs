//! The JSON Schema of a stream's records.

use serde_json::{Map, Value, json};

use super::scalar::Scalar;
use crate::odata::{EdmType, Property};

/// The `properties` object of a stream's schema, with SAP's labels as descriptions.
pub fn json_schema(
    properties: &[Property],
    key: &[String],
    decimals_as_strings: bool,
) -> Map<String, Value> {
    let column = |property: &Property| {
        // A destination that rounds numbers would merge rows whose keys differ.
        let as_string = decimals_as_strings || key.contains(&property.name);
        let mut schema = type_schema(&property.edm_type, as_string);
        if let Some(label) = &property.label {
            schema["description"] = label.as_str().into();
        }
        (property.name.clone(), schema)
    };
    properties.iter().map(column).collect()
}

fn type_schema(edm_type: &EdmType, decimals_as_strings: bool) -> Value {
    match (Scalar::of(edm_type, decimals_as_strings), edm_type) {
        (Some(scalar), _) => scalar.schema(),
        (None, EdmType::Complex(properties)) => json!({
            "type": ["null", "object"],
            "properties": json_schema(properties, &[], decimals_as_strings),
        }),
        (None, EdmType::Collection(item)) => json!({
            "type": ["null", "array"],
            "items": type_schema(item, decimals_as_strings),
        }),
        (None, _) => json!({"type": ["null", "object"]}),
    }
}
