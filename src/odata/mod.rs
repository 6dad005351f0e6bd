//! OData V2 and V4: metadata, queries, literals and catalogs.

mod catalog;
mod edmx;
mod links;
mod literal;
mod model;
mod numeral;
mod query;
mod service;
mod temporal;
mod types;

pub use catalog::{CatalogEntry, is_closed, list_services, matches_pattern};
pub use edmx::read_edmx;
pub use links::{LinkGuard, NEXT_LINK_NAMES};
pub use literal::{literal, parse_binary, plain_literal, time_literal};
pub use model::{
    BrokenSet, Capabilities, EntitySet, EntityType, Field, Filtering, Function, Model, Navigation,
    Role, Semantics, View,
};
pub use numeral::{Numeral, split_digits};
pub use query::{Query, URL_BUDGET, encode};
pub use service::{load_model, resource_url, service_name};
pub use temporal::{Moment, TimeOfDay, parse_instant};
pub use types::{EdmType, Property, Scale, Version};
