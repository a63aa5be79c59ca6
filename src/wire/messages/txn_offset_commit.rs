use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request};

impl Request for TxnOffsetCommitRequest {
    /// Later versions only replace topic names with ids.
    const API: Api = Api { name: "TxnOffsetCommit", key: 28, versions: 0..=5, first_flexible: 3 };
    type Response = TxnOffsetCommitResponse;
}

impl TxnOffsetCommitRequest {
    pub const FIRST_WITH_MEMBER: i16 = 3;
    /// Later versions select transaction protocol V2.
    pub const LAST_FOR_V1: i16 = 4;
}

structures! {
    TxnOffsetCommitRequest {
        transactional_id: String [0..],
        group_id: String [0..],
        producer_id: i64 [0..],
        producer_epoch: i16 [0..],
        generation_id_or_member_epoch: i32 [3..] = -1,
        member_id: String [3..],
        group_instance_id: Option<String> [3..],
        topics: Vec<TxnOffsetCommitTopic> [0..],
    }

    TxnOffsetCommitTopic {
        name: String [0..=5],
        partitions: Vec<TxnOffsetCommitPartition> [0..],
    }

    TxnOffsetCommitPartition {
        partition_index: i32 [0..],
        committed_offset: i64 [0..],
        committed_leader_epoch: i32 [2..] = -1,
        committed_metadata: Option<String> [0..],
    }

    TxnOffsetCommitResponse {
        throttle_time_ms: i32 [0..],
        topics: Vec<TxnOffsetCommitTopicResult> [0..],
    }

    TxnOffsetCommitTopicResult {
        name: String [0..=5],
        partitions: Vec<TxnOffsetCommitPartitionResult> [0..],
    }

    TxnOffsetCommitPartitionResult {
        partition_index: i32 [0..],
        error_code: ErrorCode [0..],
    }
}
