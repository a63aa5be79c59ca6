//! Sockets: connecting, framing, and the thread that runs the sender. No policy.

pub(crate) mod connection;
pub(crate) mod framing;
