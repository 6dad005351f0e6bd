//! OData V2 and V4: metadata, queries, literals and catalogs.

mod query;
mod types;

pub use query::{Query, URL_BUDGET, encode};
pub use types::{EdmType, Property, Scale, Version};
