use super::{Call, Cluster, Handle, Reply};
use crate::broker::log::Log;
use crate::wire::batch::BatchHeader;
use crate::wire::messages::*;

impl Handle for ListOffsetsRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let isolation = self.isolation_level;
        let topics = self.topics.into_iter().map(|ListOffsetsTopic { name, partitions }| {
            let partitions = partitions.iter().map(|it| list(cluster, call, &name, it, isolation));
            ListOffsetsTopicResponse { partitions: partitions.collect(), name }
        });
        call.answer::<Self>(ListOffsetsResponse { throttle_time_ms: 0, topics: topics.collect() })
    }
}

fn list(
    cluster: &Cluster,
    call: &Call,
    topic: &str,
    wanted: &ListOffsetsPartition,
    isolation_level: i8,
) -> ListOffsetsPartitionResponse {
    let ListOffsetsPartition { partition_index, current_leader_epoch, timestamp } = *wanted;
    let mut response = ListOffsetsPartitionResponse { partition_index, ..Default::default() };
    match cluster.readable_log(call, topic, partition_index, current_leader_epoch) {
        Ok(log) => {
            response.leader_epoch = log.leader_epoch;
            let end = log.end_for(isolation_level);
            (response.offset, response.timestamp) = match timestamp {
                ListOffsetsPartition::EARLIEST => (log.start_offset(), -1),
                ListOffsetsPartition::LATEST => (end, -1),
                _ => first_from(log, partition_index, timestamp)
                    .filter(|&(offset, _)| offset < end)
                    .unwrap_or((-1, -1)),
            };
        }
        Err(code) => response.error_code = code,
    }
    response
}

/// The offset and timestamp of the first record that is not older than `timestamp`.
fn first_from(log: &Log, partition: i32, timestamp: i64) -> Option<(i64, i64)> {
    let stored = log.batches.iter().find(|batch| batch.header.max_timestamp >= timestamp)?;
    if stored.header.attributes & BatchHeader::CONTROL != 0 {
        return Some((stored.header.base_offset, stored.header.max_timestamp));
    }
    let batch = log.decode(stored, partition).ok()?;
    let record = batch.records().find(|record| record.timestamp >= timestamp)?;
    Some((record.offset, record.timestamp))
}
