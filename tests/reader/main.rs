//! The reader, against the in-process broker and against a scripted one.

mod create;
mod logs;
#[path = "../broker/raw.rs"]
mod raw;
mod reading;
mod transactions;
#[path = "../broker/txn.rs"]
mod txn;

use franker::Result;
use franker::reader::Reader;

/// Reads to the end.
async fn offsets(mut reader: Reader) -> Result<Vec<i64>> {
    let mut offsets = Vec::new();
    while let Some(batch) = reader.next_batch().await? {
        assert_eq!(batch.records().count(), batch.len());
        offsets.extend(batch.records().map(|record| record.offset));
    }
    Ok(offsets)
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, kind: franker::ErrorKind, text: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
}
