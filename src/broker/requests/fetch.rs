use super::{Call, Cluster, Handle, Reply};
use crate::broker::log::{Log, READ_COMMITTED};
use crate::reader::aborted::offset_after;
use crate::wire::messages::*;
use crate::wire::{ErrorCode, Records};

/// A broker's default `fetch.max.bytes`.
const MAX_BYTES: i32 = 55 << 20;
/// A waiting fetch keeps its connection open, even if the client has gone.
const MAX_WAIT_MS: i32 = 60_000;

/// Session id 0 in the answer tells a client that there are no fetch sessions.
impl Handle for FetchRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let mut fetch = Fetch {
            isolation_level: self.isolation_level,
            room: self.max_bytes.clamp(0, MAX_BYTES) as usize,
            taken: 0,
            failed: false,
        };
        let responses = self.topics.into_iter().map(|FetchTopic { topic, partitions }| {
            let partitions = partitions.iter().map(|wanted| {
                let FetchPartition { partition, current_leader_epoch: epoch, .. } = *wanted;
                fetch.partition(cluster.readable_log(call, &topic, partition, epoch), wanted)
            });
            FetchableTopicResponse { partitions: partitions.collect(), topic }
        });
        let response = FetchResponse { responses: responses.collect(), ..Default::default() };
        let answer = call.encode::<Self>(&response);
        if fetch.failed || fetch.taken >= self.min_bytes.max(0) as usize || self.max_wait_ms <= 0 {
            return Reply::Answer(answer);
        }
        Reply::Wait { max_wait_ms: self.max_wait_ms.min(MAX_WAIT_MS) as u32, answer }
    }
}

/// The answer so far.
struct Fetch {
    isolation_level: i8,
    room: usize,
    taken: usize,
    failed: bool,
}

impl Fetch {
    fn partition(
        &mut self,
        log: Result<&Log, ErrorCode>,
        wanted: &FetchPartition,
    ) -> FetchedPartition {
        let partition_index = wanted.partition;
        match log.and_then(|log| Ok((log, self.take(log, wanted)?))) {
            Ok((log, (records, end))) => FetchedPartition {
                partition_index,
                high_watermark: log.stats.end_offset,
                last_stable_offset: log.stable_offset(),
                log_start_offset: log.start_offset(),
                aborted_transactions: (self.isolation_level == READ_COMMITTED)
                    .then(|| log.aborted_in(wanted.fetch_offset..end)),
                records,
                ..Default::default()
            },
            Err(error_code) => {
                self.failed = true;
                let high_watermark = -1;
                FetchedPartition {
                    partition_index,
                    error_code,
                    high_watermark,
                    ..Default::default()
                }
            }
        }
    }

    /// As in Kafka, the answer's first batch is whole whatever the limits, and a later one that
    /// does not fit is cut off. Also returns the offset after the last batch.
    fn take(&mut self, log: &Log, wanted: &FetchPartition) -> Result<(Records, i64), ErrorCode> {
        if !(log.start_offset()..=log.stats.end_offset).contains(&wanted.fetch_offset) {
            return Err(ErrorCode::OFFSET_OUT_OF_RANGE);
        }
        let mut room = self.room.min(wanted.partition_max_bytes.max(0) as usize);
        let (mut chunks, mut end) = (Vec::new(), wanted.fetch_offset);
        let limit = log.end_for(self.isolation_level);
        for batch in log.batches_from(end).iter().take_while(|it| it.header.base_offset < limit) {
            let whole = batch.bytes().len();
            let len = if self.taken == 0 { whole } else { whole.min(room) };
            if len == 0 || (len < whole && chunks.is_empty()) {
                break;
            }
            chunks.push(batch.bytes().slice(..len));
            end = offset_after(batch);
            room = room.saturating_sub(len);
            self.room = self.room.saturating_sub(len);
            self.taken += len;
        }
        Ok((Records(chunks), end))
    }
}
