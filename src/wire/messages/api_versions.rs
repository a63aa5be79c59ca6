use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request};

impl Request for ApiVersionsRequest {
    const API: Api = Api { name: "ApiVersions", key: 18, versions: 0..=5, first_flexible: 3 };
    type Response = ApiVersionsResponse;
}

structures! {
    ApiVersionsRequest {
        client_software_name: String [3..],
        client_software_version: String [3..],
        cluster_id: Option<String> [5..],
        node_id: i32 [5..] = -1,
    }

    ApiVersionsResponse {
        error_code: ErrorCode [0..],
        api_keys: Vec<ApiVersion> [0..],
        throttle_time_ms: i32 [1..],
        finalized_features_epoch: i64 [3..] tag 1 = -1,
        finalized_features: Vec<FinalizedFeature> [3..] tag 2,
    }

    ApiVersion {
        api_key: i16 [0..],
        min_version: i16 [0..],
        max_version: i16 [0..],
    }

    FinalizedFeature {
        name: String [3..],
        max_version_level: i16 [3..],
        min_version_level: i16 [3..],
    }
}

impl ApiVersionsResponse {
    /// The feature whose level 2 turns on transaction protocol V2.
    pub const TRANSACTION_VERSION: &str = "transaction.version";

    /// The highest version of `api` that both sides speak.
    pub fn highest_common(&self, api: &Api) -> Option<i16> {
        let theirs = self.api_keys.iter().find(|theirs| theirs.api_key == api.key)?;
        let highest = theirs.max_version.min(*api.versions.end());
        (highest >= theirs.min_version && api.versions.contains(&highest)).then_some(highest)
    }
}
