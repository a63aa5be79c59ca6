//! What a partition remembers of each idempotent producer.

use std::collections::{BTreeMap, VecDeque};

use super::refusal::{Refusal, refuse};
use super::transaction::Producer;
use crate::wire::ErrorCode;
use crate::wire::batch::BatchHeader;

const REMEMBERED_BATCHES: usize = 5;

#[derive(Debug, Default)]
pub(super) struct Producers {
    known: BTreeMap<i64, Entry>,
    /// The first offset of each open transaction, by producer id.
    open: BTreeMap<i64, i64>,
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
    /// An unknown producer may start at any sequence, unless there is a code `to_refuse_unknown`.
    pub fn check(
        &self,
        batch: &BatchHeader,
        to_refuse_unknown: Option<ErrorCode>,
    ) -> Result<Option<BatchHeader>, Refusal> {
        let BatchHeader { producer_id: id, producer_epoch: epoch, base_sequence: first, .. } =
            *batch;
        let Some(Entry { epoch: newest, recent }) = self.known.get(&id) else {
            let refusal = to_refuse_unknown.filter(|_| id >= 0 && first != 0).map(|code| {
                Refusal::new(code, format!("producer {id} is unknown, and sent sequence {first}"))
            });
            return refusal.map_or(Ok(None), Err);
        };
        let range =
            |batch: &BatchHeader| (batch.producer_epoch, batch.base_sequence, batch.record_count);
        if let Some(original) = recent.iter().find(|old| range(old) == range(batch)) {
            return Ok(Some(*original));
        }
        self.check_epoch(Producer { id, epoch })?;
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
            return self.open.remove(&id);
        }
        if stored.attributes & BatchHeader::TRANSACTIONAL != 0 {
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
        self.known.retain(|id, _| self.open.contains_key(id));
    }
}

/// After `i32::MAX` comes 0.
fn next_sequence(batch: &BatchHeader) -> i32 {
    batch.base_sequence.wrapping_add(batch.record_count) & i32::MAX
}
