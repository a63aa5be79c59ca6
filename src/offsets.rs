//! A consumer's position, to be committed together with a transaction's records.

use crate::error::{Error, ErrorKind, Result};
use crate::record::check_topic_name;

/// The offsets that a consumer group is to go on from, and who in the group says so.
///
/// It takes plain values, so it works with any consumer library.
///
/// ```
/// use franker::GroupOffsets;
///
/// let last_read = 41;
/// let offsets = GroupOffsets::new("billing").member("consumer-1-a2f0", 7).offset("orders", 0, last_read + 1);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct GroupOffsets {
    pub(crate) group_id: String,
    pub(crate) member_id: String,
    pub(crate) generation: i32,
    pub(crate) instance_id: Option<String>,
    pub(crate) offsets: Vec<PartitionOffset>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PartitionOffset {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    pub leader_epoch: i32,
}

impl GroupOffsets {
    /// No offsets yet, from a consumer that assigns itself its partitions.
    pub fn new(group_id: impl Into<String>) -> Self {
        Self {
            group_id: group_id.into(),
            member_id: String::new(),
            generation: -1,
            instance_id: None,
            offsets: Vec::new(),
        }
    }

    /// The consumer's member id and its generation, or member epoch. With them, the group refuses
    /// offsets from a consumer that has lost its partitions, and the transaction aborts.
    pub fn member(self, member_id: impl Into<String>, generation: i32) -> Self {
        Self { member_id: member_id.into(), generation, ..self }
    }

    /// The consumer's `group.instance.id`, if it is a static member.
    pub fn instance_id(self, instance_id: impl Into<String>) -> Self {
        Self { instance_id: Some(instance_id.into()), ..self }
    }

    /// Adds the next offset to read from a partition: one more than the last that was processed.
    pub fn offset(self, topic: impl Into<String>, partition: i32, next_offset: i64) -> Self {
        self.offset_with_epoch(topic, partition, next_offset, -1)
    }

    /// The same, with the leader epoch of the last record, by which consumers notice truncation.
    pub fn offset_with_epoch(
        mut self,
        topic: impl Into<String>,
        partition: i32,
        next_offset: i64,
        leader_epoch: i32,
    ) -> Self {
        self.offsets.push(PartitionOffset {
            topic: topic.into(),
            partition,
            offset: next_offset,
            leader_epoch,
        });
        self
    }

    pub(crate) fn has_member(&self) -> bool {
        self.generation >= 0 || !self.member_id.is_empty() || self.instance_id.is_some()
    }

    pub(crate) fn check(&self) -> Result<()> {
        let invalid = |message: String| Err(Error::new(ErrorKind::InvalidRecord, message));
        let ids = [&self.group_id, &self.member_id].into_iter().chain(&self.instance_id);
        if self.group_id.is_empty() || ids.map(String::len).any(|len| len > i16::MAX as usize) {
            return invalid(
                "a group id must not be empty, and no id may be over 32,767 bytes".to_owned(),
            );
        }
        for PartitionOffset { topic, partition, offset, .. } in &self.offsets {
            check_topic_name(topic)?;
            if *partition < 0 || *offset < 0 {
                return invalid(format!(
                    "topic '{topic}' partition {partition} offset {offset}: neither may be negative"
                ));
            }
        }
        Ok(())
    }
}
