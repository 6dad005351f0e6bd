//! The EDM type system, as far as reading needs it.

use std::sync::Arc;

/// The protocol version of a service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V2,
    V4,
}

/// A property of an entity or complex type.
#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub name: String,
    pub label: Option<String>,
    pub edm_type: EdmType,
}

/// A property's type, with the facets that decide its column, values and literals.
#[derive(Clone, Debug, PartialEq)]
pub enum EdmType {
    String {
        max_length: Option<u32>,
    },
    Guid,
    /// An enumeration, with its qualified name, which V4 literals carry.
    Enum(String),
    Duration,
    Boolean,
    /// `Byte`, `SByte`, `Int16` or `Int32`.
    Int32,
    Int64,
    Single,
    Double,
    Decimal {
        precision: Option<u32>,
        scale: Scale,
    },
    /// V4 `Date`, or V2 `DateTime` with `sap:display-format="Date"`.
    Date,
    /// V2 `DateTime`: a timestamp without a zone. `precision` counts fraction digits.
    DateTime {
        precision: u8,
    },
    DateTimeOffset {
        precision: u8,
    },
    /// V2 `Time` or V4 `TimeOfDay`.
    Time,
    Binary,
    /// A complex type, or the entity behind an expanded navigation.
    Complex(Arc<[Property]>),
    Collection(Box<EdmType>),
    /// Geography, and other JSON objects whose members `$metadata` does not give.
    Opaque,
}

impl EdmType {
    /// Whether a value is a single text, number or Boolean, and so can be part of a key.
    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::Complex(_) | Self::Collection(_) | Self::Opaque)
    }
}

/// How many of a decimal's digits follow the point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    Fixed(u32),
    /// Declared variable, as SAP's amounts are, or not declared at all.
    Variable,
    Floating,
}
