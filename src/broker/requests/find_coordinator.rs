use super::{Call, Cluster, Handle, Reply};
use crate::wire::messages::{FindCoordinatorRequest, FindCoordinatorResponse};
use crate::wire::{ErrorCode, Request};

const GROUP: i8 = 0;

/// Nothing has a coordinator. The request is on offer because librdkafka needs to see it before it
/// will use lz4.
impl Handle for FindCoordinatorRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        // Java's consumer, unlike librdkafka, uses the flexible versions and hides the message
        // below. Given a coordinator, it names the group request that is not on offer.
        if self.key_type == GROUP && Self::API.is_flexible(call.header.version) {
            let address = &cluster.nodes[&call.node_id].address;
            return call.answer::<Self>(FindCoordinatorResponse {
                node_id: call.node_id,
                host: address.host.clone(),
                port: address.port.into(),
                ..Default::default()
            });
        }
        let missing = if self.key_type == GROUP { "consumer groups" } else { "transactions" };
        call.answer::<Self>(FindCoordinatorResponse {
            error_code: ErrorCode::UNSUPPORTED_VERSION,
            error_message: Some(format!("franker's in-process broker has no {missing}")),
            node_id: -1,
            port: -1,
            ..Default::default()
        })
    }
}
