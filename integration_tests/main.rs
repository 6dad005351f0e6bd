//! The real binary against the simulator and other loopback servers.

mod reading;
mod support;
