use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request};

impl Request for AddOffsetsToTxnRequest {
    const API: Api = Api { name: "AddOffsetsToTxn", key: 25, versions: 0..=4, first_flexible: 3 };
    type Response = AddOffsetsToTxnResponse;
}

structures! {
    AddOffsetsToTxnRequest {
        transactional_id: String [0..],
        producer_id: i64 [0..],
        producer_epoch: i16 [0..],
        group_id: String [0..],
    }

    AddOffsetsToTxnResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
    }
}
