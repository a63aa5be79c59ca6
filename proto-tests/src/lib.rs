//! Starts real Apache Kafka, and lends the tests clients that we did not write.
//!
//! Whatever goes wrong here panics and says why, so no test can pass by skipping.

mod census;
mod cluster;
mod command;
pub mod connect;
pub mod formats;
mod helper;
mod jars;
pub mod java;
mod journal;
mod jvm;
mod kafka;
pub mod kcat;
mod member;
mod node;
mod protocol;
pub mod proxy;
mod record;
pub mod s3;
mod topic;
mod wait;
mod workload;

pub use census::Census;
pub use cluster::{Cluster, ClusterBuilder};
pub use command::{command, franker, franker_alone};
pub use jars::{DEFAULT_VERSION, class_path};
pub use journal::{Journal, check_committed};
pub use jvm::run_dir;
pub use kafka::{Kafka, kafka};
pub use member::Membership;
pub use node::Node;
pub use protocol::Protocol;
pub use record::{Acknowledged, Blob, Consumed, Content, Header, Record, TimestampType};
pub use topic::{Ending, Leader, Partition, StoredBatch, Topic, Transaction};
pub use wait::{PATIENCE, eventually, now_ms};
pub use workload::{Source, Workload};

/// Settings of a broker, a topic or a client, by their property names.
pub type Properties<'a> = &'a [(&'a str, &'a str)];
