use super::{Call, Cluster, Handle, Reply};
use crate::broker::transaction::{Marker, Producer, Protocol};
use crate::wire::messages::{EndTxnRequest, EndTxnResponse};
use crate::wire::{ErrorCode, Request};

const FIRST_WITH_FENCED: i16 = 2;

impl Handle for EndTxnRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let result = self.end(cluster, call);
        let Producer { id: producer_id, epoch: producer_epoch } = result.unwrap_or(Producer::NONE);
        let error_code = call.code_of(result, FIRST_WITH_FENCED);
        let response =
            EndTxnResponse { error_code, producer_id, producer_epoch, throttle_time_ms: 0 };
        call.answer::<Self>(response)
    }
}

impl EndTxnRequest {
    fn end(&self, cluster: &mut Cluster, call: &Call) -> Result<Producer, ErrorCode> {
        if let Some(code) = cluster.next_injected_error(&Self::API) {
            return Err(code);
        }
        cluster.coordinator.check_node(call.node_id)?;
        let producer = Producer { id: self.producer_id, epoch: self.producer_epoch };
        let wanted = Marker { producer, commit: self.committed };
        let protocol = Protocol::of(call.header.version, Self::LAST_FOR_V1);
        cluster.end_transaction(&self.transactional_id, wanted, protocol, call.now_ms)
    }
}
