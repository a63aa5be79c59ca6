//! The records of one stored batch, checked and decompressed.

use std::ops::Range;

use bytes::Bytes;

use super::{BorrowedRecord, TimestampType};
use crate::wire::DecodeError;
use crate::wire::batch::{BatchHeader, RecordBatch};
use crate::wire::compression::decompress;
use crate::wire::record::{Record, read_all};

/// Far above what a batch of Kafka's default 1 MB holds.
const MAX_DECOMPRESSED_LEN: usize = 256 << 20;

/// The batch's records, end to end and not compressed.
pub(crate) fn records_of(batch: &RecordBatch) -> Result<Bytes, DecodeError> {
    decompress(batch.header.codec()?, batch.body(), MAX_DECOMPRESSED_LEN)
}

/// Records of one partition, in order of offset. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Batch {
    partition: i32,
    leader_id: i32,
    header: BatchHeader,
    /// Whole records, all checked.
    body: Bytes,
    len: usize,
}

impl Batch {
    /// Keeps the records whose offsets are `wanted`. Transaction markers are not records.
    pub(crate) fn decode(
        stored: &RecordBatch,
        partition: i32,
        leader_id: i32,
        wanted: Range<i64>,
    ) -> Result<Self, DecodeError> {
        let header = stored.header;
        let mut batch = Self { partition, leader_id, header, body: Bytes::new(), len: 0 };
        if header.attributes & BatchHeader::CONTROL != 0
            || header.record_count == 0
            || wanted.is_empty()
        {
            return Ok(batch);
        }
        let body = records_of(stored)?;
        let (mut rest, mut kept) = (&body[..], 0..0);
        for _ in 0..header.record_count {
            let start = body.len() - rest.len();
            let offset = batch.place(Record::read(&mut rest)?).offset;
            if !wanted.contains(&offset) {
                continue;
            }
            if batch.len == 0 {
                kept.start = start;
            } else if kept.end != start {
                return Err(DecodeError::Invalid("order of offsets"));
            }
            kept.end = body.len() - rest.len();
            batch.len += 1;
        }
        if !rest.is_empty() {
            return Err(DecodeError::Invalid("record count"));
        }
        batch.body = body.slice(kept);
        Ok(batch)
    }

    /// The partition.
    pub fn partition(&self) -> i32 {
        self.partition
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no records, which is never so for a batch from a reader.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The records. Nothing is copied or allocated.
    pub fn records(&self) -> impl Iterator<Item = BorrowedRecord<'_>> {
        read_all(&self.body).map_while(Result::ok).map(|raw| self.place(raw))
    }

    #[inline]
    fn place<'a>(&self, raw: Record<'a>) -> BorrowedRecord<'a> {
        let header = &self.header;
        let (timestamp_type, timestamp) = if header.attributes & BatchHeader::LOG_APPEND_TIME == 0 {
            (TimestampType::CreateTime, header.base_timestamp.wrapping_add(raw.timestamp_delta))
        } else {
            (TimestampType::LogAppendTime, header.max_timestamp)
        };
        BorrowedRecord {
            partition: self.partition,
            offset: header.base_offset.wrapping_add(raw.offset_delta),
            timestamp,
            timestamp_type,
            key: raw.key,
            value: raw.value,
            leader_id: self.leader_id,
            raw,
        }
    }
}
