//! What a test can do to a cluster, and see of it.

use super::Cluster;
use super::builder::MAX_PARTITIONS;
use super::log::{Log, NO_LEADER, PartitionStats};
use super::refusal::{Refusal, refuse};
use super::topic::{Topic, TopicConfig};
use super::transaction::{LAST_CLIENT_EPOCH, State};
use crate::address::Address;
use crate::error::{Error, Result};
use crate::reader::OwnedRecord;
use crate::record::check_topic_name;
use crate::wire::batch::RecordBatch;
use crate::wire::messages::*;
use crate::wire::{Api, ErrorCode, Request, Uuid};

/// Topic ids count up from here, clear of the low values that Kafka reserves.
const FIRST_TOPIC_ID: u128 = u128::from_be_bytes(*b"franker\0\0\0\0\0\0\0\0\0");

/// Topics.
impl Cluster {
    /// Creates a topic with a new id. Its partitions are dealt to the running nodes in turn.
    pub fn create_topic(&mut self, name: &str, partitions: i32) -> Result<()> {
        self.check_new_topic(name, partitions)?;
        self.insert_topic(name, partitions, TopicConfig::default());
        Ok(())
    }

    pub(super) fn check_new_topic(&self, name: &str, partitions: i32) -> Result<(), Refusal> {
        check_topic_name(name)
            .map_err(|cause| Refusal::new(ErrorCode::INVALID_TOPIC_EXCEPTION, cause))?;
        if self.topics.contains_key(name) {
            refuse!(TOPIC_ALREADY_EXISTS, "there is a topic '{name}'");
        }
        self.check_new_partitions(partitions)
    }

    fn check_new_partitions(&self, count: i32) -> Result<(), Refusal> {
        if count < 1 {
            refuse!(INVALID_PARTITIONS, "it must be at least 1, not {count}");
        }
        if self.partition_count + count as usize > MAX_PARTITIONS as usize {
            refuse!(
                INVALID_PARTITIONS,
                "the in-process broker holds at most {MAX_PARTITIONS} partitions in all"
            );
        }
        Ok(())
    }

    pub(super) fn insert_topic(&mut self, name: &str, count: i32, config: TopicConfig) -> Uuid {
        self.topics_created += 1;
        let id = Uuid(FIRST_TOPIC_ID + u128::from(self.topics_created));
        let partitions = self.new_logs(0, count);
        self.topics.insert(name.to_owned(), Topic { id, config, partitions });
        self.topic_names.insert(id, name.to_owned());
        id
    }

    fn new_logs(&mut self, first: usize, count: i32) -> Vec<Log> {
        self.partition_count += count as usize;
        let leaders = self.leaders_in_turn().skip(first).take(count as usize);
        leaders.map(|leader_id| Log { leader_id, ..Log::default() }).collect()
    }

    /// Never ends.
    fn leaders_in_turn(&self) -> impl Iterator<Item = i32> + use<> {
        let running: Vec<_> = self.running_nodes().map(|(id, _)| id).collect();
        running.into_iter().cycle().chain(std::iter::repeat(NO_LEADER))
    }

    /// Adds `count` partitions after the last.
    pub fn add_partitions(&mut self, topic: &str, count: i32) -> Result<()> {
        let first = self.topic(topic)?.partitions.len();
        self.check_new_partitions(count)?;
        let logs = self.new_logs(first, count);
        self.topic_mut(topic)?.partitions.extend(logs);
        Ok(())
    }

    /// Deletes a topic and its records.
    pub fn delete_topic(&mut self, name: &str) -> Result<()> {
        let Topic { id, partitions, .. } = self.topic(name)?;
        let (id, count) = (*id, partitions.len());
        self.memory_used -= partitions.iter().map(Log::footprint).sum::<usize>();
        self.partition_count -= count;
        self.topic_names.remove(&id);
        self.topics.remove(name);
        self.coordinator.groups.values_mut().for_each(|group| group.forget_topic(name));
        Ok(())
    }

    /// See [`Broker::set_topic_config`](super::Broker::set_topic_config).
    pub fn set_topic_config(&mut self, topic: &str, key: &str, value: &str) -> Result<()> {
        Ok(self.topic_mut(topic)?.config.set(key, value)?)
    }

    /// A partition's batches as stored, with their offsets. Markers are among them.
    pub fn batches(&self, topic: &str, partition: i32) -> Result<&[RecordBatch]> {
        Ok(&self.log(topic, partition)?.batches)
    }

    /// See [`Broker::records`](super::Broker::records).
    pub fn records(&self, topic: &str) -> Result<Vec<OwnedRecord>> {
        self.records_in(topic, Log::committed_batches)
    }

    /// See [`Broker::uncommitted_records`](super::Broker::uncommitted_records).
    pub fn uncommitted_records(&self, topic: &str) -> Result<Vec<OwnedRecord>> {
        self.records_in(topic, |log| log.batches.iter().collect())
    }

    fn records_in(
        &self,
        topic: &str,
        batches: fn(&Log) -> Vec<&RecordBatch>,
    ) -> Result<Vec<OwnedRecord>> {
        self.check_records_are_kept()?;
        let mut records = Vec::new();
        for (partition, log) in (0..).zip(&self.topic(topic)?.partitions) {
            for stored in batches(log) {
                let batch = log.decode(stored, partition).map_err(Error::malformed)?;
                records.extend(batch.records().map(OwnedRecord::from));
            }
        }
        Ok(records)
    }

    fn check_records_are_kept(&self) -> Result<(), Refusal> {
        if self.options.discard_records {
            refuse!(POLICY_VIOLATION, "the broker was started with discard_records");
        }
        Ok(())
    }

    /// The counts of each partition of a topic.
    pub fn stats(&self, topic: &str) -> Result<Vec<PartitionStats>> {
        Ok(self.topic(topic)?.partitions.iter().map(|log| log.stats).collect())
    }

    /// Every topic's name, in order.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.topics.keys().map(String::as_str)
    }
}

/// Nodes and leaders.
impl Cluster {
    /// A partition's leader, unless it has none.
    pub fn leader(&self, topic: &str, partition: i32) -> Result<Option<i32>> {
        Ok(Some(self.log(topic, partition)?.leader_id).filter(|&id| id != NO_LEADER))
    }

    /// Gives a partition to a running node, in a new leader epoch.
    pub fn move_leader(&mut self, topic: &str, partition: i32, node_id: i32) -> Result<()> {
        self.check_running(node_id)?;
        self.log_mut(topic, partition)?.set_leader(node_id);
        Ok(())
    }

    /// Takes a node out of the metadata. What it led or coordinated has no node until it is given
    /// one.
    pub fn stop_node(&mut self, node_id: i32) -> Result<()> {
        self.node_mut(node_id)?.running = false;
        self.coordinator.node_id.take_if(|id| *id == node_id);
        let led = self.logs_mut().filter(|log| log.leader_id == node_id);
        led.for_each(|log| log.set_leader(NO_LEADER));
        Ok(())
    }

    /// Puts a node back in the metadata. It leads nothing until it is given a partition.
    pub fn start_node(&mut self, node_id: i32) -> Result<()> {
        self.node_mut(node_id)?.running = true;
        Ok(())
    }

    /// Deals the partitions that have no leader to the running nodes, and picks a coordinator if
    /// there is none.
    pub fn elect_leaders(&mut self) {
        let first_running = self.running_nodes().next().map(|(node_id, _)| node_id);
        self.coordinator.node_id = self.coordinator.node_id.or(first_running);
        let leaders = self.leaders_in_turn().take_while(|&id| id != NO_LEADER);
        let leaderless = self.logs_mut().filter(|log| log.leader_id == NO_LEADER);
        leaderless.zip(leaders).for_each(|(log, node_id)| log.set_leader(node_id));
    }

    /// Sets the address that a node advertises.
    pub fn set_address(&mut self, node_id: i32, host: &str, port: u16) -> Result<()> {
        self.node_mut(node_id)?.address = Address { host: host.to_owned(), port };
        Ok(())
    }
}

/// Transactions.
impl Cluster {
    /// The node that coordinates every transactional id and group, unless none does.
    pub fn coordinator(&self) -> Option<i32> {
        self.coordinator.node_id
    }

    /// See [`Broker::move_coordinator`](super::Broker::move_coordinator).
    pub fn move_coordinator(&mut self, node_id: i32) -> Result<()> {
        self.check_running(node_id)?;
        self.coordinator.node_id = Some(node_id);
        Ok(())
    }

    /// See [`Broker::committed_offset`](super::Broker::committed_offset).
    pub fn committed_offset(&self, group: &str, topic: &str, partition: i32) -> Option<i64> {
        let group = self.coordinator.groups.get(group)?;
        Some(group.committed(&(topic.to_owned(), partition))?.committed_offset)
    }

    /// Whether a transaction is open, or still waits for its markers.
    pub fn has_open_transaction(&self) -> bool {
        !self.coordinator.deadlines.is_empty()
    }

    /// See [`Broker::expire_transactions`](super::Broker::expire_transactions).
    pub fn expire_transactions(&mut self) {
        for (_, id) in self.coordinator.deadlines.clone() {
            if let State::Open { .. } = self.coordinator.transactions[&id].state {
                self.fence(&id, self.now_ms);
            }
        }
    }

    /// Changes the level of the feature `transaction.version` to 1 or 2.
    pub fn set_transaction_version(&mut self, version: i16) -> Result<()> {
        let options = self.options.clone().transaction_version(version);
        options.check()?;
        self.options = options;
        self.features_epoch += 1;
        Ok(())
    }

    /// A transactional id that is new from now on can be bumped this many times before it needs a
    /// new producer id.
    pub fn set_epochs_left(&mut self, bumps: u8) {
        self.coordinator.first_epoch = LAST_CLIENT_EPOCH - i16::from(bumps);
    }

    /// Writes markers this long after a transaction's outcome is fixed and answered, as Kafka
    /// does. Until then its id meets CONCURRENT_TRANSACTIONS. The default is 0.
    pub fn set_marker_delay(&mut self, delay_ms: u32) {
        self.coordinator.marker_delay_ms = delay_ms;
    }
}

/// Faults.
impl Cluster {
    /// See [`Broker::fail_next_produce`](super::Broker::fail_next_produce).
    pub fn fail_next_produce(&mut self, requests: usize, code: ErrorCode) {
        self.inject_errors(&ProduceRequest::API, requests, code);
    }

    /// See [`Broker::fail_next_init_producer_id`](super::Broker::fail_next_init_producer_id).
    pub fn fail_next_init_producer_id(&mut self, requests: usize, code: ErrorCode) {
        self.inject_errors(&InitProducerIdRequest::API, requests, code);
    }

    /// See [`Broker::fail_next_end_txn`](super::Broker::fail_next_end_txn).
    pub fn fail_next_end_txn(&mut self, requests: usize, code: ErrorCode) {
        self.inject_errors(&EndTxnRequest::API, requests, code);
    }

    fn inject_errors(&mut self, api: &Api, requests: usize, code: ErrorCode) {
        if requests > 0 && code != ErrorCode::NONE {
            self.injected_errors.entry(api.key).or_default().push_back((requests, code));
        }
    }

    pub(super) fn next_injected_error(&mut self, api: &Api) -> Option<ErrorCode> {
        let errors = self.injected_errors.get_mut(&api.key)?;
        let (requests, code) = errors.pop_front()?;
        if requests > 1 {
            errors.push_front((requests - 1, code));
        }
        Some(code)
    }

    /// Sets the throttle time in produce answers. To stop reading for that long is up to the caller.
    pub fn set_throttle_time(&mut self, throttle_time_ms: i32) {
        self.throttle_time_ms = throttle_time_ms;
    }

    /// Makes a partition forget its producers, as it does after a day's silence.
    pub fn forget_producers(&mut self, topic: &str, partition: i32) -> Result<()> {
        self.log_mut(topic, partition)?.producers.forget();
        Ok(())
    }

    /// Loses the batch that holds `offset` and all later ones, as an unclean election does.
    pub fn truncate(&mut self, topic: &str, partition: i32, offset: i64) -> Result<()> {
        self.check_records_are_kept()?;
        let log = self.log_mut(topic, partition)?;
        let before = log.footprint();
        log.truncate(offset);
        self.memory_used -= before - log.footprint();
        Ok(())
    }

    /// Offers no version of `api` above `max_version`.
    pub fn cap_version(&mut self, api: &Api, max_version: i16) {
        self.version_caps.insert(api.key, max_version);
    }

    /// Offers the versions of Kafka 2.4, and like it answers UNKNOWN_PRODUCER_ID when a producer
    /// that a partition does not know starts above sequence 0. It has no features, cannot bump an
    /// epoch, and does not verify that a partition was added to the transaction that writes to it.
    pub fn act_like_kafka_2_4(&mut self) {
        self.acts_like_kafka_2_4 = true;
        self.options.transaction_version = 1;
        for (api, max_version) in [
            (ProduceRequest::API, 8),
            (FetchRequest::API, 11),
            (ListOffsetsRequest::API, 5),
            (MetadataRequest::API, 9),
            (ApiVersionsRequest::API, 3),
            (CreateTopicsRequest::API, 5),
            (InitProducerIdRequest::API, 2),
            (AddPartitionsToTxnRequest::API, 1),
            (AddOffsetsToTxnRequest::API, 1),
            (EndTxnRequest::API, 1),
            (TxnOffsetCommitRequest::API, 2),
            (OffsetFetchRequest::API, 6),
        ] {
            self.cap_version(&api, max_version);
        }
    }
}
