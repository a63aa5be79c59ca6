//! The checks that a batch must pass, each in Kafka's order.
//!
//! Wrong offset deltas, a wrong max timestamp and the log append time bit are refused, where Kafka
//! repairs or stores them.

use super::refusal::{Refusal, refuse};
use super::topic::TopicConfig;
use crate::reader::records_of;
use crate::wire::batch::{BatchHeader, RecordBatch};
use crate::wire::compression::Compression;
use crate::wire::messages::{ProduceRequest, RecordError};
use crate::wire::record::{Record, read_all};
use crate::wire::{DecodeError, ErrorCode, Records};

const NO_TIMESTAMP: i64 = -1;
/// Keeps the answer small, however many records a batch unpacks to.
const MAX_RECORD_ERRORS: usize = 100_000;

/// What any node checks, leader or not: a request holds one batch for a partition.
pub(super) fn only_batch(records: &Records, version: i16) -> Result<RecordBatch, Refusal> {
    let mut bytes = records.to_bytes();
    let batch = RecordBatch::read(&mut bytes).map_err(invalid_record)?;
    let codec = batch.header.codec().map_err(unreadable)?;
    if codec == Compression::Zstd && version < ProduceRequest::FIRST_WITH_ZSTD {
        refuse!(UNSUPPORTED_COMPRESSION_TYPE, "Produce v{version} cannot carry zstd");
    }
    if !bytes.is_empty() {
        refuse!(INVALID_RECORD, "a request must hold exactly one batch for a partition");
    }
    Ok(batch)
}

/// What the leader checks before it looks for a duplicate. Returns the header to store.
pub(super) fn check_batch(
    batch: &RecordBatch,
    config: &TopicConfig,
    now_ms: i64,
) -> Result<BatchHeader, Refusal> {
    let mut header = batch.header;
    if header.base_offset != 0 {
        refuse!(INVALID_RECORD, "the base offset must be 0, not {}", header.base_offset);
    }
    let (len, limit) = (batch.bytes().len(), config.max_message_bytes);
    if len > limit {
        refuse!(MESSAGE_TOO_LARGE, "the batch has {len} bytes, and the limit is {limit}");
    }
    batch.verify_checksum().map_err(|cause| Refusal::new(ErrorCode::CORRUPT_MESSAGE, cause))?;
    check_header(&header)?;
    let body = records_of(batch).map_err(|cause| match cause {
        DecodeError::TooLarge(_) => Refusal::new(ErrorCode::MESSAGE_TOO_LARGE, cause),
        _ => unreadable(cause),
    })?;
    header.max_timestamp = check_records(&header, &body, config, now_ms)?;
    if config.log_append_time {
        header.attributes |= BatchHeader::LOG_APPEND_TIME;
        header.max_timestamp = now_ms;
    }
    Ok(header)
}

fn check_header(header: &BatchHeader) -> Result<(), Refusal> {
    let BatchHeader { record_count: count, last_offset_delta: last, attributes, .. } = *header;
    if count < 1 || last != count - 1 {
        refuse!(INVALID_RECORD, "a batch of {count} records cannot end at offset delta {last}");
    }
    if header.producer_id >= 0 && header.base_sequence < 0 {
        refuse!(INVALID_RECORD, "the base sequence is negative: {}", header.base_sequence);
    }
    if attributes & BatchHeader::CONTROL != 0 {
        refuse!(INVALID_RECORD, "only a broker may write a control batch");
    }
    if attributes & BatchHeader::LOG_APPEND_TIME != 0 {
        refuse!(INVALID_TIMESTAMP, "only a broker may set the timestamp type to LogAppendTime");
    }
    Ok(())
}

/// Returns the greatest timestamp.
fn check_records(
    header: &BatchHeader,
    body: &[u8],
    config: &TopicConfig,
    now_ms: i64,
) -> Result<i64, Refusal> {
    let (mut count, mut max_timestamp) = (0, i64::MIN);
    let mut refusal = Refusal::from(ErrorCode::INVALID_RECORD);
    for record in read_all(body) {
        let record = record.map_err(invalid_record)?;
        if record.offset_delta != i64::from(count) {
            refuse!(INVALID_RECORD, "record {count} has offset delta {}", record.offset_delta);
        }
        let timestamp = header.base_timestamp.wrapping_add(record.timestamp_delta);
        if refusal.record_errors.len() < MAX_RECORD_ERRORS
            && let Err(fault) = check_record(&record, timestamp, config, now_ms)
        {
            blame(&mut refusal, count, fault);
        }
        max_timestamp = max_timestamp.max(timestamp);
        count += 1;
    }
    let BatchHeader { record_count: stated_count, max_timestamp: stated_max, .. } = *header;
    if count != stated_count {
        refuse!(INVALID_RECORD, "the batch claims {stated_count} records, and has {count}");
    }
    if !refusal.record_errors.is_empty() {
        return Err(refusal);
    }
    // Some clients leave the maximum for the broker to find.
    if stated_max != max_timestamp && stated_max != NO_TIMESTAMP {
        refuse!(INVALID_RECORD, "the max timestamp is {max_timestamp}, not {stated_max}");
    }
    Ok(max_timestamp)
}

#[inline]
fn check_record(
    record: &Record<'_>,
    timestamp: i64,
    config: &TopicConfig,
    now_ms: i64,
) -> Result<(), Refusal> {
    if config.compacted && record.key.is_none() {
        refuse!(INVALID_RECORD, "a compacted topic needs a key in every record");
    }
    let (side, limit) = if timestamp > now_ms {
        ("after", config.timestamp_after_max_ms)
    } else {
        ("before", config.timestamp_before_max_ms)
    };
    if timestamp.abs_diff(now_ms) > limit && timestamp != NO_TIMESTAMP && !config.log_append_time {
        refuse!(INVALID_TIMESTAMP, "timestamp {timestamp} is over {limit} ms {side} {now_ms}");
    }
    Ok(())
}

/// One bad timestamp decides the code of the whole batch.
fn blame(refusal: &mut Refusal, batch_index: i32, fault: Refusal) {
    if refusal.message.is_none() || fault.code == ErrorCode::INVALID_TIMESTAMP {
        refusal.code = fault.code;
        refusal.message.clone_from(&fault.message);
    }
    let error = RecordError { batch_index, batch_index_error_message: fault.message };
    refusal.record_errors.push(error);
}

/// Kafka has no better code for a body that it cannot decompress.
fn unreadable(cause: DecodeError) -> Refusal {
    Refusal::new(ErrorCode::UNKNOWN_SERVER_ERROR, cause)
}

fn invalid_record(cause: DecodeError) -> Refusal {
    Refusal::new(ErrorCode::INVALID_RECORD, cause)
}
