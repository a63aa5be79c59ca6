//! A Kafka broker inside your own process, for tests.
//!
//! It speaks the real protocol on 127.0.0.1, so any client can use it, and it runs on a thread of
//! its own, so blocking and async tests both can. Records are kept in memory.
//!
//! ```
//! use franker::broker::Broker;
//!
//! let broker = Broker::start()?;
//! broker.create_topic("orders", 3)?;
//! let config = broker.config(); // For the code under test.
//! assert!(broker.records("orders")?.is_empty());
//! # Ok::<(), franker::Error>(())
//! ```

mod builder;
mod cluster;
mod connection;
mod control;
mod coordinator;
mod faults;
mod group;
mod handle;
mod log;
mod producers;
mod refusal;
mod requests;
mod server;
mod topic;
mod transaction;
mod validate;

pub use builder::Builder;
#[doc(hidden)]
pub use cluster::{Cluster, Reply};
pub use handle::Broker;
pub use log::PartitionStats;

pub use crate::reader::OwnedRecord;
