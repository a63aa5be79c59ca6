use super::{Call, Cluster, Handle, Reply};
use crate::wire::ErrorCode;
use crate::wire::messages::{FindCoordinatorRequest, FindCoordinatorResponse};

impl Handle for FindCoordinatorRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let refusal = |error_code| FindCoordinatorResponse {
            error_code,
            node_id: -1,
            port: -1,
            ..Default::default()
        };
        call.answer::<Self>(match cluster.coordinator() {
            _ if !(0..=1).contains(&self.key_type) => refusal(ErrorCode::INVALID_REQUEST),
            None => refusal(ErrorCode::COORDINATOR_NOT_AVAILABLE),
            Some(node_id) => {
                let address = &cluster.nodes[&node_id].address;
                let (host, port) = (address.host.clone(), address.port.into());
                FindCoordinatorResponse { node_id, host, port, ..Default::default() }
            }
        })
    }
}
