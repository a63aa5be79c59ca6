//! Sockets and threads: connecting, authenticating, framing, and running the sender. No policy.

mod channel;
pub(crate) mod connection;
pub(crate) mod framing;
mod session;
mod stream;
pub(crate) mod thread;
mod workers;
