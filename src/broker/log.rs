//! One partition: its leader and its batches.

use std::ops::Range;

use bytes::Bytes;

use super::producers::Producers;
use super::transaction::Marker;
use crate::reader::aborted::{ABORT, Aborted, COMMIT, is_abort_marker};
use crate::reader::{Batch, IsolationLevel};
use crate::wire::DecodeError;
use crate::wire::batch::{BatchHeader, HEADER_LEN, RecordBatch};
use crate::wire::compression::Compression;
use crate::wire::messages::AbortedTransaction;
use crate::wire::record::Payload;

pub(super) const NO_LEADER: i32 = -1;
pub(super) const READ_COMMITTED: i8 = IsolationLevel::ReadCommitted as i8;

/// How much a partition has been sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionStats {
    /// The offset that the next record gets. Each transaction takes one for its marker.
    pub end_offset: i64,
    /// The number of records, those of aborted and open transactions included.
    pub records: u64,
    /// The number of batches that they came in.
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
    /// Of the stored batches, in the order of their markers.
    pub aborts: Vec<Abort>,
}

#[derive(Debug)]
pub(super) struct Abort {
    transaction: AbortedTransaction,
    marker_offset: i64,
    /// The last stable offset after the marker. No later abort begins before it.
    stable_offset: i64,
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
        if store {
            // A copy of the exact size, since a slice would keep the whole read buffer alive.
            let mut bytes = Bytes::from([&header.encode(body), body].concat());
            self.store(RecordBatch::read(&mut bytes).expect("it was just encoded"));
        } else {
            self.count(&header, HEADER_LEN + body.len());
        }
        header
    }

    /// Appends a marker, and returns the memory that it takes.
    pub fn mark(&mut self, marker: Marker, now_ms: i64, store: bool) -> usize {
        let key = [[0, 0], if marker.commit { COMMIT } else { ABORT }].concat();
        // The value is a version and the coordinator's epoch.
        let payload = Payload::new(Some(&key), Some(&[0; 6]), &[]);
        let mut body = vec![0; payload.len_alone()];
        payload.write(&mut body, 0, 0);
        let header = BatchHeader {
            attributes: BatchHeader::TRANSACTIONAL | BatchHeader::CONTROL,
            producer_id: marker.producer.id,
            producer_epoch: marker.producer.epoch,
            ..BatchHeader::new(Compression::None, 1, now_ms, now_ms)
        };
        self.append(header, &body, store);
        if store { footprint(HEADER_LEN + body.len()) } else { 0 }
    }

    fn store(&mut self, batch: RecordBatch) {
        let BatchHeader { producer_id, base_offset: marker_offset, .. } = batch.header;
        let ended = self.count(&batch.header, batch.bytes().len());
        let aborted = ended.filter(|_| is_abort_marker(&batch));
        self.batches.push(batch);
        if let Some(first_offset) = aborted {
            let transaction = AbortedTransaction { producer_id, first_offset };
            let stable_offset = self.stable_offset();
            self.aborts.push(Abort { transaction, marker_offset, stable_offset });
        }
    }

    /// Returns what [`Producers::remember`] does.
    fn count(&mut self, header: &BatchHeader, len: usize) -> Option<i64> {
        self.stats.end_offset += i64::from(header.record_count);
        if header.attributes & BatchHeader::CONTROL == 0 {
            self.stats.records += header.record_count as u64;
            self.stats.batches += 1;
            self.stats.bytes += len as u64;
        }
        self.producers.remember(header)
    }

    /// The last stable offset: every transaction that began before it has ended.
    pub fn stable_offset(&self) -> i64 {
        let first_open = self.producers.first_open_offset();
        first_open.map_or(self.stats.end_offset, |offset| offset.max(self.start_offset()))
    }

    /// Where the log ends for a reader with this `isolation_level`.
    pub fn end_for(&self, isolation_level: i8) -> i64 {
        if isolation_level == READ_COMMITTED { self.stable_offset() } else { self.stats.end_offset }
    }

    /// The aborted transactions that overlap `offsets`.
    pub fn aborted_in(&self, offsets: Range<i64>) -> Vec<AbortedTransaction> {
        let first = self.aborts.partition_point(|abort| abort.marker_offset < offsets.start);
        let last = self.aborts.partition_point(|abort| abort.stable_offset < offsets.end);
        let near = self.aborts.iter().take(last + 1).skip(first).map(|abort| &abort.transaction);
        near.filter(|transaction| transaction.first_offset < offsets.end).cloned().collect()
    }

    pub fn committed_batches(&self) -> Vec<&RecordBatch> {
        let end = self.stable_offset();
        let mut aborted = Aborted::new(self.aborted_in(0..end));
        let stable = self.batches.iter().take_while(|batch| batch.header.base_offset < end);
        stable.filter(|batch| !aborted.holds(batch)).collect()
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
        (self.producers, self.stats, self.aborts) = Default::default();
        std::mem::take(&mut self.batches).into_iter().for_each(|batch| self.store(batch));
    }

    pub fn footprint(&self) -> usize {
        self.batches.iter().map(|batch| footprint(batch.bytes().len())).sum()
    }

    pub fn decode(&self, stored: &RecordBatch, partition: i32) -> Result<Batch, DecodeError> {
        Batch::decode(stored, partition, self.leader_id, 0..i64::MAX)
    }
}
