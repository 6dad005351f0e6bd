//! The JSON Schema of a stream's records. It is written straight from the properties, since a
//! catalog can have many thousands of columns.

use serde::{Serialize, Serializer};

use super::scalar::Scalar;
use crate::odata::{EdmType, Property};

/// The `properties` object of a schema.
pub struct Columns<'a>(Vec<(&'a str, Schema<'a>)>);

/// The schema of one column, in Airbyte's dialect.
#[derive(Default, Serialize)]
pub(super) struct Schema<'a> {
    #[serde(rename = "type")]
    types: [&'static str; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    airbyte_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    properties: Option<Columns<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Box<Schema<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
}

impl<'a> Schema<'a> {
    /// Null, or a value of this JSON type.
    pub fn of(json_type: &'static str) -> Self {
        Self {
            types: ["null", json_type],
            ..Self::default()
        }
    }

    pub fn temporal(format: &'static str, airbyte_type: Option<&'static str>) -> Self {
        Self {
            format: Some(format),
            airbyte_type,
            ..Self::of("string")
        }
    }

    fn of_edm(edm_type: &'a EdmType, decimals_as_strings: bool) -> Self {
        match (Scalar::of(edm_type, decimals_as_strings), edm_type) {
            (Some(scalar), _) => scalar.schema(),
            (None, EdmType::Complex(properties)) => Self {
                properties: Some(json_schema(properties.iter(), &[], decimals_as_strings)),
                ..Self::of("object")
            },
            (None, EdmType::Collection(item)) => Self {
                items: Some(Box::new(Self::of_edm(item, decimals_as_strings))),
                ..Self::of("array")
            },
            (None, _) => Self::of("object"),
        }
    }
}

impl Serialize for Columns<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, schema)| (name, schema)))
    }
}

/// The columns for these properties, with SAP's labels as descriptions.
pub fn json_schema<'a>(
    properties: impl IntoIterator<Item = &'a Property>,
    key: &[String],
    decimals_as_strings: bool,
) -> Columns<'a> {
    let column = |property: &'a Property| {
        // A destination that rounds numbers would merge rows whose keys differ.
        let as_string = decimals_as_strings || key.contains(&property.name);
        let schema = Schema {
            description: property.label.as_deref(),
            ..Schema::of_edm(&property.edm_type, as_string)
        };
        (property.name.as_str(), schema)
    };
    Columns(properties.into_iter().map(column).collect())
}
