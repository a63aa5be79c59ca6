//! Any bytes as a request to the in-process broker: no panic.
#![no_main]

use bytes::Bytes;
use franker::broker::{Broker, Cluster};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut cluster = Cluster::new(Broker::builder().nodes(2).memory_limit(1 << 20)).unwrap();
    cluster.create_topic("t", 2).unwrap();
    cluster.handle(1, Bytes::copy_from_slice(data), 0);
});
