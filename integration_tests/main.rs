//! The real binary against the simulator and other loopback servers.

mod discovery;
mod for_people;
mod reading;
mod stream_settings;
mod support;
