use super::{Call, Cluster, Handle, Reply};
use crate::broker::transaction::Producer;
use crate::wire::messages::{InitProducerIdRequest, InitProducerIdResponse};
use crate::wire::{ErrorCode, Request};

const FIRST_WITH_FENCED: i16 = 4;

impl Handle for InitProducerIdRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let result = self.init(cluster, call);
        let Producer { id: producer_id, epoch: producer_epoch } = result.unwrap_or(Producer::NONE);
        call.answer::<Self>(InitProducerIdResponse {
            throttle_time_ms: 0,
            error_code: call.code_of(result, FIRST_WITH_FENCED),
            producer_id,
            producer_epoch,
        })
    }
}

impl InitProducerIdRequest {
    fn init(&self, cluster: &mut Cluster, call: &Call) -> Result<Producer, ErrorCode> {
        cluster.next_injected_error(&Self::API).map_or(Ok(()), Err)?;
        let asker = match (self.producer_id, self.producer_epoch) {
            (-1, -1) => None,
            (-1, _) | (_, -1) => return Err(ErrorCode::INVALID_REQUEST),
            (id, epoch) => Some(Producer { id, epoch }),
        };
        // Without a transactional id there is no bump: every request gets a new id.
        let Some(id) = &self.transactional_id else { return Ok(cluster.new_producer(0)) };
        cluster.coordinator.check_node(call.node_id)?;
        cluster.init_transactions(id, self.transaction_timeout_ms, asker, call.now_ms)
    }
}
