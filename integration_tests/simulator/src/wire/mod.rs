//! HTTP. Replies are written straight to the socket, so that a fault can break them anywhere.

pub(crate) mod body;
pub(crate) mod connection;
pub(crate) mod fault;
pub(crate) mod message;
pub(crate) mod server;
