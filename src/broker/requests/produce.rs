use std::collections::BTreeSet;

use super::{Call, Cluster, Handle, Reply};
use crate::broker::log::footprint;
use crate::broker::refusal::{Refusal, refuse};
use crate::broker::transaction::{Participant, Producer, Protocol};
use crate::broker::validate::{check_batch, only_batch};
use crate::wire::batch::{BatchHeader, RecordBatch};
use crate::wire::messages::*;
use crate::wire::{ErrorCode, Request};

const FIRST_WITH_ABORTABLE: i16 = 11;

impl Handle for ProduceRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let produce = Produce {
            call,
            acks: self.acks,
            transactional_id: self.transactional_id,
            injected: cluster.next_injected_error(&Self::API),
        };
        let responses: Vec<_> =
            self.topic_data.into_iter().map(|data| produce.topic(cluster, data)).collect();
        let mut partitions = responses.iter().flat_map(|topic| &topic.partition_responses);
        if self.acks == 0 {
            // Closing is the only way to tell this producer anything.
            let failed = partitions.find(|partition| partition.error_code != ErrorCode::NONE);
            return failed.map_or(Reply::Silence, |it| Reply::Close(it.error_code.to_string()));
        }
        let leaders: BTreeSet<_> = partitions.map(|it| it.current_leader.leader_id).collect();
        let hinted = cluster.running_nodes().filter(|(node_id, _)| leaders.contains(node_id));
        let node_endpoints = hinted.map(|(node_id, address)| NodeEndpoint {
            node_id,
            host: address.host.clone(),
            port: address.port.into(),
            rack: None,
        });
        call.answer::<Self>(ProduceResponse {
            node_endpoints: node_endpoints.collect(),
            throttle_time_ms: cluster.throttle_time_ms,
            responses,
        })
    }
}

/// What holds for every batch of a request.
struct Produce<'a> {
    call: &'a Call,
    acks: i16,
    transactional_id: Option<String>,
    injected: Option<ErrorCode>,
}

impl Produce<'_> {
    fn topic(&self, cluster: &mut Cluster, data: TopicProduceData) -> TopicProduceResponse {
        let TopicProduceData { name, topic_id, partition_data } = data;
        let topic = if self.call.header.version > ProduceRequest::LAST_WITH_TOPIC_NAMES {
            cluster.topic_names.get(&topic_id).cloned()
        } else {
            Some(name.clone())
        };
        let responses = partition_data.iter().map(|data| {
            let response = self
                .partition(cluster, topic.as_deref(), data)
                .unwrap_or_else(|refusal| refused(cluster, topic.as_deref(), data.index, refusal));
            PartitionProduceResponse { index: data.index, ..response }
        });
        TopicProduceResponse { name, topic_id, partition_responses: responses.collect() }
    }

    fn partition(
        &self,
        cluster: &mut Cluster,
        topic: Option<&str>,
        data: &PartitionProduceData,
    ) -> Result<PartitionProduceResponse, Refusal> {
        if let Some(code) = self.injected {
            return Err(code.into());
        }
        let topic = topic.ok_or(ErrorCode::UNKNOWN_TOPIC_ID)?;
        let leader_id = cluster.log(topic, data.index)?.leader_id;
        let batch = only_batch(&data.records, self.call.header.version)?;
        if !(-1..=1).contains(&self.acks) {
            return Err(ErrorCode::INVALID_REQUIRED_ACKS.into());
        }
        if leader_id != self.call.node_id {
            return Err(ErrorCode::NOT_LEADER_OR_FOLLOWER.into());
        }
        if batch.header.attributes & BatchHeader::TRANSACTIONAL != 0 {
            self.join_transaction(cluster, topic, data.index, &batch.header)?;
        }
        cluster.append(topic, data.index, &batch, self.call.now_ms)
    }

    /// The coordinator is asked only about the first batch of a transaction in a partition.
    fn join_transaction(
        &self,
        cluster: &mut Cluster,
        topic: &str,
        partition: i32,
        header: &BatchHeader,
    ) -> Result<(), Refusal> {
        let Some(id) = &self.transactional_id else {
            refuse!(TRANSACTIONAL_ID_AUTHORIZATION_FAILED, "the request has no transactional id");
        };
        let producer = Producer { id: header.producer_id, epoch: header.producer_epoch };
        let verifies = !cluster.acts_like_kafka_2_4;
        let producers = &mut cluster.log_mut(topic, partition)?.producers;
        producers.check_epoch(producer)?;
        if producers.is_in_transaction(producer) || !verifies {
            return Ok(());
        }
        let version = self.call.header.version;
        let protocol = Protocol::of(version, ProduceRequest::LAST_FOR_V1);
        producers.note_attempt(header, protocol);
        let participant = Participant::Partition(topic.to_owned(), partition);
        match cluster.coordinator.admit(id, producer, participant, protocol, self.call.now_ms) {
            Err(ErrorCode::TRANSACTION_ABORTABLE) if version < FIRST_WITH_ABORTABLE => {
                refuse!(INVALID_TXN_STATE, "the partition was not added to the transaction")
            }
            Err(code @ ErrorCode::CONCURRENT_TRANSACTIONS) if protocol == Protocol::V2 => {
                Err(code.into())
            }
            // Kafka picks a code that every client retries.
            Err(
                code @ (ErrorCode::CONCURRENT_TRANSACTIONS | ErrorCode::COORDINATOR_NOT_AVAILABLE),
            ) => refuse!(NOT_ENOUGH_REPLICAS, "cannot verify the transaction: {code}"),
            admitted => Ok(admitted?),
        }
    }
}

fn refused(
    cluster: &Cluster,
    topic: Option<&str>,
    partition: i32,
    refusal: Refusal,
) -> PartitionProduceResponse {
    let Refusal { code: error_code, message: error_message, record_errors } = refusal;
    let mut response = PartitionProduceResponse {
        error_code,
        base_offset: -1,
        record_errors,
        error_message,
        ..Default::default()
    };
    match topic.and_then(|topic| cluster.log(topic, partition).ok()) {
        Some(log) if error_code == ErrorCode::NOT_LEADER_OR_FOLLOWER => {
            response.current_leader =
                LeaderIdAndEpoch { leader_id: log.leader_id, leader_epoch: log.leader_epoch };
        }
        Some(log) => response.log_start_offset = log.start_offset(),
        None => {}
    }
    response
}

impl Cluster {
    fn append(
        &mut self,
        topic: &str,
        partition: i32,
        batch: &RecordBatch,
        now_ms: i64,
    ) -> Result<PartitionProduceResponse, Refusal> {
        let config = self.topic(topic)?.config;
        let header = check_batch(batch, &config, now_ms)?;
        let producers = &self.log(topic, partition)?.producers;
        let (base_offset, log_append_time_ms) = match producers
            .check(&header, self.acts_like_kafka_2_4)?
        {
            // Kafka gives this timestamp whatever the topic's timestamp type.
            Some(original) => (original.base_offset, original.max_timestamp),
            None => {
                let store = !self.options.discard_records;
                if store {
                    self.take_memory(footprint(batch.bytes().len()))?;
                }
                let stored = self.log_mut(topic, partition)?.append(header, &batch.body(), store);
                (stored.base_offset, if config.log_append_time { now_ms } else { -1 })
            }
        };
        Ok(PartitionProduceResponse {
            base_offset,
            log_append_time_ms,
            log_start_offset: self.log(topic, partition)?.start_offset(),
            ..Default::default()
        })
    }
}
