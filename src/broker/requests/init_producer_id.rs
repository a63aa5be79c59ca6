use super::{Call, Cluster, Handle, Reply};
use crate::wire::ErrorCode;
use crate::wire::messages::{InitProducerIdRequest, InitProducerIdResponse};

impl Handle for InitProducerIdRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let mut response = InitProducerIdResponse::default();
        if self.transactional_id.is_some() {
            response.error_code = ErrorCode::UNSUPPORTED_VERSION;
            response.producer_epoch = -1;
        } else {
            // Without a transactional id there is no bump: every request gets a new id.
            response.producer_id = cluster.next_producer_id;
            cluster.next_producer_id += 1;
        }
        call.answer::<Self>(response)
    }
}
