use crate::wire::table::structures;
use crate::wire::{Api, AuthBytes, ErrorCode, Request};

impl Request for SaslAuthenticateRequest {
    const API: Api = Api { name: "SaslAuthenticate", key: 36, versions: 0..=2, first_flexible: 2 };
    type Response = SaslAuthenticateResponse;
}

structures! {
    SaslAuthenticateRequest {
        auth_bytes: AuthBytes [0..],
    }

    SaslAuthenticateResponse {
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..],
        auth_bytes: AuthBytes [0..],
        session_lifetime_ms: i64 [1..],
    }
}
