//! Page bytes to record bytes, in one pass and with no tree in between.
//!
//! A [`Plan`] is made once per stream and turns each reply into a [`Page`]. A page converts whole
//! or not at all, but a single bad value only becomes null and is named in its [`Row`].

mod envelope;
mod key;
mod layout;
mod page;
mod plan;
mod reader;
mod scalar;
mod scanner;
mod schema;
#[cfg(test)]
mod tests;
mod text;

pub use envelope::peek_next_link;
pub use key::Key;
pub use page::Page;
pub use plan::{Plan, PlanSpec};
pub use schema::{Columns, json_schema};
