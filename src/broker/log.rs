//! One partition: its leader and its batches.

use bytes::Bytes;

use super::producers::Producers;
use crate::reader::Batch;
use crate::wire::DecodeError;
use crate::wire::batch::{BatchHeader, HEADER_LEN, RecordBatch};

pub(super) const NO_LEADER: i32 = -1;

/// How much a partition has been sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionStats {
    /// The offset that the next record gets, which is also the number of records.
    pub end_offset: i64,
    /// The number of batches.
    pub batches: u64,
    /// The size of those batches as they were sent, after compression.
    pub bytes: u64,
}

#[derive(Debug, Default)]
pub(super) struct Log {
    pub leader_id: i32,
    pub leader_epoch: i32,
    pub producers: Producers,
    /// Counts discarded batches too.
    pub stats: PartitionStats,
    /// Empty if records are discarded.
    pub batches: Vec<RecordBatch>,
}

/// The memory that storing a batch of `len` bytes takes, with its place in a growing list.
pub(super) fn footprint(len: usize) -> usize {
    len + 2 * size_of::<RecordBatch>()
}

impl Log {
    pub fn set_leader(&mut self, node_id: i32) {
        self.leader_id = node_id;
        self.leader_epoch += 1;
    }

    /// Gives a batch its offsets, and returns its new header.
    pub fn append(&mut self, mut header: BatchHeader, body: &[u8], store: bool) -> BatchHeader {
        header.base_offset = self.stats.end_offset;
        header.partition_leader_epoch = self.leader_epoch;
        self.count(&header, HEADER_LEN + body.len());
        if store {
            // A copy of the exact size, since a slice would keep the whole read buffer alive.
            let mut bytes = Bytes::from([&header.encode(body), body].concat());
            self.batches.push(RecordBatch::read(&mut bytes).expect("it was just encoded"));
        }
        header
    }

    fn count(&mut self, header: &BatchHeader, len: usize) {
        self.producers.remember(header);
        self.stats.end_offset += i64::from(header.record_count);
        self.stats.batches += 1;
        self.stats.bytes += len as u64;
    }

    /// The first offset that can be read.
    pub fn start_offset(&self) -> i64 {
        self.batches.first().map_or(self.stats.end_offset, |batch| batch.header.base_offset)
    }

    /// The batch that holds `offset`, and all later ones.
    pub fn batches_from(&self, offset: i64) -> &[RecordBatch] {
        let ends_before = |batch: &RecordBatch| {
            batch.header.base_offset + i64::from(batch.header.record_count) <= offset
        };
        &self.batches[self.batches.partition_point(ends_before)..]
    }

    /// Drops [`Self::batches_from`] `offset`. As in Kafka, producer state is rebuilt from the rest.
    pub fn truncate(&mut self, offset: i64) {
        self.batches.truncate(self.batches.len() - self.batches_from(offset).len());
        (self.producers, self.stats) = Default::default();
        for at in 0..self.batches.len() {
            let (header, len) = (self.batches[at].header, self.batches[at].bytes().len());
            self.count(&header, len);
        }
    }

    pub fn footprint(&self) -> usize {
        self.batches.iter().map(|batch| footprint(batch.bytes().len())).sum()
    }

    pub fn decode(&self, stored: &RecordBatch, partition: i32) -> Result<Batch, DecodeError> {
        Batch::decode(stored, partition, self.leader_id, 0..i64::MAX)
    }
}
