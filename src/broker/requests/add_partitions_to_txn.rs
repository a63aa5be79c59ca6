use super::{Call, Cluster, Handle, Reply};
use crate::broker::transaction::{Participant, Producer};
use crate::wire::ErrorCode;
use crate::wire::messages::*;

const FIRST_WITH_FENCED: i16 = 2;

impl Handle for AddPartitionsToTxnRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let code = call.code_of(self.add(cluster, call), FIRST_WITH_FENCED);
        let topics = self.v3_and_below_topics.into_iter().map(|topic| {
            let results = topic.partitions.iter().map(|&partition_index| {
                let log = cluster.log(&topic.name, partition_index);
                let partition_error_code = log.map_or_else(|refusal| refusal.code, |_| code);
                AddPartitionsToTxnPartitionResult { partition_index, partition_error_code }
            });
            let results_by_partition = results.collect();
            AddPartitionsToTxnTopicResult { name: topic.name, results_by_partition }
        });
        call.answer::<Self>(AddPartitionsToTxnResponse {
            throttle_time_ms: 0,
            results_by_topic_v3_and_below: topics.collect(),
        })
    }
}

impl AddPartitionsToTxnRequest {
    /// Adds all the partitions or none.
    fn add(&self, cluster: &mut Cluster, call: &Call) -> Result<(), ErrorCode> {
        let topics = self.v3_and_below_topics.iter();
        let wanted = topics.flat_map(|it| it.partitions.iter().map(|&index| (&it.name, index)));
        if wanted.clone().any(|(topic, index)| cluster.log(topic, index).is_err()) {
            return Err(ErrorCode::OPERATION_NOT_ATTEMPTED);
        }
        cluster.coordinator.check_node(call.node_id)?;
        cluster.coordinator.add(
            &self.v3_and_below_transactional_id,
            Producer { id: self.v3_and_below_producer_id, epoch: self.v3_and_below_producer_epoch },
            wanted.map(|(topic, index)| Participant::Partition(topic.clone(), index)),
            call.now_ms,
        )
    }
}
