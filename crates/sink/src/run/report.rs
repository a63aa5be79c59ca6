//! How a run of the stand-in ends.

use crate::store::StoreError;
use crate::{Error, Failure};

/// What the stand-in did. Each record that was read is in one of the other counts, or a stop.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The topics that it read.
    pub topics: Vec<String>,
    /// Those of the connector that the cluster does not have.
    pub missing_topics: Vec<String>,
    /// Records.
    pub read: u64,
    /// Records that it wrote to the store.
    pub stored: u64,
    /// The objects that it made for them.
    pub objects: u64,
    /// Records that the store had already.
    pub stored_earlier: u64,
    /// Records that the real sink would still hold.
    pub held: u64,
    /// Records that it sent to the dead letter queue.
    pub dead_letters: u64,
    /// Records that the queue had already.
    pub dead_letters_earlier: u64,
    /// Records that were dropped.
    pub skipped: u64,
    /// The records that would stop a task, at most one in each partition.
    pub stops: Vec<Stop>,
    /// Records behind a stop.
    pub unreached: u64,
}

/// A record that stops its task.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Stop {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    pub failure: Failure,
}

/// Why the stand-in could not go on. What it wrote until then is whole, and it can run again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The model has no answer.
    #[error(transparent)]
    Model(#[from] Error),
    /// The store refused, or has other content.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Reading a topic or writing a dead letter failed.
    #[error(transparent)]
    Kafka(#[from] franker::Error),
    /// The cluster has none of the connector's topics.
    #[error("the cluster has no topic that the connector reads{0}")]
    NoTopic(String),
    /// The object with this key would exceed [`MAX_OBJECT_LEN`](super::MAX_OBJECT_LEN).
    #[error("the object {0:?} would have over 1 GiB; lower flush.size")]
    TooLarge(String),
    /// The temporary file for open objects failed.
    #[error("cannot keep open objects in a temporary file")]
    Spool(#[from] std::io::Error),
    /// One of the others, at a record.
    #[error("topic '{topic}', partition {partition}, offset {offset}")]
    #[allow(missing_docs)]
    At { topic: String, partition: i32, offset: i64, source: Box<Self> },
}
