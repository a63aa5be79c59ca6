use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request, Uuid};

impl Request for CreateTopicsRequest {
    const API: Api = Api { name: "CreateTopics", key: 19, versions: 2..=7, first_flexible: 5 };
    type Response = CreateTopicsResponse;
}

structures! {
    CreateTopicsRequest {
        topics: Vec<CreatableTopic> [0..],
        timeout_ms: i32 [0..] = 60_000,
        validate_only: bool [1..],
    }

    CreatableTopic {
        name: String [0..],
        /// From v4, -1 here or as the replication factor asks for the broker's default.
        num_partitions: i32 [0..],
        replication_factor: i16 [0..],
        assignments: Vec<CreatableReplicaAssignment> [0..],
        configs: Vec<CreatableTopicConfig> [0..],
    }

    CreatableReplicaAssignment {
        partition_index: i32 [0..],
        broker_ids: Vec<i32> [0..],
    }

    CreatableTopicConfig {
        name: String [0..],
        value: Option<String> [0..],
    }

    CreateTopicsResponse {
        throttle_time_ms: i32 [2..],
        topics: Vec<CreatableTopicResult> [0..],
    }

    CreatableTopicResult {
        name: String [0..],
        topic_id: Uuid [7..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [1..],
        num_partitions: i32 [5..] = -1,
        replication_factor: i16 [5..] = -1,
        configs: Option<Vec<CreatedTopicConfig>> [5..],
    }

    CreatedTopicConfig {
        name: String [5..],
        value: Option<String> [5..],
        read_only: bool [5..],
        config_source: i8 [5..] = -1,
        is_sensitive: bool [5..],
    }
}
