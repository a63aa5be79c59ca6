use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request};

impl Request for InitProducerIdRequest {
    const API: Api = Api { name: "InitProducerId", key: 22, versions: 0..=5, first_flexible: 2 };
    type Response = InitProducerIdResponse;
}

impl InitProducerIdRequest {
    /// From here on a producer can ask for its next epoch without fencing a newer producer.
    pub const FIRST_WITH_BUMP: i16 = 3;
}

structures! {
    InitProducerIdRequest {
        transactional_id: Option<String> [0..],
        transaction_timeout_ms: i32 [0..],
        producer_id: i64 [3..] = -1,
        producer_epoch: i16 [3..] = -1,
    }

    InitProducerIdResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        producer_id: i64 [0..] = -1,
        producer_epoch: i16 [0..],
    }
}
