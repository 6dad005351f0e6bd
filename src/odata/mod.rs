//! OData V2 and V4: metadata, queries, literals and catalogs.

mod literal;
mod numeral;
mod query;
mod temporal;
mod types;

pub use literal::{literal, parse_binary, plain_literal, time_literal};
pub use numeral::{Numeral, split_digits};
pub use query::{Query, URL_BUDGET, encode};
pub use temporal::{Moment, TimeOfDay, Timestamp, parse_instant};
pub use types::{EdmType, Property, Scale, Version};
