//! Any bytes as a batch, and as the body of one in each codec: no panic, and no more than the limit.
#![no_main]

use bytes::Bytes;
use franker::Compression;
use franker::wire::batch::RecordBatch;
use franker::wire::compression::decompress;
use franker::wire::record::read_all;

const LIMIT: usize = 1 << 16;

fn read_body(codec: Compression, body: Bytes) {
    if let Ok(records) = decompress(codec, body, LIMIT) {
        assert!(records.len() <= LIMIT || codec == Compression::None);
        for record in read_all(&records).flatten() {
            assert!(record.headers().count() <= records.len());
        }
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut input = Bytes::copy_from_slice(data);
    Compression::ALL.into_iter().for_each(|codec| read_body(codec, input.clone()));
    while let Ok(batch) = RecordBatch::read(&mut input) {
        let _ = batch.verify_checksum();
        if let Ok(codec) = batch.header.codec() {
            read_body(codec, batch.body());
        }
    }
});
