use std::collections::{BTreeMap, BTreeSet};

use super::{Call, Cluster, Handle, Reply};
use crate::broker::group::{Group, Key};
use crate::wire::ErrorCode;
use crate::wire::messages::*;

impl Handle for OffsetFetchRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let error_code = cluster.coordinator.check_node(call.node_id).err().unwrap_or_default();
        let empty = Group::default();
        let group = cluster.coordinator.groups.get(&self.group_id);
        let group = group.filter(|_| error_code == ErrorCode::NONE).unwrap_or(&empty);
        let mut wanted = BTreeMap::<&String, BTreeSet<i32>>::new();
        for topic in self.topics.iter().flatten() {
            wanted.entry(&topic.name).or_default().extend(&topic.partition_indexes);
        }
        for (topic, partition) in group.keys().take_while(|_| self.topics.is_none()) {
            wanted.entry(topic).or_default().insert(*partition);
        }
        let topics = wanted.into_iter().map(|(name, partitions)| {
            let mut key = (name.clone(), 0);
            let partitions = partitions.into_iter().map(|partition| {
                key.1 = partition;
                self.look_up(group, &key, error_code)
            });
            OffsetFetchTopicResponse { name: name.clone(), partitions: partitions.collect() }
        });
        let topics = topics.collect();
        call.answer::<Self>(OffsetFetchResponse { throttle_time_ms: 0, topics, error_code })
    }
}

impl OffsetFetchRequest {
    fn look_up(&self, group: &Group, key: &Key, code: ErrorCode) -> OffsetFetchPartitionResponse {
        let unstable = self.require_stable && group.is_pending(key);
        let found = group.committed(key).filter(|_| !unstable);
        OffsetFetchPartitionResponse {
            partition_index: key.1,
            committed_offset: found.map_or(-1, |it| it.committed_offset),
            committed_leader_epoch: found.map_or(-1, |it| it.committed_leader_epoch),
            metadata: Some(found.and_then(|it| it.committed_metadata.clone()).unwrap_or_default()),
            error_code: if unstable { ErrorCode::UNSTABLE_OFFSET_COMMIT } else { code },
        }
    }
}
