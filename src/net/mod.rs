//! Sockets and threads: connecting, framing, and running the sender. No policy.

mod channel;
pub(crate) mod connection;
pub(crate) mod framing;
pub(crate) mod thread;
mod workers;
