//! One file for each request that the broker answers.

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
mod txn_offset_commit;

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use bytes::Bytes;

use super::log::Log;
use super::{Cluster, Reply};
use crate::wire::messages::*;
use crate::wire::{
    Api, DecodeError, Decoder, ErrorCode, Frame, Request, RequestHeader, encode_response,
};

/// Decoding can take many times a request's size. Only Produce has reason to be larger.
const MAX_REQUEST_LEN: usize = 16 << 20;

trait Handle: Request {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply;
}

/// The circumstances of a request.
struct Call {
    node_id: i32,
    now_ms: i64,
    header: RequestHeader,
}

impl Call {
    fn encode<R: Request>(&self, response: &R::Response) -> Frame {
        encode_response::<R>(response, self.header.version, self.header.correlation_id)
    }

    fn answer<R: Request>(&self, response: R::Response) -> Reply {
        Reply::Answer(self.encode::<R>(&response))
    }

    /// The code for a coordinator's answer. Early versions have no PRODUCER_FENCED.
    fn code_of<T>(&self, result: Result<T, ErrorCode>, first_with_fenced: i16) -> ErrorCode {
        match result.err().unwrap_or_default() {
            ErrorCode::PRODUCER_FENCED if self.header.version < first_with_fenced => {
                ErrorCode::INVALID_PRODUCER_EPOCH
            }
            code => code,
        }
    }
}

type Handler = fn(&mut Cluster, &Call, Decoder) -> Result<Reply, DecodeError>;

const fn route<R: Handle>() -> (Api, Handler) {
    (R::API, |cluster, call, body| Ok(call.header.decode_body::<R>(body)?.handle(cluster, call)))
}

static ROUTES: [(Api, Handler); 13] = [
    route::<ProduceRequest>(),
    route::<FetchRequest>(),
    route::<ListOffsetsRequest>(),
    route::<MetadataRequest>(),
    route::<OffsetFetchRequest>(),
    route::<FindCoordinatorRequest>(),
    route::<ApiVersionsRequest>(),
    route::<CreateTopicsRequest>(),
    route::<InitProducerIdRequest>(),
    route::<AddPartitionsToTxnRequest>(),
    route::<AddOffsetsToTxnRequest>(),
    route::<EndTxnRequest>(),
    route::<TxnOffsetCommitRequest>(),
];

pub(super) fn dispatch(
    cluster: &mut Cluster,
    node_id: i32,
    request: Bytes,
    now_ms: i64,
) -> Result<Reply, DecodeError> {
    let (header, body) = RequestHeader::decode(request)?;
    let RequestHeader { api_key, version, .. } = header;
    let call = Call { node_id, now_ms, header };
    if body.remaining() > MAX_REQUEST_LEN && api_key != ProduceRequest::API.key {
        return Ok(Reply::Close(format!("a request has more than {MAX_REQUEST_LEN} bytes")));
    }
    match ROUTES.iter().find(|(api, _)| api.key == api_key) {
        Some((api, handler)) if cluster.versions(api).contains(&version) => {
            handler(cluster, &call, body)
        }
        _ if api_key == ApiVersionsRequest::API.key => Ok(api_versions::too_new(cluster, &call)),
        _ => Ok(Reply::Close(format!("v{version} of request {api_key} is not supported"))),
    }
}

impl Cluster {
    fn versions(&self, api: &Api) -> RangeInclusive<i16> {
        let cap = self.version_caps.get(&api.key).unwrap_or(&i16::MAX);
        *api.versions.start()..=*api.versions.end().min(cap)
    }

    /// A partition that this node may serve to a reader who believes in `leader_epoch`.
    fn readable_log(
        &self,
        call: &Call,
        topic: &str,
        partition: i32,
        leader_epoch: i32,
    ) -> Result<&Log, ErrorCode> {
        let log = self.log(topic, partition).map_err(|refusal| refusal.code)?;
        match leader_epoch.cmp(&log.leader_epoch) {
            Ordering::Less if leader_epoch >= 0 => Err(ErrorCode::FENCED_LEADER_EPOCH),
            Ordering::Greater => Err(ErrorCode::UNKNOWN_LEADER_EPOCH),
            _ if log.leader_id != call.node_id => Err(ErrorCode::NOT_LEADER_OR_FOLLOWER),
            _ => Ok(log),
        }
    }
}
