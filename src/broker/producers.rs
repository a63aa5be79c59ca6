//! What a partition remembers of each idempotent producer.

use std::collections::{BTreeMap, VecDeque};

use super::refusal::{Refusal, refuse};
use super::transaction::{Producer, Protocol};
use crate::wire::batch::BatchHeader;

const REMEMBERED_BATCHES: usize = 5;

#[derive(Debug, Default)]
pub(super) struct Producers {
    known: BTreeMap<i64, Entry>,
    /// The first offset of each open transaction, by producer id.
    open: BTreeMap<i64, i64>,
    attempts: BTreeMap<i64, Attempt>,
}

/// Of the batches that tried to begin a transaction here, the earliest. No later one may pass it.
///
/// As in Kafka it stays until a batch or marker is appended, even if it was of a duplicate.
#[derive(Debug)]
struct Attempt {
    epoch: i16,
    sequence: i32,
    protocol: Protocol,
}

#[derive(Debug, Default)]
struct Entry {
    /// The newest, which may be a marker's.
    epoch: i16,
    /// The headers of the last batches of that epoch, as they were stored.
    recent: VecDeque<BatchHeader>,
}

impl Producers {
    /// The stored batch that `batch` repeats, or `None` if it may be appended.
    ///
    /// An unknown producer may start at any sequence, unless `must_start_at_zero`.
    pub fn check(
        &self,
        batch: &BatchHeader,
        must_start_at_zero: bool,
    ) -> Result<Option<BatchHeader>, Refusal> {
        let BatchHeader { producer_id: id, producer_epoch: epoch, base_sequence: first, .. } =
            *batch;
        let Some(Entry { epoch: newest, recent }) = self.known.get(&id) else {
            if must_start_at_zero && id >= 0 && first != 0 {
                refuse!(UNKNOWN_PRODUCER_ID, "producer {id} is unknown, and sent sequence {first}");
            }
            return self.check_attempt(id, first, true).map(|()| None);
        };
        let range =
            |batch: &BatchHeader| (batch.producer_epoch, batch.base_sequence, batch.record_count);
        if let Some(original) = recent.iter().find(|old| range(old) == range(batch)) {
            return Ok(Some(*original));
        }
        self.check_epoch(Producer { id, epoch })?;
        self.check_attempt(id, first, recent.is_empty())?;
        let expected = recent.back().filter(|_| epoch == *newest).map_or(0, next_sequence);
        if first != expected {
            refuse!(
                OUT_OF_ORDER_SEQUENCE_NUMBER,
                "producer {id} sent sequence {first} in epoch {epoch}, in place of {expected}"
            );
        }
        if self.open.contains_key(&id) && batch.attributes & BatchHeader::TRANSACTIONAL == 0 {
            refuse!(INVALID_TXN_STATE, "producer {id} wrote outside its open transaction");
        }
        Ok(None)
    }

    fn check_attempt(&self, id: i64, first: i32, is_first_batch: bool) -> Result<(), Refusal> {
        let limit = match self.attempts.get(&id) {
            Some(Attempt { protocol: Protocol::V2, .. }) if is_first_batch => 0,
            attempt => attempt.map_or(i32::MAX, |attempt| attempt.sequence),
        };
        if first > limit {
            refuse!(
                OUT_OF_ORDER_SEQUENCE_NUMBER,
                "producer {id} began a transaction with sequence {first}, in place of {limit}"
            );
        }
        Ok(())
    }

    pub fn note_attempt(&mut self, batch: &BatchHeader, protocol: Protocol) {
        let (epoch, sequence) = (batch.producer_epoch, batch.base_sequence);
        let first = Attempt { epoch, sequence, protocol };
        let attempt = self.attempts.entry(batch.producer_id).or_insert(first);
        if epoch > attempt.epoch || (epoch == attempt.epoch && sequence < attempt.sequence) {
            (attempt.epoch, attempt.sequence) = (epoch, sequence);
        }
    }

    pub fn check_epoch(&self, Producer { id, epoch }: Producer) -> Result<(), Refusal> {
        match self.known.get(&id) {
            Some(Entry { epoch: newest, .. }) if epoch < *newest => refuse!(
                INVALID_PRODUCER_EPOCH,
                "producer {id} sent epoch {epoch} after epoch {newest}"
            ),
            _ => Ok(()),
        }
    }

    pub fn is_in_transaction(&self, Producer { id, epoch }: Producer) -> bool {
        self.open.contains_key(&id) && self.known.get(&id).is_some_and(|it| it.epoch == epoch)
    }

    pub fn first_open_offset(&self) -> Option<i64> {
        self.open.values().copied().min()
    }

    /// Returns the first offset of the transaction that `stored` ends, if it has records here.
    pub fn remember(&mut self, stored: &BatchHeader) -> Option<i64> {
        let id = Some(stored.producer_id).filter(|&id| id >= 0)?;
        let entry = self.known.entry(id).or_default();
        if entry.epoch != stored.producer_epoch {
            *entry = Entry { epoch: stored.producer_epoch, recent: VecDeque::new() };
        }
        if stored.attributes & BatchHeader::CONTROL != 0 {
            // Under V2 an attempt in the marker's epoch belongs to the next transaction.
            let is_next = |it: &Attempt| it.protocol == Protocol::V2 && it.epoch == entry.epoch;
            if !self.attempts.get(&id).is_some_and(is_next) {
                self.attempts.remove(&id);
            }
            return self.open.remove(&id);
        }
        if stored.attributes & BatchHeader::TRANSACTIONAL != 0 {
            self.attempts.remove(&id);
            self.open.entry(id).or_insert(stored.base_offset);
        }
        if entry.recent.len() == REMEMBERED_BATCHES {
            entry.recent.pop_front();
        }
        entry.recent.push_back(*stored);
        None
    }

    /// As in Kafka, a producer with an open transaction is never forgotten.
    pub fn forget(&mut self) {
        self.attempts.clear();
        self.known.retain(|id, _| self.open.contains_key(id));
    }
}

/// After `i32::MAX` comes 0.
fn next_sequence(batch: &BatchHeader) -> i32 {
    batch.base_sequence.wrapping_add(batch.record_count) & i32::MAX
}
