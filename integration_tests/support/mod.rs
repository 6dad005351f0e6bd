//! What the integration tests and the model test share: the binary, its output, and a destination.

// Each test binary uses its own part.
#![allow(dead_code, unused_imports)]

mod connector;
mod destination;
pub mod items;
mod protocol;
mod run;

pub use connector::{Connector, configured_catalog};
pub use destination::Destination;
pub use protocol::protocol_schema;
pub use run::Run;
