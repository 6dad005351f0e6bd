//! An Airbyte source that replicates SAP S/4HANA through OData V2, V4 and ODP.

pub mod airbyte;
pub mod commands;
pub mod config;
pub mod error;
pub mod http;
pub mod odata;
pub mod record;
pub mod streams;
pub mod sync;
