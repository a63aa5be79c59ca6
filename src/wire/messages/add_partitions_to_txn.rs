use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request};

impl Request for AddPartitionsToTxnRequest {
    /// Later versions are for brokers alone.
    const API: Api =
        Api { name: "AddPartitionsToTxn", key: 24, versions: 0..=3, first_flexible: 3 };
    type Response = AddPartitionsToTxnResponse;
}

structures! {
    AddPartitionsToTxnRequest {
        v3_and_below_transactional_id: String [0..=3],
        v3_and_below_producer_id: i64 [0..=3],
        v3_and_below_producer_epoch: i16 [0..=3],
        v3_and_below_topics: Vec<AddPartitionsToTxnTopic> [0..=3],
    }

    AddPartitionsToTxnTopic {
        name: String [0..],
        partitions: Vec<i32> [0..],
    }

    AddPartitionsToTxnResponse {
        throttle_time_ms: i32 [0..],
        results_by_topic_v3_and_below: Vec<AddPartitionsToTxnTopicResult> [0..=3],
    }

    AddPartitionsToTxnTopicResult {
        name: String [0..],
        results_by_partition: Vec<AddPartitionsToTxnPartitionResult> [0..],
    }

    AddPartitionsToTxnPartitionResult {
        partition_index: i32 [0..],
        partition_error_code: ErrorCode [0..],
    }
}
