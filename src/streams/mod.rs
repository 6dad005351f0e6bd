//! Turns entity sets and their settings into streams: name, key, stamps, columns and way to read.

mod stream;

pub use stream::{Access, Delta, Parent, Source, Stamp, StampForm, Stream, Tracking};
