use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request};

impl Request for FindCoordinatorRequest {
    /// Later versions only add the look-up of several keys at once.
    const API: Api = Api { name: "FindCoordinator", key: 10, versions: 0..=3, first_flexible: 3 };
    type Response = FindCoordinatorResponse;
}

structures! {
    FindCoordinatorRequest {
        key: String [0..=3],
        /// 0 for a consumer group, 1 for a transactional id.
        key_type: i8 [1..],
    }

    FindCoordinatorResponse {
        throttle_time_ms: i32 [1..],
        error_code: ErrorCode [0..=3],
        error_message: Option<String> [1..=3],
        node_id: i32 [0..=3],
        host: String [0..=3],
        port: i32 [0..=3],
    }
}
