use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request};

impl Request for EndTxnRequest {
    const API: Api = Api { name: "EndTxn", key: 26, versions: 0..=5, first_flexible: 3 };
    type Response = EndTxnResponse;
}

impl EndTxnRequest {
    /// Later versions select transaction protocol V2.
    pub const LAST_FOR_V1: i16 = 4;
}

structures! {
    EndTxnRequest {
        transactional_id: String [0..],
        producer_id: i64 [0..],
        producer_epoch: i16 [0..],
        committed: bool [0..],
    }

    EndTxnResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        producer_id: i64 [5..] = -1,
        producer_epoch: i16 [5..] = -1,
    }
}
