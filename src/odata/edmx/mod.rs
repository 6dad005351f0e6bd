//! Reads a V2 or V4 `$metadata` document into a [`Model`].
//!
//! Only what reading needs is looked at, so a fault elsewhere costs nothing, and a fault in a type
//! costs only the entity sets of that type.

mod capabilities;
mod index;
mod sets;
#[cfg(test)]
mod tests;
mod types;
mod xml;

use super::Model;
use crate::error::Result;

/// Reads a `$metadata` document. This is CPU work: keep it off the I/O threads.
pub fn read_edmx(body: &[u8]) -> Result<Model> {
    xml::check_limits(body)?;
    let text = String::from_utf8_lossy(body);
    let text = xml::escape_bare_ampersands(&text);
    let document = xml::parse(&text)?;
    sets::read_model(&index::Index::new(document.root_element()))
}
