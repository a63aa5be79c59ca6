//! The broker that a test holds.

use std::fmt::{self, Display};
use std::net::SocketAddr;
use std::sync::Arc;

use super::connection::Shared;
use super::server::Server;
use super::{Builder, Cluster, PartitionStats};
use crate::config::Config;
use crate::error::Result;
use crate::reader::OwnedRecord;

/// A running cluster of one or more nodes. Dropping it closes every socket and ends its thread.
pub struct Broker {
    pub(super) shared: Arc<Shared>,
    pub(super) server: Server,
    addresses: Vec<SocketAddr>,
}

impl Broker {
    /// Starts one node on a free port. It creates topics on demand, with one partition.
    pub fn start() -> Result<Self> {
        Self::builder().start()
    }

    /// Options for more nodes, a fixed port and so on.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(super) fn with_options(options: Builder) -> Result<Self> {
        let Builder { nodes, port, .. } = options;
        let shared = Arc::new(Shared::new(Cluster::new(options)?));
        let server = Server::spawn(shared.clone())?;
        let addresses = server.bind(nodes, port)?;
        for (node_id, address) in (1..).zip(&addresses) {
            shared.lock().cluster.set_address(
                node_id,
                &address.ip().to_string(),
                address.port(),
            )?;
        }
        (1..=nodes).try_for_each(|node_id| server.open(node_id))?;
        Ok(Self { shared, server, addresses })
    }

    /// Every node's `127.0.0.1:port`, in order of id, separated by commas.
    pub fn bootstrap_servers(&self) -> String {
        self.addresses.iter().map(SocketAddr::to_string).collect::<Vec<_>>().join(",")
    }

    /// The default settings, pointed at this broker.
    pub fn config(&self) -> Config {
        Config::new(self.bootstrap_servers())
    }

    /// Creates a topic. Node 1 leads partition 0, node 2 partition 1, and so on in turn.
    pub fn create_topic(&self, name: &str, partitions: i32) -> Result<()> {
        self.with_cluster(|cluster| cluster.create_topic(name, partitions))
    }

    /// Adds `count` partitions to a topic.
    pub fn add_partitions(&self, topic: &str, count: i32) -> Result<()> {
        self.with_cluster(|cluster| cluster.add_partitions(topic, count))
    }

    /// Deletes a topic and its records. One created later under the same name has a new id.
    pub fn delete_topic(&self, name: &str) -> Result<()> {
        self.with_cluster(|cluster| cluster.delete_topic(name))
    }

    /// Changes one of a topic's settings. Names and defaults are those of Kafka 4.
    ///
    /// | Key | Default | Effect |
    /// |---|---|---|
    /// | `max.message.bytes` | 1048588 | The largest batch, after compression |
    /// | `cleanup.policy` | `delete` | `compact` refuses null keys. Nothing is ever removed |
    /// | `message.timestamp.type` | `CreateTime` | `LogAppendTime` stamps batches with the time of arrival |
    /// | `message.timestamp.after.max.ms` | 3600000 | How far ahead a timestamp may be |
    /// | `message.timestamp.before.max.ms` | no limit | How far behind it may be |
    pub fn set_topic_config(&self, topic: &str, key: &str, value: impl Display) -> Result<()> {
        let value = value.to_string();
        self.with_cluster(|cluster| cluster.set_topic_config(topic, key, &value))
    }

    /// Every topic's name, in order.
    pub fn topics(&self) -> Vec<String> {
        self.shared.lock().cluster.topics().map(str::to_owned).collect()
    }

    /// A copy of a topic's records, by partition and then by offset, as a `read_committed`
    /// consumer sees them: none of an aborted transaction, and none from where an open one begins.
    ///
    /// Fails if there is no such topic, or if the broker discards records.
    pub fn records(&self, topic: &str) -> Result<Vec<OwnedRecord>> {
        self.shared.lock().cluster.records(topic)
    }

    /// Like [`Self::records`], but with those of aborted and open transactions.
    pub fn uncommitted_records(&self, topic: &str) -> Result<Vec<OwnedRecord>> {
        self.shared.lock().cluster.uncommitted_records(topic)
    }

    /// The offset that a transaction has committed for a consumer group, if one has.
    pub fn committed_offset(&self, group: &str, topic: &str, partition: i32) -> Option<i64> {
        self.shared.lock().cluster.committed_offset(group, topic, partition)
    }

    /// Whether any transaction has reached the broker and not ended.
    pub fn has_open_transaction(&self) -> bool {
        self.shared.lock().cluster.has_open_transaction()
    }

    /// The counts of each partition of a topic. No record is read.
    pub fn stats(&self, topic: &str) -> Result<Vec<PartitionStats>> {
        self.shared.lock().cluster.stats(topic)
    }

    /// Runs `change` between two requests. It must not call the broker.
    #[doc(hidden)]
    pub fn with_cluster<T>(&self, change: impl FnOnce(&mut Cluster) -> T) -> T {
        self.shared.change(|state| change(&mut state.cluster))
    }
}

impl fmt::Debug for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Broker").field(&self.addresses).finish()
    }
}
