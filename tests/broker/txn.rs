//! A transactional producer that sends what it is told to, and keeps to no rule by itself.
#![allow(dead_code, reason = "each test program uses a part")]

use franker::ErrorCode;
use franker::wire::batch::BatchHeader;
use franker::wire::messages::*;

use super::raw::{Client, Draft, only_partition, produce_request};

/// A producer id and an epoch.
pub type Stamp = (i64, i16);

pub struct Txn {
    pub client: Client,
    /// The transactional id, the topic and the consumer group.
    pub name: String,
    pub v2: bool,
    pub timeout_ms: i32,
    pub stamp: Stamp,
}

fn checked<T>(code: ErrorCode, value: T) -> Result<T, ErrorCode> {
    if code == ErrorCode::NONE { Ok(value) } else { Err(code) }
}

impl Txn {
    pub fn new(client: Client, name: &str, version: i16) -> Self {
        let (name, v2) = (name.to_owned(), version == 2);
        Self { client, name, v2, timeout_ms: 60_000, stamp: (-1, -1) }
    }

    /// Acts once under another id and epoch, as a late or repeated request does.
    pub fn stamped<T>(&mut self, stamp: Stamp, act: impl FnOnce(&mut Self) -> T) -> T {
        let own = std::mem::replace(&mut self.stamp, stamp);
        let result = act(self);
        self.stamp = own;
        result
    }

    /// Starts afresh, or bumps if there is a stamp.
    pub fn init(&mut self) -> Result<Stamp, ErrorCode> {
        let request = InitProducerIdRequest {
            transactional_id: Some(self.name.clone()),
            transaction_timeout_ms: self.timeout_ms,
            producer_id: self.stamp.0,
            producer_epoch: self.stamp.1,
        };
        let answer = self.client.call(&request, 5);
        self.stamp = checked(answer.error_code, (answer.producer_id, answer.producer_epoch))?;
        Ok(self.stamp)
    }

    pub fn add_partitions(&mut self, partitions: &[i32]) -> Vec<ErrorCode> {
        let topic =
            AddPartitionsToTxnTopic { name: self.name.clone(), partitions: partitions.to_vec() };
        let request = AddPartitionsToTxnRequest {
            v3_and_below_transactional_id: self.name.clone(),
            v3_and_below_producer_id: self.stamp.0,
            v3_and_below_producer_epoch: self.stamp.1,
            v3_and_below_topics: vec![topic],
        };
        let mut topics = self.client.call(&request, 3).results_by_topic_v3_and_below;
        let mut results = topics.remove(0).results_by_partition;
        results.sort_by_key(|it| it.partition_index);
        results.iter().map(|it| it.partition_error_code).collect()
    }

    /// Adds partition 0 if the protocol asks for that, and writes to it.
    pub fn write(&mut self, sequence: i32, value: &str) -> Result<i64, ErrorCode> {
        if !self.v2 {
            checked(self.add_partitions(&[0])[0], ())?;
        }
        self.produce(sequence, value)
    }

    pub fn produce(&mut self, sequence: i32, value: &str) -> Result<i64, ErrorCode> {
        self.produce_as(if self.v2 { 12 } else { 11 }, BatchHeader::TRANSACTIONAL, sequence, value)
    }

    pub fn produce_as(
        &mut self,
        version: i16,
        attributes: i16,
        sequence: i32,
        value: &str,
    ) -> Result<i64, ErrorCode> {
        let draft = Draft::of(&[value]).stamp(self.stamp.0, self.stamp.1, sequence);
        let mut request = produce_request(0, draft.edit(|it| it.attributes = attributes).bytes());
        request.transactional_id = Some(self.name.clone());
        request.topic_data[0].name = self.name.clone();
        let outcome = only_partition(self.client.call(&request, version));
        checked(outcome.error_code, outcome.base_offset)
    }

    pub fn add_offsets(&mut self) -> Result<(), ErrorCode> {
        let request = AddOffsetsToTxnRequest {
            transactional_id: self.name.clone(),
            producer_id: self.stamp.0,
            producer_epoch: self.stamp.1,
            group_id: self.name.clone(),
        };
        checked(self.client.call(&request, 4).error_code, ())
    }

    /// `member` is a generation and a member id.
    pub fn commit_offset(&mut self, offset: i64, member: (i32, &str)) -> Result<(), ErrorCode> {
        let partition = TxnOffsetCommitPartition { committed_offset: offset, ..Default::default() };
        let request = TxnOffsetCommitRequest {
            transactional_id: self.name.clone(),
            group_id: self.name.clone(),
            producer_id: self.stamp.0,
            producer_epoch: self.stamp.1,
            generation_id_or_member_epoch: member.0,
            member_id: member.1.to_owned(),
            group_instance_id: None,
            topics: vec![TxnOffsetCommitTopic {
                name: self.name.clone(),
                partitions: vec![partition],
            }],
        };
        let answer = self.client.call(&request, if self.v2 { 5 } else { 4 });
        checked(answer.topics[0].partitions[0].error_code, ())
    }

    pub fn fetch_offset(&mut self, require_stable: bool) -> Result<i64, ErrorCode> {
        let topic = OffsetFetchTopic { name: self.name.clone(), partition_indexes: vec![0] };
        let request = OffsetFetchRequest {
            group_id: self.name.clone(),
            topics: Some(vec![topic]),
            require_stable,
        };
        let answer = self.client.call(&request, 7);
        checked(answer.error_code, ())?;
        let partition = &answer.topics[0].partitions[0];
        checked(partition.error_code, partition.committed_offset)
    }

    pub fn send_end(&mut self, committed: bool) {
        let request = EndTxnRequest {
            transactional_id: self.name.clone(),
            producer_id: self.stamp.0,
            producer_epoch: self.stamp.1,
            committed,
        };
        self.client.send(&request, self.end_version());
    }

    /// Returns the stamp for the next transaction.
    pub fn receive_end(&mut self) -> Result<Stamp, ErrorCode> {
        let answer = self.client.receive::<EndTxnRequest>(self.end_version());
        checked(answer.error_code, ())?;
        if self.v2 {
            self.stamp = (answer.producer_id, answer.producer_epoch);
        }
        Ok(self.stamp)
    }

    fn end_version(&self) -> i16 {
        if self.v2 { 5 } else { 4 }
    }

    pub fn commit(&mut self) -> Result<Stamp, ErrorCode> {
        self.send_end(true);
        self.receive_end()
    }

    pub fn abort(&mut self) -> Result<Stamp, ErrorCode> {
        self.send_end(false);
        self.receive_end()
    }

    /// What a `read_committed` consumer is told of partition 0.
    pub fn fetch(&mut self, fetch_offset: i64) -> FetchedPartition {
        let wanted =
            FetchPartition { fetch_offset, partition_max_bytes: 1 << 20, ..Default::default() };
        let topics = vec![FetchTopic { topic: self.name.clone(), partitions: vec![wanted] }];
        let request = FetchRequest { isolation_level: 1, topics, ..Default::default() };
        self.client.call(&request, 12).responses.remove(0).partitions.remove(0)
    }

    pub fn stable_offset(&mut self) -> i64 {
        let latest =
            ListOffsetsPartition { timestamp: ListOffsetsPartition::LATEST, ..Default::default() };
        let topics = vec![ListOffsetsTopic { name: self.name.clone(), partitions: vec![latest] }];
        let request = ListOffsetsRequest { replica_id: -1, isolation_level: 1, topics };
        self.client.call(&request, 6).topics[0].partitions[0].offset
    }
}
