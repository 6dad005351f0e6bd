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
mod transport;

pub use self::{
    client::Client,
    meter::Meter,
    request::{Accept, Persistence, Reply, Request},
};

/// A mutex around state that is whole after every statement, so that poisoning means nothing.
#[derive(Default)]
struct Shared<T>(std::sync::Mutex<T>);

impl<T> Shared<T> {
    fn new(value: T) -> Self {
        Self(value.into())
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, T> {
        self.0
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
