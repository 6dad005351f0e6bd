//! Filters that start or end at a key. They use only `and`, since services drop an `or`.

use super::trail::Mark;
use crate::odata::{Query, literal};
use crate::record::Key;
use crate::streams::Source;
use crate::sync::scan::Distrust;

/// How the first key part that is not fixed is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    From,
    After,
    UpTo,
}

/// The rows that share `depth` leading parts with `key`, and lie from, after or up to its next part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seek {
    pub key: Key,
    pub depth: usize,
    pub operator: Operator,
}

impl From<&Mark> for Seek {
    fn from(mark: &Mark) -> Self {
        Self {
            key: mark.key.clone(),
            depth: mark.depth,
            operator: Operator::From,
        }
    }
}

impl Seek {
    fn conditions(&self, source: &Source) -> Result<Vec<String>, Distrust> {
        let comparison = match self.operator {
            Operator::From => "ge",
            Operator::After => "gt",
            Operator::UpTo => "le",
        };
        let parts = source.key.iter().zip(self.key.parts()).take(self.depth + 1);
        let conditions = parts.enumerate().map(|(index, (name, value))| {
            condition(
                source,
                name,
                if index < self.depth { "eq" } else { comparison },
                value?,
            )
        });
        conditions
            .collect::<Option<_>>()
            .ok_or(Distrust("has a key that no filter can express"))
    }

    /// Whether a row with this key could pass, as far as equality tells.
    pub fn may_yield(&self, key: &Key) -> bool {
        match self.operator {
            Operator::After => key.shared_parts(&self.key) == self.depth,
            Operator::From | Operator::UpTo => {
                self.depth == 0 || key.shared_parts(&self.key) >= self.depth
            }
        }
    }
}

/// `base`, narrowed to the rows of `seek` if there is one.
pub(super) fn narrowed(
    base: &Query,
    seek: Option<&Seek>,
    source: &Source,
) -> Result<Query, Distrust> {
    let mut query = base.clone();
    if let Some(seek) = seek {
        query.filters.extend(seek.conditions(source)?);
    }
    Ok(query)
}

/// Compares a property with a value that SAP sent, if the value can be handed back exactly.
pub fn condition(source: &Source, name: &str, operator: &str, value: &str) -> Option<String> {
    let property = source
        .properties
        .iter()
        .find(|property| property.name == name)?;
    let literal = literal(source.version, &property.edm_type, value)?;
    Some(format!("{name} {operator} {literal}"))
}
