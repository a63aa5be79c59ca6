//! Chooses the partition of a record that names none.

use std::fmt;
use std::sync::Arc;

use crate::record::SerializedRecord;

type PartitionFn = dyn Fn(&SerializedRecord<'_>, i32) -> Option<i32> + Send + Sync;

/// How records that name no partition are spread over a topic.
///
/// Records that a partitioner leaves open are *sticky*: they stay on one partition for one to two
/// `batch.size` of bytes, then move to another that has a leader, favouring short queues. Threads
/// that send at the same moment move to different ones.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Partitioner {
    /// Java's default: the murmur2 hash of the key. An empty key is hashed; a null key is sticky.
    #[default]
    Murmur2,
    /// librdkafka's default: the CRC-32 of the key. Null and empty keys are sticky.
    Crc32,
    /// Each partition that has a leader in turn, whatever the key.
    RoundRobin,
    /// Every record is sticky, whatever its key.
    Sticky,
    /// Your own; see [`Partitioner::custom`].
    Custom(Arc<PartitionFn>),
}

/// A partitioner's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    Partition(i32),
    RoundRobin,
    Sticky,
}

impl Partitioner {
    /// Your own rule. It gets the record and the topic's number of partitions, and answers with a
    /// partition, or with `None` to leave the record sticky.
    ///
    /// It runs on the sending thread, once a send, under no lock.
    ///
    /// ```
    /// # use franker::Partitioner;
    /// let urgent_last = Partitioner::custom(|record, partitions| {
    ///     record.headers.iter().any(|header| header.key == "urgent").then_some(partitions - 1)
    /// });
    /// ```
    pub fn custom(
        partition: impl Fn(&SerializedRecord<'_>, i32) -> Option<i32> + Send + Sync + 'static,
    ) -> Self {
        Self::Custom(Arc::new(partition))
    }

    /// `partitions` counts those without a leader too, so that a key never moves in an outage.
    ///
    /// Only a custom rule needs the whole `record`.
    #[inline(always)]
    pub(crate) fn place<'a>(
        &self,
        key: Option<&[u8]>,
        record: impl FnOnce() -> SerializedRecord<'a>,
        partitions: u32,
    ) -> Placement {
        let by_hash = |hash: u32| Placement::Partition((hash % partitions) as i32);
        match (self, key) {
            (Self::Murmur2, Some(key)) => {
                by_hash(murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff)
            }
            (Self::Crc32, Some(key @ [_, ..])) => by_hash(crc32fast::hash(key)),
            (Self::Murmur2 | Self::Crc32 | Self::Sticky, _) => Placement::Sticky,
            (Self::RoundRobin, _) => Placement::RoundRobin,
            (Self::Custom(partition), _) => partition(&record(), partitions as i32)
                .map_or(Placement::Sticky, Placement::Partition),
        }
    }
}

impl fmt::Debug for Partitioner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Murmur2 => "murmur2",
            Self::Crc32 => "crc32",
            Self::RoundRobin => "round_robin",
            Self::Sticky => "sticky",
            Self::Custom(_) => "custom",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ProducerRecord;

    fn place(partitioner: Partitioner, key: Option<&str>, partitions: u32) -> Placement {
        let record = ProducerRecord::new("t").key(key.map(str::as_bytes)).value(None);
        partitioner.place(record.key, || record, partitions)
    }

    #[test]
    fn murmur2_gives_javas_hashes() {
        for (key, hash) in [("21", -973932308), ("foobar", -790332482), ("abc", 479470107)] {
            let expected = Placement::Partition((hash & i32::MAX) % 1009);
            assert_eq!(place(Partitioner::Murmur2, Some(key), 1009), expected);
        }
    }

    #[test]
    fn crc32_is_unsigned() {
        let expected = Placement::Partition((0xcbf4_3926_u32 % 1009) as i32);
        assert_eq!(place(Partitioner::Crc32, Some("123456789"), 1009), expected);
    }

    #[test]
    fn an_empty_key_is_hashed_by_murmur2_but_sticky_under_crc32() {
        assert!(matches!(place(Partitioner::Murmur2, Some(""), 7), Placement::Partition(_)));
        assert_eq!(place(Partitioner::Crc32, Some(""), 7), Placement::Sticky);
        assert_eq!(place(Partitioner::Murmur2, None, 7), Placement::Sticky);
    }
}
