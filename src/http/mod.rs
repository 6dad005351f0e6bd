//! The one request loop: logon, TLS, limits, retries and SAP's error replies.

mod body;
mod client;
mod clock;
mod diagnosis;
mod exchange;
mod gate;
mod limiter;
mod meter;
mod oauth;
mod origin;
mod redact;
mod request;
mod retry;
mod sap_error;
mod symptoms;
mod transport;

pub use self::{
    client::Client,
    meter::Meter,
    request::{Persistence, Reply, Request},
    sap_error::SapError,
};
