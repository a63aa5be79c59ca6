//! What the proxy notes of a request and its answer.

use std::time::{Duration, Instant};

use franker::ErrorCode;
use franker::wire::batch::RecordBatch;
use franker::wire::messages::{PartitionProduceData, ProduceResponse};

use super::RuleId;

/// One request. The proxy knows partitions by number alone, so a test writes to one topic.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// Counts the proxy's connections.
    pub connection: usize,
    /// Which API.
    pub api_key: i16,
    /// The version of the request.
    pub version: i16,
    /// The connection's unanswered requests when this one arrived, itself included.
    pub in_flight: usize,
    /// The rule that picked it.
    pub rule: Option<RuleId>,
    /// The topics that a Metadata request names.
    pub topics: Option<Vec<String>>,
    /// The batches of a Produce request.
    pub attempts: Vec<Attempt>,
    /// Whether an EndTxn request asks for a commit.
    pub commits: Option<bool>,
    /// What the broker said to an EndTxn request. The client may not have heard.
    pub end_answer: Option<ErrorCode>,
    /// How long the answer to a Produce request told the client to wait.
    pub throttle: Duration,
    /// When it had been read.
    pub arrived: Instant,
    /// When the proxy had its answer, or had lost it. The client hears after that.
    pub ended: Option<Instant>,
}

/// One batch in one request.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    /// The partition.
    pub partition: i32,
    /// The batch's stamp.
    pub stamp: Stamp,
    /// How many records it holds.
    pub records: i32,
    /// Its bytes.
    pub len: usize,
    /// What the broker, or the proxy in its place, said of it. The client may not have heard.
    pub answer: Option<ErrorCode>,
}

/// What a broker recognises a batch by. All are -1 without idempotence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// The producer's id.
    pub producer_id: i64,
    /// The producer's epoch.
    pub epoch: i16,
    /// The sequence number of the first record.
    pub sequence: i32,
}

impl Exchange {
    /// Whether it has a batch for this partition.
    pub fn writes_to(&self, partition: i32) -> bool {
        self.attempts.iter().any(|attempt| attempt.partition == partition)
    }

    pub(super) fn note_answer(&mut self, response: &ProduceResponse) {
        self.throttle = Duration::from_millis(response.throttle_time_ms as u64);
        for answer in response.responses.iter().flat_map(|topic| &topic.partition_responses) {
            let attempt = self.attempts.iter_mut().find(|it| it.partition == answer.index);
            attempt.expect("an answer is for a batch").answer = Some(answer.error_code);
        }
    }
}

impl Attempt {
    pub(super) fn of(data: &PartitionProduceData) -> Self {
        let batch = RecordBatch::read(&mut data.records.to_bytes()).unwrap();
        let header = batch.header;
        let stamp = Stamp {
            producer_id: header.producer_id,
            epoch: header.producer_epoch,
            sequence: header.base_sequence,
        };
        let (records, len) = (header.record_count, batch.bytes().len());
        Self { partition: data.index, stamp, records, len, answer: None }
    }
}
