//! What to read.

use super::Reader;
use crate::config::Config;
use crate::error::Result;

/// Where reading begins, in each partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// At the oldest record.
    #[default]
    Beginning,
    /// After the newest record that the [`IsolationLevel`] shows.
    End,
    /// At this offset. It is an error if that is before a partition's beginning or past its end.
    Offset(i64),
    /// This many offsets before the end, or at the beginning if there are fewer. Compaction and
    /// transaction markers leave some offsets without a record.
    BeforeEnd(u64),
}

/// Which records of transactions are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IsolationLevel {
    /// Every record, even if its transaction is open or was aborted.
    ReadUncommitted = 0,
    /// None of an aborted transaction. A partition ends where its first open transaction begins.
    #[default]
    ReadCommitted = 1,
}

/// The options of a [`Reader`].
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until it is opened"]
pub struct Builder {
    pub(super) config: Config,
    pub(super) topic: String,
    pub(super) partition: Option<i32>,
    pub(super) start: Start,
    pub(super) follow: bool,
    pub(super) isolation_level: IsolationLevel,
}

impl Builder {
    /// Reads this partition only.
    pub fn partition(self, partition: impl Into<Option<i32>>) -> Self {
        Self { partition: partition.into(), ..self }
    }

    /// Where to begin. The default is [`Start::Beginning`].
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// Whether to wait for new records for ever. By default the reader stops at the end that each
    /// partition had when it was opened.
    ///
    /// A partition that is added later is found within `metadata.max.age.ms`, and read from its
    /// beginning.
    pub fn follow(self, follow: bool) -> Self {
        Self { follow, ..self }
    }

    /// The default is [`IsolationLevel::ReadCommitted`], unlike that of Java's consumer.
    pub fn isolation_level(self, isolation_level: IsolationLevel) -> Self {
        Self { isolation_level, ..self }
    }

    /// Connects, and fixes where each partition starts and ends. It never creates the topic.
    ///
    /// Fails at once if no broker can be reached, and after `unknown.topic.timeout.ms` if there is
    /// no such topic or partition.
    pub async fn open(self) -> Result<Reader> {
        Reader::open(self).await
    }
}
