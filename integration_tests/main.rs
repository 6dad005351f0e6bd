//! The real binary against the simulator and other loopback servers.

mod connection;
mod discovery;
mod faults;
mod for_people;
mod form;
mod misbehaving;
mod odp;
mod reading;
mod replica;
mod stream_settings;
mod support;
mod terminal;
mod watermarks;
