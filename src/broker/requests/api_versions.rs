use super::{Call, Cluster, Handle, ROUTES, Reply};
use crate::wire::messages::*;
use crate::wire::{Api, ErrorCode, Request, encode_response};

impl Handle for ApiVersionsRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let error_code = self.check(call).err().unwrap_or_default();
        let apis = ROUTES.iter().filter(|_| error_code == ErrorCode::NONE);
        let api_keys = apis.map(|(api, _)| offer(cluster, api)).collect();
        let mut response = ApiVersionsResponse { error_code, api_keys, ..Default::default() };
        if error_code == ErrorCode::NONE && !cluster.acts_like_kafka_2_4 {
            response.finalized_features_epoch = cluster.features_epoch;
            response.finalized_features = vec![FinalizedFeature {
                name: ApiVersionsResponse::TRANSACTION_VERSION.to_owned(),
                max_version_level: cluster.options.transaction_version,
                min_version_level: cluster.options.transaction_version,
            }];
        }
        call.answer::<Self>(response)
    }
}

impl ApiVersionsRequest {
    fn check(&self, call: &Call) -> Result<(), ErrorCode> {
        let software = [&self.client_software_name, &self.client_software_version];
        if call.header.version >= 3 && !software.into_iter().all(|word| is_legal(word)) {
            return Err(ErrorCode::INVALID_REQUEST);
        }
        match (self.cluster_id.as_deref(), self.node_id) {
            (None, -1) => Ok(()),
            (None, _) | (_, -1) => Err(ErrorCode::INVALID_REQUEST),
            (Some(Cluster::ID), node_id) if node_id == call.node_id => Ok(()),
            _ => Err(ErrorCode::REBOOTSTRAP_REQUIRED),
        }
    }
}

fn is_legal(word: &str) -> bool {
    let plain = |char: char| char.is_ascii_alphanumeric();
    word.starts_with(plain)
        && word.ends_with(plain)
        && word.chars().all(|char| plain(char) || char == '-' || char == '.')
}

fn offer(cluster: &Cluster, api: &Api) -> ApiVersion {
    let (mut min_version, max_version) = cluster.versions(api).into_inner();
    // As Kafka 4 does: librdkafka will not compress unless Produce v0 is on offer.
    if *api == ProduceRequest::API {
        min_version = 0;
    }
    ApiVersion { api_key: api.key, min_version, max_version }
}

/// The refusal has the v0 layout, which every client can read.
pub(super) fn too_new(cluster: &Cluster, call: &Call) -> Reply {
    let response = ApiVersionsResponse {
        error_code: ErrorCode::UNSUPPORTED_VERSION,
        api_keys: vec![offer(cluster, &ApiVersionsRequest::API)],
        ..Default::default()
    };
    Reply::Answer(encode_response::<ApiVersionsRequest>(&response, 0, call.header.correlation_id))
}
