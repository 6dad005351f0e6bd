//! Query options: parsed as strictly as Gateway does, evaluated, and rendered as JSON.

pub(crate) mod aggregate;
pub(crate) mod filter;
pub(crate) mod literal;
pub(crate) mod order;
pub(crate) mod render;
pub(crate) mod search;
pub(crate) mod shape;

/// A version of OData.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Version {
    /// Under `/sap/opu/odata`.
    V2,
    /// Under `/sap/opu/odata4`.
    V4,
}

impl Version {
    /// The path of a service in this version, without a slash at the end.
    pub fn path(self, service: &str) -> String {
        match self {
            Self::V2 => format!("/sap/opu/odata/sap/{service}"),
            Self::V4 => format!(
                "/sap/opu/odata4/sap/{0}/srvd_a2x/sap/{0}/0001",
                service.to_lowercase()
            ),
        }
    }
}

/// Splits at each `separator` that is outside quotes and brackets.
pub(crate) fn split_outside(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut quoted, mut depth) = (false, 0_i32);
    text.split(move |character| {
        match character {
            '\'' => quoted = !quoted,
            '(' if !quoted => depth += 1,
            ')' if !quoted => depth -= 1,
            _ => {}
        }
        character == separator && !quoted && depth == 0
    })
}

/// Splits `Name(arguments)` into its two parts.
pub(crate) fn split_call(text: &str) -> (&str, Option<&str>) {
    let call = text.strip_suffix(')').and_then(|text| text.split_once('('));
    call.map_or((text, None), |(name, arguments)| (name, Some(arguments)))
}
