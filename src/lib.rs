//! An Airbyte source that replicates SAP S/4HANA through OData V2, V4 and ODP.

pub mod airbyte;
pub mod commands;
pub mod config;
mod error;
mod http;
mod odata;
mod record;
mod shared;
mod streams;
mod sync;
mod terminal;
