use crate::wire::table::structures;
use crate::wire::{Api, ErrorCode, Request};

impl Request for SaslHandshakeRequest {
    // After v0, SASL's messages would travel bare, and not in SaslAuthenticate.
    const API: Api =
        Api { name: "SaslHandshake", key: 17, versions: 1..=1, first_flexible: Api::NEVER };
    type Response = SaslHandshakeResponse;
}

structures! {
    SaslHandshakeRequest {
        mechanism: String [0..],
    }

    SaslHandshakeResponse {
        error_code: ErrorCode [0..],
        mechanisms: Vec<String> [0..],
    }
}
