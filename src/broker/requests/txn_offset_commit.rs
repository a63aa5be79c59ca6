use super::{Call, Cluster, Handle, Reply};
use crate::broker::transaction::{Participant, Producer, Protocol};
use crate::wire::ErrorCode;
use crate::wire::messages::*;

/// A broker's default `offset.metadata.max.bytes`.
const MAX_METADATA_LEN: usize = 4096;
const FIRST_WITH_ABORTABLE: i16 = 4;

impl Handle for TxnOffsetCommitRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let admitted = self.admit(cluster, call);
        let topics = self.topics.iter().map(|TxnOffsetCommitTopic { name, partitions }| {
            let results = partitions.iter().map(|offset| TxnOffsetCommitPartitionResult {
                partition_index: offset.partition_index,
                error_code: self.stage(cluster, admitted, name, offset).err().unwrap_or_default(),
            });
            TxnOffsetCommitTopicResult { name: name.clone(), partitions: results.collect() }
        });
        let topics = topics.collect();
        call.answer::<Self>(TxnOffsetCommitResponse { throttle_time_ms: 0, topics })
    }
}

impl TxnOffsetCommitRequest {
    fn admit(&self, cluster: &mut Cluster, call: &Call) -> Result<Producer, ErrorCode> {
        let (coordinator, version) = (&mut cluster.coordinator, call.header.version);
        if self.group_id.is_empty() {
            return Err(ErrorCode::INVALID_GROUP_ID);
        }
        coordinator.check_node(call.node_id)?;
        let producer = Producer { id: self.producer_id, epoch: self.producer_epoch };
        let group = Participant::Group(self.group_id.clone());
        let protocol = Protocol::of(version, Self::LAST_FOR_V1);
        match coordinator.admit(&self.transactional_id, producer, group, protocol, call.now_ms) {
            Err(ErrorCode::TRANSACTION_ABORTABLE) if version < FIRST_WITH_ABORTABLE => {
                return Err(ErrorCode::INVALID_TXN_STATE);
            }
            admitted => admitted?,
        }
        // Whoever claims to be a member is not one.
        if self.generation_id_or_member_epoch < 0 {
            Ok(producer)
        } else if coordinator.groups.contains_key(&self.group_id) {
            Err(ErrorCode::UNKNOWN_MEMBER_ID)
        } else {
            Err(ErrorCode::ILLEGAL_GENERATION)
        }
    }

    fn stage(
        &self,
        cluster: &mut Cluster,
        admitted: Result<Producer, ErrorCode>,
        topic: &str,
        offset: &TxnOffsetCommitPartition,
    ) -> Result<(), ErrorCode> {
        cluster.log(topic, offset.partition_index).map_err(|refusal| refusal.code)?;
        let producer = admitted?;
        if offset.committed_metadata.as_ref().is_some_and(|text| text.len() > MAX_METADATA_LEN) {
            return Err(ErrorCode::OFFSET_METADATA_TOO_LARGE);
        }
        let group = cluster.coordinator.groups.entry(self.group_id.clone()).or_default();
        group.stage(producer, topic, offset.clone());
        Ok(())
    }
}
