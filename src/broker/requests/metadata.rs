use std::collections::BTreeSet;

use super::{Call, Cluster, Handle, Reply};
use crate::broker::log::{Log, NO_LEADER};
use crate::broker::topic::TopicConfig;
use crate::wire::ErrorCode;
use crate::wire::messages::*;

impl Handle for MetadataRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let may_create = self.allow_auto_topic_creation && cluster.options.auto_create_topics;
        let topics = match self.topics {
            None => cluster.topics().map(|name| describe(cluster, name)).collect(),
            Some(mut wanted) => {
                let mut seen = BTreeSet::new();
                for topic in &mut wanted {
                    let by_id = || cluster.topic_names.get(&topic.topic_id).cloned();
                    topic.name = topic.name.take().filter(|name| !name.is_empty()).or_else(by_id);
                }
                wanted.retain(|topic| seen.insert(topic.name.clone().ok_or(topic.topic_id)));
                wanted.into_iter().map(|topic| look_up(cluster, topic, may_create)).collect()
            }
        };
        let brokers = cluster.running_nodes().map(|(node_id, address)| MetadataBroker {
            node_id,
            host: address.host.clone(),
            port: address.port.into(),
            rack: None,
        });
        call.answer::<Self>(MetadataResponse {
            brokers: brokers.collect(),
            cluster_id: Some(Cluster::ID.to_owned()),
            controller_id: cluster.controller_id(),
            topics,
            ..Default::default()
        })
    }
}

impl Cluster {
    pub(super) fn controller_id(&self) -> i32 {
        self.running_nodes().next().map_or(-1, |(node_id, _)| node_id)
    }
}

fn look_up(cluster: &mut Cluster, wanted: MetadataRequestTopic, may_create: bool) -> MetadataTopic {
    let MetadataRequestTopic { topic_id, name } = wanted;
    let partitions = cluster.options.partitions;
    let Some(name) = name else {
        let (error_code, name) = if topic_id == Default::default() {
            (ErrorCode::INVALID_TOPIC_EXCEPTION, Some(String::new()))
        } else {
            (ErrorCode::UNKNOWN_TOPIC_ID, None)
        };
        return MetadataTopic { error_code, name, topic_id, ..Default::default() };
    };
    let error_code = match cluster.check_new_topic(&name, partitions).map_err(|no| no.code) {
        Ok(()) if may_create => {
            cluster.insert_topic(&name, partitions, TopicConfig::default());
            return describe(cluster, &name);
        }
        Err(ErrorCode::TOPIC_ALREADY_EXISTS) => return describe(cluster, &name),
        Err(code) if may_create || code == ErrorCode::INVALID_TOPIC_EXCEPTION => code,
        _ => ErrorCode::UNKNOWN_TOPIC_OR_PARTITION,
    };
    MetadataTopic { error_code, name: Some(name), ..Default::default() }
}

fn describe(cluster: &Cluster, name: &str) -> MetadataTopic {
    let topic = &cluster.topics[name];
    let partitions = (0..).zip(&topic.partitions);
    MetadataTopic {
        name: Some(name.to_owned()),
        topic_id: topic.id,
        partitions: partitions
            .map(|(index, log)| describe_partition(cluster, index, log))
            .collect(),
        ..Default::default()
    }
}

fn describe_partition(cluster: &Cluster, partition_index: i32, log: &Log) -> MetadataPartition {
    let replica_nodes: Vec<_> = cluster.nodes.keys().copied().collect();
    let (isr_nodes, offline_replicas) =
        replica_nodes.iter().partition(|&&node_id| cluster.is_running(node_id));
    let leaderless = log.leader_id == NO_LEADER;
    MetadataPartition {
        error_code: if leaderless { ErrorCode::LEADER_NOT_AVAILABLE } else { ErrorCode::NONE },
        partition_index,
        leader_id: log.leader_id,
        leader_epoch: log.leader_epoch,
        replica_nodes,
        isr_nodes,
        offline_replicas,
    }
}
