//! The options of a broker.

use super::Broker;
use crate::error::{Error, ErrorKind, Result};

const MAX_NODES: i32 = 64;
/// Over all topics, so it bounds their number too.
pub(super) const MAX_PARTITIONS: i32 = 200_000;

/// The options of a [`Broker`].
///
/// ```
/// let broker = franker::broker::Broker::builder().nodes(3).partitions(6).start()?;
/// assert_eq!(broker.bootstrap_servers().split(',').count(), 3);
/// # Ok::<(), franker::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until it is started"]
pub struct Builder {
    pub(super) nodes: i32,
    pub(super) port: u16,
    pub(super) partitions: i32,
    pub(super) auto_create_topics: bool,
    pub(super) memory_limit: usize,
    pub(super) discard_records: bool,
    pub(super) transaction_version: i16,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            nodes: 1,
            port: 0,
            partitions: 1,
            auto_create_topics: true,
            memory_limit: 1 << 30,
            discard_records: false,
            transaction_version: 2,
        }
    }
}

impl Builder {
    /// The number of nodes, from 1 (the default) to 64. Their ids count from 1.
    pub fn nodes(self, nodes: i32) -> Self {
        Self { nodes, ..self }
    }

    /// The port of node 1; the others take the ports after it. With 0, the default, the system
    /// picks free ones.
    pub fn port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    /// The number of partitions of a topic that is created without one. The default is 1.
    pub fn partitions(self, partitions: i32) -> Self {
        Self { partitions, ..self }
    }

    /// Whether a client may have a missing topic created by asking for it. The default is yes.
    pub fn auto_create_topics(self, auto_create_topics: bool) -> Self {
        Self { auto_create_topics, ..self }
    }

    /// The memory that stored batches may take; 1 GiB by default. A write that would pass it is
    /// refused with `POLICY_VIOLATION`, which clients do not retry.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Checks, counts and acknowledges records, but keeps none. To readers every partition is
    /// empty, as if retention had removed it all.
    pub fn discard_records(self) -> Self {
        Self { discard_records: true, ..self }
    }

    /// The level of the feature `transaction.version`, by which clients choose their transaction
    /// protocol: 2 (the default) as in Kafka 4, or 1 for the protocol of earlier releases.
    pub fn transaction_version(self, transaction_version: i16) -> Self {
        Self { transaction_version, ..self }
    }

    /// Starts the broker. Every node is listening when this returns.
    pub fn start(self) -> Result<Broker> {
        Broker::with_options(self)
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { nodes, port, partitions, transaction_version, .. } = *self;
        let problem = if !(1..=MAX_NODES).contains(&nodes) {
            format!("a broker has from 1 to {MAX_NODES} nodes, not {nodes}")
        } else if !(1..=MAX_PARTITIONS).contains(&partitions) {
            format!("a topic has from 1 to {MAX_PARTITIONS} partitions, not {partitions}")
        } else if !(1..=2).contains(&transaction_version) {
            format!("the transaction version is 1 or 2, not {transaction_version}")
        } else if port.checked_add(nodes as u16 - 1).is_none() {
            format!("there are not {nodes} ports from {port} up")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Config, problem))
    }
}
