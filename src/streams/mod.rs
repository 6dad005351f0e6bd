//! Turns entity sets and their settings into streams: name, key, stamps, columns and way to read.

mod catalog_entry;
mod context;
mod discovery;
mod expand;
mod filter;
mod lookup;
mod names;
mod odp;
mod offer;
mod parent;
mod services;
mod source;
mod stamps;
mod stream;
#[cfg(test)]
mod tests;

pub use discovery::{Discovery, discover};
pub use services::{Failure, Scope, Service};
pub use stream::{Access, Delta, Parent, Source, Stamp, StampForm, Stream, Tracking};
