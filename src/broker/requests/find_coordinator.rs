use super::{Call, Cluster, Handle, Reply};
use crate::wire::ErrorCode;
use crate::wire::messages::{FindCoordinatorRequest, FindCoordinatorResponse};

/// Nothing has a coordinator. The request is on offer because librdkafka needs to see it before it
/// will use lz4.
impl Handle for FindCoordinatorRequest {
    fn handle(self, _: &mut Cluster, call: &Call) -> Reply {
        let missing = if self.key_type == 1 { "transactions" } else { "consumer groups" };
        call.answer::<Self>(FindCoordinatorResponse {
            error_code: ErrorCode::UNSUPPORTED_VERSION,
            error_message: Some(format!("franker's in-process broker has no {missing}")),
            node_id: -1,
            port: -1,
            ..Default::default()
        })
    }
}
