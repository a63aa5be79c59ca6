use super::{Call, Cluster, Handle, Reply};
use crate::broker::log::Log;
use crate::wire::messages::*;

impl Handle for ListOffsetsRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let topics = self.topics.into_iter().map(|ListOffsetsTopic { name, partitions }| {
            let partitions = partitions.iter().map(|wanted| list(cluster, call, &name, wanted));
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
) -> ListOffsetsPartitionResponse {
    let ListOffsetsPartition { partition_index, current_leader_epoch, timestamp } = *wanted;
    let mut response = ListOffsetsPartitionResponse { partition_index, ..Default::default() };
    match cluster.readable_log(call, topic, partition_index, current_leader_epoch) {
        Ok(log) => {
            response.leader_epoch = log.leader_epoch;
            (response.offset, response.timestamp) = match timestamp {
                ListOffsetsPartition::EARLIEST => (log.start_offset(), -1),
                ListOffsetsPartition::LATEST => (log.stats.end_offset, -1),
                _ => first_from(log, partition_index, timestamp).unwrap_or((-1, -1)),
            };
        }
        Err(code) => response.error_code = code,
    }
    response
}

/// The offset and timestamp of the first record that is not older than `timestamp`.
fn first_from(log: &Log, partition: i32, timestamp: i64) -> Option<(i64, i64)> {
    let stored = log.batches.iter().find(|batch| batch.header.max_timestamp >= timestamp)?;
    let batch = log.decode(stored, partition).ok()?;
    let record = batch.records().find(|record| record.timestamp >= timestamp)?;
    Some((record.offset, record.timestamp))
}
