//! The offsets of a consumer group. It never has members.

use std::collections::BTreeMap;

use super::transaction::{Marker, Producer};
use crate::wire::messages::TxnOffsetCommitPartition;

/// A topic and a partition.
pub(super) type Key = (String, i32);

#[derive(Debug)]
struct Entry {
    /// Of two commits the one sent last counts, whichever transaction ends last.
    order: u64,
    offset: TxnOffsetCommitPartition,
}

#[derive(Debug, Default)]
pub(super) struct Group {
    committed: BTreeMap<Key, Entry>,
    /// By producer id.
    pending: BTreeMap<i64, BTreeMap<Key, Entry>>,
    entries_written: u64,
}

impl Group {
    pub fn stage(&mut self, producer: Producer, topic: &str, offset: TxnOffsetCommitPartition) {
        self.entries_written += 1;
        let key = (topic.to_owned(), offset.partition_index);
        let entry = Entry { order: self.entries_written, offset };
        self.pending.entry(producer.id).or_default().insert(key, entry);
    }

    pub fn mark(&mut self, marker: Marker) {
        let staged = self.pending.remove(&marker.producer.id).filter(|_| marker.commit);
        for (key, entry) in staged.into_iter().flatten() {
            if self.committed.get(&key).is_none_or(|old| old.order < entry.order) {
                self.committed.insert(key, entry);
            }
        }
    }

    pub fn committed(&self, key: &Key) -> Option<&TxnOffsetCommitPartition> {
        self.committed.get(key).map(|entry| &entry.offset)
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.committed.keys()
    }

    /// Whether a transaction that has not ended has an offset for the partition.
    pub fn is_pending(&self, key: &Key) -> bool {
        self.pending.values().any(|staged| staged.contains_key(key))
    }

    pub fn forget_topic(&mut self, topic: &str) {
        for entries in self.pending.values_mut().chain([&mut self.committed]) {
            entries.retain(|(name, _), _| name != topic);
        }
    }
}
