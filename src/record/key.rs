//! A row's key, as SAP sent it.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const NULL_PART: char = '~';

/// The wire texts of a row's key parts, in one allocation.
///
/// Keys have no order here: conversion exits make SAP's differ from that of the text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(String);

impl Key {
    /// A key from its parts, in the key's order. `None` is a null part.
    pub fn from_parts<'a>(parts: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        Self::pack(parts)
    }

    pub(super) fn pack(parts: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Self {
        let mut packed = String::new();
        for part in parts {
            match part.as_ref().map(AsRef::as_ref) {
                Some(text) => {
                    packed.reserve(text.len() + 3);
                    packed.push_str(itoa::Buffer::new().format(text.len()));
                    packed.push(':');
                    packed.push_str(text);
                }
                None => packed.push(NULL_PART),
            }
        }
        Self(packed)
    }

    /// The parts, in the key's order.
    pub fn parts(&self) -> impl Iterator<Item = Option<&str>> {
        let mut rest = self.0.as_str();
        std::iter::from_fn(move || {
            if let Some(after) = rest.strip_prefix(NULL_PART) {
                rest = after;
                return Some(None);
            }
            let (length, after) = rest.split_once(':')?;
            let (text, after) = after.split_at_checked(length.parse().ok()?)?;
            rest = after;
            Some(Some(text))
        })
    }

    /// How many leading parts the two keys have in common.
    pub fn shared_parts(&self, other: &Self) -> usize {
        let pairs = self.parts().zip(other.parts());
        pairs.take_while(|(ours, theirs)| ours == theirs).count()
    }

    /// The form kept in state: each part as `length:text`, or `~` if it is null.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The reverse of [`Key::as_str`].
    pub fn from_packed(packed: &str) -> Self {
        Self(packed.into())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> = self
            .parts()
            .map(|part| part.map_or("null".into(), |text| format!("'{}'", text.escape_debug())))
            .collect();
        match parts.as_slice() {
            [only] => f.write_str(only),
            _ => write!(f, "({})", parts.join(", ")),
        }
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.parts())
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parts = Vec::<Option<String>>::deserialize(deserializer)?;
        Ok(Self::from_parts(parts.iter().map(Option::as_deref)))
    }
}
