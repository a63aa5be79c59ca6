use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request};

impl Request for ListOffsetsRequest {
    const API: Api = Api { name: "ListOffsets", key: 2, versions: 1..=6, first_flexible: 6 };
    type Response = ListOffsetsResponse;
}

impl ListOffsetsPartition {
    /// The timestamp that asks for the offset after the last record.
    pub const LATEST: i64 = -1;
    /// The timestamp that asks for the offset of the first record.
    pub const EARLIEST: i64 = -2;
}

structures! {
    ListOffsetsRequest {
        /// A client sends -1.
        replica_id: i32 [0..],
        isolation_level: i8 [2..],
        topics: Vec<ListOffsetsTopic> [0..],
    }

    ListOffsetsTopic {
        name: String [0..],
        partitions: Vec<ListOffsetsPartition> [0..],
    }

    ListOffsetsPartition {
        partition_index: i32 [0..],
        current_leader_epoch: i32 [4..] = -1,
        timestamp: i64 [0..],
    }

    ListOffsetsResponse {
        throttle_time_ms: i32 [2..],
        topics: Vec<ListOffsetsTopicResponse> [0..],
    }

    ListOffsetsTopicResponse {
        name: String [0..],
        partitions: Vec<ListOffsetsPartitionResponse> [0..],
    }

    ListOffsetsPartitionResponse {
        partition_index: i32 [0..],
        error_code: ErrorCode [0..],
        timestamp: i64 [1..] = -1,
        offset: i64 [1..] = -1,
        leader_epoch: i32 [4..] = -1,
    }
}
