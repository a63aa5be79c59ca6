//! What the referee and the contestants in Rust agree on.

pub mod event;
pub mod racer;
pub mod workload;
