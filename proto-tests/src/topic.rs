//! What Apache's Java client can do with one topic.

use std::collections::BTreeMap;
use std::thread;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Acknowledged, Consumed, Kafka, Properties, Record, eventually, helper};

/// A topic, through Apache's admin client, producer and consumer.
///
/// One that this handle created is deleted with it, unless the test is failing.
#[derive(Debug)]
pub struct Topic {
    /// The cluster that has it.
    pub kafka: Kafka,
    /// Its name.
    pub name: String,
    created: bool,
}

/// Which brokers hold a partition.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Partition {
    /// The leader, if there is one.
    pub leader: Option<Leader>,
    /// The node ids of the replicas.
    pub replicas: Vec<i32>,
    /// The node ids of the replicas that are in sync.
    pub isr: Vec<i32>,
}

/// The broker that leads a partition.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Leader {
    /// Its node id.
    pub id: i32,
    /// `host:port`.
    pub address: String,
}

/// A batch as the broker stores it, read by Java's record classes, which checked its CRC.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct StoredBatch {
    /// The offset of its first record.
    pub base_offset: i64,
    /// How many records it holds.
    pub records: usize,
    /// Its bytes in the log, after compression.
    pub size: usize,
    /// The codec, as `compression.type` spells it.
    pub codec: String,
    /// Its latest timestamp.
    pub max_timestamp: i64,
    /// -1 without idempotence.
    pub producer_id: i64,
    /// -1 without idempotence.
    pub producer_epoch: i16,
    /// -1 without idempotence.
    pub base_sequence: i32,
}

/// One transaction of Apache's producer.
#[derive(Clone, Debug, Serialize)]
pub struct Transaction<'a> {
    /// What it writes.
    pub records: &'a [Record],
    /// The offset in partition 0 that it sends for the consumer group named like the topic.
    pub offset: Option<i64>,
    /// How it ends, once every record is acknowledged.
    pub ending: Ending,
}

/// What becomes of a [`Transaction`].
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Ending {
    /// It is committed.
    Commit,
    /// It is aborted.
    Abort,
    /// The producer goes away, and it stays open.
    Abandon,
}

impl Topic {
    pub(crate) fn new(kafka: Kafka, name: &str) -> Self {
        Self { kafka, name: name.to_owned(), created: false }
    }

    /// Creates the topic, which must not exist, and waits until each partition has a leader.
    pub fn create(mut self, partitions: i32, configs: Properties) -> Self {
        let arguments = json!({ "partitions": partitions, "configs": to_map(configs) });
        self.administer("create_topic", arguments);
        self.created = true;
        self
    }

    /// Deletes the topic. A cluster on ZooKeeper frees its name a moment after this returns.
    pub fn delete(&mut self) {
        self.created = false;
        self.administer("delete_topic", json!({}));
    }

    /// Changes a setting. Brokers apply it a moment after this returns.
    pub fn set_config(&self, key: &str, value: &str) {
        self.administer("set_topic_config", json!({ "key": key, "value": value }));
    }

    /// Adds an ACL that lets clients do anything with the topic but write. Brokers apply it a
    /// moment after this returns.
    pub fn deny_writes(&self) {
        self.administer("deny_writes", json!({}));
    }

    /// Adds partitions until there are `total`, and waits until each has a leader.
    pub fn add_partitions(&self, total: i32) {
        self.administer("add_partitions", json!({ "total": total }));
    }

    /// Allows a user an operation such as `WRITE`. Brokers apply it a moment after this returns.
    pub fn allow(&self, user: &str, operation: &str) {
        self.administer("allow", json!({ "user": user, "operation": operation }));
    }

    /// The leader and replicas of each partition, in order.
    pub fn partitions(&self) -> Vec<Partition> {
        self.call("describe_topic", &[], json!({})).collect()
    }

    /// How many offsets its partitions have used, together.
    pub fn offsets_used(&self) -> u64 {
        self.call::<u64>("end_offsets", &[], json!({})).sum()
    }

    /// Writes with Apache's producer, with these settings on top of its defaults.
    pub fn produce(&self, records: &[Record], producer: Properties) -> Vec<Acknowledged> {
        self.call("produce", producer, json!({ "records": records })).collect()
    }

    /// Runs transactions with a new producer of Apache's, whose transactional id is the topic's
    /// name.
    pub fn transact(&self, transactions: &[Transaction<'_>]) {
        self.administer("transact", json!({ "transactions": transactions }));
    }

    /// The offset in partition 0 of the consumer group named like the topic.
    pub fn committed_offset(&self) -> Option<i64> {
        self.call("committed_offset", &[], json!({})).next()
    }

    /// Subscribes as a member of the group named like the topic, and returns why that failed.
    pub fn join_group(&self, consumer: Properties) -> Result<(), String> {
        self.call("join_group", consumer, json!({})).next().map_or(Ok(()), Err)
    }

    /// All that the topic holds, by partition and then by offset.
    pub fn read(&self) -> Vec<Consumed> {
        self.read_at_least(0)
    }

    /// As [`Self::read`], but waits for `count` records: `acks=0` and `acks=1` answer early.
    pub fn read_at_least(&self, count: usize) -> Vec<Consumed> {
        let mut records: Vec<_> = self.stream(count, &[]).collect();
        records.sort_by_key(|record| record.partition);
        records
    }

    /// Reads to the end, and on until `at_least` records, in constant memory. Partitions
    /// interleave. `consumer` has settings such as `isolation.level`.
    pub fn stream(
        &self,
        at_least: usize,
        consumer: Properties,
    ) -> impl Iterator<Item = Consumed> + use<> {
        self.call("consume", consumer, json!({ "at_least": at_least }))
    }

    /// Waits until every transaction has its markers, which come after the coordinator's answer.
    pub fn await_no_open_transaction(&self) {
        eventually("the topic's transactions to end", || {
            !Vec::from_iter(self.call("stable_partitions", &[], json!({}))).contains(&false)
        });
    }

    /// What a `read_committed` consumer reads, once no transaction is open.
    pub fn stream_committed(&self) -> impl Iterator<Item = Consumed> + use<> {
        self.await_no_open_transaction();
        self.stream(0, &[("isolation.level", "read_committed")])
    }

    /// The batches of one partition.
    pub fn batches(&self, partition: i32) -> Vec<StoredBatch> {
        self.call("batches", &[], json!({ "partition": partition })).collect()
    }

    pub(crate) fn administer(&self, op: &'static str, arguments: Value) {
        self.call::<()>(op, &[], arguments).for_each(drop);
    }

    pub(crate) fn call<T: DeserializeOwned>(
        &self,
        op: &'static str,
        client: Properties,
        mut arguments: Value,
    ) -> impl Iterator<Item = T> + use<T> {
        arguments["topic"] = json!(self.name);
        arguments["client"] = to_map(client);
        arguments["client"]["bootstrap.servers"] = json!(self.kafka.bootstrap_servers);
        helper::stream(op, arguments)
    }
}

impl Drop for Topic {
    fn drop(&mut self) {
        if self.created && !thread::panicking() {
            self.delete();
        }
    }
}

fn to_map(properties: Properties) -> Value {
    json!(properties.iter().copied().collect::<BTreeMap<_, _>>())
}
