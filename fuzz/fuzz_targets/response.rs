//! Any bytes as any response: no panic, and what decodes survives being written and read again.
#![no_main]

use std::fmt::Debug;

use bytes::Bytes;
use franker::wire::messages::*;
use franker::wire::{Request, decode_response, encode_response};

fn check<R: Request<Response: PartialEq + Debug>>(version: u8, body: &[u8]) {
    let version = i16::from(version) % (R::API.versions.end() + 1);
    let content = Bytes::from([&[0; 4], body].concat());
    if let Ok(response) = decode_response::<R>(content, version, 0) {
        // Once more than needed, since null records and text that is not UTF-8 are normalised.
        let again = |response: &R::Response| {
            decode_response::<R>(encode_response::<R>(response, version, 0).content(), version, 0)
                .unwrap()
        };
        let normal = again(&response);
        assert_eq!(again(&normal), normal);
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [api, version, body @ ..] = data else { return };
    let checks = [
        check::<ProduceRequest>,
        check::<MetadataRequest>,
        check::<ApiVersionsRequest>,
        check::<InitProducerIdRequest>,
        check::<FindCoordinatorRequest>,
        check::<FetchRequest>,
        check::<ListOffsetsRequest>,
        check::<CreateTopicsRequest>,
        check::<AddPartitionsToTxnRequest>,
        check::<AddOffsetsToTxnRequest>,
        check::<TxnOffsetCommitRequest>,
        check::<EndTxnRequest>,
    ];
    checks[usize::from(*api) % checks.len()](*version, body);
});
