//! The in-process broker, driven with raw requests.

mod batches;
mod cluster;
mod faults;
mod fetch;
mod raw;
mod sequences;
mod transactions;
mod txn;
