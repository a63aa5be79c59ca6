use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request};

impl Request for OffsetFetchRequest {
    /// Later versions only add the look-up of several groups at once.
    const API: Api = Api { name: "OffsetFetch", key: 9, versions: 1..=7, first_flexible: 6 };
    type Response = OffsetFetchResponse;
}

structures! {
    OffsetFetchRequest {
        group_id: String [0..=7],
        /// `None` asks for every offset of the group.
        topics: Option<Vec<OffsetFetchTopic>> [0..=7],
        require_stable: bool [7..],
    }

    OffsetFetchTopic {
        name: String [0..=7],
        partition_indexes: Vec<i32> [0..=7],
    }

    OffsetFetchResponse {
        throttle_time_ms: i32 [3..],
        topics: Vec<OffsetFetchTopicResponse> [0..=7],
        error_code: ErrorCode [2..=7],
    }

    OffsetFetchTopicResponse {
        name: String [0..=7],
        partitions: Vec<OffsetFetchPartitionResponse> [0..=7],
    }

    OffsetFetchPartitionResponse {
        partition_index: i32 [0..=7],
        committed_offset: i64 [0..=7],
        committed_leader_epoch: i32 [5..=7] = -1,
        metadata: Option<String> [0..=7],
        error_code: ErrorCode [0..=7],
    }
}
