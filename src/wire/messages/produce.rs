use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Records, Request, Uuid};

impl Request for ProduceRequest {
    const API: Api = Api { name: "Produce", key: 0, versions: 3..=13, first_flexible: 9 };
    type Response = ProduceResponse;
}

impl ProduceRequest {
    pub const FIRST_WITH_ZSTD: i16 = 7;
    /// Later versions select transaction protocol V2.
    pub const LAST_FOR_V1: i16 = 11;
    /// Later versions name topics by id alone.
    pub const LAST_WITH_TOPIC_NAMES: i16 = 12;
}

structures! {
    ProduceRequest {
        transactional_id: Option<String> [3..],
        acks: i16 [0..],
        timeout_ms: i32 [0..],
        topic_data: Vec<TopicProduceData> [0..],
    }

    TopicProduceData {
        name: String [0..=12],
        topic_id: Uuid [13..],
        partition_data: Vec<PartitionProduceData> [0..],
    }

    PartitionProduceData {
        index: i32 [0..],
        records: Records [0..],
    }

    ProduceResponse {
        responses: Vec<TopicProduceResponse> [0..],
        throttle_time_ms: i32 [1..],
        node_endpoints: Vec<NodeEndpoint> [10..] tag 0,
    }

    TopicProduceResponse {
        name: String [0..=12],
        topic_id: Uuid [13..],
        partition_responses: Vec<PartitionProduceResponse> [0..],
    }

    PartitionProduceResponse {
        index: i32 [0..],
        error_code: ErrorCode [0..],
        base_offset: i64 [0..],
        log_append_time_ms: i64 [2..] = -1,
        log_start_offset: i64 [5..] = -1,
        record_errors: Vec<RecordError> [8..],
        error_message: Option<String> [8..],
        current_leader: LeaderIdAndEpoch [10..] tag 0,
    }

    RecordError {
        batch_index: i32 [8..],
        batch_index_error_message: Option<String> [8..],
    }

    LeaderIdAndEpoch {
        leader_id: i32 [10..] = -1,
        leader_epoch: i32 [10..] = -1,
    }

    NodeEndpoint {
        node_id: i32 [10..],
        host: String [10..],
        port: i32 [10..],
        rack: Option<String> [10..],
    }
}
