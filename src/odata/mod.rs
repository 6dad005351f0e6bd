//! OData V2 and V4: metadata, queries, literals and catalogs.

mod types;

pub use types::{EdmType, Property, Scale, Version};
