//! Turns entity sets and their settings into streams: name, key, stamps, columns and way to read.

mod catalog_entry;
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

pub use discovery::{Discovery, Failure, LeftOut, Scope, discover};
pub use services::Service;
pub use stream::{Access, Delta, Parent, Source, Stamp, StampForm, Stream, Tracking};
