use super::{Call, Cluster, Handle, Reply};
use crate::broker::transaction::{Participant, Producer};
use crate::wire::messages::{AddOffsetsToTxnRequest, AddOffsetsToTxnResponse};

const FIRST_WITH_FENCED: i16 = 2;

impl Handle for AddOffsetsToTxnRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let producer = Producer { id: self.producer_id, epoch: self.producer_epoch };
        let (group, coordinator) = (Participant::Group(self.group_id), &mut cluster.coordinator);
        let result = coordinator
            .check_node(call.node_id)
            .and_then(|()| coordinator.add(&self.transactional_id, producer, [group], call.now_ms));
        let error_code = call.code_of(result, FIRST_WITH_FENCED);
        call.answer::<Self>(AddOffsetsToTxnResponse { throttle_time_ms: 0, error_code })
    }
}
