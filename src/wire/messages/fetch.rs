use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Records, Request};

impl Request for FetchRequest {
    /// Later versions name topics by id alone.
    const API: Api = Api { name: "Fetch", key: 1, versions: 4..=12, first_flexible: 12 };
    type Response = FetchResponse;
}

structures! {
    FetchRequest {
        replica_id: i32 [0..=14] = -1,
        max_wait_ms: i32 [0..],
        min_bytes: i32 [0..],
        max_bytes: i32 [3..] = i32::MAX,
        isolation_level: i8 [4..],
        session_id: i32 [7..],
        session_epoch: i32 [7..] = -1,
        topics: Vec<FetchTopic> [0..],
        forgotten_topics_data: Vec<ForgottenTopic> [7..],
        rack_id: String [11..],
    }

    FetchTopic {
        topic: String [0..=12],
        partitions: Vec<FetchPartition> [0..],
    }

    FetchPartition {
        partition: i32 [0..],
        current_leader_epoch: i32 [9..] = -1,
        fetch_offset: i64 [0..],
        last_fetched_epoch: i32 [12..] = -1,
        log_start_offset: i64 [5..] = -1,
        partition_max_bytes: i32 [0..],
    }

    ForgottenTopic {
        topic: String [7..=12],
        partitions: Vec<i32> [7..],
    }

    FetchResponse {
        throttle_time_ms: i32 [1..],
        error_code: ErrorCode [7..],
        session_id: i32 [7..],
        responses: Vec<FetchableTopicResponse> [0..],
    }

    FetchableTopicResponse {
        topic: String [0..=12],
        partitions: Vec<FetchedPartition> [0..],
    }

    FetchedPartition {
        partition_index: i32 [0..],
        error_code: ErrorCode [0..],
        high_watermark: i64 [0..],
        last_stable_offset: i64 [4..] = -1,
        log_start_offset: i64 [5..] = -1,
        aborted_transactions: Option<Vec<AbortedTransaction>> [4..],
        preferred_read_replica: i32 [11..] = -1,
        records: Records [0..],
    }

    AbortedTransaction {
        producer_id: i64 [4..],
        first_offset: i64 [4..],
    }
}
