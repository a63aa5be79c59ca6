//! Tells the batches of aborted transactions from the rest.

use std::collections::BTreeSet;

use crate::wire::batch::{BatchHeader, RecordBatch};
use crate::wire::messages::AbortedTransaction;
use crate::wire::record::Record;

/// A marker's key is a version and then one of these.
pub(crate) const ABORT: [u8; 2] = [0, 0];
#[cfg(feature = "broker")]
pub(crate) const COMMIT: [u8; 2] = [0, 1];

pub(crate) fn is_abort_marker(batch: &RecordBatch) -> bool {
    batch.header.attributes & BatchHeader::CONTROL != 0
        && Record::read(&mut &batch.body()[..])
            .is_ok_and(|marker| marker.key.and_then(|key| key.get(2..4)) == Some(&ABORT))
}

/// Follows a run of one partition's batches.
pub(crate) struct Aborted {
    /// The latest first.
    ahead: Vec<AbortedTransaction>,
    /// The producers that are inside an aborted transaction.
    producers: BTreeSet<i64>,
}

impl Aborted {
    /// `transactions` are the aborted ones that overlap the run.
    pub fn new(mut transactions: Vec<AbortedTransaction>) -> Self {
        transactions.sort_by_key(|transaction| std::cmp::Reverse(transaction.first_offset));
        Self { ahead: transactions, producers: BTreeSet::new() }
    }

    /// Must be asked about every batch, in order.
    pub fn holds(&mut self, batch: &RecordBatch) -> bool {
        let BatchHeader { attributes, producer_id, .. } = batch.header;
        let end = offset_after(batch);
        while let Some(begun) = self.ahead.pop_if(|next| next.first_offset < end) {
            self.producers.insert(begun.producer_id);
        }
        if is_abort_marker(batch) {
            self.producers.remove(&producer_id);
        }
        attributes & BatchHeader::TRANSACTIONAL != 0 && self.producers.contains(&producer_id)
    }
}

/// The last offset stays in a batch's header when compaction removes its record.
pub(crate) fn offset_after(batch: &RecordBatch) -> i64 {
    batch.header.base_offset.saturating_add(i64::from(batch.header.last_offset_delta) + 1)
}
