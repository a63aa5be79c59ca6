//! A batch's records: written in place while it is open, immutable and shared once it is sealed.

use std::sync::Arc;

use bytes::Bytes;

use super::budget::{Budget, Buffer};
use super::command::TransactionId;
use super::delivery::Completion;
use crate::wire::batch::{BatchHeader, HEADER_LEN};
use crate::wire::checksum::BodyChecksum;
use crate::wire::compression::{Compression, Compressor, decompress};
use crate::wire::record::{self, Header, Payload};

/// The most that a record grows by not being first in its batch: its two deltas, and its length.
pub(super) const MAX_DELTAS_LEN: usize = 16;

/// Batches are numbered in the order in which they are opened, which is also that of their deadlines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BatchId(pub u64);

/// What has been written to a batch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    /// The bytes of the records, before compression.
    pub len: usize,
    pub records: u32,
    base_timestamp: i64,
    max_timestamp: i64,
}

impl Extent {
    /// Writes one more record to `body` and returns its size, or `None` if it does not fit.
    #[inline(always)]
    pub(super) fn append(
        &mut self,
        body: &mut [u8],
        payload: &Payload<'_>,
        timestamp: i64,
    ) -> Option<usize> {
        if self.records == 0 {
            self.base_timestamp = timestamp;
        }
        let len = payload.write(
            body.get_mut(self.len..)?,
            timestamp - self.base_timestamp,
            self.records,
        )?;
        self.len += len;
        self.records += 1;
        self.max_timestamp = self.max_timestamp.max(timestamp);
        Some(len)
    }
}

/// The batch that a partition's records are being appended to.
#[derive(Debug)]
pub(crate) struct OpenBatch {
    pub id: BatchId,
    pub transaction: TransactionId,
    pub completion: Arc<Completion>,
    pub extent: Extent,
    pub buffer: Buffer,
    /// How much of the buffer may be filled; the rest is rounding, beyond `batch.size`.
    pub end: usize,
}

impl OpenBatch {
    pub fn seal(self) -> SealedBatch {
        let body = self.buffer.freeze(self.extent.len);
        SealedBatch { extent: self.extent, codec: Compression::None, body, checksum: None }
    }
}

/// A finished batch, without its header, which is written anew for each attempt to send it.
#[derive(Clone, Debug)]
pub(crate) struct SealedBatch {
    pub extent: Extent,
    codec: Compression,
    pub body: Bytes,
    /// Set if it was taken while the body was still in the cache.
    pub checksum: Option<BodyChecksum>,
}

/// A record of ours, read back from its batch.
pub(crate) struct BatchRecord<'a> {
    pub position: u32,
    pub timestamp: i64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: &'a [Header<'a>],
}

impl SealedBatch {
    pub fn wire_len(&self) -> usize {
        HEADER_LEN + self.body.len()
    }

    pub fn header(&self) -> BatchHeader {
        let Extent { records, base_timestamp, max_timestamp, .. } = self.extent;
        BatchHeader::new(self.codec, records, base_timestamp, max_timestamp)
    }

    /// The same records in a smaller buffer; or in the same one, if they do not shrink.
    pub fn compress(self, compressor: &mut Compressor, budget: &Arc<Budget>) -> Self {
        let codec = compressor.codec();
        match compressor.compress(&self.body) {
            Some(body) => {
                Self { extent: self.extent, codec, body: budget.overdraw(body), checksum: None }
            }
            None => self,
        }
    }

    /// An uncompressed batch of the records whose positions `keep` accepts. It must accept one.
    pub fn subset(&self, keep: impl Fn(u32) -> bool, budget: &Arc<Budget>) -> Self {
        let mut body = vec![0; self.extent.len + self.extent.records as usize * MAX_DELTAS_LEN];
        let mut extent = Extent::default();
        self.for_each_record(|record| {
            if keep(record.position) {
                let payload = Payload::new(record.key, record.value, record.headers);
                extent
                    .append(&mut body, &payload, record.timestamp)
                    .expect("there is room for all");
            }
        });
        Self {
            extent,
            codec: Compression::None,
            body: budget.overdraw(&body[..extent.len]),
            checksum: None,
        }
    }

    pub fn for_each_record(&self, mut visit: impl FnMut(BatchRecord<'_>)) {
        const OURS: &str = "we wrote this batch";
        let body = decompress(self.codec, self.body.clone(), self.extent.len).expect(OURS);
        let mut headers = Vec::new();
        for (record, position) in record::read_all(&body).zip(0..) {
            let record = record.expect(OURS);
            let header = |(key, value)| Header { key: str::from_utf8(key).expect(OURS), value };
            headers.clear();
            headers.extend(record.headers().map(header));
            let timestamp = self.extent.base_timestamp + record.timestamp_delta;
            visit(BatchRecord {
                position,
                timestamp,
                key: record.key,
                value: record.value,
                headers: &headers,
            });
        }
    }
}
