//! Columns: their types, facets and capabilities.

/// A property's type. Each version of OData shows the nearest type it has.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs)]
pub enum Edm {
    String,
    Guid,
    Boolean,
    Byte,
    SByte,
    Int16,
    Int32,
    Int64,
    Single,
    Double,
    Decimal,
    /// In V2, `Edm.DateTime` with `sap:display-format="Date"`.
    Date,
    /// In V4, which has no timestamp without a zone, `Edm.DateTimeOffset`.
    DateTime,
    DateTimeOffset,
    Time,
    Binary,
    /// In V2, a string.
    Duration,
    /// A type name and its members. In V2, a string.
    Enum(String, Vec<String>),
    /// A type name and its properties.
    Complex(String, Vec<Property>),
    Collection(Box<Edm>),
}

/// The `Scale` facet of a decimal.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scale {
    /// This many fraction digits.
    Digits(u32),
    /// As many as the currency has.
    Variable,
    /// A decimal floating-point number.
    Floating,
}

/// The only shape of filter that a property allows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Restriction {
    /// One `eq`.
    SingleValue,
    /// Any number of `eq`.
    MultiValue,
    /// One `eq`, or at most one `ge` and one `le`.
    Interval,
}

/// A column. Whatever it declares in `$metadata` is also enforced.
#[derive(Debug, Clone, PartialEq)]
pub struct Property {
    pub(crate) name: String,
    pub(crate) edm: Edm,
    pub(crate) key: bool,
    pub(crate) nullable: bool,
    pub(crate) label: Option<String>,
    pub(crate) max_length: Option<usize>,
    pub(crate) precision: Option<u32>,
    pub(crate) scale: Option<Scale>,
    pub(crate) padded_to: Option<usize>,
    pub(crate) sortable: bool,
    pub(crate) filterable: bool,
    pub(crate) restriction: Option<Restriction>,
    pub(crate) required_in_filter: bool,
    pub(crate) measure: bool,
    pub(crate) attributes: Vec<(String, String)>,
}

impl Property {
    /// A nullable, sortable, filterable column. A `DateTimeOffset` has precision 7, other times 0.
    pub fn new(name: &str, edm: Edm) -> Self {
        let precision = match edm {
            Edm::DateTimeOffset => Some(7),
            Edm::Date | Edm::DateTime | Edm::Time => Some(0),
            _ => None,
        };
        Self {
            name: name.to_owned(),
            edm,
            key: false,
            nullable: true,
            label: None,
            max_length: None,
            precision,
            scale: None,
            padded_to: None,
            sortable: true,
            filterable: true,
            restriction: None,
            required_in_filter: false,
            measure: false,
            attributes: Vec::new(),
        }
    }

    /// A string of at most `max_length` characters.
    pub fn string(name: &str, max_length: usize) -> Self {
        Self {
            max_length: Some(max_length),
            ..Self::new(name, Edm::String)
        }
    }

    /// A string behind the ALPHA conversion exit, like a document number.
    pub fn alpha(name: &str, length: usize) -> Self {
        Self::string(name, length).padded_to(length)
    }

    /// A decimal with a fixed scale.
    pub fn decimal(name: &str, precision: u32, scale: u32) -> Self {
        Self::new(name, Edm::Decimal)
            .precision(precision)
            .scale(Scale::Digits(scale))
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Makes it the next part of the key.
    pub fn key(self) -> Self {
        Self {
            key: true,
            ..self.not_null()
        }
    }

    /// Declares `Nullable="false"`.
    pub fn not_null(self) -> Self {
        Self {
            nullable: false,
            ..self
        }
    }

    /// Gives it a label for people.
    pub fn label(self, label: &str) -> Self {
        Self {
            label: Some(label.to_owned()),
            ..self
        }
    }

    /// Sets the digits of a decimal, or the fraction digits of a time.
    pub fn precision(self, digits: u32) -> Self {
        Self {
            precision: Some(digits),
            ..self
        }
    }

    /// Sets a decimal's scale.
    pub fn scale(self, scale: Scale) -> Self {
        Self {
            scale: Some(scale),
            ..self
        }
    }

    /// Stores, sorts and filters all-digit values with leading zeros, and shows them without.
    pub fn padded_to(self, width: usize) -> Self {
        Self {
            padded_to: Some(width),
            ..self
        }
    }

    /// Forbids it in `$orderby`.
    pub fn unsortable(self) -> Self {
        Self {
            sortable: false,
            ..self
        }
    }

    /// Forbids it in `$filter`.
    pub fn unfilterable(self) -> Self {
        Self {
            filterable: false,
            ..self
        }
    }

    /// Allows only one shape of filter on it.
    pub fn restricted(self, restriction: Restriction) -> Self {
        Self {
            restriction: Some(restriction),
            ..self
        }
    }

    /// Refuses reads that do not filter by it.
    pub fn required_in_filter(self) -> Self {
        Self {
            required_in_filter: true,
            ..self
        }
    }

    /// Makes it a summed measure of an aggregate set; the other columns are dimensions.
    pub fn measure(self) -> Self {
        Self {
            measure: true,
            ..self
        }
    }

    /// Adds any other attribute to its V2 declaration, such as `sap:unit`.
    pub fn attribute(mut self, name: &str, value: &str) -> Self {
        self.attributes.push((name.to_owned(), value.to_owned()));
        self
    }

    /// The input half of the conversion exit.
    pub(crate) fn stored(&self, shown: &str) -> String {
        match self.padded_to {
            Some(width) if all_digits(shown) => format!("{shown:0>width$}"),
            _ => shown.to_owned(),
        }
    }

    /// The output half of the conversion exit.
    pub(crate) fn shown<'a>(&self, stored: &'a str) -> &'a str {
        if self.padded_to.is_none() || !all_digits(stored) {
            return stored;
        }
        match stored.trim_start_matches('0') {
            "" => "0",
            digits => digits,
        }
    }
}

pub(crate) fn all_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
