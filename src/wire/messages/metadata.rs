use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request, Uuid};

impl Request for MetadataRequest {
    const API: Api = Api { name: "Metadata", key: 3, versions: 1..=13, first_flexible: 9 };
    type Response = MetadataResponse;
}

structures! {
    MetadataRequest {
        /// Null asks for every topic.
        topics: Option<Vec<MetadataRequestTopic>> [0..],
        allow_auto_topic_creation: bool [4..] = true,
        include_cluster_authorized_operations: bool [8..=10],
        include_topic_authorized_operations: bool [8..],
    }

    MetadataRequestTopic {
        topic_id: Uuid [10..],
        name: Option<String> [0..],
    }

    MetadataResponse {
        throttle_time_ms: i32 [3..],
        brokers: Vec<MetadataBroker> [0..],
        cluster_id: Option<String> [2..],
        controller_id: i32 [1..] = -1,
        topics: Vec<MetadataTopic> [0..],
        cluster_authorized_operations: i32 [8..=10] = i32::MIN,
        error_code: ErrorCode [13..],
    }

    MetadataBroker {
        node_id: i32 [0..],
        host: String [0..],
        port: i32 [0..],
        rack: Option<String> [1..],
    }

    MetadataTopic {
        error_code: ErrorCode [0..],
        name: Option<String> [0..],
        topic_id: Uuid [10..],
        is_internal: bool [1..],
        partitions: Vec<MetadataPartition> [0..],
        topic_authorized_operations: i32 [8..] = i32::MIN,
    }

    MetadataPartition {
        error_code: ErrorCode [0..],
        partition_index: i32 [0..],
        leader_id: i32 [0..],
        leader_epoch: i32 [7..] = -1,
        replica_nodes: Vec<i32> [0..],
        isr_nodes: Vec<i32> [0..],
        offline_replicas: Vec<i32> [5..],
    }
}

impl MetadataRequest {
    pub fn for_topics<'a>(names: impl IntoIterator<Item = &'a str>, allow_creation: bool) -> Self {
        let topic =
            |name: &str| MetadataRequestTopic { name: Some(name.into()), ..Default::default() };
        Self {
            topics: Some(names.into_iter().map(topic).collect()),
            allow_auto_topic_creation: allow_creation,
            ..Default::default()
        }
    }
}
