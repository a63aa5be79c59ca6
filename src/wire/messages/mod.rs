//! One table for each request and its response.

mod add_offsets_to_txn;
mod add_partitions_to_txn;
mod api_versions;
mod create_topics;
mod end_txn;
mod fetch;
mod find_coordinator;
mod init_producer_id;
mod list_offsets;
mod metadata;
mod offset_fetch;
mod produce;
mod sasl_authenticate;
mod sasl_handshake;
mod txn_offset_commit;

pub use add_offsets_to_txn::*;
pub use add_partitions_to_txn::*;
pub use api_versions::*;
pub use create_topics::*;
pub use end_txn::*;
pub use fetch::*;
pub use find_coordinator::*;
pub use init_producer_id::*;
pub use list_offsets::*;
pub use metadata::*;
pub use offset_fetch::*;
pub use produce::*;
pub use sasl_authenticate::*;
pub use sasl_handshake::*;
pub use txn_offset_commit::*;

use super::{Api, Field, Request, Type};

/// Every table: the API, its request and its response.
pub fn tables() -> Vec<(Api, Type, Type)> {
    fn table<R: Request>() -> (Api, Type, Type) {
        (R::API, R::describe(), R::Response::describe())
    }
    vec![
        table::<ProduceRequest>(),
        table::<FetchRequest>(),
        table::<ListOffsetsRequest>(),
        table::<MetadataRequest>(),
        table::<OffsetFetchRequest>(),
        table::<FindCoordinatorRequest>(),
        table::<SaslHandshakeRequest>(),
        table::<SaslAuthenticateRequest>(),
        table::<ApiVersionsRequest>(),
        table::<CreateTopicsRequest>(),
        table::<InitProducerIdRequest>(),
        table::<AddOffsetsToTxnRequest>(),
        table::<AddPartitionsToTxnRequest>(),
        table::<EndTxnRequest>(),
        table::<TxnOffsetCommitRequest>(),
    ]
}
