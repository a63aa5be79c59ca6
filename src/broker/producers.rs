//! What a partition remembers of each idempotent producer.

use std::collections::{BTreeMap, VecDeque};

use super::refusal::{Refusal, refuse};
use crate::wire::batch::BatchHeader;

const REMEMBERED_BATCHES: usize = 5;

/// The headers of each producer's last batches, all of its newest epoch, as they were stored.
#[derive(Debug, Default)]
pub(super) struct Producers(BTreeMap<i64, VecDeque<BatchHeader>>);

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
        let recent = self.0.get(&id);
        let Some(last) = recent.and_then(VecDeque::back) else {
            if must_start_at_zero && id >= 0 && first != 0 {
                refuse!(UNKNOWN_PRODUCER_ID, "producer {id} is unknown, and sent sequence {first}");
            }
            return Ok(None);
        };
        let range =
            |batch: &BatchHeader| (batch.producer_epoch, batch.base_sequence, batch.record_count);
        if let Some(original) = recent.into_iter().flatten().find(|old| range(old) == range(batch))
        {
            return Ok(Some(*original));
        }
        let newest = last.producer_epoch;
        if epoch < newest {
            refuse!(
                INVALID_PRODUCER_EPOCH,
                "producer {id} sent epoch {epoch} after epoch {newest}"
            );
        }
        let expected = if epoch == newest { next_sequence(last) } else { 0 };
        if first != expected {
            refuse!(
                OUT_OF_ORDER_SEQUENCE_NUMBER,
                "producer {id} sent sequence {first} in epoch {epoch}, in place of {expected}"
            );
        }
        Ok(None)
    }

    pub fn remember(&mut self, stored: &BatchHeader) {
        if stored.producer_id < 0 {
            return;
        }
        let recent = self.0.entry(stored.producer_id).or_default();
        recent.retain(|old| old.producer_epoch == stored.producer_epoch);
        if recent.len() == REMEMBERED_BATCHES {
            recent.pop_front();
        }
        recent.push_back(*stored);
    }
}

/// After `i32::MAX` comes 0.
fn next_sequence(batch: &BatchHeader) -> i32 {
    batch.base_sequence.wrapping_add(batch.record_count) & i32::MAX
}
